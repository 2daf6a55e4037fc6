#include "loops/eigen_matrix.h"
#include "loops/spectral.h"

// After its configuration.
#include <Eigen/SVD>

namespace ef::loops {
namespace {

// Checks the norm, and what the factors do to one arbitrary vector, which costs little beside finding them.
template <class T>
bool is_sound(const Eigen::BDCSVD<EigenMatrix<T>>& svd, const EigenMatrix<T>& input, bool vectors) {
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const int64_t n = svd.singularValues().size();
  const double norm = input.blueNorm(), slack = Eigen::NumTraits<T>::epsilon() * (100 + 4 * std::sqrt(input.size()));
  if (!(std::abs(svd.singularValues().blueNorm() - norm) <= slack * norm)) return false;
  if (!vectors) return true;
  Vector probe(n);
  for (int64_t i = 0; i < n; ++i) probe[i] = T(std::sin((i + 1) * (i + 1)) / std::sqrt(n));
  const auto u = svd.matrixU().leftCols(n), v = svd.matrixV().leftCols(n);
  const Vector left = u * probe, right = v * probe,
               scaled = probe.cwiseProduct(svd.singularValues().template cast<T>());
  return (u.adjoint() * left - probe).norm() <= slack && (v.adjoint() * right - probe).norm() <= slack &&
         Vector(input * right - u * scaled).blueNorm() <= slack * norm;
}

}  // namespace

template <class T>
bool singular_values(const T* matrix, int64_t rows, int64_t columns, bool full, T* values, T* u, T* v) {
  unsigned options = !u     ? 0
                     : full ? Eigen::ComputeFullU | Eigen::ComputeFullV
                            : Eigen::ComputeThinU | Eigen::ComputeThinV;
  const EigenMatrix<T> input = to_eigen(matrix, rows, columns);
  auto deliver = [&](const auto& solver) {
    from_eigen(solver.singularValues(), values);
    if (u) from_eigen(solver.matrixU(), u);
    if (u) from_eigen(solver.matrixV(), v);
    return true;
  };
  auto jacobi = [&] { return deliver(Eigen::JacobiSVD<EigenMatrix<T>>(input, options)); };
  if (columns < 16) return jacobi();
  // Divide and conquer goes wrong on rare matrices. Jacobi's method is slow but sure.
  Eigen::BDCSVD<EigenMatrix<T>> quick(input, options);
  if (is_sound(quick, input, u != nullptr)) return deliver(quick);
  return jacobi();
}

using Complex = std::complex<double>;
template bool singular_values(const float*, int64_t, int64_t, bool, float*, float*, float*);
template bool singular_values(const double*, int64_t, int64_t, bool, double*, double*, double*);
template bool singular_values(const Complex*, int64_t, int64_t, bool, Complex*, Complex*, Complex*);

}  // namespace ef::loops
