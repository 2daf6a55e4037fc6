// Optimiser steps, each one pass over a variable and its slots.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Each name has a struct in optimize.cc, which says what its settings are.
// clang-format off
#define EF_STEP_RULES(X) \
  X(GradientDescent) X(Momentum) X(KerasMomentum) X(Adam) X(AdamWithAmsgrad) X(AdaMax) X(Adagrad) X(AdagradV2) \
  X(Adadelta) X(RMSProp) X(CenteredRMSProp) X(Ftrl) X(FtrlV2)

enum class StepRule {
#define EF_ENUMERATOR(Name) Name,
  EF_STEP_RULES(EF_ENUMERATOR) Count
#undef EF_ENUMERATOR
};
// clang-format on

inline constexpr int kMaxSlots = 4, kMaxSettings = 6;

struct Step {
  StepRule rule;
  bool option;                                  // the rule's one switch, if it has one
  SmallVector<const Tensor*, kMaxSlots> slots;  // the variable first. Writable, and perhaps not distinct.
  SmallVector<const Tensor*, kMaxSettings> settings;
  const Tensor& gradient;
};

void take_step(const Step& step);
// Row i of the gradient updates the `width` elements at offsets[i]. Repeated rows are updated in order.
void take_step(const Step& step, std::span<const int64_t> offsets, int64_t width);

}  // namespace ef::loops
