// Questions about all that a function may run, the functions that it calls included.
#pragma once

#include "graph/graph.h"

namespace ef {

// Visits each node that a function's results and effects need, and if `visit` is true, those of its functions, once.
void for_each_needed_node(const Graph& function, FunctionRef<bool(const Node&)> visit);

// What the stand-ins say that evenflow lacks, sorted.
Strings lacking_ops(const Graph& function, bool in_branches);
// Raises one error that lists them all, if there are any.
void refuse_lacking(const Strings& lacking);

}  // namespace ef
