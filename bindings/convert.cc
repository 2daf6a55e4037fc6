#include "convert.h"

#include "arrays.h"
#include "keywords.h"
#include "literal.h"
#include "loops/elementwise.h"

namespace ef::python {
namespace {

PyObject* dtype_objects[kDTypeCount];

class Recursion {
 public:
  Recursion() {
    if (Py_EnterRecursiveCall(" while converting to a tensor")) throw nb::python_error();
  }
  Recursion(const Recursion&) = delete;
  ~Recursion() { Py_LeaveRecursiveCall(); }
};

DType first_tensor_dtype(nb::handle object) {
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) return own_dtype(object);
  Recursion recursion;
  for (nb::handle item : object) {
    if (DType dtype = first_tensor_dtype(item); dtype != DType::Invalid) return dtype;
  }
  return DType::Invalid;
}

// A sequence that holds tensors is stacked by ops, so that gradients flow through it.
Value stack(nb::handle sequence, Hint hint) {
  Recursion recursion;
  DType found = first_tensor_dtype(sequence);
  bool required = hint.strength == Hint::Required;
  Values items;
  for (nb::handle item : sequence) {
    Value value = to_value(item, required || found == DType::Invalid ? Hint{hint.dtype} : Hint{found});
    items.push_back(required && kNumeric.has(value.dtype()) && kNumeric.has(hint.dtype) ? cast(value, hint.dtype)
                                                                                        : value);
  }
  return emit_all(op_for<"Pack">(), pointers_to(items))[0];
}

Value convert(nb::handle object, Hint hint) {
  PyObject* raw = object.ptr();
  if (is_tensor(object)) return use(object);
  if (!PyFloat_CheckExact(raw) && !PyLong_CheckExact(raw) && !PyList_CheckExact(raw) && !PyTuple_CheckExact(raw) &&
      !is_text(object)) {
    if (is_variable(object)) return read_variable(object);
    bool numpy = is_array(object) || is_array_scalar(object);
    if (!numpy && nb::hasattr(object, "__tf_tensor__")) {
      Recursion recursion;
      return convert(
          object.attr("__tf_tensor__")(hint.dtype == DType::Invalid ? nb::none() : from_dtype(hint.dtype), nb::none()),
          hint);
    }
    if (numpy || nb::hasattr(object, "__array__")) {
      Tensor array = from_array(object);
      bool casts = hint.strength != Hint::Weak && kPlain.has(hint.dtype) && kPlain.has(array.dtype());
      return casts ? loops::cast(array, hint.dtype) : array;
    }
  }
  Tensor literal = from_literal(object, hint);
  return literal ? Value(std::move(literal)) : stack(object, hint);
}

// tf.convert_to_tensor. In a graph, the result is symbolic.
nb::object convert_to_tensor(nb::handle object, nb::handle dtype, nb::handle dtype_hint, nb::handle name) {
  Hint hint;
  if (!dtype.is_none()) {
    hint = {to_dtype(dtype), Hint::Required};
  } else if (!dtype_hint.is_none()) {
    hint = {to_dtype(dtype_hint)};
  }
  Value value = to_value(object, hint);
  if (is_tensor(object)) return nb::borrow(object);
  if (value.symbolic() || value.id != 0 || !context().builder) return wrap(std::move(value));
  const Op& op = op_for<"Const">();
  return apply_one(op, make_attrs(op, {{"value", value.tensor.owned()}, {"dtype", value.dtype()}}), {},
                   name.is_none() ? "" : text_of(name));
}

PyObject* call_convert_to_tensor(PyObject*, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return guarded([&] {
    static const Keywords& parameters = *[] {
      auto* made = new Keywords("convert_to_tensor");
      for (const char* name : {"value", "dtype", "dtype_hint", "name"}) made->add(name);
      made->required = 1;
      return made;
    }();
    Given given = parameters.bind(args, count, keywords);
    for (PyObject*& each : given) each = each ? each : Py_None;
    return convert_to_tensor(given[0], given[1], given[2], given[3]);
  });
}

}  // namespace

Value to_value(nb::handle object, Hint hint) {
  Value value = convert(object, hint);
  if (hint.strength != Hint::Required || value.dtype() == hint.dtype) return value;
  raise(PyExc_ValueError, "Tensor conversion requested dtype {} for Tensor with dtype {}: {}", hint.dtype,
        value.dtype(), brief(object));
}

DType own_dtype(nb::handle object) {
  if (is_tensor(object)) return value_in(object).dtype();
  return is_variable(object) ? handle_of(object).tensor.contents().dtype() : DType::Invalid;
}

DType to_dtype(nb::handle object) {
  for (int number = 1; number < kDTypeCount; ++number) {
    if (dtype_objects[number] == object.ptr()) return static_cast<DType>(number);
  }
  return dtype_from_number(
      nb::cast<int64_t>(imported<"evenflow.dtypes", "as_dtype">()(object).attr("as_datatype_enum")));
}

nb::object from_dtype(DType dtype) {
  PyObject* object = dtype_objects[static_cast<int>(dtype)];
  return object ? nb::borrow(object) : nb::none();
}

Dims to_dims(nb::handle shape) {
  nb::object sizes = imported<"evenflow._shape", "TensorShape">()(shape).attr("_dims");
  if (sizes.is_none()) return Dims::unranked();
  Dims dims;
  for (nb::handle size : sizes) dims.push_back(size.is_none() ? kUnknown : PyLong_AsLongLong(size.ptr()));
  if (PyErr_Occurred()) throw nb::python_error();
  return dims;
}

nb::object to_tuple(const Dims& dims) {
  if (!dims.ranked()) return nb::none();
  nb::object sizes = checked(PyTuple_New(dims.size()));
  for (int64_t i = 0; i < dims.size(); ++i) {
    PyTuple_SET_ITEM(sizes.ptr(), i,
                     (dims[i] == kUnknown ? nb::none() : checked(PyLong_FromLongLong(dims[i]))).release().ptr());
  }
  return sizes;
}

void bind_conversions(nb::module_& module) {
  import_numpy();
  module.def("register_dtype", [](int number, nb::handle object) {
    dtype_objects[static_cast<int>(dtype_from_number(number))] = object.inc_ref().ptr();
  });
  static PyMethodDef functions[] = {
      {"convert_to_tensor", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_convert_to_tensor)),
       METH_FASTCALL | METH_KEYWORDS,
       "convert_to_tensor(value, dtype=None, dtype_hint=None, name=None)\n--\n\n"
       "Converts a Python value, NumPy array or variable to a tensor.\n\n"
       "`dtype` is required of the result, while `dtype_hint` is used only if the value fits it."},
      {"executing_eagerly", [](PyObject*, PyObject*) { return PyBool_FromLong(!context().builder); }, METH_NOARGS,
       "executing_eagerly()\n--\n\nWhether ops run at once, rather than join a graph."},
      {}};
  if (PyModule_AddFunctions(module.ptr(), functions) < 0) throw nb::python_error();
}

}  // namespace ef::python
