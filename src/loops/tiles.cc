#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/tiles.cc"
#include <hwy/foreach_target.h>

#include "loops/simd-inl.h"
#include "loops/tiles.h"

#ifndef EF_LOOPS_TILES_ONCE
#define EF_LOOPS_TILES_ONCE
namespace ef::loops {
struct TileTable {
  Tiles tiles[kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

#define EF_UNROLLED _Pragma("GCC unroll 8")

template <class T>
inline constexpr int kMaxVectors = packs<T> && kRegisters == 32 ? 4 : 2;

// A tile that reaches past the last row computes that row again, and stores it once.
template <class T, int kRows>
HWY_INLINE void point_at_rows(const TileWork& work, int64_t first, const T* (&rows)[kRows]) {
  EF_UNROLLED for (int r = 0; r < kRows; ++r) {
    rows[r] = static_cast<const T*>(work.left) + work.left_offsets[std::min(first + r, work.rows - 1)];
  }
}

template <class T, int kRows, int kVectors>
HWY_NOINLINE void tile_across(const TileWork& work, int64_t first) {
  const T* rows[kRows];
  point_at_rows(work, first, rows);
  Wide<T> sums[kRows][kVectors];
  EF_UNROLLED for (auto& row : sums) { EF_UNROLLED for (auto& sum : row) sum = splat(T(0)); }
  const T* panel = static_cast<const T*>(work.panel);
  const int64_t step = work.runs.step, length = work.runs.length, panel_stride = work.panel_stride;
  for (int64_t at : work.runs.starts) {
    for (int64_t left = length; left > 0; --left, at += step, panel += panel_stride) {
      Wide<T> weights[kVectors];
      EF_UNROLLED for (int v = 0; v < kVectors; ++v) weights[v] = load(panel + v * kLanes<T>);
      EF_UNROLLED for (int r = 0; r < kRows; ++r) {
        Wide<T> value = splat(rows[r][at]);
        EF_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = mul_add(value, weights[v], sums[r][v]);
      }
    }
  }
  const int64_t last = work.columns - (kVectors - 1) * kLanes<T>, row_count = work.rows - first;
  const bool accumulate = work.accumulate;
  EF_UNROLLED for (int r = 0; r < kRows; ++r) {
    if (r >= row_count) continue;
    T* out = static_cast<T*>(work.result) + work.result_offsets[first + r];
    EF_UNROLLED for (int v = 0; v < kVectors; ++v, out += kLanes<T>) {
      int64_t count = v + 1 < kVectors ? kLanes<T> : last;
      store(accumulate ? Wide<T>(sums[r][v] + load(out, count)) : sums[r][v], out, count);
    }
  }
}

template <class T, int kVectors = kMaxVectors<T>>
void multiply_across(const TileWork& work) {
  if constexpr (kVectors > 1) {
    if (work.columns <= (kVectors - 1) * kLanes<T>) return multiply_across<T, kVectors - 1>(work);
  }
  constexpr int kRows = !packs<T> ? 4 : kVectors == kMaxVectors<T> ? 6 : 8;
  for (int64_t first = 0; first < work.rows; first += kRows) {
    int64_t left = work.rows - first;
    if (left == 1) {
      tile_across<T, 1, kVectors>(work, first);
    } else if (left <= 4) {
      tile_across<T, 4, kVectors>(work, first);
    } else {
      tile_across<T, kRows, kVectors>(work, first);
    }
  }
}

template <class T, int kRows, int kColumns>
HWY_INLINE void add_products(Pack<T> (&sums)[kRows][kColumns], const T* const* rows, int64_t at, const T* panel,
                             int64_t panel_stride, int64_t count) {
  Pack<T> weights[kColumns];
  EF_UNROLLED for (int c = 0; c < kColumns; ++c) weights[c] = load(panel + c * panel_stride, count);
  EF_UNROLLED for (int r = 0; r < kRows; ++r) {
    Pack<T> values = load(rows[r] + at, count);
    EF_UNROLLED for (int c = 0; c < kColumns; ++c) sums[r][c] = mul_add(values, weights[c], sums[r][c]);
  }
}

template <class T, int kColumns = kMaxVectors<T>>
void multiply_along(const TileWork& work) {
  if constexpr (kColumns > 1) {
    if (work.columns < kColumns) return multiply_along<T, kColumns - 1>(work);
  }
  constexpr int kRows = kColumns == 1 ? 8 : 6 - 2 * (kRegisters == 16);
  const int64_t length = work.runs.length, whole = length / kLanes<T> * kLanes<T>, stride = work.panel_stride;
  for (int64_t first = 0; first < work.rows; first += kRows) {
    const T* rows[kRows];
    point_at_rows(work, first, rows);
    Pack<T> sums[kRows][kColumns];
    EF_UNROLLED for (auto& row : sums) { EF_UNROLLED for (auto& sum : row) sum = Pack<T>(0); }
    const T* panel = static_cast<const T*>(work.panel);
    for (int64_t start : work.runs.starts) {
      for (int64_t i = 0; i < whole; i += kLanes<T>) add_products(sums, rows, start + i, panel + i, stride, kLanes<T>);
      if (whole < length) add_products(sums, rows, start + whole, panel + whole, stride, length % kLanes<T>);
      panel += length;
    }
    EF_UNROLLED for (int r = 0; r < kRows; ++r) {
      if (first + r >= work.rows) continue;
      T* out = static_cast<T*>(work.result) + work.result_offsets[first + r];
      EF_UNROLLED for (int c = 0; c < kColumns; ++c) out[c] = sum_of_lanes(sums[r][c]) + (work.accumulate ? out[c] : 0);
    }
  }
}

void add_tiles(TileTable& table) {
  for_each_type<kProductTypes & kCompiledHere>([&]<class T>() {
    Tiles& tiles = table.tiles[static_cast<int>(dtype_of<T>)];
    tiles = {kLanes<T>, kMaxVectors<T> * kLanes<T>, kMaxVectors<T>, multiply_across<T>, nullptr};
    if constexpr (packs<T>) tiles.along = multiply_along<T>;
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(TileTable, add_tiles)

const Tiles& tiles_for(DType dtype) { return loop_for(dtype, loop_table().tiles); }

}  // namespace ef::loops
#endif
