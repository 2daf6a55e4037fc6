// What this process may use, after its affinity mask and control group.
#pragma once

#include <cstdint>

namespace ef {

int usable_cores();
int64_t usable_memory();

// Tells the core that this thread is spinning.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace ef
