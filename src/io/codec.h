// What the image codecs share.
#pragma once

#include <csetjmp>
#include <exception>

#include "core/function_ref.h"
#include "io/images.h"

namespace ef::io {

// Raises unless an image of this size is within the limit, and could come from so many bytes.
void check_image_size(int64_t height, int64_t width, std::string_view bytes, int64_t frames = 1);

// Carries an exception out through a C library, which cannot be unwound but expects to be left by longjmp.
class Escape {
 public:
  // `calls` must own nothing that needs destroying.
  void run(FunctionRef<void()> calls);
  // For the bodies of the library's callbacks.
  void in_callback(FunctionRef<void()> body);

 private:
  std::jmp_buf jump_;
  std::exception_ptr thrown_;
};

}  // namespace ef::io
