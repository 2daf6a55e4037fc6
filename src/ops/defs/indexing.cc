#include "ops/defs/indexing.h"

#include <algorithm>

#include "core/scalar.h"
#include "core/thread_pool.h"

namespace ef {
namespace {

// False if any index is out of range.
template <class Index>
bool fill_offsets(int64_t* offsets, const Index* index, int64_t count, int64_t depth, const int64_t* sizes,
                  int64_t width) {
  bool all_inside = true;
  auto fill = [&](auto fixed_depth) {
    for (int64_t row = 0; row < count; ++row) {
      bool inside = true;
      int64_t offset = 0;
      for (int64_t axis = 0; axis < fixed_depth; ++axis, ++index) {
        inside &= static_cast<uint64_t>(*index) < static_cast<uint64_t>(sizes[axis]);
        offset = offset * sizes[axis] + *index;
      }
      offsets[row] = inside ? offset * width : -1;
      all_inside &= inside;
    }
  };
  if (depth == 1) {
    fill(std::integral_constant<int64_t, 1>());
  } else {
    depth == 2 ? fill(std::integral_constant<int64_t, 2>()) : fill(depth);
  }
  return all_inside;
}

[[noreturn]] void report(const Site& site, const Input& indices, int64_t row, const Dims& batch, int64_t depth,
                         const Dims& dims) {
  Ints index, position(batch.size());
  for (int64_t axis = 0; axis < depth; ++axis) index.push_back(site.input(indices).int_at(row * depth + axis));
  for (int64_t axis = batch.size(); axis-- > 0; row /= batch[axis]) position[axis] = row % batch[axis];
  std::string where = format("{}{}", indices.name, batch.empty() ? "" : printable(position));
  if (site.input(indices).rank() == batch.rank()) invalid("{} = {} is not in [0, {})", where, index[0], dims[0]);
  invalid("{} = {} does not index into shape {}", where, index, dims);
}

}  // namespace

Rows checked_rows(const Site& site, const Input& indices, const Dims& batch, int64_t depth, const Dims& dims,
                  bool ignore_bad) {
  int64_t width = 1;
  for (int64_t axis = depth; axis < dims.rank(); ++axis) width *= dims[axis];
  Rows rows(batch.count(), width);
  std::span<int64_t> offsets = rows.offsets();
  const Tensor& given = site.input(indices);
  std::atomic<bool> any_outside = false;
  dispatch<kIndex | kInt16 | only(DType::UInt16)>(given.dtype(), [&]<class Index>() {
    parallel_for(std::ssize(offsets), 4 * depth + 4, [&](int64_t begin, int64_t end) {
      const Index* first = given.data<Index>() + begin * depth;
      if (!fill_offsets(&offsets[begin], first, end - begin, depth, dims.data(), width)) any_outside = true;
    });
  });
  if (any_outside && !ignore_bad) {
    report(site, indices, std::ranges::find(offsets, -1) - offsets.begin(), batch, depth, dims);
  }
  return rows;
}

}  // namespace ef
