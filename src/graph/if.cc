// Conditionals.
#include <algorithm>

#include "graph/control.h"
#include "graph/replay.h"
#include "ops/grad.h"

namespace ef {
namespace {

// What a branch gives in place of the other's residual. It has that shape where it can, to keep shapes static.
Value stand_in(const Tensor& residual) {
  if (kHandle.has(residual.dtype())) return Tensor::handle(residual.dtype(), {}, residual.contents());
  Ints sizes = residual.dims();
  std::ranges::replace(sizes, kUnknown, 0);
  return emit<"Fill">({int_vector(sizes, DType::Int64), Value(Tensor::zeros(residual.dtype(), {}))});
}

struct If final : Op {
  If() : Op(kNeverFolded) {}

  TypeAttr Tcond{this, "Tcond", kPlain | kString};
  Attr<DTypes> Tin{this, "Tin"}, Tout{this, "Tout"};
  Input cond{this, "cond", Tcond};
  InputList input{this, "input", Tin};
  OutputList output{this, "output", Tout};
  Attr<FunctionPtr> then_branch{this, "then_branch"}, else_branch{this, "else_branch"};
  Attr<Shapes> output_shapes{this, "output_shapes", {}};  // an annotation, so not relied on

  const Function& taken(const Site& site) const { return *site[is_true(site.input(cond)) ? then_branch : else_branch]; }

  void contract(Contract& c) const override {
    for (const auto* branch : {&then_branch, &else_branch}) {
      c[*branch]->check_arguments(c.list(input));
      check_results(Tout, c[Tout], *c[*branch]);
    }
    for (int64_t i = 0; i < std::ssize(c[Tout]); ++i) {
      c.set_like(output, relaxed(c[then_branch]->results[i], c[else_branch]->results[i]));
    }
  }
  Effects effects(const Site& site) const override {
    Effects both;
    for (const auto* branch : {&then_branch, &else_branch}) {
      if (site.count(input) == site[*branch]->parameters.size()) both.add(site[*branch]->effects, 1);
    }
    return both;
  }
  void cpu(Call& k) const override {
    Tensors arguments;
    for (int64_t i = 0; i < k.count(input); ++i) arguments.push_back(k.take(1 + i));
    taken(k).call(pointers_to(arguments), true, k.outputs);
  }

  bool expands(const Site& site) const override { return !site.inputs.empty() && site.input(cond).concrete(); }
  void expand(Expansion& e) const override { e.results = replay(taken(e).graph(), e.args.subspan(1)); }
  void specialize(const Site& site, Attrs& values) const override {
    for (const auto* branch : {&then_branch, &else_branch})
      values[branch->slot] = site[*branch]->specialize(site.list(input));
  }

  // The node is made to give the residuals of both branches too, and a second If runs the matching backward branch.
  void gradient(Grad& g) const override {
    Attrs values = Graph::of(g.results[0]).node(g.results[0].node).attrs;  // an earlier gradient may have changed them
    Ints sources, seeded;
    Values seeds;
    for (int64_t i = 0; i < g.count(input); ++i) {
      if (g.wants(input, i)) sources.push_back(i);
    }
    for (int64_t i = 0; i < std::ssize(g.incoming); ++i) {
      if (g.incoming[i]) seeded.push_back(i), seeds.push_back(g.incoming[i].dense());
    }
    Differentiated sides[] = {{*values[then_branch.slot].as<FunctionPtr>(), sources, seeded},
                              {*values[else_branch.slot].as<FunctionPtr>(), sources, seeded}};
    int64_t next_output = std::ssize(sides[0].forward->results);
    add_residuals(sides[0], *sides[1].forward);
    add_residuals(sides[1], *sides[0].forward);
    Values none;
    values[then_branch.slot] = make_function(sides[0].forward, none);
    values[else_branch.slot] = make_function(sides[1].forward, none);
    values[Tout.slot] = result_dtypes(*values[then_branch.slot].as<FunctionPtr>());
    Values outputs = extend_node(g, std::move(values), {});

    auto backward_branch = [&](const Differentiated& side) {
      Values arguments = seeds;
      for (const Value& residual : side.residuals) {
        int64_t parameter = side.forward->parameter_at({residual.node, residual.output});
        arguments.push_back(parameter >= 0               ? g.saved(input, parameter)
                            : residual.tensor.concrete() ? Value(residual.tensor)
                                                         : outputs[next_output++]);
      }
      return trace(side.backward->name, {},
                   [&](const Values&) { return replay(*side.backward, pointers_to(arguments)); });
    };
    Ref<Graph> then_graph = backward_branch(sides[0]), else_graph = backward_branch(sides[1]);
    Values gradients = emit_if(g.saved(cond), then_graph, else_graph);
    for (int64_t i = 0; i < sources.size(); ++i) {
      if (sides[0].connected[i] || sides[1].connected[i]) set_gradient(g, 1 + sources[i], gradients[i]);
    }
  }

  // Parameters and constants are at hand outside the branch already.
  static void add_residuals(const Differentiated& side, Graph& other) {
    Building building(other);
    for (const Value& residual : side.residuals) {
      if (side.forward->parameter_at({residual.node, residual.output}) >= 0 || residual.tensor.concrete()) continue;
      side.forward->add_result(residual);
      other.add_result(stand_in(residual.tensor));
    }
  }
};
EF_OP(If);
EF_OP_AS(StatelessIf, If);

}  // namespace

Values emit_if(const Value& condition, const Ref<Graph>& then_graph, const Ref<Graph>& else_graph) {
  share_captures(*then_graph, *else_graph);
  Values arguments;
  FunctionPtr then_branch = make_function(then_graph, arguments), else_branch = make_function(else_graph, arguments);
  arguments.insert(0, condition);
  bool stateful = then_branch->effects.any() || else_branch->effects.any();
  return emit_all(stateful ? op_for<"If">() : op_for<"StatelessIf">(), pointers_to(arguments),
                  {{"then_branch", then_branch}, {"else_branch", else_branch}, {"Tout", result_dtypes(*then_branch)}});
}

}  // namespace ef
