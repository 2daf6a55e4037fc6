// Ops that compare two sequences.
#include <algorithm>
#include <numeric>

#include "core/allocator.h"
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

// Values that are only tested for equality need only these types.
constexpr DTypeSet kKeys = kInt64 | only(DType::Float64) | kString;

Tensor as_keys(const Tensor& values) {
  if (values.dtype() == DType::String) return values;
  return loops::cast(values, kFloat.has(values.dtype()) ? DType::Float64 : DType::Int64);
}

// The positions of the values of `x` that equal none of `y`.
template <class T>
Ints absent_positions(std::span<const T> x, std::span<const T> y) {
  const int bits = std::bit_width(2 * y.size() + 1);
  Ints slots(int64_t{1} << bits, -1), absent;  // open addressing, by position in y
  auto slot_for = [&](const T& value) -> int64_t& {
    uint64_t hash = std::hash<T>()(value);
    auto at = static_cast<int64_t>((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> (64 - bits));
    while (slots[at] >= 0 && y[slots[at]] != value) at = (at + 1) & (slots.size() - 1);
    return slots[at];
  };
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(y[i])) continue;  // it equals nothing, and each would take a slot of the same chain
    }
    slot_for(y[i]) = i;
  }
  absent.reserve(std::ssize(x));
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    if (slot_for(x[i]) < 0) absent.push_back(i);
  }
  return absent;
}

struct ListDiff final : Op {
  ListDiff() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kReal | kString}, out_idx{this, "out_idx", kIndex, DType::Int32};
  Input x{this, "x", T}, y{this, "y", T};
  Output out{this, "out", T}, idx{this, "idx", out_idx};

  void contract(Contract& c) const override {
    c.with_rank(x, 1);
    c.with_rank(y, 1);
    c.set(out, {kUnknown});
    c.set(idx, {kUnknown});
  }
  void cpu(Call& k) const override {
    Tensor all = as_keys(k[x]), removed = as_keys(k[y]);
    Ints kept;
    dispatch<kKeys>(all.dtype(), [&]<class Key>() {
      kept = absent_positions(std::span(all.data<Key>(), all.size()), std::span(removed.data<Key>(), removed.size()));
    });
    Tensor values = Tensor::empty(k[T], {kept.size()});
    loops::gather_rows(values, k[x], kept, 1);
    k.set(out, std::move(values));
    k.set(idx, Tensor::vector(k[out_idx], kept));
  }
};
EF_OP(ListDiff);

// `costs` is working memory: one row of the table of distances between prefixes.
template <class T>
int64_t levenshtein(std::span<const T> a, std::span<const T> b, Ints& costs) {
  costs.resize(std::ssize(b) + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const T& item : a) {
    int64_t *row = costs.data(), diagonal = row[0], left = ++row[0];
    for (const T& other : b) {
      int64_t above = *++row;
      *row = left = std::min(left + 1, std::min(above + 1, diagonal + (item != other)));
      diagonal = above;
    }
  }
  return costs.back();
}

// The Levenshtein distances between the sequences along the last axis of two sparse tensors.
struct EditDistance final : Op {
  EditDistance() : Op(kNoGradient) {}

  struct Sequences {
    Input indices, values, shape;
  };

  TypeAttr T{this, "T", kReal | kBool | kString};
  Sequences hypothesis{{this, "hypothesis_indices", DType::Int64},
                       {this, "hypothesis_values", T},
                       {this, "hypothesis_shape", DType::Int64}};
  Sequences truth{
      {this, "truth_indices", DType::Int64}, {this, "truth_values", T}, {this, "truth_shape", DType::Int64}};
  Output output{this, "output", DType::Float32};
  Attr<bool> normalize{this, "normalize", true};

  void contract(Contract& c) const override {
    int64_t rank = c.require(truth.shape, c.with_rank(hypothesis.shape, 1))[0];
    for (const Sequences* side : {&hypothesis, &truth})
      c.require(side->indices, {c.with_rank(side->values, 1)[0], rank});
    if (rank != kUnknown && rank < 2) c.fail(truth.shape, "has {} sizes, but must have 2 or more", rank);
    Dims a = c.shape(hypothesis.shape), b = c.shape(truth.shape), dims;
    if (!a.ranked() || !b.ranked()) return void(c.set(output, Dims::unranked()));
    for (int64_t i = 0; i + 1 < rank; ++i) {
      dims.push_back(std::min(a[i], b[i]) == kUnknown ? kUnknown : std::max(a[i], b[i]));
    }
    c.set(output, dims);
  }

  // Where each sequence begins among the values, and where the last one ends.
  Ints starts(const Call& k, const Sequences& side) const {
    const Dims& dims = k.dims(output);
    const Tensor& indices = k[side.indices];
    check_room(dims.count(), sizeof(int64_t));
    Ints result(dims.count() + 1, 0);
    for (int64_t i = 0, previous = 0; i < indices.dims()[0]; ++i) {
      int64_t sequence = 0;
      for (int64_t axis = 0; axis < dims.rank(); ++axis) {
        int64_t index = indices.data<int64_t>()[i * (dims.rank() + 1) + axis];
        if (index < 0 || index >= dims[axis]) {
          k.fail(side.indices, "holds {}, which is not in [0, {})", index, dims[axis]);
        }
        sequence = sequence * dims[axis] + index;
      }
      if (sequence < std::exchange(previous, sequence)) k.fail(side.indices, "is out of order at row {}", i);
      ++result[sequence + 1];
    }
    std::partial_sum(result.begin(), result.end(), result.begin());
    return result;
  }

  void cpu(Call& k) const override {
    const Tensor &result = k.out(output), guessed = as_keys(k[hypothesis.values]), wanted = as_keys(k[truth.values]);
    const Ints a = starts(k, hypothesis), b = starts(k, truth);
    if (result.size() == 0) return;
    int64_t cost = multiply_sizes(guessed.size() / result.size() + 4, 4 * (wanted.size() / result.size() + 1));
    dispatch<kKeys>(wanted.dtype(), [&]<class Key>() {
      parallel_for(result.size(), cost, [&](int64_t begin, int64_t end) {
        Ints costs;
        for (int64_t i = begin; i < end; ++i) {
          std::span guess(guessed.data<Key>() + a[i], a[i + 1] - a[i]),
              right(wanted.data<Key>() + b[i], b[i + 1] - b[i]);
          auto edits = static_cast<float>(levenshtein(guess, right, costs));
          result.mutable_data<float>()[i] =
              k[normalize] && edits > 0 ? edits / static_cast<float>(right.size()) : edits;
        }
      });
    });
  }
};
EF_OP(EditDistance);

}  // namespace
}  // namespace ef
