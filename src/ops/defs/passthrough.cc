// Ops whose result is their input. Tensors never change, so none of them needs a copy.
#include "ops/grad.h"

namespace ef {
namespace {

struct Passthrough : Op {
  explicit Passthrough(DTypeSet types, std::string_view from = "input", std::string_view to = "output")
      : T(this, "T", types), input(this, from, T), output(this, to, T) {}

  TypeAttr T;
  Input input;
  Output output;

  void contract(Contract& c) const override { c.set_like(output, c.input(input)); }
  void cpu(Call& k) const override { k.set(output, k.take(input).owned()); }
  void gradient(Grad& g) const override { g.pass(input, output); }
};
EF_OP_AS(Snapshot, Passthrough(kAny));
EF_OP_AS(DeepCopy, Passthrough(kAny, "x", "y"));
EF_OP_AS(GuaranteeConst, Passthrough(kAny - only(DType::Resource)));

struct PreventGradient final : Passthrough {
  PreventGradient() : Passthrough(kAny) {}

  Attr<std::string> message{this, "message", ""};

  void gradient(Grad& g) const override {
    fail(Code::NotFound, "Gradient explicitly disabled. Reason: {}", g[message]);
  }
};
EF_OP(PreventGradient);

}  // namespace
}  // namespace ef
