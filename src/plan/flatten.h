#pragma once

#include "graph/graph.h"

namespace ef {

// A copy of a function's graph for arguments that match these descriptions. Calls and compositions are inlined,
// constants are folded, and every shape is derived afresh. A node whose contract fails is kept, to fail if it runs.
Ref<Graph> flatten(const Graph& function, Inputs arguments);

}  // namespace ef
