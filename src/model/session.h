// The state of one session or loaded model, and the functions that run parts of its graph.
#pragma once

#include <map>

#include "graph/replay.h"

namespace ef {

struct BoundCall {
  Tensors operator()() const;

  FunctionPtr function;
  Tensors arguments;
};

// Each variable, table or other resource that a graph names exists once in each session, and goes with it. So does the
// position of each seeded random op in its stream. One thread at a time may use it.
class Session final : public Object {
 public:
  explicit Session(Ref<Graph> graph) : graph(std::move(graph)) {}

  // A function from `feeds`, which `descriptions` describe, to the goal. It then takes the resources in `captures`.
  // Only the first `from_caller` feeds may name files for it to use. The others are the model's own values.
  FunctionPtr prune(std::span<const Edge> feeds, std::span<const Tensor> descriptions, int64_t from_caller,
                    const Goal& goal, Values& captures);
  // The same, for these values of the feeds.
  BoundCall bind(std::span<const Edge> feeds, const Tensors& values, int64_t from_caller, const Goal& goal);

  // The handle that a VarHandleOp gives in this session. `trainable` counts if the variable is new.
  Value variable(const Node& node, bool trainable);

  const Ref<Graph> graph;

 private:
  Value resource(const Node& node, Args args, bool trainable);
  Values apply_own(const Node& node, Args args, bool nested);
  FunctionPtr with_own_resources(const FunctionPtr& function);

  std::map<std::tuple<const Op*, std::string, std::string>, Value> resources_;
  std::map<std::pair<const Node*, int>, Tensor> states_;
  std::map<const Function*, std::pair<FunctionPtr, FunctionPtr>> functions_;  // as written, and as run here
};

}  // namespace ef
