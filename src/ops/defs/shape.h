#pragma once

#include "ops/site.h"

namespace ef {

// Sets an integer output, of shape `dims`, to sizes of which some may be unknown.
void set_sizes(Contract& c, const Output& output, const Dims& dims, Ints sizes);
// Sets an integer output to the vector that spells out `shape`.
void set_shape_vector(Contract& c, const Output& output, const Dims& shape);

}  // namespace ef
