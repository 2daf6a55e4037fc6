// The ops of optional values.
#include "data/bundle.h"

namespace ef::data {
namespace {

struct Packing : Op {
  Packing() : Op(kNoGradient) {}
};

struct MakeOptional : Packing {
  Output optional{this, "optional", DType::Variant};

  void contract(Contract& c) const override { c.set(optional, {}).contents = opaque_contents(); }
  void cpu(Call& k) const override {
    Tensors held;
    for (const Tensor* input : k.inputs) held.push_back(*input);
    auto kind = inputs.empty() ? Bundle::kAbsent : Bundle::kPresent;
    k.set(optional, opaque_handle(DType::Variant, make<Bundle>(kind, std::move(held))));
  }
};
EF_OP_AS(OptionalNone, MakeOptional);

struct OptionalFromValue final : MakeOptional {
  Attr<DTypes> Toutput_types{this, "Toutput_types"};
  InputList components{this, "components", Toutput_types};
};
EF_OP(OptionalFromValue);

struct ReadOptional : Packing {
  Input optional{this, "optional", DType::Variant};

  const Bundle& held(const Call& k) const {
    const auto* bundle = k[optional].object<Bundle>();
    if (!bundle || bundle->kind > Bundle::kPresent) k.fail(optional, "must be a scalar that holds an optional value");
    return *bundle;
  }
};

struct OptionalHasValue final : ReadOptional {
  Output has_value{this, "has_value", DType::Bool};

  void contract(Contract& c) const override { c.set(has_value, {}); }
  void cpu(Call& k) const override { k.set(has_value, Tensor::scalar(held(k).kind == Bundle::kPresent)); }
};
EF_OP(OptionalHasValue);

struct OptionalGetValue final : ReadOptional {
  Signature signature{this};
  OutputList components{this, "components", signature.types};

  void contract(Contract& c) const override { signature.describe(c, components); }
  void cpu(Call& k) const override {
    if (held(k).kind != Bundle::kPresent) invalid("The given optional does not have a value.");
    check_element(held(k).tensors, k[signature.types], k[signature.shapes]);
    k.outputs = held(k).tensors;
  }
};
EF_OP(OptionalGetValue);

}  // namespace
}  // namespace ef::data
