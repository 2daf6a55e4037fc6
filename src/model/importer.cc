#include "model/importer.h"

#include <algorithm>
#include <charconv>

#include "model/branches.h"
#include "model/structure.h"
#include "ops/defs/dataflow.h"

namespace ef {
namespace {

// Restores what an import changes about how the graph takes nodes.
class Importing {
 public:
  explicit Importing(Graph& graph) : graph_(graph), controls_(graph.controls), defers_errors_(graph.defers_errors) {
    graph.defers_errors = true;
  }
  Importing(const Importing&) = delete;
  ~Importing() {
    graph_.controls = std::move(controls_);
    graph_.defers_errors = defers_errors_;
  }

 private:
  Graph& graph_;
  std::vector<int32_t> controls_;
  bool defers_errors_;
};

// Every branch and loop has a Switch, and only a session's graph can leave a variable unread.
bool needs_session(const proto::NodeDef& node) {
  return node.op() == "Switch" || node.op() == "RefSwitch" || node.op() == "Variable" || node.op() == "VariableV2";
}

// Imports into a graph apart, and gives the function that is being built only the part of it that is wanted.
std::vector<Edge> import_through_session(Graph& graph, const NodeDefs& nodes, Library& library,
                                         const InputMap& input_map, const Strings& wanted) {
  auto apart = make<Graph>(graph.name, Graph::Kind::Session);
  InputMap stand_ins;
  std::vector<Edge> feeds;
  Values arguments;
  for (const auto& [name, value] : input_map) {
    stand_ins.emplace_back(name, apart->add_parameter(value.tensor.description(), "_input"));
    feeds.push_back(apart->parameters.back().edge);
    arguments.push_back(value);
  }
  std::vector<Edge> edges = import_nodes(*apart, nodes, library, stand_ins, wanted);
  Goal goal;
  for (Edge edge : edges) edge.output < 0 ? goal.targets.push_back(edge.node) : goal.fetches.push_back(edge);

  Importing importing(graph);
  Values values = replay_structured(*apart, feeds, pointers_to(arguments), goal,
                                    [](const Node& node, Args args) { return apply_node(node, args); });
  for (int64_t next = 0; Edge & edge : edges) {
    if (edge.output < 0) emit_all(op_for<"NoOp">(), {});
    edge = edge.output < 0 ? Edge{graph.size() - 1, -1} : graph.edge_to(values[next++]);
  }
  return edges;
}

}  // namespace

Importer::Reference::Reference(std::string_view text) : node(text), control(text.starts_with('^')) {
  if (control) node.remove_prefix(1);
  size_t first = node.find(':'), last = node.rfind(':');
  if (first == std::string_view::npos) return;
  auto [end, error] = std::from_chars(node.data() + last + 1, node.data() + node.size(), index);
  if (error != std::errc() || end != node.data() + node.size() || index < 0 || index > INT32_MAX)
    invalid("'{}' does not name a tensor", text);
  if (last > first) output = node.substr(first + 1, last - first - 1);
  node = node.substr(0, first);
}

Importer::Importer(const NodeDefs& nodes, Library& library, Graph& graph) : library_(library), graph_(graph) {
  library.spend(nodes.size());
  entries_.reserve(nodes.size());
  for (const proto::NodeDef& node : nodes) {
    if (!by_name_.emplace(node.name(), &entries_.emplace_back(Entry{&node})).second) {
      invalid("the node name '{}' is not unique", node.name());
    }
    auto validates = node.attr().find("validate_shape");
    if (node.op() == "Assign" && node.input_size() > 0 && validates != node.attr().end() && !validates->second.b())
      reshaped_.insert(Reference(node.input(0)).node);
  }
}

void Importer::provide(const std::string& tensor, Value value) {
  Reference reference(tensor);
  provided_[format("{}:{}", reference.node, reference.index)] = std::move(value);
}

const Value* Importer::provided(const Reference& reference) const {
  if (provided_.empty() || !reference.output.empty()) return nullptr;
  auto found = provided_.find(format("{}:{}", reference.node, reference.index));
  return found == provided_.end() ? nullptr : &found->second;
}

Importer::Entry& Importer::entry_for(std::string_view name) {
  auto found = by_name_.find(name);
  if (found == by_name_.end()) invalid("the node '{}' is used, but is not in the graph", name);
  return *found->second;
}

bool Importer::is_back_edge(const Entry& consumer, const Reference& reference) {
  return consumer.definition->op().ends_with("Merge") && !reference.control && !provided(reference) &&
         entry_for(reference.node).definition->op().ends_with("NextIteration");
}

void Importer::note_use(const Reference& reference) {
  if (reference.control || provided(reference)) return;
  auto& used = entry_for(reference.node).used_outputs;
  used.try_emplace({reference.output, reference.index}, reference.output.empty() ? reference.index : std::ssize(used));
}

std::vector<Edge> Importer::import_all(const Strings& wanted) {
  for (const Entry& entry : entries_) {
    for (const std::string& input : entry.definition->input()) note_use(Reference(input));
  }
  for (const std::string& name : wanted) note_use(Reference(name));
  Importing importing(graph_);
  for (Entry& entry : entries_) add_with_inputs(entry);
  close_loops();
  graph_.controls.clear();
  std::vector<Edge> edges;
  for (const std::string& name : wanted) {
    Reference reference(name);
    edges.push_back(reference.control ? Edge{entry_for(reference.node).index, -1}
                                      : graph_.edge_to(value_of(reference)));
  }
  return edges;
}

// A depth-first search with its own stack, since a chain of nodes can be longer than the thread's would hold.
void Importer::add_with_inputs(Entry& root) {
  if (root.state == Entry::Added) return;
  std::vector<std::pair<Entry*, int>> stack{{&root, 0}};
  root.state = Entry::Open;
  while (!stack.empty()) {
    auto& [entry, next] = stack.back();
    if (next == entry->definition->input_size()) {
      add(*entry);
      stack.pop_back();
      continue;
    }
    Reference input(entry->definition->input(next++));
    if (provided(input)) continue;
    if (is_back_edge(*entry, input)) {
      if (!back_edges_.emplace(entry, input).second)
        invalid("the node '{}' closes more than one loop", entry->definition->name());
      continue;
    }
    Entry& producer = entry_for(input.node);
    if (producer.state == Entry::Open) invalid("the graph has a cycle through the node '{}'", input.node);
    if (producer.state == Entry::Added) continue;
    producer.state = Entry::Open;
    stack.emplace_back(&producer, 0);
  }
}

void Importer::add(Entry& entry) {
  std::vector<Reference> references;
  graph_.controls.clear();
  for (const std::string& text : entry.definition->input()) {
    Reference input(text);
    if (input.control) {
      if (!provided(input)) graph_.controls.push_back(entry_for(input.node).awaited);
    } else if (!is_back_edge(entry, input)) {
      value_of(references.emplace_back(input));  // an output that does not exist is the whole graph's fault
    }
  }
  entry.awaited = -1;
  try {
    add_as_defined(entry, references);
  } catch (const Error& error) {
    entry.handles.clear();
    add_stand_in(entry, references, error);
  }
  entry.index = graph_.size() - 1;
  if (entry.awaited < 0) entry.awaited = entry.index;
  entry.state = Entry::Added;
  library_.spend(graph_.node(entry.index).outputs.size());
  if (graph_.kind == Graph::Kind::Session) add_annotated_shapes(entry);
}

void Importer::close_loops() {
  for (const auto& [entry, reference] : back_edges_) {
    Node& merge = graph_.node(entry->index);
    if (role_of(*merge.op) != Dataflow::Merge) continue;
    if (reference.index != 0) invalid("the node '{}' has no output {}", reference.node, reference.index);
    merge.attrs[merge.op->find_attr(kBackEdge)->slot] = int64_t{value_of(reference).node};
  }
}

Value Importer::value_of(const Reference& reference) {
  if (const Value* value = provided(reference)) return *value;
  const Entry& entry = entry_for(reference.node);
  const Node& node = graph_.node(entry.index);
  int64_t index = reference.index;
  if (node.op == &unsupported_op()) {
    index = entry.used_outputs.at({reference.output, reference.index});
  } else if (!reference.output.empty() && node.outputs.size() > 1) {
    index += library_.output_position(*entry.definition, node, graph_, reference.output);
  }
  if (index >= node.outputs.size()) invalid("the node '{}' has no output {}", reference.node, reference.index);
  return graph_.value({entry.index, static_cast<int32_t>(index)});
}

std::vector<Edge> import_nodes(Graph& graph, const NodeDefs& nodes, Library& library, const InputMap& input_map,
                               const Strings& wanted) {
  Building building(graph);
  if (graph.kind != Graph::Kind::Session && std::ranges::any_of(nodes, needs_session))
    return import_through_session(graph, nodes, library, input_map, wanted);
  Importer importer(nodes, library, graph);
  for (const auto& [name, value] : input_map) importer.provide(name, value);
  return importer.import_all(wanted);
}

std::vector<Edge> import_graph_def(Graph& graph, const proto::GraphDef& definition, const std::string& folder,
                                   const InputMap& input_map, const Strings& wanted) try {
  Library library(definition.library(), folder);
  library.producer = definition.versions().producer();
  Building building(graph);
  InputMap fed;
  for (const auto& [name, value] : input_map) {
    if (std::ranges::count(definition.node(), name.substr(0, name.find(':')), &proto::NodeDef::name) == 0)
      invalid("input_map names '{}', which is not in the graph", name);
    fed.emplace_back(name, library.confinement().fed(graph.value(graph.edge_to(value))));
  }
  Strings marked;
  for (const std::string& name : wanted) marked.push_back(name.find(':') == std::string::npos ? "^" + name : name);
  int32_t first = graph.size();
  std::vector<Edge> edges = import_nodes(graph, definition.node(), library, fed, marked);
  library.inlined_size(graph, first);
  return edges;
} catch (Error& error) {
  error.while_tracing = true;
  throw;
}

}  // namespace ef
