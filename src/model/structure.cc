#include "model/structure.h"

#include <algorithm>
#include <map>

#include "graph/control.h"
#include "model/branches.h"
#include "model/frames.h"

namespace ef {
namespace {

using Slot = Branches::Slot;
using Conditions = Branches::Conditions;
using Place = std::pair<int32_t, int32_t>;  // a node, and one of its outputs or kDone
using Given = std::map<Place, Value>;

constexpr int32_t kDone = -1;
constexpr int64_t kForever = INT32_MAX;

void add_all(Conditions& conditions, const Conditions& more) {
  for (Branches::Condition each : more) {
    if (std::ranges::find(conditions, each) == conditions.end()) conditions.push_back(each);
  }
}

// Builds one function from nodes of one frame: the whole run, or a loop's condition or body.
class Region {
 public:
  Region(const Graph& graph, const Frames& frames, const Frame* frame, ApplyNode apply, const Given& given)
      : graph_(graph), frames_(frames), frame_(frame), apply_(apply), given_(given), branches_(*Graph::current()) {}

  Values build(const Goal& goal) {
    std::vector<Place> wanted;
    wanted.reserve(goal.fetches.size() + goal.targets.size());
    for (Edge fetch : goal.fetches) wanted.emplace_back(fetch.node, fetch.output);
    for (int32_t target : goal.targets) add_wait(wanted, target);
    for (const auto& [place, value] : given_) branches_.define(known_[place].slot, value);
    for (int32_t index : find_tasks(wanted)) run_with_inputs(index);

    std::vector<Slot> results(goal.fetches.size(), {.uses = 1});
    for (size_t i = 0; i < results.size(); ++i) {
      Known& fetch = defined(wanted[i]);
      branches_.choose(results[i], {}, {{&fetch.slot, &fetch.conditions}}, graph_.node(wanted[i].first).name);
    }
    branches_.close_all();
    Values values;
    for (const Slot& result : results) values.push_back(result.value);
    return values;
  }

 private:
  struct Known {
    Slot slot;
    Conditions conditions;
  };
  struct Task {
    std::vector<Place> inputs;  // values, and then the nodes that it waits for
    enum { Waiting, Open, Done } state = Waiting;
  };

  // A loop's Enter and Merge nodes are given to its regions whole.
  void add_wait(std::vector<Place>& places, int32_t index) const {
    auto given = [&](Edge edge) { return given_.contains({edge.node, edge.output}); };
    if (!(frame_ ? given({index, 0}) : replaced_by_feed(graph_, index, given))) places.emplace_back(index, kDone);
  }

  // A loop is the task of its first Exit, and its Enter nodes are tasks of the region around it.
  std::vector<Place> inputs_of(int32_t index) const {
    const Node& node = graph_.node(index);
    const Frame* frame = frames_.of(index);
    if (frame && frames_.role(index) == Dataflow::Enter) frame = frame->parent;
    if ((frame != frame_ && !node.inputs.empty()) || frames_.back_edge(index) >= 0)
      invalid("the node '{}' is used on the other side of a loop's Enter or Exit", node.name);
    std::vector<Place> places;
    if (frames_.role(index) == Dataflow::Exit) {
      const Frame& loop = frames_.left_by(index);
      if (index != loop.exits[0]) return {{loop.exits[0], kDone}};
      for (int32_t enter : loop.enters) places.emplace_back(enter, 0);
      return places;
    }
    for (Edge input : node.inputs) places.emplace_back(input.node, input.output);
    if (frames_.continues_loop(index)) places.pop_back();
    for (int32_t control : node.controls) add_wait(places, control);
    return places;
  }

  // Counts the uses of each value, and gives the nodes to run, in program order.
  std::vector<int32_t> find_tasks(std::vector<Place> wanted) {
    std::vector<int32_t> order;
    while (!wanted.empty()) {
      Place place = wanted.back();
      wanted.pop_back();
      ++known_[place].slot.uses;
      if (given_.contains(place) || tasks_.contains(place.first)) continue;
      const Task& task = tasks_[place.first] = {inputs_of(place.first)};
      wanted.insert(wanted.end(), task.inputs.begin(), task.inputs.end());
      order.push_back(place.first);
      if (frames_.role(place.first) == Dataflow::Switch && !frames_.continues_loop(place.first))
        keep_predicate(task.inputs[1]);
    }
    std::ranges::sort(order, {}, [&](int32_t index) { return frames_.rank(index); });
    return order;
  }

