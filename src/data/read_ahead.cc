#include "data/read_ahead.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <thread>

#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

int64_t nanos_now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

struct AllThreads {
  std::atomic<bool> dismissed{false};
  std::atomic<int64_t> active{0};  // those that are not waiting for room
};

bool dismissed() { return per_process<AllThreads>().dismissed; }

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
    while (!exhausted_ && !dismissed() && workers_ < crew->limits.threads_each) {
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
    if (cancelled_ || dismissed()) fail(Code::Cancelled, "the iterator was dropped, or the program is ending");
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
      std::thread([self = Ref<Line>::share(this)]() mutable {
        ++per_process<AllThreads>().active;
        self->serve();
        self = {};
        --per_process<AllThreads>().active;
      }).detach();
    } catch (const std::exception&) {
      started = false;  // the consumer does the work itself
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
  }

  void serve() {
    current_host = this;
    std::unique_lock lock(mutex_);
    for (bool finished = false;;) {
      --per_process<AllThreads>().active;
      wanted_.wait(lock, [&] {
        finished = cancelled_ || exhausted_ || dismissed() || !crew->is_wanted();
        return finished || (!pulling_ && !paused_ && std::ssize(chunks_) < crew->most_chunks());
      });
      ++per_process<AllThreads>().active;
      if (finished) break;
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
      if (outcome.last || outcome.error) outcome.element.clear();
    };
    crew->begin_turn();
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
    crew->making.record(nanos_now() - start, std::ssize(outcomes));
    crew->bytes_each = bytes_in(outcomes[0].element);
    crew->end_turn();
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
    if (!pass().restoring) share_if_wanted();
  }
  ~ReadAhead() override {
    if (threaded_in_ == process_generation()) line_->cancel();
    if (is_forked()) line_.detach();  // its threads were the parent's, and may have left it in any state
  }

 private:
  bool advance(Element& element) override {
    if (taken_ == std::ssize(outcomes_) && !refill()) return make_here(element);
    Outcome& outcome = outcomes_[taken_++];
    if (outcome.error) std::rethrow_exception(outcome.error);
    element = std::move(outcome.element);
    return !outcome.last;
  }

  bool refill() {
    if (!threaded_in_) return false;
    check_not_forked();
    note_return(std::exchange(taken_, 0));
    if (!line_->take(outcomes_)) return threaded_in_ = 0, false;
    share_if_wanted();
    left_at_ = nanos_now();
    return true;
  }

  bool make_here(Element& element) {
    auto make = [&] { return line_->input->next(element) && (!line_->transform || line_->transform(element)); };
    if (untimed_++ % 16 != 0 && line_->crew->making.is_surely_fast()) return left_at_ = 0, make();
    int64_t start = note_return(1);
    if (!make()) return false;
    line_->crew->making.record(nanos_now() - start, 1);
    share_if_wanted();
    left_at_ = nanos_now();
    return true;
  }

  // The consumer is back for more, having used this many elements. Gives the time.
  int64_t note_return(int64_t used) {
    int64_t now = nanos_now();
    if (left_at_ != 0) line_->crew->consuming.record(now - std::exchange(left_at_, 0), std::max<int64_t>(used, 1));
    return now;
  }

  void share_if_wanted() {
    if (!line_->crew->is_wanted()) return;
    threaded_in_ = process_generation();
    line_->hire();
  }

  void transfer(State& state) override {
    check_not_forked();
    line_->while_paused([&](std::vector<Outcome> ahead) {
      ahead.insert(ahead.begin(), outcomes_.begin() + taken_, outcomes_.end());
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
  int64_t taken_ = 0;
  int64_t left_at_ = 0;       // when the consumer was last given elements, if that was timed
  uint32_t threaded_in_ = 0;  // the process generation in which threads may be at work, if any
  uint8_t untimed_ = 0;
};

}  // namespace

IteratorPtr read_ahead(Origin origin, IteratorPtr input, Ref<Crew> crew, Transform transform) {
  return std::make_unique<ReadAhead>(origin,
                                     make<Line>(origin, std::move(input), std::move(crew), std::move(transform)));
}

void dismiss_threads() {
  constexpr int64_t kPatience = 2'000'000'000;  // a generator may be waiting for what will never come
  auto& all = per_process<AllThreads>();
  all.dismissed = true;
  for (int64_t start = nanos_now(); all.active > 0 && nanos_now() - start < kPatience; check_interrupt()) {
    before_long_work();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace ef::data
