// The decompositions that iterate, one row-major matrix at a time, on Eigen. Eigen compiles slowly, so T is only float,
// double or std::complex<double>. Matrices are finite and not empty. Null vectors are not computed. False means no
// convergence.
#pragma once

#include <complex>
#include <cstdint>

namespace ef::loops {

// Reads the lower triangle. The values ascend.
template <class T>
bool self_adjoint_eigen(const T* matrix, int64_t n, T* values, T* vectors);

// The values descend. `u` and `v` are square if `full`.
template <class T>
bool singular_values(const T* matrix, int64_t rows, int64_t columns, bool full, T* values, T* u, T* v);

// The values ascend in magnitude, unless the matrix is `real`: then they come as they are found, conjugates together.
bool general_eigen(const std::complex<double>* matrix, int64_t n, bool real, std::complex<double>* values,
                   std::complex<double>* vectors);

// matrix = unitary * upper * adjoint(unitary)
bool schur(const std::complex<double>* matrix, int64_t n, std::complex<double>* upper, std::complex<double>* unitary);

}  // namespace ef::loops
