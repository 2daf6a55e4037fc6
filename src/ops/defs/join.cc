// Joining tensors along an axis, and cutting them apart.
#include <algorithm>

#include "loops/copy.h"
#include "ops/grad.h"

namespace ef {
namespace {

Value join(const Op& op, const Grad& g, const OutputList& parts, const Value* axis, NamedAttrs attrs = {}) {
  Values args;
  for (int64_t i = 0; i < std::ssize(g.results); ++i) args.push_back(g.of(parts, i));
  if (axis && args.size() == 1) return args[0];
  if (axis) args.push_back(*axis);
  return emit_all(op, pointers_to(args), attrs)[0];
}

// The size of an axis, which may be negative.
Value size_along(const Value& x, const Value& axis) {
  if (axis.tensor.concrete() && x.dims().known()) {
    return Tensor::scalar(x.dims()[(axis.tensor.int_at(0) + x.dims().rank()) % x.dims().rank()]);
  }
  return emit<"Gather">({shape_of(x, DType::Int64), emit<"FloorMod">({axis, rank_of(x)})});
}

// Cuts `whole` into the outputs, whose shapes give the sizes. Unless `stacked`, they keep the axis.
void cut(Call& k, const Tensor& whole, const OutputList& parts, int64_t axis, bool stacked) {
  for (int64_t i = 0, begin = 0; i < k.outputs.size(); ++i) {
    const Dims& dims = k.dims(parts, i);
    int64_t size = stacked ? 1 : dims[axis];
    k.set(parts, loops::extract(whole, loops::Region(whole.dims()).slice(axis, begin, size), dims), i);
    begin += size;
  }
}

struct Concatenation : Op {
  explicit Concatenation(unsigned traits = 0) : Op(traits) {}

  Count N{this, "N", 2};
  TypeAttr T{this, "T", kAny};
  Output output{this, "output", T};

  void set_joined(Contract& c, const InputList& values, const Input& axis) const {
    int64_t rank = kUnknown;
    for (const Tensor* value : c.list(values)) rank = merge_sizes(rank, value->rank());
    if (rank == 0) c.fail(values, "are scalars, which have no axis to join along; use tf.stack");
    auto named = c.scalar_int(axis);
    if (rank == kUnknown || !named) return void(c.set(output, Dims::unknown(rank)));
    int64_t along = c.axis(axis, *named, rank), total = 0;
    Dims dims = Dims::unknown(rank);
    for (int64_t i = 0; i < c.count(values); ++i) {
      dims = c.require(values, dims, i);
      total = add_sizes(total, std::exchange(dims[along], kUnknown));
    }
    c.set(output, dims.with(along, total));
  }
  void join(Call& k, const InputList& values, const Input& axis) const {
    loops::concatenate(k.out(output), k.list(values), k.axis(axis, k[axis].int_at(0), k.dims(output).rank()));
  }
  void split_gradient(Grad& g, const InputList& values, const Input& axis) const {
    Value dy = g[output], along = cast(g.saved(axis), DType::Int32);
    Values sizes;
    for (int64_t i = 0; i < g.count(values); ++i) sizes.push_back(size_along(g.saved(values, i), along));
    Value splits = emit_all(op_for<"Pack">(), pointers_to(sizes))[0];
    Values parts = emit_all(op_for<"SplitV">(), {dy, splits, along}, {{"num_split", sizes.size()}});
    for (int64_t i = 0; i < parts.size(); ++i) g.set(values, parts[i], i);
  }
};

struct ConcatV2 final : Concatenation {
  ConcatV2() : Concatenation(kRearranges) {}

  TypeAttr Tidx{this, "Tidx", kIndex, DType::Int32};
  InputList values{this, "values", T, N};
  Input axis{this, "axis", Tidx};

  void contract(Contract& c) const override { set_joined(c, values, axis); }
  void cpu(Call& k) const override { join(k, values, axis); }
  void gradient(Grad& g) const override { split_gradient(g, values, axis); }
};
EF_OP(ConcatV2);

struct Concat final : Concatenation {
  Input concat_dim{this, "concat_dim", DType::Int32};
  InputList values{this, "values", T, N};

  void contract(Contract& c) const override { set_joined(c, values, concat_dim); }
  void cpu(Call& k) const override { join(k, values, concat_dim); }
  void gradient(Grad& g) const override { split_gradient(g, values, concat_dim); }
};
EF_OP(Concat);

// Where each of the tensors with these shapes begins in their concatenation.
struct ConcatOffset final : Op {
  Count N{this, "N", 2};
  TypeAttr shape_type{this, "shape_type", kIndex, DType::Int32};
  Input concat_dim{this, "concat_dim", DType::Int32};
  InputList shape{this, "shape", shape_type, N};
  OutputList offset{this, "offset", shape_type, N};

  void contract(Contract& c) const override {
    c.require_scalar(concat_dim);
    Dims dims = Dims::unknown(1);
    for (int64_t i = 0; i < c.count(shape); ++i) dims = c.require(shape, dims, i);
    for (int64_t i = 0; i < c.count(shape); ++i) c.set(offset, dims);
  }
  void cpu(Call& k) const override {
    const Dims first = k[shape].ints();
    int64_t along = k.axis(concat_dim, k[concat_dim].int_at(0), first.size());
    Ints start(first.size(), 0);
    for (int64_t i = 0; i < k.count(shape); ++i) {
      Dims dims = k.input(shape, i).ints();
      if (dims[along] < 0 || !(dims.with(along, 0) == first.with(along, 0))) {
        k.fail(shape, "holds {} and {}, which do not join along axis {}", Ints(first), Ints(dims), along);
      }
      k.set(offset, Tensor::vector(k[shape_type], start), i);
      start[along] = add_sizes(start[along], dims[along]);
    }
  }
};
EF_OP(ConcatOffset);

struct Pack final : Op {
  Pack() : Op(kRearranges) {}

