#include "ops/site.h"

#include <algorithm>
#include <stdexcept>

namespace ef {
namespace {

constexpr int64_t kMaxListLength = 1 << 20;

[[noreturn]] void wrong_dtype(const Site& site, const Arg& arg, DType got, DType wanted) {
  const AttrDef* attr = arg.type.attr;
  if (attr && !attr->allowed.has(got)) {
    throw_dtype_error(format("{} has dtype {}, but must be one of {}", arg.name, got, attr->allowed));
  }
  std::string reason = attr ? format(", as {} has", site.op.inputs[attr->source]->name) : "";
  throw_dtype_error(format("{} has dtype {}, but must have dtype {}{}", arg.name, got, wanted, reason));
}

// A handle that has been through a larger tensor no longer says what it holds, but its variable does.
const Tensor& held_by(const Tensor& handle) {
  const auto* state = handle.contents() ? nullptr : handle.object<VariableState>();
  return state ? state->declared : handle.contents();
}

void check_handle(const Site& site, const Variable& variable) {
  const Tensor &handle = site.input(variable), &held = held_by(handle);
  if (!handle.dims().fits({})) site.fail(variable, "has shape {}, but must be one handle", handle.dims());
  DType wanted = variable.holds.attr ? site.dtype(*variable.holds.attr) : variable.holds.fixed;
  if (!held || wanted == DType::Invalid || held.dtype() == wanted) return;
  int source = variable.holds.attr ? variable.holds.attr->source : -1;
  throw_dtype_error(format("{} is a variable of dtype {}, but {} {}", variable.name, held.dtype(),
                           source < 0 ? "the op needs" : format("{} has dtype", site.op.inputs[source]->name), wanted));
}

void check_signature(const Site& site) {
  const Op& op = site.op;
  if (op.input_lists || site.inputs.size() != op.inputs.size()) check_input_count(site);
  const Tensor* const* input = site.inputs.data();
  for (const Arg* arg : op.inputs) {
    const AttrDef* attr = arg->type.attr;
    int64_t count = site.count(*arg);
    if (attr && attr->kind == AttrKind::TypeList) {
      input += count;
      continue;
    }
    DType wanted = attr ? site.dtype(*attr) : arg->type.fixed;
    for (; count > 0; --count, ++input) {
      DType got = (*input)->dtype();
      if (got != wanted || (attr && !attr->allowed.has(got))) wrong_dtype(site, *arg, got, wanted);
    }
  }
  for (const Variable* variable : op.variables) check_handle(site, *variable);
}

// Locks in address order, so that two ops cannot each wait for the other.
void lock_variables(const Site& site, SmallVector<Lock, 4>& locks) {
  SmallVector<VariableState*, 4> states;
  for (const Variable* variable : site.op.variables) {
    auto* state = site.input(*variable).object<VariableState>();
    if (!state) site.fail(*variable, "is not a handle to a variable");
    if (!states.contains(state)) states.insert(std::ranges::lower_bound(states, state) - states.begin(), state);
  }
  for (VariableState* state : states) locks.emplace_back(state->mutex);
  for (const Variable* variable : site.op.variables) {
    const VariableState& state = *site.input(*variable).object<VariableState>();
    if (state.value || variable->access == Access::Peek || variable->access == Access::Write) continue;
    fail(Code::FailedPrecondition, "{} is the variable '{}', which is not initialized", variable->name, state.name);
  }
}

void run_kernel(const Site& site, const Specs& specs, const bool* donated, Tensors& outputs) {
  outputs.resize(specs.size());
  Call call(site, specs, donated, outputs);
  site.op.cpu(call);
}

}  // namespace

void check_input_count(const Site& site) {
  const Op& op = site.op;
  int64_t expected = std::ssize(op.inputs);
  for (const Arg* arg : op.inputs) {
    expected += site.count(*arg) - 1;
    int64_t least = arg->length ? std::max<int64_t>(arg->length->minimum, 0) : 1;
    if (site.count(*arg) < least) site.fail(*arg, "needs at least {} tensors", least);
  }
  if (std::ssize(site.inputs) != expected) invalid("got {} inputs, but needs {}", site.inputs.size(), expected);
}

DType Site::dtype(const Arg& arg, int64_t index) const {
  const AttrDef* attr = arg.type.attr;
  if (!attr) return arg.type.fixed;
  if (attr->kind == AttrKind::Type) return dtype(*attr);
  return attr->source < 0 ? attrs[attr->slot].as<DTypes>()[index] : input(*op.inputs[attr->source], index).dtype();
}

int64_t Site::stated_length(const AttrDef& length) const {
  const AttrValue& value = attrs[length.slot];
  if (value.kind() == AttrKind::Unset) return 0;
  int64_t count = length.kind == AttrKind::TypeList ? std::ssize(value.as<DTypes>()) : value.as<int64_t>();
  if (count > kMaxListLength) fail(length, "is {}, but a list may have at most {} tensors", count, kMaxListLength);
  return count;
}

int64_t Site::output_count(const Arg& output) const {
  if (!output.length) return 1;
  return output.length->source >= 0 ? count(*op.inputs[output.length->source]) : stated_length(*output.length);
}

int64_t Site::after_lists(const Arg& input) const {
  int64_t position = 0;
  for (const Arg* earlier : std::span(op.inputs).first(input.slot)) position += count(*earlier);
  return position;
}

int64_t Site::after_output_lists(const Arg& output) const {
  int64_t position = 0;
  for (const Arg* earlier : std::span(op.outputs).first(output.slot)) position += output_count(*earlier);
  return position;
}

const Dims& Contract::operator[](const Variable& variable) const {
  static const Dims unranked = Dims::unranked();
  const Tensor& handle = input(variable);
  if (executing) {
    if (const Tensor& value = handle.object<VariableState>()->value) return value.dims();
  }
  return handle.contents() ? handle.contents().dims() : unranked;
}

Dims Contract::with_rank(const Input& arg, int64_t rank) const {
  const Dims& dims = input(arg).dims();
  if (!dims.ranked()) return Dims::unknown(rank);
  if (dims.rank() != rank) fail(arg, "has shape {}, but must have rank {}", dims, rank);
  return dims;
}

void Contract::require_rank_at_least(const Input& arg, const Dims& dims, int64_t rank) const {
  if (dims.ranked() && dims.rank() < rank) fail(arg, "has shape {}, but must have rank {} or more", dims, rank);
}

Dims Contract::require(const Input& arg, const Dims& wanted, int64_t index) const {
  const Dims& dims = input(arg, index).dims();
  if (dims.fits(wanted)) return dims.merged(wanted);
  if (arg.length) invalid("{}[{}] has shape {}, but must have shape {}", arg.name, index, dims, wanted);
  fail(arg, "has shape {}, but must have shape {}", dims, wanted);
}

Dims Contract::broadcast(std::initializer_list<const Input*> args) const {
  Dims dims = input(**args.begin()).dims();
  for (const Input* arg : std::span(args).subspan(1)) {
    if (broadcast_with(dims, input(*arg).dims())) continue;
    std::string names, shapes;
    for (const Input* each : args) {
      names += format("{}{}", names.empty() ? "" : " and ", each->name);
      shapes += format("{}{}", shapes.empty() ? "" : " vs. ", input(*each).dims());
    }
    invalid("{} do not broadcast. Incompatible shapes: {}", names, shapes);
  }
  return dims;
}

const Tensor* Contract::value(const Input& arg) {
  const Tensor& tensor = input(arg);
  deferred |= !tensor.concrete();
  return tensor.concrete() ? &tensor : nullptr;
}

KnownInts Contract::ints(const Input& arg) {
  const Tensor& tensor = input(arg);
  if (value(arg)) return {true, true, tensor.ints()};
  if (tensor.contents()) return {true, false, tensor.contents().ints()};
  if (tensor.size() == kUnknown || tensor.size() > 2 * kMaxRank) return {};
  return {true, tensor.size() == 0, Ints(tensor.size(), kUnknownValue)};
}

std::optional<int64_t> Contract::scalar_int(const Input& arg) {
  require_scalar(arg);
  return value(arg) ? std::optional(input(arg).int_at(0)) : std::nullopt;
}

Dims Contract::shape(const Input& arg) {
  with_rank(arg, 1);
  KnownInts sizes = ints(arg);
  if (!sizes.sized) return Dims::unranked();
  Dims dims = sizes.values;
  for (int64_t i = 0; i < dims.size(); ++i) {
    if (!sizes.has(i)) {
      dims[i] = kUnknown;
    } else if (dims[i] < 0) {
      fail(arg, "holds the size {}, but sizes must be >= 0", dims[i]);
    }
  }
  return dims;
}

void Contract::set_like(const Output& output, const Tensor& like) {
  Spec& spec = set(output, like.dims());
  if (kHandle.has(like.dtype())) spec.contents = like.contents();
}

VariableState& Call::state(const Variable& variable) const { return *input(variable).object<VariableState>(); }

const Tensor& Call::write(const Variable& variable) const {
  Tensor& value = state(variable).value;
  value.make_writable();
  value.mark_as_weights();
  return value;
}

Tensor Call::take(int64_t position) const {
  if (donated_ && donated_[position]) return std::move(*const_cast<Tensor*>(inputs[position]));
  return *inputs[position];
}

const Tensor& Call::out(const Output& output, int64_t index) {
  int64_t i = place(output, index);
  return outputs[i] = Tensor::empty(specs[i].dtype, specs[i].dims);
}

const Tensor& Call::out_in_place(const Output& output) {
  int64_t i = place(output, 0);
  for (size_t j = 0; donated_ && j < inputs.size(); ++j) {
    auto& spare = *const_cast<Tensor*>(inputs[j]);
    if (!donated_[j] || spare.dtype() != specs[i].dtype || !(spare.dims() == specs[i].dims)) continue;
    if (!spare.exclusive() || !kPlain.has(spare.dtype())) continue;
    spare.make_writable();
    return outputs[i] = spare;
  }
  return out(output);
}

void Call::set(const Output& output, Tensor value, int64_t index) {
  int64_t i = place(output, index);
  if (value.dtype() != specs[i].dtype || !value.dims().fits(specs[i].dims)) {
    fail(output, "would be {} of shape {}, but must be {} of shape {}", value.dtype(), value.dims(), specs[i].dtype,
         specs[i].dims);
  }
  outputs[i] = std::move(value);
}

void rethrow_from(const Op& op) {
  auto exhausted = [&] {
    Error error(Code::ResourceExhausted, format("{}: OOM when allocating working memory", op.name));
    error.names_op = true;
    return error;
  };
  try {
    throw;
  } catch (Error& error) {
    if (!std::exchange(error.names_op, true)) error.message = format("{}: {}", op.name, error.message);
    throw;
  } catch (const std::bad_alloc&) {
    throw exhausted();
  } catch (const std::length_error&) {
    throw exhausted();
  }
}

bool infer(const Site& site, Specs& specs) try {
  check_signature(site);
  Contract contract(site, specs, false);
  site.op.contract(contract);
  for (const Spec& spec : specs) {
    if (spec.dims.size() > kMaxRank) invalid("the result would have more than {} axes", kMaxRank);
    spec.dims.count();
  }
  auto known = [](const Tensor* input) { return input->dims().known() && !kHandle.has(input->dtype()); };
  return !contract.deferred && std::ranges::all_of(site.inputs, known);
} catch (...) {
  rethrow_from(site.op);
}

void execute(const Site& site, Tensors& outputs, const bool* donated, const Specs* settled) try {
  if (settled) return run_kernel(site, *settled, donated, outputs);
  check_signature(site);
  SmallVector<Lock, 4> locks;
  if (!site.op.variables.empty()) lock_variables(site, locks);
  Specs specs;
  Contract contract(site, specs, true);
  site.op.contract(contract);
  run_kernel(site, specs, donated, outputs);
} catch (...) {
  rethrow_from(site.op);
}

Specs unchecked_specs(const Site& site) {
  Specs specs;
  for (const Arg* output : site.op.outputs) {
    const AttrDef* attr = output->type.attr;
    bool from_input = attr && attr->source >= 0;
    for (int64_t i = 0, count = site.output_count(*output); i < count; ++i) {
      // What the attribute says wins, since the input that should agree with it may be the fault.
      bool stated = from_input && site.attrs[attr->slot].kind() == AttrKind::Type;
      specs.emplace_back(stated ? site.attrs[attr->slot].as<DType>() : site.dtype(*output, i), Dims::unranked());
    }
  }
  return specs;
}

}  // namespace ef
