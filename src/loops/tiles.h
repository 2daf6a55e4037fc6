// The register tiles behind `multiply`.
#pragma once

#include "loops/product.h"

namespace ef::loops {

// Some rows of the left side times one panel of the right.
struct TileWork {
  const void* left;
  void* result;
  const int64_t *left_offsets, *result_offsets;
  int64_t rows;
  RowRuns runs;
  const void* panel;
  int64_t panel_stride, columns;
  bool accumulate;
};

struct Tiles {
  explicit operator bool() const { return across != nullptr; }

  int64_t lanes, across_columns, along_columns;
  // Lanes hold neighbouring columns. The panel is depth x columns, readable up to a whole number of vectors.
  void (*across)(const TileWork&);
  // For results of a few columns, lanes hold neighbouring depths. The panel is columns x depth. Null if there are no
  // lanes.
  void (*along)(const TileWork&);
};

const Tiles& tiles_for(DType dtype);

}  // namespace ef::loops
