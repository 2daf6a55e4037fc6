// The transposes of mean pooling and of the depthwise convolution. Each result is summed in registers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/pool_backward.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/reduce.h"
#include "loops/simd-inl.h"
#include "loops/window_rows.h"

#ifndef EF_LOOPS_POOL_BACKWARD_ONCE
#define EF_LOOPS_POOL_BACKWARD_ONCE
namespace ef::loops {
struct PoolBackwardTable {
  RowLoop plain[kDTypeCount], weighted[kDTypeCount];
  void (*to_weights[kDTypeCount])(const WindowRow&, void* sums);
  void (*neighbours[kDTypeCount])(void* sums, const void* bordered, int64_t length, int64_t taps);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

#define EF_EACH_VECTOR _Pragma("GCC unroll 4") for (int v = 0; v < kVectors; ++v)

// Covers the channels with calls of `Block::run<kVectors>(args..., channel, lanes in each vector)`.
template <class Block, class T, class... Args>
HWY_INLINE void in_blocks(int64_t channels, const Args&... args) {
  constexpr int64_t kStep = kLanes<T>;
  int64_t channel = 0;
  for (; channel + 4 * kStep <= channels; channel += 4 * kStep) Block::template run<4>(args..., channel, kStep);
  if (channel + 2 * kStep <= channels) {
    Block::template run<2>(args..., std::exchange(channel, channel + 2 * kStep), kStep);
  }
  for (; channel < channels; channel += kStep) Block::template run<1>(args..., channel, channels - channel);
}

template <class T, bool kWeighted>
struct InputPixel {
  template <int kVectors>
  HWY_INLINE static void run(const WindowRow& row, const Reach& reach, T* out, int64_t channel, int64_t count) {
    const int64_t channels = row.channels, step = row.step * channels, tap_step = row.tap_step * channels;
    const T *image = static_cast<const T*>(row.image), *weights = static_cast<const T*>(row.weights);
    Pack<T> sums[kVectors];
    EF_EACH_VECTOR sums[v] = Pack<T>(0);
    for (const WindowRow::Line& line : row.lines) {
      int64_t at = (line.pixel + reach.first) * channels + channel, tap = (line.tap + reach.tap) * channels + channel;
      for (int64_t left = reach.count; left > 0; --left, at += step, tap += tap_step) {
        EF_EACH_VECTOR {
          Pack<T> value = load(image + at + v * kLanes<T>, count);
          sums[v] = kWeighted ? mul_add(value, load(weights + tap + v * kLanes<T>, count), sums[v]) : sums[v] + value;
        }
      }
    }
    EF_EACH_VECTOR store(sums[v], out + channel + v * kLanes<T>, count);
  }
};

template <class T, bool kWeighted>
void input_row(const WindowRow& given) {
  const WindowRow row = given;  // a copy cannot alias the results, so it stays in registers
  T* out = static_cast<T*>(row.own);
  for (const Reach reach : row.reaches) {
    in_blocks<InputPixel<T, kWeighted>, T>(row.channels, row, reach, out);
    out += row.channels;
  }
}

// One weight's products along a row.
template <class T>
struct WeightRun {
  template <int kVectors>
  HWY_INLINE static void run(const WeightRun& self, int64_t channel, int64_t count) {
    const T *x = self.inputs + channel, *dy = self.outputs + channel;
    T* out = self.sums + channel;
    Pack<T> totals[kVectors];
    EF_EACH_VECTOR totals[v] = Pack<T>(0);
    for (int64_t left = self.pixels; left > 0; --left, x += self.input_step, dy += self.output_step) {
      EF_EACH_VECTOR totals[v] = mul_add(load(x + v * kLanes<T>, count), load(dy + v * kLanes<T>, count), totals[v]);
    }
    EF_EACH_VECTOR store(totals[v] + load(out + v * kLanes<T>, count), out + v * kLanes<T>, count);
  }

