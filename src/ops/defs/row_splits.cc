#include "ops/defs/row_splits.h"

#include <algorithm>
#include <numeric>

#include "loops/elementwise.h"

namespace ef {

Tensor checked_splits(const Site& site, const Input& splits, int64_t items, int64_t index) {
  Tensor wide = loops::cast(site.input(splits, index), DType::Int64);
  std::span at(wide.data<int64_t>(), wide.size());
  if (at.empty() || at[0] != 0) site.fail(splits, "must begin with 0");
  if (auto fall = std::ranges::is_sorted_until(at); fall != at.end())
    site.fail(splits, "must not decrease, but {} follows {}", *fall, fall[-1]);
  if (items != kUnknown && at.back() != items)
    site.fail(splits, "ends with {}, but there are {} values", at.back(), items);
  return wide;
}

Grouping::Grouping(const int64_t* keys, int64_t stride, int64_t items, int64_t rows, std::string_view what)
    : starts_(Tensor::zeros(DType::Int64, {add_sizes(rows, 2)})) {
  auto* starts = starts_.mutable_data<int64_t>();
  bool sorted = true;
  for (int64_t i = 0, last = 0; i < items; ++i) {
    int64_t row = keys[i * stride];
    if (row < 0 || row >= rows) invalid("{}[{}] names row {}, which is not in [0, {})", what, i, row, rows);
    sorted &= row >= std::exchange(last, row);
    starts[row + 1] = i + 1;
  }
  if (sorted) {  // Each row that has items now has its end.
    for (int64_t row = 1, end = 0; row <= rows; ++row) starts[row] = end = std::max(end, starts[row]);
    return;
  }
  // Counts are kept two places on, so that placing the items leaves each row's start in its own place.
  std::fill_n(starts, rows + 2, 0);
  for (int64_t i = 0; i < items; ++i) ++starts[keys[i * stride] + 2];
  std::partial_sum(starts, starts + rows + 2, starts);
  order_ = Tensor::empty(DType::Int64, {items});
  for (int64_t i = 0; i < items; ++i) order_.mutable_data<int64_t>()[starts[keys[i * stride] + 1]++] = i;
}

Tensor narrowed_splits(const Tensor& splits, DType dtype) {
  if (dtype == DType::Int64) return splits;
  return Tensor::of_ints(dtype, splits.dims(), std::span(splits.data<int64_t>(), splits.size()));
}

}  // namespace ef
