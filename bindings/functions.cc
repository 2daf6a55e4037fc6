// Making and calling functions.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "attrs.h"
#include "call_key.h"
#include "convert.h"
#include "graph/control.h"
#include "graph/replay.h"
#include "graph/reseed.h"
#include "graph_handle.h"

namespace ef::python {
namespace {

using Objects = std::span<const nb::object>;

// What is not a tensor yet takes the dtype of its parameter.
Values call(const Closure& closure, Objects inputs) {
  const Function& function = *closure.function;
  if (std::ssize(inputs) + closure.captures.size() != function.parameters.size()) {
    raise(PyExc_TypeError, "{}() got {} tensors, but takes {}", function.name, inputs.size(),
          function.parameters.size() - closure.captures.size());
  }
  SmallVector<Value, 8> converted;
  converted.reserve(std::ssize(inputs));
  SmallVector<const Value*, 8> args;
  for (const nb::object& input : inputs) {
    args.push_back(is_tensor(input)
                       ? &use(input)
                       : &converted.emplace_back(to_value(input, {function.parameters[args.size()].dtype()})));
  }
  for (const Value& capture : closure.captures) args.push_back(&capture);
  if (context().builder) return emit_call(with_new_streams(closure.function), args);
  bool taped = false;
  for (const Ref<Recorder>& recorder : context().recorders) taped |= recorder->follows(args);
  if (taped && !closure.taped) closure.taped = with_new_streams(closure.function);
  Running running;
  if (taped || std::ranges::any_of(args, &Value::symbolic))
    return emit_call(taped ? closure.taped : closure.function, args);
  Tensors tensors;
  function.call(tensors_of(args), false, tensors);
  Values results;
  for (Tensor& tensor : tensors) results.emplace_back(std::move(tensor));
  return results;
}

// The base of tf.function's classes. A call whose key is in `_calls` runs without any Python; each entry is
// (closure, the positions of its inputs among the call's tensors, a function that nests the results or None for one).
struct Dispatcher {
  PyObject base;
  PyObject* calls;
};

bool functions_run_eagerly = false;

nb::object call_remembered(nb::handle entry, const CallKey& key) {
  SmallVector<nb::object, 8> inputs;
  for (nb::handle position : nb::cast<nb::tuple>(entry[1])) {
    auto index = nb::cast<size_t>(position);
    if (index >= static_cast<size_t>(key.tensors.size())) raise(PyExc_IndexError, "a remembered call is malformed");
    inputs.push_back(key.tensors[static_cast<int64_t>(index)]);
  }
  Values results = call(nb::cast<const Closure&>(entry[0]), inputs);
  nb::object nest = entry[2];
  return nest.is_none() && results.size() == 1 ? wrap(std::move(results[0])) : nest(wrap_all(std::move(results)));
}

PyObject* dispatch_call(PyObject* self, PyObject* args, PyObject* kwargs) {
  return guarded([&] {
    CallKey key(args, kwargs);
    PyObject* calls = reinterpret_cast<Dispatcher*>(self)->calls;
    nb::object bytes = nb::none();
    if (key.usable && calls && PyDict_Check(calls) && !functions_run_eagerly && !context().builder) {
      bytes = nb::bytes(key.bytes.data(), key.bytes.size());
      if (PyObject* entry = PyDict_GetItemWithError(calls, bytes.ptr())) return call_remembered(nb::borrow(entry), key);
    }
    return nb::handle(self).attr("_call_anew")(bytes, nb::handle(args), kwargs ? nb::borrow(kwargs) : nb::dict());
  });
}

void bind_dispatcher(nb::module_& module) {
  static PyMemberDef members[] = {{"_calls", T_OBJECT_EX, offsetof(Dispatcher, calls), 0}, {}};
  auto traverse = +[](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(reinterpret_cast<Dispatcher*>(self)->calls);
    return 0;
  };
  auto deallocate = +[](PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_CLEAR(reinterpret_cast<Dispatcher*>(self)->calls);
    type->tp_free(self);
    Py_DECREF(type);
  };
  PyType_Slot slots[] = {slot(Py_tp_call, dispatch_call),
                         slot(Py_tp_traverse, traverse),
                         slot(Py_tp_dealloc, deallocate),
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec{"evenflow.Dispatcher", sizeof(Dispatcher), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
  module.attr("Dispatcher") = checked(PyType_FromSpec(&spec));
  module.def("call_tensors", [](const nb::tuple& args, const nb::dict& kwargs) {
    CallKey key(args.ptr(), kwargs.ptr());
    return std::vector(key.tensors.begin(), key.tensors.end());
  });
  module.def("functions_run_eagerly", [] { return functions_run_eagerly; });
  module.def("run_functions_eagerly", [](bool eagerly) { functions_run_eagerly = eagerly; });
}

}  // namespace

void bind_functions(nb::module_& module) {
  nb::class_<Closure>(module, "Closure")
      .def("__init__",
           [](Closure* self, GraphHandle& handle) {
             Values captures;
             FunctionPtr function = make_function(handle.graph, captures);
             new (self) Closure{std::move(function), std::move(captures)};
           })
      .def("__call__",
           [](const Closure& self, const std::vector<nb::object>& inputs) { return wrap_all(call(self, inputs)); })
      .def_prop_ro("name", [](const Closure& self) { return self.function->name; })
      .def_prop_ro("captures", [](const Closure& self) { return wrap_all(self.captures); })
      .def_prop_ro("graph", [](const Closure& self) {
        return GraphHandle{Ref<Graph>::share(const_cast<Graph*>(&self.function->graph()))};
      });
  module.def("emit_if", [](const Value& condition, GraphHandle& then_graph, GraphHandle& else_graph) {
    return wrap_all(emit_if(condition, then_graph.graph, else_graph.graph));
  });
  module.def("emit_case", [](const Value& index, const std::vector<GraphHandle>& branches) {
    std::vector<Ref<Graph>> graphs;
    graphs.reserve(branches.size());
    for (const GraphHandle& branch : branches) graphs.push_back(branch.graph);
    return wrap_all(emit_case(index, graphs));
  });
  module.def("emit_while", [](GraphHandle& condition, GraphHandle& body, const std::vector<Value>& initial) {
    return wrap_all(emit_while(condition.graph, body.graph, Values(initial)));
  });
  module.def("stand_in", [](const Value& like) { return stand_in(like.tensor.description()); });
  bind_dispatcher(module);
}

}  // namespace ef::python
