// One pass over the examples finds and counts each feature's values, and a second decodes them into place.
#include "ops/defs/features.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "io/example.h"
#include "loops/copy.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

using io::FeatureValues;

constexpr int64_t kFeatureCost = 60;

// Finds the wanted features that have a key, of which there may be several.
class KeyIndex {
 public:
  explicit KeyIndex(std::span<const WantedFeature> wanted)
      : wanted_(wanted), mask_(std::bit_ceil(4 * wanted.size()) - 1), slots_(static_cast<int64_t>(mask_) + 1, -1) {
    for (int i = 0; i < std::ssize(wanted); ++i) {
      int64_t slot = first_slot(wanted[i].key);
      while (slots_[slot] >= 0) slot = next_slot(slot);
      slots_[slot] = i;
    }
  }

  template <class Visit>
  void for_each_match(std::string_view key, const Visit& visit) const {
    for (int64_t slot = first_slot(key); slots_[slot] >= 0; slot = next_slot(slot)) {
      if (wanted_[slots_[slot]].key == key) visit(slots_[slot]);
    }
  }

 private:
  int64_t first_slot(std::string_view key) const { return next_slot(std::hash<std::string_view>()(key)); }
  int64_t next_slot(size_t slot) const { return static_cast<int64_t>((slot + 1) & mask_); }

  std::span<const WantedFeature> wanted_;
  size_t mask_;
  SmallVector<int, 64> slots_;
};

// One feature throughout the batch. It has a row for each example, or if it is a list, for each step of each.
struct Column {
  int64_t first_row(int64_t example) const { return wanted.is_list ? starts[example] : example; }
  int64_t steps(int64_t example) const { return first_row(example + 1) - first_row(example); }

  const WantedFeature& wanted;
  std::span<const FeatureValues> rows;
  Ints starts;
  int64_t most_steps = 0, most_values = 0, total = 0;
};

class Batch {
 public:
  Batch(const Tensor& examples, const Tensor* names, std::span<const WantedFeature> wanted)
      : examples_(examples), names_(names), wanted_(wanted), size_(examples.size()) {
    has_lists_ = std::ranges::any_of(wanted, &WantedFeature::is_list);
    int64_t cells = multiply_sizes(size_, std::ssize(wanted));
    if (size_ > 1) check_room(cells, sizeof(FeatureValues) + sizeof(std::string_view));
    features_.resize(cells);
    lists_.resize(has_lists_ ? cells : 0);
    KeyIndex index(wanted);
    parallel_for(size_, kFeatureCost * (std::ssize(wanted) + 1), [&](int64_t begin, int64_t end) {
      for (int64_t example = begin; example < end; ++example) locate(index, example);
    });
  }

  FeatureParts gather(int64_t feature) const {
    Column column{wanted_[feature], {features_.data() + feature * size_, static_cast<size_t>(size_)}};
    std::vector<FeatureValues> steps;
    if (column.wanted.is_list) column.rows = steps = unroll(column, feature);
    measure(column);
    if (column.wanted.form == FeatureForm::Dense) return dense(column);
    return column.wanted.form == FeatureForm::Sparse ? sparse(column) : ragged(column);
  }

 private:
  std::string name_of(int64_t example) const {
    bool named = names_ && names_->size() > 0;
    return format("Name: {}, Index: {}", named ? excerpt(strings_of(*names_)[example]) : "<unknown>", example);
  }

  template <class... Args>
  [[noreturn]] void refuse(const Column& column, int64_t example, std::string_view text, const Args&... args) const {
    invalid("{}, Key: {}. {}", name_of(example), excerpt(column.wanted.key), format(text, args...));
  }

  void locate(const KeyIndex& index, int64_t example) try {
    const std::string& bytes = strings_of(examples_)[example];
    io::for_each_entry(bytes, io::FeatureMap::Features, [&](std::string_view key, std::string_view value) {
      index.for_each_match(key, [&](int i) { std::construct_at(&features_[i * size_ + example], value); });
    });
    if (!has_lists_) return;
    io::for_each_entry(bytes, io::FeatureMap::Lists, [&](std::string_view key, std::string_view value) {
      index.for_each_match(key, [&](int i) { lists_[i * size_ + example] = value.data() ? value : ""; });
    });
  } catch (Error& error) {
    error.message += format(" ({}, value: '{}')", name_of(example), excerpt(strings_of(examples_)[example]));
    throw;
  }

  std::vector<FeatureValues> unroll(Column& column, int64_t feature) const {
    std::vector<FeatureValues> steps;
    column.starts.push_back(0);
    for (int64_t example = 0; example < size_; ++example) {
      std::string_view list = lists_[feature * size_ + example];
      if (!list.data() && column.wanted.form == FeatureForm::Dense && !column.wanted.optional) {
        refuse(column, example, "Feature list '{}' is required but could not be found", excerpt(column.wanted.key));
      }
      io::for_each_feature(list, [&](std::string_view step) { steps.emplace_back(step); });
      column.starts.push_back(std::ssize(steps));
    }
    return steps;
  }

