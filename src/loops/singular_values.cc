// The SVD by Golub and Kahan's method: reflect to a bidiagonal matrix, then rotate that to a diagonal one. Eigen's own
// divide and conquer reads out of bounds on degenerate matrices, and its Jacobi method is slow.
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "core/host.h"
#include "loops/eigen_matrix.h"
#include "loops/spectral.h"

// After its configuration.
#include <Eigen/Householder>
#include <Eigen/Jacobi>
#include <Eigen/SVD>

namespace ef::loops {
namespace {

// I - tau v v*, which takes the vector that it was made from to (length, 0, 0, ...).
template <class T>
struct Reflector {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  explicit Reflector(Vector x) : v(std::move(x)) {
    auto scale = v.cwiseAbs().maxCoeff(), beta = scale;  // scaled, so that no square underflows
    if (scale < std::numeric_limits<decltype(scale)>::min()) {
      v.setZero();
      return;
    }
    v *= 1 / scale;
    v.makeHouseholderInPlace(tau, beta);
    v[0] = 1;
    length = double{beta} * scale;
  }

  // Reflects the last rows of the last `columns` columns. The adjoint has the conjugate factor.
  void reflect(EigenMatrix<T>& matrix, int64_t columns, T factor) const {
    for (int64_t j = matrix.cols() - columns; j < matrix.cols(); ++j) {
      auto column = matrix.col(j).tail(v.size());
      column -= (factor * v.dot(column)) * v;
    }
  }

  Vector v;
  T tau = 0;
  double length = 0;
};

// The first columns of the product of the reflectors' adjoints.
template <class T>
EigenMatrix<T> accumulate(const std::vector<Reflector<T>>& reflectors, int64_t rows, int64_t columns) {
  EigenMatrix<T> product = EigenMatrix<T>::Identity(rows, columns);
  for (auto each = reflectors.rbegin(); each != reflectors.rend(); ++each) {
    each->reflect(product, columns - (rows - each->v.size()), Eigen::numext::conj(each->tau));
  }
  return product;
}

struct Rotation {
  // Takes (x, y) to (length, 0). The matrix is scaled, so neither square overflows.
  Rotation(double x, double y) : length(std::sqrt(x * x + y * y)) {
    if (length < 1e-140) length = std::hypot(x, y);
    if (length >= std::numeric_limits<double>::min()) cosine = x / length, sine = y / length;
  }

  double length, cosine = 1, sine = 0;
};

// Told of each rotation of two columns of the left or the right vectors.
using Rotate = FunctionRef<void(bool left, int64_t i, int64_t j, const Rotation&)>;

struct Bidiagonal {
  // A zero on the diagonal lets its row be cleared, which splits the matrix there.
  void clear_row(int64_t row, int64_t last, Rotate rotate) {
    d[row] = 0;
    double stray = std::exchange(e[row], 0);
    for (int64_t j = row + 1; j <= last; ++j) {
      Rotation turn(d[j], stray);
      rotate(true, j, row, turn);
      d[j] = turn.length;
      stray = -turn.sine * e[j];
      e[j] *= turn.cosine;
    }
  }

  // One implicit QR step, with Wilkinson's shift.
  void sweep(int64_t first, int64_t last, Rotate rotate) {
    double above = last - 1 > first ? e[last - 2] : 0, corner = d[last] * d[last] + e[last - 1] * e[last - 1];
    double half_gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2, side = d[last - 1] * e[last - 1];
    double shift =
        side == 0 ? corner : corner - side * (side / (half_gap + std::copysign(std::hypot(half_gap, side), half_gap)));
    double x = d[first] * d[first] - shift, y = d[first] * e[first];
    for (int64_t i = first; i < last; ++i) {
      Rotation right(x, y);
      rotate(false, i, i + 1, right);
      if (i > first) e[i - 1] = right.length;
      double upper = right.cosine * e[i] - right.sine * d[i], lower = right.cosine * d[i + 1];
      Rotation left(right.cosine * d[i] + right.sine * e[i], right.sine * d[i + 1]);
      rotate(true, i, i + 1, left);
      d[i] = left.length;
      d[i + 1] = left.cosine * lower - left.sine * upper;
      x = e[i] = left.cosine * upper + left.sine * lower;
      y = left.sine * e[i + 1];
      e[i + 1] *= left.cosine;
    }
  }

