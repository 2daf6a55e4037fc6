// Convolutions, and the two ops that are their gradients. Each of the three has the other two as its own.
#include "loops/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

enum class Kind { Planar, Depthwise, Volumetric };

struct Convolution : Windowed {
  explicit Convolution(Kind kind)
      : Windowed(kind == Kind::Volumetric ? 5 : 4, kStrides | kFormat | kDilations |
                                                       (kind == Kind::Volumetric ? 0u : kExplicit) |
                                                       (kind == Kind::Planar ? kCudnn : 0u)),
        kind(kind) {}

  Kind kind;
  TypeAttr T{this, "T", kind == Kind::Planar ? kFloat | kInt32 : kFloat};

  // `input` is channels-last.
  loops::Window slide(const Site& site, const Dims& input, const Dims& filter) const {
    return window(site, input, filter, spatial(site, *strides));
  }

  // The shape of the forward result. Input channels beyond the filter's make groups.
  Dims forward_shape(const Site& site, const Dims& formatted_input, const Dims& filter) const {
    Dims input = data_format.channels_last(site, formatted_input);
    int64_t channels = input.back(), depth = filter[rank - 2], outputs = filter.back();
    bool depthwise = kind == Kind::Depthwise;
    if (depth == 0 && channels > 0) invalid("the filter has shape {}, with no input channels", filter);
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

  // A depthwise filter is one with a group for each channel.
  Tensor grouped(const Tensor& filter) const {
    const Dims& dims = filter.dims();
    return kind == Kind::Depthwise ? filter.view({dims[0], dims[1], 1, dims[2] * dims[3]}) : filter;
  }

  template <OpName kPlanar, OpName kDepthwise, OpName kVolumetric>
  const Op& sibling() const {
    return kind == Kind::Planar ? op_for<kPlanar>() : rank == 4 ? op_for<kDepthwise>() : op_for<kVolumetric>();
  }
  Value forward(const Grad& g, const Value& input, const Value& filter) const {
    return emit_like(sibling<"Conv2D", "DepthwiseConv2dNative", "Conv3D">(), g, {input, filter});
  }
  Value to_input(const Grad& g, const Value& input, const Value& filter, const Value& output) const {
    return emit_like(sibling<"Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput", "Conv3DBackpropInputV2">(), g,
                     {shape_of(input), filter, output});
  }
  Value to_filter(const Grad& g, const Value& input, const Value& filter, const Value& output) const {
    return emit_like(sibling<"Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter", "Conv3DBackpropFilterV2">(),
                     g, {input, shape_of(filter), output});
  }
};

struct Conv final : Convolution {
  using Convolution::Convolution;

  Input input{this, "input", T}, filter{this, "filter", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.set(output, forward_shape(c, c.with_rank(input, rank), c.with_rank(filter, rank)));
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = blank_image(k, output);
    loops::convolve(result, x, grouped(loops::widen(k[filter])), slide(k, x.dims(), k[filter].dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &x = g.saved(input), &w = g.saved(filter);
    if (g.wants(input)) g.set(input, to_input(g, x, w, dy));
    if (g.wants(filter)) g.set(filter, to_filter(g, x, w, dy));
  }
};
EF_OP_AS(Conv2D, Conv(Kind::Planar));
EF_OP_AS(DepthwiseConv2dNative, Conv(Kind::Depthwise));
EF_OP_AS(Conv3D, Conv(Kind::Volumetric));

struct ConvBackpropInput final : Convolution {
  using Convolution::Convolution;

  std::optional<TypeAttr> Tshape = member_if<TypeAttr>(rank == 5, this, "Tshape", kIndex, DType::Int32);
  Input input_sizes{this, "input_sizes", Tshape ? ArgType(*Tshape) : ArgType(DType::Int32)};
  Input filter{this, "filter", T}, out_backprop{this, "out_backprop", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims weights = c.with_rank(filter, rank), batch = c.with_rank(out_backprop, rank).first(1);
    Dims sizes = c.shape(input_sizes);
    if (kind == Kind::Planar && sizes.rank() == 2) {  // the height and the width alone
      sizes = data_format.restored(c, batch + sizes + Dims{weights[2]});
    }
    if (!sizes.fits(Dims::unknown(rank))) c.fail(input_sizes, "is {}, but must hold {} sizes", sizes, rank);
    sizes = sizes.merged(Dims::unknown(rank));
    c.require(out_backprop, forward_shape(c, sizes, weights));
    c.set(output, sizes.with(0, merge_sizes(sizes[0], batch[0])));
  }
  void cpu(Call& k) const override {
    Tensor result = blank_image(k, output);
    loops::convolve_to_input(result, image(k, out_backprop), grouped(loops::widen(k[filter])),
                             slide(k, result.dims(), k[filter].dims()));
    set_image(k, output, result);
  }
  void gradient(Grad& g) const override {
    const Value dx = g[output], &w = g.saved(filter);
    if (g.wants(filter)) g.set(filter, to_filter(g, dx, w, g.saved(out_backprop)));
    if (g.wants(out_backprop)) g.set(out_backprop, forward(g, dx, w));
  }
};
EF_OP_AS(Conv2DBackpropInput, ConvBackpropInput(Kind::Planar));
EF_OP_AS(DepthwiseConv2dNativeBackpropInput, ConvBackpropInput(Kind::Depthwise));
EF_OP_AS(Conv3DBackpropInputV2, ConvBackpropInput(Kind::Volumetric));

struct ConvBackpropFilter final : Convolution {
  using Convolution::Convolution;

  Input input{this, "input", T}, filter_sizes{this, "filter_sizes", DType::Int32},
      out_backprop{this, "out_backprop", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims weights = given_shape(c, filter_sizes);
    c.require(out_backprop, forward_shape(c, c.with_rank(input, rank), weights));
    c.set(output, weights);
  }
  void cpu(Call& k) const override {
    Tensor x = image(k, input), result = Tensor::empty(x.dtype(), k.dims(output));
    loops::convolve_to_filter(grouped(result), x, image(k, out_backprop), slide(k, x.dims(), result.dims()));
    k.set(output, loops::cast(result, k[T]));
  }
  void gradient(Grad& g) const override {
    const Value dw = g[output], &x = g.saved(input);
    if (g.wants(input)) g.set(input, to_input(g, x, dw, g.saved(out_backprop)));
    if (g.wants(out_backprop)) g.set(out_backprop, forward(g, x, dw));
  }
};
EF_OP_AS(Conv2DBackpropFilter, ConvBackpropFilter(Kind::Planar));
EF_OP_AS(DepthwiseConv2dNativeBackpropFilter, ConvBackpropFilter(Kind::Depthwise));
EF_OP_AS(Conv3DBackpropFilterV2, ConvBackpropFilter(Kind::Volumetric));

}  // namespace
}  // namespace ef
