#pragma once

#include <atomic>
#include <cstdint>

#include "core/host.h"

namespace ef {

// Starts at 1, and grows by one in the child of each fork.
uint32_t process_generation();

// A lock that survives fork: held by a thread that the child does not have, it counts as free there.
class Mutex {
 public:
  void lock() {
    uint32_t free = 0;
    if (!holder_.compare_exchange_strong(free, process_generation(), std::memory_order_acquire)) wait();
  }
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  void wait();

  std::atomic<uint32_t> holder_{0};  // the holder's process generation
};

class Lock {
 public:
  explicit Lock(Mutex& mutex) : mutex_(&mutex) {
    mutex.lock();
    ++locks_held;
  }
  Lock(Lock&& other) noexcept : mutex_(other.mutex_) { other.mutex_ = nullptr; }
  ~Lock() {
    if (!mutex_) return;
    --locks_held;
    mutex_->unlock();
  }

 private:
  Mutex* mutex_;
};

// One T per process, made on first use and never destroyed. The child of a fork abandons its parent's and starts anew,
// since threads that it does not have may have been using it.
template <class T>
T& per_process() {
  struct Slot {
    uint32_t generation;
    T value;
  };
  static constinit std::atomic<Slot*> current{nullptr};
  Slot* slot = current.load(std::memory_order_acquire);
  if (slot && slot->generation == process_generation()) return slot->value;
  Slot* fresh = new Slot{process_generation(), {}};
  if (current.compare_exchange_strong(slot, fresh)) return fresh->value;
  delete fresh;
  return slot->value;
}

}  // namespace ef
