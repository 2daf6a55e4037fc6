// Function calls. A call is a composition of its body, so tapes see through it and plans inline it.
#include "graph/control.h"
#include "graph/replay.h"

namespace ef {
namespace {

struct FunctionCall final : Op {
  FunctionCall() : Op(kNeverFolded) {}

  Attr<DTypes> Tin{this, "Tin"}, Tout{this, "Tout"};
  InputList args{this, "args", Tin};
  OutputList output{this, "output", Tout};
  Attr<FunctionPtr> f{this, "f"};
  // Hints for TensorFlow's own executor.
  Attr<std::string> config{this, "config", ""}, config_proto{this, "config_proto", ""};
  Attr<std::string> executor_type{this, "executor_type", ""};

  void contract(Contract& c) const override {
    c[f]->check_arguments(c.inputs);
    check_results(Tout, c[Tout], *c[f]);
    for (const Tensor& result : c[f]->results) c.set_like(output, result);
  }
  Effects effects(const Site& site) const override {
    return std::ssize(site.inputs) == site[f]->parameters.size() ? site[f]->effects : Effects{.ordered = true};
  }
  void cpu(Call& k) const override { k[f]->call(k.inputs, false, k.outputs); }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override { e.results = replay(e[f]->graph(), e.args); }
};
EF_OP_AS(PartitionedCall, FunctionCall);
EF_OP_AS(StatefulPartitionedCall, FunctionCall);

struct Unsupported final : Op {
  Unsupported() : Op(kNeverFolded) {}

  Attr<std::string> what{this, "what"}, fault{this, "fault", ""};  // `fault` is set if the file is to blame
  Attr<DTypes> Tin{this, "Tin"}, Tout{this, "Tout"};
  InputList input{this, "input", Tin};
  OutputList output{this, "output", Tout};

  void contract(Contract& c) const override {
    for (size_t i = 0; i < c[Tout].size(); ++i) c.set(output, Dims::unranked());
  }
  // With no results, it can only be there for its effects.
  Effects effects(const Site& site) const override { return {.ordered = site[Tout].empty()}; }
  void cpu(Call& k) const override {
    Error error = k[fault].empty() ? Error(Code::Unimplemented, format("evenflow lacks {}", k[what]))
                                   : Error(Code::InvalidArgument, k[fault]);
    error.names_op = true;
    throw Error(std::move(error));
  }
};
EF_OP_AS(_Unsupported, Unsupported);

}  // namespace

const Op& unsupported_op() { return op_for<"_Unsupported">(); }

Values emit_call(const FunctionPtr& function, Args arguments) {
  const Op& op = function->effects.any() ? op_for<"StatefulPartitionedCall">() : op_for<"PartitionedCall">();
  return emit_all(op, arguments, {{"f", function}, {"Tout", result_dtypes(*function)}});
}

}  // namespace ef
