#pragma once

#include "ops/site.h"

namespace ef {

enum class Folding {
  Shapes,     // only small integer results, which later contracts may need
  Constants,  // anything that is not much larger than its inputs
};

// Adds to `specs` whatever can be computed already of the results of an op that has no effects.
void fold(const Site& site, Specs& specs, Folding folding);

}  // namespace ef
