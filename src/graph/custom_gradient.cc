// Values whose gradient the program gives.
#include "graph/replay.h"
#include "ops/defs/host_function.h"
#include "ops/grad.h"

namespace ef {
namespace {

// Its outputs are `values`, but their gradients flow to `sources`, through a function of those gradients and the
// `residuals`. Each source has three places among that function's results: values, indices and dense shape.
struct CustomGradient final : Op {
  CustomGradient() : Op(kAlias | kNeverFolded) {}

  Attr<DTypes> T{this, "T"}, Tsources{this, "Tsources"}, Tresiduals{this, "Tresiduals"};
  InputList values{this, "values", T}, sources{this, "sources", Tsources}, residuals{this, "residuals", Tresiduals};
  OutputList output{this, "output", T};
  Attr<Tensor> host{this, "host", {}};  // a function that gives null for the places that it leaves empty, or else
  Attr<Functions> traced{this, "traced", {}};  // one that gives only the places in `filled`
  Attr<Ints> filled{this, "filled", {}};

  void contract(Contract& c) const override {
    for (const Tensor* each : c.list(values)) c.set_like(output, *each);
  }
  void cpu(Call& k) const override {
    for (int64_t i = 0; i < k.count(values); ++i) k.set(output, k.take(i), i);
  }

  Values backward(const Grad& g, const Values& arguments) const {
    if (const auto* function = g[host] ? g[host].object<HostFunction>() : nullptr) return (*function)(arguments);
    if (g[traced].empty()) g.fail(traced, "is empty, and there is no host function");
    Values results = replay(g[traced][0]->graph(), pointers_to(arguments)), places(3 * g.count(sources));
    for (int64_t i = 0; i < std::min(results.size(), g[filled].size()); ++i) {
      if (int64_t at = g[filled][i]; at >= 0 && at < places.size()) places[at] = results[i];
    }
    return places;
  }

  void gradient(Grad& g) const override {
    Values arguments;
    for (int64_t i = 0; i < g.count(values); ++i) arguments.push_back(g.of(output, i));
    arguments.append(g.args.subspan(g.position(residuals)));
    Values places = backward(g, arguments);
    if (places.size() != 3 * g.count(sources)) g.fail(sources, "did not each get a gradient");
    for (int64_t i = 0; i < g.count(sources); ++i) {
      Gradient gradient{places[3 * i], places[3 * i + 1], places[3 * i + 2]};
      if (gradient.indices && !gradient.dense_shape) gradient.dense_shape = shape_of(g.saved(sources, i));
      g.outgoing[g.position(sources) + i] = std::move(gradient);
    }
  }
};
EF_OP_AS(_CustomGradient, CustomGradient);

}  // namespace
}  // namespace ef
