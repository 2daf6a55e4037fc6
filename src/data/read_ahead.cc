#include "data/read_ahead.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <thread>

#include "core/thread_pool.h"
#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

// In nanoseconds. An element that is made on another core costs its cache misses, and a chunk costs a wake-up.
constexpr int64_t kCheapElement = 5'000, kCheapChunk = 40'000, kChunkTime = 500'000, kWorthAThread = 500'000;
constexpr int64_t kLargestChunk = 64, kSpareChunks = 3;

int64_t nanos_now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

struct Outcome {
  Element element;
  std::exception_ptr error;
  bool last = false;  // there is no element, and there are no more
};

struct Chunk {
  std::vector<Outcome> outcomes;
  bool done = false;
};

// What a consumer shares with its threads. Dropping an element may need the host's lock, so none is dropped under
// `mutex`.
class Line final : public Object, Host {
 public:
  Line(Origin origin, IteratorPtr input, Ref<Crew> crew, Transform transform)
      : dataset_(Ref<const Dataset>::share(&origin.dataset)),
        pass_(Ref<Pass>::share(&origin.pass)),
        input(std::move(input)),
        crew(std::move(crew)),
        transform(std::move(transform)) {}

  // Starts as many threads as the crew allows.
  void hire() {
    std::lock_guard lock(mutex_);
    while (!exhausted_ && workers_ < crew->limits.threads_each) {
      if (++crew->threads > crew->limits.threads || !start_thread()) return void(--crew->threads);
      ++workers_;
    }
  }

  // False once the threads have all left, and nothing of theirs remains.
  bool take(std::vector<Outcome>& outcomes) {
    outcomes.clear();
    std::unique_lock lock = once([&] { return chunks_.empty() ? workers_ == 0 : chunks_.front().done; });
    if (chunks_.empty()) return false;
    outcomes = std::move(chunks_.front().outcomes);
    chunks_.pop_front();
    lock.unlock();
    wanted_.notify_one();
    return true;
  }

  // Calls `use` with all that has been made, while no thread touches `input`.
  void while_paused(FunctionRef<void(std::vector<Outcome>)> use) {
    auto pause = [&](bool paused) {
      std::lock_guard lock(mutex_);
      paused_ = paused;
      wanted_.notify_all();
    };
    pause(true);
    try {
      std::vector<Outcome> outcomes;
      once([&] { return std::ranges::all_of(chunks_, &Chunk::done); });
      for (const Chunk& chunk : chunks_) outcomes.insert(outcomes.end(), chunk.outcomes.begin(), chunk.outcomes.end());
      use(std::move(outcomes));
    } catch (...) {
      pause(false);
      throw;
    }
    pause(false);
  }

  void cancel() {
    std::lock_guard lock(mutex_);
    cancelled_ = true;
    wanted_.notify_all();
  }

 private:
  void before_long_work() override {}
  void check_interrupt() override {
    if (cancelled_) fail(Code::Cancelled, "the iterator was dropped");
  }

  // Waits on the consumer's thread, and gives the lock.
  std::unique_lock<std::mutex> once(FunctionRef<bool()> ready) {
    if (std::unique_lock lock(mutex_); ready()) return lock;
    for (ef::before_long_work();; ef::check_interrupt()) {
      std::unique_lock lock(mutex_);
      if (made_.wait_for(lock, std::chrono::milliseconds(20), ready)) return lock;
    }
  }

  bool start_thread() {
    sigset_t all, before;  // signals are for the host's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = true;
    try {
      std::thread([self = Ref<Line>::share(this)] { self->serve(); }).detach();
    } catch (const std::exception&) {
      started = false;  // the consumer does the work itself
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
  }

  void serve() {
    current_host = this;
    auto finished = [&] { return cancelled_ || exhausted_ || !crew->is_slow(); };
    std::unique_lock lock(mutex_);
    for (;;) {
      wanted_.wait(lock,
                   [&] { return finished() || (!pulling_ && !paused_ && std::ssize(chunks_) < crew->most_chunks()); });
      if (finished()) break;
      Chunk& chunk = chunks_.emplace_back();
      pulling_ = true;
      lock.unlock();
      fill(chunk.outcomes);
      lock.lock();
      chunk.done = true;
      made_.notify_one();
    }
    --workers_;
    --crew->threads;
    wanted_.notify_all();
    made_.notify_one();
    current_host = nullptr;
  }

  // Threads take turns at the input, and transform at the same time.
  void fill(std::vector<Outcome>& outcomes) {
    auto attempt = [&](Outcome& outcome, FunctionRef<bool()> step) {
      try {
        check_interrupt();
        outcome.last = !step();
      } catch (...) {
        outcome.error = std::current_exception();
      }
    };
    crew->turns.acquire();
    int64_t start = nanos_now(), size = crew->chunk_size();
    do {
      Outcome& outcome = outcomes.emplace_back();
      attempt(outcome, [&] { return input->next(outcome.element); });
    } while (std::ssize(outcomes) < size && !outcomes.back().last);
    {
      std::lock_guard lock(mutex_);
      pulling_ = false;
      exhausted_ = outcomes.back().last;
    }
    wanted_.notify_one();
    for (Outcome& outcome : outcomes) {
      if (transform && !outcome.last && !outcome.error) attempt(outcome, [&] { return transform(outcome.element); });
    }
    crew->record(nanos_now() - start, std::ssize(outcomes));
    crew->turns.release();
  }

  Ref<const Dataset> dataset_;  // `transform` points into these two
  Ref<Pass> pass_;

 public:
  const IteratorPtr input;
  const Ref<Crew> crew;
  const Transform transform;

 private:
  std::mutex mutex_;
  std::condition_variable wanted_, made_;
  std::deque<Chunk> chunks_;
  int64_t workers_ = 0;
  bool pulling_ = false, paused_ = false, exhausted_ = false;
  std::atomic<bool> cancelled_{false};
};

class ReadAhead final : public Iterator {
 public:
  ReadAhead(Origin origin, Ref<Line> line) : Iterator(origin), line_(std::move(line)) {
    if (!pass().restoring) share_if_slow();
  }
  ~ReadAhead() override {
    if (threaded_in_ == process_generation()) line_->cancel();
    if (is_forked()) line_.detach();  // its threads were the parent's, and may have left it in any state
  }

