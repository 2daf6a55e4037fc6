#include "model/importer.h"

#include <algorithm>
#include <charconv>

namespace ef {
namespace {

constexpr int64_t kMaxUnknownOutputs = 1 << 12;

// An unknown op's attributes usually tell the dtype of its outputs, which lets a session feed them.
DType guessed_dtype(const proto::NodeDef& node, int index) {
  int number = 0;
  for (const char* name : {"dtype", "Tout", "output_types"}) {
    auto attr = node.attr().find(name);
    if (attr == node.attr().end()) continue;
    number = index < attr->second.list().type_size() ? attr->second.list().type(index) : attr->second.type();
  }
  return number > 0 && number < kDTypeCount && kAny.has(DType(number)) ? DType(number) : DType::Invalid;
}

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

}  // namespace

Importer::Reference::Reference(std::string_view text) : node(text), control(text.starts_with('^')) {
  if (control) node.remove_prefix(1);
  size_t first = node.find(':'), last = node.rfind(':');
  if (first == std::string_view::npos) return;
  auto [end, error] = std::from_chars(node.data() + last + 1, node.data() + node.size(), index);
  if (error != std::errc() || end != node.data() + node.size() || index < 0)
    invalid("'{}' does not name a tensor", text);
  if (last > first) output = node.substr(first + 1, last - first - 1);
  node = node.substr(0, first);
}

Importer::Importer(const NodeDefs& nodes, Library& library, Graph& graph) : library_(library), graph_(graph) {
  entries_.reserve(nodes.size());
  for (const proto::NodeDef& node : nodes) {
    if (!by_name_.emplace(node.name(), &entries_.emplace_back(Entry{&node})).second) {
      invalid("the node name '{}' is not unique", node.name());
    }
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

int32_t Importer::node_named(const std::string& name) { return entry_for(name).index; }

// The back edge of a TensorFlow 1 loop is left out, since its ops are stand-ins anyway.
bool Importer::is_input(const Entry& consumer, const Reference& reference) {
  return !consumer.definition->op().ends_with("Merge") || provided(reference) ||
         !entry_for(reference.node).definition->op().ends_with("NextIteration");
}

void Importer::note_use(const Reference& reference) {
  if (reference.control || provided(reference)) return;
  std::vector<Reference>& used = entry_for(reference.node).used_outputs;
  auto same = [&](const Reference& other) {
    return other.output == reference.output && other.index == reference.index;
  };
  if (std::ssize(used) < kMaxUnknownOutputs && std::ranges::none_of(used, same)) used.push_back(reference);
}

Values Importer::import_all(const Strings& wanted) {
  for (const Entry& entry : entries_) {
    for (const std::string& input : entry.definition->input()) note_use(Reference(input));
  }
  for (const std::string& name : wanted) note_use(Reference(name));
  Importing importing(graph_);
  for (Entry& entry : entries_) add_with_inputs(entry);
  Values values;
  for (const std::string& name : wanted) values.push_back(value_of(Reference(name)));
  return values;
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
    if (provided(input) || !is_input(*entry, input)) continue;
    Entry& producer = entry_for(input.node);
    if (producer.state == Entry::Open) invalid("the graph has a cycle through the node '{}'", input.node);
    if (producer.state == Entry::Added) continue;
    producer.state = Entry::Open;
    stack.emplace_back(&producer, 0);
  }
}

void Importer::add(Entry& entry) {
  Values inputs;
  graph_.controls.clear();
  for (const std::string& text : entry.definition->input()) {
    Reference input(text);
    if (!is_input(entry, input)) continue;
    if (!input.control) {
      inputs.push_back(value_of(input));
    } else if (!provided(input)) {
      graph_.controls.push_back(entry_for(input.node).index);
    }
  }
  try {
    add_as_defined(*entry.definition, pointers_to(inputs));
  } catch (const Error& error) {
    add_stand_in(entry, pointers_to(inputs), error);
  }
  entry.index = graph_.order().back();
  entry.state = Entry::Added;
}

void Importer::add_as_defined(const proto::NodeDef& node, Args inputs) {
  const Op* op = node.op().starts_with('_') ? nullptr : find_op(node.op());
  if (!op) fail(Code::Unimplemented, "");
  Attrs attrs = library_.attrs_of(*op, node);
  if (op == &op_for<"Placeholder">() && producer < kScalarPlaceholdersVersion) {
    AttrValue& shape = attrs[op->find_attr("shape")->slot];
    if (shape.as<Dims>().rank() == 0) shape = Dims::unranked();
  }
  Values outputs;
  apply(*op, attrs, inputs, outputs, node.name());
}

void Importer::add_stand_in(const Entry& entry, Args inputs, const Error& error) {
  const proto::NodeDef& node = *entry.definition;
  int64_t count = std::ssize(entry.used_outputs);
  for (const Reference& used : entry.used_outputs)
    count = std::max(count, std::min(used.index, kMaxUnknownOutputs) + 1);
  DTypes dtypes;
  // Only in a function can it be known that nothing will ask for an output.
  for (int i = 0; i < std::max<int64_t>(count, graph_.kind == Graph::Kind::Session); ++i)
    dtypes.push_back(guessed_dtype(node, i));
  bool lacking = error.code == Code::Unimplemented || error.about_dtype;
  std::string what = !lacking ? "" : error.message.empty() ? node.op() : format("{} ({})", node.op(), error.message);
  Attrs attrs =
      make_attrs(unsupported_op(), {{"what", what}, {"fault", lacking ? "" : error.message}, {"Tout", dtypes}});
  Values outputs;
  graph_.emit(unsupported_op(), attrs, inputs, node.name(), outputs);
}

Value Importer::value_of(const Reference& reference) {
  if (const Value* value = provided(reference)) return *value;
  const Entry& entry = entry_for(reference.node);
  const Node& node = graph_.node(entry.index);
  int64_t index = reference.index;
  if (!reference.output.empty() && node.op == &unsupported_op()) {
    index = std::ranges::find_if(entry.used_outputs,
                                 [&](const Reference& used) {
                                   return used.output == reference.output && used.index == reference.index;
                                 }) -
            entry.used_outputs.begin();
  } else if (!reference.output.empty()) {
    auto arg = std::ranges::find(node.op->outputs, reference.output, &Arg::name);
    if (arg == node.op->outputs.end()) invalid("{} has no output named '{}'", node.op->name, reference.output);
    SmallVector<const Tensor*, 8> inputs;
    for (Edge input : node.inputs) inputs.push_back(&graph_.tensor(input));
    index += Site(*node.op, node.attrs, inputs).output_position(**arg);
  }
  if (index < 0 || index >= node.outputs.size())
    invalid("the node '{}' has no output {}", reference.node, reference.index);
  return graph_.value({entry.index, static_cast<int32_t>(index)});
}

std::vector<Edge> import_graph_def(Graph& graph, std::string_view serialized,
                                   const std::vector<std::pair<std::string, Value>>& input_map,
                                   const Strings& wanted) try {
  proto::GraphDef definition;
  io::parse(definition, serialized, "graph_def");
  Library library(definition.library());
  Building building(graph);
  Importer importer(definition.node(), library, graph);
  importer.producer = definition.versions().producer();
  for (const auto& [name, value] : input_map) {
    importer.node_named(name.substr(0, name.find(':')));
    importer.provide(name, graph.value(graph.edge_to(value)));
  }
  auto names_tensor = [](const std::string& name) { return name.find(':') != std::string::npos; };
  Strings tensors;
  std::ranges::copy_if(wanted, std::back_inserter(tensors), names_tensor);
  Values values = importer.import_all(tensors);
  std::vector<Edge> edges;
  for (int64_t next = 0; const std::string& name : wanted) {
    edges.push_back(names_tensor(name) ? graph.edge_to(values[next++]) : Edge{importer.node_named(name), -1});
  }
  return edges;
} catch (Error& error) {
  error.while_tracing = true;
  throw;
}

}  // namespace ef
