// The QR algorithm, where it can do less work than Eigen's. Magnitudes are at most about 1. False means no convergence.
#pragma once

#include <complex>
#include <cstdint>

namespace ef::loops {

// Leaves the eigenvalues of a symmetric tridiagonal matrix in `diagonal`, ascending. `beside` has n - 1 elements.
bool tridiagonal_eigenvalues(double* diagonal, double* beside, int64_t n);

// Makes a column-major matrix triangular by reflections and rotations, which are applied to the columns of `unitary`
// too. If that is null, only the diagonal comes out right.
bool triangulate(std::complex<double>* matrix, int64_t n, std::complex<double>* unitary);

}  // namespace ef::loops
