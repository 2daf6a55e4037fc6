// Gathers the features of a batch of Examples or SequenceExamples into tensors.
#pragma once

#include "core/tensor.h"

namespace ef {

enum class FeatureForm { Sparse, Dense, Ragged };

struct WantedFeature {
  std::string_view key;
  FeatureForm form;
  DType dtype;
  bool is_list;                  // a FeatureList, which has one more axis
  bool optional = false;         // for a dense list
  const Dims* shape = nullptr;   // of a dense feature. If the first size is kUnknown, it is the batch's longest
  const Tensor* fill = nullptr;  // a dense feature's default, empty if it has none, or its padding
  DType split_dtype = DType::Int64;

  bool is_padded() const { return !shape->empty() && (*shape)[0] == kUnknown; }
};

// Indices, values and shape; or values, and the lengths of lists; or values, and row splits from the outermost in.
using FeatureParts = SmallVector<Tensor, 3>;

// `examples` is a scalar or a vector. `names`, unless it is empty, has a name for each, to use in errors.
SmallVector<FeatureParts, 8> parse_features(const Tensor& examples, const Tensor* names,
                                            std::span<const WantedFeature> wanted);

}  // namespace ef
