// Cholesky, LU and QR factors, and determinants.
#include "loops/copy.h"
#include "ops/defs/factored.h"

namespace ef {
namespace {

using loops::Factor;
using loops::kFactorTypes;

Value solve_adjoint(const Value& triangle, const Value& rhs, bool lower) {
  return emit<"MatrixTriangularSolve">({triangle, rhs}, {{"lower", lower}, {"adjoint", true}});
}

// A matrix that is not positive definite gives NaN or, if `strict`, an error.
struct Cholesky final : Op {
  explicit Cholesky(bool strict) : strict(strict) {}

  bool strict;
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(output, m.with({m.rows, m.rows}));
  }

  void cpu(Call& k) const override {
    if (k[input].size() == 0) return void(k.out(output));
    Tensor x = factorable(k[input]), result = Tensor::empty(x.dtype(), x.dims());
    int64_t n = x.dims().back();
    share_matrices(x, 1, [&](int64_t begin, int64_t end) {
      dispatch<kFactorTypes>(x.dtype(), [&]<class E>() {
        for (int64_t at = begin * n * n; at < end * n * n; at += n * n) {
          E* factor = result.mutable_data<E>() + at;
          if (Factor<E>::cholesky(x.data<E>() + at, n, factor)) continue;
          if (strict)
            invalid("the matrix is rank deficient or ill-conditioned; use fast=False, or a larger l2_regularizer");
          for (int64_t i = 0; i < n * n; ++i) factor[i] = i % n <= i / n ? E(NAN) * E(1) : E(0);
        }
      });
    });
    k.set(output, loops::cast(result, k[T]));
  }

  // The input stands for a self-adjoint matrix, so the gradient is one too.
  void gradient(Grad& g) const override {
    const Value& l = g.saved(output);
    Value half = constant(0.5, g[T]), inner = adjoint_times(l, g[output]);
    inner = band(with_diagonal(inner, half * diagonal_of(inner)), -1, 0);
    Value outer = solve_adjoint(l, adjoint_of(solve_adjoint(l, inner, true)), true);
    g.set(input, half * (outer + adjoint_of(outer)));
  }
};
EF_OP_AS(Cholesky, Cholesky(false));
EF_OP_AS(_StrictCholesky, Cholesky(true));

struct Qr final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output q{this, "q", T}, r{this, "r", T};
  Attr<bool> full_matrices{this, "full_matrices", false};

  void contract(Contract& c) const override {
    Matrices m = matrices(c, input);
    int64_t inner = c[full_matrices] ? m.rows : m.shorter();
    c.set(q, m.with({m.rows, inner}));
    c.set(r, m.with({inner, m.columns}));
  }

  void cpu(Call& k) const override {
    Tensor x = factorable(k[input]);
    Tensor qs = Tensor::empty(x.dtype(), k.dims(q)), rs = Tensor::empty(x.dtype(), k.dims(r));
    Matrices m(x.dims());
    int64_t inner = qs.dims().back();
    if (qs.size() > 0) {
      share_matrices(qs, 2 + m.columns / inner, [&](int64_t begin, int64_t end) {
        dispatch<kFactorTypes>(x.dtype(), [&]<class E>() {
          for (int64_t i = begin; i < end; ++i) {
            Factor<E>::qr(x.data<E>() + i * m.rows * m.columns, m.rows, m.columns, inner,
                          qs.mutable_data<E>() + i * m.rows * inner, rs.mutable_data<E>() + i * inner * m.columns);
          }
        });
      });
    }
    k.set(q, loops::cast(qs, k[T]));
    k.set(r, loops::cast(rs, k[T]));
  }

  // The columns beyond a square, if any, are only q times those of r.
  void gradient(Grad& g) const override {
    Matrices m(g.saved(input).dims());
    if (g[full_matrices] && m.columns != kUnknown && m.rows > m.columns) {
      fail(Code::Unimplemented, "Qr has no gradient for tall matrices with full_matrices");
    }
    const Value& basis = g.saved(q);
    Value last = Tensor::scalar(-1), sizes = concat({size_of_axis(basis, -1), int_vector({-1})});
    auto split = [&](const Value& x) { return emit_all(op_for<"SplitV">(), {x, sizes, last}, {{"num_split", 2}}); };
    Values dr = split(g[r]);
    Value upper = split(g.saved(r))[0], dq = g[q] + times_adjoint(split(g.saved(input))[1], dr[1]);
    Value inner = times_adjoint(upper, dr[0]) - adjoint_times(dq, basis), lower = band(inner, -1, 0);
    inner = with_diagonal(lower + adjoint_of(lower), real_part(diagonal_of(inner)));
    Value square = emit<"MatrixTriangularSolve">({upper, adjoint_of(dq + times(basis, inner))}, {{"lower", false}});
    g.set(input, emit<"ConcatV2">({adjoint_of(square), times(basis, dr[1]), last}));
  }
};
EF_OP(Qr);

