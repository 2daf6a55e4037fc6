// Data movement. It depends only on the width of an element, so every dtype and rank shares it.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// A strided window onto a tensor's elements. Strides may be zero or negative.
struct Region {
  // The whole of a tensor of this shape.
  explicit Region(const Dims& dims) : dims(dims), strides(dims.strides()) {}
  Region(Dims dims, Ints strides, int64_t offset = 0)
      : dims(std::move(dims)), strides(std::move(strides)), offset(offset) {}

  // Keeps `count` positions of an axis, from `begin`, `step` apart.
  Region& slice(int64_t axis, int64_t begin, int64_t count, int64_t step = 1);
  Region permuted(const Ints& order) const;
  bool contiguous() const;

  Dims dims;
  Ints strides;
  int64_t offset = 0;
};

// The regions have one shape, and share no element.
void copy_region(const Tensor& to, const Region& to_region, const Tensor& from, const Region& from_region);

// The region's elements as a tensor of shape `dims`. A large contiguous region is shared rather than copied.
Tensor extract(const Tensor& from, const Region& region, const Dims& dims);
Tensor transposed(const Tensor& tensor, const Ints& order);
Tensor broadcast_to(const Tensor& tensor, const Dims& dims);
// A new tensor with the scalar `value` everywhere.
Tensor filled(const Tensor& value, const Dims& dims);
// `border` is a scalar, or null for zeros.
Tensor padded(const Tensor& tensor, const Ints& before, const Ints& after, const Tensor& border = {});
// Joins tensors that are alike but for `axis`, which may be a new one.
void concatenate(const Tensor& to, std::span<const Tensor* const> parts, int64_t axis);

// Row i of `to` is the `width` elements of `from` at offsets[i]. A negative offset gives zeros.
void gather_rows(const Tensor& to, const Tensor& from, std::span<const int64_t> offsets, int64_t width);
// The same from each of `planes` equal parts of `from`. There is a list of offsets for each of `batches` runs of
// planes.
void gather_planes(const Tensor& to, const Tensor& from, std::span<const int64_t> offsets, int64_t width,
                   int64_t planes, int64_t batches);

// Single-threaded, on raw memory: `rows` x `columns` elements, with strides in elements.
struct Strided {
  int64_t row, column;
};
void copy_block(DType dtype, void* to, Strided to_strides, const void* from, Strided from_strides, int64_t rows,
                int64_t columns);

}  // namespace ef::loops
