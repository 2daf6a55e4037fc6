#include "loops/eigen_matrix.h"
#include "loops/spectral.h"

// After its configuration.
#include <Eigen/Eigenvalues>

namespace ef::loops {

using Complex = std::complex<double>;

template <class T>
bool self_adjoint_eigen(const T* matrix, int64_t n, T* values, T* vectors) {
  Eigen::SelfAdjointEigenSolver<EigenMatrix<T>> solver(to_eigen(matrix, n, n),
                                                       vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return false;
  from_eigen(solver.eigenvalues(), values);
  if (vectors) from_eigen(solver.eigenvectors(), vectors);
  return true;
}
template bool self_adjoint_eigen(const float*, int64_t, float*, float*);
template bool self_adjoint_eigen(const double*, int64_t, double*, double*);
template bool self_adjoint_eigen(const Complex*, int64_t, Complex*, Complex*);

bool general_eigen(const Complex* matrix, int64_t n, bool real, Complex* values, Complex* vectors) {
  auto deliver = [&](const auto& solver) {
    if (solver.info() != Eigen::Success) return false;
    from_eigen(solver.eigenvalues(), values);
    if (vectors) from_eigen(solver.eigenvectors(), vectors);
    return true;
  };
  const EigenMatrix<Complex> input = to_eigen(matrix, n, n);
  if (real)
    return deliver(Eigen::EigenSolver<EigenMatrix<double>>(EigenMatrix<double>(input.real()), vectors != nullptr));
  return deliver(Eigen::ComplexEigenSolver<EigenMatrix<Complex>>(input, vectors != nullptr));
}

bool schur(const Complex* matrix, int64_t n, Complex* upper, Complex* unitary) {
  const EigenMatrix<Complex> input = to_eigen(matrix, n, n);
  Eigen::ComplexSchur<EigenMatrix<Complex>> solver(n);
  if (input.imag().isZero(0)) {  // real arithmetic leaves only 2 x 2 blocks to be split
    Eigen::RealSchur<EigenMatrix<double>> real(EigenMatrix<double>(input.real()));
    if (real.info() != Eigen::Success) return false;
    solver.computeFromHessenberg(real.matrixT().cast<Complex>(), real.matrixU().cast<Complex>());
  } else {
    solver.compute(input);
  }
  if (solver.info() != Eigen::Success) return false;
  from_eigen(solver.matrixT(), upper);
  from_eigen(solver.matrixU(), unitary);
  return true;
}

}  // namespace ef::loops
