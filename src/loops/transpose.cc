// Transposing is bound by memory, and wider shuffles stay within 16-byte blocks, so the baseline target is enough.
#include "loops/transpose.h"

#include <hwy/highway.h>

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace ef::loops {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Transposer {
  using Tag = hn::Full128<T>;
  using Vector = hn::Vec<Tag>;
  static constexpr int64_t kLanes = 16 / sizeof(T), kCacheLine = 4 * kLanes;

  // Calls `visit` with the start of each vector that covers `count` elements. The last may overlap the one before.
  template <class Visit>
  static HWY_INLINE void each_vector(int64_t count, Visit visit) {
    for (int64_t i = 0; i < count; i += kLanes) visit(std::min(i, count - kLanes));
  }

  // Zipping the first half of the vectors with the second, log2(kLanes) times, transposes them.
  static HWY_INLINE void square(T* out, int64_t out_stride, const T* in, int64_t in_stride) {
    Vector lines[kLanes], zipped[kLanes];
    for (int64_t i = 0; i < kLanes; ++i) lines[i] = hn::LoadU(Tag(), in + i * in_stride);
#pragma GCC unroll 4
    for (int64_t done = 1; done < kLanes; done *= 2) {
      for (int64_t i = 0; i < kLanes / 2; ++i) {
        zipped[2 * i] = hn::InterleaveLower(Tag(), lines[i], lines[i + kLanes / 2]);
        zipped[2 * i + 1] = hn::InterleaveUpper(Tag(), lines[i], lines[i + kLanes / 2]);
      }
      for (int64_t i = 0; i < kLanes; ++i) lines[i] = zipped[i];
    }
    for (int64_t i = 0; i < kLanes; ++i) hn::StoreU(lines[i], Tag(), out + i * out_stride);
  }

  // Each pass down the rows writes `strip` columns of each.
  static void squares(T* out, int64_t out_stride, const T* in, int64_t in_stride, int64_t rows, int64_t columns,
                      int64_t strip) {
    for (int64_t first = 0; first < columns; first += strip) {
      each_vector(rows, [&](int64_t row) HWY_ATTR {
        for (int64_t next = first; next < std::min(first + strip, columns); next += kLanes) {
          int64_t column = std::min(next, columns - kLanes);
          square(out + row * out_stride + column, out_stride, in + column * in_stride + row, in_stride);
        }
      });
    }
  }

  // Short runs that lie far apart are more streams than the processor would follow by itself.
  static HWY_INLINE void prefetch(const T* first, int64_t stride, int64_t runs, int64_t length) {
    for (int64_t run = 0; run < runs && stride > 2 * length; ++run) {
      for (int64_t i = 0; i < length; i += kCacheLine) __builtin_prefetch(first + run * stride + i);
    }
  }

  static void tile(T* out, int64_t out_stride, const T* in, int64_t in_stride, int64_t rows, int64_t columns) {
    constexpr int64_t kStaged = 4096;
    prefetch(in, in_stride, columns, rows);
    prefetch(out, out_stride, rows, columns);
    if (in_stride * sizeof(T) % 1024 != 0 || rows * columns > kStaged || rows < kCacheLine) {
      return squares(out, out_stride, in, in_stride, rows, columns, kCacheLine);
    }
    // Lines this far apart share a few cache sets, and would evict each other before they were used up.
    HWY_ALIGN T staged[kStaged];
    for (int64_t column = 0; column < columns; ++column) {
      std::copy_n(in + column * in_stride, rows, staged + column * rows);
    }
    squares(out, out_stride, staged, rows, rows, columns, columns);
  }

  // From pixels of a few channels to a plane for each.
  template <int kChannels>
  static void to_planes(T* out, int64_t plane, const T* in, int64_t pixels) {
    each_vector(pixels, [&](int64_t i) HWY_ATTR {
      Vector v[4];
      if constexpr (kChannels == 2) hn::LoadInterleaved2(Tag(), in + 2 * i, v[0], v[1]);
      if constexpr (kChannels == 3) hn::LoadInterleaved3(Tag(), in + 3 * i, v[0], v[1], v[2]);
      if constexpr (kChannels == 4) hn::LoadInterleaved4(Tag(), in + 4 * i, v[0], v[1], v[2], v[3]);
      for (int channel = 0; channel < kChannels; ++channel) hn::StoreU(v[channel], Tag(), out + channel * plane + i);
    });
  }

  template <int kChannels>
  static void to_pixels(T* out, const T* in, int64_t plane, int64_t pixels) {
    each_vector(pixels, [&](int64_t i) HWY_ATTR {
      Vector v[4];
      for (int channel = 0; channel < kChannels; ++channel) v[channel] = hn::LoadU(Tag(), in + channel * plane + i);
      if constexpr (kChannels == 2) hn::StoreInterleaved2(v[0], v[1], Tag(), out + 2 * i);
      if constexpr (kChannels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], Tag(), out + 3 * i);
      if constexpr (kChannels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], Tag(), out + 4 * i);
    });
  }

  static bool run(void* to, int64_t out_stride, const void* from, int64_t in_stride, int64_t rows, int64_t columns) {
    auto* out = static_cast<T*>(to);
    const auto* in = static_cast<const T*>(from);
    if (rows >= 2 && rows <= 4 && in_stride == rows && columns >= kLanes) {
      (rows == 2 ? to_planes<2> : rows == 3 ? to_planes<3> : to_planes<4>)(out, out_stride, in, columns);
    } else if (columns >= 2 && columns <= 4 && out_stride == columns && rows >= kLanes) {
      (columns == 2 ? to_pixels<2> : columns == 3 ? to_pixels<3> : to_pixels<4>)(out, in, in_stride, rows);
    } else if (rows >= kLanes && columns >= kLanes) {
      tile(out, out_stride, in, in_stride, rows, columns);
    } else {
      return false;
    }
    return true;
  }
};

}  // namespace
}  // namespace ef::loops
HWY_AFTER_NAMESPACE();

namespace ef::loops {

bool transpose_block(int64_t width, void* to, int64_t to_stride, const void* from, int64_t from_stride, int64_t rows,
                     int64_t columns) {
  switch (width) {
    case 1: return Transposer<uint8_t>::run(to, to_stride, from, from_stride, rows, columns);
    case 2: return Transposer<uint16_t>::run(to, to_stride, from, from_stride, rows, columns);
    case 4: return Transposer<uint32_t>::run(to, to_stride, from, from_stride, rows, columns);
    case 8: return Transposer<uint64_t>::run(to, to_stride, from, from_stride, rows, columns);
    default: return false;
  }
}

}  // namespace ef::loops
