// Transformations that pass on some of their input's elements, unchanged.
#include <algorithm>
#include <cstdio>
#include <unordered_set>

#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

// The elements whose numbers are `first`, `first + step` and so on, up to `most` of them.
class Striding final : public Stage {
 public:
  Striding(Origin origin, int64_t first, int64_t step, int64_t most)
      : Stage(origin), to_skip_(first), step_(step), left_(most) {}

 private:
  bool advance(Element& element) override {
    if (left_ == 0) return false;
    // As in TensorFlow, an error among the skipped elements starts the count again.
    for (int64_t skipped = 0; skipped < to_skip_; ++skipped) {
      if (!input_->next(element)) return false;
    }
    to_skip_ = 0;
    if (!input_->next(element)) return false;
    to_skip_ = step_ - 1;
    --left_;
    return true;
  }
  void transfer(State& state) override {
    state.number(to_skip_, 0, INT64_MAX);
    state.number(left_, 0, INT64_MAX);
    Stage::transfer(state);
  }

  int64_t to_skip_, step_, left_;
};

struct Counted : Transformation {
  Scalar count{this, "count"};
  Metadata metadata{this};

  // A negative count stands for all.
  int64_t limit(const Dataset& d) const { return d.number(count) < 0 ? INT64_MAX : d.number(count); }
};

struct TakeDataset final : Counted {
  void prepare(Dataset& d) const override {
    int64_t all = d.source().cardinality, most = d.number(count);
    d.cardinality = all == kUncounted || most < 0 ? all : all == kInfinite ? most : std::min(all, most);
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Striding>(o, 0, 1, limit(o.dataset)); }
};
EF_OP(TakeDataset);

struct SkipDataset final : Counted {
  void prepare(Dataset& d) const override {
    int64_t all = d.source().cardinality;
    d.cardinality = all < 0 ? all : std::max<int64_t>(all - limit(d), 0);
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Striding>(o, limit(o.dataset), 1, o.dataset.number(count) < 0 ? 0 : INT64_MAX);
  }
};
EF_OP(SkipDataset);

struct ShardDataset final : Transformation {
  Scalar num_shards{this, "num_shards"}, index{this, "index"};
  Attr<bool> require_non_empty{this, "require_non_empty", false};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    int64_t all = d.source().cardinality, shards = d.at_least(1, num_shards), which = d.at_least(0, index);
    if (which >= shards) d.fail(index, "is {}, but must be less than num_shards, which is {}", which, shards);
    if (d[require_non_empty]) fail(Code::Unimplemented, "evenflow lacks require_non_empty");
    d.cardinality = all < 0 ? all : all / shards + (which < all % shards);
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Striding>(o, o.dataset.number(index), o.dataset.number(num_shards), INT64_MAX);
  }
};
EF_OP(ShardDataset);

class Filtering final : public Stage {
 public:
  Filtering(Origin origin, Bound predicate, bool stops) : Stage(origin), predicate_(predicate), stops_(stops) {}

 private:
  bool advance(Element& element) override {
    while (input_->next(element)) {
      if (*sole_scalar(predicate_(element), DType::Bool, "the predicate's result").data<bool>()) return true;
      if (stops_) break;
    }
    return false;
  }

  Bound predicate_;
  bool stops_;
};

struct Filter final : Transformation {
  explicit Filter(bool stops) : stops(stops) {}

  FunctionArg predicate{this, "predicate"};
  Metadata metadata{this};
  bool stops;  // at the first element that fails

  IteratorPtr iterate(Origin o) const override { return std::make_unique<Filtering>(o, Bound(o, predicate), stops); }
};
EF_OP_AS(FilterDataset, Filter(false));
EF_OP_AS(TakeWhileDataset, Filter(true));

class Deduplicating final : public Stage {
 public:
  using Stage::Stage;

 private:
  bool advance(Element& element) override {
    while (input_->next(element)) {
      State key;
      key.element(element);
      if (seen_.insert(std::move(key.written)).second) return true;
    }
    return false;
  }
  void transfer(State& state) override {
    std::vector<std::string> keys(seen_.begin(), seen_.end());
    state.list(keys, [&](std::string& key) { state.text(key); });
    seen_.insert(keys.begin(), keys.end());
    Stage::transfer(state);
  }

  std::unordered_set<std::string> seen_;
};

struct UniqueDataset final : Transformation {
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    if (d[signature.types].size() != 1 || !(kIndex | kString).has(d[signature.types][0]))
      d.fail(signature.types, "must be one of {}", kIndex | kString);
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Deduplicating>(o); }
};
EF_OP(UniqueDataset);

class Ignoring final : public Stage {
 public:
  Ignoring(Origin origin, bool warns) : Stage(origin), warns_(warns) {}

 private:
  bool advance(Element& element) override {
    for (;; check_interrupt()) {
      try {
        return input_->next(element);
      } catch (const Error& error) {
        if (error.code == Code::Cancelled) throw;
        if (warns_) std::fputs(format("Ignoring an error in a dataset: {}\n", error.message).c_str(), stderr);
      }
    }
  }

  bool warns_;
};

struct IgnoreErrorsDataset final : Transformation {
  Attr<bool> log_warning{this, "log_warning", false};

  IteratorPtr iterate(Origin o) const override { return std::make_unique<Ignoring>(o, o.dataset[log_warning]); }
};
EF_OP(IgnoreErrorsDataset);

class Asserting final : public Stage {
 public:
  using Stage::Stage;

 private:
  bool advance(Element& element) override {
    int64_t promised = dataset().cardinality;
    bool more = input_->next(element);
    seen_ += more;
    if (promised == kUncounted || (more ? promised == kInfinite || seen_ <= promised : seen_ == promised)) return more;
    if (std::exchange(failed_, true)) return more;
    fail(Code::FailedPrecondition, "Input dataset was expected to contain {} elements but contained {} {} elements.",
         promised == kInfinite ? "an infinite number of" : std::to_string(promised), more ? "at least" : "only", seen_);
  }
  void transfer(State& state) override {
    state.number(seen_);
    state.flag(failed_);
    Stage::transfer(state);
  }

  int64_t seen_ = 0;
  bool failed_ = false;
};

struct AssertCardinalityDataset final : Transformation {
  Scalar cardinality{this, "cardinality"};

  void prepare(Dataset& d) const override { d.cardinality = d.at_least(kUncounted, cardinality); }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Asserting>(o); }
};
EF_OP(AssertCardinalityDataset);

// Saved models hold it. Options only tune TensorFlow's own runtime.
struct OptionsDataset final : Transformation {
  Attr<std::string> serialized_options{this, "serialized_options"};
  Metadata metadata{this};

  void prepare(Dataset& d) const override { d.cardinality = d.source().cardinality; }
  IteratorPtr iterate(Origin o) const override { return o.dataset.source().iterate(o.pass); }
};
EF_OP(OptionsDataset);

}  // namespace
}  // namespace ef::data
