// Crossing features: every way to take one value from the same row of each input, joined as text or hashed.
#include <farmhash.h>

#include <algorithm>
#include <numeric>

#include "loops/hash.h"
#include "ops/defs/ragged_parts.h"
#include "ops/defs/sparse_entries.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

constexpr DTypeSet kFeatures = kInt64 | kString;

// One input, whose row r has the values from splits[r] to splits[r + 1].
struct Feature {
  Tensor splits, values;
  bool dense = false;
};
using Features = std::vector<Feature>;

void check_values(const Contract& c, const InputList& values, int64_t rank) {
  for (int64_t i = 0; i < c.count(values); ++i) {
    if (DType dtype = c.input(values, i).dtype(); !kFeatures.has(dtype))
      throw_dtype_error(format("{}[{}] has dtype {}, but must be one of {}", values.name, i, dtype, kFeatures));
    c.require(values, Dims::unknown(rank), i);
  }
}

struct SparseFeatures {
  SparseFeatures(Op* op, SparseNames names, std::string_view count_name, std::string_view types_name)
      : count(op, count_name, 0),
        types(op, types_name),
        indices(op, names.indices, DType::Int64, count),
        values(op, names.values, types),
        shapes(op, names.shape, DType::Int64, count) {}

  Count count;
  Attr<DTypes> types;
  InputList indices, values, shapes;

  void check(const Contract& c) const {
    if (c.count(values) != c.count(indices))
      c.fail(values, "has {} tensors for {} indices", c.count(values), c.count(indices));
    check_values(c, values, 1);
    for (int64_t i = 0; i < c.count(values); ++i) {
      c.require(indices, c.require(values, {kUnknown}, i) + Dims{2}, i);
      c.require(shapes, {2}, i);
    }
  }
  Feature read(const Call& k, int64_t i) const {
    int64_t rows = k.input(shapes, i).int_at(0), size = k.input(values, i).size();
    if (rows < 0) k.fail(shapes, "holds the size {}", rows);
    Grouping by_row(k.input(indices, i).data<int64_t>(), 2, size, rows, indices.name);
    Tensor order = by_row.order() ? Tensor::of_ints(DType::Int64, {size}, {by_row.order(), size_t(size)}) : Tensor();
    return {Tensor::of_ints(DType::Int64, {rows + 1}, {by_row.starts(), size_t(rows + 1)}),
            gathered(k.input(values, i), order)};
  }
};

Feature dense_feature(const Tensor& matrix) {
  return {uniform_splits(matrix.dims()[0], matrix.dims()[1]), matrix, true};
}

class Crosses {
 public:
  explicit Crosses(Features features) : features_(std::move(features)) {
    if (features_.empty()) invalid("there must be at least one input to cross");
    int64_t rows = features_[0].splits.size() - 1;
    splits = Tensor::zeros(DType::Int64, {rows + 1});
    auto* split = splits.mutable_data<int64_t>();
    std::fill_n(split + 1, rows, 1);
    for (const Feature& feature : features_) {
      if (feature.splits.size() - 1 != rows)
        invalid("the inputs have {} and {} rows, but must have the same batch size", rows, feature.splits.size() - 1);
      const auto* own = feature.splits.data<int64_t>();
      for (int64_t row = 0; row < rows; ++row) split[row + 1] = multiply_sizes(split[row + 1], own[row + 1] - own[row]);
    }
    std::partial_sum(split, split + rows + 1, split, add_sizes);
    count_ = split[rows];
  }

  Tensor joined(std::string_view separator) const {
    Tensors texts;
    int64_t length = 0;
    for (const Feature& feature : features_) {
      const Tensor& values = feature.values;
      const Tensor& text = texts.emplace_back(values.dtype() == DType::String ? values : as_text(values));
      length += std::ssize(separator) + total_length(text) / std::max<int64_t>(text.size(), 1);
    }
    check_room(count_, length);
    Tensor result = Tensor::empty(DType::String, {count_});
    for_each(kStringCost, [&](int64_t at, const Ints& picks) {
      std::string& text = result.mutable_data<std::string>()[at];
      for (int64_t i = 0; i < picks.size(); ++i) {
        if (i > 0) text += separator;
        text += texts[i].data<std::string>()[picks[i]];
      }
    });
    return result;
  }

