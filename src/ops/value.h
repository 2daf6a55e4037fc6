// Applying ops. The same call executes at once or adds a node to a graph, and tells any gradient tapes either way.
#pragma once

#include "ops/site.h"

namespace ef {

struct Value;
using Values = SmallVector<Value, 2>;
using Args = std::span<const Value* const>;

// Receives ops in place of executing them.
class Builder : public Object {
 public:
  virtual void emit(const Op& op, const Attrs& attrs, Args args, std::string_view name, Values& results) = 0;
};

// A tensor as a program holds it: computed already, or symbolic, meaning the output of a node.
struct Value {
  Value() = default;
  Value(Tensor concrete) : tensor(std::move(concrete)) {
    if (auto* variable = tensor.dtype() == DType::Resource ? tensor.object<VariableState>() : nullptr)
      id = variable->id;
  }

  explicit operator bool() const { return static_cast<bool>(tensor); }
  bool symbolic() const { return static_cast<bool>(graph); }
  DType dtype() const { return tensor.dtype(); }
  const Dims& dims() const { return tensor.dims(); }
  uint64_t identify() { return id ? id : id = unique_id(); }

  Tensor tensor;    // of a symbolic value, what is known of it
  uint64_t id = 0;  // how tapes and graphs tell values apart; 0 for a plain constant, which neither follows
  Ref<Builder> graph;
  int32_t node = 0, output = 0;
};

// Follows ops, to differentiate them later.
class Recorder : public Object {
 public:
  virtual bool follows(Args args) = 0;
  virtual void record(const Op& op, const Attrs& attrs, Args args, const Values& results) = 0;
  // A recorded node now has these outputs, which begin with its old ones.
  virtual void extend(const Values& results) = 0;
};

// Where this thread's ops go. Each graph being built has its own, so a tape does not see inside a function.
struct Context {
  Ref<Builder> builder;  // null when ops execute
  SmallVector<Ref<Recorder>, 2> recorders;
};
Context& context();

class ContextScope {
 public:
  explicit ContextScope(Context inner) : outer_(std::exchange(context(), std::move(inner))) {}
  ContextScope(const ContextScope&) = delete;
  ~ContextScope() { context() = std::move(outer_); }

 private:
  Context outer_;
};

void apply(const Op& op, const Attrs& attrs, Args args, Values& results, std::string_view name = {});

// Whether gradients can flow through such a tensor, or through what such a handle holds.
bool differentiable(const Tensor& tensor);

SmallVector<const Value*, 8> pointers_to(std::span<const Value> values);
SmallVector<const Tensor*, 8> tensors_of(Args args);

// A composite op, as it is replaced by its parts.
class Expansion : public Site {
 public:
  Expansion(const Site& site, Args args, Values& results) : Site(site), args(args), results(results) {}

  using Site::operator[];
  const Value& operator[](const Input& arg) const { return *args[position(arg)]; }

  Args args;
  Values& results;  // in the order of the outputs
};

// Checks the op's contract, then applies its parts.
void apply_parts(const Site& site, Args args, Values& results);
void run_expansion(Call& k);

}  // namespace ef
