// Each algorithm halves its problem, so that nearly all of the work is in products of blocks.
#include "loops/factor.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/host.h"
#include "core/tensor.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/row_updates.h"

namespace ef::loops {
namespace {

template <class T>
const RowUpdates& updates() {
  static const RowUpdates& loops = row_updates_for(dtype_of<T>);
  return loops;
}

template <class T>
struct Block {
  T* operator[](int64_t row) const { return data + row * stride; }
  Block at(int64_t row, int64_t column) const { return {data + row * stride + column, stride}; }

  T* data;
  int64_t stride;
};

// Below this length, a call to a vector loop costs more than it saves.
constexpr int64_t kShort = 8;

template <class T>
T dot(const T* x, const T* y, int64_t count) {
  T sum = 0;
  if (count >= kShort) return updates<T>().dot(&sum, x, y, count), sum;
  for (int64_t i = 0; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

template <class T>
void subtract_scaled(T* y, T scale, const T* x, int64_t count) {
  if (count >= kShort) return updates<T>().subtract_scaled(y, &scale, x, count);
#pragma GCC unroll 8
  for (int64_t i = 0; i < kShort - 1 && i < count; ++i) y[i] -= scale * x[i];
}

template <class T, class Left>
[[gnu::noinline]] void subtract_product(Block<T> result, Block<Left> left, Block<T> right, int64_t rows,
                                        int64_t columns, int64_t depth) {
  if (depth == 0) return;
  if (columns == 1 && right.stride == 1) {
    for (int64_t i = 0; i < rows; ++i) *result[i] -= dot(left[i], right.data, depth);
  } else if (depth == 1 || rows * columns * depth <= 32) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k < depth; ++k) subtract_scaled(result[i], left[i][k], right[k], columns);
    }
  } else {
    constexpr int64_t kStrip = 32;
    parallel_for(ceil_div(columns, kStrip), rows * depth * int64_t{sizeof(T)} / 4, [&](int64_t begin, int64_t end) {
      updates<T>().product({result.data + begin * kStrip, left.data, right.data + begin * kStrip, result.stride,
                            left.stride, right.stride, rows, std::min(end * kStrip, columns) - begin * kStrip, depth});
    });
  }
}

template <class T>
[[gnu::noinline]] void divide(T* x, int64_t count, T divisor) {
  if constexpr (is_complex<T>) {
    T inverse = T(1) / divisor;
    if (std::isfinite(inverse.real() + inverse.imag()))
      return void(std::for_each(x, x + count, [&](T& z) { z *= inverse; }));
  }
  for (int64_t i = 0; i < count; ++i) x[i] /= divisor;
}

// Halves are whole tiles where they can be.
int64_t first_half(int64_t n) { return n > 16 ? (n / 2 + 7) / 8 * 8 : n / 2; }

enum class Triangle { UnitLower, Lower, Upper };

template <class T>
[[gnu::noinline]] void substitute(Block<const T> matrix, int64_t n, Triangle triangle, Block<T> rhs, int64_t columns) {
  if (n <= 4) {
    bool upper = triangle == Triangle::Upper;
    for (int64_t done = 0; done < n; ++done) {
      int64_t i = upper ? n - 1 - done : done, first = upper ? i + 1 : 0;
      for (int64_t k = first; k < first + done; ++k) subtract_scaled(rhs[i], matrix[i][k], rhs[k], columns);
      if (triangle != Triangle::UnitLower) divide(rhs[i], columns, matrix[i][i]);
    }
    return;
  }
  int64_t top = first_half(n), bottom = n - top;
  if (triangle == Triangle::Upper) {
    substitute(matrix.at(top, top), bottom, triangle, rhs.at(top, 0), columns);
    subtract_product(rhs, matrix.at(0, top), rhs.at(top, 0), top, columns, bottom);
    substitute(matrix, top, triangle, rhs, columns);
  } else {
    substitute(matrix, top, triangle, rhs, columns);
    subtract_product(rhs.at(top, 0), matrix.at(top, 0), rhs, bottom, columns, top);
    substitute(matrix.at(top, top), bottom, triangle, rhs.at(top, 0), columns);
  }
}

// Factors `count` columns from `first` on, exchanging whole rows. Gives the sign of those exchanges.
template <class T>
[[gnu::noinline]] int eliminate(Block<T> a, int64_t n, int64_t first, int64_t count, int64_t* order) {
  if (count > kShort) {
    int64_t left = first_half(count), middle = first + left, right = count - left;
    int sign = eliminate(a, n, first, left, order);
    substitute<T>({a[first] + first, n}, left, Triangle::UnitLower, a.at(first, middle), right);
    subtract_product(a.at(middle, middle), a.at(middle, first), a.at(first, middle), n - middle, right, left);
    return sign * eliminate(a, n, middle, right, order);
  }
  int sign = 1;
  for (int64_t j = first, end = first + count; j < end; ++j) {
    int64_t best = j;
    auto largest = std::abs(a[j][j]);
    for (int64_t i = j + 1; i < n; ++i) {
      if (auto size = std::abs(a[i][j]); size > largest) largest = size, best = i;
    }
    if (best != j) {
      std::swap_ranges(a[j], a[j] + n, a[best]);
      std::swap(order[j], order[best]);
      sign = -sign;
    }
    const T pivot = a[j][j];
    for (int64_t i = j + 1; i < n; ++i) {
      if (pivot != T(0)) a[i][j] /= pivot;
      subtract_scaled(a[i] + j + 1, a[i][j], a[j] + j + 1, end - j - 1);
    }
  }
  return sign;
}

// Finishes `count` rows of the upper factor from `first` on, and mirrors them into the lower one.
template <class T>
[[gnu::noinline]] bool cholesky_rows(Block<T> a, int64_t n, int64_t first, int64_t count) {
  if (count > 1) {
    int64_t top = first_half(count), middle = first + top;
    if (!cholesky_rows(a, n, first, top)) return false;
    subtract_product(a.at(middle, middle), a.at(middle, first), a.at(first, middle), count - top, n - middle, top);
    return cholesky_rows(a, n, middle, count - top);
  }
  auto square = std::real(a[first][first]);
  if (square <= 0) return false;
  divide(a[first] + first + 1, n - first - 1, a[first][first] = std::sqrt(square));
  for (int64_t i = first + 1; i < n; ++i) a[i][first] = conjugate(a[first][i]);
  return true;
}

// The Euclidean norm, where the sum of squares may overflow or underflow.
template <class T>
auto careful_norm(const T* x, int64_t count) {
  decltype(std::abs(*x)) norm = 0;
  for (int64_t i = 0; i < count; ++i) norm = std::hypot(norm, std::abs(x[i]));
  return norm;
}

// This many columns stay in the cache while the reflections stream past.
constexpr int64_t kGroup = 8;

// I - scale * v * adjoint(v), where v is 1 and then `tail`.
template <class T>
struct Reflection {
  // To at most kGroup vectors. All the sums come first, so that none is waited for.
  [[gnu::noinline]] void apply(Block<T> x, int64_t count) const {
    T amounts[kGroup];
    for (int64_t j = 0; j < count; ++j) amounts[j] = scale * (x[j][0] + dot(conjugates, x[j] + 1, length));
    for (int64_t j = 0; j < count; ++j) {
      x[j][0] -= amounts[j];
      subtract_scaled(x[j] + 1, amounts[j], tail, length);
    }
  }

