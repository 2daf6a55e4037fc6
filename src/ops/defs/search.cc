// Where values stand among others.
#include "loops/search.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "ops/defs/positions.h"

namespace ef {
namespace {

// Whether fewer than k of a row's scores beat its target's. False if a score is not finite, or there is no such target.
struct Ranking {
  Ranking(Op* op, TypeAttr& T)
      : predictions(op, "predictions", DType::Float32),
        targets(op, "targets", T),
        precision(op, "precision", DType::Bool) {}

  Input predictions, targets;
  Output precision;

  void contract(Contract& c) const { c.set(precision, c.require(targets, c.with_rank(predictions, 2).first(1))); }
  void cpu(Call& call, int64_t k) const {
    bool* result = call.out(precision).mutable_data<bool>();
    int64_t classes = call[predictions].dims()[1];
    parallel_for(call[targets].size(), add_sizes(classes / 2, 20), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const float* scores = call[predictions].data<float>() + row * classes;
        int64_t target = call[targets].int_at(row);
        result[row] = target >= 0 && target < classes && loops::among_top(scores, classes, scores[target], k);
      }
    });
  }
};

struct InTopKV2 final : Op {
  InTopKV2() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kIndex, DType::Int32};
  Ranking ranking{this, T};
  Input k{this, "k", T};

  void contract(Contract& c) const override {
    c.require_scalar(k);
    ranking.contract(c);
  }
  void cpu(Call& call) const override { ranking.cpu(call, call[k].int_at(0)); }
};
EF_OP(InTopKV2);

struct InTopK final : Op {
  InTopK() : Op(kNoGradient) {}

  Attr<int64_t> k{this, "k"};
  TypeAttr T{this, "T", kIndex, DType::Int32};
  Ranking ranking{this, T};

  void contract(Contract& c) const override { ranking.contract(c); }
  void cpu(Call& call) const override { ranking.cpu(call, call[k]); }
};
EF_OP(InTopK);

// Where each value would go in its row of a sorted matrix: before any equal elements, or after them.
struct Bound final : Op {
  explicit Bound(bool upper) : Op(kNoGradient), upper(upper) {}

  bool upper;
  TypeAttr T{this, "T", kReal}, out_type{this, "out_type", kIndex, DType::Int32};
  Input sorted_inputs{this, "sorted_inputs", T}, values{this, "values", T};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override {
    Dims sorted = c.with_rank(sorted_inputs, 2);
    require_holds(c, out_type, sorted[1]);
    c.set(output, c.require(values, {sorted[0], kUnknown}));
  }
  void cpu(Call& k) const override { loops::count_below(k.out(output), k[sorted_inputs], k[values], upper); }
};
EF_OP_AS(LowerBound, Bound(false));
EF_OP_AS(UpperBound, Bound(true));

// How many boundaries each element has reached. Integers are rounded to float32, as the boundaries have been.
struct Bucketize final : Op {
  Bucketize() : Op(kNoGradient) {}

  TypeAttr T{this, "T", (kFloat - kHalves) | kIndex};
  Input input{this, "input", T};
  Output output{this, "output", DType::Int32};
  Attr<Floats> boundaries{this, "boundaries"};

  void contract(Contract& c) const override {
    if (!std::ranges::is_sorted(c[boundaries])) c.fail(boundaries, "must be in ascending order");
    c.set(output, c[input]);
  }
  void cpu(Call& k) const override {
    DType dtype = k[T] == DType::Float64 ? DType::Float64 : DType::Float32;
    Tensor row = Tensor::empty(DType::Float32, {1, std::ssize(k[boundaries])});
    std::ranges::copy(k[boundaries], row.mutable_data<float>());
    loops::count_below(k.out(output), loops::cast(row, dtype), loops::cast(k[input], dtype), true);
  }
};
EF_OP(Bucketize);

}  // namespace
}  // namespace ef
