// Greyscale morphological dilation: the greatest of input + filter in each window, channel by channel.
#include "loops/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

using loops::PeakOffset;

struct Morphology : Windowed {
  Morphology() : Windowed(4, kStrides | kRates) {}

  TypeAttr T{this, "T", kReal};
  Input input{this, "input", T}, filter{this, "filter", T};

  Dims forward_shape(Contract& c) const {
    Dims dims = c.with_rank(input, 4), taps = c.require(filter, {kUnknown, kUnknown, dims[3]});
    return result_shape(c, dims[0], window(c, dims, taps, spatial(c, *strides)), taps[2]);
  }
  Tensor dilate(const Call& k, const Tensor& peaks, PeakOffset offset) const {
    loops::Window sliding = window(k, k[input].dims(), k[filter].dims(), spatial(k, *strides));
    return loops::find_peaks(peaks, image(k, input), sliding, loops::widen(k[filter]), offset);
  }
};

struct Dilation2D final : Morphology {
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, forward_shape(c)); }
  void cpu(Call& k) const override {
    Tensor peaks = blank_image(k, output);
    dilate(k, peaks, PeakOffset::InImage);
    set_image(k, output, peaks);
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &x = g.saved(input), &w = g.saved(filter);
    if (g.wants(input)) g.set(input, emit_like(op_for<"Dilation2DBackpropInput">(), g, {x, w, dy}));
    if (g.wants(filter)) g.set(filter, emit_like(op_for<"Dilation2DBackpropFilter">(), g, {x, w, dy}));
  }
};
EF_OP(Dilation2D);

struct Dilation2DBackprop final : Morphology {
  explicit Dilation2DBackprop(bool to_input) : to_input(to_input) {}

  bool to_input;
  Input out_backprop{this, "out_backprop", T};
  Output output{this, to_input ? "in_backprop" : "filter_backprop", T};

  void contract(Contract& c) const override {
    c.require(out_backprop, forward_shape(c));
    c.set(output, to_input ? c.with_rank(input, 4) : c.with_rank(filter, 3));
  }
  void cpu(Call& k) const override {
    Tensor dy = image(k, out_backprop);
    Tensor offsets =
        dilate(k, Tensor::empty(dy.dtype(), dy.dims()), to_input ? PeakOffset::InImage : PeakOffset::InWeights);
    if (!to_input && kFloat.has(k[T])) dy = loops::cast(dy, DType::Float64);  // a weight's sum is long
    Tensor result = Tensor::empty(dy.dtype(), k.dims(output));
    loops::add_at_peaks(result, dy, offsets, to_input ? dy.dims()[0] : 1);
    set_image(k, output, result);
  }
};
EF_OP_AS(Dilation2DBackpropInput, Dilation2DBackprop(true));
EF_OP_AS(Dilation2DBackpropFilter, Dilation2DBackprop(false));

}  // namespace
}  // namespace ef
