#include "ops/value.h"

#include <algorithm>

namespace ef {
namespace {

void execute_now(const Site& site, Args args, Values& results) {
  for (const Value* arg : args) {
    if (!arg->symbolic()) continue;
    Error error(Code::InvalidArgument,
                format("{}: a symbolic tensor is out of scope: it cannot be used outside the graph or tf.function that "
                       "made it. Return it from the function instead.",
                       site.op.name));
    error.names_op = error.about_dtype = error.while_tracing = true;
    throw Error(std::move(error));
  }
  Tensors outputs;
  execute(site, outputs);
  for (Tensor& output : outputs) results.emplace_back(std::move(output));
}

void execute_or_emit(const Site& site, Builder* builder, Args args, Values& results) {
  builder ? builder->emit(site.op, site.attrs, args, site.name, results) : execute_now(site, args, results);
}

[[gnu::noinline]] void apply_recorded(const Site& site, Context& here, Args args, Values& results) {
  SmallVector<Ref<Recorder>, 2> followers;
  for (const Ref<Recorder>& recorder : here.recorders) {
    if (recorder->follows(args)) followers.push_back(recorder);
  }
  if (!followers.empty() && site.op.expands(site)) return apply_parts(site, args, results);
  execute_or_emit(site, here.builder.get(), args, results);
  if (followers.empty() || std::ranges::none_of(results, differentiable, &Value::tensor)) return;
  for (Value& result : results) result.identify();
  for (const Ref<Recorder>& recorder : followers) recorder->record(site.op, site.attrs, args, results);
}

}  // namespace

Context& context() {
  static thread_local Context here;
  return here;
}

void apply(const Op& op, const Attrs& attrs, Args args, Values& results, std::string_view name) {
  auto inputs = tensors_of(args);
  Site site(op, attrs, inputs, name);
  Context& here = context();
  if (!here.recorders.empty() && !op.has(kNoGradient)) return apply_recorded(site, here, args, results);
  execute_or_emit(site, here.builder.get(), args, results);
}

bool differentiable(const Tensor& tensor) {
  if (!kHandle.has(tensor.dtype())) return kInexact.has(tensor.dtype());
  return !tensor.contents() || differentiable(tensor.contents());
}

SmallVector<const Value*, 8> pointers_to(std::span<const Value> values) {
  SmallVector<const Value*, 8> pointers;
  for (const Value& value : values) pointers.push_back(&value);
  return pointers;
}

SmallVector<const Tensor*, 8> tensors_of(Args args) {
  SmallVector<const Tensor*, 8> tensors;
  for (const Value* arg : args) tensors.push_back(&arg->tensor);
  return tensors;
}

void apply_parts(const Site& site, Args args, Values& results) {
  try {
    Specs specs;
    infer(site, specs);
  } catch (Error& error) {
    error.while_tracing = static_cast<bool>(context().builder);
    throw;
  }
  Expansion expansion(site, args, results);
  site.op.expand(expansion);
}

void run_expansion(Call& k) {
  ContextScope executing({});
  Values args, results;
  for (const Tensor* input : k.inputs) args.emplace_back(*input);
  auto pointers = pointers_to(args);
  Expansion expansion(k, pointers, results);
  k.op.expand(expansion);
  for (int64_t i = 0; i < results.size(); ++i) k.outputs[i] = std::move(results[i].tensor);
}

}  // namespace ef
