#include "loops/eigen_matrix.h"
#include "loops/spectral.h"

// After its configuration.
#include <Eigen/SVD>

namespace ef::loops {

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
  // Divide and conquer goes wrong on rare matrices, which shows in the norm. Jacobi's method is slow but sure.
  Eigen::BDCSVD<EigenMatrix<T>> quick(input, options);
  auto norm = input.blueNorm(), slack = std::sqrt(Eigen::NumTraits<T>::epsilon());
  bool sound = std::abs(quick.singularValues().blueNorm() - norm) <= slack * norm;
  if (sound && (!u || (quick.matrixU().allFinite() && quick.matrixV().allFinite()))) return deliver(quick);
  return jacobi();
}

using Complex = std::complex<double>;
template bool singular_values(const float*, int64_t, int64_t, bool, float*, float*, float*);
template bool singular_values(const double*, int64_t, int64_t, bool, double*, double*, double*);
template bool singular_values(const Complex*, int64_t, int64_t, bool, Complex*, Complex*, Complex*);

}  // namespace ef::loops
