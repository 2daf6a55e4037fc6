// Intrusive reference counting: a handle is one pointer, and an object can hand out references to itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace ef {

class RefCount {
 public:
  void retain() const { count_.fetch_add(1, std::memory_order_relaxed); }
  // True for the last owner. A sole owner, the common case, skips the locked instruction.
  bool release() const { return sole_owner() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  bool sole_owner() const { return count_.load(std::memory_order_acquire) == 1; }

 private:
  mutable std::atomic<int64_t> count_{1};
};

class Object : public RefCount {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
  static void destroy(const Object* object) { delete object; }
};

template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : Ref(share(other.get())) {}
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  template <class U>
    requires std::is_convertible_v<U*, T*>
  Ref(Ref<U> other) : object_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ && object_->release()) T::destroy(object_);
  }

  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  static Ref share(T* object) {
    if (object) object->retain();
    return adopt(object);
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  T* detach() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace ef
