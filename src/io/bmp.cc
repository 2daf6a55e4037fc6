#include <cstring>

#include "core/error.h"
#include "io/codec.h"

namespace ef::io {
namespace {

struct [[gnu::packed]] Header {
  char magic[2];
  uint32_t file_bytes, reserved, pixels_offset, info_bytes;
  int32_t width, height;  // a negative height means that the top row comes first
  uint16_t planes, bits_per_pixel;
  uint32_t compression;
};

// From grey, BGR or BGRA. As in TensorFlow, a byte is a level of grey, whatever the palette says.
template <int kFrom>
void convert_row(uint8_t* to, const uint8_t* from, int64_t width, int channels) {
  for (int64_t x = 0; x < width; ++x, from += kFrom, to += channels) {
    for (int channel = 0; channel < 3; ++channel) to[channel] = from[kFrom == 1 ? 0 : 2 - channel];
    if (channels == 4) to[3] = kFrom == 4 ? from[3] : 255;
  }
}

}  // namespace

Tensor decode_bmp(std::string_view bytes, int channels) {
  constexpr uint32_t kPlain = 0, kBitFields = 3;
  Header header{};
  if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) < sizeof header)
    invalid("Invalid BMP data: it is truncated");
  int bits = header.bits_per_pixel, stored = bits / 8;
  if ((bits != 8 && bits != 24 && bits != 32) || (header.compression != kPlain && header.compression != kBitFields)) {
    invalid("a BMP must be uncompressed with 8, 24 or 32 bits a pixel, but this has {}, and compression {}", bits,
            +header.compression);
  }
  if (channels == 0) channels = stored;
  if (channels == 1 && stored != 1) invalid("a BMP in colour cannot be decoded to 1 channel");
  int64_t height = std::abs(int64_t{header.height}), width = header.width;
  check_image_size(height, width, bytes);
  int64_t stride = ceil_div(width * stored, 4) * 4,
          needed = header.pixels_offset + (height - 1) * stride + width * stored;
  if (needed > std::ssize(bytes)) invalid("Invalid BMP data: it has {} bytes, but needs {}", bytes.size(), needed);
  Tensor image = Tensor::empty(DType::UInt8, {height, width, channels});
  const auto* pixels = reinterpret_cast<const uint8_t*>(bytes.data()) + header.pixels_offset;
  auto convert = stored == 1 ? convert_row<1> : stored == 3 ? convert_row<3> : convert_row<4>;
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* from = pixels + (header.height < 0 ? y : height - 1 - y) * stride;
    uint8_t* to = image.mutable_data<uint8_t>() + y * width * channels;
    if (channels == 1) {
      std::memcpy(to, from, width);
    } else {
      convert(to, from, width, channels);
    }
  }
  return image;
}

}  // namespace ef::io
