#include "core/dtype.h"

#include "core/error.h"

namespace ef {

DType dtype_from_number(int64_t number) {
  if (number < 0 || number >= kDTypeCount || !kAny.has(static_cast<DType>(number))) {
    fail(Code::Unimplemented, "evenflow lacks the dtype that TensorFlow numbers {}", number);
  }
  return static_cast<DType>(number);
}

std::string_view printable(DType dtype) {
  constexpr std::string_view kNames[kDTypeCount] = {
      "unknown",   "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",   "bool",       "",        "",         "",        "bfloat16", "",
      "",          "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};
  return kNames[static_cast<int>(dtype)];
}

std::string printable(DTypeSet set) {
  std::string text;
  for (int number = 0; number < kDTypeCount; ++number) {
    auto dtype = static_cast<DType>(number);
    if (set.has(dtype)) text.append(text.empty() ? "" : ", ").append(printable(dtype));
  }
  return text;
}

}  // namespace ef
