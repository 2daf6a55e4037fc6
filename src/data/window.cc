// Transformations that gather elements into small datasets.
#include <deque>
#include <map>

#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

class Windowing final : public Stage {
 public:
  Windowing(Origin origin, int64_t span, int64_t shift, int64_t stride, bool drops_remainder)
      : Stage(origin), span_(span), shift_(shift), stride_(stride), least_(drops_remainder ? span : 1) {}

 private:
  // An error keeps its place, and spoils each window that would hold it.
  struct Entry {
    Element element;
    std::exception_ptr error;
  };

  bool advance(Element& windows) override {
    while (std::ssize(entries_) < span_ && pull()) {
    }
    if (std::ssize(entries_) < least_) return false;
    std::exception_ptr error;
    std::vector<Tensors> columns;
    for (int64_t i = 0; i < std::ssize(entries_) && !error; i += std::min(stride_, span_)) {
      const Entry& entry = entries_[i];
      error = entry.error;
      if (i == 0) columns.resize(entry.element.size());
      if (!error && entry.element.size() != std::ssize(columns))
        invalid("elements differ in their number of components");
      for (int64_t column = 0; column < entry.element.size() && !error; ++column)
        columns[column].push_back(entry.element[column]);
    }
    for (int64_t i = 0; i < shift_ && (!entries_.empty() || pull()); ++i) entries_.pop_front();
    if (error) std::rethrow_exception(error);
    windows.clear();
    for (Tensors& column : columns) windows.push_back(listed_dataset(1, std::move(column)));
    return true;
  }

  bool pull() {
    Entry entry;
    try {
      if (!input_->next(entry.element)) return false;
    } catch (const Error& error) {
      if (error.code == Code::Cancelled) throw;
      entry = {{}, std::current_exception()};
    }
    entries_.push_back(std::move(entry));
    return true;
  }

  void transfer(State& state) override {
    state.list(entries_, [&](Entry& entry) {
      state.element(entry.element);
      state.error(entry.error);
    });
    Stage::transfer(state);
  }

  int64_t span_, shift_, stride_, least_;
  std::deque<Entry> entries_;
};

struct WindowDataset final : Transformation {
  Scalar size{this, "size"}, shift{this, "shift"}, stride{this, "stride"};
  Scalar drop_remainder{this, "drop_remainder", DType::Bool};
  Metadata metadata{this};

  // From a window's first element to its last.
  int64_t span(const Dataset& d) const {
    return add_sizes(multiply_sizes(d.at_least(1, size) - 1, d.at_least(1, stride)), 1);
  }
  void prepare(Dataset& d) const override {
    int64_t all = d.source().cardinality, step = d.at_least(1, shift), length = span(d);
    int64_t starts = d.flag(drop_remainder) ? std::max<int64_t>(all - length + 1, 0) : all;
    d.cardinality = all < 0 ? all : ceil_div(starts, step);
  }
  IteratorPtr iterate(Origin o) const override {
    const Dataset& d = o.dataset;
    return std::make_unique<Windowing>(o, span(d), d.number(shift), d.number(stride), d.flag(drop_remainder));
  }
};
EF_OP(WindowDataset);

class Grouping final : public Stage {
 public:
  Grouping(Origin origin, Bound key_of, Bound reduce, Bound size_of)
      : Stage(origin), key_of_(key_of), reduce_(reduce), size_of_(size_of) {}

 private:
  struct Group {
    int64_t size = 0;
    std::vector<Element> elements;
  };
  using Groups = std::map<int64_t, Group>;

  bool advance(Element& element) override {
    while (!reduced_ || !reduced_->next(element)) {
      reduced_ = nullptr;
      auto group = next_group();
      if (group == groups_.end()) return false;
      Tensors components;
      int64_t width = group->second.elements[0].size();
      for (const Element& member : group->second.elements) components.append(member);
      Tensor key = Tensor::scalar(group->first);
      groups_.erase(group);
      arguments_ = {key, listed_dataset(width, std::move(components))};
      open();
    }
    return true;
  }

  // The first to fill up, or when the input has ended, the one with the least key.
  Groups::iterator next_group() {
    for (Element element; input_->next(element);) {
      Element key = key_of_(element);
      auto group = groups_.find(sole_scalar(key, DType::Int64, "key_func's result").int_at(0));
      if (group == groups_.end()) {
        int64_t size = sole_scalar(size_of_(key), DType::Int64, "window_size_func's result").int_at(0);
        if (size <= 0) invalid("Window size must be greater than zero, but got {}", size);
        group = groups_.emplace(key[0].int_at(0), Group{size}).first;
      }
      group->second.elements.push_back(std::move(element));
      if (std::ssize(group->second.elements) >= group->second.size) return group;
    }
    return groups_.begin();
  }

  void open() {
    source_ = reduce_.dataset(arguments_);
    reduced_ = source_->iterate(pass());
  }

  void transfer(State& state) override {
    std::vector<std::pair<int64_t, Group>> groups(groups_.begin(), groups_.end());
    state.list(groups, [&](std::pair<int64_t, Group>& group) {
      state.bits(group.first);
      state.number(group.second.size, 1, INT64_MAX);
      state.elements(group.second.elements);
      if (!group.second.elements.empty()) groups_.insert(group);
    });
    bool is_open = reduced_ != nullptr;
    state.flag(is_open);
    if (is_open) {
      state.element(arguments_);
      if (state.restoring()) open();
      state.pipeline(*source_);
      reduced_->checkpoint(state);
    }
    Stage::transfer(state);
  }

  Bound key_of_, reduce_, size_of_;
  Groups groups_;
  Element arguments_;
  Ref<const Dataset> source_;
  IteratorPtr reduced_;
};

struct GroupByWindowDataset final : Transformation {
  FunctionArg key{this, "key_func", "key_func_other_arguments", "Tkey_func_other_arguments"};
  FunctionArg reduce{this, "reduce_func", "reduce_func_other_arguments", "Treduce_func_other_arguments"};
  FunctionArg size{this, "window_size_func", "window_size_func_other_arguments", "Twindow_size_func_other_arguments"};
  Metadata metadata{this};

  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Grouping>(o, Bound(o, key), Bound(o, reduce), Bound(o, size));
  }
};
EF_OP(GroupByWindowDataset);

}  // namespace
}  // namespace ef::data
