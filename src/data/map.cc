// Transformations that make one element of each, and prefetching.
#include "data/pass.h"
#include "data/read_ahead.h"
#include "data/state.h"

namespace ef::data {
namespace {

// To TensorFlow's older datasets, a function that raises OutOfRange means the end.
bool call_or_end(bool preserves_cardinality, FunctionRef<void()> call) try {
  call();
  return true;
} catch (Error& error) {
  if (error.code != Code::OutOfRange) throw;
  if (!preserves_cardinality) return false;
  error.code = Code::InvalidArgument;
  error.message = "Function invocation produced OutOfRangeError: " + error.message;
  throw;
}

class Mapping final : public Stage {
 public:
  Mapping(Origin origin, Transform transform) : Stage(origin), transform_(std::move(transform)) {}

 private:
  bool advance(Element& element) override { return input_->next(element) && transform_(element); }

  Transform transform_;
};

struct OneForOne : Transformation {
  Attr<bool> preserve_cardinality{this, "preserve_cardinality", false};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    if (d[preserve_cardinality]) d.cardinality = d.source().cardinality;
  }
};

struct MapOp : OneForOne {
  FunctionArg f{this, "f"};
  Attr<bool> use_inter_op_parallelism{this, "use_inter_op_parallelism", true};

  Transform transform(Origin o) const {
    return [call = Bound(o, f), preserves = o.dataset[preserve_cardinality]](Element& element) {
      return call_or_end(preserves, [&] { element = call(element); });
    };
  }
};

struct MapDataset final : MapOp {
  Attr<bool> force_synchronous{this, "force_synchronous", false};

  IteratorPtr iterate(Origin o) const override { return std::make_unique<Mapping>(o, transform(o)); }
};
EF_OP(MapDataset);

struct ParallelMapDatasetV2 final : MapOp {
  Scalar num_parallel_calls{this, "num_parallel_calls"};
  Attr<std::string> deterministic{this, "deterministic", "default"};
  Attr<bool> use_unbounded_threadpool{this, "use_unbounded_threadpool", false};

  void prepare(Dataset& d) const override {
    parallelism(d, num_parallel_calls);
    MapOp::prepare(d);
  }
  IteratorPtr iterate(Origin o) const override {
    int64_t calls = parallelism(o.dataset, num_parallel_calls);
    auto crew = make<Crew>(Crew::Limits{.threads = calls,
                                        .threads_each = calls,
                                        .may_block = o.dataset.source().calls_host,
                                        .presumed_slow = o.dataset.calls_host});
    return read_ahead(o, o.dataset.source().iterate(o.pass), std::move(crew), transform(o));
  }
};
EF_OP(ParallelMapDatasetV2);

struct PrefetchDataset final : Transformation {
  Scalar buffer_size{this, "buffer_size"};
  Attr<int64_t> slack_period{this, "slack_period", 0}, buffer_size_min{this, "buffer_size_min", 0};
  Attr<bool> legacy_autotune{this, "legacy_autotune", true};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    d.at_least(kAutotune, buffer_size);
    d.cardinality = d.source().cardinality;
  }
  IteratorPtr iterate(Origin o) const override {
    IteratorPtr input = o.dataset.source().iterate(o.pass);
    int64_t ahead = o.dataset.number(buffer_size);
    if (ahead == 0) return input;
    return read_ahead(o, std::move(input),
                      make<Crew>(Crew::Limits{.elements = ahead, .may_block = o.dataset.calls_host}));
  }
};
EF_OP(PrefetchDataset);

class Scanning final : public Stage {
 public:
  Scanning(Origin origin, Bound step, Inputs initial, bool preserves)
      : Stage(origin), step_(step), preserves_(preserves) {
    for (const Tensor* tensor : initial) carried_.push_back(*tensor);
  }

 private:
  bool advance(Element& element) override {
    Element results;
    if (!input_->next(element) || !call_or_end(preserves_, [&] { results = step_(carried_, element); })) return false;
    if (results.size() < carried_.size())
      invalid("f gives {} tensors, but the state has {}", results.size(), carried_.size());
    element = Element(std::span(results).subspan(carried_.size()));
    results.resize(carried_.size());
    carried_ = std::move(results);
    return true;
  }
  void transfer(State& state) override {
    state.element(carried_);
    Stage::transfer(state);
  }

  Bound step_;
  Element carried_;
  bool preserves_;
};

struct ScanDataset final : OneForOne {
  Attr<DTypes> Tstate{this, "Tstate"};
  InputList initial_state{this, "initial_state", Tstate};
  FunctionArg f{this, "f"};
  Attr<bool> use_default_device{this, "use_default_device", true};

  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Scanning>(o, Bound(o, f), o.dataset.list(initial_state), o.dataset[preserve_cardinality]);
  }
};
EF_OP(ScanDataset);

}  // namespace
}  // namespace ef::data
