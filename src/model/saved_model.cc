#include "model/saved_model.h"

#include <algorithm>

#include "evenflow/saved_model.pb.h"
#include "graph/control.h"
#include "io/checkpoint.h"
#include "model/library.h"
#include "model/model_files.h"
#include "model/restore.h"

namespace ef {
namespace {

using Constants = std::unordered_map<std::string_view, const proto::TensorProto*>;

Constants constants_in(const proto::GraphDef& graph) {
  Constants constants;
  for (const proto::NodeDef& node : graph.node()) {
    auto value = node.attr().find("value");
    if (node.op() == "Const" && value != node.attr().end()) constants[node.name()] = &value->second.tensor();
  }
  return constants;
}

SavedObject decode(const proto::SavedObject& saved, const Constants& constants) {
  using Kind = SavedObject::Kind;
  switch (saved.kind_case()) {
    case proto::SavedObject::kUserObject: return {Kind::Container, saved.user_object().identifier()};
    case proto::SavedObject::kBareConcreteFunction: return {Kind::Signature};
    case proto::SavedObject::kVariable: {
      const auto& variable = saved.variable();
      auto state = make<VariableState>(variable.name(), io::decode(variable.dtype()), io::decode(variable.shape()),
                                       variable.trainable());
      return {Kind::Variable, "", {}, state->handle()};
    }
    case proto::SavedObject::kConstant: {
      auto constant = constants.find(saved.constant().operation());
      if (constant == constants.end()) invalid("the constant '{}' is not in the graph", saved.constant().operation());
      return {Kind::Constant, "", {}, io::decode(*constant->second)};
    }
    case proto::SavedObject::kFunction: return {Kind::Unsupported, "restored functions other than signatures"};
    case proto::SavedObject::kAsset: return {Kind::Unsupported, "assets"};
    default: return {Kind::Unsupported, "restored resources, such as lookup tables"};
  }
}

// The tensors of a nest, in TensorFlow's order, with the key that each is under.
void flatten(const proto::StructuredValue& nest, const std::string& key, Tensors& tensors, Strings& keys) {
  if (nest.has_tensor_spec_value()) {
    const auto& spec = nest.tensor_spec_value();
    tensors.push_back(Tensor::abstract(io::decode(spec.dtype()), io::decode(spec.shape())));
    keys.push_back(key);
  }
  for (const auto* sequence : {&nest.list_value(), &nest.tuple_value()}) {
    for (const auto& item : sequence->values()) flatten(item, key, tensors, keys);
  }
  std::map<std::string, const proto::StructuredValue*> sorted;
  for (const auto& [name, item] : nest.dict_value().fields()) sorted[name] = &item;
  for (const auto& [name, item] : sorted) flatten(*item, name, tensors, keys);
}

}  // namespace

struct SavedModel::Contents {
  proto::SavedModel message;
  const proto::SavedObjectGraph* saved;
  std::optional<Library> library;
  std::string path;
  Mutex mutex;
};

SavedModel::~SavedModel() = default;

SavedModel::SavedModel(const std::string& folder, const std::optional<Strings>& tags)
    : contents_(std::make_unique<Contents>()) {
  contents_->path = read_saved_model(folder, contents_->message);
  try {
    const proto::MetaGraphDef& graph = choose_graph(contents_->message, tags);
    if (graph.object_graph_def().nodes().empty()) return;  // it is TensorFlow 1's, which has only a graph
    tensorflow_version = graph.meta_info_def().tensorflow_version();
    contents_->saved = &graph.object_graph_def();
    contents_->library.emplace(graph.graph_def().library(), folder);
    Constants constants = constants_in(graph.graph_def());
    for (const proto::SavedObject& saved : contents_->saved->nodes()) {
      SavedObject& object = objects.emplace_back(decode(saved, constants));
      for (const auto& child : saved.children()) {
        if (child.node_id() < 0 || child.node_id() >= contents_->saved->nodes_size())
          invalid("the object '{}' is missing", child.local_name());
        object.children.emplace_back(child.local_name(), child.node_id());
      }
    }
  } catch (Error& error) {
    error.message = format("{}: {}", contents_->path, error.message);
    throw;
  }
  if (std::ranges::count(objects, SavedObject::Kind::Variable, &SavedObject::kind) == 0) return;
  io::CheckpointReader checkpoint(folder + "/variables/variables");
  for (const auto& [object, key] : variable_keys(*contents_->saved, checkpoint)) {
    if (auto* variable = objects[object].value ? objects[object].value.object<VariableState>() : nullptr)
      variable->assign(checkpoint.read(key));
  }
}

Signature SavedModel::signature(int object) try {
  if (object < 0 || object >= std::ssize(objects) || objects[object].kind != SavedObject::Kind::Signature) {
    invalid("object {} is not a signature", object);
  }
  Lock lock(contents_->mutex);
  const auto& bare = contents_->saved->nodes(object).bare_concrete_function();
  auto found = contents_->saved->concrete_functions().find(bare.concrete_function_name());
  if (found == contents_->saved->concrete_functions().end())
    invalid("the function '{}' is missing", bare.concrete_function_name());
  const proto::SavedConcreteFunction& concrete = found->second;
  FunctionPtr body = contents_->library->function(bare.concrete_function_name());

  Signature signature{.positional = bare.allowed_positional_arguments()};
  flatten(concrete.canonicalized_input_signature(), "", signature.inputs, signature.input_names);
  flatten(concrete.output_signature(), "", signature.outputs, signature.output_names);
  signature.input_names.assign(bare.argument_keywords().begin(), bare.argument_keywords().end());
  if (signature.inputs.size() != std::ssize(signature.input_names) ||
      signature.outputs.size() != body->results.size() ||
      signature.inputs.size() + concrete.bound_inputs_size() != body->parameters.size()) {
    fail(Code::Unimplemented, "evenflow lacks signatures whose inputs or outputs are not plain tensors");
  }
  // Binding the variables here makes them constants of every plan.
  Ref<Graph> graph = trace(bare.concrete_function_name(), signature.inputs, [&](Values arguments) {
    Graph::current()->defers_errors = true;
    for (int bound : concrete.bound_inputs()) {
      if (bound < 0 || bound >= std::ssize(objects)) invalid("a signature uses an object that is missing");
      const SavedObject& used = objects[bound];
      if (used.kind == SavedObject::Kind::Variable) signature.variables.push_back(bound);
      DTypes dtype{body->parameters[arguments.size()].dtype()};
      arguments.push_back(used.value ? Value(used.value)
                                     : emit<"_Unsupported">({}, {{"what", used.identifier}, {"Tout", dtype}}));
    }
    return emit_call(body, pointers_to(arguments));
  });
  signature.function = with_fed_arguments(make_function(graph, signature.captures), signature.inputs.size());
  return signature;
} catch (Error& error) {
  error.message = format("{}: {}", contents_->path, error.message);
  throw;
}

}  // namespace ef
