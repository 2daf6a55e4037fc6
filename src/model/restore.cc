#include "model/restore.h"

#include "core/error.h"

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

  std::map<int, std::string> keys() const {
    std::map<int, std::string> keys;
    for (int object : paired_) {
      for (const auto& attribute : stored_.nodes(partners_[object]).attributes()) {
        if (attribute.name() == "VARIABLE_VALUE") keys[object] = attribute.checkpoint_key();
      }
    }
    return keys;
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

}  // namespace

std::map<int, std::string> variable_keys(const proto::SavedObjectGraph& saved, io::CheckpointReader& checkpoint) {
  Tensor serialized = checkpoint.read("_CHECKPOINTABLE_OBJECT_GRAPH");
  if (serialized.dtype() != DType::String || serialized.size() != 1)
    fail(Code::DataLoss, "the checkpoint's object graph is not a string");
  proto::TrackableObjectGraph stored;
  io::parse(stored, *serialized.data<std::string>(), "the checkpoint's object graph");
  return Matcher(saved, stored).keys();
}

}  // namespace ef
