#include "data/pass.h"

#include <algorithm>

#include "graph/replay.h"
#include "ops/defs/streams.h"

namespace ef::data {
namespace {

bool covers(const Tensor& parameter, const Tensor& argument) {
  if (parameter.dtype() != argument.dtype() || !parameter.dims().fits(argument.dims())) return false;
  if (!kHandle.has(parameter.dtype()) || !parameter.contents()) return true;
  return argument.contents() && same_description(parameter.contents(), argument.contents());
}

bool is_seeded(const Op& op, const Attrs& attrs) {
  return op.find_attr(Counted::kCountName) && std::ranges::any_of(std::array{"seed", "seed2"}, [&](const char* name) {
           return attrs[op.find_attr(name)->slot].as<int64_t>() != 0;
         });
}

// Copies functions, giving each seeded op in them a new stream. One that has no such op is its own copy.
class Reseeder {
 public:
  FunctionPtr copy_of(const FunctionPtr& function) {
    if (auto known = copies_.find(function.get()); known != copies_.end()) return known->second;
    const Graph& graph = function->graph();
    bool seeded = std::ranges::any_of(graph.order(), [&](int32_t index) {
      Attrs attrs = graph.node(index).attrs;
      return renew(*graph.node(index).op, attrs);
    });
    return copies_[function.get()] = seeded ? replayed(*function) : function;
  }

 private:
  struct Copy final : Graph {
    Copy(const Function& original, Reseeder& reseeder) : Graph(original.name, Kind::Function), reseeder(reseeder) {
      defers_errors = true;
    }
    void emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) override {
      Attrs renewed = attrs;
      reseeder.renew(op, renewed);
      Graph::emit(op, renewed, args, node_name, values);
    }

    Reseeder& reseeder;
  };

  // Whether anything changed.
  bool renew(const Op& op, Attrs& attrs) {
    bool changed = is_seeded(op, attrs);
    if (changed) attrs[op.find_attr(Counted::kCountName)->slot] = Tensor();
    for (AttrValue& attr : attrs) {
      Functions copies;
      for (const FunctionPtr& called : functions_in(attr))
        changed |= copies.emplace_back(copy_of(called)).get() != called.get();
      if (!copies.empty()) attr = attr.kind() == AttrKind::Function ? AttrValue(copies[0]) : AttrValue(copies);
    }
    return changed;
  }

  FunctionPtr replayed(const Function& function) {
    Ref<Graph> copy = make<Copy>(function, *this);
    Building building(*copy);
    Values arguments, captures;
    for (const Tensor& parameter : function.parameters) arguments.push_back(copy->add_parameter(parameter));
    for (const Value& result : replay(function.graph(), pointers_to(arguments))) copy->add_result(result);
    return make_function(copy, captures);
  }

  std::unordered_map<const Function*, FunctionPtr> copies_;
};

}  // namespace

Callee::Callee(const FunctionPtr& function) : given_(function), function_(Reseeder().copy_of(function)) {}

void Callee::call(Inputs arguments, Tensors& results) {
  auto covered = [&] {
    return std::ranges::equal(function_->parameters, arguments, [](const Tensor& parameter, const Tensor* argument) {
      return covers(parameter, *argument);
    });
  };
  (is_familiar(arguments) || !covered() ? *function_ : general()).call(arguments, false, results);
}

bool Callee::is_familiar(Inputs arguments) {
  uint64_t hash = 1;
  for (const Tensor* argument : arguments) {
    for (int64_t size : argument->dims()) hash = (hash + size) * 0x9E3779B97F4A7C15 | 1;
  }
  return std::ranges::any_of(familiar_, [&](std::atomic<uint64_t>& slot) {
    uint64_t held = slot.load(std::memory_order_relaxed);
    return held == hash || (held == 0 && slot.compare_exchange_strong(held, hash));
  });
}

const Function& Callee::general() {
  if (Lock lock(mutex_); general_) return *general_;
  FunctionPtr compiled = function_->specialize(pointers_to(function_->parameters));
  Lock lock(mutex_);
  if (!general_) general_ = std::move(compiled);
  return *general_;
}

Callee& Pass::callee(const FunctionPtr& function) {
  Lock lock(mutex_);
  return callees_.try_emplace(function.get(), function).first->second;
}

Element Bound::operator()(std::span<const Tensor> first, std::span<const Tensor> second) const {
  SmallVector<const Tensor*, 8> arguments = pointers_to(first);
  for (const Tensor& tensor : second) arguments.push_back(&tensor);
  arguments.append(captures_);
  Element results;
  callee_->call(arguments, results);
  return results;
}

Ref<const Dataset> Bound::dataset(std::span<const Tensor> arguments) const {
  Element results = (*this)(arguments);
  return Ref<const Dataset>::share(&Dataset::in(sole_scalar(results, DType::Variant, "the function's result")));
}

}  // namespace ef::data