  // Chains the hashes of the values onto `key`, or without one, onto the first of them.
  Tensor hashed(FunctionRef<uint64_t(const Feature&, int64_t)> hash_of, std::optional<uint64_t> key,
                int64_t buckets) const {
    Tensors hashes;
    for (const Feature& feature : features_) {
      auto* hash = hashes.emplace_back(int64_vector(feature.values.size())).mutable_data<uint64_t>();
      parallel_for(feature.values.size(), kStringCost, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) hash[i] = hash_of(feature, i);
      });
    }
    Tensor result = int64_vector(count_);
    for_each(10, [&, modulus = uint64_t(buckets > 0 ? buckets : INT64_MAX)](int64_t at, const Ints& picks) {
      uint64_t hash = key ? *key : hashes[0].data<uint64_t>()[picks[0]];
      for (int64_t i = !key; i < picks.size(); ++i)
        hash = loops::chain_hashes(hash, hashes[i].data<uint64_t>()[picks[i]]);
      result.mutable_data<uint64_t>()[at] = hash % modulus;
    });
    return result;
  }

  void set(Call& k, const SparseOutput& output, Tensor values) const {
    int64_t longest = 0;
    Tensor indices = indices_of_rows({splits.data<int64_t>(), size_t(splits.size())}, longest);
    output.set(k, std::move(indices), std::move(values), {splits.size() - 1, longest});
  }

  Tensor splits;

 private:
  static Tensor as_text(const Tensor& numbers) {
    ContextScope executing({});
    return emit<"AsString">({Value(numbers)}).tensor;
  }

  // Calls `visit(at, picks)` for each cross, with the position of its value in each feature. The last varies fastest.
  template <class Visit>
  void for_each(int64_t cost, const Visit& visit) const {
    const int64_t *split = splits.data<int64_t>(), rows = splits.size() - 1, width = std::ssize(features_);
    parallel_for(rows, cost * width * (1 + count_ / (rows + 1)), [&](int64_t begin, int64_t end) {
      Ints picks(width, 0);
      for (int64_t row = begin; row < end; ++row) {
        auto bounds = [&](int64_t i) { return features_[i].splits.data<int64_t>() + row; };
        for (int64_t i = 0; i < width; ++i) picks[i] = bounds(i)[0];
        for (int64_t at = split[row]; at < split[row + 1]; ++at) {
          visit(at, picks);
          for (int64_t i = width - 1; i >= 0 && ++picks[i] == bounds(i)[1]; --i) picks[i] = bounds(i)[0];
        }
      }
    });
  }

  Features features_;
  int64_t count_ = 0;
};

uint64_t fingerprint(std::string_view bytes) { return NAMESPACE_FOR_HASH_FUNCTIONS::Fingerprint64(bytes); }

// How the older ops choose between text and hashes. An integer is its own hash.
struct Combination {
  explicit Combination(Op* op)
      : hashed_output(op, "hashed_output"), num_buckets(op, "num_buckets", 0), hash_key(op, "hash_key") {}

  Attr<bool> hashed_output;
  Count num_buckets;
  Attr<int64_t> hash_key;

  void check(const Contract& c, const TypeAttr& type) const {
    DType made = c[hashed_output] ? DType::Int64 : DType::String;
    if (c[type] != made) c.fail(type, "is {}, but hashed_output makes it {}", c[type], made);
  }
  Tensor values(const Call& k, const Crosses& crosses) const {
    auto hash_of = [](const Feature& feature, int64_t i) {
      const Tensor& all = feature.values;
      return all.dtype() == DType::String ? fingerprint(strings_of(all)[i]) : all.data<uint64_t>()[i];
    };
    return k[hashed_output] ? crosses.hashed(hash_of, k[hash_key], k[num_buckets]) : crosses.joined("_X_");
  }
};

// The sparse inputs come before the dense ones.
struct SparseCrossing : Op {
  SparseCrossing() : Op(kNoGradient) {}

  SparseFeatures sparse{this, {"indices", "values", "shapes"}, "N", "sparse_types"};
  Attr<DTypes> dense_types{this, "dense_types"};
  InputList dense{this, "dense_inputs", dense_types};

  void declare(Contract& c, const SparseOutput& output) const {
    sparse.check(c);
    check_values(c, dense, 2);
    output.declare(c, 2);
  }
  Crosses crosses(const Call& k) const {
    Features features;
    for (int64_t i = 0; i < k.count(sparse.values); ++i) features.push_back(sparse.read(k, i));
    for (const Tensor* matrix : k.list(dense)) features.push_back(dense_feature(*matrix));
    return Crosses(std::move(features));
  }
};

struct SparseCross final : SparseCrossing {
  Combination combination{this};
  TypeAttr out_type{this, "out_type", kFeatures}, internal_type{this, "internal_type", kFeatures};
  SparseOutput output{this, out_type};

  void contract(Contract& c) const override {
    combination.check(c, out_type);
    declare(c, output);
  }
  void cpu(Call& k) const override {
    Crosses all = crosses(k);
    all.set(k, output, combination.values(k, all));
  }
};
EF_OP(SparseCross);

