// Image files. As in TensorFlow, most of the decoders take any format, whatever their names.
#include "io/images.h"
#include "loops/elementwise.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

using io::ImageFormat;

constexpr DTypeSet kPixels = only(DType::UInt8) | only(DType::UInt16);

enum class Animation { Refused, FirstFrame, Frames };

// From integers to a type with a finer range. TensorFlow widens bytes by a shift, except in a PNG.
Tensor rescaled(const Tensor& pixels, DType dtype) {
  if (pixels.dtype() == dtype) return pixels;
  double scale = dtype == DType::UInt16 ? 256 : pixels.dtype() == DType::UInt8 ? 1.0 / 255 : 1.0 / 65535;
  return loops::evaluate(loops::Formula::Mul, {loops::cast(pixels, dtype), loops::number(scale, dtype)});
}

Tensor gif_pixels(std::string_view bytes, int channels, Animation animation) {
  if (channels != 0 && channels != 3) invalid("channels is {}, but must be 0 or 3 for a GIF", channels);
  Tensor frames = io::decode_gif(bytes, animation == Animation::FirstFrame);
  if (animation == Animation::Frames) return frames;
  if (frames.dims()[0] > 1)
    invalid("Got {} frames, but animated gifs can only be decoded by decode_gif or decode_image", frames.dims()[0]);
  return frames.view(frames.dims().from(1));
}

Tensor decode(std::string_view bytes, DType dtype, const io::JpegDecoding& options,
              Animation animation = Animation::Refused) {
  switch (io::image_format(bytes)) {
    case ImageFormat::Jpeg: return rescaled(io::decode_jpeg(bytes, options), dtype);
    case ImageFormat::Png:
      return rescaled(io::decode_png(bytes, options.channels, dtype == DType::UInt8 ? dtype : DType::UInt16), dtype);
    case ImageFormat::Gif: return rescaled(gif_pixels(bytes, options.channels, animation), dtype);
    default: return rescaled(io::decode_bmp(bytes, options.channels), dtype);
  }
}

struct Decoder : Op {
  Decoder() : Op(kNoGradient) {}

  std::string_view bytes(const Call& k) const { return strings_of(k[contents])[0]; }

  Input contents{this, "contents", DType::String};
};

struct ChannelDecoder : Decoder {
  Dims image_shape(const Contract& c) const {
    c.require_scalar(contents);
    int64_t count = c[channels];
    if (count < 0 || count == 2 || count > 4) c.fail(channels, "is {}, but must be 0, 1, 3 or 4", count);
    return {kUnknown, kUnknown, count == 0 ? kUnknown : count};
  }
  io::JpegDecoding options(const Call& k) const { return {.channels = static_cast<int>(k[channels])}; }

  Attr<int64_t> channels{this, "channels", 0};
};

struct DecodeImage final : ChannelDecoder {
  TypeAttr dtype{this, "dtype", kPixels | only(DType::Float32), DType::UInt8};
  Output image{this, "image", dtype};
  Attr<bool> expand_animations{this, "expand_animations", true};

  void contract(Contract& c) const override {
    Dims still = image_shape(c);
    c.set(image, c[expand_animations] ? Dims::unranked() : still);
  }
  void cpu(Call& k) const override {
    k.set(image,
          decode(bytes(k), k[dtype], options(k), k[expand_animations] ? Animation::Frames : Animation::FirstFrame));
  }
};
EF_OP(DecodeImage);

struct DecodePng final : ChannelDecoder {
  TypeAttr dtype{this, "dtype", kPixels, DType::UInt8};
  Output image{this, "image", dtype};

  void contract(Contract& c) const override { c.set(image, image_shape(c)); }
  void cpu(Call& k) const override { k.set(image, decode(bytes(k), k[dtype], options(k))); }
};
EF_OP(DecodePng);

struct DecodeBmp final : ChannelDecoder {
  Output image{this, "image", DType::UInt8};

