// Ops that reorder, repeat or pad elements.
#include <algorithm>

#include "loops/copy.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

using loops::Region;

struct Transpose final : Op {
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
  void cpu(Call& k) const override { k.set(y, loops::transposed(k[x], order(k))); }
  void gradient(Grad& g) const override {
    Value rank = rank_of(g.saved(x)), axes = emit<"FloorMod">({cast(g.saved(perm), DType::Int32), rank});
    Value positions = emit<"Range">({Value(Tensor::scalar(0)), rank, Value(Tensor::scalar(1))});
    Value inverse = emit<"ScatterNd">({reshape(axes, int_vector({-1, 1})), positions, shape_of(positions)});
    g.set(x, emit<"Transpose">({g[y], inverse}));
  }
};
EF_OP(Transpose);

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

struct Pad : Op {
  TypeAttr T{this, "T", kAny}, Tpaddings{this, "Tpaddings", kIndex, DType::Int32};
  Input input{this, "input", T}, paddings{this, "paddings", Tpaddings};
  Output output{this, "output", T};

  // The amounts before (side 0) or after (side 1) each axis.
  Ints amounts(const Site& site, int64_t side) const {
    Ints result;
    for (int64_t i = side; i < site.input(paddings).size(); i += 2) result.push_back(site.input(paddings).int_at(i));
    return result;
  }

  void contract(Contract& c) const override {
    int64_t rank = c.require(paddings, {c[input].rank(), 2})[0];
    KnownInts pads = c.ints(paddings);
    if (!pads.sized) return void(c.set(output, Dims::unknown(c[input].rank())));
    Dims dims = c.with_rank(input, rank);
    for (int64_t i = 0; i < 2 * rank; ++i) {
      if (pads.has(i) && pads.values[i] < 0) c.fail(paddings, "holds {}, but must not be negative", pads.values[i]);
      dims[i / 2] = add_sizes(dims[i / 2], pads.has(i) ? pads.values[i] : kUnknown);
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override { k.set(output, loops::padded(k[input], amounts(k, 0), amounts(k, 1))); }
  void gradient(Grad& g) const override {
    Value before = emit_all(op_for<"Unpack">(), {g.saved(paddings)}, {{"num", 2}, {"axis", 1}})[0];
    g.set(input, emit<"Slice">({g[output], before, shape_of(g.saved(input), g[Tpaddings])}));
  }
};
EF_OP(Pad);

struct PadV2 final : Pad {
  Input constant_values{this, "constant_values", T};

  void contract(Contract& c) const override {
    c.require_scalar(constant_values);
    Pad::contract(c);
  }
  void cpu(Call& k) const override {
    k.set(output, loops::padded(k[input], amounts(k, 0), amounts(k, 1), k[constant_values]));
  }
  void gradient(Grad& g) const override {
    Pad::gradient(g);
    g.set_broadcast(constant_values, [&] {
      return g[output] * emit<"PadV2">({zeros_like(g.saved(input)), g.saved(paddings), constant(1, g[T])});
    });
  }
};
EF_OP(PadV2);

struct MirrorPad final : Pad {
  enum class Mode { Reflect, Symmetric };
  Choice<Mode> mode{this, "mode", {"REFLECT", "SYMMETRIC"}};

  void contract(Contract& c) const override {
    Pad::contract(c);
    const Tensor* pads = c.value(paddings);
    for (int64_t i = 0; pads && c[input].ranked() && i < pads->size(); ++i) {
      int64_t size = c[input][i / 2], most = std::max<int64_t>(size - (c[mode] == Mode::Reflect), 0);
      if (size == kUnknown || pads->int_at(i) <= most) continue;
      c.fail(paddings, "holds {}, but an axis of size {} can mirror at most {}", pads->int_at(i), size, most);
    }
  }
  // Each axis in turn mirrors what has been filled so far.
  void cpu(Call& k) const override {
    const Dims& from = k[input].dims();
    const Tensor& result = k.out(output);
    Ints before = amounts(k, 0), after = amounts(k, 1);
    const Region whole(result.dims());
    Region filled = whole;
    for (int64_t axis = 0; axis < from.rank(); ++axis) filled.slice(axis, before[axis], from[axis]);
    loops::copy_region(result, filled, k[input], Region(from));
    for (int64_t axis = from.rank() - 1, edge = k[mode] == Mode::Reflect; axis >= 0; --axis) {
      auto mirror = [&](int64_t to, int64_t source, int64_t count) {
        loops::copy_region(result, Region(filled).slice(axis, to, count), result,
                           Region(filled).slice(axis, source, count, -1));
      };
      mirror(-before[axis], before[axis] - 1 + edge, before[axis]);
      mirror(from[axis], from[axis] - 1 - edge, after[axis]);
      filled.slice(axis, -before[axis], whole.dims[axis]);
    }
  }
  void gradient(Grad& g) const override {
    g.set(input, gradient_of_moves(g.saved(input), g[output], [&](const Value& positions) {
            return emit_like(*this, g, {positions, g.saved(paddings)});
          }));
  }
};
EF_OP(MirrorPad);

// Moves blocks of block_size x block_size pixels out of the channels, or into them.
struct BlockShuffle final : Op {
  explicit BlockShuffle(bool to_space) : to_space(to_space) { block_size.minimum = 2; }

  bool to_space;
  TypeAttr T{this, "T", kAny};
  Input input{this, "input", T};
  Output output{this, "output", T};
  Attr<int64_t> block_size{this, "block_size"};
  DataFormat data_format{this};

  void contract(Contract& c) const override {
    Dims dims = data_format.channels_last(c, c.with_rank(input, 4));
    for (int64_t axis = 1; axis < 4; ++axis) {
      int64_t factor = axis < 3 ? c[block_size] : multiply_sizes(c[block_size], c[block_size]);
      if (to_space == (axis < 3)) {
        dims[axis] = multiply_sizes(dims[axis], factor);
      } else if (dims[axis] != kUnknown) {
        if (dims[axis] % factor)
          c.fail(input, "has shape {}, but {} must be divisible by {}", c[input], dims[axis], factor);
        dims[axis] /= factor;
      }
    }
    c.set(output, data_format.restored(c, dims));
  }
  void cpu(Call& k) const override {
    if (k[input].size() == 0) return void(k.out(output));
    Tensor x = data_format.channels_last(k, k[input]);
    Dims dims = data_format.channels_last(k, k.dims(output));
    const Dims &coarse = to_space ? x.dims() : dims, &fine = to_space ? dims : x.dims();
    int64_t rows = coarse[0] * coarse[1], block = k[block_size], line = block * fine[3];
    Region blocks(to_space ? Dims{rows, coarse[2], block, line} : Dims{rows, block, coarse[2], line});
    k.set(output, data_format.restored(k, loops::extract(x, blocks.permuted({0, 2, 1, 3}), dims)));
  }
  void gradient(Grad& g) const override {
    g.set(input, emit_like(to_space ? op_for<"SpaceToDepth">() : op_for<"DepthToSpace">(), g, {g[output]}));
  }
};
EF_OP_AS(DepthToSpace, BlockShuffle(true));
EF_OP_AS(SpaceToDepth, BlockShuffle(false));

}  // namespace
}  // namespace ef
