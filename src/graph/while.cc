// Loops. What a loop uses from outside is a loop variable that its body hands on unchanged.
#include "core/host.h"
#include "graph/replay.h"
#include "graph/unwinding.h"

namespace ef {
namespace {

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

  void gradient(Grad& g) const override { differentiate_loop(g, cond, body); }
};
EF_OP(While);
EF_OP_AS(StatelessWhile, While);

}  // namespace

Values emit_while(const Ref<Graph>& condition, const Ref<Graph>& body, Values initial) {
  share_captures({{body, condition}});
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
