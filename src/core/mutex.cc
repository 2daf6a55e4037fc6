#include "core/mutex.h"

#include <pthread.h>
#include <unistd.h>

#include "core/host.h"
#include "core/machine.h"

namespace ef {
namespace {

constinit uint32_t generation = 1;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

uint32_t process_generation() { return generation; }

void Mutex::wait() {
  constexpr int kSpins = 1000;
  for (int64_t attempt = 0;; ++attempt) {
    uint32_t holder = holder_.load(std::memory_order_relaxed);
    if (holder != generation && holder_.compare_exchange_weak(holder, generation, std::memory_order_acquire)) return;
    if (attempt < kSpins) {
      relax();
    } else {
      before_long_work();
      usleep(20);
    }
  }
}

}  // namespace ef
