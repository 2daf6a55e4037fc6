#include "data/pass.h"

#include <algorithm>

#include "graph/reseed.h"

namespace ef::data {
namespace {

bool covers(const Tensor& parameter, const Tensor& argument) {
  if (parameter.dtype() != argument.dtype() || !parameter.dims().fits(argument.dims())) return false;
  if (!kHandle.has(parameter.dtype()) || !parameter.contents()) return true;
  return argument.contents() && same_description(parameter.contents(), argument.contents());
}

}  // namespace

Callee::Callee(const FunctionPtr& function) : given_(function), function_(with_new_streams(function)) {}

void Callee::call(Inputs arguments, Tensors& results) {
  auto covered = [&] {
    return std::ranges::equal(function_->parameters, arguments, [](const Tensor& parameter, const Tensor* argument) {
      return covers(parameter, *argument);
    });
  };
  (is_familiar(arguments) || !covered() ? *function_ : general()).call(arguments, false, results);
}

bool Callee::is_familiar(Inputs arguments) {
  uint64_t hash = 1;
  for (const Tensor* argument : arguments) {
    for (int64_t size : argument->dims()) hash = (hash + size) * 0x9E3779B97F4A7C15 | 1;
  }
  return std::ranges::any_of(familiar_, [&](std::atomic<uint64_t>& slot) {
    uint64_t held = slot.load(std::memory_order_relaxed);
    return held == hash || (held == 0 && slot.compare_exchange_strong(held, hash));
  });
}

const Function& Callee::general() {
  if (Lock lock(mutex_); general_) return *general_;
  FunctionPtr compiled = function_->specialize(pointers_to(function_->parameters));
  Lock lock(mutex_);
  if (!general_) general_ = std::move(compiled);
  return *general_;
}

Callee& Pass::callee(const FunctionPtr& function) {
  Lock lock(mutex_);
  return callees_.try_emplace(function.get(), function).first->second;
}

Element Bound::operator()(std::span<const Tensor> first, std::span<const Tensor> second) const {
  SmallVector<const Tensor*, 8> arguments = pointers_to(first);
  for (const Tensor& tensor : second) arguments.push_back(&tensor);
  arguments.append(captures_);
  Element results;
  callee_->call(arguments, results);
  return results;
}

Ref<const Dataset> Bound::dataset(std::span<const Tensor> arguments) const {
  Element results = (*this)(arguments);
  return Ref<const Dataset>::share(&Dataset::in(sole_scalar(results, DType::Variant, "the function's result")));
}

}  // namespace ef::data
