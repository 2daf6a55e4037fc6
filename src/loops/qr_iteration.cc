#include "loops/qr_iteration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/host.h"
#include "loops/row_updates.h"

namespace ef::loops {
namespace {

using Complex = std::complex<double>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kNegligible = 1e-150;  // its square is still a normal number
constexpr int64_t kSweepsPerValue = 30;

double magnitude(Complex z) { return std::abs(z.real()) + std::abs(z.imag()); }
double squared(Complex z) { return z.real() * z.real() + z.imag() * z.imag(); }

// [c s; -conj(s) c], with a real c, which halves the multiplications.
struct Rotation {
  // The one that turns (a, b) into (r, 0).
  Rotation(Complex a, Complex b) {
    double own = std::sqrt(squared(a)), length = std::sqrt(squared(a) + squared(b));
    if (length < kNegligible) return;
    c = own < kNegligible ? 0 : std::copysign(own / length, a.real());
    s = own < kNegligible ? std::conj(b) / std::abs(b) : a * std::conj(b) * (c / (own * own));
  }

  void apply_to_rows(Complex* x, int64_t count, int64_t stride) const {
    const double cosine = c, re = s.real(), im = s.imag();
    Complex* y = x + 1;
    for (int64_t i = 0; i < count * stride; i += stride) {
      Complex a = x[i], b = y[i];
      x[i] = {cosine * a.real() + re * b.real() - im * b.imag(), cosine * a.imag() + re * b.imag() + im * b.real()};
      y[i] = {cosine * b.real() - re * a.real() - im * a.imag(), cosine * b.imag() - re * a.imag() + im * a.real()};
    }
  }

