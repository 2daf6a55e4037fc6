// Python's operators on tensors and variables.
#include "convert.h"
#include "graph/graph.h"

namespace ef::python {
namespace {

// The two sides of an operator, of which at least one is a tensor or a variable. The other takes its dtype.
class Operands {
 public:
  Operands(PyObject* x, PyObject* y, Hint::Strength strength = Hint::Strong) {
    bool x_typed = is_tensor(x) || is_variable(x);
    set(x_typed ? 0 : 1, x_typed ? x : y, {});
    PyObject* other = x_typed ? y : x;
    set(x_typed ? 1 : 0, other,
        {args_[x_typed ? 0 : 1]->dtype(), is_tensor(other) || is_variable(other) ? Hint::Weak : strength});
  }

  DType dtype(int side = 0) const { return args_[side]->dtype(); }
  int64_t rank(int side) const { return args_[side]->dims().rank(); }
  void cast_to(DType dtype) {
    for (int side : {0, 1}) args_[side] = &(converted_[side] = cast(*args_[side], dtype));
  }
  nb::object apply(const Op& op, std::string_view name) const { return apply_one(op, op.defaults, args_, name); }
  nb::object apply(const Op& op, const Attrs& attrs) const { return apply_one(op, attrs, args_, {}); }

 private:
  void set(int side, PyObject* object, Hint hint) {
    args_[side] = is_tensor(object) ? &use(object) : &(converted_[side] = to_value(object, hint));
  }

  const Value* args_[2];
  Value converted_[2];
};

// Composite tensors define the reflected operators themselves.
bool defers(PyObject* other) {
  if (is_tensor(other) || PyFloat_CheckExact(other) || PyLong_CheckExact(other) || is_variable(other)) return false;
  return nb::hasattr(reinterpret_cast<PyObject*>(Py_TYPE(other)), "_overloads_operators");
}

template <class Body>
PyObject* with_operands(PyObject* x, PyObject* y, Body body) {
  return guarded([&] {
    if (defers(y)) return nb::borrow(Py_NotImplemented);
    Operands operands(x, y);
    return body(operands);
  });
}

template <OpName kOp, OpName kNode>
PyObject* binary(PyObject* x, PyObject* y) {
  return with_operands(x, y, [](Operands& both) { return both.apply(op_for<kOp>(), kNode.text); });
}

PyObject* add(PyObject* x, PyObject* y) {
  return with_operands(x, y, [](Operands& both) {
    return both.apply(both.dtype() == DType::String ? op_for<"Add">() : op_for<"AddV2">(), "add");
  });
}

PyObject* true_divide(PyObject* x, PyObject* y) {
  return with_operands(x, y, [](Operands& both) {
    DType dtype = both.dtype();
    if (dtype != both.dtype(1))
      raise(PyExc_TypeError, "`x` and `y` must have the same dtype, got tf.{} != tf.{}.", dtype, both.dtype(1));
    if (kInteger.has(dtype)) both.cast_to(size_of(dtype) < 4 ? DType::Float32 : DType::Float64);
    return both.apply(op_for<"RealDiv">(), "truediv");
  });
}

PyObject* matmul(PyObject* x, PyObject* y) {
  return with_operands(x, y, [](Operands& both) {
    return both.apply(both.rank(0) == 2 && both.rank(1) == 2 ? op_for<"MatMul">() : op_for<"BatchMatMulV2">(),
                      "matmul");
  });
}

PyObject* power(PyObject* x, PyObject* y, PyObject* modulus) {
  return modulus == Py_None ? binary<"Pow", "pow">(x, y) : Py_NewRef(Py_NotImplemented);
}

template <OpName kLogical, OpName kBitwise>
PyObject* logic(PyObject* x, PyObject* y) {
  return with_operands(x, y, [](Operands& both) {
    return both.apply(both.dtype() == DType::Bool ? op_for<kLogical>() : op_for<kBitwise>(), "");
  });
}

// Shapes that cannot broadcast are unequal, and so is None. In a session's graph, `==` is identity.
template <OpName kOp>
PyObject* equality(PyObject* x, PyObject* y, bool equal) {
  return guarded([&] {
    if (y == Py_None) return nb::borrow(equal ? Py_False : Py_True);
    if (const Value& own = value_in(x); own.symbolic() && Graph::of(own).kind == Graph::Kind::Session) {
      bool same = is_variable(x) == is_variable(y) && (is_tensor(y) || is_variable(y)) && value_in(y).id == own.id;
      return nb::borrow(same == equal ? Py_True : Py_False);
    }
    if (defers(y)) return nb::borrow(Py_NotImplemented);
    static const Attrs attrs = make_attrs(op_for<kOp>(), {{"incompatible_shape_error", false}});
    return Operands(x, y, Hint::Required).apply(op_for<kOp>(), attrs);
  });
}

PyObject* compare(PyObject* x, PyObject* y, int relation) {
  switch (relation) {
    case Py_LT: return binary<"Less", "">(x, y);
    case Py_LE: return binary<"LessEqual", "">(x, y);
    case Py_GT: return binary<"Greater", "">(x, y);
    case Py_GE: return binary<"GreaterEqual", "">(x, y);
    case Py_EQ: return equality<"Equal">(x, y, true);
    default: return equality<"NotEqual">(x, y, false);
  }
}

nb::object unary(const Op& op, const Value& x) {
  const Value* arg = &x;
  return apply_one(op, op.defaults, {&arg, 1}, {});
}

PyObject* negate(PyObject* x) {
  return guarded([&] { return unary(op_for<"Neg">(), to_value(x)); });
}

PyObject* invert(PyObject* x) {
  return guarded(
      [&] { return unary(own_dtype(x) == DType::Bool ? op_for<"LogicalNot">() : op_for<"Invert">(), to_value(x)); });
}

PyObject* absolute(PyObject* x) {
  return guarded([&] {
    return kComplex.has(own_dtype(x)) ? imported<"evenflow.math", "abs">()(nb::handle(x))
                                      : unary(op_for<"Abs">(), to_value(x));
  });
}

PyObject* get_item(PyObject* x, PyObject* key) {
  return guarded([&] { return subscript(x, key); });
}

}  // namespace

std::vector<PyType_Slot> operator_slots() {
  return {slot(Py_nb_add, add),
          slot(Py_nb_subtract, binary<"Sub", "sub">),
          slot(Py_nb_multiply, binary<"Mul", "mul">),
          slot(Py_nb_true_divide, true_divide),
          slot(Py_nb_floor_divide, binary<"FloorDiv", "floordiv">),
          slot(Py_nb_remainder, binary<"FloorMod", "mod">),
          slot(Py_nb_power, power),
          slot(Py_nb_matrix_multiply, matmul),
          slot(Py_nb_and, logic<"LogicalAnd", "BitwiseAnd">),
          slot(Py_nb_or, logic<"LogicalOr", "BitwiseOr">),
          slot(Py_nb_xor, logic<"NotEqual", "BitwiseXor">),
          slot(Py_nb_negative, negate),
          slot(Py_nb_invert, invert),
          slot(Py_nb_absolute, absolute),
          slot(Py_tp_richcompare, compare),
          slot(Py_mp_subscript, get_item)};
}

}  // namespace ef::python
