#include "loops/window_rows.h"

#include <algorithm>
#include <numeric>

#include "core/allocator.h"
#include "core/thread_pool.h"

namespace ef::loops {
namespace {

// The taps of one output that fall inside the input.
Reach inputs_of(const WindowAxis& axis, int64_t output) {
  int64_t origin = output * axis.stride - axis.before, begin = 0, end = axis.taps;
  if (origin < 0) begin = ceil_div(-origin, axis.dilation);
  if (origin + axis.reach() > axis.input) end = ceil_div(axis.input - origin, axis.dilation);
  return begin < end ? Reach{origin + begin * axis.dilation, begin, end - begin} : Reach{0, 0, 0};
}

void find_outputs(const WindowAxis& axis, Reach* of_input) {
  for (int64_t output = 0; output < axis.output; ++output) {
    Reach inputs = inputs_of(axis, output);
    for (int64_t i = 0; i < inputs.count; ++i) {
      Reach& outputs = of_input[inputs.first + i * axis.dilation];
      if (outputs.count++ == 0) outputs = {output, inputs.tap + i, 1};
    }
  }
}

}  // namespace

WindowRows::WindowRows(Of side, const Tensor& own, const Tensor& other, const Window& window, const Tensor& weights) {
  int64_t reach_count = 0, channels = own.dims().back();
  double taps = 1;
  for (const WindowAxis& axis : window) {
    int64_t common = std::gcd(axis.stride, axis.dilation);
    axes_.push_back(side == Of::Outputs ? Axis{reach_count, axis.output, axis.input, axis.taps, axis.dilation, 1}
                                        : Axis{reach_count, axis.input, axis.output, axis.taps, axis.dilation / common,
                                               -axis.stride / common});
    reach_count += axes_.back().size;
    taps *=
        static_cast<double>(std::min(ceil_div(axis.taps, std::abs(axes_.back().tap_step)), axes_.back().other_size));
  }
  check_room(reach_count, sizeof(Reach));
  reaches_.resize(reach_count);
  for (int64_t i = 0; i < window.size(); ++i) {
    Reach* reaches = &reaches_[axes_[i].first_reach];
    if (side == Of::Inputs) {
      find_outputs(window[i], reaches);
    } else {
      for (int64_t output = 0; output < window[i].output; ++output) reaches[output] = inputs_of(window[i], output);
    }
  }
  const Axis& last = axes_.back();
  count = own.size() / (last.size * channels);
  cost = static_cast<int64_t>(std::min((taps / 2 + 1) * static_cast<double>(last.size * (channels + 8)), 1e15)) + 64;
  row_bytes_ = own.bytes() / count;
  image_bytes_ = other.bytes() / own.dims()[0];
  first_ = {.own = own.mutable_data(),
            .image = other.data(),
            .weights = weights ? weights.data() : nullptr,
            .reaches = std::span(reaches_).subspan(last.first_reach),
            .step = last.step,
            .tap_step = last.tap_step,
            .axis = window.back(),
            .channels = channels};
}

void WindowRows::each(int64_t begin, int64_t end, Visit visit) const {
  SmallVector<WindowRow::Line, 16> lines;
  WindowRow row = first_;
  for (row.index = begin; row.index < end; ++row.index) {
    lines = {{0, 0}};
    int64_t rest = row.index, pixel_stride = axes_.back().other_size, tap_stride = axes_.back().taps;
    for (int64_t i = axes_.size() - 2; i >= 0; --i) {
      const Axis& axis = axes_[i];
      const Reach& reach = reaches_[axis.first_reach + rest % axis.size];
      // The lines so far are repeated for each position, the first one last since it overwrites them.
      int64_t inner = lines.size();
      lines.resize(inner * reach.count);
      for (int64_t n = reach.count; n-- > 0;) {
        for (int64_t j = 0; j < inner; ++j) {
          lines[n * inner + j] = {lines[j].pixel + (reach.first + n * axis.step) * pixel_stride,
                                  lines[j].tap + (reach.tap + n * axis.tap_step) * tap_stride};
        }
      }
      rest /= axis.size;
      pixel_stride *= axis.other_size;
      tap_stride *= axis.taps;
    }
    row.own = static_cast<char*>(first_.own) + row.index * row_bytes_;
    row.image = static_cast<const char*>(first_.image) + rest * image_bytes_;
    row.lines = lines;
    visit(row);
  }
}

void WindowRows::share(Visit visit) const {
  parallel_for(count, cost, [&](int64_t begin, int64_t end) { each(begin, end, visit); });
}

}  // namespace ef::loops
