#include "io/png_rows.h"

#include <isa-l/crc.h>
#include <png.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/host.h"
#include "io/compression.h"

namespace ef::io {
namespace {

// The bodies of the IDAT chunks, joined. Empty unless they are intact, and the file is whole.
std::string compressed_rows(std::string_view chunks) {
  constexpr size_t kFraming = 12;  // a length, a name and a checksum
  std::string joined;
  if (!chunks.ends_with("IEND\xAE\x42\x60\x82")) return {};
  while (chunks.size() >= kFraming && chunks.substr(4, 4) == "IDAT") {
    const auto* start = reinterpret_cast<const uint8_t*>(chunks.data());
    size_t length = png_get_uint_32(start);
    if (length > chunks.size() - kFraming) return {};
    if (crc32_gzip_refl(0, start + 4, length + 4) != png_get_uint_32(start + 8 + length)) return {};
    joined += chunks.substr(8, length);
    chunks.remove_prefix(kFraming + length);
  }
  return joined;
}

bool inflate_exactly(std::string_view input, const Tensor& into) try {
  Inflater inflater(Compression::Zlib, "");
  int64_t done = 0;
  while (int64_t got = inflater.inflate(input, into.mutable_data() + done, into.size() - done)) {
    done += got;
    check_interrupt();
  }
  return done == into.size() && inflater.between_streams();
} catch (const Error& error) {
  if (error.code != Code::DataLoss) throw;
  return false;
}

// Whichever neighbour is nearest to left + above - corner, in a form that compiles without branches.
int paeth(int left, int above, int corner) {
  int pivot = 3 * corner - left - above, low = std::min(left, above), high = std::max(left, above);
  int unless_high = high <= pivot ? low : corner;
  return pivot <= low ? high : unless_high;
}

// Each sample was stored as its difference from `predict(left, above, corner)`.
template <int kChannels, class Predict>
void add_predictions(uint8_t* row, const uint8_t* stored, const uint8_t* above, int64_t width, Predict predict) {
  int left[kChannels] = {}, corner[kChannels] = {};
  for (int64_t i = 0; i < width * kChannels; i += kChannels) {
#pragma GCC unroll 4
    for (int c = 0; c < kChannels; ++c) {
      int up = above[i + c];
      left[c] = row[i + c] = stored[i + c] + predict(left[c], up, corner[c]);
      corner[c] = up;
    }
  }
}

template <int kChannels>
bool unfilter(uint8_t* row, const uint8_t* filtered, const uint8_t* above, int64_t width) {
  auto add = [&](auto predict) { return add_predictions<kChannels>(row, filtered + 1, above, width, predict), true; };
  switch (filtered[0]) {
    case PNG_FILTER_VALUE_NONE: return std::memcpy(row, filtered + 1, width * kChannels);
    case PNG_FILTER_VALUE_SUB: return add([](int left, int, int) { return left; });
    case PNG_FILTER_VALUE_UP: return add([](int, int up, int) { return up; });
    case PNG_FILTER_VALUE_AVG: return add([](int left, int up, int) { return (left + up) >> 1; });
    case PNG_FILTER_VALUE_PAETH: return add([](int left, int up, int corner) { return paeth(left, up, corner); });
    default: return false;
  }
}

}  // namespace

bool read_plain_rows(const Tensor& image, std::string_view chunks) {
  constexpr decltype(&unfilter<1>) kByChannels[] = {unfilter<1>, unfilter<2>, unfilter<3>, unfilter<4>};
  int64_t height = image.dims()[0], width = image.dims()[1], row_bytes = image.size() / height;
  Tensor filtered = Tensor::empty(DType::UInt8, {height, 1 + row_bytes}),
         blank = Tensor::zeros(DType::UInt8, {row_bytes});
  if (!inflate_exactly(compressed_rows(chunks), filtered)) return false;
  for (int64_t y = 0; y < height; ++y) {
    uint8_t* row = image.mutable_data<uint8_t>() + y * row_bytes;
    const uint8_t* above = y > 0 ? row - row_bytes : blank.data<uint8_t>();
    if (!kByChannels[image.dims()[2] - 1](row, filtered.data<uint8_t>() + y * (1 + row_bytes), above, width))
      return false;
  }
  return true;
}

}  // namespace ef::io
