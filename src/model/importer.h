// Adds NodeDefs to a graph. A node that evenflow cannot run is kept as a stand-in, so it matters only if it is reached.
#pragma once

#include "graph/graph.h"
#include "model/library.h"

namespace ef {

class Importer {
 public:
  using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

  Importer(const NodeDefs& nodes, Library& library, Graph& graph);

  // Has every use of a tensor, named as the nodes name it, take `value` instead.
  void provide(const std::string& tensor, Value value);
  // Adds all the nodes, and gives the tensors that `wanted` names.
  Values import_all(const Strings& wanted);
  int32_t node_named(const std::string& name);

  // Graphs from before this version wrote an unknown placeholder shape as a scalar's.
  static constexpr int kScalarPlaceholdersVersion = 22;
  int producer = kScalarPlaceholdersVersion;

 private:
  // "node", "node:1" or, in a function, "node:output_name:1"; "^node" for a control input.
  struct Reference {
    explicit Reference(std::string_view text);

    std::string_view node, output;
    int64_t index = 0;
    bool control;
  };
  struct Entry {
    const proto::NodeDef* definition;
    std::vector<Reference> used_outputs;  // all that is known of an unknown op's outputs
    enum { Waiting, Open, Added } state = Waiting;
    int32_t index = 0;
  };

  Entry& entry_for(std::string_view name);
  const Value* provided(const Reference& reference) const;
  bool is_input(const Entry& consumer, const Reference& reference);
  void note_use(const Reference& reference);
  void add_with_inputs(Entry& root);
  void add(Entry& entry);
  void add_as_defined(const proto::NodeDef& node, Args inputs);
  void add_stand_in(const Entry& entry, Args inputs, const Error& error);
  Value value_of(const Reference& reference);

  Library& library_;
  Graph& graph_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_name_;
  std::unordered_map<std::string, Value> provided_;
};

// Imports a serialised GraphDef into `graph`, under its current scope, and gives the node or tensor that each of
// `wanted` names, as an edge. A node's has output -1.
std::vector<Edge> import_graph_def(Graph& graph, std::string_view serialized,
                                   const std::vector<std::pair<std::string, Value>>& input_map, const Strings& wanted);

}  // namespace ef
