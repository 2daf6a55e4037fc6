#include "ops/function.h"

#include <algorithm>

#include "core/error.h"

namespace ef {
namespace {

int64_t place_in(const Ints& set, int64_t position) { return std::ranges::lower_bound(set, position) - set.begin(); }

bool is_in(const Ints& set, int64_t position) { return std::ranges::binary_search(set, position); }

}  // namespace

void Effects::add_read(int64_t position) {
  if (!is_in(reads, position) && !is_in(writes, position)) reads.insert(place_in(reads, position), position);
}

void Effects::add_write(int64_t position) {
  if (is_in(reads, position)) reads.erase(place_in(reads, position));
  if (!is_in(writes, position)) writes.insert(place_in(writes, position), position);
}

void Effects::add(const Effects& called, int64_t first) {
  ordered |= called.ordered;
  for (int64_t position : called.reads) add_read(first + position);
  for (int64_t position : called.writes) add_write(first + position);
}

void Function::check_arguments(Inputs arguments) const {
  if (std::ssize(arguments) != parameters.size()) {
    invalid("function '{}' takes {} arguments, but got {}", name, parameters.size(), arguments.size());
  }
  for (int64_t i = 0; i < parameters.size(); ++i) {
    if (arguments[i]->dtype() == parameters[i].dtype()) continue;
    throw_dtype_error(format("argument {} of function '{}' has dtype {}, but must have dtype {}", i, name,
                             arguments[i]->dtype(), parameters[i].dtype()));
  }
}

SmallVector<const Tensor*, 8> pointers_to(std::span<const Tensor> tensors) {
  SmallVector<const Tensor*, 8> pointers;
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

}  // namespace ef
