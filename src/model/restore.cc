#include "model/restore.h"

#include <algorithm>

#include "io/checkpoint.h"

namespace ef {
namespace {

class Matcher {
 public:
  Matcher(const proto::SavedObjectGraph& saved, const proto::TrackableObjectGraph& stored)
      : saved_(saved), stored_(stored), partners_(saved.nodes_size(), -1) {
    pair(0, 0);
    for (size_t next = 0; next < paired_.size(); ++next) pair_children(paired_[next]);
    for (size_t next = 0; next < paired_.size(); ++next) pair_slots(paired_[next]);
  }

  // What the keys of an object's tensors start with. Empty if it has none.
  std::string stem(int object) const {
    if (partner(object) < 0 || stored_.nodes(partner(object)).attributes().empty()) return "";
    const std::string& key = stored_.nodes(partner(object)).attributes(0).checkpoint_key();
    return key.substr(0, key.rfind('/') + 1);
  }

 private:
  int partner(int object) const { return object >= 0 && object < saved_.nodes_size() ? partners_[object] : -2; }

  void pair(int object, int stored) {
    if (partner(object) != -1 || stored < 0 || stored >= stored_.nodes_size()) return;
    partners_[object] = stored;
    paired_.push_back(object);
  }

  void pair_children(int object) {
    std::map<std::string_view, int> theirs;
    for (const auto& child : stored_.nodes(partners_[object]).children()) theirs[child.local_name()] = child.node_id();
    for (const auto& child : saved_.nodes(object).children()) {
      if (auto found = theirs.find(child.local_name()); found != theirs.end()) pair(child.node_id(), found->second);
    }
  }

  // An optimiser's slots have no names of their own: each belongs to a variable.
  void pair_slots(int object) {
    std::map<std::pair<int, std::string_view>, int> theirs;
    for (const auto& slot : stored_.nodes(partners_[object]).slot_variables()) {
      theirs[{slot.original_variable_node_id(), slot.slot_name()}] = slot.slot_variable_node_id();
    }
    for (const auto& slot : saved_.nodes(object).slot_variables()) {
      auto found = theirs.find({partner(slot.original_variable_node_id()), slot.slot_name()});
      if (found != theirs.end()) pair(slot.slot_variable_node_id(), found->second);
    }
  }

  const proto::SavedObjectGraph& saved_;
  const proto::TrackableObjectGraph& stored_;
  std::vector<int> partners_, paired_;
};

proto::TrackableObjectGraph stored_graph(io::CheckpointReader& checkpoint) {
  Tensor serialized = checkpoint.read("_CHECKPOINTABLE_OBJECT_GRAPH");
  if (serialized.dtype() != DType::String || serialized.size() != 1)
    fail(Code::DataLoss, "the checkpoint's object graph is not a string");
  proto::TrackableObjectGraph stored;
  io::parse(stored, *serialized.data<std::string>(), "the checkpoint's object graph");
  return stored;
}

std::string escaped(std::string_view name) {
  std::string key;
  for (char c : name) key += c == '.' ? ".." : c == '/' ? ".S" : std::string(1, c);
  return key;
}

// An object's whole state is restored from a dict. For a named part of it, the save function tells the keys: it gives a
// key, a slice and a value for each tensor.
void restore_part(const std::string& name, const proto::SavedObject::Saveable& part, const std::string& stem,
                  SavedFunctions& functions, io::CheckpointReader& checkpoint) {
  Signature restorer = functions.bind(part.restore_function());
  std::vector<io::TensorName> names;
  if (name == ".TENSORS") {
    for (const std::string& each : restorer.input_names) names.push_back({stem + escaped(each)});
  } else {
    Tensors specs = functions.call(part.save_function(), {Tensor::scalar(stem + escaped(name))});
    auto text = [&](int64_t i) {
      if (specs[i].dtype() != DType::String || specs[i].size() != 1) invalid("the state '{}' has no key", name);
      return *specs[i].data<std::string>();
    };
    for (int64_t i = 0; i + 2 < specs.size(); i += 3) names.push_back({text(i), io::Slice::parse(text(i + 1))});
  }
  SavedFunctions::call(restorer, checkpoint.read_all(names));
}

}  // namespace

void restore(const proto::SavedObjectGraph& saved, const std::vector<SavedObject>& objects, SavedFunctions& functions,
             const std::string& prefix, bool partial) {
  auto has_state = [](const proto::SavedObject& node) {
    return node.has_variable() || !node.saveable_objects().empty();
  };
  if (std::ranges::none_of(saved.nodes(), has_state)) return;
  io::CheckpointReader checkpoint(prefix);
  proto::TrackableObjectGraph stored = stored_graph(checkpoint);
  Matcher matcher(saved, stored);
  std::vector<io::TensorName> names;
  std::vector<VariableState*> variables;
  for (int i = 0; i < saved.nodes_size(); ++i) {
    std::string stem = matcher.stem(i);
    if (stem.empty()) {
      if (partial || !saved.nodes(i).has_variable()) continue;
      fail(Code::NotFound, "the checkpoint {} has no value for the variable '{}'", prefix,
           saved.nodes(i).variable().name());
    }
    if (saved.nodes(i).has_variable()) {
      names.push_back({stem + "VARIABLE_VALUE"});
      variables.push_back(objects[i].value.tensor.object<VariableState>());
      continue;
    }
    for (const auto& part : saved.nodes(i).saveable_objects()) {
      auto step = [&] { restore_part(part.first, part.second, stem, functions, checkpoint); };
      saved.nodes(i).has_resource() ? functions.prepare(i, step) : step();
    }
  }
  for (size_t i = 0; const Tensor& value : checkpoint.read_all(names)) variables[i++]->assign(value);
}

}  // namespace ef
