// Loops. What a loop uses from outside is a loop variable that its body hands on unchanged.
#include "core/host.h"
#include "graph/control.h"
#include "graph/replay.h"
#include "ops/grad.h"

namespace ef {
namespace {

bool invariant(const Function& body, int64_t position) { return body.forwarded[position] == position; }

// Makes a loop count its iterations and keep a stack of each residual that changes, for a second loop to unwind.
class Unwinding {
 public:
  Unwinding(const Function& body, const Ints& carried) : body_(body), split_(body, carried, carried) {
    Graph& forward = *split_.forward;
    Building building(forward);
    more_inputs.push_back(Tensor::scalar(0));
    Value count = forward.add_parameter(more_inputs[0].tensor.description());
    forward.add_result(count + Value(Tensor::scalar(1)));
    for (const Value& residual : split_.residuals) {
      if (!is_stacked(residual)) continue;
      const Tensor& stack = more_inputs.emplace_back(empty_stack(residual)).tensor;
      forward.add_result(emit<"TensorListPushBack">({forward.add_parameter(stack.description()), residual}));
    }
  }

  const Ref<Graph>& forward() const { return split_.forward; }

  // One step back. `state` is the count, the stacks and then the gradients; `inputs` are the forward loop's.
  Values step(const Values& state, const Values& inputs) const {
    Values next{state[0] - Value(Tensor::scalar(1))};
    Values arguments(std::span(state.begin() + more_inputs.size(), state.end()));
    for (const Value& residual : split_.residuals) {
      if (!is_stacked(residual)) {
        arguments.push_back(parameter(residual) >= 0 ? inputs[parameter(residual)] : Value(residual.tensor));
        continue;
      }
      Values popped = emit_all(op_for<"TensorListPopBack">(), {state[next.size()], Value(Tensor::scalar(-1))},
                               {{"element_dtype", residual.dtype()}});
      next.push_back(popped[0]);
      arguments.push_back(popped[1]);
    }
    next.append(replay(*split_.backward, pointers_to(arguments)));
    return next;
  }

  Values more_inputs;

 private:
  int64_t parameter(const Value& residual) const {
    return split_.forward->parameter_at({residual.node, residual.output});
  }
  bool is_stacked(const Value& residual) const {
    return parameter(residual) >= 0 ? !invariant(body_, parameter(residual)) : !residual.tensor.concrete();
  }
  static Value empty_stack(const Value& residual) {
    ContextScope executing({});
    Value shape = residual.dims().ranked() ? int_vector(residual.dims(), DType::Int64) : Tensor::scalar(-1);
    return emit<"EmptyTensorList">({shape, Value(Tensor::scalar(-1))}, {{"element_dtype", residual.dtype()}});
  }

  const Function& body_;
  Differentiated split_;
};

struct While final : Op {
  While() : Op(kNeverFolded) {}

  Attr<DTypes> T{this, "T"};
  InputList input{this, "input", T};
  OutputList output{this, "output", T};
  Attr<FunctionPtr> cond{this, "cond"}, body{this, "body"};
  Attr<Shapes> output_shapes{this, "output_shapes", {}};  // an annotation, so not relied on
  Attr<int64_t> parallel_iterations{this, "parallel_iterations", 10};

  void contract(Contract& c) const override {
    const Function& step = *c[body];
    c[cond]->check_arguments(c.inputs);
    step.check_arguments(c.inputs);
    step.check_arguments(pointers_to(step.results));
    if (c[cond]->results.size() != 1) c.fail(cond, "has {} results, but must have one", c[cond]->results.size());
    for (int64_t i = 0; i < c.count(input); ++i) {
      const Tensor& first = *c.inputs[i];
      c.set_like(output, invariant(step, i) ? first : relaxed(relaxed(first, step.parameters[i]), step.results[i]));
    }
  }
  Effects effects(const Site& site) const override {
    Effects both;
    for (const auto* part : {&cond, &body}) {
      if (site.count(input) == site[*part]->parameters.size()) both.add(site[*part]->effects, 0);
    }
    return both;
  }

  void cpu(Call& k) const override {
    Tensors state, next, verdict;
    for (int64_t i = 0; i < k.count(input); ++i) state.push_back(k.take(i));
    auto arguments = pointers_to(state);
    for (;;) {
      k[cond]->call(arguments, false, verdict);
      if (!is_true(verdict[0])) break;
      k[body]->call(arguments, true, next);
      for (int64_t i = 0; i < state.size(); ++i) state[i] = std::move(next[i]);
      check_interrupt();
    }
    k.outputs = std::move(state);
  }

