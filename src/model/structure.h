// Replaying a session's graph, with If and While in place of TensorFlow 1's Switch, Merge, Enter and Exit.
#pragma once

#include "graph/replay.h"

namespace ef {

using ApplyNode = FunctionRef<Values(const Node&, Args)>;

// Applies a node as it is. A constant is given as its value.
Values apply_node(const Node& node, Args args);

// Like `replay`, into the function graph that is being built. Loops keep only the variables that the goal needs.
Values replay_structured(const Graph& graph, std::span<const Edge> feeds, Args arguments, const Goal& goal,
                         ApplyNode apply);

}  // namespace ef
