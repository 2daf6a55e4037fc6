#include "graph/tape.h"

#include <algorithm>
#include <unordered_map>

namespace ef {
namespace {

// The values that depend on the sources, and the gradient that has reached each.
class Flow {
 public:
  explicit Flow(size_t expected) { gradients_.reserve(expected); }

  void open(const Value& value) {
    if (value.id != 0 && differentiable(value.tensor)) gradients_.try_emplace(value.id);
  }
  Gradient* find(const Value& value) {
    auto found = gradients_.find(value.id);
    return found == gradients_.end() ? nullptr : &found->second;
  }
  void add(const Value& value, Gradient gradient) {
    if (Gradient* total = find(value); total && gradient) *total = *total ? *total + gradient : std::move(gradient);
  }

 private:
  std::unordered_map<uint64_t, Gradient> gradients_;
};

}  // namespace

void Tape::follow(const Value& value) {
  if (followed_.insert(value.id).second && value.dtype() == DType::Resource) variables_.push_back(value.id);
}

void Tape::watch(const Value& value) {
  Lock lock(mutex_);
  follow(value);
}

std::vector<uint64_t> Tape::variables() {
  Lock lock(mutex_);
  return variables_;
}

bool Tape::follows(Args args) {
  Lock lock(mutex_);
  bool any = false;
  for (const Value* arg : args) {
    if (arg->id == 0) continue;
    const auto* variable = arg->dtype() == DType::Resource ? arg->tensor.object<VariableState>() : nullptr;
    if (variable && variable->trainable && watches_variables_) follow(*arg);
    any = any || followed_.contains(arg->id);
  }
  return any && records_ops;
}

void Tape::record(const Op& op, const Attrs& attrs, Args args, const Values& results) {
  auto entry = make<Entry>(op, attrs);
  for (const Value* arg : args) entry->args.push_back(*arg);
  entry->results = results;
  Lock lock(mutex_);
  for (const Value& result : results) {
    if (differentiable(result.tensor)) followed_.insert(result.id);
  }
  entries_.push_back(std::move(entry));
}

void Tape::extend(const Values& results) {
  Lock lock(mutex_);
  auto entry = std::ranges::find(entries_, results[0].id, [](const Ref<Entry>& e) { return e->results[0].id; });
  if (entry == entries_.end()) return;
  // A new entry, since a gradient in progress may be reading the old one.
  auto extended = make<Entry>((*entry)->op, (*entry)->attrs);
  extended->args = (*entry)->args;
  extended->results = results;
  *entry = std::move(extended);
  for (const Value& result : results) followed_.insert(result.id);
}

std::vector<Gradient> Tape::gradient(const Values& targets, const Values& sources, const Values& seeds, bool keeps) {
  std::vector<Ref<Entry>> entries;
  std::unordered_set<uint64_t> source_ids;
  {
    Lock lock(mutex_);
    entries = keeps ? entries_ : std::exchange(entries_, {});
    for (const Value& source : sources) {
      if (followed_.contains(source.id)) source_ids.insert(source.id);
    }
  }
  Flow flow(entries.size() + sources.size());
  for (const Value& source : sources) {
    if (source_ids.contains(source.id)) flow.open(source);
  }
  for (Ref<Entry>& entry : entries) {
    if (std::ranges::none_of(entry->args, [&](const Value& arg) { return flow.find(arg); })) {
      entry = {};
      continue;
    }
    for (const Value& result : entry->results) flow.open(result);
  }
  for (int64_t i = 0; i < targets.size(); ++i) {
    if (flow.find(targets[i])) flow.add(targets[i], {seeds[i] ? seeds[i] : ones_like(targets[i])});
  }

  for (; !entries.empty(); entries.pop_back()) {
    if (!entries.back()) continue;
    const Entry& entry = *entries.back();
    SmallVector<Gradient, 2> incoming;
    for (const Value& result : entry.results) {
      Gradient* gradient = flow.find(result);
      incoming.push_back(!gradient                        ? Gradient()
                         : source_ids.contains(result.id) ? *gradient
                                                          : std::exchange(*gradient, {}));
    }
    if (std::ranges::none_of(incoming, &Gradient::operator bool)) continue;
    SmallVector<bool, 8> wanted;
    for (const Value& arg : entry.args) wanted.push_back(flow.find(arg) != nullptr);
    auto inputs = tensors_of(pointers_to(entry.args));
    Grad grad(Site(entry.op, entry.attrs, inputs), entry.args, entry.results, incoming, wanted);
    entry.op.gradient(grad);
    for (int64_t i = 0; i < entry.args.size(); ++i) flow.add(entry.args[i], std::move(grad.outgoing[i]));
  }

  std::vector<Gradient> gradients;
  for (const Value& source : sources) gradients.push_back(flow.find(source) ? *flow.find(source) : Gradient());
  return gradients;
}

}  // namespace ef
