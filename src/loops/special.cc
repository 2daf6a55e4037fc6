#include "loops/special.h"

#include <array>
#include <cmath>
#include <limits>
#include <unsupported/Eigen/SpecialFunctions>

namespace ef::loops::special {
namespace {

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

double polygamma(double order, double x, double tolerance) {
  if (order == 0) return Eigen::numext::digamma(x);
  if (!(order > 0) || order != std::floor(order)) return kNaN;
  double size = std::tgamma(order + 1) * zeta(order + 1, x, tolerance);
  return std::fmod(order, 2) == 1 ? size : -size;
}

template <class T>
T IncompleteGamma<T>::lower(T a, T x) {
  return std::isinf(x) && a > 0 && a < x ? 1 : Eigen::numext::igamma(a, x);
}
template <class T>
T IncompleteGamma<T>::upper(T a, T x) {
  return Eigen::numext::igammac(a, x);
}
template <class T>
T IncompleteGamma<T>::slope_in_a(T a, T x) {
  return Eigen::numext::igamma_der_a(a, x);
}
template struct IncompleteGamma<float>;
template struct IncompleteGamma<double>;

}  // namespace ef::loops::special
