#pragma once

#include "ops/op.h"

namespace ef {

// Sees every step of every plan, on whichever thread runs it. The steps of a loop's body are within the loop's.
class StepObserver {
 public:
  virtual void observe(const Op& op, std::string_view node, FunctionRef<void()> run_step) = 0;

 protected:
  ~StepObserver() = default;
};

inline constinit std::atomic<StepObserver*> step_observer{nullptr};

}  // namespace ef
