#pragma once

#include <string>

#include "core/mutex.h"
#include "core/tensor.h"

namespace ef {

// A number that nothing else in this process has had. Never 0.
uint64_t unique_id();

// The state behind a resource handle. Its value always has its dtype and fits its shape, so plans can rely on both.
// Writers change the value in place only while no reader holds it.
struct VariableState final : Object {
  VariableState(std::string name, DType dtype, const Dims& dims, bool trainable)
      : name(std::move(name)), declared(Tensor::abstract(dtype, dims)), trainable(trainable) {}

  Tensor handle() { return Tensor::handle(DType::Resource, Ref<VariableState>::share(this), declared); }
  // The caller holds the mutex, or is the only owner.
  void assign(const Tensor& new_value);

  const uint64_t id = unique_id();
  const std::string name;
  const Tensor declared;
  const bool trainable;  // gradient tapes watch it unasked

  Mutex mutex;
  Tensor value;  // null until first assigned
};

}  // namespace ef
