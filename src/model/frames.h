// Finding the loops among a graph's TensorFlow 1 control flow, and what a run needs of them.
#pragma once

#include "graph/replay.h"
#include "ops/defs/dataflow.h"

namespace ef {

inline constexpr int kMaxLoopNesting = 10;  // each level is planned at least twice

// As much of one loop as a run needs.
struct Frame {
  Frame* parent;
  int depth;
  std::vector<int32_t> enters, merges, exits;  // each Merge is a loop variable
  int32_t condition = -1;                      // the LoopCond
};

class Frames {
 public:
  Frames(const Graph& graph, const Goal& goal, FunctionRef<bool(Edge)> fed);

  // The loop that a node's results are in, or null.
  const Frame* of(int32_t index) const { return frames_[index]; }
  // The loop that an Exit leaves.
  const Frame& left_by(int32_t exit) const { return *of(graph_.node(exit).inputs[0].node); }
  Dataflow role(int32_t index) const { return role_of(*graph_.node(index).op); }
  // The NextIteration that feeds a Merge, or -1.
  int32_t back_edge(int32_t index) const;
  // Whether the node is a Switch that chooses between a loop's body and its exit.
  bool continues_loop(int32_t index) const;
  int32_t rank(int32_t index) const { return ranks_[index]; }  // in program order

 private:
  std::vector<bool> needed(const Goal& goal, FunctionRef<bool(Edge)> fed) const;

  const Graph& graph_;
  std::deque<Frame> storage_;
  std::vector<Frame*> frames_;
  std::vector<int32_t> ranks_;
};

// Whether waiting for a node is waiting for nothing, as it is a placeholder or a constant that is fed.
inline bool replaced_by_feed(const Graph& graph, int32_t index, FunctionRef<bool(Edge)> fed) {
  return graph.node(index).inputs.empty() && graph.node(index).outputs.size() == 1 && fed({index, 0});
}

}  // namespace ef
