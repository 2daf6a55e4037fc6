// NumPy's files: .npy for an array, and .npz, a ZIP archive of those.
#pragma once

#include "cli/model.h"

namespace ef::cli {

// Errors name `source`.
Tensor decode_npy(std::string_view bytes, const std::string& source);
NamedTensors decode_npz(std::string_view bytes, const std::string& source);

std::string encode_npy(const Tensor& tensor);
std::string encode_npz(const NamedTensors& tensors);

}  // namespace ef::cli
