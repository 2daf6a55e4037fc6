// Distinct values, bin counts and histograms.
#include "loops/count.h"

#include <cmath>
#include <numeric>

#include "loops/copy.h"
#include "loops/reduce.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/positions.h"

namespace ef {
namespace {

constexpr DTypeSet kCounted = (kFloat - kHalves) | kIndex;

// The distinct elements of a vector, or slices along an axis, in order of appearance.
struct Unique final : Op {
  Unique(bool has_axis, bool has_counts) {
    if (has_axis) axis.emplace(this, "axis", Taxis.emplace(this, "Taxis", kIndex, DType::Int64));
    if (has_counts) count.emplace(this, "count", out_idx);
  }

  TypeAttr T{this, "T", kPlain | kString}, out_idx{this, "out_idx", kIndex, DType::Int32};
  std::optional<TypeAttr> Taxis;
  Input x{this, "x", T};
  std::optional<Input> axis;
  Output y{this, "y", T}, idx{this, "idx", out_idx};
  std::optional<Output> count;

  bool names_axis(const Site& site) const { return axis && site.input(*axis).size() != 0; }
  int64_t named_axis(const Site& site) const {
    return names_axis(site) ? site.axis(*axis, site.input(*axis).int_at(0), site.input(x).rank()) : 0;
  }

  void contract(Contract& c) const override {
    if (axis && c.with_rank(*axis, 1)[0] > 1) c.fail(*axis, "has shape {}, but must name at most one axis", c[*axis]);
    Dims dims = names_axis(c) ? c[x] : c.with_rank(x, 1);
    c.require_rank_at_least(x, dims, 1);
    bool known = dims.ranked() && (!names_axis(c) || c.value(*axis));
    int64_t length = known ? dims[named_axis(c)] : kUnknown;
    require_holds(c, out_idx, length);
    c.set(y, known ? dims.with(named_axis(c), kUnknown) : Dims::unknown(dims.rank()));
    c.set(idx, {length});
    if (count) c.set(*count, {kUnknown});
  }

  void cpu(Call& k) const override {
    Ints order(k[x].rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[0], order[named_axis(k)]);
    auto swapped = [&](const Tensor& tensor) { return order[0] == 0 ? tensor : loops::transposed(tensor, order); };
    Tensor slices = swapped(k[x]), numbers = k.out(idx), firsts = loops::number_distinct(numbers, slices);
    Tensor distinct = Tensor::empty(k[T], slices.dims().with(0, firsts.size()));
    int64_t width = slices.dims().from(1).count();
    std::span offsets(firsts.mutable_data<int64_t>(), firsts.size());
    for (int64_t& offset : offsets) offset *= width;
    loops::gather_rows(distinct, slices, offsets, width);
    k.set(y, swapped(distinct));
    if (!count) return;
    Tensor counts = Tensor::empty(k[out_idx], firsts.dims());
    loops::count_bins(counts, numbers, {});
    k.set(*count, std::move(counts));
  }

  // Each distinct value was taken from its first appearance.
  void gradient(Grad& g) const override {
    const Value &numbers = g.saved(idx), zero = like(numbers, 0), dy = g[y];
    Value along = axis ? cast(emit<"Sum">({g.saved(*axis), int_vector({0})}), DType::Int32) : Value(Tensor::scalar(0));
    Value length = emit<"Size">({numbers}, {{"out_type", g[out_idx]}});
    Value firsts = emit<"UnsortedSegmentMin">({emit<"Range">({zero, length, like(zero, 1)}), numbers, length});
    firsts = emit<"GatherV2">({firsts, emit<"Unique">({numbers}), Value(Tensor::scalar(0))});
    g.set(x, gradient_of_moves(g.saved(x), dy,
                               [&](const Value& positions) { return emit<"GatherV2">({positions, firsts, along}); }));
  }
};
EF_OP_AS(Unique, Unique(false, false));
EF_OP_AS(UniqueV2, Unique(true, false));
EF_OP_AS(UniqueWithCounts, Unique(false, true));
EF_OP_AS(UniqueWithCountsV2, Unique(true, true));

// Counts each value below `size`, or adds up its weights unless those are empty. DenseBincount counts each row of a
// matrix apart.
struct Bincount final : Op {
  explicit Bincount(bool dense)
      : Tidx(dense ? std::make_optional<TypeAttr>(this, "Tidx", kIndex) : std::nullopt),
        input(this, dense ? "input" : "arr", Tidx ? ArgType(*Tidx) : DType::Int32),
        output(this, dense ? "output" : "bins", T) {
    if (dense) binary_output.emplace(this, "binary_output", false);
  }