  void contract(Contract& c) const override { c.set(image, image_shape(c)); }
  void cpu(Call& k) const override { k.set(image, decode(bytes(k), DType::UInt8, options(k))); }
};
EF_OP(DecodeBmp);

struct DecodeGif final : Decoder {
  Output image{this, "image", DType::UInt8};

  void contract(Contract& c) const override {
    c.require_scalar(contents);
    c.set(image, {kUnknown, kUnknown, kUnknown, 3});
  }
  void cpu(Call& k) const override {
    Tensor pixels = decode(bytes(k), DType::UInt8, {.channels = 3}, Animation::Frames);
    k.set(image, pixels.rank() == 4 ? pixels : pixels.view(Dims{1} + pixels.dims()));
  }
};
EF_OP(DecodeGif);

struct DecodeJpeg : ChannelDecoder {
  Output image{this, "image", DType::UInt8};
  Attr<int64_t> ratio{this, "ratio", 1};
  Attr<bool> fancy_upscaling{this, "fancy_upscaling", true}, recover{this, "try_recover_truncated", false};
  Attr<float> acceptable_fraction{this, "acceptable_fraction", 1};
  Attr<std::string> dct_method{this, "dct_method", ""};

  Dims jpeg_shape(const Contract& c) const {
    if (!Ints{1, 2, 4, 8}.contains(c[ratio])) c.fail(ratio, "is {}, but must be 1, 2, 4 or 8", c[ratio]);
    if (std::string_view method = c[dct_method];
        !method.empty() && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE") {
      c.fail(dct_method, "is '{}', but must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE'", excerpt(method));
    }
    return image_shape(c);
  }
  io::JpegDecoding jpeg_options(const Call& k) const {
    return {options(k).channels, static_cast<int>(k[ratio]), k[fancy_upscaling], k[dct_method] == "INTEGER_ACCURATE",
            k[recover],          k[acceptable_fraction]};
  }

  void contract(Contract& c) const override { c.set(image, jpeg_shape(c)); }
  void cpu(Call& k) const override { k.set(image, decode(bytes(k), DType::UInt8, jpeg_options(k))); }
};
EF_OP(DecodeJpeg);

struct DecodeAndCropJpeg final : DecodeJpeg {
  Input crop_window{this, "crop_window", DType::Int32};

  void contract(Contract& c) const override {
    Dims dims = jpeg_shape(c);
    c.require(crop_window, {4});
    KnownInts window = c.ints(crop_window);
    for (int axis = 0; window.sized && axis < 2; ++axis) {
      if (window.has(2 + axis) && window.values[2 + axis] > 0) dims[axis] = window.values[2 + axis];
    }
    c.set(image, dims);
  }
  void cpu(Call& k) const override {
    io::JpegDecoding decoding = jpeg_options(k);
    const auto* window = k[crop_window].data<int32_t>();
    decoding.window = {window[0], window[1], window[2], window[3]};
    k.set(image, io::decode_jpeg(bytes(k), decoding));
  }
};
EF_OP(DecodeAndCropJpeg);

struct ExtractJpegShape final : Decoder {
  TypeAttr output_type{this, "output_type", kIndex, DType::Int32};
  Output image_shape{this, "image_shape", output_type};

  void contract(Contract& c) const override {
    c.require_scalar(contents);
    c.set(image_shape, {3});
  }
  void cpu(Call& k) const override { k.set(image_shape, Tensor::vector(k[output_type], io::jpeg_shape(bytes(k)))); }
};
EF_OP(ExtractJpegShape);

struct JpegEncoder : Op {
  explicit JpegEncoder(std::string_view input_name) : Op(kNoGradient), image(this, input_name, DType::UInt8) {}