struct SparseCrossV2 final : SparseCrossing {
  Input sep{this, "sep", DType::String};
  SparseOutput output{this, DType::String};

  void contract(Contract& c) const override {
    c.require_scalar(sep);
    declare(c, output);
  }
  void cpu(Call& k) const override {
    Crosses all = crosses(k);
    all.set(k, output, all.joined(strings_of(k[sep])[0]));
  }
};
EF_OP(SparseCrossV2);

struct SparseCrossHashed final : SparseCrossing {
  Input num_buckets{this, "num_buckets", DType::Int64}, strong_hash{this, "strong_hash", DType::Bool};
  Input salt{this, "salt", DType::Int64};
  SparseOutput output{this, DType::Int64};

  void contract(Contract& c) const override {
    if (auto buckets = c.scalar_int(num_buckets); buckets.value_or(0) < 0)
      c.fail(num_buckets, "is {}, but must be >= 0", *buckets);
    c.require_scalar(strong_hash);
    c.require(salt, {2});
    declare(c, output);
  }
  // Trained models depend on how TensorFlow treats integers: it hashes four of their bytes, or if dense, perhaps none.
  void cpu(Call& k) const override {
    auto hash_of = [strong = *k[strong_hash].data<bool>(), key = k[salt].data<uint64_t>()](const Feature& feature,
                                                                                           int64_t i) {
      const Tensor& all = feature.values;
      bool text = all.dtype() == DType::String;
      if (!text && !strong && feature.dense) return all.data<uint64_t>()[i];
      std::string_view bytes = text ? strings_of(all)[i] : std::string_view(all.data() + 8 * i, 4);
      return strong ? loops::sip_hash(bytes, key[0], key[1]) : fingerprint(bytes);
    };
    Crosses all = crosses(k);
    all.set(k, output, all.hashed(hash_of, std::nullopt, k[num_buckets].int_at(0)));
  }
};
EF_OP(SparseCrossHashed);

struct RaggedCross final : Op {
  RaggedCross() : Op(kNoGradient) {}

  Attr<DTypes> values_types{this, "ragged_values_types"}, splits_types{this, "ragged_splits_types"};
  InputList values{this, "ragged_values", values_types}, splits{this, "ragged_row_splits", splits_types};
  SparseFeatures sparse{this, {"sparse_indices", "sparse_values", "sparse_shape"}, "Nsparse", "sparse_values_types"};
  Attr<DTypes> dense_types{this, "dense_types"};
  InputList dense{this, "dense_inputs", dense_types};
  Attr<std::string> input_order{this, "input_order"};  // R, S or D for each input
  Combination combination{this};
  TypeAttr values_type{this, "out_values_type", kFeatures}, splits_type{this, "out_row_splits_type", kIndex};
  Output output_values{this, "output_values", values_type}, output_splits{this, "output_row_splits", splits_type};

  void contract(Contract& c) const override {
    std::string order = c[input_order];
    std::ranges::sort(order);
    auto letters = [&](const InputList& list, char letter) { return std::string(c.count(list), letter); };
    if (order != letters(dense, 'D') + letters(values, 'R') + letters(sparse.values, 'S'))
      c.fail(input_order, "is '{}', but must have a D, R or S for each input of that kind", excerpt(c[input_order]));
    if (c.count(splits) != c.count(values))
      c.fail(splits, "has {} tensors for {} values", c.count(splits), c.count(values));
    for (int64_t i = 0; i < c.count(splits); ++i) {
      if (!kIndex.has(c.input(splits, i).dtype())) throw_dtype_error(format("ragged_row_splits must be {}", kIndex));
      c.require(splits, {kUnknown}, i);
    }
    check_values(c, values, 1);
    sparse.check(c);
    check_values(c, dense, 2);
    combination.check(c, values_type);
    c.set(output_values, {kUnknown});
    c.set(output_splits, {kUnknown});
  }
  void cpu(Call& k) const override {
    Features features;
    for (int64_t r = 0, s = 0, d = 0; char kind : k[input_order]) {
      if (kind == 'S') features.push_back(sparse.read(k, s++));
      if (kind == 'D') features.push_back(dense_feature(k.input(dense, d++)));
      if (kind != 'R') continue;
      features.push_back({checked_splits(k, splits, k.input(values, r).size(), r), k.input(values, r)});
      ++r;
    }
    Crosses all(std::move(features));
    k.set(output_values, combination.values(k, all));
    k.set(output_splits, narrowed_splits(all.splits, k[splits_type]));
  }
};
EF_OP(RaggedCross);

}  // namespace
}  // namespace ef
