// Convolutions as matrix products whose rows are patches of the image, read in place.
#include <algorithm>
#include <numeric>
#include <vector>

#include "core/allocator.h"
#include "loops/copy.h"
#include "loops/product.h"
#include "loops/reduce.h"
#include "loops/walk.h"
#include "loops/window.h"

namespace ef::loops {
namespace {

// Adds the zeros that the window reads around the image.
Tensor with_border(const Tensor& image, const Window& window) {
  Ints before(image.rank(), 0), after(image.rank(), 0);
  for (int64_t i = 1; const WindowAxis& axis : window) {
    before[i] = axis.before;
    after[i++] = std::max<int64_t>((axis.output - 1) * axis.stride + axis.reach() - axis.before - axis.input, 0);
  }
  return padded(image, before, after);
}

// The offsets of a strided grid, as runs along its innermost axis.
struct Runs {
  explicit Runs(Walk<1> walk) : inner(walk.take_inner()) {
    check_room(walk.count(), sizeof(int64_t));
    walk.each(0, walk.count(), [&](const auto& at) { starts.push_back(at[0]); });
  }
  operator RowRuns() const { return {starts, inner.size, inner.size == 1 ? 1 : inner.strides[0]}; }

  Walk<1>::Axis inner;
  std::vector<int64_t> starts;
};

// Convolves a bordered image. `to` is where the results go, so that they may be spread out.
void convolve_into(const Tensor& output, const Region& to, const Tensor& image, const Region& from,
                   const Tensor& filter, const Window& window) {
  int64_t spatial = window.size(), depth = filter.dims()[spatial], outputs = filter.dims().back();
  int64_t groups = image.dims().back() / depth, columns = outputs / groups, width = size_of(image.dtype());
  RowGrid rows{to.dims.first(spatial + 1), {from.strides[0]}, to.strides};
  Walk<1> patch;
  for (int64_t i = 1; const WindowAxis& axis : window) {
    rows.left_strides.push_back(axis.output > 1 ? axis.stride * from.strides[i] : 0);
    patch.add(axis.taps, {axis.taps > 1 ? axis.dilation * from.strides[i] : 0});
    ++i;
  }
  patch.add(depth, {1});
  Runs runs(patch);
  for (int64_t group = 0; group < groups; ++group) {
    multiply(output.mutable_data() + (to.offset + group * columns) * width,
             image.data() + (from.offset + group * depth) * width, rows, runs,
             {filter, group * columns, outputs, 1, columns});
  }
}

void clear(const Tensor& tensor, const Region& region) {
  copy_region(tensor, region, Tensor::zeros(tensor.dtype(), {}), {region.dims, Ints(region.dims.size(), 0)});
}

// Going backwards, the inputs of one axis that are `stride` apart are reached by the same taps, and so form an ordinary
// convolution of the outputs. Splitting into these phases avoids multiplying by the zeros of an upsampled image.
struct Phase {
  Phase(const WindowAxis& forward, int64_t first_input) {
    int64_t common = std::gcd(forward.stride, forward.dilation), position = first_input + forward.before, tap = 0;
    tap_step = forward.stride / common;
    while (tap < forward.taps && (position - tap * forward.dilation) % forward.stride != 0) ++tap;
    int64_t taps = ceil_div(forward.taps - tap, tap_step);
    last_tap = tap + (taps - 1) * tap_step;
    first_output = (position - last_tap * forward.dilation) / forward.stride;
    axis = {
        forward.output, ceil_div(forward.input - first_input, forward.stride), taps, 1, forward.dilation / common, 0};
  }

  WindowAxis axis;
  int64_t last_tap, tap_step, first_output;
};

// The taps of a phase, last first, with inputs and outputs exchanged within each group.
Tensor reversed_filter(const Tensor& filter, Region taps, int64_t groups) {
  int64_t spatial = filter.rank() - 2, depth = filter.dims()[spatial], outputs = filter.dims().back();
  Dims sizes = taps.dims.first(spatial);
  taps.dims = sizes + Dims{outputs / groups, groups, depth};
  taps.strides.resize(spatial);
  taps.strides.append(Ints{1, outputs / groups, outputs});
  return extract(filter, taps, sizes + Dims{outputs / groups, groups * depth});
}

bool is_unstrided(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) { return axis.stride == 1; });
}

// Without strides, going backwards is this window over the outputs, with the taps of `mirrored_taps`.
Window mirrored(Window window) {
  for (WindowAxis& axis : window) {
    std::swap(axis.input, axis.output);
    axis.before = axis.reach() - 1 - axis.before;
  }
  return window;
}

Region mirrored_taps(const Dims& filter) {
  Region taps(filter);
  for (int64_t axis = 0; axis < filter.rank() - 2; ++axis) taps.slice(axis, filter[axis] - 1, filter[axis], -1);
  return taps;
}

// With a group for each channel, the products would be one column wide, so lanes hold channels instead.
bool is_depthwise(const Tensor& input, const Tensor& filter) {
  return filter.dims()[filter.rank() - 2] == 1 && input.dims().back() > 1 && kFloat.has(input.dtype());
}

// Repeats each channel, to meet each of its filters.
Tensor with_channels(const Tensor& image, int64_t channels) {
  const Dims& dims = image.dims();
  if (dims.back() == channels) return image;
  return broadcast_to(image.view(dims + Dims{1}), dims + Dims{channels / dims.back()})
      .view(dims.with(dims.size() - 1, channels));
}

