// Ops that ask for a shape or change it, and touch no element.
#include "ops/defs/shape.h"

#include <algorithm>

#include "loops/copy.h"
#include "ops/grad.h"

namespace ef {

void set_sizes(Contract& c, const Output& output, const Dims& dims, Ints sizes) {
  bool known = !sizes.contains(kUnknown);
  std::ranges::replace(sizes, kUnknown, kUnknownValue);
  Spec& spec = c.set(output, dims);
  (known ? spec.value : spec.contents) = Tensor::of_ints(spec.dtype, dims, sizes);
}

void set_shape_vector(Contract& c, const Output& output, const Dims& shape) {
  shape.ranked() ? set_sizes(c, output, {shape.size()}, shape) : void(c.set(output, {kUnknown}));
}

namespace {

struct ShapeQuery : Op {
  ShapeQuery() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kAny};
  Input input{this, "input", T};
};

struct Shape final : ShapeQuery {
  TypeAttr out_type{this, "out_type", kIndex, DType::Int32};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override { set_shape_vector(c, output, c[input]); }
};
EF_OP(Shape);

struct ShapeN final : Op {
  ShapeN() : Op(kNoGradient) {}

  Count N{this, "N", 1};
  TypeAttr T{this, "T", kAny}, out_type{this, "out_type", kIndex, DType::Int32};
  InputList input{this, "input", T, N};
  OutputList output{this, "output", out_type, N};

  void contract(Contract& c) const override {
    for (const Tensor* each : c.inputs) set_shape_vector(c, output, each->dims());
  }
};
EF_OP(ShapeN);

struct Size final : ShapeQuery {
  TypeAttr out_type{this, "out_type", kIndex, DType::Int32};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override { set_sizes(c, output, {}, {c[input].count()}); }
};
EF_OP(Size);

struct Rank final : ShapeQuery {
  Output output{this, "output", DType::Int32};

  void contract(Contract& c) const override { set_sizes(c, output, {}, {c[input].rank()}); }
};
EF_OP(Rank);

// The result is the input's elements under the contract's shape.
struct Reshaping : Op {
  explicit Reshaping(std::string_view name = "input") : Op(kRearranges), input(this, name, T) {}

  TypeAttr T{this, "T", kAny};
  Input input;
  Output output{this, "output", T};

  void cpu(Call& k) const override { k.set(output, k[input].view(k.dims(output))); }
  void gradient(Grad& g) const override { g.set(input, reshape(g[output], shape_of(g.saved(input), DType::Int64))); }
};

struct Reshape final : Reshaping {
  Reshape() : Reshaping("tensor") {}

  TypeAttr Tshape{this, "Tshape", kIndex, DType::Int32};
  Input shape{this, "shape", Tshape};

  void contract(Contract& c) const override {
    if (c[shape].rank() > 1) c.fail(shape, "has shape {}, but must be a vector", c[shape]);
    KnownInts sizes = c.ints(shape);
    if (!sizes.sized) return void(c.set(output, Dims::unranked()));
    Dims dims = sizes.values;
    int64_t open = 0, open_axis = 0;
    for (int64_t i = 0; i < dims.size(); ++i) {
      if (sizes.has(i) && dims[i] < -1) c.fail(shape, "holds the size {}, but sizes must be >= -1", dims[i]);
      if (dims[i] < 0) dims[i] = kUnknown, ++open, open_axis = i;
    }
    if (std::ranges::count(sizes.values, -1) > 1) c.fail(shape, "is {}, but only one size may be -1", sizes.values);
    const Dims& from = c[input];
    if (open > 1 || !from.known()) return void(c.set(output, dims));
    if (open == 1 && (sizes.complete || !dims.contains(0))) {
      dims[open_axis] = missing_size(from, dims.with(open_axis, 1));
    }
    if (!sizes_fit(dims.count(), from.count())) {
      c.fail(input, "has shape {}, with {} values, but the requested shape is {}", from, from.count(), sizes.values);
    }
    c.set(output, dims);
  }

  // When the other sizes hold a zero, TensorFlow matches the sizes that are not zero.
  static int64_t missing_size(Dims from, Dims others) {
    if (others.contains(0)) {
      std::ranges::replace(from, 0, 1);
      std::ranges::replace(others, 0, 1);
    }
    return from.count() / others.count();
  }
};
EF_OP(Reshape);

struct ExpandDims final : Reshaping {
  TypeAttr Tdim{this, "Tdim", kIndex, DType::Int32};
  Input dim{this, "dim", Tdim};

