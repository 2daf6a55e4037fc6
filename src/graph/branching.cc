// What calls and conditionals share.
#include "graph/differentiated.h"
#include "graph/replay.h"

namespace ef {
namespace {

// Parameters and constants are at hand outside the branch already.
bool must_be_returned(const Differentiated& side, const Value& residual) {
  return side.parameter(residual) < 0 && !residual.tensor.concrete();
}

// Makes every branch return the residuals of all.
Functions returning_residuals(const std::vector<Differentiated>& sides) {
  Functions functions;
  for (const Differentiated& side : sides) {
    Building building(*side.forward);
    for (const Differentiated& owner : sides) {
      for (const Value& residual : owner.residuals) {
        if (!must_be_returned(owner, residual)) continue;
        side.forward->add_result(&owner == &side ? residual : stand_in(residual.tensor));
      }
    }
    Values none;
    functions.push_back(make_function(side.forward, none));
  }
  return functions;
}

// What each source's gradient is like, whichever branch runs. It stays rows unless some branch makes it dense.
std::vector<Gradient> common_outline(const std::vector<Differentiated>& sides) {
  std::vector<Gradient> outline = sides[0].outline;
  for (const Differentiated& side : sides) {
    for (size_t i = 0; i < outline.size(); ++i) {
      if (side.outline[i] && (!outline[i] || !side.outline[i].indices)) outline[i] = side.outline[i];
    }
  }
  return outline;
}

void add_like(Values& results, const Gradient& like, Gradient gradient, const Value& source) {
  if (!like) return;
  if (!like.indices) return results.push_back(gradient ? gradient.dense() : zeros_like(source));
  if (!gradient) gradient = no_rows(source, like);
  results.push_back(gradient.values);
  results.push_back(cast(gradient.indices, like.indices.dtype()));
}

}  // namespace

void Branching::contract(Contract& c) const {
  Functions functions = branches(c.attrs);
  for (const FunctionPtr& branch : functions) {
    branch->check_arguments(c.inputs.subspan(first_argument()));
    check_results(Tout, c[Tout], *branch);
  }
  for (int64_t i = 0; i < std::ssize(c[Tout]); ++i) {
    Tensor any = functions[0]->results[i];
    for (const FunctionPtr& branch : std::span(functions).subspan(1)) any = relaxed(any, branch->results[i]);
    c.set_like(output, any);
  }
}

Effects Branching::effects(const Site& site) const {
  Effects all;
  for (const FunctionPtr& branch : branches(site.attrs)) {
    bool callable = site.count(*inputs.back()) == branch->parameters.size();
    all.add(callable ? branch->effects : Effects{.ordered = true}, first_argument());
  }
  return all;
}

void Branching::cpu(Call& k) const {
  Tensors arguments;
  for (int64_t i = first_argument(); i < std::ssize(k.inputs); ++i) arguments.push_back(k.take(i));
  taken(k).call(pointers_to(arguments), true, k.outputs);
}

bool Branching::expands(const Site& site) const {
  return first_argument() == 0 || (!site.inputs.empty() && site.inputs[0]->concrete());
}

void Branching::expand(Expansion& e) const { e.results = replay(taken(e).graph(), e.args.subspan(first_argument())); }

void Branching::specialize(const Site& site, Attrs& values) const {
  Functions functions = branches(values);
  for (FunctionPtr& branch : functions) branch = branch->specialize(site.inputs.subspan(first_argument()));
  set_branches(values, functions);
}

void Branching::gradient(Grad& g) const {
  Attrs values = current_attrs(g);
  std::span<const Value> arguments = g.args.subspan(first_argument());
  Ints sources, seeded;
  Values seeds;
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    if (g.wanted[first_argument() + i]) sources.push_back(i);
  }
  for (int64_t i = 0; i < std::ssize(g.incoming); ++i) {
    if (g.incoming[i]) seeded.push_back(i), seeds.push_back(g.incoming[i].dense());
  }
  std::vector<Differentiated> sides;
  for (const FunctionPtr& branch : branches(values)) sides.emplace_back(*branch, sources, seeded);
  int64_t next = std::ssize(sides[0].forward->results);
  Functions extended = returning_residuals(sides);
  set_branches(values, extended);
  values[Tout.slot] = result_dtypes(*extended[0]);
  Values returned = extend_node(g, std::move(values), {});

  std::vector<Gradient> outline = common_outline(sides);
  std::vector<Ref<Graph>> backward;
  for (const Differentiated& side : sides) {
    Values given = seeds;
    for (const Value& residual : side.residuals) {
      given.push_back(must_be_returned(side, residual) ? returned[next++]
                      : side.parameter(residual) >= 0  ? arguments[side.parameter(residual)]
                                                       : Value(residual.tensor));
    }
    backward.push_back(trace(side.forward->name + "_gradient", {}, [&](const Values&) {
      Values results;
      for (int64_t i = 0; Gradient & gradient : side.gradients(given)) {
        add_like(results, outline[i], std::move(gradient), arguments[sources[i]]);
        ++i;
      }
      return results;
    }));
  }
  Values results = choose_again(g, backward);
  for (int64_t i = 0, at = 0; i < sources.size(); ++i) {
    if (!outline[i]) continue;
    Gradient gradient{results[at++]};
    if (outline[i].indices) {
      gradient.indices = results[at++];
      gradient.dense_shape = shape_of(arguments[sources[i]], outline[i].dense_shape.dtype());
    }
    set_gradient(g, first_argument() + sources[i], std::move(gradient));
  }
}

}  // namespace ef
