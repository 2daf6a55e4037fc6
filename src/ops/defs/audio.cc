// WAV files, and the features that speech models take. TensorFlow computes those in float64, and so do these.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/scalar.h"
#include "io/wav.h"
#include "loops/fft.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

using std::numbers::pi;

struct DecodeWav final : Op {
  DecodeWav() : Op(kNoGradient) { desired_channels.minimum = desired_samples.minimum = -1; }

  Input contents{this, "contents", DType::String};
  Output audio{this, "audio", DType::Float32}, sample_rate{this, "sample_rate", DType::Int32};
  Attr<int64_t> desired_channels{this, "desired_channels", -1}, desired_samples{this, "desired_samples", -1};

  void contract(Contract& c) const override {
    c.require_scalar(contents);
    c.set(audio, {c[desired_samples], c[desired_channels]});
    c.set(sample_rate, {});
  }
  void cpu(Call& k) const override {
    io::Wave wave = io::parse_wav(strings_of(k[contents])[0]);
    k.set(audio,
          wave.samples(merge_sizes(k[desired_samples], wave.frames), merge_sizes(k[desired_channels], wave.channels)));
    k.set(sample_rate, Tensor::scalar(wave.sample_rate));
  }
};
EF_OP(DecodeWav);

struct EncodeWav final : Op {
  EncodeWav() : Op(kNoGradient) {}

  Input audio{this, "audio", DType::Float32}, sample_rate{this, "sample_rate", DType::Int32};
  Output contents{this, "contents", DType::String};

  void contract(Contract& c) const override {
    c.with_rank(audio, 2);
    c.require_scalar(sample_rate);
    c.set(contents, {});
  }
  void cpu(Call& k) const override {
    k.set(contents, Tensor::scalar(io::encode_wav(k[audio], *k[sample_rate].data<int32_t>())));
  }
};
EF_OP(EncodeWav);

// From [samples, channels] to [channels, windows, frequencies], under a periodic Hann window.
struct AudioSpectrogram final : Op {
  AudioSpectrogram() : Op(kNoGradient) {
    window_size.minimum = 2;
    stride.minimum = 1;
  }

  Input input{this, "input", DType::Float32};
  Output spectrogram{this, "spectrogram", DType::Float32};
  Attr<int64_t> window_size{this, "window_size"}, stride{this, "stride"};
  Attr<bool> magnitude_squared{this, "magnitude_squared", false};

  int64_t fft_length(const Site& site) const {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(site[window_size]));
  }

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(input, 2);
    int64_t size = c[window_size];
    if (size > INT32_MAX) c.fail(window_size, "is {}, but must fit in 32 bits", size);
    int64_t windows = dims[0] == kUnknown ? kUnknown : dims[0] < size ? 0 : 1 + (dims[0] - size) / c[stride];
    c.set(spectrogram, {dims[1], windows, fft_length(c) / 2 + 1});
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(spectrogram);
    if (result.size() == 0) return;
    int64_t channels = result.dims()[0], windows = result.dims()[1], bins = result.dims()[2];
    int64_t size = k[window_size], length = fft_length(k), step = k[stride];
    std::vector<double> hann(size);
    for (int64_t i = 0; i < size; ++i)
      hann[i] = 0.5 - 0.5 * std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(size));
    // A block of windows at a time, which stays in the cache.
    int64_t total = channels * windows, block = std::max<int64_t>((16 << 10) / length, 1);
    parallel_for(ceil_div(total, block), 20 * block * length, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * block; first < std::min(end * block, total); first += block) {
        int64_t count = std::min(block, total - first);
        Tensor framed = Tensor::zeros(DType::Float64, {count, length});
        for (int64_t row = first; row < first + count; ++row) {
          const float* from = k[input].data<float>() + row % windows * step * channels + row / windows;
          double* to = framed.mutable_data<double>() + (row - first) * length;
          for (int64_t i = 0; i < size; ++i) to[i] = from[i * channels] * hann[i];
        }
        Tensor spectrum = loops::fft(framed, 1, length, loops::Fourier::FromReal);
        float* to = result.mutable_data<float>() + first * bins;
        for (const Complex128& z : std::span(spectrum.data<Complex128>(), count * bins)) {
          auto power = static_cast<float>(z.real() * z.real() + z.imag() * z.imag());
          *to++ = k[magnitude_squared] ? power : std::sqrt(power);
        }
      }
    });
  }
};
EF_OP(AudioSpectrogram);

