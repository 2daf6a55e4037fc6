// The LU factors of a batch of matrices, as determinants and solvers use them.
#pragma once

#include <algorithm>

#include "ops/defs/matrices.h"

namespace ef {

// One matrix of a batch, factored.
template <class E>
struct Factored {
  using Wide = std::conditional_t<is_complex<E>, Complex128, double>;

  E pivot(int64_t i) const { return lu[i * (n + 1)]; }
  void require_invertible() const {
    for (int64_t i = 0; i < n; ++i) {
      if (pivot(i) == E(0)) invalid("Input is not invertible: matrix {} of the batch is singular", index);
    }
  }
  // The determinant's sign or phase, and the logarithm of its magnitude.
  std::pair<Wide, double> log_determinant() const {
    Wide phase = sign;
    double logarithm = 0;
    for (int64_t i = 0; i < n; ++i) {
      double size = std::abs(Wide(pivot(i)));
      phase *= size == 0                            ? Wide(0)
               : std::isinf(size) && !is_complex<E> ? Wide(std::copysign(1, std::real(pivot(i))))
                                                    : Wide(pivot(i)) / size;
      logarithm += std::log(size);
    }
    return {phase == Wide(0) ? Wide(0) : phase, logarithm};
  }
  E determinant() const {
    Wide product = sign;
    bool in_range = true;
    for (int64_t i = 0; i < n; ++i) in_range &= std::isnormal(std::abs(product *= Wide(pivot(i))));
    if (in_range) return E(product);
    auto [phase, logarithm] = log_determinant();
    return E(phase * std::exp(logarithm));
  }

  int64_t index, n;
  const E* lu;
  const int64_t* order;
  int sign;
};

// Calls `use(Factored<E>)` for each matrix of a tensor that is not empty.
template <class Use>
void for_each_lu(const Tensor& x, Use use) {
  int64_t n = x.dims().back();
  share_matrices(x, 1, [&](int64_t begin, int64_t end) {
    Tensor lu = Tensor::empty(x.dtype(), {n, n});
    Ints order(n);
    dispatch<loops::kFactorTypes>(x.dtype(), [&]<class E>() {
      for (int64_t i = begin; i < end; ++i) {
        std::copy_n(x.data<E>() + i * n * n, n * n, lu.mutable_data<E>());
        use(Factored<E>{i, n, lu.data<E>(), order.data(), loops::Factor<E>::lu(lu.mutable_data<E>(), n, order.data())});
      }
    });
  });
}

}  // namespace ef
