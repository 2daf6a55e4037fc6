// Cuts a result into blocks, for each of which every broadcast operand is contiguous or one repeated value.
#pragma once

#include <algorithm>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/walk.h"

namespace ef::loops {

inline constexpr int64_t kBlockBytes = 4096, kLongestBlock = 16384;

// A long row is a block or several. Short rows are taken many at a time: an operand that is not laid out like the
// result is copied into a buffer that is.
template <int kMost>
class Blocks {
 public:
  // Only the shapes and dtypes of the operands are read. A block has at most `longest` elements, and the result has
  // some.
  Blocks(const Dims& dims, std::span<const Tensor* const> operands, int64_t longest) : count_(operands.size()) {
    Ints strides[kMost];
    int64_t widest = 1;
    for (size_t i = 0; i < count_; ++i) {
      strides[i] = broadcast_strides(operands[i]->dims(), dims.rank());
      widest = std::max(widest, size_of(dtypes_[i] = operands[i]->dtype()));
    }
    for (int64_t axis = 0; axis < dims.rank(); ++axis) {
      Offsets along{};
      for (size_t i = 0; i < count_; ++i) along[i] = strides[i][axis];
      walk_.add(dims[axis], along);
    }
    inner_ = walk_.take_inner();
    outer_ = walk_.take_inner();
    columns_ = std::min(inner_.size, longest);
    bool short_rows =
        inner_.size * widest <= kBlockBytes / 8 && inner_.size <= longest && kPlain.has(operands.back()->dtype());
    rows_ = short_rows ? std::min(outer_.size, std::min(kBlockBytes / widest, longest) / inner_.size) : 1;
    for (size_t i = 0; i < count_; ++i) {
      bool constant = inner_.strides[i] == 0 && (rows_ == 1 || outer_.strides[i] == 0);
      bool contiguous = inner_.strides[i] == 1 && (rows_ == 1 || outer_.strides[i] == inner_.size);
      repeated |= unsigned{constant} << i;
      buffered_ |= unsigned{!constant && !contiguous} << i;
    }
    whole_ = buffered_ == 0 && rows_ * columns_ == dims.count();
  }

  // Calls `visit(operands, first, count)` for each block, on several threads if `cost` for each element pays for that.
  template <class Visit>
  void each(const void* const* elements, int64_t cost, const Visit& visit) const {
    if (whole_ && rows_ * columns_ * cost < kWorthSharing) return visit(elements, 0, rows_ * columns_);
    int64_t across = ceil_div(inner_.size, columns_), blocks = across * ceil_div(outer_.size, rows_);
    parallel_for(walk_.count() * blocks, rows_ * columns_ * cost + 16, [&](int64_t begin, int64_t end) {
      Buffers buffers;
      int64_t item = begin, plane = begin / blocks;
      int64_t row = begin % blocks / across * rows_, column = begin % across * columns_;
      walk_.each(plane, ceil_div(end, blocks), [&](const Offsets& at) {
        for (; row < outer_.size && item < end; ++item) {
          int64_t rows = std::min(rows_, outer_.size - row), columns = std::min(columns_, inner_.size - column);
          const void* operands[kMost];
          for (size_t i = 0; i < count_; ++i) {
            int64_t offset = at[i] + row * outer_.strides[i] + column * inner_.strides[i];
            const char* source = static_cast<const char*>(elements[i]) + offset * size_of(dtypes_[i]);
            operands[i] = buffered_ >> i & 1 ? laid_out(buffers, i, source, rows, columns) : source;
          }
          visit(operands, (plane * outer_.size + row) * inner_.size + column, rows * columns);
          if ((column += columns_) >= inner_.size) column = 0, row += rows_;
        }
        row = 0;
        ++plane;
      });
    });
  }

  unsigned repeated = 0;  // a bit for each operand

 private:
  using Offsets = typename Walk<kMost>::Offsets;
  struct Buffers {
    Buffers() {}
    alignas(64) char bytes[kMost][kBlockBytes];
    const char* source[kMost] = {};
    int64_t rows[kMost] = {};
  };

  const char* laid_out(Buffers& buffers, size_t i, const char* source, int64_t rows, int64_t columns) const {
    if (buffers.source[i] != source || buffers.rows[i] < rows) {  // a bias, say, is copied only once
      copy_block(dtypes_[i], buffers.bytes[i], {columns, 1}, source, {outer_.strides[i], inner_.strides[i]}, rows,
                 columns);
      buffers.source[i] = source;
      buffers.rows[i] = rows;
    }
    return buffers.bytes[i];
  }

  size_t count_;
  DType dtypes_[kMost];
  Walk<kMost> walk_;
  typename Walk<kMost>::Axis inner_, outer_;
  int64_t rows_, columns_;
  unsigned buffered_ = 0;
  bool whole_;
};

}  // namespace ef::loops
