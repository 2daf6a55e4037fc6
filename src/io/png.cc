#include <png.h>

#include <cstring>

#include "core/error.h"
#include "core/host.h"
#include "io/codec.h"
#include "io/png_rows.h"

namespace ef::io {
namespace {

Escape& escape_of(png_structp png) { return *static_cast<Escape*>(png_get_error_ptr(png)); }

// libpng's state, with handlers that raise where its own would print and abort.
struct Session {
  explicit Session(bool reads) : reads(reads) {
    auto raise = [](png_structp failed, const char* message) {
      escape_of(failed).in_callback([&] { invalid("Invalid PNG data: {}", message); });
    };
    auto create = reads ? png_create_read_struct : png_create_write_struct;
    escape.run([&] { png = create(PNG_LIBPNG_VER_STRING, &escape, raise, [](png_structp, const char*) {}); });
    info = png_create_info_struct(png);
    if (info) return;
    destroy();
    throw std::bad_alloc();
  }
  Session(const Session&) = delete;
  ~Session() { destroy(); }

  void destroy() { reads ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info); }

  bool reads;
  Escape escape;
  png_structp png = nullptr;
  png_infop info = nullptr;
};

void read_bytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is truncated");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

void write_bytes(png_structp png, png_bytep from, size_t count) {
  auto& bytes = *static_cast<std::string*>(png_get_io_ptr(png));
  escape_of(png).in_callback([&] { bytes.append(reinterpret_cast<const char*>(from), count); });
}

void notice_interrupts(png_structp png, png_uint_32, int) {
  escape_of(png).in_callback([] { check_interrupt(); });
}

// Has libpng convert whatever the file holds to these channels, or if 0, to those that it has.
void ask_for(png_structp png, png_infop info, int channels, bool wide) {
  int colour = png_get_color_type(png, info);
  bool keyed = png_get_valid(png, info, PNG_INFO_tRNS), has_alpha = colour & PNG_COLOR_MASK_ALPHA;
  if (channels == 0) channels = colour == PNG_COLOR_TYPE_PALETTE ? 3 + keyed : png_get_channels(png, info);
  if (colour == PNG_COLOR_TYPE_PALETTE || png_get_bit_depth(png, info) < 8 || keyed) png_set_expand(png);
  if (channels % 2 == 1) png_set_strip_alpha(png);
  if (channels % 2 == 0 && !has_alpha && !keyed) png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
  if (channels < 3 && colour & PNG_COLOR_MASK_COLOR) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && !(colour & PNG_COLOR_MASK_COLOR)) png_set_gray_to_rgb(png);
  wide ? png_set_swap(png) : png_set_strip_16(png);
}

// In place, from the end, so that no byte is overwritten before it is read.
void widen_bytes(const Tensor& image) {
  for (int64_t i = image.size(); i-- > 0;) image.mutable_data<uint16_t>()[i] = image.data<uint8_t>()[i] * 0x101;
}

}  // namespace

Tensor decode_png(std::string_view bytes, int channels, DType dtype) {
  Session session(true);
  png_structp png = session.png;
  png_infop info = session.info;
  std::string_view rest = bytes;
  session.escape.run([&] {
    png_set_read_fn(png, &rest, read_bytes);
    png_set_read_status_fn(png, notice_interrupts);
    png_read_info(png, info);
  });
  int64_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
  check_image_size(height, width, bytes);
  bool plain = png_get_bit_depth(png, info) == 8 && png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE;
  int stored_channels = png_get_channels(png, info), passes = 0;
  session.escape.run([&] {
    ask_for(png, info, channels, dtype == DType::UInt16);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Tensor image = Tensor::empty(dtype, {height, width, png_get_channels(png, info)});
  if (plain && passes == 1 && image.dims()[2] == stored_channels && dtype == DType::UInt8) {
    constexpr size_t kChunkHeader = 8;  // libpng has read that of the first IDAT
    if (read_plain_rows(image, bytes.substr(bytes.size() - rest.size() - kChunkHeader))) return image;
  }
  session.escape.run([&] {
    for (int64_t row = 0; row < height * passes; ++row) {
      png_read_row(png, image.mutable_data<png_byte>() + row % height * png_get_rowbytes(png, info), nullptr);
    }
    png_read_end(png, nullptr);
  });
  if (dtype == DType::UInt16 && png_get_bit_depth(png, info) == 8) widen_bytes(image);
  return image;
}

std::string encode_png(const Tensor& image, int compression) {
  constexpr int kColours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  constexpr int kMemoryLevel = 9;
  int64_t height = image.dims()[0], width = image.dims()[1], row_bytes = image.bytes() / height;
  if (std::max(height, width) > PNG_USER_WIDTH_MAX) {
    invalid("the image is {} x {}, but PNG allows at most {} each way", height, width, PNG_USER_WIDTH_MAX);
  }
  before_long_work();
  std::string bytes;
  Session session(false);
  png_structp png = session.png;
  session.escape.run([&] {
    png_set_write_fn(png, &bytes, write_bytes, [](png_structp) {});
    png_set_write_status_fn(png, notice_interrupts);
    png_set_compression_level(png, compression);
    png_set_compression_mem_level(png, kMemoryLevel);
    png_set_IHDR(png, session.info, width, height, 8 * static_cast<int>(size_of(image.dtype())),
                 kColours[image.dims()[2] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, session.info);
    png_set_swap(png);
    for (int64_t row = 0; row < height; ++row) png_write_row(png, image.data<png_byte>() + row * row_bytes);
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace ef::io
