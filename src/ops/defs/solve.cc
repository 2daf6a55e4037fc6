// Solving linear systems.
#include <algorithm>
#include <limits>

#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/walk.h"
#include "ops/defs/factored.h"

namespace ef {
namespace {

using loops::Factor;
using loops::kFactorTypes;

struct MatrixInverse final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output output{this, "output", T};
  Attr<bool> adjoint{this, "adjoint", false};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(output, m.with({m.rows, m.rows}));
  }

  void cpu(Call& k) const override {
    if (k[input].size() == 0) return void(k.out(output));
    Tensor x = factorable(k[input], k[adjoint]), result = Tensor::empty(x.dtype(), x.dims());
    for_each_lu(x, [&]<class E>(const Factored<E>& f) {
      f.require_invertible();
      Factor<E>::lu_solve(f.lu, f.order, f.n, nullptr, f.n, result.mutable_data<E>() + f.index * f.n * f.n);
    });
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    Value dx = -times_adjoint(adjoint_times(g.saved(output), g[output]), g.saved(output));
    g.set(input, g[adjoint] ? adjoint_of(dx) : dx);
  }
};
EF_OP(MatrixInverse);

// The gradient of the matrix, from the solution and the gradient of the right-hand sides.
Value matrix_gradient(const Value& solution, const Value& drhs, bool adjoint) {
  return -(adjoint ? times_adjoint(solution, drhs) : times_adjoint(drhs, solution));
}

struct MatrixSolve final : Op {
  TypeAttr T{this, "T", kInexact};
  Input matrix{this, "matrix", T}, rhs{this, "rhs", T};
  Output output{this, "output", T};
  Attr<bool> adjoint{this, "adjoint", false};

  void contract(Contract& c) const override { c.set(output, solution_shape(c, square_matrices(c, matrix), rhs)); }

  void cpu(Call& k) const override {
    if (k[rhs].size() == 0) return void(k.out(output));
    Tensor b = factorable(k[rhs]), result = Tensor::empty(b.dtype(), b.dims());
    for_each_lu(factorable(k[matrix], k[adjoint]), [&]<class E>(const Factored<E>& f) {
      f.require_invertible();
      int64_t columns = b.dims().back(), at = f.index * f.n * columns;
      Factor<E>::lu_solve(f.lu, f.order, f.n, b.data<E>() + at, columns, result.mutable_data<E>() + at);
    });
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    Value drhs = emit<"MatrixSolve">({g.saved(matrix), g[output]}, {{"adjoint", !g[adjoint]}});
    g.set(rhs, drhs);
    if (g.wants(matrix)) g.set(matrix, matrix_gradient(g.saved(output), drhs, g[adjoint]));
  }
};
EF_OP(MatrixSolve);

struct MatrixTriangularSolve final : Op {
  TypeAttr T{this, "T", kInexact};
  Input matrix{this, "matrix", T}, rhs{this, "rhs", T};
  Output output{this, "output", T};
  Attr<bool> lower{this, "lower", true}, adjoint{this, "adjoint", false};

  void contract(Contract& c) const override { c.set(output, solution_shape(c, square_matrices(c, matrix), rhs, true)); }

  void cpu(Call& k) const override {
    if (k.dims(output).count() == 0) return void(k.out(output));
    Tensor a = factorable(k[matrix], k[adjoint]), result = loops::broadcast_to(factorable(k[rhs]), k.dims(output));
    result.make_writable();
    Matrices m(result.dims());
    Ints from = loops::broadcast_strides(a.dims(), result.rank()), to = result.dims().strides();
    loops::Walk<2> batches;
    for (int64_t i = 0; i < m.batch.size(); ++i) batches.add(m.batch[i], {from[i], to[i]});
    parallel_for(batches.count(), m.rows * (m.rows + 16) * (m.columns + 8) / 16, [&](int64_t begin, int64_t end) {
      batches.each(begin, end, [&](const auto& at) {
        dispatch<kFactorTypes>(a.dtype(), [&]<class E>() {
          Factor<E>::triangular_solve(a.data<E>() + at[0], m.rows, k[lower] != k[adjoint],
                                      result.mutable_data<E>() + at[1], m.columns);
        });
      });
    });
    k.set(output, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    Value drhs = emit_all(*this, {g.saved(matrix), g[output]}, {{"lower", g[lower]}, {"adjoint", !g[adjoint]}})[0];
    g.set_broadcast(rhs, [&] { return drhs; });
    g.set_broadcast(matrix, [&] {
      return band(matrix_gradient(g.saved(output), drhs, g[adjoint]), g[lower] ? -1 : 0, g[lower] ? 0 : -1);
    });
  }
};
EF_OP(MatrixTriangularSolve);

// Least squares, and among equally good solutions the shortest.
struct MatrixSolveLs final : Op {
  TypeAttr T{this, "T", kInexact};
  Input matrix{this, "matrix", T}, rhs{this, "rhs", T}, l2_regularizer{this, "l2_regularizer", DType::Float64};
  Output output{this, "output", T};
  Attr<bool> fast{this, "fast", true};

