// Ops that reorder or repeat elements.
#include <algorithm>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

using loops::Region;

struct Transpose final : Op {
  explicit Transpose(bool conjugates) : conjugates(conjugates) {}

  bool conjugates;
  TypeAttr T{this, "T", kAny}, Tperm{this, "Tperm", kIndex, DType::Int32};
  Input x{this, "x", T}, perm{this, "perm", Tperm};
  Output y{this, "y", T};

  Ints order(const Site& site) const {
    Ints axes = site.input(perm).ints(), seen(axes.size(), 0);
    for (int64_t& axis : axes) {
      axis = site.axis(perm, axis, axes.size());
      if (seen[axis]++) site.fail(perm, "names axis {} twice", axis);
    }
    return axes;
  }

  void contract(Contract& c) const override {
    int64_t rank = c.require(perm, {c[x].rank()})[0];
    if (!c.value(perm)) return void(c.set(y, Dims::unknown(rank > kMaxRank ? kUnknown : rank)));
    Dims from = c.with_rank(x, rank), dims;
    for (int64_t axis : order(c)) dims.push_back(from[axis]);
    c.set(y, dims);
  }
  void cpu(Call& k) const override {
    Tensor result = loops::transposed(k[x], order(k));
    k.set(y, conjugates && kComplex.has(k[T]) ? loops::evaluate(loops::Formula::Conj, {result}) : result);
  }
  void gradient(Grad& g) const override {
    Value axes = emit<"FloorMod">({cast(g.saved(perm), DType::Int32), rank_of(g.saved(x))});
    g.set(x, emit_like(*this, g, {g[y], emit<"InvertPermutation">({axes})}));
  }
};
EF_OP_AS(Transpose, Transpose(false));
EF_OP_AS(ConjugateTranspose, Transpose(true));

struct ReverseV2 final : Op {
  ReverseV2() : Op(kRearranges) {}

  TypeAttr T{this, "T", kPlain | kString}, Tidx{this, "Tidx", kIndex, DType::Int32};
  Input tensor{this, "tensor", T}, axis{this, "axis", Tidx};
  Output output{this, "output", T};

  Ints axes(const Site& site) const {
    Ints named;
    for (int64_t each : site.input(axis).ints()) {
      each = site.axis(axis, each, site.input(tensor).rank());
      if (named.contains(each)) site.fail(axis, "names axis {} twice", each);
      named.push_back(each);
    }
    return named;
  }

  void contract(Contract& c) const override {
    c.with_rank(axis, 1);
    if (c.value(axis) && c[tensor].ranked()) axes(c);
    c.set(output, c[tensor]);
  }
  void cpu(Call& k) const override {
    const Dims& dims = k[tensor].dims();
    Region region(dims);
    for (int64_t each : axes(k)) region.slice(each, dims[each] - 1, dims[each], -1);
    k.set(output, loops::extract(k[tensor], region, dims));
  }
  void gradient(Grad& g) const override { g.set(tensor, emit<"ReverseV2">({g[output], g.saved(axis)})); }
};
EF_OP(ReverseV2);

// Reverses the first seq_lengths[i] positions along `seq_dim`, for each position i along `batch_dim`.
struct ReverseSequence final : Op {
  TypeAttr T{this, "T", kPlain | kString}, Tlen{this, "Tlen", kIndex, DType::Int64};
  Input input{this, "input", T}, seq_lengths{this, "seq_lengths", Tlen};
  Output output{this, "output", T};
  Attr<int64_t> seq_dim{this, "seq_dim"}, batch_dim{this, "batch_dim", 0};

  void contract(Contract& c) const override {
    Dims dims = c[input];
    c.with_rank(seq_lengths, 1);
    if (dims.ranked()) {
      int64_t batch = c.axis(batch_dim, c[batch_dim], dims.rank());
      if (c.axis(seq_dim, c[seq_dim], dims.rank()) == batch) c.fail(seq_dim, "must differ from batch_dim");
      dims[batch] = c.require(seq_lengths, {dims[batch]})[0];
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    const Tensor &x = k[input], &result = k.out(output);
    const Dims& dims = x.dims();
    int64_t batch = k.axis(batch_dim, k[batch_dim], x.rank()), steps = k.axis(seq_dim, k[seq_dim], x.rank());
    Ints lengths = k[seq_lengths].ints();
    for (int64_t length : lengths) {
      if (length < 0 || length > dims[steps]) {
        k.fail(seq_lengths, "holds {}, which is not in [0, {}]", length, dims[steps]);
      }
    }
    if (x.size() == 0) return;
    // A line is all the steps of one position of the outer axes. Each step is a run of the inner ones.
    Ints strides = dims.strides();
    int64_t run = strides[std::max(batch, steps)], stride = strides[steps], between = stride / run;
    int64_t width = size_of(x.dtype());
    parallel_for(x.size() / (dims[steps] * run), dims[steps] * run + 64, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        int64_t start = line / between * stride * dims[steps] + line % between * run;
        int64_t length = lengths[start / strides[batch] % dims[batch]];
        auto copy = [&](int64_t to, int64_t from, int64_t count, int64_t direction) {
          if (count == 0) return;
          loops::copy_block(x.dtype(), result.mutable_data() + (start + to * stride) * width, {stride, 1},
                            x.data() + (start + from * stride) * width, {direction * stride, 1}, count, run);
        };
        copy(0, length - 1, length, -1);
        copy(length, length, dims[steps] - length, 1);
      }
    });
  }
  void gradient(Grad& g) const override { g.set(input, emit_like(*this, g, {g[output], g.saved(seq_lengths)})); }
};
EF_OP(ReverseSequence);

