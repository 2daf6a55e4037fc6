#include <numeric>
#include <optional>

#include "loops/eigen_matrix.h"
#include "loops/qr_iteration.h"
#include "loops/row_updates.h"
#include "loops/spectral.h"

// After its configuration.
#include <Eigen/Eigenvalues>

namespace ef::loops {

using Complex = std::complex<double>;

namespace {

// Divides by the largest magnitude, so that no square overflows, and gives that.
template <class T>
auto scale_down(EigenMatrix<T>& matrix) {
  auto scale = matrix.cwiseAbs().maxCoeff();
  if (scale > 0) matrix = matrix.unaryExpr([scale](T z) { return z / scale; });
  return scale;
}

// `unitary` may be null. Without it, only the diagonal of the result is right. Gives the scale that it was divided by.
std::optional<double> scaled_schur(EigenMatrix<Complex>& matrix, EigenMatrix<Complex>* unitary) {
  double scale = scale_down(matrix);
  return triangulate(matrix.data(), matrix.rows(), unitary ? unitary->data() : nullptr) ? std::optional(scale)
                                                                                        : std::nullopt;
}

// Column k solves (upper - upper[k, k]) x = 0, with x[k] = 1.
EigenMatrix<Complex> triangular_eigenvectors(const EigenMatrix<Complex>& upper) {
  const auto subtract_scaled = row_updates_for(DType::Complex128).subtract_scaled;
  EigenMatrix<Complex> x = -upper;
  for (int64_t k = 0; k < x.cols(); ++k) {
    x(k, k) = 1;
    for (int64_t i = k - 1; i >= 0; --i) {
      Complex gap = upper(i, i) - upper(k, k);
      x(i, k) /= gap == 0.0 ? std::numeric_limits<double>::epsilon() : gap;
      subtract_scaled(&x(0, k), &x(i, k), &upper(0, i), i);
      if (double size = std::abs(x(i, k).real()) + std::abs(x(i, k).imag()); size > 1e100) x.col(k) *= 1 / size;
    }
  }
  return x;
}

bool complex_eigen(EigenMatrix<Complex> upper, Complex* values, Complex* vectors) {
  const int64_t n = upper.rows();
  EigenMatrix<Complex> unitary = EigenMatrix<Complex>::Identity(vectors ? n : 0, vectors ? n : 0), basis(unitary);
  auto scale = scaled_schur(upper, vectors ? &unitary : nullptr);
  if (!scale) return false;
  if (vectors) {
    EigenMatrix<Complex> x = triangular_eigenvectors(upper);
    // Column-major matrices are the transposes of row-major ones.
    row_updates_for(DType::Complex128).product({basis.data(), x.data(), unitary.data(), n, n, n, n, n, n, true});
  }
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return std::norm(upper(i, i)); });
  for (int64_t k = 0; k < n; ++k) {
    values[k] = upper(order[k], order[k]) * *scale;
    double length = vectors ? basis.col(order[k]).norm() : 0;
    for (int64_t i = 0; vectors && i < n; ++i) vectors[i * n + k] = basis(i, order[k]) / length;
  }
  return true;
}

}  // namespace

template <class T>
bool self_adjoint_eigen(const T* matrix, int64_t n, T* values, T* vectors) {
  if (!vectors) {
    EigenMatrix<T> lower = to_eigen(matrix, n, n).template triangularView<Eigen::Lower>();
    auto scale = scale_down(lower);
    Eigen::Tridiagonalization<EigenMatrix<T>> band(lower);
    Eigen::VectorXd diagonal = band.diagonal().template cast<double>(),
                    beside = band.subDiagonal().template cast<double>();
    if (!tridiagonal_eigenvalues(diagonal.data(), beside.data(), n)) return false;
    for (int64_t i = 0; i < n; ++i) values[i] = static_cast<decltype(scale)>(diagonal[i]) * scale;
    return true;
  }
  Eigen::SelfAdjointEigenSolver<EigenMatrix<T>> solver(to_eigen(matrix, n, n));
  if (solver.info() != Eigen::Success) return false;
  from_eigen(solver.eigenvalues(), values);
  from_eigen(solver.eigenvectors(), vectors);
  return true;
}
template bool self_adjoint_eigen(const float*, int64_t, float*, float*);
template bool self_adjoint_eigen(const double*, int64_t, double*, double*);
template bool self_adjoint_eigen(const Complex*, int64_t, Complex*, Complex*);

bool general_eigen(const Complex* matrix, int64_t n, bool real, Complex* values, Complex* vectors) {
  if (!real) return complex_eigen(to_eigen(matrix, n, n), values, vectors);
  Eigen::EigenSolver<EigenMatrix<double>> solver(EigenMatrix<double>(to_eigen(matrix, n, n).real()),
                                                 vectors != nullptr);
  if (solver.info() != Eigen::Success) return false;
  from_eigen(solver.eigenvalues(), values);
  if (vectors) from_eigen(solver.eigenvectors(), vectors);
  return true;
}

bool schur(const Complex* matrix, int64_t n, Complex* upper, Complex* unitary) {
  EigenMatrix<Complex> t = to_eigen(matrix, n, n), u = EigenMatrix<Complex>::Identity(n, n);
  if (t.imag().isZero(0)) {  // real arithmetic keeps real eigenvalues real, and leaves only 2 x 2 blocks to be split
    Eigen::RealSchur<EigenMatrix<double>> real(EigenMatrix<double>(t.real()));
    if (real.info() != Eigen::Success) return false;
    t = real.matrixT().cast<Complex>();
    u = real.matrixU().cast<Complex>();
  }
  auto scale = scaled_schur(t, &u);
  if (!scale) return false;
  t *= *scale;
  from_eigen(t, upper);
  from_eigen(u, unitary);
  return true;
}

}  // namespace ef::loops
