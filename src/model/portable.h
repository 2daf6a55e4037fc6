// What evenflow's own ops are in TensorFlow's terms.
#pragma once

#include "graph/graph.h"

namespace ef {

// Whether TensorFlow has the node's op, and could read its attributes.
bool is_portable(const Node& node);

// A graph whose first nodes stand for the node's inputs, and whose last one has its outputs, and perhaps more. Raises
// Unimplemented if there can be none.
Ref<Graph> portable_parts(const Graph& graph, const Node& node, bool custom_gradients);

// The gradient of the IdentityN that a custom gradient's parts end with.
struct PortableGradient {
  FunctionPtr function;
  Ints captured;  // the inputs of the node that are its last arguments
  std::vector<bool> given;
};
std::optional<PortableGradient> portable_gradient(const Graph& graph, const Node& node);

}  // namespace ef
