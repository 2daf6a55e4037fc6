// Exchange with NumPy.
#pragma once

#include "python.h"

namespace ef::python {

void import_numpy();

bool is_array(nb::handle object);
bool is_array_scalar(nb::handle object);
// Shares the elements if nothing can change them, and copies them otherwise.
Tensor from_array(nb::handle array_like);
// Appends what decides an array's dtype and shape as a tensor.
void describe_array(nb::handle array, std::string& description);

// `owner` is the Python tensor. With `shared`, the array is a read-only view where the dtype allows it.
nb::object to_array(nb::handle owner, const Tensor& tensor, bool shared);
// A copy; for a scalar, a NumPy scalar or bytes.
nb::object to_numpy(const Tensor& tensor);

}  // namespace ef::python
