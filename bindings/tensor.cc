#include "tensor.h"

#include "arrays.h"
#include "convert.h"
#include "graph/graph.h"

namespace ef::python {
namespace {

PyTensor* as_tensor(PyObject* object) { return reinterpret_cast<PyTensor*>(object); }

void deallocate(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  PyObject_GC_UnTrack(object);
  if (as_tensor(object)->weak_references) PyObject_ClearWeakRefs(object);
  Py_XDECREF(as_tensor(object)->attributes);
  as_tensor(object)->value.~Value();
  PyObject_GC_Del(object);
  Py_DECREF(type);
}

int traverse(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(object));
  Py_VISIT(as_tensor(object)->attributes);
  return 0;
}

// Only a tensor with attributes can be part of a cycle, so the collector is told of no other.
int set_attribute(PyObject* object, PyObject* name, PyObject* value) {
  if (!PyObject_GC_IsTracked(object)) PyObject_GC_Track(object);
  return PyObject_GenericSetAttr(object, name, value);
}

// What a tensor or a variable holds.
const Tensor& described(PyObject* object) {
  return is_tensor(object) ? value_in(object).tensor : handle_of(object).tensor.contents();
}

PyObject* get_dtype(PyObject* self, void*) {
  return guarded([&] { return from_dtype(described(self).dtype()); });
}

PyObject* get_shape(PyObject* self, void*) {
  return guarded([&] { return imported<"evenflow._shape", "from_sizes">()(to_tuple(described(self).dims())); });
}

PyObject* get_rank(PyObject* self, void*) {
  return guarded([&] { return described(self).dims().ranked() ? nb::cast(described(self).rank()) : nb::none(); });
}

PyObject* numpy(PyObject* self, PyObject*) {
  return guarded([&] { return to_numpy(value_in(self).tensor); });
}

PyObject* view(PyObject* self, PyObject*) {
  return guarded([&] { return to_array(self, value_in(self).tensor, true); });
}

PyGetSetDef properties[] = {{"dtype", get_dtype, nullptr, "The DType of the elements."},
                            {"shape", get_shape, nullptr, "The TensorShape, as far as it is known."},
                            {"ndim", get_rank, nullptr, "The rank, or None if it is unknown."},
                            {}};
PyMemberDef offsets[] = {{"__dictoffset__", T_PYSSIZET, offsetof(PyTensor, attributes), READONLY},
                         {"__weaklistoffset__", T_PYSSIZET, offsetof(PyTensor, weak_references), READONLY},
                         {}};
PyMethodDef eager_methods[] = {{"numpy", numpy, METH_NOARGS, "A copy of the elements, as a NumPy array or scalar."},
                               {"_view", view, METH_NOARGS, "The elements as a read-only array, without a copy."},
                               {}};

PyTypeObject* make_type(nb::module_& module, const char* name, std::vector<PyType_Slot> slots, unsigned flags,
                        PyTypeObject* base) {
  slots.push_back(slot(Py_tp_dealloc, deallocate));
  slots.push_back(slot(Py_tp_traverse, traverse));
  slots.push_back({});
  PyType_Spec spec{name, sizeof(PyTensor), 0, static_cast<unsigned>(Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | flags),
                   slots.data()};
  nb::object type = checked(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base)));
  module.attr(type.attr("__name__")) = type;
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

