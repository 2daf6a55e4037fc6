// Convolutions, and the two ops that are their gradients. Each of the three has the other two as its own.
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

struct Convolution : Windowed {
  explicit Convolution(bool depthwise = false) : Windowed(true), depthwise(depthwise) {
    if (!depthwise) use_cudnn_on_gpu.emplace(this, "use_cudnn_on_gpu", true);
  }

  bool depthwise;
  TypeAttr T{this, "T", depthwise ? kFloat : kFloat | kInt32};
  Attr<Ints> dilations{this, "dilations", {1, 1, 1, 1}};
  std::optional<Attr<bool>> use_cudnn_on_gpu;

  // `input` is channels-last.
  loops::Window slide(const Site& site, const Dims& input, const Dims& filter) const {
    return window(site, input, filter, spatial(site, dilations, 4));
  }

  // The shape of the forward result. Input channels beyond the filter's make groups.
  Dims forward_shape(const Site& site, const Dims& formatted_input, const Dims& filter) const {
    Dims input = data_format.channels_last(site, formatted_input);
    int64_t channels = input[3], depth = filter[2], outputs = filter[3];
    if (depth == 0 && channels != 0) invalid("the filter has shape {}, with no input channels", filter);
    if (channels != kUnknown && depth > 0) {
      int64_t groups = channels / depth;
      if (depthwise ? channels != depth : channels % depth != 0 || groups == 0 || outputs % groups > 0) {
        invalid("an input with {} channels does not match a filter of shape {}: input depth must be {} the filter's",
                channels, filter, depthwise ? "equal to" : "a multiple, dividing the outputs, of");
      }
    }
    return result_shape(site, input[0], slide(site, input, filter),
                        depthwise ? multiply_sizes(depth, outputs) : outputs);
  }

  Tensor image(const Call& k, const Input& input) const { return data_format.channels_last(k, loops::widen(k[input])); }
  Tensor blank(const Call& k, const Dims& dims) const {
    return Tensor::empty(kHalves.has(k[T]) ? DType::Float32 : k[T], dims);
  }
  void set_image(Call& k, const Output& output, const Tensor& result) const {
    k.set(output, loops::cast(data_format.restored(k, result), k[T]));
  }

  static Value forward(const Grad& g, const Value& input, const Value& filter) {
    return emit_like(op_for<"Conv2D">(), g, {input, filter});
  }
  static Value to_input(const Grad& g, const Value& input, const Value& filter, const Value& output) {
    return emit_like(op_for<"Conv2DBackpropInput">(), g, {shape_of(input), filter, output});
  }
  static Value to_filter(const Grad& g, const Value& input, const Value& filter, const Value& output) {
    return emit_like(op_for<"Conv2DBackpropFilter">(), g, {input, shape_of(filter), output});
  }
};

struct Conv2D : Convolution {
  using Convolution::Convolution;

  Input input{this, "input", T}, filter{this, "filter", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.set(output, forward_shape(c, c.with_rank(input, 4), c.with_rank(filter, 4)));
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = blank(k, data_format.channels_last(k, k.dims(output)));
    loops::convolve(result, x, loops::widen(k[filter]), slide(k, x.dims(), k[filter].dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &x = g.saved(input), &w = g.saved(filter);
    if (g.wants(input)) g.set(input, to_input(g, x, w, dy));
    if (g.wants(filter)) g.set(filter, to_filter(g, x, w, dy));
  }
};
EF_OP(Conv2D);

struct Conv2DBackpropInput final : Convolution {
  Input input_sizes{this, "input_sizes", DType::Int32}, filter{this, "filter", T},
      out_backprop{this, "out_backprop", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims sizes = c.shape(input_sizes), weights = c.with_rank(filter, 4), batch = c.with_rank(out_backprop, 4).first(1);
    if (sizes.rank() == 2) sizes = data_format.restored(c, batch + sizes + Dims{weights[2]});  // height and width alone
    if (!sizes.fits(Dims::unknown(4))) c.fail(input_sizes, "is {}, but must hold 4 sizes, or 2", sizes);
    sizes = sizes.merged(Dims::unknown(4));
    c.require(out_backprop, forward_shape(c, sizes, weights));
    c.set(output, sizes.with(0, merge_sizes(sizes[0], batch[0])));
  }
  void cpu(Call& k) const override {
    Tensor result = blank(k, data_format.channels_last(k, k.dims(output)));
    loops::convolve_to_input(result, image(k, out_backprop), loops::widen(k[filter]),
                             slide(k, result.dims(), k[filter].dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Value dx = g[output], &w = g.saved(filter);
    if (g.wants(filter)) g.set(filter, to_filter(g, dx, w, g.saved(out_backprop)));
    if (g.wants(out_backprop)) g.set(out_backprop, forward(g, dx, w));
  }
};
EF_OP(Conv2DBackpropInput);

struct Conv2DBackpropFilter final : Convolution {
  Input input{this, "input", T}, filter_sizes{this, "filter_sizes", DType::Int32},
      out_backprop{this, "out_backprop", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require(filter_sizes, {4});
    Dims weights = c.shape(filter_sizes).merged(Dims::unknown(4));
    c.require(out_backprop, forward_shape(c, c.with_rank(input, 4), weights));
    c.set(output, weights);
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = blank(k, k.dims(output));
    loops::convolve_to_filter(result, x, image(k, out_backprop), slide(k, x.dims(), result.dims()));
    k.set(output, loops::cast(result, k[T]));
  }
  void gradient(Grad& g) const override {
    const Value dw = g[output], &x = g.saved(input);
    if (g.wants(input)) g.set(input, to_input(g, x, dw, g.saved(out_backprop)));
    if (g.wants(out_backprop)) g.set(out_backprop, forward(g, x, dw));
  }
};
EF_OP(Conv2DBackpropFilter);

struct DepthwiseConv2dNative final : Conv2D {
  DepthwiseConv2dNative() : Conv2D(true) {}

  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = blank(k, data_format.channels_last(k, k.dims(output)));
    // With a channel multiplier, each input channel is repeated to meet each of its filters.
    Dims repeated = x.dims() + Dims{k[filter].dims()[3]};
    x = loops::broadcast_to(x.view(x.dims() + Dims{1}), repeated).view(x.dims().with(3, result.dims()[3]));
    loops::pool(loops::Pooling::Weighted, result, x, slide(k, x.dims(), k[filter].dims()), loops::widen(k[filter]));
    set_image(k, output, result);
  }
  // It is a convolution with one group for each channel.
  void gradient(Grad& g) const override {
    const Value dy = g[output], &x = g.saved(input), shape = shape_of(g.saved(filter));
    Value window = emit<"Slice">({shape, int_vector({0}), int_vector({2})});
    Value grouped = reshape(g.saved(filter), concat({window, int_vector({1, -1})}));
    if (g.wants(input)) g.set(input, to_input(g, x, grouped, dy));
    if (g.wants(filter)) g.set(filter, reshape(to_filter(g, x, grouped, dy), shape));
  }
};
EF_OP(DepthwiseConv2dNative);

}  // namespace
}  // namespace ef
