#include "core/tensor.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/allocator.h"
#include "core/mutex.h"
#include "core/scalar.h"
#include "core/thread_pool.h"

namespace ef {

// What few tensors have, kept apart so that making the rest stays cheap.
struct Extras {
  Tensor contents;
  Ref<Object> foreign_owner;
  Ints layout;
  Tensor rearranged;
};

namespace {

constexpr int64_t kCacheLine = 64;

constinit Mutex layouts_mutex;

// Calls `visit` with typed elements, if they are objects rather than plain bytes.
template <class Visit>
void if_objects(DType dtype, void* elements, Visit visit) {
  if (dtype == DType::String) visit(static_cast<std::string*>(elements));
  if (kHandle.has(dtype)) visit(static_cast<Ref<Object>*>(elements));
}

}  // namespace

void Tensor::Body::destroy(Body* body) {
  if (!kPlain.has(body->dtype) && body->elements && !body->viewed) {
    if_objects(body->dtype, body->elements, [&](auto* objects) { std::destroy_n(objects, body->size); });
  }
  int64_t block_bytes = body->block_bytes;
  delete body->extras;
  body->~Body();
  ASAN_UNPOISON_MEMORY_REGION(body, block_bytes);
  deallocate(body, block_bytes);
}

Tensor Tensor::with_room(DType dtype, const Dims& dims, int64_t size, int64_t element_bytes) {
  if (dims.size() > kMaxRank) invalid("a shape has {} axes, but at most {} are allowed", dims.size(), kMaxRank);
  int64_t block_bytes = int64_t{sizeof(Body)} + element_bytes;
  Tensor tensor;
  tensor.body_ = Ref<Body>::adopt(new (allocate(block_bytes)) Body(dtype, dims, size, block_bytes));
  return tensor;
}

Tensor Tensor::empty(DType dtype, const Dims& dims) {
  int64_t size = dims.count();
  if (size < 0) fail(Code::Internal, "cannot allocate a tensor of shape {}", dims);
  if (size > INT32_MAX) check_room(size, size_of(dtype));
  Tensor tensor = with_room(dtype, dims, size, size * size_of(dtype) + kCacheLine);
  char* after_body = reinterpret_cast<char*>(tensor.body_.get() + 1);
  void* elements = after_body + (-reinterpret_cast<uintptr_t>(after_body) & (kCacheLine - 1));
  if (!kPlain.has(dtype)) {
    if_objects(dtype, elements, [&](auto* objects) { std::uninitialized_value_construct_n(objects, size); });
  }
  tensor.body_->elements = elements;
  // The slack left by aligning would hide a kernel's overrun from the sanitizer.
  ASAN_POISON_MEMORY_REGION(tensor.data() + tensor.bytes(), after_body + kCacheLine - tensor.data());
  return tensor;
}

Tensor Tensor::zeros(DType dtype, const Dims& dims) {
  Tensor tensor = empty(dtype, dims);
  if (!kPlain.has(dtype)) return tensor;
  parallel_for(ceil_div(tensor.bytes(), kCacheLine), kCacheLine / 8, [&](int64_t begin, int64_t end) {
    std::memset(tensor.mutable_data() + begin * kCacheLine, 0,
                std::min(end * kCacheLine, tensor.bytes()) - begin * kCacheLine);
  });
  return tensor;
}

Tensor Tensor::abstract(DType dtype, const Dims& dims, Tensor contents) {
  Tensor tensor = with_room(dtype, dims, dims.count(), 0);
  if (contents) tensor.extras().contents = std::move(contents);
  return tensor;
}

Tensor Tensor::foreign(DType dtype, const Dims& dims, const void* elements, Ref<Object> owner) {
  if (dims.count() == 0) return empty(dtype, dims);
  Tensor tensor = abstract(dtype, dims);
  tensor.body_->elements = const_cast<void*>(elements);
  tensor.extras().foreign_owner = std::move(owner);
  tensor.mark_as_foreign();
  return tensor;
}

Tensor Tensor::handle(DType dtype, Ref<Object> object, Tensor contents) {
  Tensor tensor = empty(dtype, {});
  *tensor.mutable_data<Ref<Object>>() = std::move(object);
  tensor.extras().contents = std::move(contents);
  return tensor;
}

Tensor Tensor::of_ints(DType dtype, const Dims& dims, std::span<const int64_t> values) {
  Tensor tensor = empty(dtype, dims);
  for (int64_t i = 0; int64_t value : values) {
    if (dtype == DType::Int64) {
      tensor.mutable_data<int64_t>()[i++] = value;
    } else if (std::in_range<int32_t>(value)) {
      tensor.mutable_data<int32_t>()[i++] = static_cast<int32_t>(value);
    } else {
      invalid("{} does not fit in int32", value);
    }
  }
  return tensor;
}

void Tensor::normalize_bools() const {
  if (dtype() != DType::Bool) return;
  for (uint8_t& byte : std::span(mutable_data<uint8_t>(), size())) byte = byte != 0;
}

int64_t Tensor::int_at(int64_t index) const {
  if (dtype() == DType::Int32) return data<int32_t>()[index];
  if (dtype() == DType::Int64) return data<int64_t>()[index];
  int64_t value = 0;
  dispatch<kInteger>(dtype(), [&]<class T>() { value = static_cast<int64_t>(+data<T>()[index]); });
  return value;
}

Ints Tensor::ints() const {
  Ints values;
  for (int64_t i = 0; i < size(); ++i) values.push_back(int_at(i));
  return values;
}

Extras& Tensor::extras() const {
  if (!body_->extras) body_->extras = new Extras;
  return *body_->extras;
}

const Tensor& Tensor::contents() const {
  static constinit const Tensor nothing;
  // Plain concrete tensors are ruled out first: another thread may be giving one its extras in `in_layout`.
  return (concrete() && !kHandle.has(dtype())) || !body_->extras ? nothing : body_->extras->contents;
}

Tensor Tensor::description() const { return abstract(dtype(), dims(), kHandle.has(dtype()) ? contents() : Tensor()); }

Tensor Tensor::view_as(DType dtype, const Dims& dims, int64_t offset) const {
  if (dtype == this->dtype() && offset == 0 && dims == this->dims()) return *this;
  Tensor view = abstract(dtype, dims);
  view.body_->elements = mutable_data() + offset * size_of(this->dtype());
  view.body_->viewed = body_->viewed ? body_->viewed : body_;
  return view;
}

Tensor Tensor::copy() const {
  Tensor copied = empty(dtype(), dims());
  int64_t width = size_of(dtype());
  parallel_for(size(), ceil_div(width, 4), [&](int64_t begin, int64_t end) {
    copy_elements(dtype(), copied.mutable_data() + begin * width, data() + begin * width, end - begin);
  });
  if (contents()) copied.extras().contents = contents();
  return copied;
}

bool Tensor::exclusive() const {
  return body_->sole_owner() && (!body_->viewed || body_->viewed->sole_owner()) && !is_foreign();
}

void Tensor::make_writable() {
  if (!exclusive()) {
    *this = copy();
  } else if (body_->extras) {
    body_->extras->rearranged = {};
  }
}

Tensor Tensor::in_layout(const Ints& layout, FunctionRef<Tensor()> rearrange) const {
  if (!is_weights() || is_foreign()) return rearrange();
  if (Lock lock(layouts_mutex); extras().rearranged && extras().layout == layout) return extras().rearranged;
  Tensor rearranged = rearrange();
  Lock lock(layouts_mutex);
  extras().layout = layout;
  return extras().rearranged = std::move(rearranged);
}

Tensor relaxed(const Tensor& a, const Tensor& b) {
  const Tensor &held_a = a.contents(), &held_b = b.contents();
  bool hold_alike = kHandle.has(a.dtype()) && held_a && held_b && held_a.dtype() == held_b.dtype();
  return Tensor::abstract(a.dtype(), a.dims().relaxed(b.dims()), hold_alike ? relaxed(held_a, held_b) : Tensor());
}

bool same_description(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || !(a.dims() == b.dims())) return false;
  if (!kHandle.has(a.dtype())) return true;
  const Tensor &held_a = a.contents(), &held_b = b.contents();
  return held_a && held_b ? same_description(held_a, held_b) : !held_a && !held_b;
}

void copy_elements(DType dtype, void* to, const void* from, int64_t count) {
  if (kPlain.has(dtype)) {
    std::memcpy(to, from, count * size_of(dtype));
  } else {
    if_objects(dtype, to, [&]<class T>(T* objects) { std::copy_n(static_cast<const T*>(from), count, objects); });
  }
}

}  // namespace ef
