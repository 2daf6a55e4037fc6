#include "ops/defs/window.h"

#include <algorithm>

#include "loops/copy.h"

namespace ef {
namespace {

Dims all_axes(int64_t rank) {
  Dims axes;
  while (axes.size() < rank) axes.push_back(axes.size());
  return axes;
}

}  // namespace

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

Windowed::Windowed(bool pads_explicitly)
    : padding(this, "padding", {"SAME", "VALID"}),
      explicit_paddings(pads_explicitly ? std::make_optional<Attr<Ints>>(this, "explicit_paddings", Ints())
                                        : std::nullopt),
      data_format(this) {
  if (pads_explicitly) padding.choices.emplace_back("EXPLICIT");
}

Ints Windowed::spatial(const Site& site, const Attr<Ints>& attr, int64_t rank) const {
  const Ints& given = site[attr];
  if (given.size() != rank || std::ranges::min(given) < 1 || std::ranges::max(given) > INT32_MAX) {
    site.fail(attr, "is {}, but must be {} positive numbers", given, rank);
  }
  Dims all = data_format.channels_last(site, Dims(given));
  if (all[0] != 1 || all.back() != 1) site.fail(attr, "is {}, but must be 1 for the batch and the channels", given);
  return all.between(1, rank - 1);
}

loops::Window Windowed::window(const Site& site, const Dims& input, const Ints& taps, const Ints& dilations) const {
  int64_t rank = input.rank();
  Ints steps = spatial(site, strides, rank), pads(2 * rank, 0);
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
    auto& axis = window.emplace_back(
        loops::WindowAxis{input[i + 1], kUnknown, taps[i], steps[i], dilations[i], pads[2 * i + 2]});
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

}  // namespace ef
