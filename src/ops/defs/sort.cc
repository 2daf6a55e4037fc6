// Sorting and selecting. NaN is above every number, and equal values keep their order.
#include "loops/sort.h"

#include "loops/search.h"
#include "ops/defs/composition.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/positions.h"

namespace ef {
namespace {

Value scalar(int64_t number) { return Tensor::of_ints(DType::Int32, {}, std::span(&number, 1)); }

// The length of the rows, which are along the last axis.
int64_t row_length(const Contract& c, const Input& input) {
  const Dims& dims = c[input];
  c.require_rank_at_least(input, dims, 1);
  if (!dims.ranked()) return kUnknown;
  if (dims.back() > loops::kMostSorted && dims.count() > 0)
    fail(Code::Unimplemented, "evenflow lacks sorting of rows with more than {} elements", loops::kMostSorted);
  return dims.back();
}

// What TopK and TopKV2 share. The results are always sorted, since `sorted` only permits them not to be.
struct Largest {
  Largest(Op* op, ArgType index)
      : T(op, "T", kReal), input(op, "input", T), values(op, "values", T), indices(op, "indices", index) {}

  TypeAttr T;
  Input input;
  Output values, indices;

  void contract(Contract& c, int64_t k) const {
    int64_t length = row_length(c, input);
    if (length != kUnknown && length < k) c.fail(input, "must have at least k columns. Had {}, needed {}", length, k);
    Dims dims = c[input].with(c[input].rank() - 1, k);
    c.set(values, dims);
    c.set(indices, dims);
  }
  void cpu(Call& k) const {
    DType index = k.dtype(indices, 0);
    if (k.dims(values).back() == 1) {
      loops::Extrema top = loops::find_extrema(Formula::Maximum, k[input], k[input].rank() - 1, k.dims(values));
      k.set(values, std::move(top.values));
      return k.set(indices, loops::cast(top.positions, index));
    }
    Tensor positions = Tensor::empty(index == DType::Int32 ? index : DType::UInt32, k.dims(indices));
    loops::top_k(k.out(values), positions, k[input]);
    k.set(indices, loops::cast(positions, index));
  }
  void gradient(Grad& g) const {
    auto wide = [](const Value& x) { return cast(x, DType::Int64); };
    const Value &x = g.saved(input), shape = shape_of(x, DType::Int64), size = emit<"Prod">({shape, scalar(0)});
    Value batch = emit<"StridedSlice">({shape, int_vector({0}), int_vector({-1}), int_vector({1})});
    Value rows = emit<"Range">({like(size, 0), emit<"Prod">({batch, scalar(0)}), like(size, 1)});
    Value starts = reshape(rows * wide(size_along(x, -1)), concat({batch, int_vector({1}, DType::Int64)}));
    g.set(input, reshape(emit<"UnsortedSegmentSum">({g[values], starts + wide(g.saved(indices)), size}), shape));
  }
};

struct TopKV2 final : Op {
  Attr<bool> sorted{this, "sorted", true};
  TypeAttr Tk{this, "Tk", kIndex | kInt16, DType::Int32}, index_type{this, "index_type", kIndex | kInt16, DType::Int32};
  Largest largest{this, index_type};
  Input k{this, "k", Tk};

  void contract(Contract& c) const override {
    auto count = c.scalar_int(k);
    if (count && *count < 0) c.fail(k, "is {}, but must be >= 0", *count);
    require_holds(c, index_type, row_length(c, largest.input) - 1);
    largest.contract(c, count.value_or(kUnknown));
  }
  void cpu(Call& call) const override { largest.cpu(call); }
  void gradient(Grad& g) const override { largest.gradient(g); }
};
EF_OP(TopKV2);

struct TopK final : Op {
  Count k{this, "k", 0};
  Attr<bool> sorted{this, "sorted", true};
  Largest largest{this, DType::Int32};

