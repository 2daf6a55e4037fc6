// clang-format off
#include <cstdio>  // jpeglib.h needs FILE
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <cstring>

#include "core/allocator.h"
#include "core/error.h"
#include "core/host.h"
#include "io/codec.h"

namespace ef::io {
namespace {

// libjpeg's state, with handlers that raise where its own would print and exit.
template <class Info>
struct Session {
  Session() {
    info.err = jpeg_std_error(&errors);
    info.client_data = this;
    errors.error_exit = [](j_common_ptr common) {
      of(common).escape.in_callback([&] {
        char message[JMSG_LENGTH_MAX];
        common->err->format_message(common, message);
        invalid("Invalid JPEG data: {}", static_cast<const char*>(message));
      });
    };
    errors.emit_message = [](j_common_ptr common, int) {
      if (common->err->msg_code == JWRN_JPEG_EOF && !of(common).recover) common->err->error_exit(common);
    };
    progress.progress_monitor = [](j_common_ptr common) {
      // Each scan is a pass over the image, however few bytes it has. Real files have about ten.
      constexpr int kMostScans = 500;
      of(common).escape.in_callback([&] {
        check_interrupt();
        if (!common->is_decompressor || reinterpret_cast<j_decompress_ptr>(common)->input_scan_number <= kMostScans)
          return;
        invalid("Invalid JPEG data: it has more than {} scans", kMostScans);
      });
    };
  }
  Session(const Session&) = delete;
  ~Session() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  static Session& of(auto* common) { return *static_cast<Session*>(common->client_data); }

  Info info{};
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  Escape escape;
  bool recover = false;
};

struct Decoder : Session<jpeg_decompress_struct> {
  explicit Decoder(std::string_view bytes) {
    escape.run([&] {
      jpeg_create_decompress(&info);
      info.progress = &progress;
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_read_header(&info, TRUE);
    });
  }
};

// libjpeg writes into a piece, which is added to the bytes whenever it is full.
struct Encoder : Session<jpeg_compress_struct> {
  Encoder() {
    destination.init_destination = [](j_compress_ptr info) { static_cast<Encoder&>(of(info)).keep(0); };
    destination.empty_output_buffer = [](j_compress_ptr info) -> boolean {
      static_cast<Encoder&>(of(info)).keep(kPiece);
      return TRUE;
    };
    destination.term_destination = [](j_compress_ptr info) {
      static_cast<Encoder&>(of(info)).keep(kPiece - info->dest->free_in_buffer);
    };
    escape.run([&] { jpeg_create_compress(&info); });
    info.dest = &destination;
    info.progress = &progress;
  }

  void keep(size_t count) {
    escape.in_callback([&] { bytes.append(piece, count); });
    destination.next_output_byte = reinterpret_cast<JOCTET*>(piece);
    destination.free_in_buffer = kPiece;
  }

