#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "core/error.h"
#include "core/host.h"
#include "core/machine.h"
#include "core/mutex.h"

namespace ef {
namespace {

constexpr int kMaxThreads = 256;
constexpr int64_t kPiecesPerThread = 8;
constexpr double kCostBetweenInterrupts = 5e7;              // some tens of milliseconds
constexpr auto kSpinTime = std::chrono::microseconds(200);  // bridges the gap between one op and the next

constinit std::atomic<int> chosen_threads{0};

// Each thread starts on its own stretch of the pieces, so that from op to op it meets data that is in its own cache.
// It then helps with the others' stretches, so a thread that is asleep or descheduled delays nothing.
struct Job {
  struct alignas(64) Stretch {
    std::atomic<int64_t> next;
  };

  void work(int thread) {
    for (int turn = 0; turn < threads; ++turn) {
      int owner = (thread + turn) % threads;
      for (int64_t piece; (piece = stretches[owner].next++) < first_piece(owner + 1);) run(piece);
    }
  }
  void run(int64_t piece) {
    if (failed) return;
    try {
      check_interrupt();
      task(first_item(piece), first_item(piece + 1));
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
  int64_t first_piece(int thread) const { return pieces * thread / threads; }
  int64_t first_item(int64_t piece) const { return count / pieces * piece + std::min(piece, count % pieces); }

  RangeTask task;
  int64_t count, pieces;
  int threads;
  Stretch* stretches;
  std::atomic<bool> failed{false};
  std::exception_ptr error{};
};

class Pool {
 public:
  // Serves one job at a time. False if it is busy: the cores are in use, so the caller may as well work alone.
  bool try_run(RangeTask task, int64_t count, int64_t pieces, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    Job job{task, count, pieces, threads, stretches_};
    for (int thread = 0; thread < threads; ++thread) stretches_[thread].next = job.first_piece(thread);
    job_ = &job;
    ++jobs_posted_;
    if (sleepers_ > 0) {
      std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
    job.work(0);
    job_ = nullptr;
    for (int spins = 0; helpers_ > 0; ++spins) spins < 4096 ? relax() : std::this_thread::yield();
    busy_.store(false, std::memory_order_release);
    if (job.error) std::rethrow_exception(job.error);
    return true;
  }

 private:
  void hire(int wanted) {
    if (workers_ >= wanted) return;
    sigset_t all, before;  // signals are for the host's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; workers_ < wanted; ++workers_) std::thread(&Pool::serve, this, workers_ + 1).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads still finish the job
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void serve(int thread) {
    for (uint64_t seen = 0;;) {
      await_job(seen);
      seen = jobs_posted_;
      ++helpers_;
      if (Job* job = job_; job && thread < job->threads) job->work(thread);
      --helpers_;
    }
  }

  void await_job(uint64_t seen) {
    auto posted = [&] { return jobs_posted_ != seen; };
    for (auto end = std::chrono::steady_clock::now() + kSpinTime; std::chrono::steady_clock::now() < end;) {
      for (int spin = 0; spin < 64; ++spin, relax()) {
        if (posted()) return;
      }
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, posted);
    --sleepers_;
  }

  std::atomic<bool> busy_{false};
  int workers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  alignas(64) std::atomic<uint64_t> jobs_posted_{0};
  std::atomic<Job*> job_{nullptr};
  std::atomic<int> helpers_{0}, sleepers_{0};
  Job::Stretch stretches_[kMaxThreads];
};

}  // namespace

int thread_count() {
  static const int cores = std::min(usable_cores(), kMaxThreads);
  int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : cores;
}

void set_thread_count(int threads) {
  if (threads < 0 || threads > kMaxThreads) invalid("the thread count must be 0 to {}, not {}", kMaxThreads, threads);
  chosen_threads = threads;
}

void share_work(int64_t count, double total_cost, RangeTask task) {
  if (total_cost >= 4 * kWorthSharing) before_long_work();
  double most_pieces = std::min<double>(2 * total_cost / kWorthSharing, static_cast<double>(count));
  int threads = static_cast<int>(std::min<double>(thread_count(), most_pieces));
  auto pieces_to_interrupt = static_cast<int64_t>(std::min(total_cost / kCostBetweenInterrupts, most_pieces));
  int64_t pieces_to_balance = threads * static_cast<int64_t>(std::min<double>(most_pieces / threads, kPiecesPerThread));
  if (threads > 1 &&
      per_process<Pool>().try_run(task, count, std::max(pieces_to_interrupt, pieces_to_balance), threads))
    return;
  Job::Stretch all{0};
  Job alone{task, count, std::max<int64_t>(pieces_to_interrupt, 1), 1, &all};
  alone.work(0);
  if (alone.error) std::rethrow_exception(alone.error);
}

}  // namespace ef
