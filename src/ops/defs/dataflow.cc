#include "ops/defs/dataflow.h"

namespace ef {

void DataflowOp::cpu(Call&) const {
  fail(Code::FailedPrecondition, "this op works only in a graph that a Session runs. Use tf.cond or tf.while_loop");
}

namespace {

struct Switch final : DataflowOp {
  Switch() : DataflowOp(Dataflow::Switch) {}

  TypeAttr T{this, "T", kAny};
  Input data{this, "data", T}, pred{this, "pred", DType::Bool};
  Output output_false{this, "output_false", T}, output_true{this, "output_true", T};

  void contract(Contract& c) const override {
    c.require_scalar(pred);
    c.set_like(output_false, c.input(data));
    c.set_like(output_true, c.input(data));
  }
};
EF_OP(Switch);

struct Merge final : DataflowOp {
  Merge() : DataflowOp(Dataflow::Merge) {}

  TypeAttr T{this, "T", kAny};
  Count N{this, "N", 1};
  InputList inputs{this, "inputs", T, N};
  Output output{this, "output", T}, value_index{this, "value_index", DType::Int32};
  Attr<int64_t> back_edge{this, kBackEdge, -1};

  void contract(Contract& c) const override {
    Tensor any = c.input(inputs).description();
    for (const Tensor* each : c.inputs) any = relaxed(any, *each);
    c.set_like(output, c[back_edge] < 0 ? any : Tensor::abstract(any.dtype(), Dims::unranked(), any.contents()));
    c.set(value_index, {});
  }
};
EF_OP(Merge);

struct Crossing : DataflowOp {
  using DataflowOp::DataflowOp;

  TypeAttr T{this, "T", kAny};
  Input data{this, "data", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set_like(output, c.input(data)); }
};
EF_OP_AS(Exit, Crossing(Dataflow::Exit));
EF_OP_AS(NextIteration, Crossing(Dataflow::NextIteration));

struct Enter final : Crossing {
  Enter() : Crossing(Dataflow::Enter) {}

  Attr<std::string> frame_name{this, "frame_name"};
  Attr<bool> is_constant{this, "is_constant", false};
  Attr<int64_t> parallel_iterations{this, "parallel_iterations", 10};
};
EF_OP(Enter);

struct LoopCond final : DataflowOp {
  LoopCond() : DataflowOp(Dataflow::LoopCond) {}

  Input input{this, "input", DType::Bool};
  Output output{this, "output", DType::Bool};

  void contract(Contract& c) const override { c.set(output, c.with_rank(input, 0)); }
};
EF_OP(LoopCond);

// Waits for its control inputs, whether or not their branches are taken.
struct ControlTrigger final : DataflowOp {
  ControlTrigger() : DataflowOp(Dataflow::ControlTrigger) {}
  void contract(Contract&) const override {}
};
EF_OP(ControlTrigger);

}  // namespace
}  // namespace ef
