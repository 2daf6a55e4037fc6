#include "io/codec.h"

#include <utility>

#include "core/error.h"
#include "core/host.h"

namespace ef::io {

ImageFormat image_format(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return ImageFormat::Jpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return ImageFormat::Png;
  if (bytes.starts_with("GIF8")) return ImageFormat::Gif;
  if (bytes.starts_with("BM")) return ImageFormat::Bmp;
  if (bytes.empty()) invalid("Input is empty.");
  invalid("Unknown image file format. One of JPEG, PNG, GIF, BMP required.");
}

void check_image_size(int64_t height, int64_t width, std::string_view bytes, int64_t frames) {
  constexpr int64_t kMostPixels = 1 << 29;
  // None of the formats packs more pixels in a byte than this. The allowance lets a damaged photograph through.
  constexpr int64_t kMostPerByte = 1 << 14, kAllowance = 1 << 26;
  if (height <= 0 || width <= 0) invalid("the image is {} by {}, which is no pixels", height, width);
  if (height > kMostPixels / width / frames) {
    invalid("the image is too large: {} x {} x {} pixels, where the limit is {}", frames, height, width, kMostPixels);
  }
  if (height * width > kAllowance + kMostPerByte * std::ssize(bytes)) {
    invalid("the image is corrupt: {} bytes cannot hold {} x {} pixels", bytes.size(), height, width);
  }
  if (height * width >= 64 * 64) before_long_work();
}

void Escape::run(FunctionRef<void()> calls) {
  if (setjmp(jump_) != 0) std::rethrow_exception(std::exchange(thrown_, nullptr));  // NOLINT(cert-err52-cpp)
  calls();
}

void Escape::in_callback(FunctionRef<void()> body) {
  try {
    return body();
  } catch (...) {
    thrown_ = std::current_exception();
  }
  std::longjmp(jump_, 1);  // NOLINT(cert-err52-cpp)
}

}  // namespace ef::io