  // The first node to compute a predicate stands for it, so that its copies are known to agree.
  Place original(Place place) const {
    auto repeats = [&](int32_t index) {
      return graph_.node(index).op == &op_for<"Identity">() || frames_.role(index) == Dataflow::Switch;
    };
    while (!given_.contains(place) && repeats(place.first)) {
      Edge input = graph_.node(place.first).inputs[0];
      place = {input.node, input.output};
    }
    return place;
  }
  void keep_predicate(Place place) { known_[original(place)].slot.uses += kForever; }

  // Program order would do, but that a loop must wait for inputs which were added after its first Exit.
  void run_with_inputs(int32_t root) {
    for (std::vector<int32_t> stack{root}; !stack.empty();) {
      int32_t index = stack.back();
      Task& task = tasks_[index];
      if (task.state != Task::Waiting) {
        stack.pop_back();
        if (std::exchange(task.state, Task::Done) == Task::Open) run(index, task.inputs);
        continue;
      }
      task.state = Task::Open;
      for (Place input : task.inputs) {
        if (given_.contains(input) || tasks_[input.first].state == Task::Done) continue;
        if (tasks_[input.first].state == Task::Open)
          invalid("the loop around the node '{}' needs its own result", graph_.node(index).name);
        stack.push_back(input.first);
      }
    }
  }

  Known& defined(Place place) {
    Known& known = known_[place];
    if (!known.slot.block && !known.slot.pending)
      invalid("output {} of the node '{}' has no value here", place.second, graph_.node(place.first).name);
    return known;
  }

  void define(Place place, Value value, const Conditions& conditions) {
    if (given_.contains(place)) return;
    known_[place].conditions = conditions;
    branches_.define(known_[place].slot, std::move(value));
  }

  void run(int32_t index, const std::vector<Place>& inputs) {
    Dataflow role = frames_.role(index);
    Conditions conditions;
    std::vector<Slot*> slots;
    for (Place input : inputs) {
      slots.push_back(&defined(input).slot);
      if (role != Dataflow::ControlTrigger) add_all(conditions, known_[input].conditions);
    }
    if (role == Dataflow::Merge) {
      merge(index, inputs);
    } else {
      Building building(branches_.enter(conditions, slots));
      Values arguments;
      for (size_t i = 0; i < inputs.size() && inputs[i].second != kDone; ++i) arguments.push_back(slots[i]->value);
      apply_here(index, arguments, conditions);
      define({index, kDone}, {}, conditions);
    }
    for (Slot* slot : slots) --slot->uses;
  }

  void apply_here(int32_t index, const Values& arguments, const Conditions& conditions) {
    const Node& node = graph_.node(index);
    Dataflow role = frames_.role(index);
    if (role == Dataflow::None) {
      Graph& graph = *Graph::current();
      int32_t size = graph.size();
      Values outputs = apply_(node, pointers_to(arguments));
      if (graph.size() > size && known_.contains({index, kDone})) pin_newest(graph);
      for (int32_t i = 0; i < outputs.size(); ++i) define({index, i}, std::move(outputs[i]), conditions);
    } else if (role == Dataflow::Exit) {
      if (const Frame& loop = frames_.left_by(index); index == loop.exits[0]) emit_loop(loop, arguments, conditions);
    } else if (frames_.continues_loop(index)) {
      define({index, 1}, arguments[0], conditions);
    } else if (role == Dataflow::Switch) {
      Slot& predicate = defined(original({node.inputs[1].node, node.inputs[1].output})).slot;
      for (bool truth : {false, true}) {
        Conditions narrower = conditions;
        add_all(narrower, {{&predicate, truth}});
        define({index, truth}, arguments[0], narrower);
      }
    } else if (role != Dataflow::ControlTrigger) {
      define({index, 0}, arguments[0], conditions);
    }
  }

