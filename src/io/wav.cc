#include "io/wav.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/allocator.h"
#include "core/error.h"

namespace ef::io {
namespace {

constexpr float kFullScale = 32768;
constexpr uint16_t kPcm = 1, kExtensible = 0xFFFE;

struct Chunk {
  char name[4];
  uint32_t bytes;
};

struct Format {
  uint16_t encoding, channels;
  uint32_t sample_rate, bytes_per_second;
  uint16_t bytes_per_frame, bits_per_sample;
};

struct PlainHeader {
  Chunk riff;
  char kind[4];
  Chunk format_chunk;
  Format format;
  Chunk data_chunk;
};

template <class T>
T read_at(std::string_view bytes, size_t offset) {
  if (offset + sizeof(T) > bytes.size()) invalid("the WAV data is truncated");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

Format checked_format(std::string_view body) {
  constexpr size_t kInnerEncoding = 24;
  auto format = read_at<Format>(body, 0);
  uint16_t encoding = format.encoding == kExtensible ? read_at<uint16_t>(body, kInnerEncoding) : format.encoding;
  if (encoding != kPcm) invalid("Bad audio format for WAV: Expected 1 (PCM), but got {}", encoding);
  if (format.bits_per_sample != 16) invalid("Can only read 16-bit WAV files, but received {}", format.bits_per_sample);
  if (format.channels == 0 || format.bytes_per_frame != 2 * format.channels) {
    invalid("the WAV header is corrupt: it has {} channels in {} bytes", format.channels, format.bytes_per_frame);
  }
  return format;
}

}  // namespace

Wave parse_wav(std::string_view bytes) {
  constexpr size_t kFirstChunk = 12;
  if (bytes.size() < kFirstChunk || !bytes.starts_with("RIFF") || bytes.substr(8, 4) != "WAVE") {
    invalid("Header mismatch: Expected RIFF and WAVE, with which a WAV file starts");
  }
  std::optional<Format> format;
  for (size_t at = kFirstChunk; at < bytes.size();) {
    auto chunk = read_at<Chunk>(bytes, at);
    std::string_view name(chunk.name, 4), body = bytes.substr(at + sizeof chunk, chunk.bytes);
    if (body.size() < chunk.bytes)
      invalid("the WAV data is truncated: a chunk has {} of {} bytes", body.size(), chunk.bytes);
    if (name == "fmt ") format = checked_format(body);
    if (name == "data" && format) {
      return {chunk.bytes / format->bytes_per_frame, format->channels, static_cast<int32_t>(format->sample_rate), body};
    }
    at += sizeof chunk + body.size() + body.size() % 2;
  }
  invalid("No {} chunk found in WAV", format ? "data" : "fmt");
}

Tensor Wave::samples(int64_t wanted_frames, int64_t wanted_channels) const {
  Tensor result = Tensor::empty(DType::Float32, {wanted_frames, wanted_channels});
  auto* to = result.mutable_data<float>();
  auto sample = [from = pcm.data()](int64_t i) {
    int16_t level = 0;
    std::memcpy(&level, from + 2 * i, 2);
    return static_cast<float>(level) / kFullScale;
  };
  int64_t present = std::min(frames, wanted_frames);
  if (wanted_channels == channels) {
    for (int64_t i = 0; i < present * channels; ++i) to[i] = sample(i);
  } else {
    for (int64_t frame = 0; frame < present; ++frame) {
      for (int64_t c = 0; c < wanted_channels; ++c)
        to[frame * wanted_channels + c] = sample(frame * channels + std::min(c, channels - 1));
    }
  }
  std::fill(to + present * wanted_channels, to + result.size(), 0.0f);
  return result;
}

std::string encode_wav(const Tensor& samples, int32_t sample_rate) {
  int64_t channels = samples.dims()[1], count = samples.size();
  if (sample_rate <= 0 || channels < 1 || channels > INT16_MAX || count > INT32_MAX - 32) {
    invalid("a WAV file cannot hold samples of shape {} at the rate {}", samples.dims(), sample_rate);
  }
  auto rate = static_cast<uint32_t>(sample_rate), data_bytes = static_cast<uint32_t>(2 * count);
  auto frame_bytes = static_cast<uint16_t>(2 * channels);
  PlainHeader header{{{'R', 'I', 'F', 'F'}, data_bytes + static_cast<uint32_t>(sizeof(PlainHeader) - sizeof(Chunk))},
                     {'W', 'A', 'V', 'E'},
                     {{'f', 'm', 't', ' '}, sizeof(Format)},
                     {kPcm, static_cast<uint16_t>(channels), rate, rate * frame_bytes, frame_bytes, 16},
                     {{'d', 'a', 't', 'a'}, data_bytes}};
  check_room(count, 2);
  std::string bytes(sizeof header + data_bytes, '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  char* to = bytes.data() + sizeof header;
  const auto* from = samples.data<float>();
  for (int64_t i = 0; i < count; ++i) {
    // Halves round away from zero, and NaN is silence.
    double scaled = std::isnan(from[i]) ? 0 : std::clamp(from[i] * kFullScale, -kFullScale, kFullScale - 1);
    auto level = static_cast<int16_t>(scaled + std::copysign(0.5, scaled));
    std::memcpy(to + 2 * i, &level, 2);
  }
  return bytes;
}

}  // namespace ef::io
