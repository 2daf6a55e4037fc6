// Colour conversions and adjustments. The channels are the last axis.
#include "loops/colour.h"

#include "ops/defs/elementwise.h"

namespace ef {
namespace {

using loops::Recolouring;

constexpr DTypeSet kAdjusted = only(DType::Float16) | only(DType::Float32);

Values channels(const Value& x) {
  return emit_all(op_for<"Unpack">(), {x}, {{"num", int64_t{3}}, {"axis", int64_t{-1}}});
}
Value pixels(const Values& channels) {
  return emit_all(op_for<"Pack">(), pointers_to(channels), {{"axis", int64_t{-1}}})[0];
}
Value unit(const Value& x) { return emit<"ClipByValue">({x, like(x, 0), like(x, 1)}); }
Value inside_unit(const Value& x) { return cast(emit<"Equal">({x, unit(x)}), x.dtype()); }

// The gradient of RGB images, from those of their hue, saturation and value.
Value through_rgb_to_hsv(const Value& images, const Values& dy) {
  Values rgb = channels(images), result;
  Value high = emit<"Maximum">({rgb[0], emit<"Maximum">({rgb[1], rgb[2]})});
  Value low = emit<"Minimum">({rgb[0], emit<"Minimum">({rgb[1], rgb[2]})}), range = high - low, one = like(high, 1);
  // 1 for the first channel that has this value, and 0 for the others.
  auto holders = [&](const Value& value) {
    Value red = cast(emit<"Equal">({rgb[0], value}), images.dtype()),
          green = (one - red) * cast(emit<"Equal">({rgb[1], value}), images.dtype());
    return std::array{red, green, one - red - green};
  };
  auto over = [](const Value& x, const Value& y) { return emit<"DivNoNan">({x, y}); };
  auto highest = holders(high), lowest = holders(low);
  // Six times the hue is a constant plus gap / range, where the gap lies between the two channels after the highest.
  Value gap = highest[0] * (rgb[1] - rgb[2]) + highest[1] * (rgb[2] - rgb[0]) + highest[2] * (rgb[0] - rgb[1]);
  Value positive_high = emit<"Relu">({high}), by_gap = over(dy[0], range * like(high, 6));
  Value by_saturation = over(dy[1], positive_high), by_range = by_saturation - by_gap * over(gap, range);
  Value by_high = dy[2] + by_range - by_saturation * over(range, positive_high);
  for (int c = 0; c < 3; ++c) {
    result.push_back(by_high * highest[c] - by_range * lowest[c] +
                     by_gap * (highest[(c + 2) % 3] - highest[(c + 1) % 3]));
  }
  return pixels(result);
}

// A channel is value * (1 - saturation * (1 - level)), where its level is a trapezium in the hue.
Values through_hsv_to_rgb(const Values& hsv, const Value& gradient) {
  const Value &saturation = hsv[1], &value = hsv[2], one = like(value, 1), two = like(value, 2);
  Values dy = channels(gradient), result(3, like(value, 0));
  for (int c = 0; c < 3; ++c) {
    Value offset = hsv[0] * like(value, 6) - like(value, c == 0 ? 3 : 2 * c), distance = emit<"Abs">({offset});
    Value line = c == 0 ? distance - one : two - distance, fall = one - unit(line);
    Value slope = inside_unit(line) * emit<"Sign">({offset}) * like(value, c == 0 ? 6 : -6);
    result[0] = result[0] + dy[c] * value * saturation * slope;
    result[1] = result[1] - dy[c] * value * fall;
    result[2] = result[2] + dy[c] * (one - saturation * fall);
  }
  return result;
}

struct Recolour final : Op {
  // An adjustment has an amount, and needs whole images.
  explicit Recolour(Recolouring how, std::string_view amount_name = {})
      : how(how), T(this, "T", amount_name.empty() ? kFloat : kAdjusted, DType::Float32) {
    if (!amount_name.empty()) amount.emplace(this, amount_name, DType::Float32);
  }

  Recolouring how;
  TypeAttr T;
  Input images{this, "images", T};
  std::optional<Input> amount;
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    const Dims& dims = c[images];
    c.require_rank_at_least(images, dims, amount ? 3 : 1);
    if (amount) c.require_scalar(*amount);
    if (dims.ranked() && !sizes_fit(dims.back(), 3)) {
      fail(amount ? Code::InvalidArgument : Code::FailedPrecondition, "images has shape {}, but must have 3 channels",
           dims);
    }
    c.set(output, dims.ranked() ? dims.with(dims.rank() - 1, 3) : dims);
  }
  void cpu(Call& k) const override {
    Tensor input = loops::widen(k[images]), result = Tensor::empty(input.dtype(), input.dims());
    loops::recolour(how, result, input, amount ? *k[*amount].data<float>() : 0);
    k.set(output, loops::cast(result, k[T]));
  }
  void gradient(Grad& g) const override {
    const Value& x = g.saved(images);
    if (how == Recolouring::RgbToHsv) return g.set(images, through_rgb_to_hsv(x, channels(g[output])));
    if (!amount) return g.set(images, pixels(through_hsv_to_rgb(channels(x), g[output])));
    bool shifts = how == Recolouring::ShiftHue;
    Values hsv = channels(emit<"RGBToHSV">({x}));
    Value by = cast(g.saved(*amount), g[T]), saturation = hsv[1];
    hsv[!shifts] = shifts ? emit<"FloorMod">({hsv[0] + by, like(x, 1)}) : unit(saturation * by);
    Values dy = through_hsv_to_rgb(hsv, g[output]);
    Value changed = shifts ? dy[0] : dy[1] * inside_unit(saturation * by);
    if (!shifts) dy[1] = changed * by;
    g.set(images, through_rgb_to_hsv(x, dy));
    g.set_broadcast(*amount, [&] { return cast(shifts ? changed : changed * saturation, DType::Float32); });
  }
};
EF_OP_AS(HSVToRGB, Recolour(Recolouring::HsvToRgb));
EF_OP_AS(AdjustHue, Recolour(Recolouring::ShiftHue, "delta"));
EF_OP_AS(AdjustSaturation, Recolour(Recolouring::ScaleSaturation, "scale"));
EF_OP_AS(RGBToHSV, Recolour(Recolouring::RgbToHsv));

struct AdjustContrastv2 final : Op {
  TypeAttr T{this, "T", kAdjusted, DType::Float32};
  Input images{this, "images", T}, contrast_factor{this, "contrast_factor", DType::Float32};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require_rank_at_least(images, c[images], 3);
    c.require_scalar(contrast_factor);
    c.set(output, c[images]);
  }
  void cpu(Call& k) const override {
    Tensor result = Tensor::empty(DType::Float32, k.dims(output));
    loops::scale_contrast(result, loops::widen(k[images]), *k[contrast_factor].data<float>());
    k.set(output, loops::cast(result, k[T]));
  }
  // The op is linear and symmetric in the images, and linear in the factor.
  void gradient(Grad& g) const override {
    const Value& x = g.saved(images);
    if (g.wants(images)) g.set(images, emit<"AdjustContrastv2">({g[output], g.saved(contrast_factor)}));
    g.set_broadcast(contrast_factor, [&] {
      return cast(g[output] * (x - emit<"AdjustContrastv2">({x, constant(0, DType::Float32)})), DType::Float32);
    });
  }
};
EF_OP(AdjustContrastv2);

}  // namespace
}  // namespace ef