  Count N{this, "N", 1};
  TypeAttr T{this, "T", kAny};
  InputList values{this, "values", T, N};
  Output output{this, "output", T};
  Attr<int64_t> axis{this, "axis", 0};

  void contract(Contract& c) const override {
    Dims dims = c[values];
    for (int64_t i = 1; i < c.count(values); ++i) dims = c.require(values, dims, i);
    if (dims.ranked()) dims.insert(c.axis(axis, c[axis], dims.rank() + 1), c.count(values));
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    loops::concatenate(k.out(output), k.inputs, k.axis(axis, k[axis], k.dims(output).rank()));
  }
  void gradient(Grad& g) const override {
    Values parts = emit_all(op_for<"Unpack">(), {g[output]}, {{"num", g.count(values)}, {"axis", g[axis]}});
    for (int64_t i = 0; i < parts.size(); ++i) g.set(values, parts[i], i);
  }
};
EF_OP(Pack);

struct Unpack final : Op {
  Unpack() : Op(kRearranges) {}

  Count num{this, "num", 0};
  TypeAttr T{this, "T", kAny};
  Input value{this, "value", T};
  OutputList output{this, "output", T, num};
  Attr<int64_t> axis{this, "axis", 0};

  void contract(Contract& c) const override {
    Dims dims = c[value];
    if (dims.ranked()) {
      int64_t along = c.axis(axis, c[axis], dims.rank());
      if (!sizes_fit(dims[along], c[num])) {
        c.fail(value, "has shape {}, but axis {} must have size {}", dims, along, c[num]);
      }
      dims.erase(along);
    }
    for (int64_t i = c.output_count(output); i > 0; --i) c.set(output, dims);
  }
  void cpu(Call& k) const override {
    const Tensor& whole = k[value];
    int64_t along = k.axis(axis, k[axis], whole.rank());
    if (along + 1 < whole.rank() || whole.size() < 1024) return cut(k, whole, output, along, true);
    // One transpose reads the input once, where cutting its last axis would read it once for each part.
    cut(k, loops::transposed(whole.view({whole.size() / k[num], k[num]}), {1, 0}), output, 0, true);
  }
  void gradient(Grad& g) const override {
    if (g.results.empty()) return;
    g.set(value, join(op_for<"Pack">(), g, output, nullptr, {{"axis", g[axis]}}));
  }
};
EF_OP(Unpack);

struct Splitting : Op {
  explicit Splitting(unsigned traits = 0) : Op(traits) {}

  Count num_split{this, "num_split", 1};
  TypeAttr T{this, "T", kAny};
  OutputList output{this, "output", T, num_split};

  // `sizes` gives each part's size from the axis's.
  void set_parts(Contract& c, const Input& value, const Input& split_dim, FunctionRef<Ints(int64_t)> sizes) const {
    int64_t count = c.output_count(output);
    const Dims& dims = c[value];
    auto named = c.scalar_int(split_dim);
    if (!dims.ranked() || !named) {
      while (count-- > 0) c.set(output, Dims::unknown(dims.rank()));
      return;
    }
    int64_t axis = c.axis(split_dim, *named, dims.rank());
    for (int64_t size : sizes(dims[axis])) c.set(output, dims.with(axis, size));
  }
  void split(Call& k, const Input& value, const Input& split_dim) const {
    cut(k, k[value], output, k.axis(split_dim, k[split_dim].int_at(0), k[value].rank()), false);
  }
};

struct Split final : Splitting {
  Input split_dim{this, "split_dim", DType::Int32}, value{this, "value", T};

  void contract(Contract& c) const override {
    set_parts(c, value, split_dim, [&](int64_t size) {
      if (size % c[num_split] > 0) {
        c.fail(value, "has an axis of {}, which {} parts do not evenly divide", size, c[num_split]);
      }
      return Ints(c[num_split], size == kUnknown ? kUnknown : size / c[num_split]);
    });
  }
  void cpu(Call& k) const override { split(k, value, split_dim); }
  void gradient(Grad& g) const override { g.set(value, join(op_for<"ConcatV2">(), g, output, &g.saved(split_dim))); }
};
EF_OP(Split);

struct SplitV final : Splitting {
  SplitV() : Splitting(kRearranges) {}

  TypeAttr Tlen{this, "Tlen", kIndex | only(DType::Int8), DType::Int64};
  Input value{this, "value", T}, size_splits{this, "size_splits", Tlen}, split_dim{this, "split_dim", DType::Int32};

  void contract(Contract& c) const override {
    c.require(size_splits, {c[num_split]});
    set_parts(c, value, split_dim, [&](int64_t size) {
      const Tensor* given = c.value(size_splits);
      if (!given) return Ints(c[num_split], kUnknown);
      Ints sizes = given->ints();
      int64_t total = 0, open = std::ranges::count(sizes, -1);
      for (int64_t part : sizes) total = add_sizes(total, std::max<int64_t>(part, 0));
      if (open > 1 || std::ranges::min(sizes) < -1 || (size != kUnknown && (open ? total > size : total != size))) {
        c.fail(size_splits, "is {}, but must add up to {}, with at most one -1 for the rest", sizes, Dims{size});
      }
      if (size != kUnknown) std::ranges::replace(sizes, -1, size - total);
      return sizes;
    });
  }
  void cpu(Call& k) const override { split(k, value, split_dim); }
  void gradient(Grad& g) const override { g.set(value, join(op_for<"ConcatV2">(), g, output, &g.saved(split_dim))); }
};
EF_OP(SplitV);

}  // namespace
}  // namespace ef
