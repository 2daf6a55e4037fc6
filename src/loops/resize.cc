#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/resize.cc"
#include <hwy/foreach_target.h>

#include <optional>

#include "core/allocator.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/resize.h"
#include "loops/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Pixels are read and written a whole vector at a time, so both rows need room for a vector after their end.
using NarrowTag = hn::CappedTag<float, 4>;
using FullTag = hn::ScalableTag<float>;

// Without fused multiply-add, the bits are TensorFlow's, which matters to programs that truncate them to bytes.
template <class Tag, class V>
HWY_INLINE V between(Tag tag, V low, V high, float weight) {
  return hn::Add(low, hn::Mul(hn::Sub(high, low), hn::Set(tag, weight)));
}

template <class Tag>
HWY_INLINE void blend_pixels(Tag tag, float* out, const float* row, Interpolations columns, int64_t channels) {
  for (const Interpolation& column : columns) {
    const float *left = row + column.low * channels, *right = row + column.high * channels;
    int64_t c = 0;
    do {
      hn::StoreU(between(tag, hn::LoadU(tag, left + c), hn::LoadU(tag, right + c), column.weight), tag, out + c);
    } while ((c += hn::Lanes(tag)) < channels);
    out += channels;
  }
}

void blend_columns(float* out, const float* row, Interpolations columns, int64_t channels) {
  channels <= 4 ? blend_pixels(NarrowTag(), out, row, columns, channels)
                : blend_pixels(FullTag(), out, row, columns, channels);
}

void blend_rows(float* out, const float* top, const float* bottom, float weight, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    store<float>(between(FullTag(), load(top + i).raw, load(bottom + i).raw, weight), out + i, count - i);
  }
}

template <class Tag>
HWY_INLINE void filter_pixels(Tag tag, float* out, const float* row, const Filter& columns, int64_t channels) {
  for (int64_t x = 0, width = columns.size(); x < width; ++x, out += channels) {
    auto taps = columns[x];
    for (int64_t c = 0; c < channels; c += hn::Lanes(tag)) {
      auto sum = hn::Zero(tag);
      for (auto [source, weight] : taps) {
        sum = hn::MulAdd(hn::LoadU(tag, row + source * channels + c), hn::Set(tag, weight), sum);
      }
      hn::StoreU(sum, tag, out + c);
    }
  }
}

void filter_columns(float* out, const float* row, const Filter& columns, int64_t channels) {
  channels <= 4 ? filter_pixels(NarrowTag(), out, row, columns, channels)
                : filter_pixels(FullTag(), out, row, columns, channels);
}

void add_row(float* sums, const float* row, float weight, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes<float>)
    store(mul_add(load(row + i), splat(weight), load(sums + i)), sums + i);
}

