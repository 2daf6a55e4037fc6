#pragma once

#include "convert.h"

namespace ef::python {

// A Python number or string, or nested sequences of those and of NumPy arrays. Null if there is a tensor among them.
Tensor from_literal(nb::handle object, Hint hint);

}  // namespace ef::python
