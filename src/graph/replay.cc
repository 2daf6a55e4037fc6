#include "graph/replay.h"

namespace ef {
namespace {

// Attributes new nodes to where they were first written.
class OriginScope {
 public:
  explicit OriginScope(Graph* graph) : graph_(graph), outer_(graph ? graph->origin : Origin()) {}
  OriginScope(const OriginScope&) = delete;
  ~OriginScope() {
    if (graph_) graph_->origin = std::move(outer_);
  }

 private:
  Graph* graph_;
  Origin outer_;
};

// Carries over what tracing learnt beyond the contracts, and that the node was asked to run.
void annotate(Graph& target, const Node& node, Values& outputs, bool pinned) {
  for (int64_t i = 0; i < outputs.size() && i < node.outputs.size(); ++i) {
    if (outputs[i].graph.get() != &target) continue;
    target.node(outputs[i].node).pinned |= pinned;
    const Dims& traced = node.outputs[i].dims();
    if (target.kind != Graph::Kind::Plan && outputs[i].dims().fits(traced)) target.refine(outputs[i], traced);
  }
}

}  // namespace

Goal whole_function(const Graph& graph) {
  Goal goal{graph.results};
  for (int32_t index = 0; index < graph.size(); ++index) {
    if (graph.node(index).pinned || graph.node(index).effects.must_run()) goal.targets.push_back(index);
  }
  return goal;
}

std::vector<bool> live_nodes(const Graph& graph, const Goal& goal, FunctionRef<bool(Edge)> given) {
  std::vector<bool> live(graph.size());
  auto need = [&](Edge edge) { live[edge.node] = live[edge.node] || !given(edge); };
  // Waiting for a node whose one output is given, such as a fed placeholder, waits for nothing.
  auto run = [&](int32_t node) {
    graph.node(node).outputs.size() == 1 && graph.node(node).inputs.empty() ? need({node, 0}) : void(live[node] = true);
  };
  for (Edge fetch : goal.fetches) need(fetch);
  for (int32_t target : goal.targets) run(target);
  for (auto index = graph.order().rbegin(); index != graph.order().rend(); ++index) {
    if (!live[*index]) continue;
    for (Edge input : graph.node(*index).inputs) need(input);
    for (int32_t control : graph.node(*index).controls) run(control);
  }
  return live;
}

Values replay(const Graph& graph, std::span<const Edge> feeds, Args arguments, const Goal& goal) {
  std::vector<int64_t> first(graph.size() + 1);  // where each node's outputs start in `values`
  for (int32_t i = 0; i < graph.size(); ++i) first[i + 1] = first[i] + graph.node(i).outputs.size();
  std::vector<Value> values(first.back());
  auto at = [&](Edge edge) -> Value& { return values[first[edge.node] + edge.output]; };
  for (size_t i = 0; i < feeds.size(); ++i) at(feeds[i]) = *arguments[i];

  std::vector<bool> live = live_nodes(graph, goal, [&](Edge edge) { return static_cast<bool>(at(edge)); });
  std::vector<bool> pinned(graph.size());
  for (int32_t target : goal.targets) pinned[target] = true;
  for (int32_t index = 0; index < graph.size(); ++index) {
    for (int32_t control : graph.node(index).controls) pinned[control] = pinned[control] || live[index];
  }

  Graph* target = Graph::current();
  OriginScope scope(target);
  for (int32_t index : graph.order()) {
    if (!live[index]) continue;
    const Node& node = graph.node(index);
    SmallVector<const Value*, 8> inputs;
    for (Edge input : node.inputs) inputs.push_back(&at(input));
    if (target) target->origin = node.origin;
    Values outputs;
    apply(*node.op, node.attrs, inputs, outputs, node.name);
    if (outputs.size() < node.outputs.size()) invalid("node '{}' lacks some of its outputs", node.name);
    if (target) annotate(*target, node, outputs, pinned[index]);
    for (int32_t i = 0; i < node.outputs.size(); ++i) {
      if (!at({index, i})) at({index, i}) = std::move(outputs[i]);
    }
  }
  Values results;
  for (Edge fetch : goal.fetches) results.push_back(at(fetch));
  return results;
}

Values replay(const Graph& graph, Args arguments) {
  if (arguments.size() != graph.parameters.size()) {
    invalid("function '{}' takes {} arguments, but got {}", graph.name, graph.parameters.size(), arguments.size());
  }
  SmallVector<Edge, 8> feeds;
  for (const Graph::Parameter& parameter : graph.parameters) feeds.push_back(parameter.edge);
  return replay(graph, feeds, arguments, whole_function(graph));
}

Value evaluate(const Value& value) {
  if (!value.symbolic()) return value;
  ContextScope executing({});
  const Graph& graph = Graph::of(value);
  Goal goal{{{value.node, value.output}}};
  std::vector<Edge> feeds;
  Values arguments;
  // What tracing has worked out already, such as an argument's shape, needs no argument.
  std::vector<bool> live = live_nodes(graph, goal, [&](Edge edge) {
    if (graph.tensor(edge).concrete()) feeds.push_back(edge), arguments.push_back(graph.tensor(edge));
    return graph.tensor(edge).concrete();
  });
  auto feed = [&](const Values& given, const Graph::Parameter* parameter) {
    for (const Value& each : given) {
      if (Edge edge = parameter++->edge; live[edge.node]) feeds.push_back(edge), arguments.push_back(evaluate(each));
    }
  };
  feed(graph.examples, graph.parameters.data());
  feed(graph.captures, graph.parameters.data() + graph.parameters.size() - graph.captures.size());
  return replay(graph, feeds, pointers_to(arguments), goal)[0];
}

}  // namespace ef
