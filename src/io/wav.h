// WAV files of 16-bit PCM. Samples are float32 in [-1, 1], as [frames, channels].
#pragma once

#include "core/tensor.h"

namespace ef::io {

struct Wave {
  int64_t frames, channels;
  int32_t sample_rate;
  std::string_view pcm;

  // Frames that the file lacks are silent, and channels that it lacks repeat its last.
  Tensor samples(int64_t wanted_frames, int64_t wanted_channels) const;
};

// Raises InvalidArgument for any other kind of file.
Wave parse_wav(std::string_view bytes);
std::string encode_wav(const Tensor& samples, int32_t sample_rate);

}  // namespace ef::io
