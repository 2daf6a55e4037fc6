// One pass over a pipeline, and how it calls the pipeline's functions.
#pragma once

#include <array>
#include <unordered_map>

#include "core/mutex.h"
#include "data/dataset.h"

namespace ef::data {

// A function as one pass calls it. The first few shapes that it meets get plans of their own, and the rest share one,
// so that elements of many lengths do not each cost a compilation. As in TensorFlow, its seeded random ops start their
// streams again in each pass.
class Callee {
 public:
  explicit Callee(const FunctionPtr& function);

  void call(Inputs arguments, Tensors& results);

 private:
  bool is_familiar(Inputs arguments);
  const Function& general();

  FunctionPtr given_, function_, general_;
  std::array<std::atomic<uint64_t>, 8> familiar_{};  // hashes of shapes
  Mutex mutex_;
};

// What the iterators of one pass share.
class Pass final : public Object {
 public:
  Callee& callee(const FunctionPtr& function);

  bool restoring = false;  // iterators are about to be given a saved position, and must not change their datasets

 private:
  Mutex mutex_;
  std::unordered_map<const Function*, Callee> callees_;
};

// A function attribute, and the inputs that it takes after an element.
struct FunctionArg {
  FunctionArg(Op* op, std::string_view name, std::string_view list = "other_arguments",
              std::string_view list_types = "Targuments")
      : function(op, name), types(op, list_types), captures(op, list, types) {}

  Attr<FunctionPtr> function;
  Attr<DTypes> types;
  InputList captures;
};

// Callable from any thread, for as long as the site and the pass live.
class Bound {
 public:
  Bound(const Site& site, Pass& pass, const FunctionArg& arg)
      : callee_(&pass.callee(site[arg.function])), captures_(site.list(arg.captures)) {}
  Bound(Origin origin, const FunctionArg& arg) : Bound(origin.dataset, origin.pass, arg) {}

  Element operator()(std::span<const Tensor> first, std::span<const Tensor> second = {}) const;
  // For a function that gives a dataset.
  Ref<const Dataset> dataset(std::span<const Tensor> arguments) const;

 private:
  Callee* callee_;
  Inputs captures_;
};

}  // namespace ef::data
