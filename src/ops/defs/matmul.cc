// Matrix products.
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "loops/product.h"
#include "loops/walk.h"
#include "ops/grad.h"

namespace ef {
namespace {

// Narrow integers wrap to the same result when multiplied in a wider type.
DType product_type(DType dtype) {
  if (loops::kProductTypes.has(dtype)) return dtype;
  return kHalves.has(dtype) ? DType::Float32 : size_of(dtype) == 8 ? DType::Int64 : DType::Int32;
}

// Multiplies the matrices in the last two axes, broadcasting the others.
void multiply(const Tensor& result, const Tensor& a, bool flip_a, const Tensor& b, bool flip_b) {
  if (result.size() == 0) return;
  int64_t batch_rank = result.rank() - 2, rows = result.dims()[batch_rank], columns = result.dims().back();
  int64_t depth = a.dims()[a.rank() - (flip_a ? 2 : 1)], width = size_of(a.dtype()), start = 0;
  if (flip_a && a.size() > 1 << 16 && columns > 64) {  // reading down columns this often would miss the cache
    Ints order;
    for (int64_t axis = 0; axis < a.rank(); ++axis) order.push_back(axis);
    std::swap(order[a.rank() - 2], order.back());
    return multiply(result, loops::transposed(a, order), false, b, flip_b);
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

// MatMul transposes where the batched ops take the adjoint.
struct MatMul final : Op {
  explicit MatMul(bool batched) : batched(batched) {}

  bool batched;
  TypeAttr T{this, "T", kNumeric};
  Input a{this, batched ? "x" : "a", T}, b{this, batched ? "y" : "b", T};
  Output product{this, batched ? "output" : "product", T};
  Attr<bool> flip_a{this, batched ? "adj_x" : "transpose_a", false},
      flip_b{this, batched ? "adj_y" : "transpose_b", false};
  Attr<bool> grad_a{this, batched ? "grad_x" : "grad_a", false}, grad_b{this, batched ? "grad_y" : "grad_b", false};

  void contract(Contract& c) const override {
    Dims x = batched ? c[a] : c.with_rank(a, 2), y = batched ? c[b] : c.with_rank(b, 2);
    c.require_rank_at_least(a, x, 2);
    c.require_rank_at_least(b, y, 2);
    if (!x.ranked() || !y.ranked()) return void(c.set(product, Dims::unranked()));
    auto side = [](const Dims& dims, bool last) { return dims[dims.rank() - (last ? 1 : 2)]; };
    Dims dims = x.first(x.rank() - 2);
    if (!sizes_fit(side(x, !c[flip_a]), side(y, c[flip_b])) || !broadcast_with(dims, y.first(y.rank() - 2))) {
      invalid("Matrix size-incompatible: {} has shape {}{}, and {} has shape {}{}", a.name, x,
              c[flip_a] ? ", transposed" : "", b.name, y, c[flip_b] ? ", transposed" : "");
    }
    dims.push_back(side(x, c[flip_a]));
    dims.push_back(side(y, !c[flip_b]));
    c.set(product, dims);
  }

  void cpu(Call& k) const override {
    DType wide = product_type(k[T]);
    if (wide == k[T] && !kComplex.has(wide)) return multiply(k.out(product), k[a], k[flip_a], k[b], k[flip_b]);
    auto operand = [&](const Tensor& x, bool flipped) {
      return batched && flipped && kComplex.has(wide) ? loops::evaluate(loops::Formula::Conj, {x})
                                                      : loops::cast(x, wide);
    };
    Tensor result = Tensor::empty(wide, k.dims(product));
    multiply(result, operand(k[a], k[flip_a]), k[flip_a], operand(k[b], k[flip_b]), k[flip_b]);
    k.set(product, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    auto times = [&](const Value& x, bool flip_x, const Value& y, bool flip_y) {
      return emit_all(*this, {x, y}, {{flip_a.name, flip_x}, {flip_b.name, flip_y}})[0];
    };
    auto saved = [&](const Input& input) { return batched ? g.saved(input) : conj(g.saved(input)); };
    auto set = [&](const Input& input, const Value& gradient) {
      g.set(input, batched ? unbroadcast(gradient, g.saved(input)) : gradient);
    };
    Value dz = g[product];
    bool ta = g[flip_a], tb = g[flip_b];
    if (g.wants(a)) set(a, ta ? times(saved(b), tb, dz, true) : times(dz, false, saved(b), !tb));
    if (g.wants(b)) set(b, tb ? times(dz, true, saved(a), ta) : times(saved(a), !ta, dz, false));
  }
};
EF_OP_AS(MatMul, MatMul(false));
EF_OP_AS(BatchMatMulV2, MatMul(true));

}  // namespace
}  // namespace ef
