// Products of matrices and of vectors.
#include <algorithm>
#include <cstring>
#include "core/thread_pool.h"

#include "core/scalar.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "loops/product.h"
#include "loops/row_updates.h"
#include "loops/walk.h"
#include "ops/defs/matrices.h"

namespace ef {
namespace {

// Narrow integers wrap to the same result when multiplied in a wider type.
DType product_type(DType dtype) {
  if (loops::kProductTypes.has(dtype)) return dtype;
  return kHalves.has(dtype) ? DType::Float32 : size_of(dtype) == 8 ? DType::Int64 : DType::Int32;
}

// Up to this many multiplications, plain loops finish before a tile is set up.
constexpr int64_t kTiny = 200;
// Up to this size, batches go to a tile that needs no packing.
constexpr int64_t kSmall = 24;

void multiply_tiny(const Tensor& result, const Tensor& a, bool flip_a, const Tensor& b, bool flip_b,
                   const loops::Walk<3>& batches, int64_t begin, int64_t end) {
  const int64_t rows = result.dims()[result.rank() - 2], columns = result.dims().back();
  const int64_t depth = a.dims()[a.rank() - (flip_a ? 2 : 1)];
  const loops::Strided left{flip_a ? 1 : depth, flip_a ? rows : 1}, right{flip_b ? 1 : columns, flip_b ? depth : 1};
  dispatch<loops::kProductTypes>(a.dtype(), [&]<class E>() {
    batches.each(begin, end, [&](const auto& at) {
      E* out = result.mutable_data<E>() + at[0];
      for (int64_t i = 0; i < rows; ++i) {
        for (int64_t j = 0; j < columns; ++j) {
          const E *x = a.data<E>() + at[1] + i * left.row, *y = b.data<E>() + at[2] + j * right.column;
          E sum = 0;
          for (int64_t k = 0; k < depth; ++k) sum += x[k * left.column] * y[k * right.row];
          *out++ = sum;
        }
      }
    });
  });
}

// Multiplies the matrices in the last two axes, broadcasting the others.
void multiply(const Tensor& result, const Tensor& a, bool flip_a, const Tensor& b, bool flip_b) {
  if (result.size() == 0) return;
  if (a.size() == 0) return void(std::memset(result.mutable_data(), 0, result.bytes()));
  int64_t batch_rank = result.rank() - 2, rows = result.dims()[batch_rank], columns = result.dims().back();
  int64_t depth = a.dims()[a.rank() - (flip_a ? 2 : 1)], width = size_of(a.dtype()), start = 0;
  if (flip_a && a.size() > 1 << 16 && columns > 64) {  // reading down columns this often would miss the cache
    return multiply(result, swap_last_axes(a), false, b, flip_b);
  }
  loops::RowRuns runs{{&start, 1}, depth, flip_a ? rows : 1};
  auto right = [&](int64_t offset) {
    return loops::RightSide{b, offset, flip_b ? 1 : columns, flip_b ? depth : 1, columns};
  };
  Ints a_strides = loops::broadcast_strides(a.dims(), result.rank());
  a_strides[batch_rank] = flip_a ? 1 : depth;
  if (b.size() == depth * columns) {  // one right side: the batch is only more rows
    loops::RowGrid grid{result.dims().first(batch_rank + 1), std::move(a_strides), result.dims().strides()};
    return loops::multiply(result.mutable_data(), a.data(), grid, runs, right(0));
  }
  Ints b_strides = loops::broadcast_strides(b.dims(), result.rank()), strides = result.dims().strides();
  loops::Walk<3> batches;
  for (int64_t i = 0; i < batch_rank; ++i) batches.add(result.dims()[i], {strides[i], a_strides[i], b_strides[i]});
  if (loops::kFactorTypes.has(a.dtype()) && std::max({rows, columns, depth}) <= kSmall && columns >= 3 &&
      rows * depth >= 9) {
    if (flip_a || flip_b)
      return multiply(result, flip_a ? swap_last_axes(a) : a, false, flip_b ? swap_last_axes(b) : b, false);
    auto product = loops::row_updates_for(a.dtype()).product;
    return parallel_for(batches.count(), rows * columns * depth / 8 + 50, [&](int64_t begin, int64_t end) {
      batches.each(begin, end, [&](const auto& at) {
        product({result.mutable_data() + at[0] * width, a.data() + at[1] * width, b.data() + at[2] * width, columns,
                 depth, columns, rows, columns, depth, true});
      });
    });
  }
  if (rows * columns <= kTiny / depth) {
    return parallel_for(batches.count(), 2 * rows * columns * depth + 20, [&](int64_t begin, int64_t end) {
      multiply_tiny(result, a, flip_a, b, flip_b, batches, begin, end);
    });
  }
  loops::RowGrid grid{{rows}, {a_strides[batch_rank]}, {columns}};
  auto run = [&](int64_t begin, int64_t end) {
    batches.each(begin, end, [&](const auto& at) {
      loops::multiply(result.mutable_data() + at[0] * width, a.data() + at[1] * width, grid, runs, right(at[2]));
    });
  };
  // A few large products are better shared out one at a time.
  if (batches.count() < 4 * thread_count()) return run(0, batches.count());
  parallel_for(batches.count(), multiply_sizes(rows * columns, depth) / 16 + 500, run);
}

// As one real product, which reaches the vector tiles: each element of `b` becomes the 2 x 2 block that multiplies by
// it.
void multiply_complex(const Tensor& result, const Tensor& a, bool flip_a, const Tensor& b, bool flip_b) {
  if (result.size() == 0 || result.dims()[result.rank() - 2] < 4 || b.size() == 0)
    return multiply(result, a, flip_a, b, flip_b);
  Tensor left = flip_a ? swap_last_axes(a) : a, right = flip_b ? swap_last_axes(b) : b;
  DType real = a.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64;
  auto doubled = [](const Dims& dims, int64_t back) {
    return dims.with(dims.rank() - back, 2 * dims[dims.rank() - back]);
  };
  Tensor blocks = Tensor::empty(b.dtype(), doubled(right.dims(), 2));
  dispatch<kComplex>(b.dtype(), [&]<class E>() {
    E* out = blocks.mutable_data<E>();
    const int64_t columns = right.dims().back();
    for (const E* in = right.data<E>(), *end = in + right.size(); in < end; in += columns, out += 2 * columns) {
      for (int64_t j = 0; j < columns; ++j) out[j] = in[j], out[columns + j] = {-in[j].imag(), in[j].real()};
    }
  });
  auto parts = [&](const Tensor& x) { return x.view_as(real, doubled(x.dims(), 1)); };
  multiply(parts(result), parts(left), false, parts(blocks), false);
}

enum class Batches { None, Alike, Broadcast };

// MatMul transposes where the batched ops take the adjoint.
struct Product : Op {
  explicit Product(Batches batches) : batches(batches) {}

