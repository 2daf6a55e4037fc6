// Quantisation-aware training: floats are rounded as integers of a few bits would be, and gradients pass straight
// through wherever the input was in range.
#include <algorithm>
#include <cmath>

#include "loops/quantize.h"
#include "loops/reduce.h"
#include "ops/grad.h"

namespace ef {
namespace {

using loops::Formula;
using Levels = loops::Levels<float>;

enum class Range { Args, Vars, PerChannel };

// What the ops and their gradients share. Ranges are moved by less than a step, so that zero is one of the levels.
struct Quantizer {
  Quantizer(Op* op, Range range)
      : range(range),
        inputs(op, "inputs", DType::Float32),
        fixed(range == Range::Args ? std::make_optional<Fixed>(op) : std::nullopt),
        given(range == Range::Args ? std::nullopt : std::make_optional<Given>(op)),
        num_bits(op, "num_bits", 8),
        narrow_range(op, "narrow_range", false) {}

  struct Fixed {
    explicit Fixed(Op* op) : min(op, "min", -6), max(op, "max", 6) {}
    Attr<float> min, max;
  };
  struct Given {
    explicit Given(Op* op) : min(op, "min", DType::Float32), max(op, "max", DType::Float32) {}
    Input min, max;
  };

  Range range;
  Input inputs;
  std::optional<Fixed> fixed;
  std::optional<Given> given;
  Attr<int64_t> num_bits;
  Attr<bool> narrow_range;

  // Gives the shape of min and max.
  Dims check(const Contract& c) const {
    if (c[num_bits] < 2 || c[num_bits] > 16) c.fail(num_bits, "is {}, but must be between 2 and 16", c[num_bits]);
    if (fixed && !(c[fixed->min] < c[fixed->max]))
      c.fail(fixed->min, "is {}, but must be smaller than max, {}", c[fixed->min], c[fixed->max]);
    if (fixed) return {};
    if (range == Range::Vars) return c.require(given->max, c.with_rank(given->min, 0));
    c.require_rank_at_least(inputs, c[inputs], 1);
    return c.require(given->max, c.require(given->min, {c[inputs].ranked() ? c[inputs].back() : kUnknown}));
  }

  Levels nudged(const Call& k, float min, float max) const {
    if (min == 0 && max == 0) return {};
    float first = k[narrow_range], last = static_cast<float>((1 << k[num_bits]) - 1);
    float step = (max - min) / (last - first), gain = (last - first) / (max - min);
    float zero = std::round(std::clamp(first - min / step, first, last)), low = (first - zero) * step;
    return {low, (last - zero) * step, low, gain, std::floor(-low * gain + 0.5f), step};
  }
  Tensor levels(const Call& k) const {
    Tensor all = Tensor::empty(DType::Float32, {fixed ? 1 : k[given->min].size(), loops::kFields});
    for (int64_t i = 0; i < all.dims()[0]; ++i) {
      all.mutable_data<Levels>()[i] = fixed ? nudged(k, k[fixed->min], k[fixed->max])
                                            : nudged(k, k[given->min].data<float>()[i], k[given->max].data<float>()[i]);
    }
    return all;
  }
};

struct FakeQuant final : Op {
  explicit FakeQuant(Range range) : quantizer(this, range) {}

  Quantizer quantizer;
  Output outputs{this, "outputs", DType::Float32};

  void contract(Contract& c) const override {
    quantizer.check(c);
    c.set(outputs, c[quantizer.inputs]);
  }
  void cpu(Call& k) const override {
    const Tensor& x = k[quantizer.inputs];
    loops::quantize(k.out(outputs), x, quantizer.levels(k), quantizer.range == Range::PerChannel ? 1 : x.size(), true);
  }
  void gradient(Grad& g) const override {
    const Op& op = op_named(std::string(name) + "Gradient");
    if (quantizer.fixed) return g.set(quantizer.inputs, emit_like(op, g, {g[outputs], g.args[0]}));
    Values parts = emit_all(op, {g[outputs], g.args[0], g.args[1], g.args[2]},
                            {{"num_bits", g[quantizer.num_bits]}, {"narrow_range", g[quantizer.narrow_range]}});
    g.set(quantizer.inputs, parts[0]);
    g.set(quantizer.given->min, parts[1]);
    g.set(quantizer.given->max, parts[2]);
  }
};
EF_OP_AS(FakeQuantWithMinMaxArgs, FakeQuant(Range::Args));
EF_OP_AS(FakeQuantWithMinMaxVars, FakeQuant(Range::Vars));
EF_OP_AS(FakeQuantWithMinMaxVarsPerChannel, FakeQuant(Range::PerChannel));

// What falls below or above the range goes to min or max instead.
struct FakeQuantGradient final : Op {
  explicit FakeQuantGradient(Range range)
      : quantizer(this, range),
        by_input(this, range == Range::Args ? "backprops" : "backprops_wrt_input", DType::Float32) {
    if (range == Range::Args) return;
    by_min.emplace(this, "backprop_wrt_min", DType::Float32);
    by_max.emplace(this, "backprop_wrt_max", DType::Float32);
  }

  Input gradients{this, "gradients", DType::Float32};
  Quantizer quantizer;
  Output by_input;
  std::optional<Output> by_min, by_max;

  void contract(Contract& c) const override {
    Dims bounds = quantizer.check(c);
    c.set(by_input, c.require(gradients, c[quantizer.inputs]));
    if (by_min) c.set(*by_min, bounds), c.set(*by_max, bounds);
  }
  void cpu(Call& k) const override {
    const Tensor &x = k[quantizer.inputs], &dy = k[gradients], zero = Tensor::scalar(0.0f);
    Dims bounds = by_min ? k.dims(*by_min) : Dims();
    Tensor low = Tensor::empty(DType::Float32, bounds), high = Tensor::empty(DType::Float32, bounds);
    Tensor all = quantizer.levels(k);
    for (int64_t i = 0; const Levels& levels : std::span(all.data<Levels>(), low.size())) {
      low.mutable_data<float>()[i] = levels.step == 0 ? -INFINITY : levels.low;
      high.mutable_data<float>()[i++] = levels.step == 0 ? INFINITY : levels.high;
    }
    auto where = [&](const Tensor& condition) {
      Tensor chosen = Tensor::empty(DType::Float32, x.dims());
      const Tensor* operands[] = {&condition, &dy, &zero};
      loops::broadcast_map(loops::select_map(DType::Float32), chosen, operands);
      return chosen;
    };
    using loops::evaluate;
    k.set(by_input, where(evaluate(Formula::LogicalAnd, {evaluate(Formula::GreaterEqual, {x, low}),
                                                         evaluate(Formula::LessEqual, {x, high})})));
    if (!by_min) return;
    Ints summed(x.rank(), 1);
    if (bounds.rank() > 0) summed.back() = 0;
    k.set(*by_min, loops::reduce(Formula::Add, where(evaluate(Formula::Less, {x, low})), summed, bounds));
    k.set(*by_max, loops::reduce(Formula::Add, where(evaluate(Formula::Greater, {x, high})), summed, bounds));
  }
};
EF_OP_AS(FakeQuantWithMinMaxArgsGradient, FakeQuantGradient(Range::Args));
EF_OP_AS(FakeQuantWithMinMaxVarsGradient, FakeQuantGradient(Range::Vars));
EF_OP_AS(FakeQuantWithMinMaxVarsPerChannelGradient, FakeQuantGradient(Range::PerChannel));

}  // namespace
}  // namespace ef
