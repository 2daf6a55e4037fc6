#include "ops/defs/sparse_entries.h"

#include <algorithm>
#include <numeric>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/row_splits.h"

namespace ef {

Dims entries_shape(const Contract& c, const Input& indices, const Input& values, const Input& shape) {
  return c.require(indices, c.with_rank(values, 1) + c.with_rank(shape, 1));
}

void check_inside(const Tensor& indices, const Tensor& shape) {
  Ints sizes = shape.ints();
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    invalid("a sparse tensor has shape {}, but sizes must be >= 0", sizes);
  const auto* index = indices.data<int64_t>();
  for (int64_t at = 0, rank = sizes.size(), end = indices.size(); at < end; at += rank) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (static_cast<uint64_t>(index[at + axis]) < static_cast<uint64_t>(sizes[axis])) continue;
      invalid("indices[{}] = {} is out of bounds for shape {}", at / rank, Ints(std::span(index + at, rank)), sizes);
    }
  }
}

Tensor row_major_order(const Tensor& indices) {
  int64_t count = indices.dims()[0], rank = indices.dims()[1];
  const auto* index = indices.data<int64_t>();
  auto before = [index, rank](int64_t a, int64_t b) {
    bool less = false;  // worked out without branches, since where two entries first differ cannot be predicted
    for (const int64_t *first = index + a * rank, *x = first + rank, *y = index + (b + 1) * rank; x > first;) {
      --x, --y;
      less = (*x < *y) | ((*x == *y) & less);
    }
    return less;
  };
  auto end_of_run = [&](int64_t end) {
    for (++end; end < count && !before(end, end - 1);) ++end;
    return end;
  };
  int64_t sorted = rank == 0 ? count : end_of_run(0);
  if (sorted >= count) return {};
  Tensor order = Tensor::empty(DType::Int64, {count});
  auto* entry = order.mutable_data<int64_t>();
  if (end_of_run(sorted) == count) {  // two tensors, each in order
    int64_t a = 0, b = sorted;
    while (a < sorted && b < count) {
      bool second = before(b, a);
      *entry++ = second ? b : a;
      a += !second, b += second;
    }
    std::iota(entry, entry + (sorted - a) + (count - b), a < sorted ? a : b);
    return order;
  }
  // Where the rows are few enough to count, that leaves only each row's own entries to compare.
  int64_t rows = 1;
  for (int64_t i = 0; i < count && rows > 0; ++i)
    rows = static_cast<uint64_t>(index[i * rank]) < uint64_t(4 * count) ? std::max(rows, index[i * rank] + 1) : 0;
  auto sort = [&](int64_t begin, int64_t end) {
    std::sort(entry + begin, entry + end, [&](int64_t a, int64_t b) { return a < b ? !before(b, a) : before(a, b); });
  };
  if (rows > 0) {
    Grouping by_row(index, rank, count, rows, "indices");
    for (int64_t at = 0; at < count; ++at) entry[at] = by_row.item(at);
    parallel_for(rows, 100 * count / rows, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) sort(by_row.starts()[row], by_row.starts()[row + 1]);
    });
  } else {
    std::iota(entry, entry + count, 0);
    sort(0, count);
  }
  return order;
}

Tensor gathered(const Tensor& source, const Tensor& order) {
  if (!order) return source;
  Tensor result = Tensor::empty(source.dtype(), source.dims().with(0, order.size()));
  const int64_t width = source.dims().from(1).count();
  Tensor offsets = width == 1 ? order : loops::evaluate(loops::Formula::Mul, {order, Tensor::scalar(width)});
  loops::gather_rows(result, source, std::span(offsets.data<int64_t>(), offsets.size()), width);
  return result;
}

Tensor indices_of_rows(std::span<const int64_t> splits, int64_t& longest) {
  Tensor indices = Tensor::empty(DType::Int64, {splits.back(), 2});
  auto* index = indices.mutable_data<int64_t>();
  longest = 0;
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    int64_t length = splits[row + 1] - splits[row];
    for (int64_t column = 0; column < length; ++column) *index++ = row, *index++ = column;
    longest = std::max(longest, length);
  }
  return indices;
}

}  // namespace ef
