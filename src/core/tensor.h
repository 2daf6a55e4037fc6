#pragma once

#include <typeinfo>

#include "core/dims.h"
#include "core/dtype.h"
#include "core/function_ref.h"
#include "core/ref.h"

namespace ef {

// A handle to a dense, row-major array. The elements never change while two handles share them.
//
// An abstract tensor has no elements and perhaps a partial shape: it describes one that a graph will compute. Contracts
// take both kinds, which is how one function serves tracing, planning and eager calls.
class Tensor {
 public:
  Tensor() = default;
  static Tensor empty(DType dtype, const Dims& dims);  // numbers are left unset
  static Tensor zeros(DType dtype, const Dims& dims);
  static Tensor abstract(DType dtype, const Dims& dims, Tensor contents = {});
  // Elements in memory that `owner` keeps alive and that evenflow never writes.
  static Tensor foreign(DType dtype, const Dims& dims, const void* elements, Ref<Object> owner);
  // A scalar resource or variant.
  static Tensor handle(DType dtype, Ref<Object> object, Tensor contents);
  // int32 or int64. Raises if a value does not fit.
  static Tensor of_ints(DType dtype, const Dims& dims, std::span<const int64_t> values);
  static Tensor vector(DType dtype, const Ints& values) { return of_ints(dtype, {values.size()}, values); }
  template <class T>
  static Tensor scalar(T value) {
    Tensor tensor = empty(dtype_of<T>, {});
    *tensor.mutable_data<T>() = std::move(value);
    return tensor;
  }

  explicit operator bool() const { return static_cast<bool>(body_); }
  bool concrete() const { return body_->elements != nullptr; }
  DType dtype() const { return body_->dtype; }
  const Dims& dims() const { return body_->dims; }
  int64_t rank() const { return dims().rank(); }
  int64_t size() const { return body_->size; }
  int64_t bytes() const { return size() * size_of(dtype()); }

  template <class T = char>
  const T* data() const {
    return static_cast<const T*>(body_->elements);
  }
  // For a tensor that the caller has just made, or has called `make_writable` on.
  template <class T = char>
  T* mutable_data() const {
    return static_cast<T*>(body_->elements);
  }
  // For elements that came from outside: makes each byte of a bool tensor 0 or 1.
  void normalize_bools() const;
  // Element `index` of any integer dtype. uint64 wraps.
  int64_t int_at(int64_t index) const;
  Ints ints() const;
  // The object behind a scalar handle, if it is a T.
  template <class T>
  T* object() const {
    Object* held = concrete() && kHandle.has(dtype()) && rank() == 0 ? data<Ref<Object>>()->get() : nullptr;
    return held && typeid(*held) == typeid(T) ? static_cast<T*>(held) : nullptr;
  }

  // What else is known, if anything. For a resource or a list, an abstract tensor that describes what it holds. For an
  // abstract integer vector, its values so far, with kUnknownValue in the gaps.
  const Tensor& contents() const;
  // The dtype, the shape and what a handle holds, without any values.
  Tensor description() const;

  // The same elements, from `offset` on, under another shape or dtype.
  Tensor view(const Dims& dims, int64_t offset = 0) const { return view_as(dtype(), dims, offset); }
  Tensor view_as(DType dtype, const Dims& dims, int64_t offset = 0) const;
  Tensor copy() const;
  // This tensor, or a copy if someone outside evenflow could change its elements.
  Tensor owned() const { return is_foreign() ? copy() : *this; }
  bool is_foreign() const { return root().foreign.load(std::memory_order_relaxed); }
  // The elements have been handed to someone outside evenflow.
  void mark_as_foreign() const { root().foreign.store(true, std::memory_order_relaxed); }
  bool same_as(const Tensor& other) const { return body_.get() == other.body_.get(); }

  // Whether nothing else can see the elements.
  bool exclusive() const;
  // Copies the elements unless they are exclusive.
  void make_writable();

  // Weights, meaning the values of variables and a plan's constants, are read many times between writes.
  void mark_as_weights() const { root().weights.store(true, std::memory_order_relaxed); }
  bool is_weights() const { return root().weights.load(std::memory_order_relaxed); }
  // The elements rearranged by `rearrange`. Weights remember their latest layout until they are written.
  Tensor in_layout(const Ints& layout, FunctionRef<Tensor()> rearrange) const;

 private:
  // One allocation holds a body and, unless they are another's, its elements.
  struct Body : RefCount {
    Body(DType dtype, const Dims& dims, int64_t size, int64_t block_bytes)
        : dtype(dtype), size(size), block_bytes(block_bytes), dims(dims) {}
    static void destroy(Body* body);

    DType dtype;
    std::atomic<bool> weights{false}, foreign{false};
    int64_t size, block_bytes;
    void* elements = nullptr;
    Dims dims;
    Ref<Body> viewed;
    struct Extras* extras = nullptr;
  };
  friend struct Extras;

  static Tensor with_room(DType dtype, const Dims& dims, int64_t size, int64_t element_bytes);
  Extras& extras() const;
  Body& root() const { return body_->viewed ? *body_->viewed : *body_; }

  Ref<Body> body_;
};

using Tensors = SmallVector<Tensor, 4>;

// Marks a gap in partly known integers. It survives casts between int32 and int64.
inline constexpr int64_t kUnknownValue = INT32_MIN;

// The most specific abstract tensor that covers both, which have one dtype.
Tensor relaxed(const Tensor& a, const Tensor& b);
bool same_description(const Tensor& a, const Tensor& b);

// Assigns `count` elements of any dtype. The ranges do not overlap.
void copy_elements(DType dtype, void* to, const void* from, int64_t count);

}  // namespace ef
