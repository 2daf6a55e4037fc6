#include "core/allocator.h"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <vector>

#include "core/error.h"
#include "core/machine.h"
#include "core/mutex.h"

namespace ef {
namespace {

constexpr int64_t kLarge = 64 << 10;  // malloc returns blocks from about this size to the system, to fault in again
constexpr int64_t kHugePage = 2 << 20, kSpareBytes = 256 << 20, kSpareBlocks = 64;

constinit std::atomic<int64_t> large_bytes_in_use{0};

// Eight sizes per doubling, so that similar requests share blocks and at most an eighth is wasted.
int64_t rounded(int64_t bytes) {
  auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return bytes > kSpareBytes ? bytes : (bytes + step - 1) / step * step;
}

// Freed large blocks, oldest first. The newest is reused first, as it is the likeliest to be in cache.
class Spares {
 public:
  Spares() { blocks_.reserve(kSpareBlocks + 1); }

  void* take(int64_t bytes) {
    Lock lock(mutex_);
    for (auto block = blocks_.end(); block-- != blocks_.begin();) {
      if (block->bytes != bytes) continue;
      void* memory = block->memory;
      total_ -= bytes;
      blocks_.erase(block);
      return memory;
    }
    return nullptr;
  }

  void keep(void* memory, int64_t bytes) {
    Lock lock(mutex_);
    blocks_.push_back({memory, bytes});
    total_ += bytes;
    while (total_ > kSpareBytes || std::ssize(blocks_) > kSpareBlocks) drop_oldest();
  }

  void clear() {
    Lock lock(mutex_);
    while (!blocks_.empty()) drop_oldest();
  }

 private:
  struct Block {
    void* memory;
    int64_t bytes;
  };

  void drop_oldest() {
    std::free(blocks_.front().memory);
    total_ -= blocks_.front().bytes;
    blocks_.erase(blocks_.begin());
  }

  Mutex mutex_;
  std::vector<Block> blocks_;
  int64_t total_ = 0;
};

void* from_system(int64_t bytes) {
  if (bytes < 2 * kHugePage) return std::malloc(bytes);
  void* memory = nullptr;
  if (posix_memalign(&memory, kHugePage, bytes) != 0) return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

[[noreturn]] void out_of_memory(double bytes) {
  fail(Code::ResourceExhausted, "OOM when allocating {:.0f} bytes: {} are in use, and this process may have {}", bytes,
       large_bytes_in_use.load(), usable_memory());
}

}  // namespace

void check_room(int64_t count, int64_t item_bytes) {
  static const int64_t limit = usable_memory();
  double bytes = static_cast<double>(count) * static_cast<double>(item_bytes);
  if (bytes > static_cast<double>(limit - large_bytes_in_use.load(std::memory_order_relaxed))) out_of_memory(bytes);
}

void* allocate(int64_t bytes) {
  if (bytes < kLarge) {
    if (void* block = std::malloc(bytes)) return block;
    out_of_memory(static_cast<double>(bytes));
  }
  check_room(bytes, 1);
  bytes = rounded(bytes);
  auto& spares = per_process<Spares>();
  void* block = spares.take(bytes);
  if (!block) block = from_system(bytes);
  if (!block) {
    spares.clear();
    block = from_system(bytes);
  }
  if (!block) out_of_memory(static_cast<double>(bytes));
  large_bytes_in_use += bytes;
  return block;
}

void deallocate(void* block, int64_t bytes) {
  if (bytes < kLarge) return std::free(block);
  bytes = rounded(bytes);
  large_bytes_in_use -= bytes;
  if (bytes > kSpareBytes) return std::free(block);
  per_process<Spares>().keep(block, bytes);
}

}  // namespace ef
