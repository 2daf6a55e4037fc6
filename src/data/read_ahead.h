// Producing elements on other threads, ahead of the consumer and in order.
//
// Handing an element over costs more than making a cheap one, so the work is timed, and stays on the consumer's thread
// until it proves slow. Threads are never joined, since they may be waiting for the host's lock: each shares ownership
// of what it uses, and stops at its next check for interrupts.
#pragma once

#include <functional>
#include <semaphore>

#include "data/dataset.h"

namespace ef::data {

// The threads that one or several iterators may use, and what is known of the cost of their elements.
class Crew final : public Object {
 public:
  struct Limits {
    int64_t threads = 1;           // in all
    int64_t threads_each = 1;      // for one iterator
    int64_t working = threads;     // at one time
    int64_t elements = kAutotune;  // ahead of the consumer
    bool chunked = true;           // false if making an element may block, and so delay those before it
  };
  static constexpr int64_t kMaxThreads = 256;

  explicit Crew(const Limits& limits);

  void record(int64_t nanos, int64_t elements);
  bool is_slow() const { return slow_.load(std::memory_order_relaxed); }
  bool is_surely_fast() const { return excess_.load(std::memory_order_relaxed) == 0; }
  int64_t chunk_size() const;
  int64_t most_chunks() const;

  const Limits limits;
  std::atomic<int64_t> threads{0};
  std::counting_semaphore<kMaxThreads> turns;

 private:
  int64_t largest_chunk_, cheap_nanos_;
  std::atomic<int64_t> excess_{0};  // recent time beyond `cheap_nanos_` an element
  std::atomic<int64_t> nanos_each_{0};
  std::atomic<bool> slow_{false};
};

// Changes an element in place, on any thread. False ends the sequence.
using Transform = std::function<bool(Element&)>;

// The elements of `input`, each put through `transform` if there is one.
IteratorPtr read_ahead(Origin origin, IteratorPtr input, Ref<Crew> crew, Transform transform = {});

// A positive count, where kAutotune stands for the number of threads.
int64_t parallelism(const Dataset& dataset, const Input& calls);

}  // namespace ef::data
