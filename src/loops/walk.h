// Steps through an index space while keeping an offset into each of several strided arrays.
#pragma once

#include <array>

#include "core/dims.h"

namespace ef::loops {

template <int kArrays>
class Walk {
 public:
  using Offsets = std::array<int64_t, kArrays>;
  struct Axis {
    int64_t size;
    Offsets strides;
  };

  // Adds an axis inside the others. It merges with its neighbour where every array is contiguous across both.
  void add(int64_t size, const Offsets& strides) {
    if (size == 1) return;
    bool merges = !axes.empty();
    for (int i = 0; merges && i < kArrays; ++i) merges = axes.back().strides[i] == strides[i] * size;
    if (merges) {
      axes.back() = {axes.back().size * size, strides};
    } else {
      axes.push_back({size, strides});
    }
  }

  // Removes the innermost axis, for the caller to loop over.
  Axis take_inner() {
    if (axes.empty()) return {1, {}};
    Axis inner = axes.back();
    axes.pop_back();
    return inner;
  }

  int64_t count() const {
    int64_t product = 1;
    for (const Axis& axis : axes) product *= axis.size;
    return product;
  }

  // Calls `visit(offsets)` for positions [begin, end), in row-major order.
  template <class Visit>
  void each(int64_t begin, int64_t end, Visit visit) const {
    Ints index(axes.size(), 0);
    Offsets offsets{};
    auto move = [&](int64_t axis, int64_t steps) {
      index[axis] += steps;
      for (int i = 0; i < kArrays; ++i) offsets[i] += steps * axes[axis].strides[i];
    };
    for (int64_t axis = axes.size() - 1, rest = begin; rest > 0; rest /= axes[axis--].size) {
      move(axis, rest % axes[axis].size);
    }
    for (int64_t position = begin; position < end;) {
      visit(offsets);
      if (++position == end) break;
      int64_t axis = axes.size() - 1;
      for (; index[axis] + 1 == axes[axis].size; --axis) move(axis, -index[axis]);
      move(axis, 1);
    }
  }

  SmallVector<Axis, 4> axes;
};

// The strides that read a tensor of shape `dims` as if it were broadcast to `rank` axes.
inline Ints broadcast_strides(const Dims& dims, int64_t rank) {
  Ints strides(rank, 0);
  for (int64_t axis = dims.size(), stride = 1; axis-- > 0; stride *= dims[axis]) {
    if (dims[axis] != 1) strides[axis + rank - dims.size()] = stride;
  }
  return strides;
}

}  // namespace ef::loops
