#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/row_updates.cc"
#include <hwy/foreach_target.h>

#include "loops/row_updates.h"
#include "loops/simd-inl.h"

#ifndef EF_LOOPS_ROW_UPDATES_ONCE
#define EF_LOOPS_ROW_UPDATES_ONCE
namespace ef::loops {
struct RowUpdateTable {
  RowUpdates updates[kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

#define EF_UNROLLED _Pragma("GCC unroll 4")

// Throughout, R is a real type and an element is kParts of them: two if it is complex.
constexpr int64_t kPanelDepth = 256;

template <class R>
HWY_INLINE Pack<R> alternate(R even, R odd) {
  return hn::OddEven(splat(odd).raw, splat(even).raw);
}

template <class R>
HWY_INLINE Pack<R> swap_parts(Pack<R> z) {
  if constexpr (sizeof(R) == 4) {
    return hn::Shuffle2301(z.raw);
  } else {
    return hn::Shuffle01(z.raw);
  }
}

template <class R>
HWY_INLINE Pack<R> times_i(Pack<R> z) {
  return swap_parts(z) * alternate<R>(-1, 1);
}

enum class Store { Assign, Add, Subtract };

// `width` reals, at most two vectors, of each of kRows rows.
template <class R, int kParts, int kRows, int kVectors>
HWY_NOINLINE void product_tile(R* result, int64_t result_stride, const R* left, int64_t left_stride, const R* right,
                               int64_t right_stride, int64_t width, int64_t depth, Store mode) {
  Pack<R> sums[kRows][kParts][kVectors];
  EF_UNROLLED for (auto& row : sums) {
    EF_UNROLLED for (auto& part : row) { EF_UNROLLED for (auto& sum : part) sum = Pack<R>(0); }
  }
  auto count = [&](int v) { return v + 1 < kVectors ? kLanes<R> : width - v * kLanes<R>; };
  for (int64_t k = 0; k < depth; ++k, left += kParts, right += right_stride) {
    EF_UNROLLED for (int v = 0; v < kVectors; ++v) {
      Pack<R> values = load(right + v * kLanes<R>, count(v));
      EF_UNROLLED for (int r = 0; r < kRows; ++r) {
        EF_UNROLLED for (int p = 0; p < kParts; ++p) {
          sums[r][p][v] = mul_add(splat(left[r * left_stride + p]), values, sums[r][p][v]);
        }
      }
    }
  }
  EF_UNROLLED for (int r = 0; r < kRows; ++r) {
    EF_UNROLLED for (int v = 0; v < kVectors; ++v) {
      Pack<R> sum = sums[r][0][v];
      if constexpr (kParts == 2) sum = sum + times_i(sums[r][1][v]);
      R* out = result + r * result_stride + v * kLanes<R>;
      if (mode != Store::Assign) sum = load(out, count(v)) + (mode == Store::Add ? sum : -sum);
      store(sum, out, count(v));
    }
  }
}

template <class R, int kParts>
void product(const BlockProduct& work) {
  constexpr int kRows = 4 / kParts;
  constexpr int64_t kWidth = 2 * kLanes<R>;
  const int64_t result_stride = work.result_stride * kParts, left_stride = work.left_stride * kParts;
  R packed[kPanelDepth * kWidth];
  for (int64_t k = 0; k < work.depth; k += kPanelDepth) {
    Store mode = !work.assign ? Store::Subtract : k == 0 ? Store::Assign : Store::Add;
    for (int64_t column = 0; column < work.columns * kParts; column += kWidth) {
      int64_t depth = std::min(kPanelDepth, work.depth - k), width = std::min(kWidth, work.columns * kParts - column);
      int64_t stride = work.right_stride * kParts;
      const R* right = static_cast<const R*>(work.right) + k * stride + column;
      if (work.rows > 8 && width == kWidth) {  // the rows of a wide matrix would evict each other from the cache
        for (int64_t i = 0; i < depth; ++i) std::memcpy(packed + i * kWidth, right + i * stride, sizeof(R) * kWidth);
        right = packed;
        stride = kWidth;
      }
      auto many = width > kLanes<R> ? product_tile<R, kParts, kRows, 2> : product_tile<R, kParts, kRows, 1>;
      auto one = width > kLanes<R> ? product_tile<R, kParts, 1, 2> : product_tile<R, kParts, 1, 1>;
      for (int64_t row = 0; row < work.rows;) {
        bool whole = row + kRows <= work.rows;
        (whole ? many : one)(static_cast<R*>(work.result) + row * result_stride + column, result_stride,
                             static_cast<const R*>(work.left) + row * left_stride + k * kParts, left_stride, right,
                             stride, width, depth, mode);
        row += whole ? kRows : 1;
      }
    }
  }
}

template <class R, int kParts>
void dot(void* sum, const void* x, const void* y, int64_t count) {
  const R *a = static_cast<const R*>(x), *b = static_cast<const R*>(y);
  Pack<R> straight[2] = {Pack<R>(0), Pack<R>(0)}, crossed[2] = {Pack<R>(0), Pack<R>(0)};
  auto add = [&](int chain, int64_t at, int64_t lanes) HWY_ATTR {
    Pack<R> u = load(a + at, lanes), v = load(b + at, lanes);
    straight[chain] = mul_add(u, v, straight[chain]);
    if constexpr (kParts == 2) crossed[chain] = mul_add(u, swap_parts(v), crossed[chain]);
  };
  int64_t at = 0, end = count * kParts;
  for (; at + 2 * kLanes<R> <= end; at += 2 * kLanes<R>) add(0, at, kLanes<R>), add(1, at + kLanes<R>, kLanes<R>);
  for (; at < end; at += kLanes<R>) add(0, at, end - at);
  R* out = static_cast<R*>(sum);
  out[0] = sum_of_lanes((straight[0] + straight[1]) * alternate<R>(1, kParts == 2 ? -1 : 1));
  if constexpr (kParts == 2) out[1] = sum_of_lanes(crossed[0] + crossed[1]);
}

template <class R, int kParts>
void subtract_scaled(void* y, const void* scale, const void* x, int64_t count) {
  const R *factor = static_cast<const R*>(scale), *from = static_cast<const R*>(x);
  R* to = static_cast<R*>(y);
  const Pack<R> real = splat(-factor[0]), imaginary = alternate(factor[kParts - 1], -factor[kParts - 1]);
  auto update = [&](int64_t at, int64_t lanes) HWY_ATTR {
    Pack<R> values = load(from + at, lanes), result = mul_add(real, values, load(to + at, lanes));
    if constexpr (kParts == 2) result = mul_add(imaginary, swap_parts(values), result);
    store(result, to + at, lanes);
  };
  int64_t at = 0, end = count * kParts;
  for (; at + kLanes<R> <= end; at += kLanes<R>) update(at, kLanes<R>);
  if (at < end) update(at, end - at);
}

template <class R>
void rotate(void* x, void* y, const void* c, const void* s, int64_t count) {
  R *first = static_cast<R*>(x), *second = static_cast<R*>(y);
  const R* sine = static_cast<const R*>(s);
  const Pack<R> cosine = splat(*static_cast<const R*>(c)), real = splat(sine[0]),
                imaginary = alternate(-sine[1], sine[1]);
  for (int64_t at = 0, end = 2 * count; at < end; at += kLanes<R>) {
    Pack<R> a = load(first + at, end - at), b = load(second + at, end - at);
    store(mul_add(cosine, a, mul_add(real, b, imaginary * swap_parts(b))), first + at, end - at);
    store(mul_add(cosine, b, mul_add(-real, a, imaginary * swap_parts(a))), second + at, end - at);
  }
}

void add_row_updates(RowUpdateTable& table) {
  for_each_type<kSimdFloats>([&]<class R>() {
    table.updates[static_cast<int>(dtype_of<R>)] = {product<R, 1>, dot<R, 1>, subtract_scaled<R, 1>};
    table.updates[static_cast<int>(dtype_of<std::complex<R>>)] = {product<R, 2>, dot<R, 2>, subtract_scaled<R, 2>,
                                                                  rotate<R>};
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(RowUpdateTable, add_row_updates)

const RowUpdates& row_updates_for(DType dtype) { return loop_for(dtype, loop_table().updates); }

}  // namespace ef::loops
#endif
