// The one allocator of tensor memory. It refuses what the machine cannot hold, rather than be killed for touching it.
#pragma once

#include <cstdint>

namespace ef {

// Raises ResourceExhausted on failure. Blocks are aligned as malloc aligns them.
void* allocate(int64_t bytes);
void deallocate(void* block, int64_t bytes);

// Raises ResourceExhausted unless `count` more items of `item_bytes` each could be held.
void check_room(int64_t count, int64_t item_bytes);

}  // namespace ef
