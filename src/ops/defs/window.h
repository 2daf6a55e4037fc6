// The attributes that ops on images share. Kernels work with the channels last.
#pragma once

#include "loops/window.h"
#include "ops/grad.h"

namespace ef {

struct DataFormat {
  enum class Order { ChannelsLast, ChannelsFirst };

  explicit DataFormat(Op* op) : attr(op, "data_format", {"NHWC", "NCHW"}, Order::ChannelsLast) {}

  bool channels_first(const Site& site) const { return site[attr] == Order::ChannelsFirst; }
  // Reorders a list that has one entry for each axis, or a tensor's axes.
  Dims channels_last(const Site& site, Dims dims) const;
  Dims restored(const Site& site, Dims dims) const;
  Tensor channels_last(const Site& site, const Tensor& tensor) const;
  Tensor restored(const Site& site, const Tensor& tensor) const;

  Choice<Order> attr;
};

struct Windowed : Op {
  enum class Padding { Same, Valid, Explicit };

  explicit Windowed(bool pads_explicitly);

  // The spatial entries of a list attribute that has one for each axis, all positive, with 1 for batch and channels.
  Ints spatial(const Site& site, const Attr<Ints>& attr, int64_t rank) const;
  // How `taps` slide over a channels-last input. Unknown sizes give unknown outputs.
  loops::Window window(const Site& site, const Dims& input, const Ints& taps, const Ints& dilations) const;
  // The result's shape, in the op's data format.
  Dims result_shape(const Site& site, int64_t batch, const loops::Window& window, int64_t channels) const;

  Attr<Ints> strides{this, "strides"};
  Choice<Padding> padding;
  std::optional<Attr<Ints>> explicit_paddings;
  DataFormat data_format;
};

}  // namespace ef