  void contract(Contract& c) const override {
    c.require_scalar(l2_regularizer);
    const Tensor* penalty = c.value(l2_regularizer);
    if (penalty && !(*penalty->data<double>() >= 0))
      c.fail(l2_regularizer, "is {}, but must be >= 0", *penalty->data<double>());
    c.set(output, solution_shape(c, matrices(c, matrix), rhs));
  }

  bool expands(const Site& site) const override {
    const Dims& dims = site.input(matrix).dims();
    return dims.rank() >= 2 && Matrices(dims).shorter() != kUnknown;
  }

  void expand(Expansion& e) const override {
    DType wide = kHalves.has(e[T]) ? DType::Float32 : e[T];
    Value a = cast(e[matrix], wide), b = cast(e[rhs], wide);
    Value x = Matrices(a.dims()).shorter() == 0 ? adjoint_times(a, b)
              : e[fast]                         ? by_normal_equations(a, b, cast(e[l2_regularizer], wide))
                                                : by_singular_values(a, b);
    e.results = {cast(x, e[T])};
  }

  // For a graph that cannot tell whether the matrix is tall or wide. Without a penalty, this is the derivative of the
  // pseudo-inverse; with one, the normal equations of a tall matrix hold for any.
  void gradient(Grad& g) const override {
    const Value &a = g.saved(matrix), &x = g.saved(output), dx = g[output];
    auto solve = [&](const Value& left, const Value& right) {
      return emit_like(*this, g, {left, right, g.saved(l2_regularizer)});
    };
    Value db = solve(adjoint_of(a), dx), residual = g.saved(rhs) - times(a, x), gram = adjoint_times(a, a);
    g.set(rhs, db);
    Value plain =
        times_adjoint(residual, solve(a, db)) + times_adjoint(solve(adjoint_of(a), x), dx - adjoint_times(a, db));
    Value penalized = emit<"Greater">({g.saved(l2_regularizer), constant(g[fast] ? 0 : INFINITY, DType::Float64)});
    Value penalty = cast(select(penalized, g.saved(l2_regularizer), constant(1, DType::Float64)), g[T]);
    Value z = emit<"MatrixSolve">({with_diagonal(gram, diagonal_of(gram) + penalty), dx});
    g.set(matrix, select(penalized, times_adjoint(residual, z), plain) - times_adjoint(db, x));
  }

  static Value by_normal_equations(const Value& a, const Value& b, const Value& penalty) {
    Matrices m(a.dims());
    bool tall = m.rows >= m.columns;
    Value gram = tall ? adjoint_times(a, a) : times_adjoint(a, a);
    Value l = emit<"_StrictCholesky">({with_diagonal(gram, diagonal_of(gram) + penalty)});
    Value x = emit<"MatrixTriangularSolve">({l, tall ? adjoint_times(a, b) : b});
    x = emit<"MatrixTriangularSolve">({l, x}, {{"adjoint", true}});
    return tall ? x : adjoint_times(a, x);
  }

