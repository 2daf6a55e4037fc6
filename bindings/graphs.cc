// Graphs, and the scopes that choose where ops go.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "attrs.h"
#include "convert.h"
#include "graph/replay.h"
#include "graph_handle.h"

namespace ef::python {
namespace {

Node& node_at(const GraphHandle& handle, int32_t index) {
  if (index < 0 || index >= handle.graph->size()) raise(PyExc_IndexError, "the graph has no node {}", index);
  return handle.graph->node(index);
}

nb::list wrap_edges(Graph& graph, std::span<const Edge> edges) {
  nb::list tensors;
  for (Edge edge : edges) tensors.append(wrap(graph.value(edge)));
  return tensors;
}

void bind_nodes(nb::class_<GraphHandle>& graphs) {
  graphs.def("__len__", [](GraphHandle& self) { return self.graph->size(); })
      .def("order", [](GraphHandle& self) { return self.graph->order(); })
      .def("find", [](GraphHandle& self, const std::string& name) { return self.graph->find(name); })
      .def("node_name", [](GraphHandle& self, int32_t i) { return node_at(self, i).name; })
      .def("node_type", [](GraphHandle& self, int32_t i) { return std::string(node_at(self, i).op->name); })
      .def("node_inputs", [](GraphHandle& self, int32_t i) { return wrap_edges(*self.graph, node_at(self, i).inputs); })
      .def("node_outputs",
           [](GraphHandle& self, int32_t i) { return node_at(self, i), wrap_all(self.graph->outputs_of(i)); })
      .def("node_controls", [](GraphHandle& self,
                               int32_t i) { return std::pair(node_at(self, i).controls, node_at(self, i).waits_for); })
      .def("node_writes",
           [](GraphHandle& self, int32_t i) {
             const Ints& writes = node_at(self, i).effects.writes;
             return std::vector(writes.begin(), writes.end());
           })
      .def("node_attr",
           [](GraphHandle& self, int32_t i, const std::string& name) {
             const Node& node = node_at(self, i);
             const AttrDef* attr = node.op->find_attr(name);
             if (!attr) raise(PyExc_ValueError, "Operation '{}' has no attr named '{}'.", node.name, name);
             return from_attr(*attr, node.attrs[attr->slot]);
           })
      .def("node_varies",  // whether equal inputs may give other results, or it has effects
           [](GraphHandle& self, int32_t i) {
             const Node& node = node_at(self, i);
             return node.op->has(kNeverFolded) || node.effects.must_run();
           })
      .def("apply_node",
           [](GraphHandle& self, int32_t i, const std::vector<Value>& inputs) {
             const Node& node = node_at(self, i);
             Values results;
             apply(*node.op, node.attrs, pointers_to(inputs), results);
             return wrap_all(std::move(results));
           })
      .def("pin", [](GraphHandle& self, int32_t i) { node_at(self, i).pinned = true; });
}

void bind_graph(nb::module_& module) {
  nb::class_<GraphHandle> graphs(module, "Graph");
  graphs
      .def("__init__",
           [](GraphHandle* self, const std::string& name, bool function) {
             new (self) GraphHandle{make<Graph>(name, function ? Graph::Kind::Function : Graph::Kind::Session)};
           })
      .def_prop_ro("address", [](GraphHandle& self) { return reinterpret_cast<uintptr_t>(self.graph.get()); })
      .def_prop_ro("name", [](GraphHandle& self) { return self.graph->name; })
      .def_prop_ro("is_function", [](GraphHandle& self) { return self.graph->kind == Graph::Kind::Function; })
      .def_prop_rw(
          "scope", [](GraphHandle& self) { return self.graph->scope; },
          [](GraphHandle& self, std::string scope) { self.graph->scope = std::move(scope); })
      .def_prop_rw(
          "controls", [](GraphHandle& self) { return self.graph->controls; },
          [](GraphHandle& self, std::vector<int32_t> nodes) {
            for (int32_t node : nodes) node_at(self, node);
            self.graph->controls = std::move(nodes);
          })
      .def("unique_name", [](GraphHandle& self, const std::string& name) { return self.graph->unique_name(name); })
      .def(
          "add_parameter",
          [](GraphHandle& self, nb::handle dtype, nb::handle shape, nb::handle held, const std::string& name) {
            Tensor contents = held.is_none() ? Tensor() : Tensor::abstract(to_dtype(held[0]), to_dims(held[1]));
            return self.graph->add_parameter(Tensor::abstract(to_dtype(dtype), to_dims(shape), contents), name);
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("set_examples",
           [](GraphHandle& self, const std::vector<Value>& arguments) {
             if (arguments.size() > self.graph->parameters.size())
               raise(PyExc_ValueError, "there are too many examples");
             self.graph->examples = Values(arguments);
           })
      .def("add_result",
           [](GraphHandle& self, const Value& value) {
             if (self.graph->finished) fail(Code::FailedPrecondition, "the graph is finished");
             self.graph->add_result(value);
             return self.graph->value(self.graph->results.back());
           })
      .def("parameters",
           [](GraphHandle& self) {
             std::vector<Edge> edges;
             for (const auto& parameter : self.graph->parameters) edges.push_back(parameter.edge);
             return wrap_edges(*self.graph, edges);
           })
      .def("results", [](GraphHandle& self) { return wrap_edges(*self.graph, self.graph->results); });
  bind_nodes(graphs);

  module.def("current_graph", []() -> std::optional<GraphHandle> {
    return Graph::current() ? std::optional(GraphHandle{Ref<Graph>::share(Graph::current())}) : std::nullopt;
  });
  module.def("place_of", [](const Value& value) {
    if (!value.symbolic()) raise(PyExc_TypeError, "expected a symbolic tensor");
    return nb::make_tuple(GraphHandle{Ref<Graph>::share(&Graph::of(value))}, value.node, value.output);
  });
  module.def("evaluate", evaluate);
}

// A context manager that sends this thread's ops to a graph, or with none, executes them.
struct Scope {
  Context other;
  bool keeps_tapes = true;  // those that are recording, if it is entered in its own graph
};

void bind_scopes(nb::module_& module) {
  nb::class_<Scope>(module, "Scope")
      .def(
          "__init__",
          [](Scope* self, GraphHandle* handle) { new (self) Scope{{handle ? handle->graph : Ref<Graph>()}}; },
          nb::arg().none())
      .def_static("here", [] { return Scope{context(), false}; })
      .def_static("untaped", [] { return Scope{{context().builder}, false}; })
      .def("__enter__",
           [](Scope& self) {
             if (self.keeps_tapes && self.other.builder.get() == context().builder.get())
               self.other.recorders = context().recorders;
             std::swap(self.other, context());
           })
      .def("__exit__", [](Scope& self, const nb::args&) { std::swap(self.other, context()); });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  bind_graph(module);
  bind_scopes(module);
}

}  // namespace ef::python
