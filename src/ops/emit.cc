#include "ops/emit.h"

#include "loops/elementwise.h"

namespace ef {
namespace {

SmallVector<const Value*, 8> pointers_of(std::initializer_list<ArgRef> args) {
  SmallVector<const Value*, 8> pointers;
  for (ArgRef arg : args) pointers.push_back(arg.pointer);
  return pointers;
}

}  // namespace

const Tensor& described(const Tensor& x) { return x.dtype() == DType::Resource && x.contents() ? x.contents() : x; }

Attrs make_attrs(const Op& op, NamedAttrs attrs) {
  Attrs values = op.defaults;
  for (const auto& [name, value] : attrs) {
    const AttrDef* attr = op.find_attr(name);
    if (!attr) fail(Code::Internal, "{} has no attribute {}", op.name, name);
    op.set_attr(values, *attr, value);
  }
  op.check_complete(values);
  return values;
}

Values emit_all(const Op& op, Args args, NamedAttrs attrs) {
  Values results;
  if (attrs.size() == 0) {
    op.check_complete(op.defaults);
    apply(op, op.defaults, args, results);
  } else {
    apply(op, make_attrs(op, attrs), args, results);
  }
  return results;
}

Values emit_all(const Op& op, std::initializer_list<ArgRef> args, NamedAttrs attrs) {
  return emit_all(op, pointers_of(args), attrs);
}

Value emit_like(const Op& op, const Site& like, std::initializer_list<ArgRef> args) {
  Attrs attrs = op.defaults;
  for (const AttrDef* attr : op.attrs) {
    const AttrDef* theirs = like.op.find_attr(attr->name);
    if (theirs && attr->source < 0) op.set_attr(attrs, *attr, like.attrs[theirs->slot]);
  }
  op.check_complete(attrs);
  Values results;
  apply(op, attrs, pointers_of(args), results);
  return std::move(results[0]);
}

Value operator+(const Value& x, const Value& y) { return emit<"AddV2">({x, y}); }
Value operator-(const Value& x, const Value& y) { return emit<"Sub">({x, y}); }
Value operator*(const Value& x, const Value& y) { return emit<"Mul">({x, y}); }
Value operator/(const Value& x, const Value& y) { return emit<"RealDiv">({x, y}); }
Value operator-(const Value& x) { return emit<"Neg">({x}); }

Value constant(double number, DType dtype) { return loops::number(number, dtype); }

Value int_vector(const Ints& values, DType dtype) { return Tensor::vector(dtype, values); }

Value cast(const Value& x, DType dtype) { return x.dtype() == dtype ? x : emit<"Cast">({x}, {{"DstT", dtype}}); }

Value conj(const Value& x) { return kComplex.has(x.dtype()) ? emit<"Conj">({x}) : x; }

Value select(const Value& condition, const Value& yes, const Value& no) {
  return emit<"SelectV2">({condition, yes, no});
}

Value zeros_like(const Value& x) {
  if (x.dtype() == DType::Variant) return emit<"ZerosLike">({x});
  return emit<"Fill">({shape_of(x, DType::Int64), Value(Tensor::zeros(described(x.tensor).dtype(), {}))});
}

Value ones_like(const Value& x) {
  Value one = constant(1, described(x.tensor).dtype());
  return described(x.tensor).rank() == 0 ? one : emit<"Fill">({shape_of(x, DType::Int64), one});
}

Value shape_of(const Value& x, DType dtype) {
  bool resource = x.dtype() == DType::Resource;
  if (described(x.tensor).dims().known() && (!resource || x.tensor.contents()))
    return int_vector(described(x.tensor).dims(), dtype);
  return resource ? emit<"VariableShape">({x}, {{"out_type", dtype}}) : emit<"Shape">({x}, {{"out_type", dtype}});
}

Value rank_of(const Value& x) {
  return x.dims().ranked() ? Tensor::scalar(static_cast<int32_t>(x.dims().rank())) : emit<"Rank">({x});
}

Value reshape(const Value& x, const Value& shape) {
  if (shape.tensor.concrete() && x.dims().known() && x.dims() == Dims(shape.tensor.ints())) return x;
  return emit<"Reshape">({x, shape});
}

Value concat(std::initializer_list<Value> vectors) {
  Values args(vectors);
  args.push_back(Tensor::scalar(0));
  return emit_all(op_for<"ConcatV2">(), pointers_to(args))[0];
}

Value slice_from(const Value& vector, int64_t begin) {
  return emit<"StridedSlice">({vector, int_vector({begin}), int_vector({0}), int_vector({1})}, {{"end_mask", 1}});
}

Value unbroadcast(const Value& gradient, const Value& x) {
  const Dims &from = gradient.dims(), &to = x.dims();
  if (!from.ranked() || !to.ranked() || from.rank() < to.rank() || to.contains(kUnknown)) {
    Value shape = shape_of(x, DType::Int64);
    return reshape(emit<"Sum">({gradient, emit<"BroadcastGradientArgs">({shape, shape_of(gradient, DType::Int64)})}),
                   shape);
  }
  Ints axes;
  int64_t added = from.rank() - to.rank();
  for (int64_t axis = 0; axis < from.rank(); ++axis) {
    if (axis < added || (to[axis - added] == 1 && from[axis] != 1)) axes.push_back(axis);
  }
  return axes.empty() ? gradient : reshape(emit<"Sum">({gradient, int_vector(axes)}), shape_of(x, DType::Int64));
}

}  // namespace ef
