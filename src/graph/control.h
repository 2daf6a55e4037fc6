// Calls, conditionals and loops.
#pragma once

#include "graph/graph.h"

namespace ef {

// `arguments` include the function's captures.
Values emit_call(const FunctionPtr& function, Args arguments);
// The graphs are unfinished. Branches have no parameters but their captures.
Values emit_if(const Value& condition, const Ref<Graph>& then_graph, const Ref<Graph>& else_graph);
Values emit_while(const Ref<Graph>& condition, const Ref<Graph>& body, Values initial);

// What follows is shared by the definitions of those ops.

// Makes each graph capture whatever the other does, in one order.
void share_captures(Graph& a, Graph& b);
// TensorFlow's truth: a scalar that is not zero or empty, or any other tensor that has elements.
bool is_true(const Tensor& condition);
DTypes result_dtypes(const Function& function);
// Raises unless `dtypes`, an attribute, lists those of the function's results.
void check_results(const AttrDef& attr, const DTypes& dtypes, const Function& function);

// A function, split for differentiation.
struct Differentiated {
  // `sources` are positions of parameters, and `seeded` positions of results.
  Differentiated(const Function& function, const Ints& sources, const Ints& seeded);

  // The function again, unfinished, so that it can be made to give the residuals too.
  Ref<Graph> forward;
  // From the seeds and then the residuals to a dense gradient for each source.
  Ref<Graph> backward;
  Values residuals;             // the values of `forward` that `backward` needs
  std::vector<bool> connected;  // for each source, whether its gradient can be other than zero
};

// Gives the node that `g` differentiates more outputs, and tells the tapes that are recording.
Values extend_node(const Grad& g, Attrs attrs, const Values& more_inputs);
// Sets the gradient of input `position`, with the shape that the input is known to have.
void set_gradient(Grad& g, int64_t position, Value gradient);

}  // namespace ef
