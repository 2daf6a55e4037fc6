#include "cli/model.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/failure.h"
#include "graph/survey.h"
#include "model/importer.h"

namespace ef::cli {
namespace {

namespace fs = std::filesystem;

template <class Items, class Describe>
std::string listed(const Items& items, Describe describe) {
  std::string text;
  for (const auto& item : items) text += "\n  " + std::invoke(describe, item);
  return text.empty() ? " (none)" : text;
}

std::vector<Edge> edges_of(const std::vector<Port>& ports) {
  std::vector<Edge> edges;
  edges.reserve(ports.size());
  for (const Port& port : ports) edges.push_back(port.edge);
  return edges;
}

std::string listed_inputs(const Interface& interface) {
  return listed(interface.inputs, [](const Port& port) {
    return format("{}: {}{}", port.name, type_of(port.description), port.optional ? " (optional)" : "");
  });
}

}  // namespace

std::string type_of(const Tensor& tensor) {
  return format("{} {}", tensor.dtype() == DType::Invalid ? "unknown" : printable(tensor.dtype()), tensor.dims());
}

Model::Model(const std::string& path, const std::optional<Strings>& tags)
    : file(path), session_(make<Session>(make<Graph>("", Graph::Kind::Session))) {
  std::error_code error;
  fs::path given = path;
  if (fs::is_directory(given, error)) folder_ = path;
  if (given.stem() == "saved_model" && fs::is_regular_file(given, error)) folder_ = given.parent_path() / ".";
  if (is_saved_model()) {
    read_folder(tags);
  } else {
    if (tags) misuse("{} is a frozen graph, which has no tags", path);
    read_message(path, *meta.mutable_graph_def());
  }
  in_file(file, [&] {
    node_count = meta.graph_def().node_size();
    for (const auto& function : meta.graph_def().library().function()) node_count += function.node_def_size();
    if (node_count == 0) fail(Code::DataLoss, "it holds no nodes, so it is not a graph");
    import_graph_def(*session_->graph, meta.graph_def(), folder_);
    is_saved_model() ? add_signatures() : add_loose_ends();
  });
  delete meta.release_graph_def();
}

void Model::read_folder(const std::optional<Strings>& tags) {
  proto::SavedModel model;
  file = read_saved_model(folder_, model);
  for (const auto& each : model.meta_graphs())
    tag_sets.emplace_back(each.meta_info_def().tags().begin(), each.meta_info_def().tags().end());
  in_file(file, [&] { meta.Swap(&choose_graph(model, tags || tag_sets.size() == 1 ? tags : Strings{"serve"})); });
}

void Model::initialize() {
  in_file(file, [&] {
    for (const BoundCall& call : initializers(*session_, meta, folder_, "")) call();
  });
}

Port Model::port(std::string name, const std::string& tensor) const {
  const Graph& graph = *session_->graph;
  Edge edge = tensor_named(graph, tensor);
  return {std::move(name), edge, graph.tensor(edge).description(),
          graph.node(edge.node).op == &op_for<"PlaceholderWithDefault">()};
}

void Model::add_signatures() {
  for (const auto& [name, signature] : meta.signature_def()) {
    if (name.starts_with("__")) continue;
    Interface& interface = interfaces.emplace_back(Interface{name});
    auto add = [&](const auto& side, std::vector<Port>& ports) {
      for (const auto& [key, tensor] : endpoints_of(side)) {
        Tensor& known = ports.emplace_back(port(key, tensor)).description;
        auto info = side.find(key);
        if (info == side.end() || !info->second.has_tensor_shape()) continue;
        Dims stated = io::decode(info->second.tensor_shape());
        known = Tensor::abstract(known.dtype() == DType::Invalid ? io::decode(info->second.dtype()) : known.dtype(),
                                 known.dims().fits(stated) ? known.dims().merged(stated) : known.dims());
      }
    };
    add(signature.inputs(), interface.inputs);
    add(signature.outputs(), interface.outputs);
    for (Port& input : interface.inputs) {
      auto found = signature.defaults().find(input.name);
      if (found != signature.defaults().end()) input.optional = true, input.fallback = io::decode(found->second);
    }
  }
  std::ranges::sort(interfaces, {}, &Interface::name);
}

void Model::add_loose_ends() {
  std::set<std::string_view> used, switches;
  for (const proto::NodeDef& node : meta.graph_def().node()) {
    if (node.op() == "Switch") switches.insert(node.name());
    for (std::string_view input : node.input()) used.insert(node_of(input));
  }
  Interface& interface = interfaces.emplace_back();
  for (const proto::NodeDef& node : meta.graph_def().node()) {
    std::optional<int32_t> index = session_->graph->find(node.name());
    if (!index || session_->graph->node(*index).outputs.empty()) continue;
    bool leftover =
        node.input().empty() || switches.contains(node_of(node.input(0))) || node.op().starts_with("Assign");
    if (node.op().starts_with("Placeholder")) {
      interface.inputs.push_back(port(node.name(), node.name()));
    } else if (!used.contains(node.name()) && !leftover) {
      interface.outputs.push_back(port(node.name(), node.name()));
    }
  }
}

Interface Model::interface(const std::string& signature, const Strings& fetches) const {
  auto found = std::ranges::find(interfaces, signature.empty() ? "serving_default" : signature, &Interface::name);
  if (signature.empty() && interfaces.size() == 1) found = interfaces.begin();
  if (found == interfaces.end()) {
    if (!is_saved_model()) misuse("{} is a frozen graph, which has no signatures", file);
    misuse("{}. The signatures are:{}",
           signature.empty() ? "choose a --signature" : format("there is no signature '{}'", signature),
           listed(interfaces, &Interface::name));
  }
  Interface chosen = *found;
  if (!fetches.empty()) chosen.outputs.clear();
  for (const std::string& name : fetches) {
    auto output = std::ranges::find(found->outputs, name, &Port::name);
    if (output == found->outputs.end() && !session_->graph->find(std::string(node_of(name))))
      misuse("there is no output or tensor '{}'. The outputs are:{}", name, listed(found->outputs, &Port::name));
    chosen.outputs.push_back(output == found->outputs.end() ? port(name, name) : *output);
  }
  if (chosen.outputs.empty()) misuse("the graph has no outputs of its own, so name a tensor to --fetch");
  return chosen;
}

Port Model::input(const Interface& interface, const std::string& name) const {
  const std::vector<Port>& inputs = interface.inputs;
  if (name.empty() && std::ranges::count(inputs, false, &Port::optional) == 1)
    return *std::ranges::find(inputs, false, &Port::optional);
  if (auto found = std::ranges::find(inputs, name, &Port::name); found != inputs.end()) return *found;
  if (!is_saved_model() && session_->graph->find(std::string(node_of(name)))) return port(name, name);
  misuse("{}. The inputs are:{}", name.empty() ? "write NAME=VALUE" : format("there is no input '{}'", name),
         listed_inputs(interface));
}

BoundCall Model::bind(const Interface& interface, std::vector<Port> fed, Tensors values) const {
  int64_t from_caller = values.size();
  for (const Port& input : interface.inputs) {
    auto given = std::ranges::count(fed, input.edge, &Port::edge);
    if (given > 1) misuse("the input '{}' is given twice", input.name);
    if (given == 0 && input.fallback) fed.push_back(input), values.push_back(input.fallback);
  }
  for (int64_t i = 0; const Port& each : fed) {
    const Tensor& value = values[i++];
    if (!value.dims().fits(each.description.dims()))
      misuse("the input '{}' is {}, but must be {}", each.name, type_of(value), type_of(each.description));
  }
  BoundCall call;
  in_file(file, [&] { call = session_->bind(edges_of(fed), values, from_caller, {edges_of(interface.outputs)}); });

  std::string missing;
  for_each_needed_node(call.function->graph(), [&](const Node& node) {
    for (const Port& input : interface.inputs) {
      bool unfed = node.op == &op_for<"Placeholder">() && std::ranges::count(fed, input.edge, &Port::edge) == 0;
      if (unfed && node.name == session_->graph->node(input.edge.node).name) missing += format(" '{}'", input.name);
    }
    return false;
  });
  if (!missing.empty()) misuse("no value is given for{}. The inputs are:{}", missing, listed_inputs(interface));
  return call;
}

Model::Survey Model::survey() const {
  Survey survey;
  std::set<const void*> counted;
  auto count = [&](const void* identity, const Tensor& weights) {
    if (!weights.dims().known() || !counted.insert(identity).second) return;
    survey.parameters = add_sizes(survey.parameters, weights.size());
    survey.parameter_bytes =
        add_sizes(survey.parameter_bytes, multiply_sizes(weights.size(), size_of(weights.dtype())));
  };
  for (const Interface& interface : interfaces) {
    Tensors inputs;
    for (const Port& input : interface.inputs) inputs.push_back(input.description);
    auto [function, arguments] = session_->bind(edges_of(interface.inputs), inputs, 0, {edges_of(interface.outputs)});
    for (const Tensor& argument : arguments) {
      if (const auto* variable = argument.object<VariableState>()) count(variable, variable->declared);
    }
    for_each_needed_node(function->graph(), [&](const Node& node) {
      const Tensor& value = node.op == &op_for<"Const">() ? node.outputs[0].tensor : Tensor();
      if (value && kInexact.has(value.dtype()) && value.rank() > 0) count(value.data(), value);
      return true;
    });
    if (!is_saved_model()) survey.lacking = lacking_ops(function->graph(), true);
  }
  if (is_saved_model()) survey.lacking = lacking_ops(session_->graph, meta, "");
  return survey;
}

}  // namespace ef::cli