  T scale;
  const T *tail, *conjugates;
  int64_t length;
};

// The reflection that leaves only a real first element in `x`. The rest of `x` becomes its tail.
template <class T>
Reflection<T> reflect(T* x, int64_t length, T* conjugates) {
  T *tail = x + 1, head = x[0];
  auto mirror = [&] {
    if constexpr (is_complex<T>) std::transform(tail, tail + length, conjugates, conjugate<T>);
  };
  Reflection<T> reflection{0, tail, is_complex<T> ? conjugates : tail, length};
  mirror();
  if (std::imag(head) == 0 && std::all_of(tail, tail + length, [](T z) { return z == T(0); })) return reflection;
  auto squares = std::norm(head) + std::real(dot(reflection.conjugates, tail, length));
  auto norm = std::isnormal(squares * decltype(squares)(1e-8)) ? std::sqrt(squares) : careful_norm(x, length + 1);
  using Limits = std::numeric_limits<decltype(norm)>;
  if (norm < Limits::min() / Limits::epsilon()) {  // subnormal numbers have too few digits to give an exact reflection
    constexpr auto kShrink = Limits::epsilon() * Limits::epsilon();
    divide(x, length + 1, T(kShrink));
    reflection = reflect(x, length, conjugates);
    x[0] *= kShrink;
    return reflection;
  }
  x[0] = std::real(head) >= 0 ? -norm : norm;
  divide(tail, length, head - x[0]);
  mirror();
  reflection.scale = conjugate((x[0] - head) / x[0]);
  return reflection;
}

}  // namespace

template <class T>
int Factor<T>::lu(T* matrix, int64_t n, int64_t* order) {
  std::iota(order, order + n, 0);
  return eliminate<T>({matrix, n}, n, 0, n, order);
}

template <class T>
void Factor<T>::lu_solve(const T* lu, const int64_t* order, int64_t n, const T* rhs, int64_t columns, T* solution) {
  if (!rhs) std::fill_n(solution, n * n, T(0));
  for (int64_t i = 0; i < n; ++i) {
    if (rhs) {
      std::copy_n(rhs + order[i] * columns, columns, solution + i * columns);
    } else {
      solution[i * n + order[i]] = 1;
    }
  }
  substitute<T>({lu, n}, n, Triangle::UnitLower, {solution, columns}, columns);
  substitute<T>({lu, n}, n, Triangle::Upper, {solution, columns}, columns);
}

