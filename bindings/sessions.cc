// Importing GraphDefs, and the sessions that run them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "attrs.h"
#include "convert.h"
#include "graph_handle.h"
#include "model/importer.h"
#include "model/meta_graph.h"

namespace ef::python {
namespace {

struct SessionHandle {
  Ref<Session> session;
};

template <class Message>
Message parsed(const nb::bytes& serialized, std::string_view what) {
  Message message;
  io::parse(message, text_of(serialized), what);
  return message;
}

nb::bytes to_bytes(const google::protobuf::MessageLite& message) {
  std::string bytes = io::serialize(message);
  return nb::bytes(bytes.data(), bytes.size());
}

Edge edge_in(const Graph& graph, const Value& value) {
  if (value.graph.get() != &graph) raise(PyExc_ValueError, "a tensor is not an element of the session's graph");
  return {value.node, value.output};
}

// `fed` are values or descriptions, whose dtypes serve where a feed's own is not known.
Closure prune(SessionHandle& self, const std::vector<Value>& feeds, const std::vector<Value>& fed,
              const std::vector<Value>& fetches, const std::vector<int32_t>& targets) {
  const Graph& graph = *self.session->graph;
  std::vector<Edge> feed_edges;
  Tensors descriptions;
  Goal goal{{}, targets};
  for (size_t i = 0; i < feeds.size(); ++i) {
    feed_edges.push_back(edge_in(graph, feeds[i]));
    descriptions.push_back(Tensor::abstract(fed.at(i).dtype(), graph.tensor(feed_edges[i]).dims()));
  }
  for (const Value& fetch : fetches) goal.fetches.push_back(edge_in(graph, fetch));
  for (int32_t target : targets) {
    if (target < 0 || target >= graph.size()) raise(PyExc_IndexError, "the graph has no node {}", target);
  }
  Closure closure;
  closure.function = self.session->prune(feed_edges, descriptions, descriptions.size(), goal, closure.captures);
  return closure;
}

std::vector<std::pair<int32_t, int32_t>> import(GraphHandle& handle, const nb::bytes& serialized,
                                                const nb::bytes& folder, const InputMap& input_map,
                                                const Strings& wanted) {
  std::vector<std::pair<int32_t, int32_t>> places;
  auto definition = parsed<proto::GraphDef>(serialized, "graph_def");
  for (Edge edge : import_graph_def(*handle.graph, definition, std::string(text_of(folder)), input_map, wanted))
    places.emplace_back(edge.node, edge.output);
  return places;
}

}  // namespace

void bind_sessions(nb::module_& module) {
  nb::class_<SessionHandle>(module, "Session")
      .def("__init__", [](SessionHandle* self, GraphHandle& of) { new (self) SessionHandle{make<Session>(of.graph)}; })
      .def("prune", prune)
      .def("variable",
           [](SessionHandle& self, const Value& handle, bool trainable) {
             const Graph& graph = *self.session->graph;
             return self.session->variable(graph.node(edge_in(graph, handle).node), trainable);
           })
      .def("initialize",
           [](SessionHandle& self, const nb::bytes& meta, const nb::bytes& folder, const std::string& scope) {
             auto definition = parsed<proto::MetaGraphDef>(meta, "meta_graph_def");
             auto calls = initializers(*self.session, definition, std::string(text_of(folder)), scope);
             Running running;
             for (const BoundCall& call : calls) call();
           });
  module.def("import_graph_def", import);
  module.def(
      "read_saved_meta_graph",
      [](const nb::bytes& folder, const std::optional<Strings>& tags) {
        proto::SavedModel model;
        read_saved_model(std::string(text_of(folder)), model);
        return to_bytes(choose_graph(model, tags));
      },
      nb::arg(), nb::arg().none());
  module.def("read_meta_graph", [](const nb::bytes& path) {
    proto::MetaGraphDef meta;
    read_message(std::string(text_of(path)), meta);
    return to_bytes(meta);
  });
  module.def("finalize", [](GraphHandle& handle) { handle.graph->finished = true; });
  module.def("adopt_graph_handle", [](nb::handle variable, const Value& handle) {
    if (!is_variable(variable) || value_in(variable) || handle.dtype() != DType::Resource || !handle.tensor.contents())
      raise(PyExc_TypeError, "expected a new variable and a variable's handle");
    value_in(variable) = handle;
  });
}

}  // namespace ef::python
