#include "graph/control.h"

#include <algorithm>

#include "graph/replay.h"
#include "graph/tape.h"
#include "loops/elementwise.h"

namespace ef {

void share_captures(Graph& a, Graph& b) {
  for (const Value& capture : b.captures) a.edge_to(capture);
  std::vector<Graph::Parameter> ordered;
  for (const Value& capture : a.captures) ordered.push_back({b.edge_to(capture), !capture.symbolic()});
  std::ranges::copy(ordered, b.parameters.end() - std::ssize(ordered));
  b.captures = a.captures;
  b.index_parameters();
}

bool is_true(const Tensor& condition) {
  if (condition.rank() != 0) return condition.size() > 0;
  if (condition.dtype() == DType::Bool) return *condition.data<bool>();
  if (condition.dtype() == DType::String) return !condition.data<std::string>()->empty();
  return *loops::cast(condition, DType::Bool).data<bool>();
}

DTypes result_dtypes(const Function& function) {
  DTypes dtypes;
  for (const Tensor& result : function.results) dtypes.push_back(result.dtype());
  return dtypes;
}

void check_results(const AttrDef& attr, const DTypes& dtypes, const Function& function) {
  if (std::ranges::equal(dtypes, function.results, {}, {}, &Tensor::dtype)) return;
  throw_dtype_error(format("the results of function '{}' do not have the dtypes of {}", function.name, attr.name));
}

Differentiated::Differentiated(const Function& function, const Ints& sources, const Ints& seeded) {
  const Graph& graph = function.graph();
  auto tape = make<Tape>(false);
  Tensors parameters, seeds;
  Values watched, targets;
  for (const Graph::Parameter& parameter : graph.parameters) parameters.push_back(graph.tensor(parameter.edge));
  forward = trace(function.name, parameters, [&](const Values& arguments) {
    for (int64_t position : sources) tape->watch(watched.emplace_back(arguments[position]));
    context().recorders.push_back(tape);
    return replay(graph, pointers_to(arguments));
  });
  for (int64_t position : seeded) {
    const Tensor& result = targets.emplace_back(forward->value(forward->results[position])).tensor;
    seeds.push_back(described(result).description());
  }
  backward = trace(function.name + "_gradient", seeds, [&](const Values& arguments) {
    Values gradients;
    for (const Gradient& gradient : tape->gradient(targets, watched, arguments, false)) {
      connected.push_back(static_cast<bool>(gradient));
      gradients.push_back(gradient ? gradient.dense() : zeros_like(watched[gradients.size()]));
    }
    return gradients;
  });
  residuals = std::exchange(backward->captures, {});
}

Values extend_node(const Grad& g, Attrs attrs, const Values& more_inputs) {
  Values outputs = Graph::of(g.results[0]).extend(g.results[0].node, std::move(attrs), more_inputs);
  for (const Ref<Recorder>& recorder : context().recorders) recorder->extend(outputs);
  return outputs;
}

void set_gradient(Grad& g, int64_t position, Value gradient) {
  const Dims& dims = described(*g.inputs[position]).dims();
  if (gradient.symbolic() && gradient.dims().fits(dims)) Graph::of(gradient).refine(gradient, dims);
  g.outgoing[position] = {std::move(gradient)};
}

}  // namespace ef