// Shifts along each axis, wrapping around. Shifts of the same axis add up.
struct Roll final : Op {
  TypeAttr T{this, "T", kPlain | kString}, Tshift{this, "Tshift", kIndex}, Taxis{this, "Taxis", kIndex};
  Input input{this, "input", T}, shift{this, "shift", Tshift}, axis{this, "axis", Taxis};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require_rank_at_least(input, c[input], 1);
    if (c.require(shift, c[axis]).rank() > 1) c.fail(shift, "has shape {}, but must be a scalar or a vector", c[shift]);
    if (const Tensor* axes = c.value(axis); axes && c[input].ranked()) {
      for (int64_t each : axes->ints()) c.axis(axis, each, c[input].rank());
    }
    c.set(output, c[input]);
  }
  void cpu(Call& k) const override {
    Tensor x = k[input];
    Ints shifts(x.rank(), 0), moved;
    for (int64_t i = 0; i < k[axis].size() && x.size() > 0; ++i) {
      int64_t along = k.axis(axis, k[axis].int_at(i), x.rank()), size = x.dims()[along];
      shifts[along] = (shifts[along] + k[shift].int_at(i) % size + size) % size;
    }
    for (int64_t along = 0; along < x.rank(); ++along) {
      if (shifts[along] != 0) moved.push_back(along);
      if (moved.size() == kAxesAtOnce || (along + 1 == x.rank() && !moved.empty())) {
        x = rolled(x, std::exchange(moved, {}), shifts);
      }
    }
    k.set(output, std::move(x));
  }
  void gradient(Grad& g) const override {
    g.set(input, emit<"Roll">({g[output], -cast(g.saved(shift), DType::Int64), g.saved(axis)}));
  }

  // Each axis cuts every piece in two.
  static constexpr int64_t kAxesAtOnce = 4;
  static Tensor rolled(const Tensor& x, const Ints& axes, const Ints& shifts) {
    Tensor result = Tensor::empty(x.dtype(), x.dims());
    for (int piece = 0; piece < 1 << axes.size(); ++piece) {
      Region to(x.dims()), from = to;
      for (int64_t i = 0; i < axes.size(); ++i) {
        int64_t wrapped = shifts[axes[i]], rest = x.dims()[axes[i]] - wrapped;
        bool wraps = piece >> i & 1;
        to.slice(axes[i], wraps ? 0 : wrapped, wraps ? wrapped : rest);
        from.slice(axes[i], wraps ? rest : 0, wraps ? wrapped : rest);
      }
      loops::copy_region(result, to, x, from);
    }
    return result;
  }
};
EF_OP(Roll);

struct BroadcastTo final : Op {
  TypeAttr T{this, "T", kAny}, Tidx{this, "Tidx", kIndex, DType::Int32};
  Input input{this, "input", T}, shape{this, "shape", Tidx};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = c.shape(shape);
    const Dims& from = c[input];
    for (int64_t i = 1; dims.ranked() && i <= from.rank(); ++i) {
      int64_t size = from[from.rank() - i];
      if (i <= dims.rank() && (size == 1 || sizes_fit(size, dims[dims.rank() - i]))) continue;
      c.fail(input, "has shape {}, which does not broadcast to {}", from, dims);
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override { k.set(output, loops::broadcast_to(k[input], k.dims(output))); }
  void gradient(Grad& g) const override {
    g.set_broadcast(input, [&] { return g[output]; });
  }
};
EF_OP(BroadcastTo);

struct Tile final : Op {
  TypeAttr T{this, "T", kAny}, Tmultiples{this, "Tmultiples", kIndex, DType::Int32};
  Input input{this, "input", T}, multiples{this, "multiples", Tmultiples};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require(multiples, {c[input].rank()});
    Dims dims = c.shape(multiples);
    if (!dims.ranked()) return void(c.set(output, Dims::unknown(c[input].rank())));
    Dims from = c.with_rank(input, dims.rank());
    for (int64_t axis = 0; axis < dims.rank(); ++axis) dims[axis] = multiply_sizes(dims[axis], from[axis]);
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    Region whole(k[input].dims()), repeated({}, {});
    for (int64_t axis = 0; axis < whole.dims.rank(); ++axis) {
      repeated.dims.append(Ints{k[multiples].int_at(axis), whole.dims[axis]});
      repeated.strides.append(Ints{0, whole.strides[axis]});
    }
    k.set(output, loops::extract(k[input], repeated, k.dims(output)));
  }
  void gradient(Grad& g) const override {
    Value shape = shape_of(g.saved(input), g[Tmultiples]), rank = rank_of(g.saved(input));
    Value pairs = reshape(emit<"Pack">({g.saved(multiples), shape}, {{"axis", 1}}), int_vector({-1}));
    Value copies = emit<"Range">({Value(Tensor::scalar(0)), rank + rank, Value(Tensor::scalar(2))});
    g.set(input, emit<"Sum">({reshape(g[output], pairs), copies}));
  }
};
EF_OP(Tile);

}  // namespace
}  // namespace ef
