// The closest rows that do not increase, by pooling adjacent violators.
#include <algorithm>

#include "core/allocator.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "ops/defs/composition.h"

namespace ef {
namespace {

struct Pool {
  double sum, mean;
  int64_t count;
};

// Each element becomes the mean of its pool. `segments` numbers the pools of each row.
struct IsotonicRegression final : Op {
  TypeAttr T{this, "T", kReal}, output_dtype{this, "output_dtype", kFloat, DType::Float32};
  Input input{this, "input", T};
  Output output{this, "output", output_dtype}, segments{this, "segments", DType::Int32};

  void contract(Contract& c) const override {
    c.require_rank_at_least(input, c[input], 1);
    c.set(output, c[input]);
    c.set(segments, c[input]);
  }
  void cpu(Call& k) const override {
    Tensor given = loops::cast(k[input], DType::Float64), fitted = Tensor::empty(DType::Float64, given.dims());
    auto* numbers = k.out(segments).mutable_data<int32_t>();
    int64_t width = given.dims().back();
    parallel_for(given.size() / std::max<int64_t>(width, 1), 20 * width, [&](int64_t begin, int64_t end) {
      check_room(width, 2 * sizeof(Pool));
      std::vector<Pool> pools;
      for (int64_t at = begin * width; at < end * width; pools.clear()) {
        for (double element : std::span(given.data<double>() + at, width)) {
          Pool last{element, element, 1};
          for (; !pools.empty() && pools.back().mean < last.mean; pools.pop_back()) {
            last.sum += pools.back().sum;
            last.count += pools.back().count;
            last.mean = last.sum / static_cast<double>(last.count);
          }
          pools.push_back(last);
        }
        for (int32_t number = 0; const Pool& pool : pools) {
          std::fill_n(fitted.mutable_data<double>() + at, pool.count, pool.mean);
          std::fill_n(numbers + at, pool.count, number++);
          at += pool.count;
        }
      }
    });
    k.set(output, loops::cast(fitted, k[output_dtype]));
  }
  void gradient(Grad& g) const override {
    Value dy = g[output], size = emit<"Size">({dy}), width = size_along(dy, -1);
    Value places = emit<"Range">({int_scalar(0), size, int_scalar(1)});
    Value pools = places - emit<"FloorMod">({places, width}) + flattened(g.saved(segments));
    auto total = [&](const Value& x) { return rows_at(emit<"UnsortedSegmentSum">({x, pools, size}), pools); };
    g.set(input, cast(reshape(total(flattened(dy)) / total(ones_like(flattened(dy))), shape_of(dy)), g[T]));
  }
};
EF_OP(IsotonicRegression);

}  // namespace
}  // namespace ef