  void check(Contract& c, int64_t quality) const {
    Dims dims = c.with_rank(image, 3);
    if (dims.contains(0) || !Ints{kUnknown, 1, 3}.contains(dims[2])) {
      c.fail(image, "has shape {}, but must have pixels, of 1 or 3 channels", dims);
    }
    if (quality < 0 || quality > 100) invalid("quality is {}, but must be in [0, 100]", quality);
    c.set(contents, {});
  }

  Input image;
  Output contents{this, "contents", DType::String};
};

struct EncodeJpeg final : JpegEncoder {
  EncodeJpeg() : JpegEncoder("image") {}

  enum class Format { Either, Grey, Rgb };
  enum class Unit { Inch, Centimetre };
  Choice<Format> colours{this, "format", {"", "grayscale", "rgb"}, Format::Either};
  Attr<int64_t> quality{this, "quality", 95};
  Attr<bool> progressive{this, "progressive", false}, optimize_size{this, "optimize_size", false};
  Attr<bool> chroma_downsampling{this, "chroma_downsampling", true};
  Choice<Unit> density_unit{this, "density_unit", {"in", "cm"}, Unit::Inch};
  Attr<int64_t> x_density{this, "x_density", 300}, y_density{this, "y_density", 300};
  Attr<std::string> xmp_metadata{this, "xmp_metadata", ""};

  void contract(Contract& c) const override {
    if (c[colours] != Format::Either) c.require(image, {kUnknown, kUnknown, c[colours] == Format::Rgb ? 3 : 1});
    for (const Attr<int64_t>* density : {&x_density, &y_density}) {
      if (c[*density] < 0 || c[*density] > UINT16_MAX) c.fail(*density, "is {}, but must fit in 16 bits", c[*density]);
    }
    check(c, c[quality]);
  }
  void cpu(Call& k) const override {
    io::JpegEncoding options{static_cast<int>(k[quality]),
                             k[progressive],
                             k[optimize_size],
                             k[chroma_downsampling],
                             k[density_unit] == Unit::Centimetre,
                             static_cast<int>(k[x_density]),
                             static_cast<int>(k[y_density]),
                             k[xmp_metadata]};
    k.set(contents, Tensor::scalar(io::encode_jpeg(k[image], options)));
  }
};
EF_OP(EncodeJpeg);

struct EncodeJpegVariableQuality final : JpegEncoder {
  EncodeJpegVariableQuality() : JpegEncoder("images") {}

  Input quality{this, "quality", DType::Int32};

  void contract(Contract& c) const override { check(c, c.scalar_int(quality).value_or(0)); }
  void cpu(Call& k) const override {
    k.set(contents, Tensor::scalar(io::encode_jpeg(k[image], {.quality = *k[quality].data<int32_t>()})));
  }
};
EF_OP(EncodeJpegVariableQuality);

struct EncodePng final : Op {
  EncodePng() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPixels, DType::UInt8};
  Input image{this, "image", T};
  Output contents{this, "contents", DType::String};
  Attr<int64_t> compression{this, "compression", -1};

  void contract(Contract& c) const override {
    const Dims& dims = c[image];
    c.require_rank_at_least(image, dims, 3);
    if (c[compression] < -1 || c[compression] > 9) c.fail(compression, "is {}, but must be in [-1, 9]", c[compression]);
    if (dims.ranked() && (dims.from(dims.rank() - 3).contains(0) || dims.back() > 4)) {
      c.fail(image, "has shape {}, but must have pixels, of 1 to 4 channels", dims);
    }
    c.set(contents, dims.ranked() ? dims.first(dims.rank() - 3) : dims);
  }
  void cpu(Call& k) const override {
    constexpr int64_t kCostPerSample = 100;
    const Tensor& files = k.out(contents);
    Dims one = k[image].dims().from(files.rank());
    parallel_for(files.size(), one.count() * kCostPerSample, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        files.mutable_data<std::string>()[i] =
            io::encode_png(k[image].view(one, i * one.count()), static_cast<int>(k[compression]));
      }
    });
  }
};
EF_OP(EncodePng);

}  // namespace
}  // namespace ef
