// Moving lines of a tensor to and from the planes in which they are transformed, one line in each lane.
#pragma once

#include <algorithm>
#include <cstring>

#include "loops/butterflies.h"

namespace ef::loops {

// Where the lines lie, counted in reals.
struct Lines {
  int64_t start(int64_t line) const { return (line / inner * length * inner + line % inner) * parts; }
  int64_t step() const { return inner * (paired ? 2 : 1); }

  int64_t length, inner, parts;
  bool paired;  // each number is followed by its imaginary part
  int64_t count;
};

// Sixteen bytes of reals, which every target can shuffle.
template <class R>
struct Quad {
  static constexpr int kSize = 16 / sizeof(R);
  using Vector [[gnu::vector_size(16)]] = R;

  static Vector load(const R* from) {
    Vector v;
    std::memcpy(&v, from, sizeof v);
    return v;
  }
  static void store(Vector v, R* to) { std::memcpy(to, &v, sizeof v); }

  // (a, b) becomes their elements in turn.
  static void zip(Vector& a, Vector& b) {
    Vector x = a, y = b;
    if constexpr (kSize == 4) {
      a = __builtin_shufflevector(x, y, 0, 4, 1, 5), b = __builtin_shufflevector(x, y, 2, 6, 3, 7);
    } else {
      a = __builtin_shufflevector(x, y, 0, 2), b = __builtin_shufflevector(x, y, 1, 3);
    }
  }
  static void unzip(Vector& a, Vector& b) {
    zip(a, b);
    if constexpr (kSize == 4) zip(a, b);
  }
  static void transpose(Vector (&v)[kSize]) {
    if constexpr (kSize == 4) zip(v[0], v[2]), zip(v[1], v[3]), zip(v[2], v[3]);
    zip(v[0], v[1]);
  }
};

// `count` neighbouring complex numbers, a multiple of the quad's size.
template <bool kIn, class R, class Outside>
void move_run(Outside* outside, R* re, R* im, int64_t count, R scale) {
  using Q = Quad<R>;
  for (int64_t i = 0; i < count; i += Q::kSize, outside += 2 * Q::kSize) {
    auto a = Q::load(kIn ? outside : re + i), b = Q::load(kIn ? outside + Q::kSize : im + i);
    if constexpr (kIn) {
      Q::unzip(a, b), Q::store(a, re + i), Q::store(b, im + i);
    } else {
      Q::zip(a, b), Q::store(a * scale, outside), Q::store(b * scale, outside + Q::kSize);
    }
  }
}

// Complex numbers [0, count) of as many contiguous lines as a quad holds. `count` is even.
template <bool kIn, class R, class Outside>
void move_transposed(Outside* tensor, const int64_t* starts, Planes<R> z, int64_t width, int64_t count, R scale) {
  using Q = Quad<R>;
  for (int64_t k = 0; k < count; k += Q::kSize / 2) {
    auto inside = [&](int j) { return (j % 2 ? z.im : z.re) + (k + j / 2) * width; };
    typename Q::Vector v[Q::kSize];
#pragma GCC unroll 4
    for (int j = 0; j < Q::kSize; ++j) v[j] = Q::load(kIn ? tensor + starts[j] + 2 * k : inside(j));
    Q::transpose(v);
#pragma GCC unroll 4
    for (int j = 0; j < Q::kSize; ++j) {
      if constexpr (kIn) {
        Q::store(v[j], inside(j));
      } else {
        Q::store(v[j] * scale, tensor + starts[j] + 2 * k);
      }
    }
  }
}

// Moves `count` numbers of the `width` lines from `first` on: into the planes if kIn, or else out of them, scaled.
// Lanes beyond the last line repeat it.
template <bool kIn, class R, class Outside>
void move_lines(Outside* tensor, const Lines& lines, int64_t first, Planes<R> z, int64_t width, int64_t count,
                R scale) {
  constexpr int64_t kSize = Quad<R>::kSize, kMaxWidth = 64 / sizeof(R), kStretch = 32;
  int64_t starts[kMaxWidth], step = lines.step(), done = 0;
  for (int64_t lane = 0; lane < width; ++lane) starts[lane] = lines.start(std::min(first + lane, lines.count - 1));
  if (step == 2 && lines.paired && width == 1) {
    move_run<kIn>(tensor + starts[0], z.re, z.im, done = count / kSize * kSize, scale);
  } else if (step == 2 && lines.paired) {
    for (int64_t stretch; (stretch = std::min(kStretch, (count - done) / 2 * 2)) > 0; done += stretch) {
      for (int64_t lane = 0, at = done * width; lane < width; lane += kSize, at += kSize) {
        move_transposed<kIn>(tensor + 2 * done, starts + lane, Planes<R>{z.re + at, z.im + at}, width, stretch, scale);
      }
    }
  } else if (lines.paired && width > 1 && first % lines.inner + width <= lines.inner) {
    for (; done < count; ++done)
      move_run<kIn>(tensor + starts[0] + done * step, z.re + done * width, z.im + done * width, width, scale);
  }
  for (; done < count; ++done) {
    for (int64_t lane = 0, at = done * width; lane < width; ++lane, ++at) {
      Outside* number = tensor + starts[lane] + done * step;
      if constexpr (kIn) {
        z.re[at] = number[0], z.im[at] = lines.paired ? number[1] : 0;
      } else {
        number[0] = z.re[at] * scale;
        if (lines.paired) number[1] = z.im[at] * scale;
      }
    }
  }
}

}  // namespace ef::loops