// adj(A) = sign * adj(U) * inverse(L) * P. Back substitution gives adj(U) without dividing, if each row is multiplied
// by the pivots that it would have been divided by.
template <class T>
void Factor<T>::lu_adjugate(const T* lu, const int64_t* order, int sign, int64_t n, T* adjugate) {
  Block<T> x{adjugate, n};
  Block<const T> u{lu, n};
  auto scale = [&](int64_t row, T factor) { std::for_each(x[row], x[row] + n, [&](T& z) { z *= factor; }); };
  std::fill_n(adjugate, n * n, T(0));
  for (int64_t i = 0; i < n; ++i) x[i][order[i]] = static_cast<T>(sign);
  substitute(u, n, Triangle::UnitLower, x, n);
  T pivots = 1;
  for (int64_t i = n; i-- > 0; pivots *= u[i][i]) {
    scale(i, pivots);
    T between = 1;
    for (int64_t k = i + 1; k < n; between *= u[k][k], ++k) subtract_scaled(x[i], u[i][k] * between, x[k], n);
    check_interrupt();
  }
  pivots = 1;
  for (int64_t i = 0; i < n; pivots *= u[i][i], ++i) scale(i, pivots);
}

template <class T>
void Factor<T>::triangular_solve(const T* matrix, int64_t n, bool lower, T* rhs, int64_t columns) {
  substitute<T>({matrix, n}, n, lower ? Triangle::Lower : Triangle::Upper, {rhs, columns}, columns);
}

template <class T>
bool Factor<T>::cholesky(const T* matrix, int64_t n, T* factor) {
  constexpr int64_t kRows = 32;
  Block<T> a{factor, n};
  for (int64_t first = 0; first < n; first += kRows) {
    int64_t count = std::min(kRows, n - first);
    for (int64_t j = first; j < n; ++j) {
      for (int64_t i = first; i < first + count; ++i) a[i][j] = conjugate(matrix[std::max(i, j) * n + i]);
    }
    subtract_product(a.at(first, first), a.at(first, 0), a.at(0, first), count, n - first, first);
    if (!cholesky_rows(a, n, first, count)) return false;
  }
  for (int64_t i = 0; i < n; ++i) std::fill(a[i] + i + 1, a[i] + n, T(0));
  return true;
}

// Works on transposes, in which the columns are contiguous.
template <class T>
void Factor<T>::qr(const T* matrix, int64_t rows, int64_t columns, int64_t inner, T* q, T* r) {
  int64_t steps = std::min(rows, columns);
  Tensor memory = Tensor::empty(dtype_of<T>, {columns + inner + (is_complex<T> ? steps : 0), rows});
  Block<T> a{memory.mutable_data<T>(), rows}, basis = a.at(columns, 0), conjugates = basis.at(inner, 0);
  copy_block(dtype_of<T>, a.data, {rows, 1}, matrix, {1, columns}, columns, rows);
  SmallVector<Reflection<T>, 16> reflections;
  for (int64_t first = 0; first < columns; first += kGroup) {
    int64_t end = std::min(first + kGroup, columns);
    for (int64_t k = 0; k < std::min(end, steps); ++k) {
      if (k >= first) reflections.push_back(reflect(a[k] + k, rows - k - 1, is_complex<T> ? conjugates[k] : nullptr));
      if (int64_t j = std::max(first, k + 1); j < end) reflections[k].apply(a.at(j, k), end - j);
    }
    check_interrupt();
  }
  for (Reflection<T>& reflection : reflections) reflection.scale = conjugate(reflection.scale);
  parallel_for(ceil_div(inner, kGroup), kGroup * steps * rows / 2, [&](int64_t begin, int64_t stop) {
    for (int64_t first = begin * kGroup; first < stop * kGroup; first += kGroup) {
      int64_t end = std::min(first + kGroup, inner);
      std::fill(basis[first], basis[end], T(0));
      for (int64_t j = first; j < end; ++j) basis[j][j] = 1;
      for (int64_t k = std::min(end, steps); k-- > 0;) {
        reflections[k].apply(basis.at(std::max(first, k), k), end - std::max(first, k));
      }
    }
  });
  copy_block(dtype_of<T>, q, {inner, 1}, basis.data, {1, rows}, rows, inner);
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < columns; ++j) r[i * columns + j] = j < i ? T(0) : a[j][i];
  }
}

template struct Factor<float>;
template struct Factor<double>;
template struct Factor<Complex64>;
template struct Factor<Complex128>;

}  // namespace ef::loops
