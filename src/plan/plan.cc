#include "plan/plan.h"

#include <algorithm>

#include "core/host.h"
#include "core/thread_pool.h"
#include "graph/survey.h"
#include "plan/flatten.h"
#include "plan/observer.h"
#include "plan/schedule.h"

namespace ef {

// Turns a flat graph into steps. A slot is free again after its last reader, who may reuse its memory.
class Plan::Lowering {
 public:
  Lowering(Plan& plan, const Graph& flat) : plan_(plan), flat_(flat), first_(flat.size() + 1) {
    for (int32_t i = 0; i < flat.size(); ++i) first_[i + 1] = first_[i] + flat.node(i).outputs.size();
    uses_.resize(first_.back());
  }

  void lower() {
    std::vector<Task> tasks = schedule(flat_);
    for (const Task& task : tasks) {
      for (Edge input : task.inputs) ++use(input).readers;
    }
    for (Edge result : flat_.results) ++use(result).readers;

    for (const Graph::Parameter& parameter : flat_.parameters) plan_.parameter_slots_.push_back(define(parameter.edge));
    for (const Task& task : tasks) add_step(task);
    for (Edge result : flat_.results) {
      plan_.result_places_.push_back(read(result));
      plan_.result_moves_.push_back(is_spent(result));
    }
  }

 private:
  struct Use {
    int32_t readers = 0;
    Place place = kNowhere;
  };

  Use& use(Edge edge) { return uses_[first_[edge.node] + edge.output]; }
  bool is_spent(Edge edge) { return use(edge).readers == 0 && use(edge).place >= 0; }

  Place define(Edge edge) {
    if (use(edge).readers == 0 || flat_.tensor(edge).concrete()) return kNowhere;
    if (free_slots_.empty()) free_slots_.push_back(plan_.slot_count_++);
    use(edge).place = free_slots_.back();
    free_slots_.pop_back();
    return use(edge).place;
  }

  Place read(Edge edge) {
    if (use(edge).place == kNowhere) {
      use(edge).place = ~static_cast<Place>(plan_.constants_.size());
      plan_.constants_.emplace_back(flat_.tensor(edge)).mark_as_weights();
    }
    --use(edge).readers;
    return use(edge).place;
  }

  void add_step(const Task& task) {
    const Node& node = *task.node;
    Step& step = plan_.steps_.emplace_back(
        Step{task.fusion ? task.fusion.get() : node.op, task.fusion, node.attrs, node.name, node.origin});
    step.settled = node.settled;
    // An input that the step reads twice cannot be given away.
    for (Edge input : task.inputs)
      step.donated.push_back(use(input).readers == 1 && use(input).place >= 0 && use(input).place != kNowhere);
    for (Edge input : task.inputs) {
      step.inputs.push_back(read(input));
      if (is_spent(input)) step.released.push_back(step.inputs.back());
    }
    free_slots_.insert(free_slots_.end(), step.released.begin(), step.released.end());
    for (Edge edge : task.outputs) {
      const Tensor& output = flat_.tensor(edge);
      step.outputs.push_back(define(edge));
      Spec& spec = step.specs.emplace_back(output.dtype(), output.dims());
      (output.concrete() ? spec.value : spec.contents) = output.concrete() ? output : output.contents();
      cost_ += static_cast<double>(std::max<int64_t>(output.size(), 0));
    }
    cost_ += kStepCost;
    plan_.takes_long_ = cost_ >= 4 * kWorthSharing;
  }

  static constexpr double kStepCost = 500;

  Plan& plan_;
  const Graph& flat_;
  std::vector<int64_t> first_;  // where each node's outputs start in `uses_`
  std::vector<Use> uses_;
  std::vector<Place> free_slots_;
  double cost_ = 0;
};

Plan::Plan(Ref<const Graph> source, Inputs arguments) : source_(std::move(source)) {
  Ref<Graph> flat = flatten(*source_, arguments);
  describe(*this, *flat);
  // A branch may never be taken, so what it lacks is an error only beside another.
  if (!lacking_ops(*flat, false).empty()) lacking = lacking_ops(*flat, true);
  Lowering(*this, *flat).lower();
}

void Plan::run(const Step& step, Tensor* slots) const try {
  SmallVector<const Tensor*, 8> inputs;
  for (Place place : step.inputs) inputs.push_back(place < 0 ? &constants_[~place] : &slots[place]);
  Tensors outputs;
  execute(Site(*step.op, step.attrs, inputs, step.name), outputs, step.donated.data(),
          step.settled ? &step.specs : nullptr);
  for (Place slot : step.released) slots[slot] = {};
  for (int64_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] == kNowhere) continue;
    // Later steps trust the planned shape.
    if (!step.settled && (outputs[i].dtype() != step.specs[i].dtype || !outputs[i].dims().fits(step.specs[i].dims))) {
      invalid("{} gave {} of shape {}, where {} of shape {} was planned", step.op->name, outputs[i].dtype(),
              outputs[i].dims(), step.specs[i].dtype, step.specs[i].dims);
    }
    slots[step.outputs[i]] = std::move(outputs[i]);
  }
} catch (Error& error) {
  if (!std::exchange(error.names_node, true)) {
    error.message += format("\n  at node '{}'", step.name);
    if (!step.origin.function.empty()) error.message += format(" in function '{}'", step.origin.function);
    if (!step.origin.line.empty()) error.message += format("\n  {}", step.origin.line);
  }
  throw;
}

void Plan::call(Inputs arguments, bool donated, Tensors& values) const {
  if (takes_long_) before_long_work();
  SmallVector<Tensor, 16> slots(slot_count_);
  for (size_t i = 0; i < arguments.size(); ++i) {
    auto& argument = *const_cast<Tensor*>(arguments[i]);
    if (parameter_slots_[i] != kNowhere) slots[parameter_slots_[i]] = donated ? std::move(argument) : argument;
  }
  StepObserver* observer = step_observer.load(std::memory_order_relaxed);
  for (const Step& step : steps_) {
    observer ? observer->observe(*step.op, step.name, [&] { run(step, slots.data()); }) : run(step, slots.data());
    if (takes_long_) check_interrupt();
  }
  values.clear();
  for (size_t i = 0; i < result_places_.size(); ++i) {
    Place place = result_places_[i];
    values.push_back(place < 0          ? constants_[~place]
                     : result_moves_[i] ? Tensor(std::move(slots[place]))
                                        : slots[place]);
  }
}

}  // namespace ef