  // A tape outside any graph simply follows each iteration.
  bool expands(const Site&) const override { return !context().builder; }
  void expand(Expansion& e) const override {
    for (const Value* arg : e.args) e.results.push_back(*arg);
    while (is_true(replay(e[cond]->graph(), pointers_to(e.results))[0].tensor)) {
      e.results = replay(e[body]->graph(), pointers_to(e.results));
      check_interrupt();
    }
  }

  // Relaxes the shapes of the loop variables until the body keeps them.
  void specialize(const Site& site, Attrs& values) const override {
    Tensors state;
    for (int64_t i = 0; i < site.count(input); ++i) {
      state.push_back(invariant(*site[body], i) ? *site.inputs[i] : site.inputs[i]->description());
    }
    for (bool stable = false; !std::exchange(stable, true);) {
      FunctionPtr step = site[body]->specialize(pointers_to(state));
      for (int64_t i = 0; i < state.size(); ++i) {
        Tensor either = relaxed(state[i], step->results[i]);
        if (invariant(*site[body], i) || same_description(either, state[i])) continue;
        state[i] = either;
        stable = false;
      }
      values[body.slot] = step;
    }
    values[cond.slot] = site[cond]->specialize(pointers_to(state));
  }

  void gradient(Grad& g) const override {
    Graph& graph = Graph::of(g.results[0]);
    const Node& node = graph.node(g.results[0].node);
    Attrs values = node.attrs;  // an earlier gradient may have changed them
    FunctionPtr test = values[cond.slot].as<FunctionPtr>(), step = values[body.slot].as<FunctionPtr>();
    int64_t count = step->parameters.size();
    Ints carried;
    for (int64_t i = 0; i < count; ++i) {
      if (invariant(*step, i) ? i < g.count(input) && g.wants(input, i) : differentiable(step->parameters[i]))
        carried.push_back(i);
    }

    Unwinding unwinding(*step, carried);
    Values none;
    FunctionPtr forward = make_function(unwinding.forward(), none);
    values[body.slot] = forward;
    values[cond.slot] = make_function(
        trace(test->name, forward->parameters,
              [&](const Values& state) { return replay(test->graph(), pointers_to(std::span(state.data(), count))); }),
        none);
    Values outputs = extend_node(g, std::move(values), unwinding.more_inputs), inputs(g.args);
    while (inputs.size() < count) inputs.push_back(graph.value(node.inputs[inputs.size()]));

    Values state(std::span(outputs.begin() + count, outputs.end()));
    Tensors shapes;
    for (const Value& value : state) shapes.push_back(value.tensor.description());
    for (int64_t i : carried) {
      bool flowed = i < std::ssize(g.incoming) && g.incoming[i];
      state.push_back(flowed ? g.incoming[i].dense() : zeros_like(invariant(*step, i) ? inputs[i] : outputs[i]));
      const Tensor& like = outputs[i].dtype() == DType::Resource ? state.back().tensor : outputs[i].tensor;
      shapes.push_back(like.description());
    }
    Ref<Graph> any_left = trace(test->name + "_gradient", shapes, [](const Values& now) {
      return Values{emit<"Greater">({now[0], Value(Tensor::scalar(0))})};
    });
    Ref<Graph> step_back =
        trace(step->name + "_gradient", shapes, [&](const Values& now) { return unwinding.step(now, inputs); });
    Values last = emit_while(any_left, step_back, std::move(state));
    for (int64_t at = unwinding.more_inputs.size(); int64_t i : carried) {
      if (i < g.count(input)) set_gradient(g, i, last[at]);
      ++at;
    }
  }
};
EF_OP(While);
EF_OP_AS(StatelessWhile, While);

}  // namespace

Values emit_while(const Ref<Graph>& condition, const Ref<Graph>& body, Values initial) {
  share_captures(*body, *condition);
  int64_t count = initial.size();
  for (int64_t i = count; i < std::ssize(body->parameters); ++i) body->results.push_back(body->parameters[i].edge);
  Values captures;
  FunctionPtr test = make_function(condition, captures), step = make_function(body, captures);
  initial.append(captures);
  const Op& op = test->effects.any() || step->effects.any() ? op_for<"While">() : op_for<"StatelessWhile">();
  Values results = emit_all(op, pointers_to(initial), {{"cond", test}, {"body", step}});
  results.resize(count);
  return results;
}

}  // namespace ef
