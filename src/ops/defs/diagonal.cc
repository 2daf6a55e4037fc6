// Reading and writing the diagonals of matrices.
#include <algorithm>
#include <cstring>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "ops/grad.h"

namespace ef {
namespace {

using loops::Region;

// The diagonals from `lower` to `upper`, where 0 is the main one and positive ones lie above it. Packed, they are the
// rows of a matrix, highest first, with the shorter ones padded.
struct Band {
  int64_t count() const { return upper - lower + 1; }
  int64_t longest(int64_t rows, int64_t columns) const {
    return std::min(rows + std::min<int64_t>(upper, 0), columns - std::max<int64_t>(lower, 0));
  }

  int64_t lower = 0, upper = 0;
};

// The first version of each op knows only the main diagonal, the second adds `k`, and the third adds `align`.
struct DiagonalOp : Op {
  enum class Align { LeftRight, RightLeft, LeftLeft, RightRight };  // of those above the main one, then those below
  static constexpr std::string_view kAlignments[] = {"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"};

  explicit DiagonalOp(int version) {
    if (version < 3) return;
    align.emplace(this, "align", std::vector(std::begin(kAlignments), std::end(kAlignments)), Align::RightLeft);
  }

  TypeAttr T{this, "T", kPlain | kString};
  std::optional<Choice<Align>> align;
  std::optional<Input> range, padding;

  Align alignment(const Site& site) const { return align ? site[*align] : Align::LeftLeft; }
  Band band(const Site& site) const {
    if (!range) return {};
    const Tensor& given = site.input(*range);
    return {given.int_at(0), given.int_at(given.size() - 1)};
  }

  // Nothing if `k` is not known yet.
  std::optional<Band> checked_band(Contract& c) const {
    if (padding) c.require_scalar(*padding);
    if (!range) return Band();
    const Dims& dims = c[*range];
    if (dims.rank() > 1 || dims.count() == 0 || dims.count() > 2) {
      c.fail(*range, "has shape {}, but must hold one diagonal, or the lowest and the highest", dims);
    }
    if (!c.value(*range)) return std::nullopt;
    Band given = band(c);
    if (given.count() < 1) c.fail(*range, "is [{},{}], but the lower diagonal comes first", given.lower, given.upper);
    return given;
  }

  // The shape of the packed diagonals of `matrices`.
  Dims packed_shape(Contract& c, const Input& matrices) const {
    const Dims& dims = c[matrices];
    c.require_rank_at_least(matrices, dims, 2);
    std::optional<Band> taken = checked_band(c);
    if (!taken || !dims.ranked()) return Dims::unranked();
    int64_t rows = dims[dims.rank() - 2], columns = dims.back();
    bool known = rows != kUnknown && columns != kUnknown;
    for (int64_t end : {taken->lower, taken->upper}) {
      if (!known || end == 0 || (-rows < end && end < columns)) continue;
      c.fail(*range, "names diagonal {}, which a {}x{} matrix does not have", end, rows, columns);
    }
    Dims packed = dims.first(dims.rank() - 2);
    if (taken->count() > 1) packed.push_back(taken->count());
    packed.push_back(known ? taken->longest(rows, columns) : kUnknown);
    return packed;
  }

  Tensor all_padding(const Call& k, const Dims& dims) const {
    return padding ? loops::filled(k[*padding], dims) : Tensor::zeros(k[T], dims);
  }

  // Calls `visit` with the place of each diagonal in the matrices, and then in their packed form.
  void each_diagonal(const Call& k, const Tensor& matrices, const Tensor& packed,
                     FunctionRef<void(const Region&, const Region&)> visit) const {
    if (matrices.size() == 0 || packed.size() == 0) return;
    int64_t rows = matrices.dims()[matrices.rank() - 2], columns = matrices.dims().back();
    int64_t batch = matrices.size() / (rows * columns), longest = packed.dims().back();
    Band taken = band(k);
    Align sides = alignment(k);
    auto visit_matrices = [&](int64_t first, int64_t count) {
      for (int64_t d = std::max(taken.lower, 1 - rows); d <= std::min(taken.upper, columns - 1); ++d) {
        int64_t length = Band{d, d}.longest(rows, columns);
        bool left =
            sides == Align::LeftLeft || (d >= 0 && sides == Align::LeftRight) || (d <= 0 && sides == Align::RightLeft);
        Region whole({batch, length}, {rows * columns, columns + 1}, d >= 0 ? d : -d * columns);
        Region row({batch, length}, {taken.count() * longest, 1},
                   (taken.upper - d) * longest + (left ? 0 : longest - length));
        visit(whole.slice(0, first, count), row.slice(0, first, count));
      }
    };
    // Neighbouring diagonals share cache lines, so all of them are taken from a few matrices at a time.
    int64_t group = ceil_div(512, longest);
    parallel_for(batch, 8 * longest * std::min(taken.count(), rows + columns), [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += group) visit_matrices(first, std::min(group, end - first));
    });
  }
  void write(const Call& k, const Tensor& matrices, const Tensor& packed) const {
    each_diagonal(k, matrices, packed,
                  [&](const Region& to, const Region& from) { loops::copy_region(matrices, to, packed, from); });
  }

