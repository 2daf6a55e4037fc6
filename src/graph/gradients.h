// Differentiating a graph that no tape was watching, as tf.gradients does.
#pragma once

#include "graph/graph.h"
#include "ops/grad.h"

namespace ef {

// As Tape::gradient, through the nodes of `graph`. Nothing flows past `stops`.
std::vector<Gradient> graph_gradients(Graph& graph, const Values& targets, const Values& sources, const Values& seeds,
                                      const Values& stops);

}  // namespace ef
