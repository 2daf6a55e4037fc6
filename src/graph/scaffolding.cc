// Small ops that TensorFlow puts around its conditionals and loops.
#include <algorithm>

#include "graph/control.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct ToBool final : Op {
  ToBool() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPlain | kString};
  Input input{this, "input", T};
  Output output{this, "output", DType::Bool};

  void contract(Contract& c) const override { c.set(output, {}); }
  void cpu(Call& k) const override { k.set(output, Tensor::scalar(is_true(k[input]))); }
};
EF_OP(ToBool);

// Chooses the branch that was written for this device, or else the one after those.
struct DeviceIndex final : Op {
  Attr<Strings> device_names{this, "device_names"};
  Output index{this, "index", DType::Int32};

  void contract(Contract& c) const override {
    const Strings& names = c[device_names];
    c.set_value(index, Tensor::scalar(static_cast<int32_t>(std::ranges::find(names, "CPU") - names.begin())));
  }
};
EF_OP(DeviceIndex);

// What one branch gives in place of a value that only the other computes.
struct FakeParam final : Op {
  TypeAttr dtype{this, "dtype", kAny};
  Attr<Dims> shape{this, "shape"};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override { c.set(output, kHandle.has(c[dtype]) ? Dims() : c[shape]); }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override { e.results = {stand_in(Tensor::abstract(e[dtype], e[shape]))}; }
};
EF_OP(FakeParam);

}  // namespace
}  // namespace ef
