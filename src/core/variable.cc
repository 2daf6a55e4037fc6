#include "core/variable.h"

#include "core/error.h"

namespace ef {

uint64_t unique_id() {
  static constinit std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

void VariableState::assign(const Tensor& new_value) {
  if (new_value.dtype() != declared.dtype() || !new_value.dims().fits(declared.dims())) {
    invalid("variable '{}' holds {} of shape {}, and cannot take {} of shape {}", name, declared.dtype(),
            declared.dims(), new_value.dtype(), new_value.dims());
  }
  value = new_value.owned();
  value.mark_as_weights();
}

}  // namespace ef