  void contract(Contract& c) const override {
    if (row_length(c, largest.input) > INT32_MAX) c.fail(largest.input, "has rows too long for int32 indices");
    largest.contract(c, c[k]);
  }
  void cpu(Call& call) const override { largest.cpu(call); }
  void gradient(Grad& g) const override { largest.gradient(g); }
};
EF_OP(TopK);

// Swaps `axis` with the last one, so doing it twice changes nothing.
Value swap_to_last(const Value& x, int64_t axis) {
  int64_t rank = x.dims().rank();
  if (axis == -1 || (rank != kUnknown && axis == rank - 1)) return x;
  if (rank != kUnknown) {
    Ints order;
    while (order.size() < rank) order.push_back(order.size());
    std::swap(order[axis < 0 ? axis + rank : axis], order.back());
    return emit<"Transpose">({x, int_vector(order)});
  }
  Value axes = emit<"Range">({scalar(0), rank_of(x), scalar(1)}), last = rank_of(x) - scalar(1);
  Value named = axis < 0 ? rank_of(x) + scalar(axis) : scalar(axis);
  Value order = select(emit<"Equal">({axes, named}), last, select(emit<"Equal">({axes, last}), named, axes));
  return emit<"Transpose">({x, order});
}

// The first `k` values along an axis in either order, and their positions. Without `k`, all of them.
Values first_in_order(const Value& input, int64_t axis, bool descending, const Value& k = {}) {
  auto flip = [](const Value& x) { return emit<"ReverseV2">({x, int_vector({-1})}); };
  Value x = swap_to_last(input, axis), length = size_along(input, axis);
  Values found;
  if (descending) {
    found = emit_all(op_for<"TopKV2">(), {x, k ? k : length});
  } else {
    // Negating would put NaN first and overflow integers. Flipping both before and after keeps ties in order.
    found = emit_all(op_for<"TopKV2">(), {flip(x), length});
    found = {flip(found[0]), length - scalar(1) - flip(found[1])};
    for (int64_t i = 0; k && i < found.size(); ++i) {
      found[i] = emit<"GatherV2">({found[i], emit<"Range">({scalar(0), k, scalar(1)}), scalar(-1)});
    }
  }
  return {swap_to_last(found[0], axis), swap_to_last(found[1], axis)};
}

// For tf.sort and tf.argsort.
struct Sort final : Op {
  TypeAttr T{this, "T", kReal};
  Input input{this, "input", T};
  Output values{this, "values", T}, indices{this, "indices", DType::Int32};
  Attr<int64_t> axis{this, "axis", -1};
  Attr<bool> descending{this, "descending", false};

  void contract(Contract& c) const override {
    if (c[input].ranked()) c.axis(axis, c[axis], c[input].rank());
    c.set(values, c[input]);
    c.set(indices, c[input]);
  }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override { e.results = first_in_order(e[input], e[axis], e[descending]); }
};
EF_OP_AS(_Sort, Sort);

// Exact, which meets any recall target. There are always k results.
struct ApproxTopK final : Op {
  TypeAttr T{this, "T", kFloat};
  Input input{this, "input", T};
  Output values{this, "values", T}, indices{this, "indices", DType::Int32};
  Count k{this, "k", 0};
  Attr<int64_t> reduction_dimension{this, "reduction_dimension", -1};
  Attr<float> recall_target{this, "recall_target", 0.95f};
  Attr<bool> is_max_k{this, "is_max_k", true};
  Attr<int64_t> reduction_input_size_override{this, "reduction_input_size_override", -1};
  Attr<bool> aggregate_to_topk{this, "aggregate_to_topk", true};

  void contract(Contract& c) const override {
    if (!(c[recall_target] > 0 && c[recall_target] <= 1))
      c.fail(recall_target, "is {}, but must be in (0, 1]", c[recall_target]);
    Dims dims = c[input];
    if (dims.ranked()) {
      int64_t& size = dims[c.axis(reduction_dimension, c[reduction_dimension], dims.rank())];
      if (size != kUnknown && size < c[k]) c.fail(k, "is {}, but the axis has only {} elements", c[k], size);
      size = c[k];
    }
    c.set(values, dims);
    c.set(indices, dims);
  }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override {
    e.results = first_in_order(e[input], e[reduction_dimension], e[is_max_k], scalar(e[k]));
  }
};
EF_OP(ApproxTopK);

// The element that sorting each row would put at position n.
struct NthElement final : Op {
  TypeAttr T{this, "T", kReal};
  Input input{this, "input", T}, n{this, "n", DType::Int32};
  Output values{this, "values", T};
  Attr<bool> reverse{this, "reverse", false};

  void contract(Contract& c) const override {
    int64_t length = row_length(c, input);
    auto position = c.scalar_int(n);
    if (position && (*position < 0 || (length != kUnknown && *position >= length)))
      c.fail(n, "is {}, but must be a position in the last axis of shape {}", *position, c[input]);
    c.set(values, c[input].first(c[input].rank() - 1));
  }
  void cpu(Call& k) const override {
    int64_t position = k[n].int_at(0);
    loops::nth_largest(k.out(values), k[input], k[reverse] ? position : k[input].dims().back() - 1 - position);
  }
  void gradient(Grad& g) const override {
    auto column = [](const Value& x) { return emit<"ExpandDims">({x, scalar(-1)}); };
    g.set(input, share_among_ties(g.saved(input), column(g.saved(values)), column(g[values]), scalar(-1)));
  }
};
EF_OP(NthElement);

}  // namespace
}  // namespace ef
