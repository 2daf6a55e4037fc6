#pragma once

#include "graph/graph.h"

namespace ef::python {

// A graph, as nanobind exposes it.
struct GraphHandle {
  Ref<Graph> graph;
};

}  // namespace ef::python
