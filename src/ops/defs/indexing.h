// Turning indices into checked offsets, for gathers and scatters.
#pragma once

#include "ops/grad.h"

namespace ef {

// What an out-of-range index does: raise, or be skipped (gathering zeros).
struct BadIndicesPolicy {
  enum class Policy { Unset, Default, Error, Ignore };

  explicit BadIndicesPolicy(Op* op)
      : attr(op, "bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}, Policy::Unset) {}
  bool ignores(const Site& site) const { return site[attr] == Policy::Ignore; }

  Choice<Policy> attr;
};

// Slices of a tensor: `width` elements from each offset. A skipped one has offset -1.
class Rows {
 public:
  Rows(int64_t count, int64_t width) : width(width), count_(count) {
    if (count > kLocal) storage_ = Tensor::empty(DType::Int64, {count});
  }
  std::span<int64_t> offsets() { return {storage_ ? storage_.mutable_data<int64_t>() : local_, size_t(count_)}; }

  int64_t width;

 private:
  static constexpr int64_t kLocal = 16;
  int64_t count_, local_[kLocal];
  Tensor storage_;
};

// The slices of a tensor of shape `dims` that `indices` names, `depth` numbers each. The indices have shape `batch`, or
// `batch` + [depth]. Every one is checked before anything is read or written.
Rows checked_rows(const Site& site, const Input& indices, const Dims& batch, int64_t depth, const Dims& dims,
                  bool ignore_bad = false);

}  // namespace ef
