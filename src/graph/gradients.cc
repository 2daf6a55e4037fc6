#include "graph/gradients.h"

#include <algorithm>

#include "graph/replay.h"
#include "graph/tape.h"

namespace ef {
namespace {

Values within(Graph& graph, const Values& values) {
  Values own;
  for (const Value& value : values) own.push_back(graph.value(graph.edge_to(value)));
  return own;
}

// A composition has no gradient of its own, so its parts are applied again, and stand for its results.
void record_parts(const Ref<Tape>& tape, Graph& graph, const Site& site, Args args, const Values& results) {
  ContextScope recording({Ref<Graph>::share(&graph), {tape}});
  Values parts;
  apply_parts(site, args, parts);
  const Op& identity = op_for<"IdentityN">();
  tape->record(identity, identity.defaults, pointers_to(parts), results);
}

}  // namespace

std::vector<Gradient> graph_gradients(Graph& graph, const Values& targets, const Values& sources, const Values& seeds,
                                      const Values& stops) {
  Values ys = within(graph, targets), xs = within(graph, sources), stopped = within(graph, stops);
  auto tape = make<Tape>(false);
  for (const Value& x : xs) tape->watch(x);
  Goal goal;
  for (const Value& y : ys) goal.fetches.push_back({y.node, y.output});
  std::vector<bool> live = live_nodes(graph, goal, [](Edge) { return false; });
  for (int32_t index : std::vector(graph.order())) {
    const Node& node = graph.node(index);
    if (!live[index] || node.op->has(kNoGradient)) continue;
    Values inputs, results = graph.outputs_of(index);
    for (Edge input : node.inputs) inputs.push_back(graph.value(input));
    auto args = pointers_to(inputs);
    if (!tape->follows(args) || std::ranges::none_of(results, differentiable, &Value::tensor)) continue;
    for (Value& result : results) {
      if (std::ranges::find(stopped, result.id, &Value::id) != stopped.end()) result.id = unique_id();
    }
    auto tensors = tensors_of(args);
    Site site(*node.op, node.attrs, tensors);
    bool calls = std::ranges::any_of(node.attrs, [](const AttrValue& attr) { return !functions_in(attr).empty(); });
    !calls&& node.op->expands(site) ? record_parts(tape, graph, site, args, results)
                                    : tape->record(*node.op, node.attrs, args, results);
  }
  return tape->gradient(ys, xs, seeds, false);
}

}  // namespace ef
