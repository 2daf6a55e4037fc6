#include "loops/product.h"

#include <algorithm>
#include <cstring>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/tiles.h"
#include "loops/walk.h"

namespace ef::loops {
namespace {

constexpr int64_t kBlockRows = 96;      // a multiple of every tile's height
constexpr int64_t kBlockDepth = 1024;   // this much of a panel, and of a block of rows, stay in the second-level cache
constexpr int64_t kStreamedDepth = 16;  // the prefetcher follows this many rows at once

// The right side, cut into panels of `width` columns and laid out as a tile reads them.
class Panels {
 public:
  Panels(const RightSide& right, const RowRuns& runs, int64_t rows)
      : right_(right), tiles_(tiles_for(right.tensor.dtype())), depth_(runs.depth()) {
    along_ = tiles_.along && runs.step == 1 && 2 * right.columns <= tiles_.lanes && runs.length >= tiles_.lanes &&
             depth_ >= 16 * right.columns;
    width = along_ ? tiles_.along_columns : tiles_.across_columns;
    bool readable = along_ ? right.depth_stride == 1 : right.column_stride == 1 && right.columns % tiles_.lanes == 0;
    // Packing pays once the copy is read several times, or can be kept.
    bool whole = right.tensor.size() == depth_ * right.columns;
    bool small = right.columns <= width || depth_ * right.columns <= 8192;
    bool read_once = rows <= 8 && !(whole && right.tensor.is_weights());
    if (readable && (along_ || small || read_once)) return;
    if (!along_ && right.column_stride == 1 && read_once) {  // only the last panel would be read past its end
      packed_ = pack_across(first_packed_ = right.columns / width * width);
      return;
    }
    first_packed_ = 0;
    auto pack = [&] { return along_ ? pack_along() : pack_across(0); };
    packed_ = whole ? right.tensor.in_layout({along_, depth_, right.depth_stride, right.column_stride}, pack) : pack();
  }

  void multiply(TileWork& work, int64_t first_column, int64_t first_depth) const {
    work.columns = std::min(width, right_.columns - first_column);
    int64_t offset = right_.offset + first_column * right_.column_stride + first_depth * right_.depth_stride;
    work.panel_stride = along_ ? right_.column_stride : right_.depth_stride;
    bool packed = first_column >= first_packed_;
    if (packed) {
      work.panel_stride = along_ ? depth_ : whole_vectors(work.columns);
      offset = (first_column - first_packed_) * depth_ + first_depth * (along_ ? 1 : work.panel_stride);
    }
    work.panel = (packed ? packed_ : right_.tensor).data() + offset * size_of(right_.tensor.dtype());
    (along_ ? tiles_.along : tiles_.across)(work);
  }

  // Whether the panels lie side by side in long rows, which are best read from end to end.
  bool side_by_side() const {
    return !along_ && std::min(first_packed_, right_.columns) >= 8 * width && depth_ * right_.columns > 1 << 16;
  }

  int64_t width;

 private:
  int64_t whole_vectors(int64_t columns) const { return ceil_div(columns, tiles_.lanes) * tiles_.lanes; }

  Tensor pack_along() const {
    Dims dims{right_.columns, depth_};
    Tensor packed = Tensor::empty(right_.tensor.dtype(), dims);
    copy_region(packed, Region(dims), right_.tensor,
                {dims, {right_.column_stride, right_.depth_stride}, right_.offset});
    return packed;
  }

