#include "core/dims.h"

#include "core/error.h"

namespace ef {

Dims Dims::unranked() {
  Dims dims;
  dims.ranked_ = false;
  return dims;
}

int64_t Dims::count() const {
  // Zeros stay out of the product, so that an empty tensor's strides cannot overflow either.
  int64_t product = 1;
  bool empty = false, unknown = !ranked_;
  for (int64_t size : *this) {
    empty |= size == 0;
    unknown |= size < 0;
    if (size > 0 && __builtin_mul_overflow(product, size, &product)) invalid("shape {} has too many elements", *this);
  }
  return empty ? 0 : unknown ? kUnknown : product;
}

Dims Dims::between(int64_t begin, int64_t end) const {
  return ranked_ ? Dims(std::span(data() + begin, data() + end)) : unranked();
}

Dims Dims::with(int64_t axis, int64_t size) const {
  Dims changed = *this;
  if (ranked_) changed[axis] = size;
  return changed;
}

Ints Dims::strides() const {
  Ints strides(size(), 1);
  for (int64_t axis = size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * (*this)[axis];
  return strides;
}

bool Dims::fits(const Dims& other) const {
  if (!ranked_ || !other.ranked_) return true;
  if (size() != other.size()) return false;
  for (int64_t axis = 0; axis < size(); ++axis) {
    if (!sizes_fit((*this)[axis], other[axis])) return false;
  }
  return true;
}

Dims Dims::merged(const Dims& other) const {
  if (!ranked_) return other;
  Dims both = *this;
  for (int64_t axis = 0; axis < other.size(); ++axis) both[axis] = merge_sizes(both[axis], other[axis]);
  return both;
}

Dims Dims::relaxed(const Dims& other) const {
  if (rank() != other.rank()) return unranked();
  Dims either = *this;
  for (int64_t axis = 0; axis < size(); ++axis) {
    if (either[axis] != other[axis]) either[axis] = kUnknown;
  }
  return either;
}

Dims operator+(const Dims& outer, const Dims& inner) {
  if (!outer.ranked() || !inner.ranked()) return Dims::unranked();
  Dims joined = outer;
  joined.append(inner);
  return joined;
}

bool broadcast_with(Dims& shape, const Dims& other) {
  if (!shape.ranked() || !other.ranked()) {
    shape = Dims::unranked();
    return true;
  }
  while (shape.size() < other.size()) shape.insert(0, 1);
  int64_t* size = shape.end() - other.size();
  for (int64_t theirs : other) {
    if (*size == 1 || (*size == kUnknown && theirs != 1)) {
      *size = theirs;
    } else if (theirs != 1 && !sizes_fit(*size, theirs)) {
      return false;
    }
    ++size;
  }
  return true;
}

int64_t add_sizes(int64_t a, int64_t b) {
  int64_t sum = kUnknown;
  if (a != kUnknown && b != kUnknown && __builtin_add_overflow(a, b, &sum)) invalid("size {} + {} overflows", a, b);
  return sum;
}

int64_t multiply_sizes(int64_t a, int64_t b) { return Dims{a, b}.count(); }

namespace {

std::string bracketed(const Ints& values, bool mark_unknown) {
  std::string text;
  for (int64_t value : values) {
    text.append(text.empty() ? "" : ",").append(mark_unknown && value == kUnknown ? "?" : std::to_string(value));
  }
  return "[" + text + "]";
}

}  // namespace

std::string printable(const Dims& dims) { return dims.ranked() ? bracketed(dims, true) : "<unknown>"; }
std::string printable(const Ints& values) { return bracketed(values, false); }

}  // namespace ef