  Batches batches;
  bool batched = batches != Batches::None;
  Attr<bool> flip_a{this, batched ? "adj_x" : "transpose_a", false},
      flip_b{this, batched ? "adj_y" : "transpose_b", false};
  Attr<bool> grad_a{this, batched ? "grad_x" : "grad_a", false}, grad_b{this, batched ? "grad_y" : "grad_b", false};

  Dims result_shape(const Contract& c, const Input& a, const Input& b) const {
    Dims x = batched ? c[a] : c.with_rank(a, 2), y = batched ? c[b] : c.with_rank(b, 2);
    c.require_rank_at_least(a, x, 2);
    c.require_rank_at_least(b, y, 2);
    if (!x.ranked() || !y.ranked()) return Dims::unranked();
    auto side = [](const Dims& dims, bool last) { return dims[dims.rank() - (last ? 1 : 2)]; };
    Dims dims = x.first(x.rank() - 2);
    bool alike = batches != Batches::Alike || dims.fits(y.first(y.rank() - 2));
    if (!alike || !sizes_fit(side(x, !c[flip_a]), side(y, c[flip_b])) || !broadcast_with(dims, y.first(y.rank() - 2))) {
      invalid("Matrix size-incompatible: {} has shape {}{}, and {} has shape {}{}", a.name, x,
              c[flip_a] ? ", transposed" : "", b.name, y, c[flip_b] ? ", transposed" : "");
    }
    dims.push_back(side(x, c[flip_a]));
    dims.push_back(side(y, !c[flip_b]));
    return dims;
  }
};

struct MatMul final : Product {
  using Product::Product;

  TypeAttr T{this, "T", kNumeric};
  Input a{this, batched ? "x" : "a", T}, b{this, batched ? "y" : "b", T};
  Output product{this, batched ? "output" : "product", T};