// Overlapping triangular bands, evenly spaced in mels. Each bin is shared between a band and the next.
class MelBands {
 public:
  MelBands(int64_t bands, int64_t bins, double sample_rate, double lowest, double highest) {
    auto mel = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
    double hertz_per_bin = 0.5 * sample_rate / static_cast<double>(bins - 1);
    if (highest / hertz_per_bin >= static_cast<double>(bins)) {
      invalid("upper_frequency_limit is {}, but must be at most half of the sample rate, {}", highest, sample_rate);
    }
    double spacing = (mel(highest) - mel(lowest)) / static_cast<double>(bands + 1);
    first_bin_ = static_cast<int64_t>(1.5 + lowest / hertz_per_bin);
    for (int64_t bin = first_bin_; bin <= static_cast<int64_t>(highest / hertz_per_bin); ++bin) {
      double position = (mel(static_cast<double>(bin) * hertz_per_bin) - mel(lowest)) / spacing;
      double below = std::clamp(std::floor(position), 0.0, static_cast<double>(bands));
      shares_.push_back({static_cast<int64_t>(below), position - below});
    }
  }

  // `energies` has a spare entry at each end.
  void add_magnitudes(double* energies, const float* powers) const {
    for (powers += first_bin_; const Share& share : shares_) {
      double magnitude = std::sqrt(double{*powers++}), above = magnitude * share.above;
      energies[share.band] += magnitude - above;
      energies[share.band + 1] += above;
    }
  }

 private:
  struct Share {
    int64_t band;
    double above;
  };

  int64_t first_bin_;
  std::vector<Share> shares_;
};

// The first `kept` columns of a DCT-II of `size` points.
std::vector<double> dct_matrix(int64_t size, int64_t kept) {
  std::vector<double> matrix(size * kept);
  auto n = static_cast<double>(size);
  for (int64_t row = 0; row < size; ++row) {
    Complex128 phase = std::sqrt(2 / n), turn = std::polar(1.0, pi * (static_cast<double>(row) + 0.5) / n);
    for (int64_t i = 0; i < kept; ++i, phase *= turn) matrix[row * kept + i] = phase.real();
  }
  return matrix;
}

struct Mfcc final : Op {
  Mfcc() : Op(kNoGradient) { band_count.minimum = coefficient_count.minimum = 1; }

  Input spectrogram{this, "spectrogram", DType::Float32}, sample_rate{this, "sample_rate", DType::Int32};
  Output output{this, "output", DType::Float32};
  Attr<float> upper{this, "upper_frequency_limit", 4000}, lower{this, "lower_frequency_limit", 20};
  Attr<int64_t> band_count{this, "filterbank_channel_count", 40}, coefficient_count{this, "dct_coefficient_count", 13};

  void contract(Contract& c) const override {
    constexpr int64_t kMostBands = 1 << 12;
    Dims dims = c.with_rank(spectrogram, 3);
    if (dims[2] == 0 || dims[2] == 1) c.fail(spectrogram, "has shape {}, but must have 2 or more frequencies", dims);
    if (auto rate = c.scalar_int(sample_rate); rate && *rate <= 0) c.fail(sample_rate, "is {}, but must be > 0", *rate);
    if (!(c[lower] >= 0 && c[upper] - c[lower] > 1e-6))
      invalid("the frequency limits are {} and {}, but must be >= 0 and in order", c[lower], c[upper]);
    if (c[band_count] < c[coefficient_count] || c[band_count] > kMostBands) {
      c.fail(band_count, "is {}, but must be from dct_coefficient_count, {}, to {}", c[band_count],
             c[coefficient_count], kMostBands);
    }
    c.set(output, dims.with(2, c[coefficient_count]));
  }

  void cpu(Call& k) const override {
    constexpr double kFloor = 1e-12;
    const Tensor& result = k.out(output);
    if (result.size() == 0) return;
    int64_t bins = k[spectrogram].dims()[2], bands = k[band_count], kept = k[coefficient_count];
    MelBands mel(bands, bins, *k[sample_rate].data<int32_t>(), k[lower], k[upper]);
    std::vector<double> cosines = dct_matrix(bands, kept);
    parallel_for(result.size() / kept, 20 * bins + 4 * bands * kept, [&](int64_t begin, int64_t end) {
      std::vector<double> energies, sums;
      for (int64_t row = begin; row < end; ++row) {
        energies.assign(bands + 2, 0);
        sums.assign(kept, 0);
        mel.add_magnitudes(energies.data(), k[spectrogram].data<float>() + row * bins);
        for (int64_t band = 0; band < bands; ++band) {
          double level = std::log(std::max(energies[band + 1], kFloor));
          for (int64_t i = 0; i < kept; ++i) sums[i] += level * cosines[band * kept + i];
        }
        std::ranges::copy(sums, result.mutable_data<float>() + row * kept);
      }
    });
  }
};
EF_OP(Mfcc);

}  // namespace
}  // namespace ef
