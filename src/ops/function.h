// What ops know of the functions that they call.
#pragma once

#include "core/tensor.h"

namespace ef {

class Graph;

using Inputs = std::span<const Tensor* const>;

// What running something does besides giving results. Ordering, folding and pruning all derive from this.
struct Effects {
  bool ordered = false;  // it prints, asserts or waits for other threads, so it always runs, in program order
  Ints reads, writes;    // the positions of resource inputs, sorted; no position is in both

  bool any() const { return ordered || !reads.empty() || !writes.empty(); }
  bool must_run() const { return ordered || !writes.empty(); }
  void add_read(int64_t position);
  void add_write(int64_t position);
  // Adds those of a function whose parameters are the inputs from `first` on.
  void add(const Effects& called, int64_t first);
};

inline constexpr int kMaxFunctionNesting = 100;  // functions are inlined, run and destroyed by recursion

// Immutable, and callable from any thread.
class Function : public Object {
 public:
  // Raises unless `arguments` match the parameters in number and dtype.
  void check_arguments(Inputs arguments) const;

  // With `donated`, the caller has no more use for the arguments, and they may be moved from.
  virtual void call(Inputs arguments, bool donated, Tensors& results) const = 0;
  // A version for arguments that match these descriptions, whose `results` can be trusted.
  virtual Ref<const Function> specialize(Inputs arguments) const = 0;
  virtual const Graph& graph() const = 0;

  std::string name;
  Tensors parameters, results;  // descriptions
  Effects effects;
  int nesting = 1;  // of functions within functions
  Ints forwarded;   // for each result, the parameter that it merely repeats, or -1
};

SmallVector<const Tensor*, 8> pointers_to(std::span<const Tensor> tensors);

}  // namespace ef
