// Datasets that take their elements from several others, or from one several times.
#include <algorithm>

#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

// Reads `count` datasets one after another. With `repeats`, they are all the first input.
class Chaining final : public Iterator {
 public:
  Chaining(Origin origin, int64_t count, bool repeats) : Iterator(origin), count_(count), repeats_(repeats) {
    if (count > 0) input_ = current().iterate(pass());
  }

 private:
  const Dataset& current() const { return dataset().source(repeats_ ? 0 : std::min(index_, count_ - 1)); }

  bool advance(Element& element) override {
    while (input_ && !input_->next(element)) {
      input_ = nullptr;
      if (count_ == INT64_MAX && !std::exchange(produced_, false)) return false;  // or it would never end
      check_interrupt();
      if (++index_ < count_) {
        input_ = current().iterate(pass());
      } else if (repeats_ && count_ > 1 && !current().op.name.starts_with("Shuffle")) {
        // TensorFlow starts a pass that it never reads, which uses up seeds, unless it has rewritten the repeat.
        current().iterate(pass());
      }
    }
    produced_ = true;
    return input_ != nullptr;
  }
  void transfer(State& state) override {
    state.number(index_, 0, count_);
    state.flag(produced_);
    state.iterator(input_, current(), pass());
  }

  IteratorPtr input_;
  int64_t count_, index_ = 0;
  bool repeats_, produced_ = false;
};

struct RepeatDataset final : Transformation {
  Scalar count{this, "count"};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    int64_t each = d.source().cardinality, times = d.number(count);
    if (times == 0 || each == 0) {
      d.cardinality = 0;
    } else if (times < 0 || each < 0) {
      d.cardinality = times < 0 ? kInfinite : each;
    } else if (each <= INT64_MAX / times) {
      d.cardinality = each * times;
    }
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Chaining>(o, o.dataset.number(count) < 0 ? INT64_MAX : o.dataset.number(count), true);
  }
};
EF_OP(RepeatDataset);

struct ConcatenateDataset final : Transformation {
  Scalar another_dataset{this, "another_dataset", DType::Variant};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    int64_t first = d.source(0).cardinality, second = d.source(1).cardinality;
    if (first == kInfinite || second == kInfinite) d.cardinality = kInfinite;
    if (first >= 0 && second >= 0 && first <= INT64_MAX - second) d.cardinality = first + second;
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Chaining>(o, 2, false); }
};
EF_OP(ConcatenateDataset);

// Has an iterator for each of the dataset's inputs.
class Merging : public Iterator {
 public:
  explicit Merging(Origin origin) : Iterator(origin) {
    for (const Tensor* input : dataset().inputs) inputs_.push_back(Dataset::in(*input).iterate(pass()));
  }

 protected:
  void transfer(State& state) override {
    for (IteratorPtr& input : inputs_) input->checkpoint(state);
  }

  std::vector<IteratorPtr> inputs_;
};

class Zipping final : public Merging {
 public:
  using Merging::Merging;

 private:
  // The inputs after one that fails are advanced too, so that they stay in step.
  bool advance(Element& element) override {
    element.clear();
    std::exception_ptr failure;
    bool more = true;
    for (size_t i = 0; more && i < inputs_.size(); ++i) {
      try {
        Element part;
        more = inputs_[i]->next(part);
        for (Tensor& component : part) element.push_back(std::move(component));
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
    return more;
  }
};

struct ZipDataset final : TypedDatasetOp {
  Count N{this, "N", 1};
  InputList input_datasets{this, "input_datasets", DType::Variant, N};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    d.cardinality = kInfinite;
    for (const Tensor* input : d.inputs) {
      int64_t count = Dataset::in(*input).cardinality;
      if (d.cardinality == kInfinite || (count != kInfinite && count < d.cardinality)) d.cardinality = count;
    }
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Zipping>(o); }
};
EF_OP(ZipDataset);

// The first input says which of the others gives each element.
class Choosing final : public Merging {
 public:
  Choosing(Origin origin, bool stops) : Merging(origin), stops_(stops) {}

 private:
  bool advance(Element& element) override {
    int64_t choices = std::ssize(inputs_) - 1;
    for (Element choice; std::ssize(spent_) < choices && inputs_[0]->next(choice);) {
      int64_t index = sole_scalar(choice, DType::Int64, "a selector").int_at(0);
      if (index < 0 || index >= choices) invalid("Selector index out of range: {} is not in [0, {})", index, choices);
      if (inputs_[index + 1]->next(element)) return true;
      if (stops_) break;
      if (!spent_.contains(index)) spent_.push_back(index);
    }
    return false;
  }
  void transfer(State& state) override {
    state.list(spent_, [&](int64_t& index) { state.number(index); });
    Merging::transfer(state);
  }

  Ints spent_;
  bool stops_;
};

struct DirectedInterleaveDataset final : TypedDatasetOp {
  Count N{this, "N", 1};
  Scalar selector{this, "selector_input_dataset", DType::Variant};
  InputList choices{this, "data_input_datasets", DType::Variant, N};
  Attr<bool> stop_on_empty_dataset{this, "stop_on_empty_dataset", false};

  void prepare(Dataset& d) const override {
    auto infinite = [](const Tensor* input) { return Dataset::in(*input).cardinality == kInfinite; };
    int64_t endless = std::ranges::count_if(d.list(choices), infinite);
    if (infinite(d.inputs[0]) && endless >= (d[stop_on_empty_dataset] ? d.count(choices) : 1))
      d.cardinality = kInfinite;
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Choosing>(o, o.dataset[stop_on_empty_dataset]);
  }
};
EF_OP(DirectedInterleaveDataset);

}  // namespace
}  // namespace ef::data
