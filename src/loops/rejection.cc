// Rejection samplers in which each sample has its own stretch of the stream. Blocks are drawn for many samples at once.
#include <algorithm>
#include <cmath>

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/random.h"

namespace ef::loops {
namespace {

constexpr int64_t kChunk = 256;

// Calls `sample(first, count)` on chunks that cover [0, total).
template <class Sample>
void in_chunks(int64_t total, const Sample& sample) {
  parallel_for(ceil_div(total, kChunk), 100 * kChunk, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * kChunk; i < end * kChunk; i += kChunk) sample(i, std::min(kChunk, total - i));
  });
}

// Gives each of `count` samples one block after another, starting at its offset, until `step(i, values)` is true.
template <class T, class Step>
void in_rounds(Philox stream, uint64_t (&offsets)[kChunk], int64_t count, Draw draw, const Step& step) {
  constexpr int kEach = 16 / sizeof(T);
  int pending[kChunk];
  T drawn[kChunk * kEach];
  for (int i = 0; i < count; ++i) pending[i] = i;
  while (count > 0) {
    draw_blocks(stream, offsets, count, drawn, draw, sizeof(T) == 8);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; ++i) {
      bool done = step(pending[i], drawn + i * kEach);
      pending[kept] = pending[i];
      offsets[kept] = offsets[i] + 1;
      kept += !done;
    }
    count = kept;
  }
}

// TensorFlow lays out the stream by parameter, and the result by sample.
struct Places {
  Places(const Tensor& result, const Tensor& all, int64_t first, int64_t count) {
    int64_t kinds = all.size(), each = result.size() / kinds, kind = first % kinds, draw = first / kinds;
    for (int64_t i = 0; i < count; ++i) {
      parameters[i] = all.data<double>()[kind];
      offsets[i] = (kind * each + draw) * Philox::kBlocksPerSample;
      if (++kind == kinds) kind = 0, ++draw;
    }
  }

  double parameters[kChunk];
  uint64_t offsets[kChunk] = {};
};

// The samples come in groups, as many as a block has values.
template <class T>
void fill_truncated_normal(const Tensor& result, Philox stream) {
  constexpr int kEach = 16 / sizeof(T);
  in_chunks(ceil_div(result.size(), kEach), [&](int64_t first, int64_t groups) {
    uint64_t offsets[kChunk] = {};
    int found[kChunk] = {};
    T kept[kChunk][2 * kEach];
    for (int64_t i = 0; i < groups; ++i) offsets[i] = (first + i) * kEach * Philox::kBlocksPerSample / 4;
    in_rounds<T>(stream, offsets, groups, Draw::Normal, [&](int group, const T* normals) {
      int size = found[group];
      for (int i = 0; i < kEach; ++i) {
        kept[group][size] = normals[i];
        size += std::abs(normals[i]) < 2;
      }
      return (found[group] = size) >= kEach;
    });
    T* out = result.mutable_data<T>() + first * kEach;
    int64_t count = std::min(groups * kEach, result.size() - first * kEach), whole = count / kEach;
    for (int64_t i = 0; i < whole; ++i) std::copy_n(kept[i], kEach, out + i * kEach);
    if (whole < groups) std::copy_n(kept[whole], count % kEach, out + whole * kEach);
  });
}

// One sample's normal and uniform values. A block gives two of either kind, and the second is used first.
class MixedDraws {
 public:
  // Nearly every sample needs only a normal block and then a uniform one, so those come ready drawn.
  MixedDraws(Philox stream, uint64_t offset, const double* normals, const double* uniforms)
      : stream_(stream), offset_(offset), ready_{uniforms, normals} {}

  double next(Draw draw) {
    bool normal = draw == Draw::Normal;
    has_spare_[normal] = !has_spare_[normal];
    if (!has_spare_[normal]) return spare_[normal];
    const double* pair = ready_[normal];
    double fresh[2 * kBlockGrain];
    if (used_ != !normal) {
      uint64_t offsets[kBlockGrain] = {offset_ + used_};
      draw_blocks(stream_, offsets, 1, fresh, draw, true);
      pair = fresh;
    }
    ++used_;
    spare_[normal] = pair[0];
    return pair[1];
  }

 private:
  Philox stream_;
  uint64_t offset_, used_ = 0;
  const double* ready_[2];
  double spare_[2] = {};
  bool has_spare_[2] = {};
};

// Marsaglia and Tsang (2000). An alpha below 1 is raised by 1, and the sample scaled back.
double gamma_sample(double alpha, MixedDraws draws) {
  double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / std::sqrt(d);
  for (;;) {
    double x = draws.next(Draw::Normal), root = 1 + c * x;
    if (root <= 0) continue;
    double cube = root * root * root, square = x * x, u = draws.next(Draw::Uniform);
    if (u < 1 - 0.0331 * square * square || std::log(u) < square / 2 + d * (1 - cube + std::log(cube))) {
      return alpha < 1 ? d * cube * std::pow(draws.next(Draw::Uniform), 1 / alpha) : d * cube;
    }
  }
}

// One round of Hörmann's transformed rejection (PTRS, 1993). Negative if the proposal fails.
double poisson_proposal(double rate, double uniform, double v) {
  double b = 0.931 + 2.53 * std::sqrt(rate), a = -0.059 + 0.02483 * b, u = uniform - 0.5, margin = 0.5 - std::abs(u);
  double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
  if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
  if (k < 0 || (margin < 0.013 && v > margin)) return -1;
  int sign = 0;
  double log_chance = -rate + k * std::log(rate) - lgamma_r(k + 1, &sign);
  return std::log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)) <= log_chance ? k : -1;
}

