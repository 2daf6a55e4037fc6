#include "ops/defs/window.h"

#include <algorithm>

#include "loops/copy.h"
#include "loops/elementwise.h"

namespace ef {
namespace {

Dims all_axes(int64_t rank) {
  Dims axes;
  while (axes.size() < rank) axes.push_back(axes.size());
  return axes;
}

}  // namespace

DataFormat::DataFormat(Op* op, int64_t rank, bool present) {
  using Names = std::vector<std::string_view>;
  if (!present) return;
  attr.emplace(op, "data_format", rank == 5 ? Names{"NDHWC", "NCDHW"} : Names{"NHWC", "NCHW"}, Order::ChannelsLast);
}

Dims DataFormat::channels_last(const Site& site, Dims dims) const {
  if (channels_first(site)) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  return dims;
}

Dims DataFormat::restored(const Site& site, Dims dims) const {
  if (channels_first(site)) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return dims;
}

Tensor DataFormat::channels_last(const Site& site, const Tensor& tensor) const {
  return channels_first(site) ? loops::transposed(tensor, channels_last(site, all_axes(tensor.rank()))) : tensor;
}

Tensor DataFormat::restored(const Site& site, const Tensor& tensor) const {
  return channels_first(site) ? loops::transposed(tensor, restored(site, all_axes(tensor.rank()))) : tensor;
}

Windowed::Windowed(int64_t rank, unsigned members)
    : rank(rank),
      ksize(member_if<Attr<Ints>>(members & kKsize, this, "ksize")),
      strides(member_if<Attr<Ints>>(members & kStrides, this, "strides")),
      rates(member_if<Attr<Ints>>(members & kRates, this, "rates")),
      padding(this, "padding", {"SAME", "VALID"}),
      use_cudnn_on_gpu(member_if<Attr<bool>>(members & kCudnn, this, "use_cudnn_on_gpu", true)),
      explicit_paddings(member_if<Attr<Ints>>(members & kExplicit, this, "explicit_paddings", Ints())),
      data_format(this, rank, members & kFormat),
      dilations(member_if<Attr<Ints>>(members & kDilations, this, "dilations", Ints(rank, 1))) {
  if (explicit_paddings) padding.choices.emplace_back("EXPLICIT");
}

Ints Windowed::spatial(const Site& site, std::string_view list, const Ints& given) const {
  if (given.size() != rank || std::ranges::min(given) < 1 || std::ranges::max(given) > INT32_MAX) {
    invalid("{} is {}, but must be {} positive numbers", list, given, rank);
  }
  Dims all = data_format.channels_last(site, Dims(given));
  if (all[0] != 1 || all.back() != 1) invalid("{} is {}, but must be 1 for the batch and the channels", list, given);
  return all.between(1, rank - 1);
}

loops::Window Windowed::window(const Site& site, const Dims& input, const Ints& taps, const Ints& steps) const {
  Ints gaps = dilations || rates ? spatial(site, rates ? *rates : *dilations) : Ints(rank - 2, 1), pads(2 * rank, 0);
  if (explicit_paddings) {
    const Ints& given = site[*explicit_paddings];
    if (site[padding] == Padding::Explicit) pads = given;
    bool first = data_format.channels_first(site);
    if (first && pads.size() == 2 * rank) std::rotate(pads.begin() + 2, pads.begin() + 4, pads.end());
    if (site[padding] != Padding::Explicit ? !given.empty()
                                           : pads.size() != 2 * rank || std::ranges::min(pads) < 0 ||
                                                 (pads[0] | pads[1] | pads[2 * rank - 2] | pads[2 * rank - 1])) {
      site.fail(*explicit_paddings,
                "is {}, but must be {} amounts, none negative and 0 for the batch and the channels, "
                "when padding is EXPLICIT, and otherwise empty",
                given, 2 * rank);
    }
  }
  loops::Window window;
  for (int64_t i = 0; i < rank - 2; ++i) {
    auto& axis =
        window.emplace_back(loops::WindowAxis{input[i + 1], kUnknown, taps[i], steps[i], gaps[i], pads[2 * i + 2]});
    if (axis.taps == 0) invalid("the filter has no elements");
    if (axis.input == kUnknown) continue;
    if (site[padding] == Padding::Same) axis.output = ceil_div(axis.input, axis.stride);
    if (axis.taps == kUnknown) continue;
    int64_t reach = add_sizes(multiply_sizes(axis.taps - 1, axis.dilation), 1);
    if (site[padding] == Padding::Same) {
      axis.before = std::max<int64_t>((axis.output - 1) * axis.stride - axis.input + reach, 0) / 2;
      continue;
    }
    int64_t padded = add_sizes(axis.input, add_sizes(axis.before, pads[2 * i + 3]));
    if (padded < reach && padded > 0) {
      invalid("Negative dimension size: a window of {} does not fit in an input of {} along spatial axis {}", reach,
              padded, i);
    }
    axis.output = padded == 0 ? 0 : (padded - reach) / axis.stride + 1;
  }
  return window;
}

Dims Windowed::result_shape(const Site& site, int64_t batch, const loops::Window& window, int64_t channels) const {
  Dims dims{batch};
  for (const loops::WindowAxis& axis : window) dims.push_back(axis.output);
  dims.push_back(channels);
  return data_format.restored(site, dims);
}

Dims Windowed::given_shape(Contract& c, const Input& sizes) const {
  c.require(sizes, {rank});
  return c.shape(sizes).merged(Dims::unknown(rank));
}

Tensor Windowed::image(const Call& k, const Input& input) const {
  return data_format.channels_last(k, loops::widen(k[input]));
}

Tensor Windowed::blank_image(const Call& k, const Output& output) const {
  DType dtype = k.dtype(output, 0);
  return Tensor::empty(kHalves.has(dtype) ? DType::Float32 : dtype, data_format.channels_last(k, k.dims(output)));
}

void Windowed::set_image(Call& k, const Output& output, const Tensor& result) const {
  k.set(output, data_format.restored(k, loops::cast(result, k.dtype(output, 0))));
}

}  // namespace ef
