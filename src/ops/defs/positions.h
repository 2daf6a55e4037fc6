// Shared by the ops that pick out elements or give their positions.
#pragma once

#include "ops/grad.h"

namespace ef {

// Raises unless the integer dtype that `type` names can hold `most`. What is negative or unknown passes.
inline void require_holds(const Site& site, const TypeAttr& type, int64_t most) {
  int64_t bits = 8 * size_of(site[type]) - kSigned.has(site[type]);
  if (most > 0 && most >> bits) site.fail(type, "is {}, which cannot hold {}", site[type], most);
}

// float32 for the half types, which cannot count far; any other dtype as it is.
inline Value widen(const Value& x) { return kHalves.has(x.dtype()) ? cast(x, DType::Float32) : x; }

// The gradient of picking `y` from `x` along `axes`: the elements that equal it share `dy`. Both keep those axes.
inline Value share_among_ties(const Value& x, const Value& y, const Value& dy, const Value& axes) {
  Value wide = widen(dy), chosen = cast(emit<"Equal">({x, y}), wide.dtype());
  return cast(chosen * (wide / emit<"Sum">({chosen, axes}, {{"keep_dims", true}})), x.dtype());
}

}  // namespace ef
