// Reads serialised Examples in place, several times faster than building their messages would. Bytes that are not such
// a message raise InvalidArgument.
#pragma once

#include "core/dtype.h"
#include "core/function_ref.h"

namespace ef::io {

// The numbers of the two maps. An Example has only the first, and a SequenceExample calls that its context.
enum class FeatureMap { Features = 1, Lists = 2 };

// Visits each key with its serialised Feature or FeatureList. Where a key comes again, the last one counts.
void for_each_entry(std::string_view example, FeatureMap map,
                    FunctionRef<void(std::string_view key, std::string_view value)> visit);
void for_each_feature(std::string_view feature_list, FunctionRef<void(std::string_view feature)> visit);

// The values of one Feature, checked and counted but not yet decoded.
class FeatureValues {
 public:
  FeatureValues() = default;
  explicit FeatureValues(std::string_view feature);

  // Float32, Int64 or String, or Invalid if the feature holds no list.
  DType dtype() const { return dtype_; }
  int64_t count() const { return count_; }
  // Assigns `count` elements of the dtype.
  void decode(void* to) const;

 private:
  std::string_view list_;
  int32_t count_ = 0;
  DType dtype_ = DType::Invalid;
};

}  // namespace ef::io
