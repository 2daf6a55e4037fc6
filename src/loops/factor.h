// The factorizations that take a fixed number of steps, and their solvers, for one row-major matrix at a time.
#pragma once

#include "core/scalar.h"

namespace ef::loops {

inline constexpr DTypeSet kFactorTypes = kInexact - kHalves;

template <class T>
T conjugate(T x) {
  if constexpr (is_complex<T>) return std::conj(x);
  return x;
}

template <class T>
struct Factor {
  // In place, with partial pivoting. Row i of L * U is row order[i] of the matrix. Gives the permutation's sign.
  static int lu(T* matrix, int64_t n, int64_t* order);
  // The solution for `rhs`, or the inverse if that is null.
  static void lu_solve(const T* lu, const int64_t* order, int64_t n, const T* rhs, int64_t columns, T* solution);
  // The adjugate of the matrix that was factored, even if it is singular.
  static void lu_adjugate(const T* lu, const int64_t* order, int sign, int64_t n, T* adjugate);
  // Overwrites the right-hand sides.
  static void triangular_solve(const T* matrix, int64_t n, bool lower, T* rhs, int64_t columns);
  // Reads the lower triangle. False if the matrix is not positive definite.
  static bool cholesky(const T* matrix, int64_t n, T* factor);
  // By Householder reflections. `q` is rows x inner, and `r` is inner x columns.
  static void qr(const T* matrix, int64_t rows, int64_t columns, int64_t inner, T* q, T* r);
};

}  // namespace ef::loops