double digamma_of_positive(double x) {
  double above = 0, below = 1;  // the sum of 1 / x over the steps, as one fraction
  for (; x < 12; ++x) {
    above = above * x + below;
    below *= x;
  }
  double shifted = above / below;
  double s = 1 / (x * x);
  return std::log(x) - 0.5 / x - s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132)))) -
         shifted;
}

}  // namespace

void random_truncated_normal(const Tensor& result, Philox stream) {
  if (result.dtype() == DType::Float64) return fill_truncated_normal<double>(result, stream);
  if (result.dtype() == DType::Float32) return fill_truncated_normal<float>(result, stream);
  Tensor wide = Tensor::empty(DType::Float32, result.dims());
  fill_truncated_normal<float>(wide, stream);
  const Tensor* operands[] = {&wide};
  broadcast_map(cast_map(DType::Float32, result.dtype()), result, operands);
}

void random_gamma(const Tensor& result, Philox stream, const Tensor& alphas) {
  in_chunks(result.size(), [&](int64_t first, int64_t count) {
    Places places(result, alphas, first, count);
    const double* alpha = places.parameters;
    // An alpha of 1 is the exponential distribution, which takes its first block as uniform.
    uint64_t uniform_offsets[kChunk] = {};
    for (int64_t i = 0; i < count; ++i) uniform_offsets[i] = places.offsets[i] + (alpha[i] != 1);
    double normals[2 * kChunk], uniforms[2 * kChunk];
    draw_blocks(stream, uniform_offsets, count, uniforms, Draw::Uniform, true);
    if (std::count(alpha, alpha + count, 1) < count)
      draw_blocks(stream, places.offsets, count, normals, Draw::Normal, true);
    for (int64_t i = 0; i < count; ++i) {
      result.mutable_data<double>()[first + i] =
          alpha[i] == 1 ? -std::log1p(-uniforms[2 * i + 1])
                        : gamma_sample(alpha[i], {stream, places.offsets[i], normals + 2 * i, uniforms + 2 * i});
    }
  });
}

void random_poisson(const Tensor& result, Philox stream, const Tensor& rates, double most) {
  constexpr double kLeastToReject = 10;
  in_chunks(result.size(), [&](int64_t first, int64_t count) {
    Places places(result, rates, first, count);
    double *samples = result.mutable_data<double>() + first, products[kChunk], limits[kChunk];
    for (int64_t i = 0; i < count; ++i) {
      samples[i] = 0;
      products[i] = 1;
      limits[i] = -places.parameters[i];
    }
    const void* operands[] = {limits};
    map_of(Formula::Exp, DType::Float64)(limits, operands, 0u, count);
    in_rounds<double>(stream, places.offsets, count, Draw::Uniform, [&](int i, const double* u) {
      double rate = places.parameters[i];
      if (rate < kLeastToReject) {  // Knuth's method: count uniforms until their product falls to exp(-rate)
        double once = products[i] * u[1];
        products[i] = once * u[0];
        samples[i] += (once > limits[i]) + (products[i] > limits[i]);
        return products[i] <= limits[i];
      }
      if (!(rate < most)) {
        samples[i] = std::min(rate, most);
        return true;
      }
      samples[i] = poisson_proposal(rate, u[1], u[0]);
      return samples[i] >= 0 && samples[i] <= most;
    });
  });
}

// This is -(dP/da) / (dP/dx) for the incomplete gamma function P(a, x), in which the factor x^a e^-x / Γ(a) cancels.
double gamma_sample_slope(double a, double x, double tolerance) {
  constexpr int kMaxTerms = 5000;
  constexpr double kNearlyNormal = 1e5;
  if (x == 0 && !std::isnan(a)) return 0;
  if (!(a > 0 && x > 0) || std::isinf(x)) return NAN;
  if (a > kNearlyNormal && std::abs(x / a - 1) < 0.02) {  // Wilson and Hilferty: the cube root is normal
    double root = std::cbrt(x / a);
    return root * root * (1.5 - 0.5 * root + 1 / (6 * a));
  }
  if (x < a + 1) {  // the power series, and its derivative
    double term = 1, harmonic = 0, sum = 1, slope = 0;
    for (int n = 1; n < kMaxTerms && term > tolerance * sum; ++n) {
      double inverse = 1 / (a + n);
      term *= x * inverse;
      harmonic += inverse;
      sum += term;
      slope += term * harmonic;
    }
    return x / a * (slope - sum * (std::log(x) - digamma_of_positive(a + 1)));
  }
  // Lentz's evaluation of the continued fraction for 1 - P, carrying the derivatives of the logarithms.
  double b = x + 1 - a, d = 1 / b, c = INFINITY, fraction = d, d_slope = d, c_slope = 0, slope = d;
  for (int n = 1; n < kMaxTerms; ++n) {
    double numerator = n * (a - n), next_d = 1 / (numerator * d + (b += 2)), inverse_c = 1 / c;
    d_slope = (1 - d * (n + numerator * d_slope)) * next_d;
    c = b + numerator * inverse_c;
    c_slope = ((n - numerator * c_slope) * inverse_c - 1) / c;
    d = next_d;
    fraction *= c * d;
    slope += c_slope + d_slope;
    if (std::abs(c * d - 1) + std::abs(c_slope + d_slope) < tolerance) break;
  }
  return x * fraction * (slope + std::log(x) - digamma_of_positive(a));
}

}  // namespace ef::loops