  // Gradients use the third version of the ops, whichever was recorded.
  Value range_of(const Grad& g) const { return range ? g.saved(*range) : Tensor::scalar(0); }
  NamedAttr same_alignment(const Grad& g) const {
    return {"align", std::string(kAlignments[static_cast<int>(alignment(g))])};
  }
  Value diagonals_of(const Grad& g, const Value& matrices, double padded_with = 0) const {
    return emit<"MatrixDiagPartV3">({matrices, range_of(g), constant(padded_with, g[T])}, {same_alignment(g)});
  }
  Value without_diagonals(const Grad& g, const Value& matrices, const Value& packed) const {
    return emit<"MatrixSetDiagV3">({matrices, zeros_like(packed), range_of(g)}, {same_alignment(g)});
  }
};

struct MatrixDiag final : DiagonalOp {
  explicit MatrixDiag(int version) : DiagonalOp(version) {
    if (version == 1) return;
    range.emplace(this, "k", DType::Int32);
    num_rows.emplace(this, "num_rows", DType::Int32);
    num_cols.emplace(this, "num_cols", DType::Int32);
    padding.emplace(this, "padding_value", T);
  }

  Input diagonal{this, "diagonal", T};
  std::optional<Input> num_rows, num_cols;  // -1 for as few as will do
  Output output{this, "output", T};

  Dims matrix_shape(Contract& c, const Band& given, int64_t longest) const {
    std::optional<int64_t> rows = num_rows ? c.scalar_int(*num_rows) : -1;
    std::optional<int64_t> columns = num_cols ? c.scalar_int(*num_cols) : -1;
    if (!rows || !columns || longest == kUnknown) return Dims::unknown(2);
    Dims least{add_sizes(longest, std::max<int64_t>(-given.upper, 0)),
               add_sizes(longest, std::max<int64_t>(given.lower, 0))};
    if (rows == -1 && columns == -1) return Dims(2, std::max(least[0], least[1]));
    Ints sizes{rows == -1 ? least[0] : *rows, columns == -1 ? least[1] : *columns};
    if (sizes[0] < least[0] || sizes[1] < least[1] || (sizes[0] > least[0] && sizes[1] > least[1])) {
      invalid("num_rows and num_cols are {}, but the diagonals need {}, and only one may be larger", sizes,
              Ints(least));
    }
    return sizes;
  }

  void contract(Contract& c) const override {
    const Dims& packed = c[diagonal];
    std::optional<Band> given = checked_band(c);
    int64_t axes = given && given->count() > 1 ? 2 : 1;
    c.require_rank_at_least(diagonal, packed, axes);
    if (!given || !packed.ranked()) return void(c.set(output, Dims::unranked()));
    if (axes == 2 && !sizes_fit(packed[packed.rank() - 2], given->count())) {
      c.fail(diagonal, "has shape {}, but k names {} diagonals", packed, given->count());
    }
    c.set(output, packed.first(packed.rank() - axes) + matrix_shape(c, *given, packed.back()));
  }
  void cpu(Call& k) const override {
    Tensor result = all_padding(k, k.dims(output));
    write(k, result, k[diagonal]);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override {
    g.set(diagonal, diagonals_of(g, g[output]));
    if (padding) g.set_broadcast(*padding, [&] { return without_diagonals(g, g[output], g.saved(diagonal)); });
  }
};
EF_OP_AS(MatrixDiag, MatrixDiag(1));
EF_OP_AS(MatrixDiagV2, MatrixDiag(2));
EF_OP_AS(MatrixDiagV3, MatrixDiag(3));

struct MatrixDiagPart final : DiagonalOp {
  explicit MatrixDiagPart(int version) : DiagonalOp(version) {
    if (version == 1) return;
    range.emplace(this, "k", DType::Int32);
    padding.emplace(this, "padding_value", T);
  }

  Input input{this, "input", T};
  Output diagonal{this, "diagonal", T};

  void contract(Contract& c) const override { c.set(diagonal, packed_shape(c, input)); }
  void cpu(Call& k) const override {
    Tensor result = band(k).count() > 1 ? all_padding(k, k.dims(diagonal)) : k.out(diagonal);
    each_diagonal(k, k[input], result,
                  [&](const Region& from, const Region& to) { loops::copy_region(result, to, k[input], from); });
    k.set(diagonal, std::move(result));
  }
  void gradient(Grad& g) const override {
    Values sizes = emit_all(op_for<"Unpack">(), {slice_from(shape_of(g.saved(input)), -2)}, {{"num", 2}});
    g.set(input,
          emit<"MatrixDiagV3">({g[diagonal], range_of(g), sizes[0], sizes[1], constant(0, g[T])}, {same_alignment(g)}));
    if (!padding) return;
    g.set_broadcast(*padding, [&] { return g[diagonal] * diagonals_of(g, zeros_like(g.saved(input)), 1); });
  }
};
EF_OP_AS(MatrixDiagPart, MatrixDiagPart(1));
EF_OP_AS(MatrixDiagPartV2, MatrixDiagPart(2));
EF_OP_AS(MatrixDiagPartV3, MatrixDiagPart(3));

struct MatrixSetDiag final : DiagonalOp {
  explicit MatrixSetDiag(int version) : DiagonalOp(version) {
    if (version > 1) range.emplace(this, "k", DType::Int32);
  }

