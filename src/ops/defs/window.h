// The attributes that ops on images share. Kernels work with the channels last.
#pragma once

#include "loops/window.h"
#include "ops/grad.h"

namespace ef {

// A member that only some of the ops made from one struct have.
template <class Member, class... Args>
std::optional<Member> member_if(bool present, Args&&... args) {
  return present ? std::optional<Member>(std::in_place, std::forward<Args>(args)...) : std::nullopt;
}

struct DataFormat {
  enum class Order { ChannelsLast, ChannelsFirst };

  // Without the attribute, the channels are last.
  explicit DataFormat(Op* op, int64_t rank = 4, bool present = true);

  bool channels_first(const Site& site) const { return attr && site[*attr] == Order::ChannelsFirst; }
  // Reorders a list that has one entry for each axis, or a tensor's axes.
  Dims channels_last(const Site& site, Dims dims) const;
  Dims restored(const Site& site, Dims dims) const;
  Tensor channels_last(const Site& site, const Tensor& tensor) const;
  Tensor restored(const Site& site, const Tensor& tensor) const;

  std::optional<Choice<Order>> attr;
};

struct Windowed : Op {
  enum class Padding { Same, Valid, Explicit };

  // The attributes that an op has, besides `padding`.
  enum Has : unsigned {
    kKsize = 1,
    kStrides = 2,
    kRates = 4,
    kCudnn = 8,
    kExplicit = 16,
    kFormat = 32,
    kDilations = 64,
  };

  Windowed(int64_t rank, unsigned members);

  // The spatial entries of a list that has one for each axis, all positive, with 1 for the batch and the channels.
  Ints spatial(const Site& site, std::string_view list, const Ints& given) const;
  Ints spatial(const Site& site, const Attr<Ints>& attr) const { return spatial(site, attr.name, site[attr]); }
  // How `taps` slide over a channels-last input. Unknown sizes give unknown outputs.
  loops::Window window(const Site& site, const Dims& input, const Ints& taps, const Ints& steps) const;
  // The result's shape, in the op's data format.
  Dims result_shape(const Site& site, int64_t batch, const loops::Window& window, int64_t channels) const;
  // The shape of this op's rank that an integer vector spells out.
  Dims given_shape(Contract& c, const Input& sizes) const;

  // Kernels work on these: channels last, and half types widened.
  Tensor image(const Call& k, const Input& input) const;
  Tensor blank_image(const Call& k, const Output& output) const;
  void set_image(Call& k, const Output& output, const Tensor& result) const;

  int64_t rank;
  std::optional<Attr<Ints>> ksize, strides, rates;
  Choice<Padding> padding;
  std::optional<Attr<bool>> use_cudnn_on_gpu;
  std::optional<Attr<Ints>> explicit_paddings;
  DataFormat data_format;
  std::optional<Attr<Ints>> dilations;
};

}  // namespace ef