void bind_variables(nb::module_& module) {
  module.def("create_variable",
             [](nb::handle variable, nb::handle name, const Value& initial, nb::handle shape, bool trainable) {
               if (!is_variable(variable) || initial.symbolic())
                 raise(PyExc_TypeError, "a variable starts from an eager tensor");
               if (kHandle.has(initial.dtype()))
                 fail(Code::Unimplemented, "evenflow lacks variables of dtype {}", initial.dtype());
               auto state = make<VariableState>(std::string(text_of(name)), initial.dtype(), to_dims(shape), trainable);
               state->assign(initial.tensor);
               if (value_in(variable)) raise(PyExc_TypeError, "the variable has been initialized already");
               value_in(variable) = state->handle();
             });
  module.def("adopt_handle", [](nb::handle variable, const Value& handle) {
    const auto* state = handle.tensor.object<VariableState>();
    if (!is_variable(variable) || value_in(variable) || !state)
      raise(PyExc_TypeError, "expected a new variable and a handle");
    value_in(variable) = handle;
    return nb::make_tuple(nb::bytes(state->name.data(), state->name.size()), state->trainable);
  });
  module.def("handle_of", [](nb::handle variable) { return handle_of(variable); });
  module.def("assign_subscript", assign_subscript, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace

const Value& handle_of(nb::handle variable) {
  if (!is_variable(variable) || !value_in(variable))
    raise(PyExc_TypeError, "expected a variable that has been initialized");
  return value_in(variable);
}

Value read_variable(nb::handle variable) {
  const Op& op = op_for<"ReadVariableOp">();
  const Value* handle = &handle_of(variable);
  Values results;
  Running running;
  apply(op, {handle->tensor.contents().dtype()}, {&handle, 1}, results);
  return std::move(results[0]);
}

nb::object wrap(Value value) {
  PyTensor* tensor = PyObject_GC_New(PyTensor, value.symbolic() ? symbolic_type : eager_type);
  if (!tensor) throw nb::python_error();
  new (&tensor->value) Value(std::move(value));
  tensor->attributes = tensor->weak_references = nullptr;
  return nb::steal(&tensor->base);
}

nb::list wrap_all(Values values) {
  nb::list tensors;
  for (Value& value : values) tensors.append(wrap(std::move(value)));
  return tensors;
}

nb::object apply_one(const Op& op, const Attrs& attrs, Args args, std::string_view name) {
  Values results;
  {
    Running running;
    apply(op, attrs, args, results, name);
  }
  return wrap(std::move(results[0]));
}

void bind_tensors(nb::module_& module) {
  std::vector<PyType_Slot> shared = operator_slots();
  shared.insert(shared.end(),
                {{Py_tp_getset, properties}, {Py_tp_members, offsets}, slot(Py_tp_setattro, set_attribute)});
  constexpr unsigned kSealed = Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyTypeObject* base = make_type(module, "evenflow.Tensor", shared, Py_TPFLAGS_BASETYPE | kSealed, nullptr);
  eager_type = make_type(module, "evenflow.EagerTensor", {{Py_tp_methods, eager_methods}}, kSealed, base);
  symbolic_type = make_type(module, "evenflow.SymbolicTensor", {}, kSealed, base);
  shared.push_back(slot(Py_tp_new, PyType_GenericNew));  // zeroed memory is a null Value
  variable_type = make_type(module, "evenflow.VariableBase", shared, Py_TPFLAGS_BASETYPE, nullptr);
  bind_variables(module);

  module.def("alias", [](const Value& value) { return value; });
  module.def("identify",
             [](nb::handle object) { return is_tensor(object) ? value_in(object).identify() : handle_of(object).id; });
  module.def("static_value", [](const Value& value) {
    return value.tensor.concrete() && !kHandle.has(value.dtype()) ? to_numpy(value.tensor) : nb::none();
  });
  // What a handle holds, as (dtype, sizes).
  module.def("contents", [](const Value& value) -> nb::object {
    const Tensor& held = value.tensor.contents();
    return held && kHandle.has(value.dtype()) ? nb::make_tuple(from_dtype(held.dtype()), to_tuple(held.dims()))
                                              : nb::object(nb::none());
  });
  module.def(
      "refine_shape",
      [](nb::handle tensor, nb::handle shape) {
        Dims dims = to_dims(shape);
        if (!is_tensor(tensor) || !value_in(tensor).symbolic()) raise(PyExc_TypeError, "expected a symbolic tensor");
        Graph::of(value_in(tensor)).refine(value_in(tensor), dims);
      },
      nb::arg(), nb::arg().none());
}

}  // namespace ef::python
