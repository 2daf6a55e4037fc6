// Connectionist temporal classification: labelling sequences whose alignment to the labels is unknown.
#pragma once

#include <cmath>

#include "core/thread_pool.h"
#include "loops/reduce.h"
#include "ops/grad.h"

namespace ef {

inline constexpr double kLogZero = -INFINITY;

template <class T>
T log_add(T a, T b) {
  if (a < b) std::swap(a, b);
  return b == kLogZero ? a : a + std::log1p(std::exp(b - a));
}

// Logits of shape [time, batch, classes], and how many steps of each sequence count.
struct Frames {
  const Input &logits, &lengths;

  Dims check(const Contract& c) const {
    Dims dims = c.with_rank(logits, 3);
    if (dims[2] == 0 || dims[2] > INT32_MAX) c.fail(logits, "has shape {}, but needs from 1 to 2^31 - 1 classes", dims);
    return dims.with(1, c.require(lengths, {dims[1]})[0]);
  }
  const int32_t* checked_lengths(const Call& k) const {
    const auto* length = k[lengths].data<int32_t>();
    for (int64_t i = 0, most = k[logits].dims()[0]; i < k[lengths].size(); ++i) {
      if (length[i] < 0 || length[i] > most)
        invalid("sequence_length({}) is {}, but must be in [0, {}]", i, length[i], most);
    }
    return length;
  }
  Tensor log_probabilities(const Call& k) const {
    Tensor result = Tensor::empty(k[logits].dtype(), k[logits].dims());
    if (result.size() > 0) loops::softmax(result, k[logits], true);
    return result;
  }
};

}  // namespace ef