  // False if it does not converge.
  bool diagonalize(double epsilon, Rotate rotate) {
    auto negligible = [&](double x, double a, double b) {
      return std::abs(x) <= 1e-140 + epsilon * (std::abs(a) + std::abs(b));
    };
    for (int64_t last = std::ssize(d) - 1, steps = 0; last > 0;) {
      int64_t first = last, zero = last - 1;
      while (first > 0 && !negligible(e[first - 1], d[first - 1], d[first])) --first;
      if (first > 0) e[first - 1] = 0;
      if (first == last) {
        --last;
        continue;
      }
      if (++steps > 100 * std::ssize(d)) return false;
      check_interrupt();
      while (zero >= first && !negligible(d[zero], e[zero], zero > first ? e[zero - 1] : 0)) --zero;
      zero >= first ? clear_row(zero, last, rotate) : sweep(first, last, rotate);
    }
    return true;
  }

  std::vector<double> d, e;  // the diagonal, and the one above it with a final zero
};

// `a` has at least as many rows as columns.
template <class T>
bool tall_svd(EigenMatrix<T> a, bool full, T* values, T* u, T* v) {
  using Real = typename Eigen::NumTraits<T>::Real;
  const int64_t m = a.rows(), n = a.cols();
  const Real scale = std::max(n > 0 ? a.cwiseAbs().maxCoeff() : 0, std::numeric_limits<Real>::min());
  a = a.unaryExpr([scale](T x) { return x / scale; });
  Bidiagonal b;
  std::vector<Reflector<T>> lefts, rights;
  for (int64_t k = 0; k < n; ++k) {
    check_interrupt();
    const auto& left = lefts.emplace_back(a.col(k).tail(m - k));
    left.reflect(a, n - k - 1, left.tau);
    b.d.push_back(left.length);
    if (k + 1 == n) break;
    const auto& right = rights.emplace_back(a.row(k).tail(n - k - 1).adjoint());
    auto rest = a.bottomRightCorner(m - k - 1, n - k - 1);
    const typename Reflector<T>::Vector along = rest * right.v;
    for (int64_t j = 0; j < rest.cols(); ++j) rest.col(j) -= Eigen::numext::conj(right.tau * right.v[j]) * along;
    b.e.push_back(right.length);
  }
  b.e.push_back(0);

  EigenMatrix<T> left_vectors, right_vectors;
  if (u) left_vectors = accumulate(lefts, m, full ? m : n), right_vectors = accumulate(rights, n, n);
  auto rotate = [&](bool left, int64_t i, int64_t j, const Rotation& turn) {
    if (u)
      (left ? left_vectors : right_vectors).applyOnTheRight(i, j, Eigen::JacobiRotation<Real>(turn.cosine, -turn.sine));
  };
  if (!b.diagonalize(std::numeric_limits<Real>::epsilon() / 2, rotate)) return false;

  std::vector<int64_t> order(full && u ? m : n);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.begin() + n,
                   [&](int64_t i, int64_t j) { return std::abs(b.d[i]) > std::abs(b.d[j]); });
  for (int64_t i = 0; i < n; ++i) {
    values[i] = static_cast<Real>(std::abs(b.d[order[i]]) * scale);
    if (u && b.d[i] < 0) right_vectors.col(i) *= -1;
  }
  auto deliver = [&](const EigenMatrix<T>& vectors, T* to) {
    for (int64_t i = 0; i < vectors.rows(); ++i) {
      for (int64_t j = 0; j < vectors.cols(); ++j) *to++ = vectors(i, order[j]);
    }
  };
  deliver(left_vectors, u);
  deliver(right_vectors, v);
  return true;
}

}  // namespace

template <class T>
bool singular_values(const T* matrix, int64_t rows, int64_t columns, bool full, T* values, T* u, T* v) {
  EigenMatrix<T> input = to_eigen(matrix, rows, columns);
  if (u && columns < 16) {  // TensorFlow's method for these, which gives the vectors the same signs
    unsigned options = full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
    Eigen::JacobiSVD<EigenMatrix<T>> jacobi(input, options);
    from_eigen(jacobi.singularValues(), values);
    from_eigen(jacobi.matrixU(), u);
    from_eigen(jacobi.matrixV(), v);
    return true;
  }
  return rows >= columns ? tall_svd<T>(std::move(input), full, values, u, v)
                         : tall_svd<T>(input.adjoint(), full, values, v, u);
}

using Complex = std::complex<double>;
template bool singular_values(const float*, int64_t, int64_t, bool, float*, float*, float*);
template bool singular_values(const double*, int64_t, int64_t, bool, double*, double*, double*);
template bool singular_values(const Complex*, int64_t, int64_t, bool, Complex*, Complex*, Complex*);

}  // namespace ef::loops
