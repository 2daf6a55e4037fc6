// The one thread pool. Its threads start with the first job that is worth sharing.
#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace ef {

using RangeTask = FunctionRef<void(int64_t begin, int64_t end)>;

// The least work that pays for involving another thread. One unit is about one float streamed through a vector loop.
inline constexpr double kWorthSharing = 48'000;

int thread_count();
void set_thread_count(int threads);  // 0 means every usable core

void share_work(int64_t count, double total_cost, RangeTask task);

// Calls `task` on disjoint ranges that cover [0, count). Where the cuts fall depends on the thread count, so a result
// must not.
template <class Task>
void parallel_for(int64_t count, int64_t cost_each, const Task& task) {
  double cost = static_cast<double>(count) * static_cast<double>(cost_each);
  if (cost >= kWorthSharing) {
    share_work(count, cost, task);
  } else if (count > 0) {
    task(int64_t{0}, count);
  }
}

}  // namespace ef
