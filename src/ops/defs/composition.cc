#include "ops/defs/composition.h"

namespace ef {
namespace {

struct Describer final : Builder {
  void emit(const Op& op, const Attrs& attrs, Args args, std::string_view, Values& results) override {
    Specs specs;
    infer(Site(op, attrs, tensors_of(args)), specs);
    for (const Spec& spec : specs) results.emplace_back(spec.tensor());
  }
};

}  // namespace

void Rewritten::contract(Contract& c) const {
  ContextScope describing({make<Describer>()});
  Values args, results;
  for (const Tensor* input : c.inputs) args.emplace_back(*input);
  auto pointers = pointers_to(args);
  Expansion expansion(c, pointers, results);
  expand(expansion);
  c.deferred = true;
  for (int64_t i = 0; i < results.size(); ++i) c.set_like(static_cast<const Output&>(*outputs[i]), results[i].tensor);
}

}  // namespace ef
