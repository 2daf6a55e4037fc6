#include "graph/differentiated.h"

#include "graph/replay.h"
#include "graph/tape.h"

namespace ef {
namespace {

// A list's length is taken in the forward graph. Keeping the list for it would make each later write copy the list.
class BackwardGraph final : public Graph {
 public:
  explicit BackwardGraph(Ref<Graph> forward)
      : Graph(forward->name + "_gradient", Kind::Function), forward_(std::move(forward)) {}

  void emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) override {
    bool hoisted = &op == &op_for<"TensorListLength">() && args[0]->graph.get() == forward_.get();
    (hoisted ? *forward_ : *this).Graph::emit(op, attrs, args, node_name, values);
  }

 private:
  Ref<Graph> forward_;
};

constexpr Value Gradient::* kParts[] = {&Gradient::values, &Gradient::indices, &Gradient::dense_shape};

}  // namespace

Differentiated::Differentiated(const Function& function, const Ints& sources, const Ints& seeded, const Ints& dense) {
  const Graph& graph = function.graph();
  auto tape = make<Tape>(false);
  Tensors parameters;
  Values watched, targets, seeds;
  for (const Graph::Parameter& parameter : graph.parameters) parameters.push_back(graph.tensor(parameter.edge));
  forward = trace(function.name, parameters, [&](const Values& arguments) {
    for (int64_t position : sources) tape->watch(watched.emplace_back(arguments[position]));
    context().recorders.push_back(tape);
    return replay(graph, pointers_to(arguments));
  });
  backward_ = make<BackwardGraph>(forward);
  Building building(*backward_);
  for (int64_t position : seeded) {
    const Tensor& result = targets.emplace_back(forward->value(forward->results[position])).tensor;
    seeds.push_back(backward_->add_parameter(described(result).description()));
  }
  outline = tape->gradient(targets, watched, seeds, false);
  for (int64_t i = 0; i < sources.size(); ++i) {
    Gradient& gradient = outline[i];
    if (dense.contains(sources[i])) gradient = {gradient ? gradient.dense() : zeros_like(watched[i])};
    for (auto part : kParts) {
      if (gradient.*part) backward_->add_result(gradient.*part);
    }
  }
  residuals = std::exchange(backward_->captures, {});
}

std::vector<Gradient> Differentiated::gradients(const Values& arguments) const {
  Values results = replay(*backward_, pointers_to(arguments));
  std::vector<Gradient> found = outline;
  for (Value* next = results.data(); Gradient & gradient : found) {
    for (auto part : kParts) {
      if (gradient.*part) gradient.*part = std::move(*next++);
    }
  }
  return found;
}

Attrs current_attrs(const Grad& g) { return Graph::of(g.results[0]).node(g.results[0].node).attrs; }

Values extend_node(const Grad& g, Attrs attrs, const Values& more_inputs) {
  Values outputs = Graph::of(g.results[0]).extend(g.results[0].node, std::move(attrs), more_inputs);
  for (const Ref<Recorder>& recorder : context().recorders) recorder->extend(outputs);
  return outputs;
}

void set_gradient(Grad& g, int64_t position, Gradient gradient) {
  Dims dims = described(*g.inputs[position]).dims();
  if (gradient.indices && dims.rank() > 0) dims[0] = kUnknown;
  Value& values = gradient.values;
  if (values.symbolic() && values.dims().fits(dims)) Graph::of(values).refine(values, dims);
  g.outgoing[position] = std::move(gradient);
}

Gradient no_rows(const Value& x, const Gradient& like) {
  Value shape = shape_of(x, like.dense_shape.dtype());
  Value sizes = concat({int_vector({0}, shape.dtype()), slice_from(shape, 1)});
  return {emit<"Fill">({sizes, constant(0, like.values.dtype())}), int_vector({}, like.indices.dtype()), shape};
}

}  // namespace ef
