// Eigenvalues, singular values, and the functions of matrices that rest on them.
#include "loops/spectral.h"

#include <algorithm>

#include "core/allocator.h"
#include "loops/row_updates.h"
#include "ops/defs/matrices.h"

namespace ef {
namespace {

constexpr DTypeSet kSpectralTypes = loops::kFactorTypes - only(DType::Complex64);

// Calls `solve(matrix, outputs)` for each matrix of the op's one input, as `dtype`, with a pointer into each of the
// first `count` outputs, and then nulls. Iterations need not end on NaN, so a matrix that is not finite gives NaN at
// once.
template <DTypeSet kTypes, class Solve>
void decompose(Call& k, DType dtype, int64_t count, bool lower_only, Solve solve) {
  Tensor x = loops::cast(*k.inputs[0], dtype);
  Tensors results;
  for (int64_t i = 0; i < k.specs.size(); ++i) results.push_back(Tensor::zeros(dtype, k.specs[i].dims));
  Matrices m(x.dims());
  if (x.size() > 0) {
    int64_t batch = m.batch.count(), size = m.rows * m.columns;
    check_room(8 * std::max(size, results.back().size() / batch),
               size_of(dtype) * std::min<int64_t>(batch, thread_count()));
    share_matrices(x, 40, [&](int64_t begin, int64_t end) {
      dispatch<kTypes>(dtype, [&]<class E>() {
        for (int64_t i = begin; i < end; ++i) {
          const E* matrix = x.data<E>() + i * size;
          E* outputs[3] = {};
          for (int64_t j = 0; j < count; ++j)
            outputs[j] = results[j].mutable_data<E>() + i * (results[j].size() / batch);
          bool finite = true;
          for (int64_t row = 0; row < m.rows; ++row) {
            const E* first = matrix + row * m.columns;
            finite &= std::all_of(first, first + (lower_only ? row + 1 : m.columns), [](E z) { return z - z == E(0); });
          }
          if (finite && !solve(matrix, outputs))
            invalid("the iteration for matrix {} of the batch did not converge", i);
          for (int64_t j = 0; !finite && j < count; ++j) std::fill_n(outputs[j], results[j].size() / batch, E(NAN));
        }
      });
    });
  } else if (count == 3) {  // any basis will do for the singular vectors of an empty matrix
    for (const Tensor& basis : {results[1], results[2]}) {
      int64_t n = basis.dims().back();
      dispatch<kTypes>(dtype, [&]<class E>() {
        for (int64_t row = 0; row * n < basis.size(); ++row) {
          basis.mutable_data<E>()[row * n + row % n] = 1;
        }
      });
    }
  }
  for (int64_t i = 0; i < results.size(); ++i) k.outputs[i] = loops::cast(results[i], k.specs[i].dtype);
}

DType working_type(DType dtype) {
  return kComplex.has(dtype) ? DType::Complex128 : kHalves.has(dtype) ? DType::Float32 : dtype;
}

// Divides element (i, j) by values[j] - values[i]. Where they are equal the vectors are arbitrary, and it gives zero.
Value over_gaps(const Value& x, const Value& values) {
  return emit<"DivNoNan">({x, expand_axis(values, -2) - expand_axis(values, -1)});
}

struct SelfAdjointEigV2 final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output e{this, "e", T}, v{this, "v", T};
  Attr<bool> compute_v{this, "compute_v", true};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(e, m.with({m.rows}));
    c.set(v, c[compute_v] ? m.with({m.rows, m.rows}) : Dims());
  }

  void cpu(Call& k) const override {
    decompose<kSpectralTypes>(k, working_type(k[T]), 1 + k[compute_v], true, [&]<class E>(const E* matrix, E** out) {
      return loops::self_adjoint_eigen(matrix, k[input].dims().back(), out[0], out[1]);
    });
  }

  void gradient(Grad& g) const override {
    Value vectors = g[compute_v] ? g.saved(v) : emit_all(*this, {g.saved(input)})[1], inner = diagonal_matrix(g[e]);
    if (g[compute_v] && g.flowed(v)) inner = inner + over_gaps(adjoint_times(vectors, g[v]), g.saved(e));
    Value whole = times_adjoint(times(vectors, inner), vectors);
    g.set(input, with_diagonal(band(whole + adjoint_of(whole), -1, 0), real_part(diagonal_of(whole))));
  }
};
EF_OP(SelfAdjointEigV2);

