#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/cross_entropy.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/cross_entropy.h"
#include "loops/math-inl.h"

#ifndef EF_LOOPS_CROSS_ENTROPY_ONCE
#define EF_LOOPS_CROSS_ENTROPY_ONCE
namespace ef::loops {
struct CrossEntropyTable {
  void (*loops[kDTypeCount])(const Tensor& loss, const Tensor& backprop, const Tensor& logits, const Tensor& labels,
                             int64_t begin, int64_t end);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T>
HWY_INLINE Pack<T> first_lanes(Pack<T> x, int64_t count, Pack<T> others) {
  return count >= kLanes<T> ? x : select(PackMask<T>{hn::FirstN(hn::ScalableTag<T>(), count)}, x, others);
}

// A NaN may be missed here, but reaches the results through its own exponential.
template <class T>
HWY_INLINE T greatest(const T* row, int64_t length) {
  Pack<T> best(-kInfinity);
  for (int64_t i = 0; i < length; i += kLanes<T>) {
    best = hn::Max(best.raw, first_lanes(load(row + i, length - i), length - i, best).raw);
  }
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<T>(), best.raw));
}

// Long rows are summed in blocks, whose totals meet in double precision.
template <class T>
inline constexpr int64_t kBlock = 64 * kLanes<T>;

// Writes exp(row - shift), and gives its sum.
template <class T>
HWY_INLINE T exponentials(T* out, const T* row, int64_t length, T shift) {
  double total = 0;
  for (int64_t start = 0; start < length; start += kBlock<T>) {
    Pack<T> sum(0);
    for (int64_t i = start, end = std::min(start + kBlock<T>, length); i < end; i += kLanes<T>) {
      Pack<T> power = exp(first_lanes(load(row + i, end - i) - splat(shift), end - i, Pack<T>(0)));
      store(power, out + i, end - i);
      sum = sum + first_lanes(power, end - i, Pack<T>(0));
    }
    total += sum_of_lanes(sum);
  }
  return static_cast<T>(total);
}

// Turns exponentials into the softmax less the labels, and gives the loss.
template <class T>
HWY_INLINE T against_labels(T* out, const T* row, const T* labels, int64_t length, T shift, T sum) {
  const Pack<T> scale = splat(1 / sum), log_sum = splat(std::log(sum));
  double total = 0;
  for (int64_t start = 0; start < length; start += kBlock<T>) {
    Pack<T> loss(0);
    for (int64_t i = start, end = std::min(start + kBlock<T>, length); i < end; i += kLanes<T>) {
      Pack<T> label = load(labels + i, end - i), surprise = log_sum - (load(row + i, end - i) - splat(shift));
      loss = mul_add(label, first_lanes(surprise, end - i, Pack<T>(0)), loss);
      store(load(out + i, end - i) * scale - label, out + i, end - i);
    }
    total += sum_of_lanes(loss);
  }
  return static_cast<T>(total);
}

template <class T>
HWY_INLINE T against_class(T* out, const T* row, int64_t label, int64_t length, T shift, T sum) {
  const T scale = 1 / sum, own = out[label] * scale - 1;
  for (int64_t i = 0; i < length; i += kLanes<T>) store(load(out + i, length - i) * splat(scale), out + i, length - i);
  out[label] = own;
  return std::log(sum) - (row[label] - shift);
}

template <class T>
void cross_entropy_rows(const Tensor& loss, const Tensor& backprop, const Tensor& logits, const Tensor& labels,
                        int64_t begin, int64_t end) {
  // Each stage takes several short rows, since a load that follows a masked store too closely has to wait for it.
  constexpr int64_t kRows = 16;
  const int64_t length = logits.dims()[1], group = length < 256 ? kRows : 1;
  const bool sparse = labels.dtype() == DType::Int64;
  const T* in = logits.data<T>();
  T *out = backprop.mutable_data<T>(), *losses = loss.mutable_data<T>(), shifts[kRows], sums[kRows];
  for (int64_t first = begin; first < end; first += group) {
    const int64_t count = std::min(group, end - first);
    for (int64_t i = 0, at = first * length; i < count; ++i, at += length) shifts[i] = greatest(in + at, length);
    for (int64_t i = 0, at = first * length; i < count; ++i, at += length) {
      sums[i] = exponentials(out + at, in + at, length, shifts[i]);
    }
    for (int64_t i = 0, at = first * length; i < count; ++i, at += length) {
      losses[first + i] =
          sparse ? against_class(out + at, in + at, labels.data<int64_t>()[first + i], length, shifts[i], sums[i])
                 : against_labels(out + at, in + at, labels.data<T>() + at, length, shifts[i], sums[i]);
    }
  }
}

void add_cross_entropies(CrossEntropyTable& table) {
  for_each_type<kSimdFloats>([&]<class T>() { table.loops[static_cast<int>(dtype_of<T>)] = cross_entropy_rows<T>; });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(CrossEntropyTable, add_cross_entropies)

void cross_entropy(const Tensor& loss, const Tensor& backprop, const Tensor& logits, const Tensor& labels) {
  auto loop = loop_for(logits.dtype(), loop_table().loops);
  parallel_for(loss.size(), 6 * logits.dims()[1] + 150,
               [&](int64_t begin, int64_t end) { loop(loss, backprop, logits, labels, begin, end); });
}

}  // namespace ef::loops
#endif