 private:
  bool advance(Element& element) override {
    if (taken_ == outcomes_.size() && !refill()) return make_here(element);
    Outcome& outcome = outcomes_[taken_++];
    if (outcome.error) std::rethrow_exception(outcome.error);
    element = std::move(outcome.element);
    return !outcome.last;
  }

  bool refill() {
    if (!threaded_in_) return false;
    check_not_forked();
    taken_ = 0;
    if (!line_->take(outcomes_)) return threaded_in_ = 0, false;
    share_if_slow();
    return true;
  }

  bool make_here(Element& element) {
    auto make = [&] { return line_->input->next(element) && (!line_->transform || line_->transform(element)); };
    if (untimed_++ % 16 != 0 && line_->crew->is_surely_fast()) return make();
    int64_t start = nanos_now();
    if (!make()) return false;
    line_->crew->record(nanos_now() - start, 1);
    share_if_slow();
    return true;
  }

  void share_if_slow() {
    if (!line_->crew->is_slow()) return;
    threaded_in_ = process_generation();
    line_->hire();
  }

  void transfer(State& state) override {
    check_not_forked();
    line_->while_paused([&](std::vector<Outcome> ahead) {
      ahead.insert(ahead.begin(), outcomes_.begin() + static_cast<int64_t>(taken_), outcomes_.end());
      state.list(ahead, [&](Outcome& outcome) {
        state.element(outcome.element);
        state.error(outcome.error);
        state.flag(outcome.last);
      });
      if (state.restoring()) outcomes_ = std::move(ahead);
      line_->input->checkpoint(state);
    });
  }

  bool is_forked() const { return threaded_in_ && threaded_in_ != process_generation(); }
  void check_not_forked() const {
    if (is_forked())
      fail(Code::FailedPrecondition, "this iterator's threads did not survive a fork. Make a new iterator.");
  }

  Ref<Line> line_;
  std::vector<Outcome> outcomes_;
  size_t taken_ = 0;
  uint32_t threaded_in_ = 0;  // the process generation in which threads may be at work, if any
  uint8_t untimed_ = 0;
};

}  // namespace

Crew::Crew(const Limits& limits) : limits(limits), turns(std::min(limits.working, kMaxThreads)) {
  int64_t room = limits.elements == kAutotune ? kLargestChunk : limits.elements / 2;
  largest_chunk_ = limits.chunked ? std::clamp<int64_t>(room, 1, kLargestChunk) : 1;
  cheap_nanos_ = std::max(kCheapElement, kCheapChunk / largest_chunk_);
}

// Threads may overwrite each other's updates, which only blurs an estimate.
void Crew::record(int64_t nanos, int64_t elements) {
  int64_t excess = std::clamp<int64_t>(excess_ + nanos - cheap_nanos_ * elements, 0, 2 * kWorthAThread);
  excess_.store(excess, std::memory_order_relaxed);
  nanos_each_.store(nanos / elements, std::memory_order_relaxed);
  if (excess == 0 || excess > kWorthAThread) slow_.store(excess > 0, std::memory_order_relaxed);
}

int64_t Crew::chunk_size() const { return std::clamp<int64_t>(kChunkTime / (nanos_each_ + 1), 1, largest_chunk_); }

int64_t Crew::most_chunks() const {
  return limits.elements == kAutotune ? limits.threads_each + kSpareChunks : limits.elements / chunk_size();
}

IteratorPtr read_ahead(Origin origin, IteratorPtr input, Ref<Crew> crew, Transform transform) {
  return std::make_unique<ReadAhead>(origin,
                                     make<Line>(origin, std::move(input), std::move(crew), std::move(transform)));
}

int64_t parallelism(const Dataset& dataset, const Input& calls) {
  return dataset.number(calls) == kAutotune ? thread_count() : std::min(dataset.at_least(1, calls), Crew::kMaxThreads);
}

}  // namespace ef::data
