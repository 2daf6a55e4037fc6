#pragma once

#include "core/tensor.h"

namespace ef::loops {

// For each row of float32 or float64 logits, which are not empty: the cross entropy of the labels with its softmax, and
// the softmax less the labels. The labels are like the logits, or are int64 classes that are in range.
void cross_entropy(const Tensor& loss, const Tensor& backprop, const Tensor& logits, const Tensor& labels);

}  // namespace ef::loops
