// Optimiser steps. The formulas are in loops/optimize.cc.
#include "loops/optimize.h"

#include <deque>

#include "ops/defs/indexing.h"

namespace ef {
namespace {

using loops::StepRule;
using Names = std::initializer_list<std::string_view>;

struct Option {
  std::string_view name;
  bool fallback = false;
};
constexpr Option kNesterov{"use_nesterov"}, kUpdateSlots{"update_slots", true}, kScaled{"multiply_linear_by_lr"};

// Updates a variable and its slots, or with `indices`, some of their rows.
struct Apply final : Op {
  // Every input besides the gradient and the indices is a scalar.
  Apply(StepRule rule, DTypeSet types, Names slot_names, Names input_names, Option switched = {})
      : rule(rule), T(this, "T", types) {
    for (std::string_view slot : slot_names) slots.emplace_back(this, slot, T, Access::ReadWrite);
    for (std::string_view input : input_names) {
      if (input == "indices") {
        indices.emplace(this, input, Tindices.emplace(this, "Tindices", kIndex));
      } else if (input == "grad" || input == "delta") {
        grad.emplace(this, input, T);
      } else {
        settings.emplace_back(this, input, T);
      }
    }
    if (!switched.name.empty()) option.emplace(this, switched.name, switched.fallback);
  }

  StepRule rule;
  TypeAttr T;
  std::optional<TypeAttr> Tindices;
  std::deque<Variable> slots;
  std::deque<Input> settings;
  std::optional<Input> grad, indices;
  Attr<bool> use_locking{this, "use_locking", false};
  std::optional<Attr<bool>> option;

  void contract(Contract& c) const override {
    Dims dims = Dims::unranked();
    for (const Variable& slot : slots) {
      if (!c[slot].fits(dims)) c.fail(slot, "has shape {}, but must have the same shape as var, {}", c[slot], dims);
      dims = dims.merged(c[slot]);
    }
    for (const Input& setting : settings) c.require_scalar(setting);
    if (indices) {
      c.require_rank_at_least(slots[0], dims, 1);
      int64_t rows = c.with_rank(*indices, 1)[0];
      if (dims.ranked()) dims[0] = rows;
    }
    c.require(*grad, dims);
  }

  loops::Step prepare(const Call& k) const {
    loops::Step step{rule, option && k[*option], {}, {}, k[*grad]};
    for (const Variable& slot : slots) step.slots.push_back(&k.write(slot));
    for (const Input& setting : settings) step.settings.push_back(&k[setting]);
    return step;
  }
  void cpu(Call& k) const override {
    if (!indices) return loops::take_step(prepare(k));
    Rows rows = checked_rows(k, *indices, k[*indices].dims(), 1, k[slots[0]].dims());
    loops::take_step(prepare(k), rows.offsets(), rows.width);
  }
};

#define EF_DENSE(Rule, ...) EF_OP_AS(ResourceApply##Rule, Apply(StepRule::Rule, __VA_ARGS__))
#define EF_SPARSE(Rule, ...) EF_OP_AS(ResourceSparseApply##Rule, Apply(StepRule::Rule, __VA_ARGS__))

EF_DENSE(GradientDescent, kInexact, {"var"}, {"alpha", "delta"});
EF_DENSE(Momentum, kInexact, {"var", "accum"}, {"lr", "grad", "momentum"}, kNesterov);
EF_SPARSE(Momentum, kInexact, {"var", "accum"}, {"lr", "grad", "indices", "momentum"}, kNesterov);
EF_DENSE(KerasMomentum, kInexact, {"var", "accum"}, {"lr", "grad", "momentum"}, kNesterov);
EF_SPARSE(KerasMomentum, kInexact, {"var", "accum"}, {"lr", "grad", "indices", "momentum"}, kNesterov);
EF_DENSE(Adam, kInexact, {"var", "m", "v"}, {"beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"},
         kNesterov);
EF_DENSE(AdamWithAmsgrad, kFloat, {"var", "m", "v", "vhat"},
         {"beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"});
EF_DENSE(AdaMax, kFloat, {"var", "m", "v"}, {"beta1_power", "lr", "beta1", "beta2", "epsilon", "grad"});
EF_DENSE(Adagrad, kInexact, {"var", "accum"}, {"lr", "grad"}, kUpdateSlots);
EF_SPARSE(Adagrad, kInexact, {"var", "accum"}, {"lr", "grad", "indices"}, kUpdateSlots);
EF_DENSE(AdagradV2, kInexact, {"var", "accum"}, {"lr", "epsilon", "grad"}, kUpdateSlots);
EF_SPARSE(AdagradV2, kInexact, {"var", "accum"}, {"lr", "epsilon", "grad", "indices"}, kUpdateSlots);
EF_DENSE(Adadelta, kInexact, {"var", "accum", "accum_update"}, {"lr", "rho", "epsilon", "grad"});
EF_SPARSE(Adadelta, kInexact, {"var", "accum", "accum_update"}, {"lr", "rho", "epsilon", "grad", "indices"});
EF_DENSE(RMSProp, kInexact, {"var", "ms", "mom"}, {"lr", "rho", "momentum", "epsilon", "grad"});
EF_SPARSE(RMSProp, kInexact, {"var", "ms", "mom"}, {"lr", "rho", "momentum", "epsilon", "grad", "indices"});
EF_DENSE(CenteredRMSProp, kInexact, {"var", "mg", "ms", "mom"}, {"lr", "rho", "momentum", "epsilon", "grad"});
EF_SPARSE(CenteredRMSProp, kInexact, {"var", "mg", "ms", "mom"},
          {"lr", "rho", "momentum", "epsilon", "grad", "indices"});
EF_DENSE(Ftrl, kFloat, {"var", "accum", "linear"}, {"grad", "lr", "l1", "l2", "lr_power"}, kScaled);
EF_SPARSE(Ftrl, kFloat, {"var", "accum", "linear"}, {"grad", "indices", "lr", "l1", "l2", "lr_power"}, kScaled);
EF_DENSE(FtrlV2, kFloat, {"var", "accum", "linear"}, {"grad", "lr", "l1", "l2", "l2_shrinkage", "lr_power"}, kScaled);
EF_SPARSE(FtrlV2, kFloat, {"var", "accum", "linear"}, {"grad", "indices", "lr", "l1", "l2", "l2_shrinkage", "lr_power"},
          kScaled);

}  // namespace
}  // namespace ef
