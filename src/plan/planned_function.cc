// A function that compiles a plan for each set of argument shapes that it meets, and keeps the latest.
#include <algorithm>

#include "graph/survey.h"
#include "plan/plan.h"

namespace ef {
namespace {

constexpr size_t kMaxPlans = 32;

class PlannedFunction final : public Function {
 public:
  explicit PlannedFunction(Ref<const Graph> graph) : graph_(std::move(graph)) {
    describe(*this, *graph_);
    for (int64_t i = 0; i < parameters.size(); ++i) {
      if (!graph_->parameters[i].bound) free_.push_back(i);
    }
  }

  void call(Inputs arguments, bool donated, Tensors& values) const override {
    Ref<const Plan> plan = cached(arguments);
    (plan ? plan : compile(arguments))->call(arguments, donated, values);
  }
  FunctionPtr specialize(Inputs arguments) const override { return make<Plan>(graph_, arguments); }
  const Graph& graph() const override { return *graph_; }

 private:
  Ref<const Plan> cached(Inputs arguments) const {
    if (std::ssize(arguments) != parameters.size()) return {};
    Lock lock(mutex_);
    auto found = std::ranges::find_if(plans_, [&](const Ref<const Plan>& plan) {
      return std::ranges::all_of(free_,
                                 [&](int64_t i) { return same_description(*arguments[i], plan->parameters[i]); });
    });
    if (found == plans_.end()) return {};
    std::rotate(plans_.begin(), found, found + 1);
    return plans_.front();
  }

  Ref<const Plan> compile(Inputs arguments) const {
    check_arguments(arguments);
    Tensors descriptions;
    for (const Graph::Parameter& parameter : graph_->parameters) {
      descriptions.push_back(parameter.bound ? graph_->tensor(parameter.edge)
                                             : arguments[descriptions.size()]->description());
    }
    Ref<const Plan> plan = make<Plan>(graph_, pointers_to(descriptions)), dropped;
    refuse_lacking(plan->lacking);
    Lock lock(mutex_);
    if (plans_.size() == kMaxPlans) dropped = std::move(plans_.back()), plans_.pop_back();
    plans_.insert(plans_.begin(), plan);
    return plan;
  }

  Ref<const Graph> graph_;
  Ints free_;  // the parameters that are not bound
  mutable Mutex mutex_;
  mutable std::vector<Ref<const Plan>> plans_;  // most recently used first
};

}  // namespace

FunctionPtr make_function(Ref<Graph> graph, Values& captures) {
  graph->finished = true;
  graph->examples.clear();
  captures = std::exchange(graph->captures, {});
  return make<PlannedFunction>(std::move(graph));
}

}  // namespace ef