  std::optional<TypeAttr> Tidx;
  TypeAttr T{this, "T", kCounted};
  Input input, size{this, "size", input.type}, weights{this, "weights", T};
  Output output;
  std::optional<Attr<bool>> binary_output;

  bool binary(const Site& site) const { return binary_output && site[*binary_output]; }

  void contract(Contract& c) const override {
    const Dims &values = c[input], &given = c[weights];
    auto bins = c.scalar_int(size);
    if (bins && *bins < 0) c.fail(size, "is {}, but must be >= 0", *bins);
    if (Tidx && values.rank() > 2) c.fail(input, "has shape {}, but must have rank 2 or less", values);
    if (given.count() > 0 && !(Tidx ? given.fits(values) : sizes_fit(given.count(), values.count())))
      c.fail(weights, "has shape {}, but must be empty or have the shape of {}, {}", given, input.name, values);
    Dims row{bins.value_or(kUnknown)};
    c.set(output, Tidx && (!values.ranked() || values.rank() == 2) ? values.first(1) + row : row);
  }

  void cpu(Call& k) const override {
    const Tensor& values = k[input];
    int64_t least = loops::reduce_all(Formula::Minimum, values).int_at(0);
    if (least < 0) k.fail(input, "holds {}, but must be non-negative", least);
    Tensor totals = Tensor::empty(binary(k) ? DType::Bool : k[T], k.dims(output));
    loops::count_bins(totals, values, k[weights].size() > 0 && !binary(k) ? k[weights] : Tensor());
    k.set(output, loops::cast(totals, k[T]));
  }

  void gradient(Grad& g) const override {
    if (binary(g)) return;
    // Values beyond the last bin read one more, of zeros.
    const Value dy = g[output], last = Tensor::scalar(-1), one = int_vector({1}), &given = g.saved(weights);
    Value beyond = zeros_like(emit<"Sum">({dy, last}, {{"keep_dims", true}}));
    Value bins = emit<"Minimum">({g.saved(input), g.saved(size)});
    bins = reshape(bins, concat({emit<"StridedSlice">({shape_of(dy), int_vector({0}), -one, one}), -one}));
    Value each = emit<"GatherV2">({emit<"ConcatV2">({dy, beyond, last}), bins, last}, {{"batch_dims", -1}});
    each = emit<"Slice">({reshape(each, -one), int_vector({0}), reshape(emit<"Size">({given}), one)});
    g.set(weights, reshape(each, shape_of(given)));
  }
};
EF_OP_AS(Bincount, Bincount(false));
EF_OP_AS(DenseBincount, Bincount(true));

struct HistogramFixedWidth final : Op {
  HistogramFixedWidth() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kCounted}, dtype{this, "dtype", kIndex, DType::Int32};
  Input values{this, "values", T}, value_range{this, "value_range", T}, nbins{this, "nbins", DType::Int32};
  Output out{this, "out", dtype};

  void contract(Contract& c) const override {
    c.require(value_range, {2});
    auto bins = c.scalar_int(nbins);
    if (bins && *bins <= 0) c.fail(nbins, "is {}, but must be > 0", *bins);
    c.set(out, {bins.value_or(kUnknown)});
  }
  void cpu(Call& k) const override {
    Tensor range = loops::cast(k[value_range], DType::Float64);
    double low = range.data<double>()[0], high = range.data<double>()[1];
    if (!(low < high)) k.fail(value_range, "is [{}, {}], but must be increasing", low, high);
    Tensor highest = loops::cast(loops::reduce_all(Formula::Maximum, k[values]), DType::Float64);
    if (std::isnan(*highest.data<double>())) k.fail(values, "must not contain NaN");
    k.set(out, loops::cast(loops::histogram(k[values], low, high, *k[nbins].data<int32_t>()), k[dtype]));
  }
};
EF_OP(HistogramFixedWidth);

}  // namespace
}  // namespace ef
