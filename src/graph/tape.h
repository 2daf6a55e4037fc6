// Reverse-mode differentiation, of eager and symbolic values alike.
#pragma once

#include <unordered_set>

#include "ops/grad.h"

namespace ef {

class Tape final : public Recorder {
 public:
  explicit Tape(bool watches_variables) : watches_variables_(watches_variables) {}

  // `value` must have an id.
  void watch(const Value& value);
  // The ids of the variables that have been watched, in order.
  std::vector<uint64_t> variables();

  bool follows(Args args) override;
  void record(const Op& op, const Attrs& attrs, Args args, const Values& results) override;
  void extend(const Values& results) override;

  // The gradient of the targets, weighted by the seeds, for each source. A null seed is ones. Unless it `keeps` them,
  // the tape lets go of each op's tensors as soon as it is past them.
  std::vector<Gradient> gradient(const Values& targets, const Values& sources, const Values& seeds, bool keeps);

  bool records_ops = true;  // or else it only notes which variables are used

 private:
  struct Entry final : Object {
    Entry(const Op& op, Attrs attrs) : op(op), attrs(std::move(attrs)) {}

    const Op& op;
    Attrs attrs;
    SmallVector<Value, 3> args;
    Values results;
  };

  void follow(const Value& value);

  const bool watches_variables_;
  Mutex mutex_;
  std::vector<Ref<Entry>> entries_;
  std::unordered_set<uint64_t> followed_;
  std::vector<uint64_t> variables_;
};

}  // namespace ef