  void contract(Contract& c) const override { c.set(product, result_shape(c, a, b)); }

  void cpu(Call& k) const override {
    DType wide = product_type(k[T]);
    if (wide == k[T] && !kComplex.has(wide)) return multiply(k.out(product), k[a], k[flip_a], k[b], k[flip_b]);
    auto operand = [&](const Tensor& x, bool flipped) {
      return batched && flipped && kComplex.has(wide) ? loops::evaluate(loops::Formula::Conj, {x})
                                                      : loops::cast(x, wide);
    };
    Tensor result = Tensor::empty(wide, k.dims(product));
    (kComplex.has(wide) ? multiply_complex : multiply)(result, operand(k[a], k[flip_a]), k[flip_a],
                                                       operand(k[b], k[flip_b]), k[flip_b]);
    k.set(product, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    auto product_of = [&](const Value& x, bool flip_x, const Value& y, bool flip_y) {
      return emit_all(*this, {x, y}, {{flip_a.name, flip_x}, {flip_b.name, flip_y}})[0];
    };
    auto saved = [&](const Input& input) { return batched ? g.saved(input) : conj(g.saved(input)); };
    auto set = [&](const Input& input, const Value& gradient) {
      g.set(input, batched ? unbroadcast(gradient, g.saved(input)) : gradient);
    };
    Value dz = g[product];
    bool ta = g[flip_a], tb = g[flip_b];
    if (g.wants(a)) set(a, ta ? product_of(saved(b), tb, dz, true) : product_of(dz, false, saved(b), !tb));
    if (g.wants(b)) set(b, tb ? product_of(dz, true, saved(a), ta) : product_of(saved(a), !ta, dz, false));
  }
};
EF_OP_AS(MatMul, MatMul(Batches::None));
EF_OP_AS(BatchMatMul, MatMul(Batches::Alike));
EF_OP_AS(BatchMatMulV2, MatMul(Batches::Broadcast));

struct BatchMatMulV3 final : Product {
  BatchMatMulV3() : Product(Batches::Broadcast) {}

  TypeAttr Ta{this, "Ta", kNumeric}, Tb{this, "Tb", kNumeric}, Tout{this, "Tout", kNumeric};
  Input x{this, "x", Ta}, y{this, "y", Tb};
  Output output{this, "output", Tout};

  void contract(Contract& c) const override { c.set(output, result_shape(c, x, y)); }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override {
    e.results = {emit_like(op_for<"BatchMatMulV2">(), e, {cast(e[x], e[Tout]), cast(e[y], e[Tout])})};
  }
};
EF_OP(BatchMatMulV3);

struct Cross final : Op {
  TypeAttr T{this, "T", kReal};
  Input a{this, "a", T}, b{this, "b", T};
  Output product{this, "product", T};

  void contract(Contract& c) const override {
    Dims dims = c.require(b, c[a]);
    c.require_rank_at_least(a, dims, 1);
    if (dims.ranked() && !sizes_fit(dims.back(), 3)) c.fail(a, "has shape {}, but its last size must be 3", dims);
    c.set(product, dims);
  }

  void cpu(Call& k) const override {
    DType wide = product_type(k[T]);
    Tensor left = loops::cast(k[a], wide), right = loops::cast(k[b], wide), result = Tensor::empty(wide, left.dims());
    parallel_for(result.size() / 3, 8, [&](int64_t begin, int64_t end) {
      dispatch<loops::kProductTypes - kComplex>(wide, [&]<class E>() {
        E* out = result.mutable_data<E>() + 3 * begin;
        const E *u = left.data<E>() + 3 * begin, *v = right.data<E>() + 3 * begin;
        for (int64_t i = begin; i < end; ++i, out += 3, u += 3, v += 3) {
          E x = u[1] * v[2] - u[2] * v[1], y = u[2] * v[0] - u[0] * v[2], z = u[0] * v[1] - u[1] * v[0];
          out[0] = x, out[1] = y, out[2] = z;
        }
      });
    });
    k.set(product, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    if (g.wants(a)) g.set(a, emit<"Cross">({g.saved(b), g[product]}));
    if (g.wants(b)) g.set(b, emit<"Cross">({g[product], g.saved(a)}));
  }
};
EF_OP(Cross);

}  // namespace
}  // namespace ef
