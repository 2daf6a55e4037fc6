#include "model/saved_model.h"

#include <algorithm>
#include <filesystem>

#include "io/paths.h"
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

Tensor asset_path(const proto::MetaGraphDef& graph, int index, const std::string& folder) {
  if (index < 0 || index >= graph.asset_file_def_size()) invalid("the asset {} is missing", index);
  std::filesystem::path name = graph.asset_file_def(index).filename();
  if (name.is_absolute() || std::ranges::count(name, "..") > 0)
    invalid("the asset '{}' is outside the model", name.native());
  std::error_code error;
  return Tensor::scalar((std::filesystem::absolute(io::local_path(folder), error) / "assets" / name).native());
}

SavedObject decode(const proto::SavedObject& saved, const proto::MetaGraphDef& graph, const Constants& constants,
                   Library& library, const std::string& folder) {
  using Kind = SavedObject::Kind;
  switch (saved.kind_case()) {
    case proto::SavedObject::kUserObject: return {Kind::Container, saved.user_object().identifier()};
    case proto::SavedObject::kBareConcreteFunction: return {Kind::Signature};
    case proto::SavedObject::kResource: return {Kind::Resource};
    case proto::SavedObject::kAsset:
      return {Kind::Asset, "", {}, asset_path(graph, saved.asset().asset_file_def_index(), folder)};
    case proto::SavedObject::kVariable: {
      const auto& variable = saved.variable();
      auto state = make<VariableState>(variable.name(), io::decode(variable.dtype()), io::decode(variable.shape()),
                                       variable.trainable());
      return {Kind::Variable, "", {}, state->handle()};
    }
    case proto::SavedObject::kConstant: {
      auto constant = constants.find(saved.constant().operation());
      if (constant == constants.end()) invalid("the constant '{}' is not in the graph", saved.constant().operation());
      return {Kind::Constant, "", {}, library.decode(*constant->second)};
    }
    default: return {};
  }
}

std::vector<SavedObject> objects_in(const proto::MetaGraphDef& graph, Library& library, const std::string& folder) {
  std::vector<SavedObject> objects;
  Constants constants = constants_in(graph.graph_def());
  const auto& nodes = graph.object_graph_def().nodes();
  auto checked = [&](int number, const std::string& name) {
    if (number < 0 || number >= nodes.size()) invalid("the object '{}' is missing", name);
    return number;
  };
  for (const proto::SavedObject& saved : nodes) {
    SavedObject& object = objects.emplace_back(decode(saved, graph, constants, library, folder));
    if (object.value) object.value.identify();  // so that functions capture it, and a later save knows its owner
    for (const auto& child : saved.children())
      object.children.emplace_back(child.local_name(), checked(child.node_id(), child.local_name()));
    for (const auto& slot : saved.slot_variables()) {
      for (int number : {slot.original_variable_node_id(), slot.slot_variable_node_id()})
        checked(number, slot.slot_name());
    }
  }
  return objects;
}

}  // namespace

struct SavedModel::Contents {
  proto::SavedModel message;
  const proto::SavedObjectGraph* saved = &proto::SavedObjectGraph::default_instance();
  std::optional<SavedFunctions> functions;
  std::string path;
  Mutex mutex;
};

SavedModel::~SavedModel() = default;

SavedModel::SavedModel(const std::string& folder, const std::optional<Strings>& tags, Restoring restoring)
    : contents_(std::make_unique<Contents>()) {
  contents_->path = read_saved_model(folder, contents_->message);
  in_file(contents_->path, [&] {
    const proto::MetaGraphDef& graph = choose_graph(contents_->message, tags);
    if (graph.object_graph_def().nodes().empty()) return;  // it is TensorFlow 1's, which has only a graph
    tensorflow_version = graph.meta_info_def().tensorflow_version();
    tensorflow_git_version = graph.meta_info_def().tensorflow_git_version();
    contents_->saved = &graph.object_graph_def();
    SavedFunctions& functions = contents_->functions.emplace(graph, objects, folder);
    objects = objects_in(graph, functions.library(), folder);
    std::vector<int> resources;
    for (int i = 0; i < std::ssize(objects); ++i) {
      if (objects[i].kind == SavedObject::Kind::Resource) resources.push_back(i);
    }
    for (int resource : resources) functions.create(resource);
    if (restoring != Restoring::Nothing) {
      restore(*contents_->saved, objects, functions, folder + "/variables/variables",
              restoring == Restoring::WhatIsThere);
    }
    for (int resource : resources) functions.initialize(resource);
  });
}

Signature SavedModel::signature(int object) {
  Lock lock(contents_->mutex);
  Signature signature;
  in_file(contents_->path, [&] {
    signature = contents_->functions.value().bind(object);
    const auto& keywords = contents_->saved->nodes(object).bare_concrete_function().argument_keywords();
    if (keywords.size() != signature.inputs.size())
      invalid("the signature {} does not name each of its inputs", object);
    signature.input_names.assign(keywords.begin(), keywords.end());
  });
  return signature;
}

void SavedModel::note_defaults(const Strings& strings) {
  contents_->functions.value().library().confinement().note_defaults(strings);
}

Signature SavedModel::bind(const std::string& name, Tensors inputs, Tensors outputs) {
  Lock lock(contents_->mutex);
  Signature signature;
  in_file(contents_->path,
          [&] { signature = contents_->functions.value().bind(name, std::move(inputs), std::move(outputs)); });
  return signature;
}

std::string SavedModel::object_graph() const { return io::serialize(*contents_->saved); }

}  // namespace ef
