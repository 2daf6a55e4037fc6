// Ops that reach outside the runtime: the host's functions, and the clock.
#include <chrono>

#include "ops/defs/host_function.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct HostCall final : Op {
  HostCall() : Op(kNeverFolded | kNoGradient) {}

  Attr<DTypes> Tin{this, "Tin"}, Tout{this, "Tout"};
  Input function{this, "function", DType::Variant};
  InputList input{this, "input", Tin};
  OutputList output{this, "output", Tout};
  Attr<bool> stateful{this, "stateful", true};

  void contract(Contract& c) const override {
    for (size_t i = 0; i < c[Tout].size(); ++i) c.set(output, Dims::unranked());
  }
  Effects effects(const Site& site) const override { return {.ordered = site[stateful]}; }
  void cpu(Call& k) const override {
    const auto* host = k[function].object<HostFunction>();
    if (!host) k.fail(function, "is not a function of the host's");
    Values arguments;
    for (const Tensor* each : k.list(input)) arguments.emplace_back(*each);
    ContextScope executing({});
    Values results = (*host)(arguments);
    if (results.size() != k.outputs.size()) {
      k.fail(function, "returned {} values, but Tout lists {}", results.size(), k.outputs.size());
    }
    for (int64_t i = 0; i < results.size(); ++i) {
      if (!results[i] || results[i].symbolic()) k.fail(function, "returned no eager tensor as its value {}", i);
      k.set(output, results[i].tensor, i);
    }
  }
};
EF_OP_AS(_HostCall, HostCall);

struct Timestamp final : Op {
  Timestamp() : Op(kOrdered | kNoGradient) {}

  Output ts{this, "ts", DType::Float64};

  void contract(Contract& c) const override { c.set(ts, {}); }
  void cpu(Call& k) const override {
    std::chrono::duration<double> since_epoch = std::chrono::system_clock::now().time_since_epoch();
    k.set(ts, Tensor::scalar(since_epoch.count()));
  }
};
EF_OP(Timestamp);

}  // namespace
}  // namespace ef
