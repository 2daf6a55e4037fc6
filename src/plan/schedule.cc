#include "plan/schedule.h"

#include <algorithm>

#include "graph/replay.h"
#include "plan/fusion.h"

namespace ef {
namespace {

// Element-wise ops are pure and cannot fail, so each waits in a group until something outside it needs a result.
class Scheduler {
 public:
  explicit Scheduler(const Graph& flat) : flat_(flat), readers_(flat.size()), group_of_(flat.size(), kNone) {}

  std::vector<Task> run() {
    std::vector<bool> live =
        live_nodes(flat_, whole_function(flat_), [&](Edge edge) { return flat_.tensor(edge).concrete(); });
    for (const Graph::Parameter& parameter : flat_.parameters) live[parameter.edge.node] = false;
    for (int32_t index : flat_.order()) {
      for (Edge input : flat_.node(index).inputs) readers_[input.node] += live[index];
    }
    for (Edge result : flat_.results) ++readers_[result.node];
    for (int32_t index : flat_.order()) {
      if (!live[index]) continue;
      auto member = Member::of(flat_, index);
      member ? join(std::move(*member)) : add_alone(index);
    }
    close_all();
    return std::move(tasks_);
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Group {
    bool can_take(const Group& other) const {
      return members.size() + other.members.size() <= Fusion::kMaxMembers &&
             inputs + other.inputs <= Fusion::kMaxInputs;
    }

    std::vector<Member> members;
    size_t inputs = 0;  // at most
  };

  void add_alone(int32_t index) {
    const Node& node = flat_.node(index);
    // A waiting op would hold on to a variable's value, and make the write copy it.
    if (node.effects.must_run()) close_all();
    for (Edge input : node.inputs) close(group_of_[input.node]);
    Task& task = tasks_.emplace_back(Task{&node, nullptr, node.inputs});
    for (int32_t i = 0; i < node.outputs.size(); ++i) task.outputs.push_back({index, i});
  }

  void join(Member member) {
    const Node& node = flat_.node(member.node);
    size_t own = groups_.size();
    groups_.push_back({{}, static_cast<size_t>(member.map->arity)});
    groups_[own].members.push_back(std::move(member));
    for (Edge input : node.inputs) {
      size_t other = group_of_[input.node];
      if (other == kNone || other == own) continue;
      bool alike = flat_.tensor(input).dims() == node.outputs[0].dims();
      alike&& groups_[own].can_take(groups_[other]) ? absorb(own, other) : close(other);
    }
    group_of_[groups_[own].members.back().node] = own;
  }

  void absorb(size_t own, size_t other) {
    Group taken = std::exchange(groups_[other], {});
    for (const Member& member : taken.members) group_of_[member.node] = own;
    std::vector<Member>& members = groups_[own].members;
    members.insert(members.begin(), taken.members.begin(), taken.members.end());
    groups_[own].inputs += taken.inputs - 1;
  }

  void close(size_t group) {
    if (group == kNone || groups_[group].members.empty()) return;
    std::vector<Member> members = std::exchange(groups_[group], {}).members;
    for (const Member& member : members) group_of_[member.node] = kNone;
    auto fusion = std::make_shared<const Fusion>(flat_, members, readers_);
    tasks_.push_back({&flat_.node(members.back().node), fusion, fusion->read, fusion->written});
  }

  void close_all() {
    for (; first_open_ < groups_.size(); ++first_open_) close(first_open_);
  }

  const Graph& flat_;
  std::vector<int32_t> readers_;
  std::vector<size_t> group_of_;
  std::vector<Group> groups_;
  size_t first_open_ = 0;
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<Task> schedule(const Graph& flat) { return Scheduler(flat).run(); }

}  // namespace ef