  Tensor pack_across(int64_t first) const {
    int64_t columns = right_.columns - first, offset = right_.offset + first * right_.column_stride;
    Tensor packed = Tensor::empty(right_.tensor.dtype(), {whole_vectors(columns), depth_});
    int64_t panels = columns / width, done = panels * width, rest = columns - done;
    Ints strides{width * right_.column_stride, right_.depth_stride, right_.column_stride};
    Dims full{panels, depth_, width}, last{1, depth_, rest};
    copy_region(packed, Region(full), right_.tensor, {full, strides, offset});
    if (rest % tiles_.lanes != 0) {  // stray subnormals in the spare lanes would be slow
      int64_t bytes = done * depth_ * size_of(packed.dtype());
      std::memset(packed.mutable_data() + bytes, 0, packed.bytes() - bytes);
    }
    copy_region(packed, {last, {0, whole_vectors(rest), 1}, done * depth_}, right_.tensor,
                {last, strides, offset + done * right_.column_stride});
    return packed;
  }

  const RightSide& right_;
  const Tiles& tiles_;
  int64_t depth_;
  bool along_;
  Tensor packed_;
  int64_t first_packed_ = INT64_MAX;  // columns before this one are read in place
};

// Calls `visit(runs, first_depth)` for consecutive blocks of the depth: several runs, or a part of a long one.
template <class Visit>
void for_each_depth_block(const RowRuns& runs, int64_t most, Visit visit) {
  int64_t count = std::ssize(runs.starts);
  if (runs.depth() <= most) return visit(runs, 0);
  if (runs.length <= most) {
    for (int64_t first = 0, group = most / runs.length; first < count; first += group) {
      visit({runs.starts.subspan(first, std::min(group, count - first)), runs.length, runs.step}, first * runs.length);
    }
    return;
  }
  for (int64_t run = 0; run < count; ++run) {
    for (int64_t done = 0; done < runs.length; done += most) {
      int64_t start = runs.starts[run] + done * runs.step;
      visit({{&start, 1}, std::min(most, runs.length - done), runs.step}, run * runs.length + done);
    }
  }
}

}  // namespace

void multiply(void* result, const void* left, const RowGrid& rows, const RowRuns& runs, const RightSide& right) {
  if (right.columns == 0 || rows.dims.contains(0)) return;
  Walk<2> walk;
  for (int64_t i = 0; i < rows.dims.size(); ++i) walk.add(rows.dims[i], {rows.left_strides[i], rows.result_strides[i]});
  int64_t row_count = walk.count();
  const Panels panels(right, runs, row_count);
  int64_t across = ceil_div(right.columns, panels.width);
  // Smaller blocks, where there would be too few to share evenly.
  int64_t blocks = row_count * across / kBlockRows, block_rows = kBlockRows / (blocks < 32 ? 4 : blocks < 64 ? 2 : 1);
  int64_t cost =
      std::min(block_rows, row_count + 4) * (runs.depth() + 16) * (std::min(panels.width, right.columns) + 8) / 16;
  parallel_for(ceil_div(row_count, block_rows) * across, cost, [&](int64_t begin, int64_t end) {
    int64_t left_offsets[kBlockRows], result_offsets[kBlockRows];
    TileWork work{left, nullptr, left_offsets, result_offsets, 0, runs, nullptr, 0, 0, false};
    for (int64_t item = begin; item < end;) {
      int64_t first_row = item / across * block_rows, first_panel = item % across;
      if (item == begin || first_panel == 0) {
        work.rows = 0;
        walk.each(first_row, std::min(first_row + block_rows, row_count), [&](const auto& at) {
          left_offsets[work.rows] = at[0];
          result_offsets[work.rows++] = at[1];
        });
      }
      int64_t count = panels.side_by_side() ? std::min(across - first_panel, end - item) : 1;
      for_each_depth_block(
          runs, panels.side_by_side() ? kStreamedDepth : kBlockDepth, [&](const RowRuns& block, int64_t first_depth) {
            work.runs = block;
            work.accumulate = first_depth > 0;
            for (int64_t panel = first_panel; panel < first_panel + count; ++panel) {
              work.result = static_cast<char*>(result) + panel * panels.width * size_of(right.tensor.dtype());
              panels.multiply(work, panel * panels.width, first_depth);
            }
          });
      item += count;
    }
  });
}

}  // namespace ef::loops