void depthwise_to_input(const Tensor& input, const Tensor& output, const Tensor& filter, const Window& window) {
  int64_t copies = output.dims().back() / input.dims().back();
  Tensor repeated =
      copies == 1 ? input : Tensor::empty(input.dtype(), input.dims().with(input.rank() - 1, output.dims().back()));
  if (is_unstrided(window)) {
    Tensor weights = extract(filter, mirrored_taps(filter.dims()), filter.dims());
    pool(Pooling::Weighted, repeated, output, mirrored(window), weights);
  } else {
    pool_to_input(repeated, output, window, filter);
  }
  if (copies == 1) return;
  Tensor sums = reduce(Formula::Add, repeated.view({input.size(), copies}), {0, 1}, input.dims());
  copy_elements(input.dtype(), input.mutable_data(), sums.data(), input.size());
}

// Lanes hold output channels. When those are few, the input and the output change places.
bool is_better_mirrored(const Tensor& filter, const Tensor& input, const Window& window) {
  int64_t channels = input.dims().back(), outputs = filter.dims().back();
  return outputs <= 8 && 2 * outputs <= channels && filter.dims()[window.size()] == channels && is_unstrided(window) &&
         std::ranges::all_of(window, [](const WindowAxis& axis) { return axis.before < axis.reach(); });
}

void mirrored_to_filter(const Tensor& filter, const Tensor& input, const Tensor& output, const Window& window) {
  Region to = mirrored_taps(filter.dims());
  int64_t spatial = window.size();
  std::swap(to.dims[spatial], to.dims.back());
  std::swap(to.strides[spatial], to.strides.back());
  Tensor exchanged = Tensor::empty(filter.dtype(), to.dims);
  convolve_to_filter(exchanged, output, input, mirrored(window));
  copy_region(filter, to, exchanged, Region(to.dims));
}

}  // namespace

void convolve(const Tensor& output, const Tensor& input, const Tensor& filter, const Window& window) {
  if (output.size() == 0 || input.size() == 0) return clear(output, Region(output.dims()));
  if (is_depthwise(input, filter)) {
    return pool(Pooling::Weighted, output, with_channels(input, output.dims().back()), window, filter);
  }
  Tensor image = with_border(input, window);
  convolve_into(output, Region(output.dims()), image, Region(image.dims()), filter, window);
}

void convolve_to_input(const Tensor& input, const Tensor& output, const Tensor& filter, const Window& window) {
  if (output.size() == 0 || input.size() == 0) return clear(input, Region(input.dims()));
  if (is_depthwise(input, filter)) return depthwise_to_input(input, output, filter, window);
  Ints before(output.rank(), 0), after(output.rank(), 0), phases;
  for (int64_t i = 1; const WindowAxis& axis : window) {
    before[i] = std::max<int64_t>(axis.reach() - 1 - axis.before, 0) / axis.stride;
    after[i++] = std::max<int64_t>((axis.input - 1 + axis.before) / axis.stride + 1 - axis.output, 0);
    phases.push_back(std::min(axis.stride, axis.input));
  }
  Tensor image = padded(output, before, after);
  int64_t groups = input.dims().back() / filter.dims()[window.size()];
  for (int64_t number = 0, count = Dims(phases).count(); number < count; ++number) {
    Region to(input.dims()), from(image.dims()), taps(filter.dims());
    Window backward;
    for (int64_t i = 0, rest = number; i < window.size(); rest /= phases[i++]) {
      Phase phase(window[i], rest % phases[i]);
      backward.push_back(phase.axis);
      to.slice(i + 1, rest % phases[i], phase.axis.output, window[i].stride);
      from.offset += (before[i + 1] + phase.first_output) * from.strides[i + 1];
      taps.slice(i, phase.last_tap, phase.axis.taps, -phase.tap_step);
    }
    if (taps.dims.contains(0)) {
      clear(input, to);
    } else {
      convolve_into(input, to, image, from, reversed_filter(filter, taps, groups), backward);
    }
  }
}

void convolve_to_filter(const Tensor& filter, const Tensor& input, const Tensor& output, const Window& window) {
  if (output.size() == 0 || input.size() == 0) return clear(filter, Region(filter.dims()));
  if (is_depthwise(input, filter)) {
    return pool_to_weights(filter, with_channels(input, output.dims().back()), output, window);
  }
  if (is_better_mirrored(filter, input, window)) return mirrored_to_filter(filter, input, output, window);
  Tensor image = with_border(input, window);
  Ints strides = image.dims().strides();
  int64_t spatial = window.size(), depth = filter.dims()[spatial], outputs = filter.dims().back();
  int64_t groups = input.dims().back() / depth, columns = outputs / groups, width = size_of(input.dtype());
  // Each weight is a row, which runs over every position where that weight was used.
  RowGrid rows{filter.dims().first(spatial + 1), {}, filter.dims().strides()};
  Walk<1> positions;
  positions.add(input.dims()[0], {strides[0]});
  for (int64_t i = 1; const WindowAxis& axis : window) {
    rows.left_strides.push_back(axis.taps > 1 ? axis.dilation * strides[i] : 0);
    positions.add(axis.output, {axis.output > 1 ? axis.stride * strides[i] : 0});
    ++i;
  }
  rows.left_strides.push_back(1);
  Runs runs(positions);
  for (int64_t group = 0; group < groups; ++group) {
    multiply(filter.mutable_data() + group * columns * width, image.data() + group * depth * width, rows, runs,
             {output, group * columns, outputs, 1, columns});
  }
}

}  // namespace ef::loops
