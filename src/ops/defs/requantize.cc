// Quantising to integers whose zero is zero, and straight back.
#include <cmath>
#include <limits>

#include "core/scalar.h"
#include "loops/quantize.h"
#include "loops/reduce.h"
#include "ops/defs/composition.h"

namespace ef {
namespace {

using loops::Formula;

// A range for the whole input, if `axis` is -1, or else for each position along it.
struct Ranged {
  Ranged(Op* op, TypeAttr& T) : input(op, "input", T), min(op, "input_min", T), max(op, "input_max", T) {}

  Input input, min, max;

  void check(const Contract& c, const Attr<int64_t>& axis, bool used) const {
    const Dims& dims = c[input];
    if (c[axis] < -1 || (dims.ranked() && c[axis] >= dims.rank()))
      c.fail(axis, "is {}, but must be -1 or an axis of shape {}", c[axis], dims);
    if (used) c.require(max, c.require(min, c[axis] < 0 ? Dims() : Dims{dims.ranked() ? dims[c[axis]] : kUnknown}));
  }
};

// Version 3 takes the number of bits as an input. Version 4 has no gradient outside the range.
struct QuantizeAndDequantize final : Op {
  enum class Rounding { HalfToEven, HalfUp };

  explicit QuantizeAndDequantize(int version)
      : version(version),
        bits_attr(version == 3 ? std::nullopt : std::make_optional<Attr<int64_t>>(this, "num_bits", 8)),
        rounding(version == 3 ? std::nullopt
                              : std::make_optional<Choice<Rounding>>(
                                    this, "round_mode", std::vector<std::string_view>{"HALF_TO_EVEN", "HALF_UP"},
                                    Rounding::HalfToEven)) {
    if (version == 3) bits_input.emplace(this, "num_bits", DType::Int32);
  }

  int version;
  TypeAttr T{this, "T", kFloat};
  Ranged ranged{this, T};
  std::optional<Input> bits_input;
  Output output{this, "output", T};
  Attr<bool> is_signed{this, "signed_input", true};
  std::optional<Attr<int64_t>> bits_attr;
  Attr<bool> range_given{this, "range_given", version == 3};
  std::optional<Choice<Rounding>> rounding;
  Attr<bool> narrow_range{this, "narrow_range", false};
  Attr<int64_t> axis{this, "axis", -1};

  void contract(Contract& c) const override {
    ranged.check(c, axis, c[range_given]);
    auto bits = bits_attr ? c[*bits_attr] : c.scalar_int(*bits_input).value_or(8);
    if (int most = c[is_signed] ? 61 : 62; bits < 1 || bits > most)
      invalid("num_bits is {}, but must be in [1, {}]", bits, most);
    c.set(output, c[ranged.input]);
  }

  // The side of the range that needs the coarser steps sets them.
  template <class Float>
  loops::Levels<Float> levels(const Call& k, Float min, Float max) const {
    if (k[range_given] && min > max) k.fail(ranged.min, "holds {}, which is more than input_max, {}", min, max);
    int64_t count = int64_t{1} << ((bits_attr ? k[*bits_attr] : k[*bits_input].int_at(0)) - k[is_signed]);
    auto first = static_cast<Float>(k[is_signed] ? k[narrow_range] - count : 0), last = static_cast<Float>(count - 1);
    constexpr Float kMost = std::numeric_limits<Float>::max(), kInfinity = std::numeric_limits<Float>::infinity();
    Float by_min = first * min > 0 ? first / min : kMost, by_max = last * max > 0 ? last / max : kMost;
    Float step = by_min < by_max ? min / first : max / last, gain = std::min(by_min, by_max);
    if (!k[range_given]) return {-kInfinity, kInfinity, 0, gain, 0, step};
    return {by_min < by_max ? min : first * step, by_min < by_max ? last * step : max, 0, gain, 0, step};
  }

  void cpu(Call& k) const override {
    Tensor x = loops::widen(k[ranged.input]), result = Tensor::empty(x.dtype(), x.dims());
    if (x.size() == 0) return void(k.out(output));
    int64_t channels = k[axis] < 0 ? 1 : x.dims()[k[axis]], run = x.dims().from(k[axis] + 1).count();
    auto bound = [&](const Input& given, Formula extreme) {
      if (k[range_given]) return loops::widen(k[given]);
      return loops::reduce(extreme, x.view({x.size() / channels / run, channels, run}), {1, 0, 1}, {channels});
    };
    Tensor min = bound(ranged.min, Formula::Minimum), max = bound(ranged.max, Formula::Maximum);
    Tensor all = Tensor::empty(x.dtype(), {channels, loops::kFields});
    dispatch<kFloat - kHalves>(x.dtype(), [&]<class Float>() {
      for (int64_t i = 0; i < channels; ++i)
        all.mutable_data<loops::Levels<Float>>()[i] = levels(k, min.data<Float>()[i], max.data<Float>()[i]);
    });
    loops::quantize(result, x, all, run, rounding && k[*rounding] == Rounding::HalfUp);
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    if (version < 4) return g.pass(ranged.input, output);
    Values parts = emit_all(op_for<"QuantizeAndDequantizeV4Grad">(), {g[output], g.args[0], g.args[1], g.args[2]},
                            {{"axis", g[axis]}});
    g.set(ranged.input, parts[0]);
    g.set(ranged.min, parts[1]);
    g.set(ranged.max, parts[2]);
  }
};
EF_OP_AS(QuantizeAndDequantizeV2, QuantizeAndDequantize(2));
EF_OP_AS(QuantizeAndDequantizeV3, QuantizeAndDequantize(3));
EF_OP_AS(QuantizeAndDequantizeV4, QuantizeAndDequantize(4));

struct QuantizeAndDequantizeV4Grad final : Composition {
  TypeAttr T{this, "T", kFloat};
  Input gradients{this, "gradients", T};
  Ranged ranged{this, T};
  Output by_input{this, "input_backprop", T}, by_min{this, "input_min_backprop", T};
  Output by_max{this, "input_max_backprop", T};
  Attr<int64_t> axis{this, "axis", -1};

  void contract(Contract& c) const override {
    ranged.check(c, axis, true);
    c.set(by_input, c.require(gradients, c[ranged.input]));
    c.set(by_min, c[ranged.min]);
    c.set(by_max, c[ranged.max]);
  }
  void expand(Expansion& e) const override {
    const Value& x = e[ranged.input];
    auto spread = [&](const Input& bound) {
      if (e[axis] < 0) return e[bound];
      return reshape(e[bound], concat({int_vector({-1}), ones_like(slice_from(shape_of(x), e[axis] + 1))}));
    };
    Value inside =
        emit<"LogicalAnd">({emit<"GreaterEqual">({x, spread(ranged.min)}), emit<"LessEqual">({x, spread(ranged.max)})});
    e.results = {select(inside, e[gradients], constant(0, e[T])), zeros_like(e[ranged.min]), zeros_like(e[ranged.max])};
  }
};
EF_OP(QuantizeAndDequantizeV4Grad);

}  // namespace
}  // namespace ef
