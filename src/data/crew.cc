#include "data/crew.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace ef::data {
namespace {

// In nanoseconds. An element that is made on another core costs its cache misses, and a chunk costs a wake-up.
constexpr int64_t kCheapElement = 5'000, kCheapChunk = 40'000, kChunkTime = 500'000, kWorthAThread = 500'000;
constexpr int64_t kLargestChunk = 64, kSpareChunks = 3;

int64_t largest_chunk_within(const Crew::Limits& limits) {
  if (limits.may_block) return 1;
  return limits.elements == kAutotune ? kLargestChunk : std::clamp<int64_t>(limits.elements / 2, 1, kLargestChunk);
}

}  // namespace

void Gauge::record(int64_t nanos, int64_t elements) {
  int64_t excess = std::clamp<int64_t>(excess_ + nanos - cheap_ * elements, 0, memory_);
  excess_.store(excess, std::memory_order_relaxed);
  nanos_each_.store(nanos / elements, std::memory_order_relaxed);
  if (excess == 0 || excess >= kWorthAThread) slow_.store(excess > 0, std::memory_order_relaxed);
}

// A consumer may take many elements between its pauses, so those are long remembered. It is presumed slow at first.
Crew::Crew(const Limits& limits)
    : limits(limits),
      largest_chunk(largest_chunk_within(limits)),
      making(std::max(kCheapElement, kCheapChunk / largest_chunk), 2 * kWorthAThread),
      consuming(kCheapChunk / largest_chunk, 100 * kWorthAThread) {
  if (limits.presumed_slow) making.record(kWorthAThread + kCheapChunk, 1);
  consuming.record(kWorthAThread + kCheapChunk, 1);
}

int64_t Crew::chunk_size() const {
  constexpr int64_t kChunkBytes = 512 << 10;  // so that it is still in cache when it is used
  int64_t fitting = std::min(kChunkTime / (making.nanos_each() + 1), kChunkBytes / (bytes_each + 1));
  return std::clamp<int64_t>(fitting, 1, largest_chunk);
}

int64_t Crew::most_chunks() const {
  return limits.elements == kAutotune ? limits.threads_each + kSpareChunks : limits.elements / chunk_size();
}

void Crew::begin_turn() {
  std::unique_lock lock(mutex_);
  turn_ended_.wait(lock, [&] { return working_ < limits.working; });
  ++working_;
}

void Crew::end_turn() {
  std::lock_guard lock(mutex_);
  --working_;
  turn_ended_.notify_one();
}

int64_t parallelism(const Dataset& dataset, const Input& calls) {
  return dataset.number(calls) == kAutotune ? thread_count() : std::min(dataset.at_least(1, calls), Crew::kMaxThreads);
}

}  // namespace ef::data
