#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numeric>
#include <thread>

#include "cli/commands.h"
#include "cli/json.h"
#include "core/thread_pool.h"
#include "io/file.h"
#include "plan/observer.h"

namespace ef::cli {
namespace {

constexpr size_t kMostRuns = 10'000'000, kMostEvents = 200'000;

struct StepTime {
  std::string node;
  std::string op;
  int64_t calls = 0;
  double seconds = 0;  // without those of the steps inside it
};

// Times the steps that this thread runs while it lives.
class Profile final : StepObserver {
 public:
  Profile() { step_observer = this; }
  Profile(const Profile&) = delete;
  ~Profile() { step_observer = nullptr; }

  std::vector<StepTime> slowest_first() const {
    std::vector<StepTime> steps;
    steps.reserve(steps_.size());
    for (const auto& [key, step] : steps_) steps.push_back(step);
    std::ranges::sort(steps, std::greater(), &StepTime::seconds);
    return steps;
  }

  // In Chrome's trace event format, whose times are microseconds.
  std::string trace() const {
    return json_object(
        {{"traceEvents", json_array(events_, [&](const Event& event) {
            return format(R"({{"name": {}, "cat": {}, "ph": "X", "pid": 1, "tid": 1, "ts": {:.3f}, "dur": {:.3f}}})",
                          to_json(event.step->node), to_json(event.step->op), (event.start - start_) * 1e6,
                          event.seconds * 1e6);
          })}});
  }

  bool tracing = true;

 private:
  struct Event {
    const StepTime* step;
    double start, seconds;
  };

  void observe(const Op& op, std::string_view node, FunctionRef<void()> run_step) override {
    if (std::this_thread::get_id() != thread_) return run_step();
    double outer = std::exchange(inside_, 0), start = seconds_now();
    run_step();
    double seconds = seconds_now() - start;
    StepTime& step = steps_[node.data()];
    if (step.calls++ == 0) step.node = node, step.op = op.name;
    step.seconds += seconds - inside_;
    if (tracing && events_.size() < kMostEvents) events_.push_back({&step, start, seconds});
    inside_ = outer + seconds_now() - start;
  }

  const std::thread::id thread_ = std::this_thread::get_id();
  const double start_ = seconds_now();
  double inside_ = 0;
  std::unordered_map<const char*, StepTime> steps_;  // by where the plan keeps the name, since names repeat
  std::vector<Event> events_;
};

double seconds_for(const BoundCall& call) {
  double start = seconds_now();
  call();
  return seconds_now() - start;
}

// Sorted. With no number of runs, as many as fit the time.
std::vector<double> latencies(const BoundCall& call, size_t runs, double seconds) {
  std::vector<double> times;
  double end = seconds_now() + seconds;
  do {
    times.push_back(seconds_for(call));
  } while (runs > 0 ? times.size() < runs : seconds_now() < end && times.size() < kMostRuns);
  std::ranges::sort(times);
  return times;
}

// getrusage would count the process that this one was started from.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kilobytes;
  return kilobytes * 1024 / 1e6;
}

std::string number(double value) { return format("{:.4f}", value); }

}  // namespace

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void bench(const Model& model, const Options& options, double load_seconds) {
  BoundCall call = prepare(model, model.interface(options.signature, options.fetches), options, true);
  double first = seconds_for(call);
  std::vector<double> times = latencies(call, options.runs, options.seconds);
  double count = static_cast<double>(times.size()), memory = peak_megabytes();
  auto percentile = [&](double share) {
    return number(1e3 * times[static_cast<size_t>(std::ceil(share * count)) - 1]);
  };
  JsonFields latency{
      {"min", number(1e3 * times[0])}, {"mean", number(1e3 * std::accumulate(times.begin(), times.end(), 0.0) / count)},
      {"p50", percentile(0.5)},        {"p90", percentile(0.9)},
      {"p99", percentile(0.99)},       {"max", percentile(1)}};

  // Timing the steps slows them, so it has runs of its own.
  Profile profile;
  size_t profiled = 1 + times.size() / 10;
  for (size_t i = 0; i < profiled; ++i, profile.tracing = false) call();
  if (!options.trace.empty()) io::replace_file(options.trace, profile.trace() + "\n");
  std::vector<StepTime> steps = profile.slowest_first();
  double total = 0;
  for (const StepTime& step : steps) total += step.seconds;
  auto milliseconds = [&](const StepTime& step) { return number(1e3 * step.seconds / static_cast<double>(profiled)); };

  if (options.json) {
    auto step_to_json = [&](const StepTime& step) {
      return json_object({{"node", to_json(step.node)},
                          {"op", to_json(step.op)},
                          {"calls", std::to_string(step.calls / profiled)},
                          {"ms", milliseconds(step)}});
    };
    return print(json_object({{"load_ms", number(1e3 * load_seconds)},
                              {"first_run_ms", number(1e3 * first)},
                              {"runs", std::to_string(times.size())},
                              {"threads", std::to_string(thread_count())},
                              {"latency_ms", json_object(latency)},
                              {"peak_memory_mb", number(memory)},
                              {"steps", json_array(steps, step_to_json)}}) +
                 "\n");
  }
  std::string text = format("load:        {:.2f} ms\nfirst run:   {:.2f} ms, with planning\npeak memory: {:.1f} MB\n",
                            1e3 * load_seconds, 1e3 * first, memory);
  text += format("latency in ms, over {} runs on {} threads:\n", times.size(), thread_count());
  for (const auto& [name, value] : latency) text += format("  {} {}", name, value);
  text += format("\n\n{:>10} {:>6} {:>7}  {:24} node\n", "ms", "share", "calls", "op");
  for (const StepTime& step : std::span(steps).first(std::min<size_t>(steps.size(), options.steps))) {
    text += format("{:>10} {:>5.1f}% {:>7}  {:24} {}\n", milliseconds(step), 100 * step.seconds / total,
                   step.calls / profiled, step.op, step.node);
  }
  print(text);
}

}  // namespace ef::cli
