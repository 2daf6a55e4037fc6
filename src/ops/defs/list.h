#pragma once

#include "ops/function.h"

namespace ef {

// What AddN and ZerosLike do to tensor lists.
Tensor add_lists(Inputs lists);
Tensor zeros_like_list(const Tensor& list);

}  // namespace ef
