// Tensors as JSON: nested arrays. Bytes that are not UTF-8 are {"b64": "..."}, as for TensorFlow Serving, a complex
// number is {"real": ..., "imag": ...}, and the floats that JSON lacks are "NaN", "Infinity" and "-Infinity".
#pragma once

#include "cli/model.h"

namespace ef::cli {

// The text is an object of inputs by name, if `name` is empty and it can be, and otherwise the value of that input.
// `dtype_of` gives an input's dtype, or Invalid to go by the text.
NamedTensors decode_json(std::string_view text, const std::string& name, const std::string& source,
                         FunctionRef<DType(const std::string&)> dtype_of);

// After `limit` elements, "..." stands for the rest, which is then for people and not JSON.
std::string to_json(const Tensor& tensor, int64_t limit = INT64_MAX);
std::string to_json(std::string_view text);
std::string to_json(const Dims& dims);  // null for what is unknown

using JsonFields = std::vector<std::pair<std::string, std::string>>;
std::string json_object(const JsonFields& fields);

template <class Items, class Encode>
std::string json_array(const Items& items, Encode encode) {
  std::string text = "[";
  for (const auto& item : items) (text += text.size() > 1 ? ", " : "") += encode(item);
  return text + "]";
}

inline std::string to_json(const Strings& texts) {
  return json_array(texts, [](const std::string& text) { return to_json(text); });
}

}  // namespace ef::cli
