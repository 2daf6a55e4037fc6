// What the ops on sparse tensors share.
#pragma once

#include "ops/grad.h"

namespace ef {

// The shape of the coordinates, as the three parts say together.
Dims entries_shape(const Contract& c, const Input& indices, const Input& values, const Input& shape);
// Raises unless each row of `indices` is a place in a tensor of that shape.
void check_inside(const Tensor& indices, const Tensor& shape);

// The rows of `indices` in row-major order, in which equal ones keep theirs. Null if they are in order already.
Tensor row_major_order(const Tensor& indices);
// The rows of `source` that `order` names, or all of them if it is null.
Tensor gathered(const Tensor& source, const Tensor& order);
// The coordinates of a matrix whose rows are filled from the left, with the lengths that `splits` gives.
Tensor indices_of_rows(std::span<const int64_t> splits, int64_t& longest);

struct SparseNames {
  std::string_view indices, values, shape;
};

struct SparseInput {
  SparseInput(Op* op, SparseNames names, ArgType type)
      : indices(op, names.indices, DType::Int64),
        values(op, names.values, type),
        shape(op, names.shape, DType::Int64) {}

  Input indices, values, shape;

  Dims check(const Contract& c) const { return entries_shape(c, indices, values, shape); }
};

struct SparseOutput {
  SparseOutput(Op* op, ArgType type, SparseNames names = {"output_indices", "output_values", "output_shape"})
      : indices(op, names.indices, DType::Int64),
        values(op, names.values, type),
        shape(op, names.shape, DType::Int64) {}

  Output indices, values, shape;

  void declare(Contract& c, int64_t rank, int64_t count = kUnknown) const {
    c.set(indices, {count, rank});
    c.set(values, {count});
    c.set(shape, {rank});
  }
  void set(Call& k, Tensor places, Tensor items, const Ints& sizes) const {
    k.set(indices, std::move(places));
    k.set(values, std::move(items));
    k.set(shape, Tensor::vector(DType::Int64, sizes));
  }
};

}  // namespace ef
