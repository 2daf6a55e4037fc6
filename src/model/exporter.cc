#include "model/exporter.h"

#include <algorithm>
#include <locale>

#include "core/host.h"
#include "model/node_writer.h"

namespace ef {
namespace {

constexpr int kProducerVersion = 2129, kMinConsumerVersion = 12;  // TensorFlow 2.19's

bool is_alphanumeric(char c) { return std::isalnum(c, std::locale::classic()); }

std::string identifier(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c); }, '_');
  return name;
}

void describe(proto::OpDef::ArgDef& arg, const std::string& name, const Tensor& like) {
  arg.set_name(name);
  arg.set_type(io::encode(like.dtype()));
  if (like.dtype() != DType::Resource || !like.contents() || kHandle.has(like.contents().dtype())) return;
  auto& held = *arg.add_handle_data();
  held.set_dtype(io::encode(like.contents().dtype()));
  *held.mutable_shape() = io::encode(like.contents().dims());
}

}  // namespace

NodeNames::NodeNames(const Graph& graph) {
  for (int32_t index = 0; index < graph.size(); ++index) uses_[graph.node(index).name] = 1;
  if (graph.kind == Graph::Kind::Session) return;
  for (const Graph::Parameter& parameter : graph.parameters) uses_.erase(graph.node(parameter.edge.node).name);
}

std::string NodeNames::spelt(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c) && c != '.' && c != '-' && c != '/'; }, '_');
  return !name.empty() && (is_alphanumeric(name[0]) || name[0] == '.') ? name : "node" + name;
}

std::string NodeNames::fresh(std::string wanted) {
  std::string name = wanted = spelt(std::move(wanted));
  for (int64_t& uses = uses_[wanted]; uses++ > 0;) {
    name = format("{}_{}", wanted, uses - 1);
    if (uses_.try_emplace(name, 1).second) break;
  }
  return name;
}

std::string NodeNames::fresh_argument(std::string wanted) {
  wanted = identifier(std::move(wanted));
  for (char& c : wanted) c = std::tolower(c, std::locale::classic());
  return fresh(!wanted.empty() && wanted[0] >= 'a' ? wanted : "arg_" + wanted);
}

Exporter::Exporter(bool custom_gradients) : custom_gradients_(custom_gradients) {
  message.mutable_versions()->set_producer(kProducerVersion);
  message.mutable_versions()->set_min_consumer(kMinConsumerVersion);
}

void Exporter::add_graph(const Graph& graph) {
  NodeNames names(graph);
  NodeWriter(*this, *message.mutable_node(), names, "").write_all(graph);
}

const std::string& Exporter::table_name(const Object& table, const std::string& wanted) {
  auto [named, is_new] = table_names_.try_emplace(&table, wanted);
  while (is_new && (named->second.empty() || !used_table_names_.insert(named->second).second)) {
    named->second = format("{}table_{}", wanted, ++next_number_);
  }
  return named->second;
}

const Exporter::Written& Exporter::add_function(const FunctionPtr& function, Role role) {
  if (auto known = functions_.find({function.get(), role}); known != functions_.end()) return known->second;
  check_interrupt();
  constexpr std::string_view kPrefix = "__inference_";
  std::string stem = identifier(function->name);
  if (stem.starts_with(kPrefix)) stem = stem.substr(kPrefix.size(), stem.rfind('_') - kPrefix.size());
  std::string name = format("{}{}_{}", kPrefix, stem, ++next_number_);

  const Graph& graph = function->graph();
  proto::FunctionDef definition;
  proto::OpDef& signature = *definition.mutable_signature();
  signature.set_name(name);
  NodeNames names(graph);
  NodeWriter writer(*this, *definition.mutable_node_def(), names, name);
  auto add_argument = [&](const std::string& wanted, const Tensor& like) -> NodeWriter::Output {
    std::string own = names.fresh_argument(wanted);
    describe(*signature.add_input_arg(), own, like);
    *(*definition.mutable_attr())["_input_shapes"].mutable_list()->add_shape() = io::encode(like.dims());
    return {own, own + ":0"};
  };
  Tensor number = Tensor::abstract(DType::Int32, {});
  NodeWriter::Outputs counting, arguments;
  if (role != Role::Plain)
    counting = {add_argument("loop_counter", number), add_argument("maximum_iterations", number)};
  for (const Graph::Parameter& parameter : graph.parameters) {
    arguments.push_back(add_argument(graph.node(parameter.edge.node).name, graph.tensor(parameter.edge)));
  }
  NodeWriter::Outputs results = writer.write_function(graph, arguments);

  // A caller's later ops may wait only for the results, so those wait for the effects.
  Strings after;
  if (!writer.with_effects.empty()) after = {writer.add_no_op(writer.with_effects)};
  auto add_result = [&](NodeWriter::Output value, const Tensor& like, bool as_it_is) {
    if (!as_it_is) value = writer.add("Identity", "Identity", like.dtype(), {value}, after);
    std::string own = names.fresh_argument("result");
    describe(*signature.add_output_arg(), own, like);
    (*definition.mutable_ret())[own] = value.input;
  };
  if (role == Role::Body) {
    add_result(writer.add("AddV2", "count", DType::Int32, {counting[0], writer.add_constant("one", 1)}), number, false);
    add_result(counting[1], number, true);
  }
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    bool invariant = role == Role::Body && function->forwarded[i] == i;
    add_result(invariant ? arguments[i] : results[i], function->results[i], invariant);
  }
  for (const std::string& node : writer.with_effects) {
    signature.add_control_output(node);
    (*definition.mutable_control_ret())[node] = node;
  }
  signature.set_is_stateful(writer.stateful);
  *message.mutable_library()->add_function() = std::move(definition);
  return functions_[{function.get(), role}] = {name, writer.stateful, function};
}

}  // namespace ef
