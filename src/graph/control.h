// Calls, conditionals and loops.
#pragma once

#include "graph/graph.h"

namespace ef {

using Graphs = std::span<const Ref<Graph>>;

// `arguments` include the function's captures.
Values emit_call(const FunctionPtr& function, Args arguments);
// The graphs are unfinished. Branches have no parameters but their captures.
Values emit_if(const Value& condition, const Ref<Graph>& then_graph, const Ref<Graph>& else_graph);
Values emit_case(const Value& index, Graphs branches);
Values emit_while(const Ref<Graph>& condition, const Ref<Graph>& body, Values initial);

// Zeros for a branch or loop to give where a value like this is due and will not be used. Unknown sizes are 0.
Value stand_in(const Tensor& like);

// What follows is shared by the definitions of those ops.

// Makes each graph capture whatever any of them does, in one order.
void share_captures(Graphs graphs);
// TensorFlow's truth: a scalar that is not zero or empty, or any other tensor that has elements.
bool is_true(const Tensor& condition);
DTypes result_dtypes(const Function& function);
// Raises unless `dtypes`, an attribute, lists those of the function's results.
void check_results(const AttrDef& attr, const DTypes& dtypes, const Function& function);

}  // namespace ef
