#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/sparse.cc"
#include "loops/sparse.h"

#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/simd-inl.h"

#ifndef EF_LOOPS_SPARSE_ONCE
#define EF_LOOPS_SPARSE_ONCE
namespace ef::loops {
struct SparseTable {
  void (*products[kDTypeCount])(const Tensor&, const SparseRows&, const Tensor&, int64_t begin, int64_t end);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Computes kVectors vectors of a row of the product, whose sums stay in registers. Each has `count` lanes.
template <class T, int kVectors>
HWY_INLINE void product_strip(T* out, const SparseRows& left, int64_t row, const T* right, int64_t width,
                              int64_t count = kLanes<T>) {
  Wide<T> sums[kVectors];
  for (auto& sum : sums) sum = splat<T>(0);
  for (int64_t at = left.starts[row]; at < left.starts[row + 1]; ++at) {
    int64_t entry = left.order ? left.order[at] : at;
    Wide<T> scale = splat(left.values.data<T>()[entry]);
    const T* strip = right + left.columns[2 * entry] * width;
    for (int i = 0; i < kVectors; ++i) sums[i] = mul_add(scale, load(strip + i * kLanes<T>, count), sums[i]);
  }
  for (int i = 0; i < kVectors; ++i) store<T>(sums[i], out + i * kLanes<T>, count);
}

template <class T>
void product_rows(const Tensor& product, const SparseRows& left, const Tensor& right, int64_t begin, int64_t end) {
  constexpr int kVectors = 4;
  int64_t width = product.dims()[1];
  for (int64_t row = begin; row < end; ++row) {
    T* out = product.mutable_data<T>() + row * width;
    int64_t column = 0;
    for (; column + kVectors * kLanes<T> <= width; column += kVectors * kLanes<T>)
      product_strip<T, kVectors>(out + column, left, row, right.data<T>() + column, width);
    for (; column < width; column += kLanes<T>)
      product_strip<T, 1>(out + column, left, row, right.data<T>() + column, width, width - column);
  }
}

void add_sparse_products(SparseTable& table) {
  for_each_type<kSparseProductTypes & kCompiledHere>(
      [&]<class T>() { table.products[static_cast<int>(dtype_of<T>)] = product_rows<T>; });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(SparseTable, add_sparse_products)

void sparse_product(const Tensor& product, const SparseRows& left, const Tensor& right) {
  int64_t rows = product.dims()[0], width = product.dims()[1];
  auto loop = loop_for(product.dtype(), loop_table().products);
  parallel_for(rows, (left.values.size() / rows + 1) * (width / 2 + 8),
               [&](int64_t begin, int64_t end) { loop(product, left, right, begin, end); });
}

}  // namespace ef::loops
#endif
