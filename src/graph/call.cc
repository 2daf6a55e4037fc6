// Function calls. A call is a composition of its body, so tapes see through it and plans inline it.
#include "graph/differentiated.h"
#include "graph/replay.h"

namespace ef {
namespace {

struct FunctionCall final : Branching {
  InputList args{this, "args", Tin};
  Attr<FunctionPtr> f{this, "f"};
  // Hints for TensorFlow's own executor.
  Attr<std::string> config{this, "config", ""}, config_proto{this, "config_proto", ""};
  Attr<std::string> executor_type{this, "executor_type", ""};

  Functions branches(const Attrs& values) const override { return {values[f.slot].as<FunctionPtr>()}; }
  void set_branches(Attrs& values, const Functions& functions) const override { values[f.slot] = functions[0]; }
  const Function& taken(const Site& site) const override { return *site[f]; }
  Values choose_again(const Grad&, Graphs graphs) const override {
    return replay(*graphs[0], pointers_to(graphs[0]->captures));
  }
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
