// One use of an op, as its contract and its kernel see it.
#pragma once

#include "core/variable.h"
#include "ops/op.h"

namespace ef {

// An op with its attributes and inputs.
class Site {
 public:
  Site(const Op& op, const Attrs& attrs, Inputs inputs, std::string_view name = {})
      : op(op), attrs(attrs), inputs(inputs), name(name) {
    if (op.input_lists) list_length_ = (std::ssize(inputs) - std::ssize(op.inputs)) / op.input_lists + 1;
  }

  template <class T>
  decltype(auto) operator[](const Attr<T>& attr) const {
    return attrs[attr.slot].template as<T>();
  }
  DType operator[](const TypeAttr& type) const { return dtype(type); }
  DType dtype(const AttrDef& type) const {
    return type.source < 0 ? attrs[type.slot].as<DType>() : input(*op.inputs[type.source]).dtype();
  }
  // The dtype that the signature gives to item `index` of an argument.
  DType dtype(const Arg& arg, int64_t index) const;

  // Where an argument starts among all the inputs or outputs, and how many tensors it has.
  int64_t position(const Arg& input) const { return input.lists_before ? after_lists(input) : input.slot; }
  int64_t count(const Arg& input) const {
    return !input.length ? 1 : op.uneven ? stated_length(*input.length) : list_length_;
  }
  int64_t output_position(const Arg& output) const {
    return output.lists_before ? after_output_lists(output) : output.slot;
  }
  int64_t output_count(const Arg& output) const;

  const Tensor& input(const Arg& arg, int64_t index = 0) const { return *inputs[position(arg) + index]; }
  Inputs list(const InputList& arg) const { return inputs.subspan(position(arg), count(arg)); }

  // Raises InvalidArgument: "<op>: <argument> <text>".
  template <class... Args>
  [[noreturn, gnu::cold]] void fail(const Arg& arg, std::string_view text, const Args&... args) const {
    invalid("{} {}", arg.name, format(text, args...));
  }
  template <class... Args>
  [[noreturn, gnu::cold]] void fail(const AttrDef& attr, std::string_view text, const Args&... args) const {
    invalid("attribute {} {}", attr.name, format(text, args...));
  }

  // Makes an axis in [-rank, rank) non-negative.
  template <class Where>
  int64_t axis(const Where& where, int64_t axis, int64_t rank) const {
    if (axis < -rank || axis >= rank) fail(where, "names axis {}, but must be in [{}, {})", axis, -rank, rank);
    return axis < 0 ? axis + rank : axis;
  }

  const Op& op;
  const Attrs& attrs;
  Inputs inputs;
  std::string_view name;  // the node's, if any

 private:
  int64_t stated_length(const AttrDef& length) const;
  int64_t after_lists(const Arg& input) const;
  int64_t after_output_lists(const Arg& output) const;

  int64_t list_length_ = 1;
};

// What a contract says of one output.
struct Spec {
  Spec(DType dtype, const Dims& dims) : dtype(dtype), dims(dims) {}
  // `value` if there is one, or else an abstract tensor.
  Tensor tensor() const { return value ? value : Tensor::abstract(dtype, dims, contents); }

  DType dtype;
  Dims dims;
  Tensor value, contents;
};
using Specs = SmallVector<Spec, 2>;

// As much as is known of an integer input.
struct KnownInts {
  bool has(int64_t i) const { return complete || values[i] != kUnknownValue; }

  bool sized = false, complete = false;
  Ints values;
};

class Contract : public Site {
 public:
  Contract(const Site& site, Specs& specs, bool executing) : Site(site), executing(executing), specs_(specs) {}

  using Site::operator[];
  const Dims& operator[](const Input& arg) const { return input(arg).dims(); }
  const Dims& operator[](const Variable& variable) const;

  // The input's shape, which must have this rank. It is ranked even if the input is not.
  Dims with_rank(const Input& arg, int64_t rank) const;
  void require_scalar(const Input& arg) const { with_rank(arg, 0); }
  void require_rank_at_least(const Input& arg, const Dims& dims, int64_t rank) const;
  // The input's shape merged with `wanted`, which it must fit.
  Dims require(const Input& arg, const Dims& wanted, int64_t index = 0) const;
  // The shape that these inputs broadcast to.
  Dims broadcast(std::initializer_list<const Input*> args) const;

  // Values are known only for constants until the op runs. Asking for one that is not defers the contract until then.
  KnownInts ints(const Input& arg);
  std::optional<int64_t> scalar_int(const Input& arg);
  const Tensor* value(const Input& arg);
  // The shape that an integer vector spells out. Negative sizes are refused.
  Dims shape(const Input& arg);

  // Outputs are set in order, a list's one item at a time.
  Spec& set(const Output& output, const Dims& dims) {
    return specs_.emplace_back(dtype(output, specs_.size() - output_position(output)), dims);
  }
  void set_value(const Output& output, Tensor value) { set(output, value.dims()).value = std::move(value); }
  // The output has the shape of `like`, and holds what it holds.
  void set_like(const Output& output, const Tensor& like);

  const bool executing;   // the inputs are concrete, and the variables locked
  bool deferred = false;  // something was unknown

 private:
  Specs& specs_;
};

class Call : public Site {
 public:
  Call(const Site& site, const Specs& specs, const bool* donated, Tensors& outputs)
      : Site(site), specs(specs), outputs(outputs), donated_(donated) {}

  using Site::operator[];
  const Tensor& operator[](const Input& arg) const { return input(arg); }
  const Tensor& operator[](const Variable& variable) const { return state(variable).value; }
  VariableState& state(const Variable& variable) const;
  // The variable's value, ready to be changed in place.
  const Tensor& write(const Variable& variable) const;
  // The input at `position`, moved out if the caller has no more use for it.
  Tensor take(int64_t position) const;
  Tensor take(const Input& arg) const { return take(position(arg)); }

  // The shape that the contract gave.
  const Dims& dims(const Output& output, int64_t index = 0) const { return specs[place(output, index)].dims; }
  // Allocates the output.
  const Tensor& out(const Output& output, int64_t index = 0);
  // The same, but in the memory of an input of that shape and dtype, if one is donated.
  const Tensor& out_in_place(const Output& output);
  void set(const Output& output, Tensor value, int64_t index = 0);

  const Specs& specs;
  Tensors& outputs;

 private:
  int64_t place(const Output& output, int64_t index) const { return output_position(output) + index; }

  const bool* donated_;
};

// Checks dtypes and runs the contract, on inputs that may be abstract. True if it need not run again for inputs that
// match these.
bool infer(const Site& site, Specs& specs);

// Runs the op. `donated` flags the inputs that may be consumed; `settled` is the result of an `infer` that was true.
void execute(const Site& site, Tensors& outputs, const bool* donated = nullptr, const Specs* settled = nullptr);

void check_input_count(const Site& site);
// The outputs as the signature alone describes them, for a node that has enough inputs but whose contract failed.
Specs unchecked_specs(const Site& site);

// Rethrows the exception in flight as an Error that names the op.
[[noreturn]] void rethrow_from(const Op& op);

}  // namespace ef
