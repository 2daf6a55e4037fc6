// Image files, to and from [height, width, channels]. Bytes that cannot be decoded raise InvalidArgument.
#pragma once

#include <optional>

#include "core/tensor.h"

namespace ef::io {

enum class ImageFormat { Jpeg, Png, Gif, Bmp };

// Judged by the first bytes. Raises for any other format.
ImageFormat image_format(std::string_view bytes);

// Wherever `channels` is 0, the file decides.
struct JpegDecoding {
  struct Window {
    int64_t top, left, height, width;
  };

  int channels = 0, ratio = 1;
  bool fancy_upscaling = true, accurate = false;
  // What to do about a file that ends early: guess the rest, or leave it black if this share of the rows is there.
  bool recover = false;
  float acceptable_fraction = 1;
  std::optional<Window> window;
};
Tensor decode_jpeg(std::string_view bytes, const JpegDecoding& options);
Dims jpeg_shape(std::string_view bytes);

struct JpegEncoding {
  int quality = 95;
  bool progressive = false, optimize_size = false, chroma_downsampling = true, per_centimetre = false;
  int x_density = 300, y_density = 300;
  std::string_view xmp_metadata;
};
// Of uint8 with 1 or 3 channels.
std::string encode_jpeg(const Tensor& image, const JpegEncoding& options);

// The dtype is uint8 or uint16, either way.
Tensor decode_png(std::string_view bytes, int channels, DType dtype);
std::string encode_png(const Tensor& image, int compression);

// [frames, height, width, 3].
Tensor decode_gif(std::string_view bytes, bool first_frame_only);
Tensor decode_bmp(std::string_view bytes, int channels);

}  // namespace ef::io
