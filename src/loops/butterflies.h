// The passes of a Stockham transform, on float32 or float64.
#pragma once

#include "core/dtype.h"

namespace ef::loops {

inline constexpr int kMaxRadix = 31;

// Complex numbers, with the parts apart.
template <class R>
struct Planes {
  Planes swapped() const { return {im, re}; }  // a forward transform of these is an inverse transform
  R *re, *im;
};

// Reads [radix][groups][run] and writes [groups][radix][run]. Lanes lie along the run.
template <class R>
struct Pass {
  Planes<R> from, to;
  int64_t radix, groups, run;
  const R* roots;  // exp(-2 pi i k / (radix * groups)) is the pair of reals at 2 * k * root_step
  int64_t root_step;
};

template <class R>
struct Butterflies {
  int64_t lanes;
  void (*pass)(const Pass<R>&);
};

template <class R>
const Butterflies<R>& butterflies();

}  // namespace ef::loops