  double c = 1;
  Complex s = 0;
};

// Clears each column below its subdiagonal with a reflection I - tau v v^H, applied on both sides.
void make_hessenberg(Complex* matrix, int64_t n, Complex* unitary) {
  const RowUpdates& loops = row_updates_for(DType::Complex128);
  std::vector<Complex> v(n), conjugate(n), sum(n);
  for (int64_t k = 1; k < n; ++k) {
    Complex* x = matrix + (k - 1) * n + k;
    const int64_t size = n - k;
    double rest = 0;
    for (int64_t i = 1; i < size; ++i) rest += squared(x[i]);
    if (rest + x[0].imag() * x[0].imag() > kNegligible * kNegligible) {
      double beta = -std::copysign(std::sqrt(rest + squared(x[0])), x[0].real());
      Complex tau = (beta - x[0]) / beta, inverse = 1.0 / (x[0] - beta);
      for (int64_t i = 0; i < size; ++i) conjugate[i] = std::conj(v[i] = i ? x[i] * inverse : 1.0);
      x[0] = beta;
      for (Complex* column = x + n; column < matrix + n * n; column += n) {
        loops.dot(sum.data(), conjugate.data(), column, size);
        sum[0] *= std::conj(tau);
        loops.subtract_scaled(column, sum.data(), v.data(), size);
      }
      for (Complex& each : conjugate) each *= tau;
      for (Complex* target : {matrix, unitary}) {
        if (!target) continue;
        loops.product({sum.data(), v.data(), target + k * n, n, size, n, 1, n, size, true});
        for (int64_t j = 0; j < size; ++j) loops.subtract_scaled(target + (k + j) * n, &conjugate[j], sum.data(), n);
      }
    }
    std::fill(x + 1, x + size, 0);
    check_interrupt();
  }
}

// The eigenvalue of [a b; c d] that is nearer to d.
Complex wilkinson_shift(Complex a, Complex b, Complex c, Complex d) {
  Complex half = (a - d) / 2.0, root = std::sqrt(half * half + b * c);
  Complex divisor = magnitude(half + root) >= magnitude(half - root) ? half + root : half - root;
  return divisor == 0.0 ? d : d - b * c / divisor;
}

}  // namespace

// Pal, Walker and Kahan's form, which works on the squares of `beside` and takes no root inside a sweep.
bool tridiagonal_eigenvalues(double* diagonal, double* beside, int64_t n) {
  double *d = diagonal, *squares = beside;
  for (int64_t i = 0; i + 1 < n; ++i) squares[i] *= squares[i];
  auto splits = [&](int64_t i) { return squares[i] <= kEpsilon * kEpsilon * std::abs(d[i] * d[i + 1]) + kNegligible; };
  for (int64_t first = 0, sweeps = 0; first + 1 < n;) {
    int64_t last = first;
    while (last + 1 < n && !splits(last)) ++last;
    if (last + 1 < n) squares[last] = 0;
    if (last == first) {
      ++first;
      continue;
    }
    if (++sweeps > kSweepsPerValue * n) return false;
    double off = std::sqrt(squares[first]), ratio = (d[first + 1] - d[first]) / (2 * off);
    double shift = d[first] - off / (ratio + std::copysign(std::sqrt(ratio * ratio + 1), ratio));
    double cosine = 1, sine = 0, gamma = d[last] - shift, pivot = gamma * gamma;  // the first two are squares
    for (int64_t i = last - 1; i >= first; --i) {
      double square = squares[i], sum = pivot + square, old_cosine = cosine, old_gamma = gamma;
      if (i + 1 < last) squares[i + 1] = sine * sum;
      double inverse_cosine = sum / pivot;  // off the chain of dependent operations
      cosine = pivot / sum;
      sine = square / sum;
      gamma = cosine * (d[i] - shift) - sine * old_gamma;
      d[i + 1] = old_gamma + (d[i] - gamma);
      pivot = cosine > kNegligible ? gamma * gamma * inverse_cosine
              : cosine > 0         ? gamma * gamma / cosine
                                   : old_cosine * square;
    }
    squares[first] = sine * pivot;
    d[first] = shift + gamma;
  }
  std::sort(d, d + n);
  return true;
}

bool triangulate(Complex* matrix, int64_t n, Complex* unitary) {
  make_hessenberg(matrix, n, unitary);
  const auto rotate = row_updates_for(DType::Complex128).rotate;
  auto at = [&](int64_t row, int64_t column) -> Complex& { return matrix[column * n + row]; };
  auto splits = [&](int64_t i) {
    return magnitude(at(i, i - 1)) <= kEpsilon * (magnitude(at(i, i)) + magnitude(at(i - 1, i - 1))) + kNegligible;
  };
  for (int64_t last = n - 1, sweeps = 0, stalled = 0; last > 0;) {
    int64_t first = last;
    while (first > 0 && !splits(first)) --first;
    if (first > 0) at(first, first - 1) = 0;
    if (first == last) {
      --last, stalled = 0;
      continue;
    }
    if (++sweeps > kSweepsPerValue * n) return false;
    check_interrupt();
    Complex shift =
        ++stalled % 10 == 0  // an odd shift breaks a cycle
            ? at(last, last) + 0.75 * magnitude(at(last, last - 1))
            : wilkinson_shift(at(last - 1, last - 1), at(last - 1, last), at(last, last - 1), at(last, last));
    int64_t top = unitary ? 0 : first, end = unitary ? n : last + 1;
    for (int64_t k = first; k < last; ++k) {
      int64_t column = std::max(k - 1, first);
      Rotation turn(k == first ? at(k, k) - shift : at(k, column), at(k + 1, column));
      turn.apply_to_rows(&at(k, column), end - column, n);
      if (k > first) at(k + 1, column) = 0;
      Complex sine = std::conj(turn.s);
      rotate(&at(top, k), &at(top, k + 1), &turn.c, &sine, std::min(k + 2, last) + 1 - top);
      if (unitary) rotate(unitary + k * n, unitary + (k + 1) * n, &turn.c, &sine, n);
    }
  }
  return true;
}

}  // namespace ef::loops
