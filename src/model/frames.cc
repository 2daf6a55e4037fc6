#include "model/frames.h"

#include <map>

namespace ef {

Frames::Frames(const Graph& graph, const Goal& goal, FunctionRef<bool(Edge)> fed)
    : graph_(graph), frames_(graph.size()), ranks_(graph.size()) {
  std::vector<bool> live = needed(goal, fed);
  std::map<std::pair<const Frame*, std::string_view>, Frame*> by_name;
  for (int32_t position = 0; int32_t index : graph.order()) {
    ranks_[index] = position++;
    if (!live[index]) continue;
    const Node& node = graph.node(index);
    Frame*& frame = frames_[index];
    auto join = [&](Frame* other) { frame = other && (!frame || other->depth > frame->depth) ? other : frame; };
    for (Edge input : node.inputs) join(fed(input) ? nullptr : frames_[input.node]);
    for (int32_t control : node.controls) join(frames_[control]);

    if (role(index) == Dataflow::Enter) {
      Frame*& inner = by_name[{frame, node.attrs[node.op->find_attr("frame_name")->slot].as<std::string>()}];
      if (!inner) inner = &storage_.emplace_back(Frame{frame, frame ? frame->depth + 1 : 1});
      if (inner->depth > kMaxLoopNesting) invalid("loops are nested more than {} deep", kMaxLoopNesting);
      (frame = inner)->enters.push_back(index);
    } else if (role(index) == Dataflow::Exit || role(index) == Dataflow::LoopCond || back_edge(index) >= 0) {
      if (!frame || frame != frames_[node.inputs[0].node])
        invalid("the node '{}' is part of a loop, but its input has not entered that loop", node.name);
      if (role(index) == Dataflow::Merge) {
        frame->merges.push_back(index);
      } else if (role(index) == Dataflow::Exit) {
        frame->exits.push_back(index);
        frame = frame->parent;
      } else if (std::exchange(frame->condition, index) >= 0) {
        invalid("the loop of the node '{}' has more than one condition", node.name);
      }
    }
  }
}

std::vector<bool> Frames::needed(const Goal& goal, FunctionRef<bool(Edge)> fed) const {
  std::vector<bool> live(graph_.size());
  std::vector<int32_t> waiting;
  auto run = [&](int32_t index) {
    if (index >= 0 && !live[index]) live[index] = true, waiting.push_back(index);
  };
  auto need = [&](Edge edge) { run(fed(edge) ? -1 : edge.node); };
  for (Edge fetch : goal.fetches) need(fetch);
  for (int32_t target : goal.targets) run(target);
  while (!waiting.empty()) {
    int32_t index = waiting.back();
    waiting.pop_back();
    for (Edge input : graph_.node(index).inputs) need(input);
    for (int32_t control : graph_.node(index).controls) run(control);
    run(back_edge(index));
  }
  return live;
}

int32_t Frames::back_edge(int32_t index) const {
  if (role(index) != Dataflow::Merge) return -1;
  const Node& merge = graph_.node(index);
  return static_cast<int32_t>(merge.attrs[merge.op->find_attr(kBackEdge)->slot].as<int64_t>());
}

bool Frames::continues_loop(int32_t index) const {
  return role(index) == Dataflow::Switch &&
         role(graph_.source(graph_.node(index).inputs[1]).node) == Dataflow::LoopCond;
}

}  // namespace ef