struct Eig final : Op {
  TypeAttr T{this, "T", loops::kFactorTypes}, Tout{this, "Tout", kComplex};
  Input input{this, "input", T};
  Output e{this, "e", Tout}, v{this, "v", Tout};
  Attr<bool> compute_v{this, "compute_v", true};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(e, m.with({m.rows}));
    c.set(v, c[compute_v] ? m.with({m.rows, m.rows}) : Dims());
  }

  void cpu(Call& k) const override {
    decompose<only(DType::Complex128)>(
        k, DType::Complex128, 1 + k[compute_v], false, [&](const Complex128* matrix, Complex128** out) {
          return loops::general_eigen(matrix, k[input].dims().back(), !kComplex.has(k[T]), out[0], out[1]);
        });
  }

  void gradient(Grad& g) const override {
    Value vectors = g[compute_v] ? g.saved(v) : emit_all(*this, {g.saved(input)}, {{"Tout", g[Tout]}})[1];
    Value inner = diagonal_matrix(g[e]);
    if (g[compute_v] && g.flowed(v)) {
      Value turn = adjoint_times(vectors, g[v]);  // less what would only change the lengths of the vectors
      turn = turn - adjoint_times(vectors, vectors) * expand_axis(real_part(diagonal_of(turn)), -2);
      inner = inner + over_gaps(turn, conj(g.saved(e)));
    }
    g.set(input, cast(emit<"MatrixSolve">({vectors, times_adjoint(inner, vectors)}, {{"adjoint", true}}), g[T]));
  }
};
EF_OP(Eig);

struct Svd final : Op {
  TypeAttr T{this, "T", kInexact};
  Input input{this, "input", T};
  Output s{this, "s", T}, u{this, "u", T}, v{this, "v", T};
  Attr<bool> compute_uv{this, "compute_uv", true}, full_matrices{this, "full_matrices", false};

  void contract(Contract& c) const override {
    Matrices m = matrices(c, input);
    auto vectors = [&](int64_t n) { return c[compute_uv] ? m.with({n, c[full_matrices] ? n : m.shorter()}) : Dims(); };
    c.set(s, m.with({m.shorter()}));
    c.set(u, vectors(m.rows));
    c.set(v, vectors(m.columns));
  }

  void cpu(Call& k) const override {
    Matrices m(k[input].dims());
    decompose<kSpectralTypes>(
        k, working_type(k[T]), k[compute_uv] ? 3 : 1, false, [&]<class E>(const E* matrix, E** out) {
          return loops::singular_values(matrix, m.rows, m.columns, k[full_matrices], out[0], out[1], out[2]);
        });
  }

  void gradient(Grad& g) const override {
    Matrices m(g.saved(input).dims());
    bool thin = g[compute_uv] && (!g[full_matrices] || (m.rows == m.columns && m.rows != kUnknown));
    Values parts = thin ? Values(g.results) : emit_all(*this, {g.saved(input)});
    const Value &values = parts[0], &left = parts[1], &right = parts[2];
    Value across = expand_axis(values, -2), result = times_adjoint(left * expand_axis(real_part(g[s]), -2), right);
    // What the gradient of one side's vectors adds, as if they were the left ones.
    auto turn = [&](const Output& output, const Value& mine, const Value& other) {
      if (!thin)
        fail(Code::Unimplemented, "with full_matrices, only the singular vectors of square matrices have a gradient");
      Value inner = adjoint_times(mine, g[output]), skew = inner - adjoint_of(inner);
      Value rotation = over_gaps(skew, values * values) * across;
      if (kComplex.has(g[T]))
        rotation = with_diagonal(rotation, emit<"DivNoNan">({diagonal_of(skew), values * constant(4, g[T])}));
      return times_adjoint(times(mine, rotation) + emit<"DivNoNan">({g[output] - times(mine, inner), across}), other);
    };
    if (g[compute_uv] && g.flowed(u)) result = result + turn(u, left, right);
    if (g[compute_uv] && g.flowed(v)) result = result + adjoint_of(turn(v, right, left));
    g.set(input, result);
  }
};
EF_OP(Svd);

using Triangle = std::vector<Complex128>;

// The principal square root of an upper triangular matrix, in place.
void triangular_root(Triangle& t, int64_t n) {
  auto subtract_scaled = loops::row_updates_for(DType::Complex128).subtract_scaled;
  for (int64_t i = n; i-- > 0;) {
    Complex128* row = &t[i * n];
    row[i] = std::sqrt(row[i]);
    for (int64_t k = i + 1; k < n; ++k) {
      if (row[k] != 0.0) row[k] /= row[i] + t[k * n + k];
      subtract_scaled(row + k + 1, row + k, t.data() + k * n + k + 1, n - k - 1);
    }
  }
}

