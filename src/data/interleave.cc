// Transformations that make a dataset of each element, and mix the elements of those.
#include <algorithm>
#include <deque>

#include "core/machine.h"
#include "data/pass.h"
#include "data/read_ahead.h"
#include "data/state.h"

namespace ef::data {
namespace {

// Takes `block` elements from each of `cycle` open datasets in turn. With a crew, each is read ahead, and if that is
// slow, so are those that come next. The order is the same either way.
class Interleaving final : public Stage {
 public:
  Interleaving(Origin origin, Bound expand, int64_t cycle, int64_t block, Ref<Crew> crew = {})
      : Stage(origin), expand_(expand), cycle_(cycle), block_(block), crew_(std::move(crew)) {}

 private:
  struct Branch {
    Element argument;
    Ref<const Dataset> dataset;
    IteratorPtr iterator;
    std::exception_ptr error;  // from opening it early
  };

  bool advance(Element& element) override {
    for (;;) {
      if (turn_ == std::ssize(branches_)) branches_.emplace_back();
      Branch& branch = branches_[turn_];
      if (branch.iterator) {
        if (crew_ && crew_->is_wanted()) open_early();
        if (take_from(branch, element)) return true;
        branch = {};
        --open_;
        next_turn();
      } else if (take_upcoming(branch)) {
        ++open_;
      } else if (open_ == 0) {
        return false;
      } else {
        next_turn();
      }
    }
  }

  // As in TensorFlow, an error counts toward the block only if branches are read in parallel.
  bool take_from(Branch& branch, Element& element) try {
    if (!branch.iterator->next(element)) return false;
    if (++taken_ == block_) next_turn();
    return true;
  } catch (const Error&) {
    if (crew_ && ++taken_ == block_) next_turn();
    throw;
  }

  void next_turn() {
    taken_ = 0;
    ++turn_;
    // Once the input has ended, the places that were never filled are passed over.
    if (turn_ == cycle_ || (turn_ == std::ssize(branches_) && input_ended_ && upcoming_.empty())) turn_ = 0;
  }

  bool take_upcoming(Branch& branch) {
    if (upcoming_.empty() && !open_next()) return false;
    branch = std::move(upcoming_.front());
    upcoming_.pop_front();
    if (branch.error) std::rethrow_exception(std::exchange(branch, {}).error);
    return true;
  }

  void open_early() {
    while (open_ + std::ssize(upcoming_) < crew_->limits.threads && open_next()) {
    }
  }

  bool open_next() {
    Branch branch;
    try {
      input_ended_ = !input_->next(branch.argument);
      if (input_ended_) return false;
      open(branch);
    } catch (const Error&) {
      branch = {.error = std::current_exception()};
    }
    upcoming_.push_back(std::move(branch));
    return true;
  }

  void open(Branch& branch) {
    branch.dataset = expand_.dataset(branch.argument);
    branch.iterator = branch.dataset->iterate(pass());
    if (crew_) branch.iterator = read_ahead({*branch.dataset, pass()}, std::move(branch.iterator), crew_);
  }

  void transfer(State& state) override {
    auto transfer_branch = [&](Branch& branch) {
      bool is_open = branch.iterator != nullptr;
      state.error(branch.error);
      state.flag(is_open);
      if (!is_open) return;
      state.element(branch.argument);
      if (state.restoring()) open(branch);
      state.pipeline(*branch.dataset);
      branch.iterator->checkpoint(state);
    };
    state.list(branches_, transfer_branch);
    state.list(upcoming_, transfer_branch);
    std::erase_if(upcoming_, [](const Branch& branch) { return !branch.iterator && !branch.error; });
    int64_t places = std::ssize(branches_);
    state.number(places, 0, cycle_);
    open_ = std::ranges::count_if(branches_, [](const Branch& branch) { return branch.iterator != nullptr; });
    state.number(turn_, 0, std::min(cycle_ - 1, std::ssize(branches_)));
    state.number(taken_, 0, block_ - 1);
    Stage::transfer(state);
  }

  Bound expand_;
  int64_t cycle_, block_, turn_ = 0, taken_ = 0, open_ = 0;
  bool input_ended_ = false;
  Ref<Crew> crew_;
  std::deque<Branch> branches_, upcoming_;
};

struct Expansion : Transformation {
  FunctionArg f{this, "f"};
  Metadata metadata{this};
};

struct FlatMapDataset final : Expansion {
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Interleaving>(o, Bound(o, f), 1, 1); }
};
EF_OP(FlatMapDataset);

struct InterleaveDataset : Expansion {
  Scalar cycle_length{this, "cycle_length"}, block_length{this, "block_length"};

  void prepare(Dataset& d) const override {
    if (d.number(cycle_length) != kAutotune) d.at_least(1, cycle_length);
    d.at_least(1, block_length);
  }
  int64_t cycle(const Dataset& d, int64_t automatic) const {
    return d.number(cycle_length) == kAutotune ? automatic : d.number(cycle_length);
  }
  IteratorPtr iterate(Origin o) const override {
    const Dataset& d = o.dataset;
    return std::make_unique<Interleaving>(o, Bound(o, f), cycle(d, usable_cores()), d.number(block_length));
  }
};
EF_OP(InterleaveDataset);

struct ParallelInterleaveDatasetV4 final : InterleaveDataset {
  Scalar buffer_output_elements{this, "buffer_output_elements"},
      prefetch_input_elements{this, "prefetch_input_elements"};
  Scalar num_parallel_calls{this, "num_parallel_calls"};
  Attr<std::string> deterministic{this, "deterministic", "default"};

  void prepare(Dataset& d) const override {
    parallelism(d, num_parallel_calls);
    InterleaveDataset::prepare(d);
  }
  IteratorPtr iterate(Origin o) const override {
    const Dataset& d = o.dataset;
    constexpr int64_t kThreadsPerPlace = 3;  // for the branch that has it, and the two that will
    bool tuned = d.number(num_parallel_calls) == kAutotune;
    int64_t calls = parallelism(d, num_parallel_calls);
    int64_t width =
        cycle(d, tuned ? ceil_div(usable_cores(), kThreadsPerPlace) : std::min<int64_t>(calls, usable_cores()));
    int64_t threads = kThreadsPerPlace * std::min(width, Crew::kMaxThreads / kThreadsPerPlace);
    // Left to choose, each branch may work at once: branches mostly wait for files.
    auto crew =
        make<Crew>(Crew::Limits{.threads = threads, .working = tuned ? threads : calls, .may_block = d.calls_host});
    return std::make_unique<Interleaving>(o, Bound(o, f), width, d.number(block_length), std::move(crew));
  }
};
EF_OP(ParallelInterleaveDatasetV4);

}  // namespace
}  // namespace ef::data