  static constexpr size_t kPiece = 16 << 10;
  jpeg_destination_mgr destination{};
  char piece[kPiece];
  std::string bytes;
};

// Adobe's programs store ink inverted.
void cmyk_to_rgb(uint8_t* to, const uint8_t* from, int64_t pixels, bool inverted) {
  int flip = inverted ? 0 : 255;
  for (int64_t i = 0; i < pixels; ++i, from += 4) {
    for (int channel = 0; channel < 3; ++channel) *to++ = (from[channel] ^ flip) * (from[3] ^ flip) / 255;
  }
}

JpegDecoding::Window checked_window(const JpegDecoding& options, int64_t height, int64_t width) {
  JpegDecoding::Window window = options.window.value_or(JpegDecoding::Window{0, 0, height, width});
  if (window.top < 0 || window.left < 0 || window.height <= 0 || window.width <= 0 ||
      window.top + window.height > height || window.left + window.width > width) {
    invalid("the crop window [{}, {}, {}, {}] is not within the {} x {} image", window.top, window.left, window.height,
            window.width, height, width);
  }
  return window;
}

}  // namespace

Dims jpeg_shape(std::string_view bytes) {
  Decoder decoder(bytes);
  return {decoder.info.image_height, decoder.info.image_width, decoder.info.num_components};
}

Tensor decode_jpeg(std::string_view bytes, const JpegDecoding& options) {
  Decoder decoder(bytes);
  jpeg_decompress_struct& info = decoder.info;
  check_image_size(info.image_height, info.image_width, bytes);
  // All the coefficients are held while the scans of a progressive file are read.
  if (info.progressive_mode) check_room(int64_t{info.image_height} * info.image_width, 2L * info.num_components);
  int channels = options.channels ? options.channels : std::min(info.num_components, 3);
  if (channels != 1 && channels != 3) invalid("JPEG does not support {} channels, but only 1 and 3", channels);
  bool inks = channels == 3 && (info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK);
  info.out_color_space = inks ? JCS_CMYK : channels == 3 ? JCS_RGB : JCS_GRAYSCALE;
  info.do_fancy_upsampling = options.fancy_upscaling;
  info.scale_denom = options.ratio;
  info.dct_method = options.accurate ? JDCT_ISLOW : JDCT_IFAST;
  decoder.recover = options.recover;
  decoder.escape.run([&] { jpeg_start_decompress(&info); });

  JpegDecoding::Window window = checked_window(options, info.output_height, info.output_width);
  Tensor image = Tensor::empty(DType::UInt8, {window.height, window.width, channels});
  Tensor line = Tensor::empty(DType::UInt8, {info.output_width, info.output_components});
  int64_t rows = 0, row_bytes = window.width * channels;
  auto read_rows = [&] {
    // Decoding starts at the edge of a block, which may be left of the window.
    JDIMENSION left = window.left, width = window.width;
    if (options.window) {
      jpeg_crop_scanline(&info, &left, &width);
      jpeg_skip_scanlines(&info, window.top);
    }
    const uint8_t* wanted = line.data<uint8_t>() + (window.left - left) * info.output_components;
    bool direct = !inks && width == window.width;
    for (; rows < window.height; ++rows) {
      uint8_t* row = image.mutable_data<uint8_t>() + rows * row_bytes;
      JSAMPROW to = direct ? row : line.mutable_data<uint8_t>();
      if (jpeg_read_scanlines(&info, &to, 1) != 1) ERREXIT(&info, JERR_TOO_LITTLE_DATA);
      if (inks) cmyk_to_rgb(row, wanted, window.width, info.saw_Adobe_marker);
      if (!inks && !direct) std::memcpy(row, wanted, row_bytes);
    }
  };
  try {
    decoder.escape.run(read_rows);
  } catch (const Error& error) {
    bool enough = static_cast<double>(rows) >= options.acceptable_fraction * static_cast<double>(window.height);
    if (!enough || error.code != Code::InvalidArgument) throw;
    std::memset(image.mutable_data() + rows * row_bytes, 0, (window.height - rows) * row_bytes);
  }
  return image;
}

std::string encode_jpeg(const Tensor& image, const JpegEncoding& options) {
  int64_t height = image.dims()[0], width = image.dims()[1], channels = image.dims()[2];
  if (std::max(height, width) > JPEG_MAX_DIMENSION) {
    invalid("the image is {} x {}, but JPEG allows at most {} each way", height, width, JPEG_MAX_DIMENSION);
  }
  std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' += options.xmp_metadata;
  before_long_work();
  Encoder encoder;
  jpeg_compress_struct& info = encoder.info;
  encoder.escape.run([&] {
    info.image_height = height;
    info.image_width = width;
    info.input_components = static_cast<int>(channels);
    info.in_color_space = channels == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&info);
    info.optimize_coding = options.optimize_size;
    info.density_unit = options.per_centimetre ? 2 : 1;
    info.X_density = options.x_density;
    info.Y_density = options.y_density;
    jpeg_set_quality(&info, options.quality, TRUE);
    if (options.progressive) jpeg_simple_progression(&info);
    if (!options.chroma_downsampling) info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&info, TRUE);
    if (!options.xmp_metadata.empty()) {
      jpeg_write_marker(&info, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(xmp.data()), xmp.size());
    }
    for (int64_t row = 0; row < height; ++row) {
      auto* from = const_cast<JSAMPROW>(image.data<uint8_t>() + row * width * channels);
      jpeg_write_scanlines(&info, &from, 1);
    }
    jpeg_finish_compress(&info);
  });
  return std::move(encoder.bytes);
}

}  // namespace ef::io
