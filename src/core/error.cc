#include "core/error.h"

namespace ef {

void throw_error(Code code, std::string message) { throw Error(code, std::move(message)); }

void throw_dtype_error(std::string message) {
  Error error(Code::InvalidArgument, std::move(message));
  error.about_dtype = true;
  throw Error(std::move(error));
}

}  // namespace ef