// Takes square roots until the matrix is I + X for a small X, then integrates X / (I + sX) over s in [0, 1].
void triangular_logarithm(Triangle& t, int64_t n) {
  Triangle diagonal(n), sum(n * n), shifted(n * n), term;
  for (int64_t i = 0; i < n; ++i) diagonal[i] = std::log(t[i * n + i]);
  auto distance = [&] {
    double squares = 0;
    for (int64_t i = 0; i < n * n; ++i) squares += std::norm(i % (n + 1) == 0 ? t[i] - 1.0 : t[i]);
    return std::sqrt(squares);
  };
  double scale = 1;
  for (; scale < 0x1p100 && distance() > 0.01; scale *= 2) triangular_root(t, n);
  for (int64_t i = 0; i < n; ++i) t[i * n + i] -= 1;
  const double spread = std::sqrt(0.15);  // three-point Gauss-Legendre
  for (auto [node, weight] : {std::pair{0.5 - spread, 5.0 / 18}, {0.5, 8.0 / 18}, {0.5 + spread, 5.0 / 18}}) {
    for (int64_t i = 0; i < n * n; ++i) shifted[i] = node * t[i] + (i % (n + 1) == 0 ? 1.0 : 0.0);
    loops::Factor<Complex128>::triangular_solve(shifted.data(), n, false, (term = t).data(), n);
    for (int64_t i = 0; i < n * n; ++i) sum[i] += scale * weight * term[i];
  }
  for (int64_t i = 0; i < n; ++i) sum[i * n + i] = diagonal[i];
  t = std::move(sum);
}

// A function of a matrix, through its Schur form. A real matrix whose result would not be real gives NaN.
struct MatrixFunction final : Op {
  MatrixFunction(DTypeSet types, void (*function)(Triangle&, int64_t)) : function(function), T(this, "T", types) {}

  void (*function)(Triangle&, int64_t);
  TypeAttr T;
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Matrices m = square_matrices(c, input);
    c.set(output, m.with({m.rows, m.rows}));
  }

  void cpu(Call& k) const override {
    int64_t n = k[input].dims().back();
    decompose<only(DType::Complex128)>(k, DType::Complex128, 1, false, [&](const Complex128* matrix, Complex128** out) {
      Triangle upper(n * n), unitary(n * n), partial(n * n), adjoint(n * n);
      if (!loops::schur(matrix, n, upper.data(), unitary.data())) return false;
      function(upper, n);
      for (int64_t i = 0; i < n * n; ++i) adjoint[i] = std::conj(unitary[i % n * n + i / n]);
      auto multiply = loops::row_updates_for(DType::Complex128).product;
      multiply({partial.data(), unitary.data(), upper.data(), n, n, n, n, n, n, true});
      multiply({out[0], partial.data(), adjoint.data(), n, n, n, n, n, n, true});
      double imaginary = 0, all = 0;
      for (int64_t i = 0; i < n * n; ++i) imaginary += std::norm(out[0][i].imag()), all += std::norm(out[0][i]);
      if (!kComplex.has(k[T]) && imaginary > 1e-6 * all) std::fill_n(out[0], n * n, NAN);
      return true;
    });
  }

  // The function of the block matrix [[A, E], [0, A]] holds its derivative along E in the corner.
  void gradient(Grad& g) const override {
    Value a = adjoint_of(g.saved(input)), last = Tensor::scalar(-1), second_last = Tensor::scalar(-2);
    Value top = emit<"ConcatV2">({a, g[output], last}), bottom = emit<"ConcatV2">({emit<"ZerosLike">({a}), a, last});
    Value whole = emit_all(*this, {emit<"ConcatV2">({top, bottom, second_last})})[0];
    Value rows = emit<"Split">({second_last, whole}, {{"num_split", 2}});
    g.set(input, emit_all(op_for<"Split">(), {last, rows}, {{"num_split", 2}})[1]);
  }
};
EF_OP_AS(MatrixSquareRoot, MatrixFunction(kInexact, triangular_root));
EF_OP_AS(MatrixLogarithm, MatrixFunction(kComplex, triangular_logarithm));

}  // namespace
}  // namespace ef
