#include "loops/special.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <utility>

namespace ef::loops::special {
namespace {

using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity(), kNaN = std::numeric_limits<double>::quiet_NaN();

// B(2k) / (2k)! for k = 1, 2, ..., where B are the Bernoulli numbers. They are the series of (x/2) coth(x/2).
constexpr auto kBernoulli = [] {
  std::array<double, 14> terms{1.0 / 12};
  for (size_t k = 1; k < terms.size(); ++k) {
    for (size_t j = 0; j < k; ++j) terms[k] -= terms[j] * terms[k - 1 - j] / static_cast<double>(2 * k + 3);
  }
  return terms;
}();

double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

// betainc on the side of the mean where its continued fraction converges fast.
double lower_beta_tail(double a, double b, double x, double tolerance) {
  constexpr int kMaxSteps = 20'000;
  // The convergents are top / bottom. They are rescaled at each step, so that bottom is 1.
  double top = 1, last_top = 0, last_bottom = 1;
  for (int step = 0; step < kMaxSteps; ++step) {
    double m = step, base = a + 2 * m;
    double odd = -x * (a + m) / base * (a + b + m) / (base + 1),
           even = x * (m + 1) / (base + 1) * (b - m - 1) / (base + 2);
    double middle_top = top + odd * last_top, middle_bottom = 1 + odd * last_bottom;
    double scale = 1 / (middle_bottom + even), before = top;
    top = (middle_top + even * top) * scale;
    last_top = middle_top * scale;
    last_bottom = middle_bottom * scale;
    if (!(std::abs(top - before) > tolerance * std::abs(top))) break;
  }
  return top / a * std::exp(a * std::log(x) + b * std::log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
}

// The dilogarithm of 1 - e^-u, for |u| up to log 2.
double dilogarithm(double u) {
  double sum = 0;
  for (int k = 7; k >= 0; --k) sum = sum * u * u + kBernoulli[k] / (2 * k + 3);
  return u + u * u * (u * sum - 0.25);
}

// A smooth function on [0, end] that is slow to compute, as short Chebyshev series on equal pieces.
class Tabulated {
 public:
  Tabulated(double end, long double (*function)(long double)) : pieces_per_unit_(kPieces / end) {
    for (int node = 0; node < kTerms; ++node) {
      long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / kTerms, weights[kTerms];
      for (int k = 0; k < kTerms; ++k) weights[k] = std::cos(k * angle) * (k ? 2 : 1) / kTerms;
      for (int piece = 0; piece < kPieces; ++piece) {
        long double value = function((piece + (1 + std::cos(angle)) / 2) / pieces_per_unit_);
        for (int k = 0; k < kTerms; ++k) terms_[piece][k] += static_cast<double>(value * weights[k]);
      }
    }
  }

  double operator()(double x) const {
    int piece = std::min(static_cast<int>(x * pieces_per_unit_), kPieces - 1);
    double t = 2 * (x * pieces_per_unit_ - piece) - 1, next = 0, after = 0;
    for (int k = kTerms - 1; k > 0; --k) after = std::exchange(next, terms_[piece][k] - after + 2 * t * next);
    return terms_[piece][0] - after + t * next;
  }

 private:
  static constexpr int kPieces = 128, kTerms = 8;

  double pieces_per_unit_, terms_[kPieces][kTerms] = {};
};

// 1 + ratio(1) + ratio(1) * ratio(2) + ..., up to the first negligible term.
template <class Ratio>
long double series(Ratio ratio) {
  long double sum = 1, term = 1;
  for (int n = 1; std::abs(term) > 1e-18L * std::abs(sum); ++n) sum += term *= ratio(static_cast<long double>(n));
  return sum;
}

// Dawson's integral over x.
long double dawson_ratio(long double x) {
  if (x > 7) return series([&](auto n) { return (n - 0.5L) / (x * x); }) / (2 * x * x);
  return std::exp(-x * x) * series([&](auto n) { return x * x * (2 * n - 1) / (n * (2 * n + 1)); });
}

// (Ei(x) - gamma - log x) / x
long double expint_ratio(long double x) {
  return series([&](auto n) { return x * n / ((n + 1) * (n + 1)); });
}

// x * e^-x * Ei(x)
long double scaled_expint(long double x) {
  if (x > 48) return series([&](auto n) { return n / x; });
  return x * std::exp(-x) * (std::numbers::egamma_v<long double> + std::log(x) + x * expint_ratio(x));
}

// The Fresnel integral of the cosine (kOdd = 0) or the sine (1), over its first term.
template <int kOdd>
long double fresnel_ratio(long double x) {
  long double phase = std::numbers::pi_v<long double> / 2 * x * x;
  return series([&](auto n) {
    long double power = 2 * n + kOdd;
    return -phase * phase * (2 * power - 3) / (power * (power - 1) * (2 * power + 1));
  });
}

// The h for which C(x) + iS(x) = (1 + i)/2 - e^(i pi x^2 / 2) * h / x. It is a continued fraction, as erfc is.
std::complex<long double> fresnel_envelope(long double x) {
  std::complex<long double> start(1, -std::numbers::pi_v<long double> * x * x), fraction = start;
  for (int n = 50; n > 0; --n) fraction = start + 4.0L * (n - 1) - 2.0L * n * (2 * n - 1) / fraction;
  return x * x / fraction;
}

constexpr double kFresnelSeriesEnd = 2;

std::complex<double> far_fresnel(double x) {
  static const Tabulated real(1 / kFresnelSeriesEnd, [](long double u) { return fresnel_envelope(1 / u).real(); });
  static const Tabulated imag(1 / kFresnelSeriesEnd, [](long double u) { return fresnel_envelope(1 / u).imag(); });
  if (std::isnan(x)) return {x, x};
  std::complex<double> limit(0.5, 0.5);
  if (std::abs(x) > 0x1p54) return std::copysign(1.0, x) * limit;
  double u = 1 / std::abs(x), square = x * x;
  double quarter_turns = square - 4 * std::floor(square / 4) + std::fma(x, x, -square);
  return std::copysign(1.0, x) * (limit - std::polar(u, pi / 2 * quarter_turns) * std::complex(real(u), imag(u)));
}

}  // namespace

double betainc(double a, double b, double x, double tolerance) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return kNaN;
  if (x == 0 || x == 1) return x;
  bool lower = x < (a + 1) / (a + b + 2);
  return lower ? lower_beta_tail(a, b, x, tolerance) : 1 - lower_beta_tail(b, a, 1 - x, tolerance);
}

double zeta(double x, double q, double tolerance) {
  if (!(x > 1) || std::isnan(q)) return x == 1 ? kInfinity : kNaN;
  if (q <= 0) {
    if (x != std::floor(x)) return kNaN;
    double sign = std::fmod(x, 2) == 1 ? -1 : 1, fraction = q - std::floor(q);
    if (!(fraction > 0)) return sign > 0 ? kInfinity : kNaN;
    // The negative terms are counted from zero outwards, since there can be any number of them.
    return zeta(x, fraction, tolerance) + sign * (zeta(x, std::ceil(q) - q, tolerance) - zeta(x, 1 - q, tolerance));
  }
  // Terms are added until they vanish, or until the Euler-Maclaurin formula for the rest converges quickly.
  double sum = 0, term = std::pow(q, -x), start = (tolerance < 1e-10 ? 9 : 4) + x / 2;
  while (q < start) {
    sum += term;
    term = std::pow(++q, -x);
    if (!(term > tolerance * sum / 4)) return sum + term;
  }
  if (term == 0) return std::pow(q, 1 - x) / (x - 1);
  sum += term * q / (x - 1) + term / 2;
  term *= x / q;
  for (double bernoulli : kBernoulli) {
    sum += term * bernoulli;
    if (!(std::abs(term * bernoulli) > tolerance * sum)) break;
    term *= (x + 1) * (x + 2) / (q * q);
    x += 2;
  }
  return sum;
}

double spence(double x) {
  if (x == 0) return pi * pi / 6;
  double logarithm = std::log(x);
  if (x > 2) return -logarithm * logarithm / 2 - spence(1 / x);
  if (x >= 0.5) return dilogarithm(0 - logarithm);
  double rest = std::log1p(-x);
  return pi * pi / 6 - logarithm * rest - dilogarithm(-rest);
}

double dawsn(double x) {
  static const Tabulated near(4, dawson_ratio), far(0.25, [](long double u) { return dawson_ratio(1 / u) / (u * u); });
  if (std::isnan(x)) return x;
  return std::abs(x) <= 4 ? x * near(std::abs(x)) : far(1 / std::abs(x)) / x;
}

double expint(double x) {
  static const Tabulated near(4, expint_ratio), far(0.25, [](long double u) { return scaled_expint(1 / u); });
  if (!(x >= 0)) return kNaN;
  if (x <= 4) return std::numbers::egamma + std::log(x) + x * near(x);
  double root = std::exp(x / 2);
  return std::isinf(x) ? x : root * far(1 / x) / x * root;
}

double fresnel_cos(double x) {
  static const Tabulated near(kFresnelSeriesEnd, fresnel_ratio<0>);
  return std::abs(x) <= kFresnelSeriesEnd ? x * near(std::abs(x)) : far_fresnel(x).real();
}

double fresnel_sin(double x) {
  static const Tabulated near(kFresnelSeriesEnd, fresnel_ratio<1>);
  return std::abs(x) <= kFresnelSeriesEnd ? pi / 6 * x * x * x * near(std::abs(x)) : far_fresnel(x).imag();
}

}  // namespace ef::loops::special
