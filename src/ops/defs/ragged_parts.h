// A ragged tensor as the inputs or outputs of an op.
#pragma once

#include "ops/defs/row_splits.h"

namespace ef {

// Values under checked int64 splits, of which the outermost comes first. Without any, it is a dense tensor.
struct Ragged {
  int64_t rows() const { return splits.empty() ? values.dims()[0] : splits[0].size() - 1; }

  Tensors splits;
  Tensor values;
};

inline Tensor int64_vector(int64_t size) { return Tensor::empty(DType::Int64, {size}); }

inline Tensor uniform_splits(int64_t rows, int64_t length) {
  Tensor splits = int64_vector(add_sizes(rows, 1));
  for (int64_t row = 0; row <= rows; ++row) splits.mutable_data<int64_t>()[row] = row * length;
  return splits;
}

// Puts the rows under the axes of `outer`, which has as many elements.
inline void divide_rows(Ragged& ragged, const Dims& outer) {
  for (int64_t axis = outer.rank() - 1; axis > 0; --axis)
    ragged.splits.insert(0, uniform_splits(outer.first(axis).count(), outer[axis]));
}

struct RaggedInput {
  RaggedInput(Op* op, std::string_view splits_name, std::string_view values_name, Count& rank, TypeAttr& Tsplits,
              TypeAttr& Tvalues)
      : splits(op, splits_name, Tsplits, rank), values(op, values_name, Tvalues) {}

  InputList splits;
  Input values;

  void check(const Contract& c) const {
    for (int64_t i = 0; i < c.count(splits); ++i) c.require(splits, {kUnknown}, i);
    if (c.count(splits) > 0) c.require_rank_at_least(values, c[values], 1);
  }
  Ragged read(const Call& k) const {
    Ragged ragged{{}, k[values]};
    for (int64_t i = 0, rank = k.count(splits); i < rank; ++i) {
      int64_t items = i + 1 < rank ? std::max<int64_t>(k.input(splits, i + 1).size() - 1, 0) : k[values].dims()[0];
      ragged.splits.push_back(checked_splits(k, splits, items, i));
    }
    return ragged;
  }
};

struct RaggedOutput {
  RaggedOutput(Op* op, Count& rank, TypeAttr& Tsplits, TypeAttr& Tvalues)
      : splits(op, "output_nested_splits", Tsplits, rank), values(op, "output_dense_values", Tvalues) {}

  OutputList splits;
  Output values;

  void declare(Contract& c, const Dims& values_dims) const {
    for (int64_t i = 0; i < c.output_count(splits); ++i) c.set(splits, {kUnknown});
    c.set(values, values_dims);
  }
  void set(Call& k, const Ragged& ragged) const {
    for (int64_t i = 0; i < ragged.splits.size(); ++i)
      k.set(splits, narrowed_splits(ragged.splits[i], k.dtype(splits, i)), i);
    k.set(values, ragged.values);
  }
};

}  // namespace ef
