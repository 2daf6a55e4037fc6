// A function compiled for one set of argument shapes: a flat list of steps over numbered slots. It is immutable, so any
// number of threads may run it.
#pragma once

#include <memory>

#include "graph/graph.h"

namespace ef {

class Plan final : public Function {
 public:
  // Arguments that are concrete are taken to be constants.
  Plan(Ref<const Graph> source, Inputs arguments);

  void call(Inputs arguments, bool donated, Tensors& values) const override;
  FunctionPtr specialize(Inputs arguments) const override { return make<Plan>(source_, arguments); }
  const Graph& graph() const override { return *source_; }

  Strings lacking;  // what the steps need and evenflow lacks

 private:
  // A slot, or the complement of a constant's index.
  using Place = int32_t;
  static constexpr Place kNowhere = INT32_MAX;

  struct Step {
    const Op* op;
    std::shared_ptr<const Op> fusion;  // owns `op`, if it is one
    Attrs attrs;
    std::string name;
    Origin origin;
    SmallVector<Place, 4> inputs, outputs, released;  // `released` are the slots that no later step reads
    SmallVector<bool, 4> donated;
    Specs specs;
    bool settled;
  };
  class Lowering;

  void run(const Step& step, Tensor* slots) const;

  Ref<const Graph> source_;
  std::vector<Step> steps_;
  std::vector<Tensor> constants_;
  std::vector<Place> parameter_slots_, result_places_;
  std::vector<bool> result_moves_;
  int32_t slot_count_ = 0;
  bool takes_long_ = false;
};

}  // namespace ef
