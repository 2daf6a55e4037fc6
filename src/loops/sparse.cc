#include "loops/sparse.h"

#include <algorithm>

#include "core/scalar.h"
#include "core/thread_pool.h"

namespace ef::loops {
namespace {

// Computes a row from `column` on, in strips narrow enough for their sums to stay in registers.
template <class T, int64_t kStrip>
void product_row(T* sums_out, const SparseRows& left, int64_t row, const T* right, int64_t width, int64_t column) {
  const T* values = left.values.data<T>();
  for (; column + kStrip <= width; column += kStrip) {
    T sums[kStrip] = {};
    for (int64_t at = left.starts[row]; at < left.starts[row + 1]; ++at) {
      int64_t entry = left.order[at];
      const T scale = values[entry], *strip = right + left.columns[2 * entry] * width + column;
      for (int64_t i = 0; i < kStrip; ++i) sums[i] += scale * strip[i];
    }
    std::copy_n(sums, kStrip, sums_out + column);
  }
  if constexpr (kStrip > 1) product_row<T, (kStrip + 3) / 4>(sums_out, left, row, right, width, column);
}

}  // namespace

void sparse_product(const Tensor& product, const SparseRows& left, const Tensor& right) {
  int64_t rows = product.dims()[0], width = product.dims()[1];
  dispatch<kSparseProductTypes>(product.dtype(), [&]<class T>() {
    parallel_for(rows, (left.values.size() / rows + 1) * (width + 8), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        product_row<T, 128 / sizeof(T)>(product.mutable_data<T>() + row * width, left, row, right.data<T>(), width, 0);
    });
  });
}

}  // namespace ef::loops
