// The parts in which a checkpoint stores a partitioned tensor.
#pragma once

#include <optional>

#include "core/dims.h"

namespace ef::io {

// A box within a tensor.
struct Slice {
  static Slice all_of(const Dims& whole) { return {whole, Ints(whole.size(), 0), Ints(whole.size(), kWholeAxis)}; }
  // From the sizes and then the extents, as in "4 6 0,2:-". Nothing for an empty text.
  static std::optional<Slice> parse(std::string_view text);

  bool fits() const;
  Dims dims() const;
  // Empty along some axis if the two do not meet.
  Slice common(const Slice& other) const;
  // The checkpoint key of this part of the tensor `name`.
  std::string key(std::string_view name) const;

  static constexpr int64_t kWholeAxis = -1;

  Dims whole;
  Ints starts, lengths;
};

}  // namespace ef::io
