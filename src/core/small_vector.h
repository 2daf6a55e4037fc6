// A vector that keeps its first N elements inside itself, so that an ordinary op call does not allocate lists.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace ef {

template <class T, int N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() {}  // not defaulted: value-initialisation would clear the storage
  explicit SmallVector(int64_t count) { resize(count); }
  SmallVector(int64_t count, const T& value) {
    reserve(count);
    for (T *item = items_, *end = items_ + count; item < end; ++item, ++size_) new (item) T(value);
  }
  SmallVector(std::initializer_list<T> items) { append({items.begin(), items.size()}); }
  explicit SmallVector(std::span<const T> items) { append(items); }
  SmallVector(const SmallVector& other) { copy_from(other); }
  SmallVector(SmallVector&& other) noexcept { steal(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    clear();
    copy_from(other);
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    reset();
    steal(other);
    return *this;
  }
  ~SmallVector() { reset(); }

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](int64_t i) { return items_[i]; }
  const T& operator[](int64_t i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) [[unlikely]] {
      T item(std::forward<Args>(args)...);  // the arguments may live in the storage that is about to move
      grow(2 * capacity_);
      return *new (items_ + size_++) T(std::move(item));
    }
    T* item = new (items_ + size_) T(std::forward<Args>(args)...);
    ++size_;
    return *item;
  }
  void push_back(const T& item) { emplace_back(item); }
  void push_back(T&& item) { emplace_back(std::move(item)); }
  void pop_back() { items_[--size_].~T(); }
  void append(std::span<const T> items) {
    for (const T& item : items) emplace_back(item);
  }
  void insert(int64_t position, T item) {
    push_back(std::move(item));
    for (int64_t i = size_ - 1; i > position; --i) std::swap(items_[i], items_[i - 1]);
  }
  void erase(int64_t position) {
    for (int64_t i = position + 1; i < size_; ++i) items_[i - 1] = std::move(items_[i]);
    pop_back();
  }
  void reserve(int64_t count) {
    if (count > capacity_) grow(count);
  }
  void resize(int64_t count) {
    reserve(count);
    while (size_ > count) pop_back();
    while (size_ < count) new (items_ + size_++) T();
  }
  void clear() {
    while (size_ > 0) pop_back();
  }

  bool contains(const T& wanted) const {
    for (const T& item : *this) {
      if (item == wanted) return true;
    }
    return false;
  }
  bool operator==(const SmallVector& other) const {
    if (size_ != other.size_) return false;
    for (int64_t i = 0; i < size_; ++i) {
      if (!(items_[i] == other.items_[i])) return false;
    }
    return true;
  }

 private:
  T* local() { return reinterpret_cast<T*>(storage_); }

  void reset() {
    clear();
    if (items_ != local()) ::operator delete(items_);
    items_ = local();
    capacity_ = N;
  }
  // A fixed number of bytes is copied with no loop. Storage is never smaller than N elements.
  void copy_from(const SmallVector& other) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (other.size_ <= N) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"  // the unused bytes are copied, never read
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
        std::memcpy(static_cast<void*>(items_), other.items_, sizeof storage_);
#pragma GCC diagnostic pop
        size_ = other.size_;
        return;
      }
    }
    append(other);
  }
  void steal(SmallVector& other) {
    if (other.items_ == other.local()) {
      if constexpr (std::is_trivially_copyable_v<T>) {
        copy_from(other);
      } else {
        for (T& item : other) new (items_ + size_++) T(std::move(item));
      }
      other.clear();
      return;
    }
    items_ = std::exchange(other.items_, other.local());
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, N);
  }
  [[gnu::noinline]] void grow(int64_t capacity) {
    if (capacity > PTRDIFF_MAX / int64_t{sizeof(T)}) throw std::bad_alloc();
    T* items = static_cast<T*>(::operator new(capacity * sizeof(T)));
    int64_t count = size_;
    for (int64_t i = 0; i < count; ++i) new (items + i) T(std::move(items_[i]));
    reset();
    items_ = items;
    size_ = count;
    capacity_ = capacity;
  }

  T* items_ = local();
  int64_t size_ = 0, capacity_ = N;
  alignas(T) std::byte storage_[N * sizeof(T)];
};

}  // namespace ef
