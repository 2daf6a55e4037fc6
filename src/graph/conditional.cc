// Conditionals.
#include <algorithm>

#include "graph/differentiated.h"

namespace ef {
namespace {

struct If final : Branching {
  TypeAttr Tcond{this, "Tcond", kPlain | kString};
  Input cond{this, "cond", Tcond};
  InputList input{this, "input", Tin};
  Attr<FunctionPtr> then_branch{this, "then_branch"}, else_branch{this, "else_branch"};
  Attr<Shapes> output_shapes{this, "output_shapes", {}};  // an annotation, so not relied on

  Functions branches(const Attrs& values) const override {
    return {values[then_branch.slot].as<FunctionPtr>(), values[else_branch.slot].as<FunctionPtr>()};
  }
  void set_branches(Attrs& values, const Functions& functions) const override {
    values[then_branch.slot] = functions[0];
    values[else_branch.slot] = functions[1];
  }
  const Function& taken(const Site& site) const override {
    return *site[is_true(site.input(cond)) ? then_branch : else_branch];
  }
  Values choose_again(const Grad& g, Graphs graphs) const override {
    return emit_if(g.saved(cond), graphs[0], graphs[1]);
  }
};
EF_OP(If);
EF_OP_AS(StatelessIf, If);

// An index that is out of range takes the last branch.
struct Case final : Branching {
  Input branch_index{this, "branch_index", DType::Int32};
  InputList input{this, "input", Tin};
  Attr<Functions> listed{this, "branches"};
  Attr<Shapes> output_shapes{this, "output_shapes", {}};

  void contract(Contract& c) const override {
    c.require_scalar(branch_index);
    if (c[listed].empty()) c.fail(listed, "is empty");
    Branching::contract(c);
  }
  Functions branches(const Attrs& values) const override { return values[listed.slot].as<Functions>(); }
  void set_branches(Attrs& values, const Functions& functions) const override { values[listed.slot] = functions; }
  const Function& taken(const Site& site) const override {
    auto index = static_cast<size_t>(site.input(branch_index).int_at(0));
    return *site[listed][std::min(index, site[listed].size() - 1)];
  }
  Values choose_again(const Grad& g, Graphs graphs) const override { return emit_case(g.saved(branch_index), graphs); }
};
EF_OP(Case);
EF_OP_AS(StatelessCase, Case);

// Branches that take the same arguments, which follow the one that chooses among them.
struct Finished {
  Finished(const Value& chooser, Graphs graphs) {
    share_captures(graphs);
    for (const Ref<Graph>& graph : graphs) {
      stateful |= functions.emplace_back(make_function(graph, arguments))->effects.any();
    }
    arguments.insert(0, chooser);
  }
  NamedAttr dtypes() const { return {"Tout", result_dtypes(*functions[0])}; }

  Functions functions;
  Values arguments;
  bool stateful = false;
};

}  // namespace

Values emit_if(const Value& condition, const Ref<Graph>& then_graph, const Ref<Graph>& else_graph) {
  Finished both(condition, {{then_graph, else_graph}});
  return emit_all(both.stateful ? op_for<"If">() : op_for<"StatelessIf">(), pointers_to(both.arguments),
                  {{"then_branch", both.functions[0]}, {"else_branch", both.functions[1]}, both.dtypes()});
}

Values emit_case(const Value& index, Graphs branches) {
  if (branches.empty()) invalid("a Case needs at least one branch");
  Finished all(index, branches);
  return emit_all(all.stateful ? op_for<"Case">() : op_for<"StatelessCase">(), pointers_to(all.arguments),
                  {{"branches", all.functions}, all.dtypes()});
}

}  // namespace ef
