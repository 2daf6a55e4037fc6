// Deciding whether, and in what pieces, elements are made on other threads.
#pragma once

#include <condition_variable>
#include <mutex>

#include "data/dataset.h"

namespace ef::data {

// Whether some repeated work takes long enough to be worth a thread. Threads may overwrite each other's updates, which
// only blurs the estimate.
class Gauge {
 public:
  // In nanoseconds. Time beyond `cheap` for an element is remembered, up to `memory`.
  Gauge(int64_t cheap, int64_t memory) : cheap_(cheap), memory_(memory) {}

  void record(int64_t nanos, int64_t elements);
  bool is_slow() const { return slow_.load(std::memory_order_relaxed); }
  bool is_surely_fast() const { return excess_.load(std::memory_order_relaxed) == 0; }
  int64_t nanos_each() const { return nanos_each_.load(std::memory_order_relaxed); }

 private:
  int64_t cheap_, memory_;
  std::atomic<int64_t> excess_{0}, nanos_each_{0};
  std::atomic<bool> slow_{false};
};

// The threads that one or several iterators may use, and what is known of the cost of their elements.
class Crew final : public Object {
 public:
  struct Limits {
    int64_t threads = 1;           // in all
    int64_t threads_each = 1;      // for one iterator
    int64_t working = threads;     // at one time
    int64_t elements = kAutotune;  // ahead of the consumer
    bool may_block = false;        // an element could then delay those before it, so each is handed over singly
    bool presumed_slow = may_block;
  };
  static constexpr int64_t kMaxThreads = 256;

  explicit Crew(const Limits& limits);

  // A lone thread gains only what the consumer does meanwhile.
  bool is_wanted() const { return making.is_slow() && (limits.threads > 1 || consuming.is_slow()); }
  int64_t chunk_size() const;
  int64_t most_chunks() const;
  // Waits until fewer than `limits.working` threads are at work.
  void begin_turn();
  void end_turn();

  const Limits limits;
  const int64_t largest_chunk;
  Gauge making, consuming;
  std::atomic<int64_t> threads{0}, bytes_each{0};

 private:
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  int64_t working_ = 0;
};

// A positive count, where kAutotune stands for the number of threads.
int64_t parallelism(const Dataset& dataset, const Input& calls);

}  // namespace ef::data
