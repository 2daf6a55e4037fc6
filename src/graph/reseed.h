// As in TensorFlow, a seeded random op has a stream for each place that its function is called from.
#pragma once

#include "graph/graph.h"

namespace ef {

// A copy of the function whose seeded ops start their streams again, or the function itself if it has none.
FunctionPtr with_new_streams(const FunctionPtr& function);

}  // namespace ef
