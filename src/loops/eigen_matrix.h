// Eigen, as the few files that use it must include it. They are free of its threads and of its assertions, which abort.
#pragma once

#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_DEBUG
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <Eigen/Core>

namespace ef::loops {

template <class T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <class T>
EigenMatrix<T> to_eigen(const T* from, int64_t rows, int64_t columns) {
  return Eigen::Map<const EigenMatrix<T>>(from, columns, rows).transpose();
}

template <class Matrix, class T>
void from_eigen(const Matrix& from, T* to) {
  for (int64_t i = 0; i < from.rows(); ++i) {
    for (int64_t j = 0; j < from.cols(); ++j) *to++ = from(i, j);
  }
}

}  // namespace ef::loops
