// Where calls on different threads meet, by name.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "core/host.h"
#include "ops/site.h"

namespace ef {

using Clock = std::chrono::steady_clock;

inline Clock::time_point after_micros(int64_t micros) {
  constexpr int64_t kCentury = int64_t{100} * 365 * 24 * 3600 * 1000000;
  return Clock::now() + std::chrono::microseconds(std::clamp<int64_t>(micros, 0, kCentury));
}

// Holds the lock on the State that an op's container and shared_name select. The host's lock is let go first.
template <class State>
class Rendezvous {
 public:
  Rendezvous(const Site& site, const std::string& container, const std::string& shared_name) {
    before_long_work();
    auto& places = per_process<Places>();
    {
      std::lock_guard lock(places.mutex);
      std::string_view own_name = site.name.empty() ? site.op.name : site.name;
      place_ = &places.by_name[{container, shared_name.empty() ? std::string(own_name) : shared_name}];
    }
    lock_ = std::unique_lock(place_->mutex);
  }

  State* operator->() const { return &place_->state; }
  void notify() const { place_->changed.notify_all(); }

  // False if the deadline passes first.
  template <class Ready>
  bool wait_until(Clock::time_point deadline, Ready ready) {
    constexpr auto kSlice = std::chrono::milliseconds(50);
    while (!place_->changed.wait_until(lock_, std::min(deadline, Clock::now() + kSlice), ready)) {
      if (Clock::now() >= deadline) return false;
      unlocked([] { check_interrupt(); });
    }
    return true;
  }

  // The lock is held again afterwards, even if `work` throws.
  void unlocked(FunctionRef<void()> work) {
    lock_.unlock();
    try {
      work();
    } catch (...) {
      lock_.lock();
      throw;
    }
    lock_.lock();
  }

 private:
  struct Place {
    std::mutex mutex;
    std::condition_variable changed;
    State state;
  };
  struct Places {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, Place> by_name;
  };

  Place* place_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace ef