void spread_columns(float* row, const float* pixels, float weight, Interpolations columns, int64_t channels) {
  for (const Interpolation& column : columns) {
    float *left = row + column.low * channels, *right = row + column.high * channels;
    float to_left = weight * (1 - column.weight), to_right = weight * column.weight;
    int64_t c = 0;
    for (; c + kLanes<float> <= channels; c += kLanes<float>) {
      store(mul_add(load(pixels + c), splat(to_left), load(left + c)), left + c);
      store(mul_add(load(pixels + c), splat(to_right), load(right + c)), right + c);
    }
    for (; c < channels; ++c) {
      left[c] += pixels[c] * to_left;
      right[c] += pixels[c] * to_right;
    }
    pixels += channels;
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

HWY_EXPORT(blend_columns);
HWY_EXPORT(blend_rows);
HWY_EXPORT(filter_columns);
HWY_EXPORT(add_row);
HWY_EXPORT(spread_columns);

namespace {

constexpr int64_t kOverrun = 16;  // the widest vector

struct RowBuffer {
  explicit RowBuffer(int64_t size) : room(Tensor::zeros(DType::Float32, {size + kOverrun})) {}
  float* data() const { return room.mutable_data<float>(); }

  Tensor room;
};

// Gives the rows of a batch as floats that have room after them.
class RowReader {
 public:
  explicit RowReader(const Tensor& images) : length(images.dims()[2] * images.dims()[3]), images_(images) {}

  // Valid until the next call.
  const float* row(int64_t image, int64_t y) {
    int64_t first = (image * images_.dims()[1] + y) * length;
    bool floats = images_.dtype() == DType::Float32;
    if (floats && first + length + kOverrun <= images_.size()) return images_.data<float>() + first;
    if (!buffer_) buffer_.emplace(length);
    const void* from = images_.data() + first * size_of(images_.dtype());
    floats ? copy_elements(DType::Float32, buffer_->data(), from, length)
           : cast_map(images_.dtype(), DType::Float32)(buffer_->data(), &from, 0u, length);
    return buffer_->data();
  }

  const int64_t length;

 private:
  const Tensor& images_;
  std::optional<RowBuffer> buffer_;
};

// Each input row is blended along its columns once, and kept while the output rows need it.
void interpolate_bilinear(float* out, const Tensor& input, int64_t image, Interpolations rows, Interpolations columns) {
  int64_t channels = input.dims()[3], length = std::ssize(columns) * channels, held[2] = {-1, -1};
  RowReader reader(input);
  RowBuffer buffers[2] = {RowBuffer(length), RowBuffer(length)};
  auto blended = [&](int64_t y) {  // a row and its neighbour never share a buffer
    if (std::exchange(held[y % 2], y) != y) {
      HWY_DYNAMIC_DISPATCH(blend_columns)(buffers[y % 2].data(), reader.row(image, y), columns, channels);
    }
    return buffers[y % 2].data();
  };
  for (const Interpolation& row : rows) {
    HWY_DYNAMIC_DISPATCH(blend_rows)(out, blended(row.low), blended(row.high), row.weight, length);
    out += length;
  }
}

// The common sizes of pixel get loops of their own.
template <int64_t... kSizes>
void pick_pixels(char* out, const char* row, Interpolations columns, int64_t pixel) {
  auto pick = [&](auto size) {
    for (const Interpolation& column : columns)
      std::memcpy(std::exchange(out, out + size), row + column.low * size, size);
    return true;
  };
  if (!((pixel == kSizes && pick(std::integral_constant<int64_t, kSizes>())) || ...)) pick(pixel);
}

void interpolate_nearest(char* out, const Tensor& input, int64_t image, Interpolations rows, Interpolations columns) {
  int64_t pixel = input.dims()[3] * size_of(input.dtype()), length = std::ssize(columns) * pixel, previous = -1;
  for (const Interpolation& row : rows) {
    if (std::exchange(previous, row.low) == row.low) {
      std::memcpy(out, out - length, length);
    } else {
      const char* from = input.data() + (image * input.dims()[1] + row.low) * input.dims()[2] * pixel;
      pick_pixels<1, 2, 3, 4, 6, 8, 12, 16>(out, from, columns, pixel);
    }
    out += length;
  }
}

}  // namespace

void interpolate(Blend blend, void* out, const Tensor& input, int64_t image, Interpolations rows,
                 Interpolations columns) {
  choose_target();
  blend == Blend::Nearest ? interpolate_nearest(static_cast<char*>(out), input, image, rows, columns)
                          : interpolate_bilinear(static_cast<float*>(out), input, image, rows, columns);
}

void resize(Blend blend, const Tensor& output, const Tensor& input, Interpolations rows, Interpolations columns) {
  int64_t height = std::ssize(rows), length = std::ssize(columns) * input.dims()[3];
  parallel_for(output.size() / length, length + 8 * std::ssize(columns), [&](int64_t begin, int64_t end) {
    while (begin < end) {
      int64_t count = std::min(end - begin, height - begin % height);
      interpolate(blend, output.mutable_data() + begin * length * size_of(output.dtype()), input, begin / height,
                  rows.subspan(begin % height, count), columns);
      begin += count;
    }
  });
}

void spread_row(const Tensor& sums, int64_t image, const float* pixels, Interpolation row, Interpolations columns) {
  choose_target();
  const Dims& dims = sums.dims();
  auto add = [&](int64_t y, float weight) {
    float* to = sums.mutable_data<float>() + (image * dims[1] + y) * dims[2] * dims[3];
    HWY_DYNAMIC_DISPATCH(spread_columns)(to, pixels, weight, columns, dims[3]);
  };
  add(row.low, 1 - row.weight);
  if (row.weight != 0) add(row.high, row.weight);
}

Filter::Filter(int64_t positions, int64_t taps_each) {
  check_room(multiply_sizes(positions, taps_each + 1), sizeof(Tap));
  taps.reserve(positions * taps_each);
  starts.reserve(positions + 1);
}

void Filter::end_normalized() {
  std::span<Tap> added(taps.data() + starts.back(), taps.data() + taps.size());
  float total = 0;
  for (const Tap& tap : added) total += tap.weight;
  float scale = std::abs(total) >= 1000 * std::numeric_limits<float>::min() ? 1 / total : 0;
  for (Tap& tap : added) tap.weight *= scale;
  end_position();
}

Filter Filter::transposed(int64_t sources) const {
  Filter result(sources, ceil_div(std::ssize(taps), sources) + 1);
  result.starts.resize(sources + 1);
  result.taps.resize(taps.size());
  for (const Tap& tap : taps) ++result.starts[tap.source + 1];
  for (int64_t i = 0; i < sources; ++i) result.starts[i + 1] += result.starts[i];
  std::vector<int64_t> next = result.starts;
  for (int64_t i = 0; i < size(); ++i) {
    for (const Tap& tap : (*this)[i]) result.taps[next[tap.source]++] = {i, tap.weight};
  }
  return result;
}

void resample(const Tensor& output, const Tensor& input, const Filter& rows, const Filter& columns) {
  choose_target();
  int64_t channels = input.dims()[3], length = columns.size() * channels;
  int64_t cost = ceil_div(std::ssize(rows.taps), rows.size()) * input.dims()[2] * channels +
                 std::ssize(columns.taps) * std::max<int64_t>(channels, 8) + length;
  parallel_for(output.size() / length, cost, [&](int64_t begin, int64_t end) {
    RowReader reader(input);
    RowBuffer sums(reader.length), filtered(length);
    for (int64_t i = begin; i < end; ++i) {
      std::fill_n(sums.data(), reader.length, 0);
      for (auto [source, weight] : rows[i % rows.size()]) {
        HWY_DYNAMIC_DISPATCH(add_row)(sums.data(), reader.row(i / rows.size(), source), weight, reader.length);
      }
      HWY_DYNAMIC_DISPATCH(filter_columns)(filtered.data(), sums.data(), columns, channels);
      std::copy_n(filtered.data(), length, output.mutable_data<float>() + i * length);
    }
  });
}

}  // namespace ef::loops
#endif
