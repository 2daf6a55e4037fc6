// The order of a plan's work. Neighbouring element-wise ops become one task, which keeps their values in the cache.
#pragma once

#include <memory>

#include "graph/graph.h"

namespace ef {

struct Task {
  const Node* node;                  // the last of those that it does the work of
  std::shared_ptr<const Op> fusion;  // what runs in place of them, if anything
  SmallVector<Edge, 3> inputs, outputs;
};

// The tasks that a flat graph's results and effects need.
std::vector<Task> schedule(const Graph& flat);

}  // namespace ef
