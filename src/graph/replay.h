// Applying a graph's nodes again, wherever this thread's ops go. Inlining, specialising, pruning, differentiating and
// running under a tape are all this.
#pragma once

#include "graph/graph.h"

namespace ef {

// What a run is for: some values, and some nodes.
struct Goal {
  std::vector<Edge> fetches;
  std::vector<int32_t> targets;
};

// A function's results, and the nodes that must run.
Goal whole_function(const Graph& graph);

// For each node, whether the goal needs it. The search stops at edges that are `given`.
std::vector<bool> live_nodes(const Graph& graph, const Goal& goal, FunctionRef<bool(Edge)> given);

// Applies the nodes that the goal needs, with each of `feeds` replaced by an argument, and gives the fetches.
Values replay(const Graph& graph, std::span<const Edge> feeds, Args arguments, const Goal& goal);
// The same, for a whole function.
Values replay(const Graph& graph, Args arguments);

// Computes a symbolic value now. Raises if it depends on an argument that its graph has no example of.
Value evaluate(const Value& value);

}  // namespace ef
