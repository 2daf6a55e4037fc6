// Adds NodeDefs to a graph. A node that evenflow cannot run is kept as a stand-in, so it matters only if it is reached.
//
// A TensorFlow 1 variable becomes a resource variable: the node of that name reads it, as does the node of each op that
// changes it, and the nodes that are added around them have names with "/_" in them.
#pragma once

#include <map>
#include <unordered_set>

#include "graph/graph.h"
#include "model/library.h"

namespace ef {

using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;
using InputMap = std::vector<std::pair<std::string, Value>>;

// Adds the nodes to `graph`, under its current scope, with values in place of the tensors that `input_map` names. Gives
// the node or tensor that each of `wanted` names, as an edge. A node is written "^name", and its edge has output -1.
std::vector<Edge> import_nodes(Graph& graph, const NodeDefs& nodes, Library& library, const InputMap& input_map,
                               const Strings& wanted);

// The same for a whole GraphDef, which may read the files in `folder` unless that is empty. In `wanted`, a name without
// a colon is a node's.
std::vector<Edge> import_graph_def(Graph& graph, const proto::GraphDef& definition, const std::string& folder,
                                   const InputMap& input_map = {}, const Strings& wanted = {});

class Importer {
 public:
  Importer(const NodeDefs& nodes, Library& library, Graph& graph);

  // Has every use of a tensor, named as the nodes name it, take `value` instead.
  void provide(const std::string& tensor, Value value);
  std::vector<Edge> import_all(const Strings& wanted);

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
    // All that is known of an unknown op's outputs: the position given to each that is used.
    std::map<std::pair<std::string_view, int64_t>, int64_t> used_outputs;
    enum { Waiting, Open, Added } state = Waiting;
    int32_t index = 0, awaited = 0;  // its node, and the one that a control input waits for
    Values handles;                  // of the variables that its outputs refer to
  };

  Entry& entry_for(std::string_view name);
  const Value* provided(const Reference& reference) const;
  bool is_back_edge(const Entry& consumer, const Reference& reference);
  void note_use(const Reference& reference);
  void add_with_inputs(Entry& root);
  void add(Entry& entry);
  void close_loops();
  Value value_of(const Reference& reference);

  // In nodes.cc.
  void add_as_defined(Entry& entry, const std::vector<Reference>& references);
  Attrs attrs_of(const Op& op, const Entry& entry, bool upgraded);
  void add_variable(Entry& entry, Attrs attrs);
  void add_stand_in(const Entry& entry, const std::vector<Reference>& references, const Error& error);
  void add_annotated_shapes(const Entry& entry);
  const Value* handle_of(const Reference& reference);
  Value input_of(const Entry& consumer, const Reference& reference);

  Library& library_;
  Graph& graph_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_name_;
  std::unordered_map<std::string, Value> provided_;
  std::unordered_set<std::string_view> reshaped_;  // variables that are assigned without a check of the shape
  std::unordered_map<const Entry*, Reference> back_edges_;
  std::unordered_map<std::string, std::string> frame_names_;
};

}  // namespace ef