struct Lu final : Op {
  TypeAttr T{this, "T", kInexact}, output_idx_type{this, "output_idx_type", kIndex, DType::Int32};
  Input input{this, "input", T};
  Output lu{this, "lu", T}, p{this, "p", output_idx_type};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(lu, m.with({m.rows, m.rows}));
    c.set(p, m.with({m.rows}));
  }

  void cpu(Call& k) const override {
    Tensor x = factorable(k[input]), factors = Tensor::empty(x.dtype(), x.dims());
    Tensor orders = Tensor::empty(DType::Int64, k.dims(p));
    if (x.size() > 0) {
      for_each_lu(x, [&]<class E>(const Factored<E>& f) {
        f.require_invertible();
        std::copy_n(f.lu, f.n * f.n, factors.mutable_data<E>() + f.index * f.n * f.n);
        std::copy_n(f.order, f.n, orders.mutable_data<int64_t>() + f.index * f.n);
      });
    }
    k.set(lu, loops::cast(factors, k[T]));
    k.set(p, loops::cast(orders, k[output_idx_type]));
  }

  // With PA = LU, the gradient of PA is L^-H (the strict lower part of L^H dL + the upper part of dU U^H) U^-H.
  void gradient(Grad& g) const override {
    const Value &factors = g.saved(lu), dy = g[lu], upper = band(factors, 0, -1), d_upper = band(dy, 0, -1);
    Value lower = with_diagonal(factors - upper, ones_like(diagonal_of(factors)));
    Value left = adjoint_times(lower, dy - d_upper);
    Value middle = left - band(left, 0, -1) + band(times_adjoint(d_upper, upper), 0, -1);
    middle = emit<"MatrixTriangularSolve">({lower, middle}, {{"adjoint", true}});
    Value permuted = adjoint_of(emit<"MatrixTriangularSolve">({upper, adjoint_of(middle)}, {{"lower", false}}));
    Value size = reshape(size_of_axis(factors, -1), int_vector({}));
    g.set(input, adjoint_times(emit<"OneHot">({g.saved(p), size, constant(1, g[T]), constant(0, g[T])}), permuted));
  }
};
EF_OP(Lu);

Value inverse_adjoint(const Value& x) { return emit<"MatrixInverse">({x}, {{"adjoint", true}}); }
Value per_matrix(const Value& x) { return expand_axis(expand_axis(x, -1), -1); }

Tensor filled(double value, DType dtype, const Dims& dims) {
  return loops::broadcast_to(loops::number(value, dtype), dims);
}

struct MatrixDeterminant final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, square_matrices(c, input).batch); }

  void cpu(Call& k) const override {
    if (k[input].size() == 0) return k.set(output, filled(1, k[T], k.dims(output)));
    Tensor x = factorable(k[input]), result = Tensor::empty(x.dtype(), k.dims(output));
    for_each_lu(x, [&]<class E>(const Factored<E>& f) { result.mutable_data<E>()[f.index] = f.determinant(); });
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    g.set(input, per_matrix(g[output]) * adjoint_of(emit<"_Adjugate">({g.saved(input)})));
  }
};
EF_OP(MatrixDeterminant);

struct LogMatrixDeterminant final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output sign{this, "sign", T}, logarithm{this, "log_abs_determinant", T};

  void contract(Contract& c) const override {
    Dims batch = square_matrices(c, input).batch;
    c.set(sign, batch);
    c.set(logarithm, batch);
  }

  void cpu(Call& k) const override {
    if (k[input].size() == 0) {
      k.set(sign, filled(1, k[T], k.dims(sign)));
      return k.set(logarithm, Tensor::zeros(k[T], k.dims(sign)));
    }
    Tensor x = factorable(k[input]);
    Tensor signs = Tensor::empty(x.dtype(), k.dims(sign)), logarithms = Tensor::empty(x.dtype(), k.dims(sign));
    for_each_lu(x, [&]<class E>(const Factored<E>& f) {
      auto [phase, value] = f.log_determinant();
      signs.mutable_data<E>()[f.index] = E(phase);
      logarithms.mutable_data<E>()[f.index] = E(value);
    });
    k.set(sign, loops::cast(signs, k[T]));
    k.set(logarithm, loops::cast(logarithms, k[T]));
  }

  void gradient(Grad& g) const override {
    Value weight = real_part(g[logarithm]);
    if (kComplex.has(g[T]) && g.flowed(sign)) {
      Value turn = g[sign] * conj(g.saved(sign));
      weight = weight + turn - real_part(turn);
    }
    g.set(input, per_matrix(weight) * inverse_adjoint(g.saved(input)));
  }
};
EF_OP(LogMatrixDeterminant);

// The determinant times the inverse, which singular matrices have too.
struct Adjugate final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    square_matrices(c, input);
    c.set(output, c[input]);
  }

  void cpu(Call& k) const override {
    if (k[input].size() == 0) return void(k.out(output));
    Tensor x = factorable(k[input]), result = Tensor::empty(x.dtype(), x.dims());
    for_each_lu(x, [&]<class E>(const Factored<E>& f) {
      E *out = result.mutable_data<E>() + f.index * f.n * f.n, determinant = f.determinant();
      if (determinant == E(0)) return Factor<E>::lu_adjugate(f.lu, f.order, f.sign, f.n, out);
      Factor<E>::lu_solve(f.lu, f.order, f.n, nullptr, f.n, out);
      std::for_each(out, out + f.n * f.n, [&](E& z) { z *= determinant; });
    });
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    Value inverse = inverse_adjoint(g.saved(input)), inner = adjoint_times(g.saved(output), g[output]);
    g.set(input, per_matrix(sum_axis(diagonal_of(inner), -1)) * inverse - times(inner, inverse));
  }
};
EF_OP_AS(_Adjugate, Adjugate);

}  // namespace
}  // namespace ef