  static Value by_singular_values(const Value& a, const Value& b) {
    Values parts = emit_all(op_for<"Svd">(), {a});
    bool single = a.dtype() == DType::Float32 || a.dtype() == DType::Complex64;
    double epsilon = single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
    Value sizes = cast(parts[0], DType::Float64),
          largest = emit<"Max">({sizes, int_vector({-1})}, {{"keep_dims", true}});
    Value floor = largest * constant(epsilon * static_cast<double>(Matrices(a.dims()).shorter()), DType::Float64);
    Value kept = select(emit<"LessEqual">({sizes, floor}), constant(0, a.dtype()), parts[0]);
    return times(parts[2], emit<"DivNoNan">({adjoint_times(parts[1], b), expand_axis(kept, -1)}));
  }
};
EF_OP(MatrixSolveLs);

// Moves the rows of each matrix up or down by one, and brings in zeros.
Value shift_rows(const Value& x, bool up) {
  auto rows = [&](int64_t begin, int64_t end) {
    return emit<"StridedSlice">({x, int_vector({0, begin, 0}), int_vector({0, end, 0}), int_vector({1, 1, 1})},
                                {{"ellipsis_mask", 1}, {"begin_mask", 4}, {"end_mask", end == 0 ? 6 : 4}});
  };
  Value blank = emit<"ZerosLike">({rows(0, 1)}), axis = Tensor::scalar(-2);
  return up ? emit<"ConcatV2">({rows(1, 0), blank, axis}) : emit<"ConcatV2">({blank, rows(0, -1), axis});
}

struct TridiagonalMatMul final : Op {
  TypeAttr T{this, "T", kFactorTypes};
  Input superdiag{this, "superdiag", T}, maindiag{this, "maindiag", T}, subdiag{this, "subdiag", T},
      rhs{this, "rhs", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Matrices m = matrices(c, rhs);
    for (const Input* diagonal : {&superdiag, &maindiag, &subdiag}) c.require(*diagonal, m.with({1, m.rows}));
    c.set(output, c[rhs]);
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (result.size() == 0) return;
    const int64_t width = result.dims().back(), height = result.dims()[result.rank() - 2];
    dispatch<kFactorTypes>(k[T], [&]<class Number>() {
      const Number *above = k[superdiag].data<Number>(), *on = k[maindiag].data<Number>(),
                   *below = k[subdiag].data<Number>();
      const std::vector<Number> outside(width);
      parallel_for(result.size() / width, 4 * width + 16, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin, position = begin % height; row < end; ++row) {
          const bool first = position == 0, last = ++position == height;
          if (last) position = 0;
          const Number *in = k[rhs].data<Number>() + row * width, *before = first ? outside.data() : in - width;
          const Number *after = last ? outside.data() : in + width, middle = on[row];
          const Number up = last ? Number(0) : above[row], down = first ? Number(0) : below[row];
          Number* __restrict out = result.mutable_data<Number>() + row * width;
          for (int64_t i = 0, count = width; i < count; ++i) out[i] = middle * in[i] + up * after[i] + down * before[i];
        }
      });
    });
  }

  // The composition gives the gradient. A plan keeps the kernel.
  bool expands(const Site&) const override { return !context().recorders.empty(); }
  void expand(Expansion& e) const override {
    auto column = [&](const Input& diagonal) {
      return expand_axis(emit<"Squeeze">({e[diagonal]}, {{"squeeze_dims", Ints{-2}}}), -1);
    };
    // The coefficients outside the matrix are dropped rather than multiplied by zero, since they may be anything.
    auto beside = [&](const Input& diagonal, bool up) {
      return shift_rows(shift_rows(column(diagonal), !up), up) * shift_rows(e[rhs], up);
    };
    e.results = {column(maindiag) * e[rhs] + beside(superdiag, true) + beside(subdiag, false)};
  }
};
EF_OP(TridiagonalMatMul);