  // Calls `visit(row, example, step)`.
  template <class Visit>
  void for_each_row(const Column& column, const Visit& visit) const {
    for (int64_t example = 0, row = 0; example < size_; ++example) {
      for (int64_t step = 0; step < column.steps(example); ++step) visit(column.rows[row++], example, step);
    }
  }

  void measure(Column& column) const {
    for_each_row(column, [&](const FeatureValues& row, int64_t example, int64_t step) {
      if (row.dtype() != column.wanted.dtype && row.dtype() != DType::Invalid) {
        refuse(column, example, "Data types don't match. Data type: {} but expected type: {}", row.dtype(),
               column.wanted.dtype);
      }
      column.most_steps = std::max(column.most_steps, step + 1);
      column.most_values = std::max(column.most_values, row.count());
      column.total += row.count();
    });
  }

  FeatureParts dense(const Column& column) const {
    const WantedFeature& wanted = column.wanted;
    bool padded = wanted.is_padded();
    int64_t unit = padded ? wanted.shape->from(1).count() : wanted.shape->count();
    Dims shape = padded ? wanted.shape->with(0, unit ? column.most_values / unit : 0) : *wanted.shape;
    Dims dims = wanted.is_list ? examples_.dims() + Dims{column.most_steps} + shape : examples_.dims() + shape;
    Tensor values = padded           ? loops::filled(wanted.fill->view({}), dims)
                    : wanted.is_list ? Tensor::zeros(wanted.dtype, dims)
                                     : Tensor::empty(wanted.dtype, dims);
    int64_t row_bytes = shape.count() * size_of(wanted.dtype);
    for_each_row(column, [&](const FeatureValues& row, int64_t example, int64_t step) {
      char* to = values.mutable_data() + (example * column.most_steps + step) * row_bytes;
      if (row.dtype() == DType::Invalid && !padded && !wanted.is_list) {
        if (wanted.fill->size() > 0) return copy_elements(wanted.dtype, to, wanted.fill->data(), unit);
        refuse(column, example, "Feature: {} (data type: {}) is required but could not be found", excerpt(wanted.key),
               wanted.dtype);
      }
      if (padded && unit > 0 ? row.count() % unit != 0 : row.count() != unit) {
        refuse(column, example,
               "Can't parse serialized Example. Number of values != expected: {} do not fill the shape {}", row.count(),
               *wanted.shape);
      }
      row.decode(to);
    });
    if (!wanted.is_list) return {values};
    Tensor lengths = Tensor::empty(DType::Int64, examples_.dims());
    for (int64_t example = 0; example < size_; ++example)
      lengths.mutable_data<int64_t>()[example] = column.steps(example);
    return {values, lengths};
  }

  static Tensor flat_values(const Column& column) {
    Tensor values = Tensor::empty(column.wanted.dtype, {column.total});
    for (char* to = values.mutable_data(); const FeatureValues& row : column.rows) {
      row.decode(to);
      to += row.count() * size_of(column.wanted.dtype);
    }
    return values;
  }

  FeatureParts sparse(const Column& column) const {
    bool batched = examples_.rank() > 0, stepped = column.wanted.is_list;
    Ints shape = examples_.dims();
    if (stepped) shape.push_back(column.most_steps);
    shape.push_back(column.most_values);
    Tensor indices = Tensor::empty(DType::Int64, {column.total, shape.size()});
    auto* to = indices.mutable_data<int64_t>();
    for_each_row(column, [&](const FeatureValues& row, int64_t example, int64_t step) {
      for (int64_t i = 0; i < row.count(); ++i) {
        if (batched) *to++ = example;
        if (stepped) *to++ = step;
        *to++ = i;
      }
    });
    return {indices, flat_values(column), Tensor::vector(DType::Int64, shape)};
  }

  static FeatureParts ragged(const Column& column) {
    Ints splits{0};
    for (const FeatureValues& row : column.rows) splits.push_back(splits.back() + row.count());
    FeatureParts parts{flat_values(column)};
    if (column.wanted.is_list) parts.push_back(Tensor::vector(column.wanted.split_dtype, column.starts));
    parts.push_back(Tensor::vector(column.wanted.split_dtype, splits));
    return parts;
  }

  const Tensor& examples_;
  const Tensor* names_;
  std::span<const WantedFeature> wanted_;
  int64_t size_;
  bool has_lists_;
  // By feature, and then by example. A list that is absent has no address.
  SmallVector<FeatureValues, 32> features_;
  std::vector<std::string_view> lists_;
};

}  // namespace

SmallVector<FeatureParts, 8> parse_features(const Tensor& examples, const Tensor* names,
                                            std::span<const WantedFeature> wanted) {
  Batch batch(examples, names, wanted);
  SmallVector<FeatureParts, 8> results(std::ssize(wanted));
  parallel_for(results.size(), examples.size() * kFeatureCost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) results[i] = batch.gather(i);
  });
  return results;
}

}  // namespace ef