  T* sums;
  const T *inputs, *outputs;
  int64_t pixels, input_step, output_step;
};

template <class T>
void add_row_to_weights(const WindowRow& row, void* sums) {
  const WindowAxis& axis = row.axis;
  const int64_t channels = row.channels;
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    int64_t origin = tap * axis.dilation - axis.before, begin = std::max<int64_t>(ceil_div(-origin, axis.stride), 0);
    int64_t end = std::min(ceil_div(axis.input - origin, axis.stride), axis.output);
    if (begin >= end) continue;
    for (const WindowRow::Line& line : row.lines) {
      WeightRun<T> run{static_cast<T*>(sums) + (line.tap + tap) * channels,
                       static_cast<const T*>(row.image) + (line.pixel + origin + begin * axis.stride) * channels,
                       static_cast<const T*>(row.own) + begin * channels,
                       end - begin,
                       axis.stride * channels,
                       channels};
      in_blocks<WeightRun<T>, T>(channels, run);
    }
  }
}

template <class T>
struct Neighbours {
  template <int kVectors>
  HWY_INLINE static void run(T* out, const T* bordered, int64_t taps, int64_t channel, int64_t count) {
    Pack<T> sums[kVectors];
    EF_EACH_VECTOR sums[v] = Pack<T>(0);
    for (int64_t at = channel; at < channel + taps; ++at) {
      EF_EACH_VECTOR sums[v] = sums[v] + load(bordered + at + v * kLanes<T>, count);
    }
    EF_EACH_VECTOR store(sums[v], out + channel + v * kLanes<T>, count);
  }
  static void row(void* sums, const void* bordered, int64_t length, int64_t taps) {
    in_blocks<Neighbours, T>(length, static_cast<T*>(sums), static_cast<const T*>(bordered), taps);
  }
};

void add_backward_pools(PoolBackwardTable& table) {
  for_each_type<kSimdFloats>([&]<class T>() {
    constexpr int kType = static_cast<int>(dtype_of<T>);
    table.plain[kType] = input_row<T, false>;
    table.weighted[kType] = input_row<T, true>;
    table.to_weights[kType] = add_row_to_weights<T>;
    table.neighbours[kType] = Neighbours<T>::row;
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(PoolBackwardTable, add_backward_pools)

namespace {

// Divides each output by the number of inputs in its window.
Tensor shares_of(const Tensor& output, const Tensor& input, const Window& window) {
  if (output.size() == 0) return output;
  Tensor counts = Tensor::empty(DType::Int64, output.dims().with(0, 1).with(output.rank() - 1, 1));
  WindowRows(WindowRows::Of::Outputs, counts, input, window, {}).share([](const WindowRow& row) {
    auto* count = static_cast<int64_t*>(row.own);
    for (const Reach& reach : row.reaches) *count++ = reach.count * std::ssize(row.lines);
  });
  return evaluate(Formula::Div, {output, cast(counts, output.dtype())});
}

}  // namespace

void pool_to_input(const Tensor& input, const Tensor& output, const Window& window, const Tensor& weights) {
  if (input.size() == 0) return;
  RowLoop loop = loop_for(input.dtype(), weights ? loop_table().weighted : loop_table().plain);
  Tensor source = weights ? output : shares_of(output, input, window);
  WindowRows(WindowRows::Of::Inputs, input, source, window, weights).share([&](const WindowRow& row) { loop(row); });
}

void pool_to_weights(const Tensor& weights, const Tensor& input, const Tensor& output, const Window& window) {
  auto loop = loop_for(input.dtype(), loop_table().to_weights);
  WindowRows rows(WindowRows::Of::Outputs, output, input, window, {});
  // Each part of the rows has its own sums. The shapes alone decide the parts.
  int64_t rows_each = ceil_div(rows.count, std::clamp<int64_t>(output.size() / weights.size() / 16, 1, 64));
  int64_t parts = ceil_div(rows.count, rows_each);
  Tensor sums = Tensor::zeros(weights.dtype(), {parts, weights.size()});
  parallel_for(parts, rows_each * rows.cost, [&](int64_t begin, int64_t end) {
    rows.each(begin * rows_each, std::min(end * rows_each, rows.count),
              [&](const WindowRow& row) { loop(row, sums.mutable_data() + row.index / rows_each * weights.bytes()); });
  });
  std::memcpy(weights.mutable_data(), reduce(Formula::Add, sums, {1, 0}, weights.dims()).data(), weights.bytes());
}

void sum_neighbours(const Tensor& output, const Tensor& input, int64_t radius) {
  if (input.size() == 0) return;
  auto loop = loop_for(input.dtype(), loop_table().neighbours);
  int64_t length = input.dims().back(), width = size_of(input.dtype()), row_bytes = length * width;
  int64_t border = std::min(radius, length - 1), spaced = length + border;
  int64_t block = std::max<int64_t>(1024 / spaced, 1), rows = input.size() / length;
  parallel_for(rows, (length + 16) * (border + 1), [&](int64_t begin, int64_t end) {
    // Several rows are copied at once, with zeros between them, so that loads do not wait for the stores.
    Tensor bordered = Tensor::zeros(input.dtype(), {std::min(block, end - begin) * spaced + border});
    for (int64_t first = begin; first < end; first += block) {
      int64_t count = std::min(block, end - first);
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(bordered.mutable_data() + (i * spaced + border) * width, input.data() + (first + i) * row_bytes,
                    row_bytes);
      }
      for (int64_t i = 0; i < count; ++i) {
        loop(output.mutable_data() + (first + i) * row_bytes, bordered.data() + i * spaced * width, length,
             2 * border + 1);
      }
    }
  });
}

}  // namespace ef::loops
#endif