  void contract(Contract& c) const override {
    if (!sizes_fit(c[dim].count(), 1)) c.fail(dim, "has shape {}, but must hold one axis", c[dim]);
    Dims dims = c[input];
    const Tensor* axis = c.value(dim);
    if (dims.ranked() && axis) dims.insert(c.axis(dim, axis->int_at(0), dims.rank() + 1), 1);
    c.set(output, axis || !dims.ranked() ? dims : Dims::unknown(dims.rank() + 1));
  }
};
EF_OP(ExpandDims);

struct Squeeze final : Reshaping {
  Attr<Ints> squeeze_dims{this, "squeeze_dims", {}};

  void contract(Contract& c) const override {
    const Dims& from = c[input];
    bool all = c[squeeze_dims].empty();
    if (!from.ranked() || (all && !from.known())) return void(c.set(output, Dims::unranked()));
    Ints named;
    for (int64_t axis : c[squeeze_dims]) {
      named.push_back(c.axis(squeeze_dims, axis, from.rank()));
      if (!sizes_fit(from[named.back()], 1)) c.fail(input, "has shape {}, but axis {} must have size 1", from, axis);
    }
    Dims dims;
    for (int64_t axis = 0; axis < from.rank(); ++axis) {
      if (all ? from[axis] != 1 : !named.contains(axis)) dims.push_back(from[axis]);
    }
    c.set(output, dims);
  }
};
EF_OP(Squeeze);

struct Bitcast final : Op {
  Bitcast() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kNumeric}, type{this, "type", kNumeric};
  Input input{this, "input", T};
  Output output{this, "output", type};

  void contract(Contract& c) const override {
    int64_t from = size_of(c[T]), to = size_of(c[type]);
    Dims dims = c[input];
    if (dims.ranked() && from > to) dims.push_back(from / to);
    if (dims.ranked() && from < to) {
      if (dims.empty() || !sizes_fit(dims.back(), to / from)) {
        c.fail(input, "has shape {}, but its last axis must have size {} to make a {}", dims, to / from, c[type]);
      }
      dims.pop_back();
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    bool aligned = reinterpret_cast<uintptr_t>(k[input].data()) % size_of(k[type]) == 0;
    k.set(output, (aligned ? k[input] : k[input].copy()).view_as(k[type], k.dims(output)));
  }
};
EF_OP(Bitcast);

// The shape that two shapes broadcast to.
struct BroadcastArgs final : Op {
  TypeAttr T{this, "T", kIndex, DType::Int32};
  Input s0{this, "s0", T}, s1{this, "s1", T};
  Output r0{this, "r0", T};

  void contract(Contract& c) const override {
    Dims a = c.shape(s0), b = c.shape(s1), both = a;
    if (!broadcast_with(both, b)) invalid("Incompatible shapes: {} vs. {}", a, b);
    if (!c.deferred || !both.known()) return set_shape_vector(c, r0, both);
    c.set(r0, {both.size()});  // the result is plain already, but the op must still run to check the other sizes
  }
};
EF_OP(BroadcastArgs);

// For each of two shapes, the axes of their broadcast along which a gradient must be summed.
struct BroadcastGradientArgs final : Op {
  TypeAttr T{this, "T", kIndex, DType::Int32};
  Input s0{this, "s0", T}, s1{this, "s1", T};
  Output r0{this, "r0", T}, r1{this, "r1", T};

  void contract(Contract& c) const override {
    Dims a = c.shape(s0), b = c.shape(s1), both = a;
    if (!broadcast_with(both, b)) invalid("Incompatible shapes: {} vs. {}", a, b);
    for (auto [output, shape] : {std::pair{&r0, &a}, {&r1, &b}}) {
      if (!a.known() || !b.known()) {
        c.set(*output, {kUnknown});
        continue;
      }
      Ints axes;
      for (int64_t axis = 0, added = both.rank() - shape->rank(); axis < both.rank() && !(a == b); ++axis) {
        if (axis < added || (*shape)[axis - added] == 1) axes.push_back(axis);
      }
      c.set_value(*output, Tensor::vector(c[T], axes));
    }
  }
};
EF_OP(BroadcastGradientArgs);

}  // namespace
}  // namespace ef
