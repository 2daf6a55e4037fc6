// Walks one side of a sliding window row by row, and says which pixels of the other side each pixel meets.
#pragma once

#include <vector>

#include "loops/window.h"

namespace ef::loops {

// Along one axis, the `count` positions of the other side that a position meets: the first, and its tap.
struct Reach {
  int64_t first, tap, count;
};

// One row of pixels along the last spatial axis. The window's other axes are flattened into `lines`.
struct WindowRow {
  struct Line {
    int64_t pixel, tap;
  };

  int64_t index;
  void* own;                    // this row's elements
  const void *image, *weights;  // its image on the other side; null if there are no weights
  std::span<const Line> lines;
  std::span<const Reach> reaches;  // one for each pixel
  int64_t step, tap_step;          // within a reach
  WindowAxis axis;
  int64_t channels;
};
using RowLoop = void (*)(const WindowRow&);

class WindowRows {
 public:
  enum class Of { Outputs, Inputs };
  using Visit = FunctionRef<void(const WindowRow&)>;

  // `own` is not empty, and the tensors outlive this.
  WindowRows(Of side, const Tensor& own, const Tensor& other, const Window& window, const Tensor& weights);

  void each(int64_t begin, int64_t end, Visit visit) const;
  // Visits every row, in parallel.
  void share(Visit visit) const;

  int64_t count, cost;  // the rows, and the work in one

 private:
  struct Axis {
    int64_t first_reach, size, other_size, taps, step, tap_step;
  };

  WindowRow first_;
  int64_t row_bytes_, image_bytes_;
  SmallVector<Axis, 3> axes_;
  std::vector<Reach> reaches_;
};

}  // namespace ef::loops