  // It runs under the conditions that its inputs have in common.
  void merge(int32_t index, const std::vector<Place>& inputs) {
    const Node& node = graph_.node(index);
    std::vector<Branches::Candidate> candidates;
    std::vector<Slot*> waits;
    Conditions common = known_[inputs[0]].conditions;
    for (Place input : inputs) {
      Known& known = known_[input];
      if (input.second == kDone) {
        waits.push_back(&known.slot);
        continue;
      }
      candidates.push_back({&known.slot, &known.conditions});
      std::erase_if(common, [&](auto each) { return std::ranges::count(known.conditions, each) == 0; });
    }
    branches_.enter(common, waits);
    for (int32_t output : {0, 1, kDone}) {
      if (!known_.contains({index, output}) || given_.contains({index, output})) continue;
      if (output != 0) {  // only which input it was matters
        for (int32_t i = 0; Branches::Candidate & candidate : candidates) {
          branches_.enter(*candidate.conditions, {});
          branches_.define(*(candidate.slot = &positions_.emplace_back()), Tensor::scalar(i++));
        }
      }
      known_[{index, output}].conditions = common;
      branches_.choose(known_[{index, output}].slot, common, candidates, node.name);
    }
  }

  void emit_loop(const Frame& loop, const Values& entering, const Conditions& conditions) {
    const std::string& name = graph_.node(loop.exits[0]).name;
    if (loop.condition < 0) invalid("the loop that ends at the node '{}' has no condition", name);
    Given outside = given_;
    for (int64_t i = 0; int32_t enter : loop.enters) outside[{enter, 0}] = entering[i++];
    Values initial;
    Goal step;
    for (int32_t merge : loop.merges) {
      auto first = outside.find({graph_.node(merge).inputs[0].node, 0});
      if (first == outside.end())
        invalid("the loop variable '{}' does not start from an Enter", graph_.node(merge).name);
      initial.push_back(first->second);
      step.fetches.push_back({frames_.back_edge(merge), 0});
    }
    auto part = [&](const Goal& goal) {
      Ref<Graph> graph = lenient_graph();
      Building building(*graph);
      Given given = outside;
      for (int64_t i = 0; int32_t merge : loop.merges) {
        Tensor first = initial[i++].tensor.description();
        given[{merge, 0}] = graph->add_parameter(Tensor::abstract(first.dtype(), Dims::unranked(), first.contents()));
      }
      for (const Value& result : Region(graph_, frames_, &loop, apply_, given).build(goal)) graph->add_result(result);
      return graph;
    };
    Values last = emit_while(part({{{loop.condition, 0}}}), part(step), initial);
    pin_newest(*Graph::current());
    for (int64_t i = 0; int32_t merge : loop.merges) outside[{merge, 0}] = last[i++];
    for (int32_t exit : loop.exits) {
      Edge leaving = graph_.source(graph_.node(exit).inputs[0]);
      auto found = outside.end();
      if (frames_.continues_loop(leaving.node) && leaving.output == 0)
        found = outside.find({graph_.source(graph_.node(leaving.node).inputs[0]).node, 0});
      if (found == outside.end()) invalid("the node '{}' does not exit with a loop variable", graph_.node(exit).name);
      define({exit, 0}, found->second, conditions);
    }
  }

  const Graph& graph_;
  const Frames& frames_;
  const Frame* frame_;
  ApplyNode apply_;
  const Given& given_;
  Branches branches_;
  std::map<Place, Known> known_;
  std::unordered_map<int32_t, Task> tasks_;
  std::deque<Slot> positions_;
};

}  // namespace

Values apply_node(const Node& node, Args args) {
  if (node.op == &op_for<"Const">() && node.outputs[0].tensor.concrete()) return {node.outputs[0].tensor};
  Graph& graph = *Graph::current();
  Origin outer = std::exchange(graph.origin, node.origin);
  Values outputs;
  apply(*node.op, node.attrs, args, outputs, node.name);
  graph.origin = std::move(outer);
  return outputs;
}

Values replay_structured(const Graph& graph, std::span<const Edge> feeds, Args arguments, const Goal& goal,
                         ApplyNode apply) {
  Given given;
  for (size_t i = 0; i < feeds.size(); ++i) given[{feeds[i].node, feeds[i].output}] = *arguments[i];
  Frames frames(graph, goal, [&](Edge edge) { return given.contains({edge.node, edge.output}); });
  return Region(graph, frames, nullptr, apply, given).build(goal);
}

}  // namespace ef