// Gaussian elimination, which overwrites `x`. Exchanging rows fills in a second superdiagonal. Pivots smaller than
// `least` are raised to it. False if a pivot is zero.
template <class E>
bool solve_tridiagonal(const E* diagonals, int64_t n, bool pivoting, double least, E* x, int64_t columns, E* upper) {
  const E *above = diagonals, *main = above + n, *below = main + n;
  E row[3] = {main[0], n > 1 ? above[0] : E(0), 0};
  for (int64_t i = 0; i < n; ++i) {
    E *here = x + i * columns, next[3] = {};
    if (i + 1 < n) next[0] = below[i + 1], next[1] = main[i + 1], next[2] = i + 2 < n ? above[i + 1] : E(0);
    if (pivoting && std::abs(row[0]) < std::abs(next[0])) {
      std::swap(row, next);
      std::swap_ranges(here, here + columns, here + columns);
    }
    if (least > 0 && std::abs(row[0]) < least) row[0] = E(std::copysign(least, std::real(row[0])));
    if (row[0] == E(0)) return false;
    std::copy_n(row, 3, upper + 3 * i);
    E factor = next[0] / row[0];
    for (int64_t j = 0; i + 1 < n && j < columns; ++j) here[columns + j] -= factor * here[j];
    row[0] = next[1] - factor * row[1], row[1] = next[2] - factor * row[2], row[2] = 0;
  }
  for (int64_t i = n; i-- > 0;) {
    for (E *here = x + i * columns, *end = here + columns; here < end; ++here) {
      E value = i + 2 < n ? *here - upper[3 * i + 2] * here[2 * columns] : *here;
      *here = (i + 1 < n ? value - upper[3 * i + 1] * here[columns] : value) / upper[3 * i];
    }
  }
  return true;
}

// A singular system gives NaN.
struct TridiagonalSolve final : Op {
  TypeAttr T{this, "T", kFactorTypes};
  Input diagonals{this, "diagonals", T}, rhs{this, "rhs", T};
  Output output{this, "output", T};
  Attr<bool> partial_pivoting{this, "partial_pivoting", true}, perturb_singular{this, "perturb_singular", false};

  void contract(Contract& c) const override {
    Matrices m = matrices(c, diagonals);
    if (!sizes_fit(m.rows, 3)) c.fail(diagonals, "has shape {}, but must have 3 rows", c[diagonals]);
    if (c[perturb_singular] && !c[partial_pivoting]) c.fail(perturb_singular, "needs partial_pivoting");
    m.rows = m.columns;
    c.set(output, solution_shape(c, m, rhs));
  }

  void cpu(Call& k) const override {
    if (k[rhs].size() == 0) return void(k.out(output));
    Tensor result = k[rhs].copy();
    Matrices m(result.dims());
    const int64_t n = m.rows, size = n * m.columns;
    parallel_for(m.batch.count(), 30 * n + 4 * size, [&](int64_t begin, int64_t end) {
      Tensor upper = Tensor::empty(k[T], {n, 3});
      dispatch<kFactorTypes>(k[T], [&]<class E>() {
        for (int64_t i = begin; i < end; ++i) {
          const E* band = k[diagonals].data<E>() + i * 3 * n;
          E* x = result.mutable_data<E>() + i * size;
          double least = k[perturb_singular] ? smallest_pivot(band, n) : 0;
          if (!solve_tridiagonal(band, n, k[partial_pivoting], least, x, m.columns, upper.mutable_data<E>()))
            std::fill_n(x, size, E(NAN));
        }
      });
    });
    k.set(output, result);
  }

  template <class E>
  static double smallest_pivot(const E* band, int64_t n) {
    using Real = decltype(std::abs(*band));
    Real largest = 0;
    for (int64_t i = 0; i < 3 * n; ++i) {
      if (i != n - 1 && i != 2 * n) largest = std::max(largest, std::abs(band[i]));
    }
    return (largest > 0 ? largest : 1) * std::numeric_limits<Real>::epsilon();
  }

  void gradient(Grad& g) const override {
    Values rows = emit_all(op_for<"Unpack">(), {conj(g.saved(diagonals))}, {{"num", 3}, {"axis", -2}});
    auto pack = [](const Value& a, const Value& b, const Value& c) { return emit<"Pack">({a, b, c}, {{"axis", -2}}); };
    auto shifted = [](const Value& row, bool up) { return sum_axis(shift_rows(expand_axis(row, -1), up), -1); };
    Value drhs = emit_like(*this, g, {pack(shifted(rows[2], true), rows[1], shifted(rows[0], false)), g[output]});
    g.set(rhs, drhs);
    if (!g.wants(diagonals)) return;
    Value x = conj(g.saved(output));
    g.set(diagonals, -pack(sum_axis(drhs * shift_rows(x, true), -1), sum_axis(drhs * x, -1),
                           sum_axis(drhs * shift_rows(x, false), -1)));
  }
};
EF_OP(TridiagonalSolve);

}  // namespace
}  // namespace ef
