// TensorFlow 1's control flow. These ops only mark out branches and loops in a session's graph, and never run: the part
// of the graph that a run needs is rebuilt with If and While first.
#pragma once

#include "ops/site.h"

namespace ef {

enum class Dataflow { None, Switch, Merge, Enter, Exit, NextIteration, LoopCond, ControlTrigger };

struct DataflowOp : Op {
  explicit DataflowOp(Dataflow role) : Op(kNeverFolded), role(role) {}

  Dataflow role;

  void cpu(Call&) const final;
};

inline Dataflow role_of(const Op& op) {
  const auto* marker = dynamic_cast<const DataflowOp*>(&op);
  return marker ? marker->role : Dataflow::None;
}

// A loop's Merge has the index of its NextIteration node in this attribute, so that graphs need no cycles.
inline constexpr std::string_view kBackEdge = "_next_iteration";

}  // namespace ef
