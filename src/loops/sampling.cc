// Samplers whose results share one stretch of the stream. Where TensorFlow's depend on its thread count, these are the
// ones that it gives with a single thread.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/host.h"
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/random.h"

namespace ef::loops {
namespace {

// Running sums of exp(logit), in which a logit that is not finite has no weight.
template <class T>
void accumulate_weights(double* sums, const T* logits, int64_t classes) {
  constexpr int kWays = 8;
  auto finite = [&](int64_t i) -> T { return std::abs(logits[i]) < INFINITY ? logits[i] : -INFINITY; };
  T tops[kWays];
  std::fill_n(tops, kWays, std::numeric_limits<T>::lowest());
  int64_t whole = classes / kWays * kWays;
  for (int64_t i = 0; i < whole; i += kWays) {
    for (int way = 0; way < kWays; ++way) tops[way] = std::max(tops[way], finite(i + way));
  }
  for (int64_t i = whole; i < classes; ++i) tops[0] = std::max(tops[0], finite(i));
  double top = std::ranges::max(tops);
  for (int64_t i = 0; i < classes; ++i) sums[i] = finite(i) - top;
  const void* operands[] = {sums};
  map_of(Formula::Exp, DType::Float64)(sums, operands, 0u, classes);
  std::partial_sum(sums, sums + classes, sums);
}

// How many of the sorted values are at most `target`. It does not branch on them, since no guess would be good.
int64_t count_up_to(const double* sorted, int64_t size, double target) {
  int64_t first = 0;
  for (; size > 1; size -= size / 2) first += (sorted[first + size / 2 - 1] <= target) * (size / 2);
  return first + (sorted[first] <= target);
}

// Robert's (1995) three kinds of proposal for a standard normal between `low` and `high`, where high >= 0.
template <class T>
class BoundedSampler {
 public:
  explicit BoundedSampler(Philox stream) : normals_(stream), uniforms_(stream) {}

  // Gives `take` each of `count` samples. What is left of the last block goes unused.
  template <class Take>
  void sample(T low, T high, int64_t count, const Take& take) {
    int64_t taken = 0, failures = 0;
    auto offer = [&](T z, bool accepted) {
      if (taken == count) return;
      if (accepted) take(taken++, z);
      failures = accepted ? 0 : failures + 1;
      if (failures > kMaxProposals)
        invalid("no sample could be found between {} and {} standard deviations", low, high);
      if (++offers_ % (1 << 20) == 0) check_interrupt();
    };
    auto done = [&] { return taken >= count; };
    if ((low < T(-1.3) && high >= 0) || (high > T(1.3) && low <= 0)) {
      while (!done()) {
        for (T z : std::span(normals_.at(block_++), kEach)) offer(z, z >= low && z <= high);
      }
      return;
    }
    T root = std::sqrt(low * low + 4), rate = (low + root) / 2;
    if (high - low < std::exp(T(0.5) + low * (low - root) / 4) / rate) {
      T nearest = std::max<T>(low, 0), z[kEach];
      while (!done()) {
        std::copy_n(uniforms_.at(block_++), kEach, z);
        const T* u = uniforms_.at(block_++);
        for (int i = 0; i < kEach; ++i) {
          z[i] = z[i] * (high - low) + low;
          offer(z[i], u[i] <= std::exp((nearest * nearest - z[i] * z[i]) / 2));
        }
      }
    }
    while (!done()) {
      const T* u = uniforms_.at(block_++);
      for (int i = 0; i < kEach; i += 2) {
        T z = low - std::log(u[i]) / rate, excess = low < rate ? rate - z : low - rate;
        offer(z, z < high && u[i + 1] <= std::exp(-excess * excess / 2));
      }
    }
  }

 private:
  static constexpr int kEach = 16 / sizeof(T);

  BlockReader<T, Draw::Normal> normals_;
  BlockReader<T, Draw::Uniform> uniforms_;
  uint64_t block_ = 0, offers_ = 0;
};

template <class T>
void fill_bounded_normal(const Tensor& result, Philox stream, const BoundedNormals& runs) {
  BoundedSampler<T> sampler(stream);
  for (int64_t run = 0; run < runs.means.size(); ++run) {
    T mean = runs.means.data<T>()[run], deviation = runs.deviations.data<T>()[run];
    T low = runs.lows.data<T>()[run], high = runs.highs.data<T>()[run];
    if (!(deviation > 0 && low < high) || (std::isinf(low) && std::isinf(high))) {
      invalid(
          "Invalid parameters: the deviation is {} and the bounds are [{}, {}], but the deviation must be positive, "
          "and the bounds in order with at least one finite",
          deviation, low, high);
    }
    if (std::isinf(low) || high < mean) {
      std::swap(low, high);
      deviation = -deviation;
    }
    T* out = result.mutable_data<T>() + run * runs.run_stride;
    int64_t count = std::min(runs.length, ceil_div(result.size() - run * runs.run_stride, runs.stride));
    sampler.sample((low - mean) / deviation, (high - mean) / deviation, count,
                   [&](int64_t i, T z) { out[i * runs.stride] = z * deviation + mean; });
  }
}

}  // namespace

void random_categorical(const Tensor& result, Philox stream, const Tensor& logits) {
  if (result.size() == 0) return;
  int64_t classes = logits.dims()[1], samples = result.dims()[1];
  // Each class replaces the uniform value that picks it.
  Tensor uniforms = result.view_as(DType::Float64, result.dims());
  random_uniform(uniforms, stream);
  parallel_for(logits.dims()[0], 20 * classes + 50 * samples, [&](int64_t begin, int64_t end) {
    Tensor room = Tensor::empty(DType::Float64, {classes});
    auto* sums = room.mutable_data<double>();
    for (int64_t row = begin; row < end; ++row) {
      dispatch<kFloat - kHalves>(
          logits.dtype(), [&]<class T>() { accumulate_weights(sums, logits.data<T>() + row * classes, classes); });
      for (int64_t i = row * samples; i < (row + 1) * samples; ++i) {
        result.mutable_data<int64_t>()[i] = count_up_to(sums, classes, uniforms.data<double>()[i] * sums[classes - 1]);
      }
    }
  });
}

Tensor random_permutation(Philox stream, int64_t count) {
  Tensor order = Tensor::empty(DType::Int64, {count}), bits = Tensor::empty(DType::UInt32, {count - 1});
  random_bits(bits, stream);
  auto* items = order.mutable_data<int64_t>();
  std::iota(items, items + count, int64_t{0});
  for (int64_t i = 0; i < count - 1; ++i) {
    std::swap(items[i],
              items[i + bits.data<uint32_t>()[i] % static_cast<uint32_t>(std::min<int64_t>(count - i, UINT32_MAX))]);
  }
  return order;
}

void random_bounded_normal(const Tensor& result, Philox stream, const BoundedNormals& runs) {
  dispatch<kFloat - kHalves>(result.dtype(), [&]<class T>() { fill_bounded_normal<T>(result, stream, runs); });
}

}  // namespace ef::loops