  Input input{this, "input", T}, diagonal{this, "diagonal", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require(diagonal, packed_shape(c, input));
    c.set(output, c[input]);
  }
  void cpu(Call& k) const override {
    const Tensor packed = k[diagonal];
    Tensor result = k.take(input);
    result.make_writable();
    write(k, result, packed);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override {
    if (g.wants(input)) g.set(input, without_diagonals(g, g[output], g.saved(diagonal)));
    if (g.wants(diagonal)) g.set(diagonal, diagonals_of(g, g[output]));
  }
};
EF_OP_AS(MatrixSetDiag, MatrixSetDiag(1));
EF_OP_AS(MatrixSetDiagV2, MatrixSetDiag(2));
EF_OP_AS(MatrixSetDiagV3, MatrixSetDiag(3));

// Zeroes all but the main diagonal and so many on each side of it. A negative number keeps that whole side.
struct MatrixBandPart final : Op {
  TypeAttr T{this, "T", kPlain | kString}, Tindex{this, "Tindex", kIndex, DType::Int64};
  Input input{this, "input", T}, num_lower{this, "num_lower", Tindex}, num_upper{this, "num_upper", Tindex};
  Output band{this, "band", T};

  void contract(Contract& c) const override {
    const Dims& dims = c[input];
    c.require_rank_at_least(input, dims, 2);
    for (int64_t axis = dims.rank() - 2; const Input* side : {&num_lower, &num_upper}) {
      int64_t kept = c.scalar_int(*side).value_or(0), size = dims.ranked() ? dims[axis++] : kUnknown;
      if (size != kUnknown && kept > size) {
        c.fail(*side, "is {}, but must be at most {} for shape {}", kept, size, dims);
      }
    }
    c.set(band, dims);
  }
  void cpu(Call& k) const override {
    const Tensor &x = k[input], &result = k.out(band);
    if (x.size() == 0) return;
    int64_t rows = x.dims()[x.rank() - 2], columns = x.dims().back(), width = size_of(x.dtype());
    int64_t below = k[num_lower].int_at(0), above = k[num_upper].int_at(0);
    parallel_for(x.size() / columns, columns + 16, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin, row = begin % rows; line < end; ++line, row = row + 1 == rows ? 0 : row + 1) {
        int64_t first = below < 0 ? 0 : std::clamp<int64_t>(row - below, 0, columns);
        int64_t last = above < 0 ? columns : std::min(row + std::min(above, columns) + 1, columns);
        int64_t start = line * columns * width;
        char* out = result.mutable_data() + start;
        if (kPlain.has(x.dtype())) std::memset(out, 0, columns * width);
        copy_elements(x.dtype(), out + first * width, x.data() + start + first * width, last - first);
      }
    });
  }
  void gradient(Grad& g) const override {
    g.set(input, emit<"MatrixBandPart">({g[band], g.saved(num_lower), g.saved(num_upper)}));
  }
};
EF_OP(MatrixBandPart);

// The diagonal of a tensor whose shape is some shape, of `count` elements, twice over.
Region tensor_diagonal(int64_t count) { return {{count}, {count + 1}}; }

struct Diag final : Op {
  TypeAttr T{this, "T", kInexact | kIndex};
  Input diagonal{this, "diagonal", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require_rank_at_least(diagonal, c[diagonal], 1);
    c.set(output, c[diagonal] + c[diagonal]);
  }
  void cpu(Call& k) const override {
    Tensor result = Tensor::zeros(k[T], k.dims(output));
    int64_t count = k[diagonal].size();
    loops::copy_region(result, tensor_diagonal(count), k[diagonal], Region(Dims{count}));
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override { g.set(diagonal, emit<"DiagPart">({g[output]})); }
};
EF_OP(Diag);

struct DiagPart final : Op {
  TypeAttr T{this, "T", kInexact | kIndex};
  Input input{this, "input", T};
  Output diagonal{this, "diagonal", T};

  void contract(Contract& c) const override {
    const Dims& dims = c[input];
    Dims first = dims.first(dims.size() / 2), second = dims.from(dims.size() / 2);
    if (!first.fits(second)) c.fail(input, "has shape {}, but its two halves must be equal", dims);
    c.set(diagonal, first.merged(second));
  }
  void cpu(Call& k) const override {
    k.set(diagonal, loops::extract(k[input], tensor_diagonal(k.dims(diagonal).count()), k.dims(diagonal)));
  }
  void gradient(Grad& g) const override {
    g.set(input, g.input(input).rank() == 0 ? g[diagonal] : emit<"Diag">({g[diagonal]}));
  }
};
EF_OP(DiagPart);

}  // namespace
}  // namespace ef
