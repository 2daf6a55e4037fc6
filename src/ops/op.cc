#include "ops/op.h"

#include <algorithm>
#include <exception>
#include <map>

#include "ops/grad.h"

namespace ef {
namespace {

std::map<std::string_view, const Op*>& registry() {
  static auto& ops = *new std::map<std::string_view, const Op*>;
  return ops;
}

enum class ChoiceIndex {};

ChoiceIndex parse_choice(const Op& op, const AttrDef& attr, const std::string& text) {
  auto found = std::ranges::find(attr.choices, text);
  if (found != attr.choices.end()) return static_cast<ChoiceIndex>(found - attr.choices.begin());
  std::string listed;
  for (std::string_view choice : attr.choices) listed += format("{}'{}'", listed.empty() ? "" : ", ", choice);
  invalid("{}: attribute {} is '{}', but must be one of {}", op.name, attr.name, text, listed);
}

}  // namespace

AttrDef::AttrDef(Op* op, std::string_view name, AttrKind kind, AttrValue fallback)
    : name(name), kind(kind), slot(static_cast<int>(op->attrs.size())) {
  op->attrs.push_back(this);
  op->defaults.push_back(std::move(fallback));
}

TypeAttr::TypeAttr(Op* op, std::string_view name, DTypeSet types, DType fallback)
    : AttrDef(op, name, AttrKind::Type, fallback == DType::Invalid ? AttrValue() : AttrValue(fallback)) {
  allowed = types;
}

Arg::Arg(std::vector<const Arg*>& siblings, std::string_view name, ArgType type, AttrDef* length)
    : name(name), type(type), length(length), slot(static_cast<int>(siblings.size())) {
  for (const Arg* earlier : siblings) lists_before += earlier->length != nullptr;
  siblings.push_back(this);
}

Input::Input(Op* op, std::string_view name, ArgType type, AttrDef* length) : Arg(op->inputs, name, type, length) {
  op->input_lists += length != nullptr;
  for (const Arg* other : op->inputs) op->uneven |= length && other->length && other->length != length;
  for (AttrDef* determined : {type.attr, length}) {
    if (determined && determined->source < 0) determined->source = slot;
  }
}

Output::Output(Op* op, std::string_view name, ArgType type, AttrDef* length) : Arg(op->outputs, name, type, length) {}

Path::Path(Op* op, std::string_view name, Access access) : Input(op, name, DType::String), access(access) {
  op->paths.push_back(this);
}

Variable::Variable(Op* op, std::string_view name, ArgType holds, Access access)
    : Input(op, name, DType::Resource), holds(holds), access(access) {
  op->variables.push_back(this);
}

void Op::cpu(Call& k) const {
  if (expands(k)) return run_expansion(k);
  for (int64_t i = 0; i < k.outputs.size(); ++i) k.outputs[i] = k.specs[i].value;
}

void Op::gradient(Grad&) const { fail(Code::Unimplemented, "evenflow lacks the gradient of {}", name); }

Effects Op::effects(const Site& site) const {
  Effects effects{.ordered = has(kOrdered)};
  for (const Variable* variable : variables) {
    int64_t position = site.position(*variable);
    variable->access <= Access::Read ? effects.add_read(position) : effects.add_write(position);
  }
  return effects;
}

const AttrDef* Op::find_attr(std::string_view attr_name) const {
  auto found = std::ranges::find(attrs, attr_name, &AttrDef::name);
  return found == attrs.end() ? nullptr : *found;
}

void Op::set_attr(Attrs& values, const AttrDef& attr, AttrValue value) const {
  if (attr.kind == AttrKind::Choice && value.kind() == AttrKind::String) {
    value = parse_choice(*this, attr, value.as<std::string>());
  }
  if (value.kind() != attr.kind)
    invalid("{}: attribute {} has type {}, but must have type {}", name, attr.name, kind_name(value.kind()),
            kind_name(attr.kind));
  if (attr.kind == AttrKind::Type && !attr.allowed.has(value.as<DType>())) {
    throw_dtype_error(
        format("{}: attribute {} is {}, but must be one of {}", name, attr.name, value.as<DType>(), attr.allowed));
  }
  if (attr.kind == AttrKind::Int && value.as<int64_t>() < attr.minimum) {
    invalid("{}: attribute {} is {}, but must be at least {}", name, attr.name, value.as<int64_t>(), attr.minimum);
  }
  values[attr.slot] = std::move(value);
}

void Op::check_complete(const Attrs& values) const {
  for (const AttrDef* attr : attrs) {
    if (attr->source >= 0 || values[attr->slot].kind() != AttrKind::Unset) continue;
    invalid("{}: attribute {} is missing", name, attr->name);
  }
}

bool register_op(std::string_view name, Op* op) noexcept {
  op->name = name;
  if (!registry().emplace(name, op).second) std::terminate();  // two definitions; no input can cause this
  return true;
}

const Op* find_op(std::string_view name) {
  auto found = registry().find(name);
  return found == registry().end() ? nullptr : found->second;
}

const Op& op_named(std::string_view name) {
  const Op* op = find_op(name);
  if (!op) fail(Code::Unimplemented, "evenflow lacks the op {}", name);
  return *op;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const auto& [name, op] : registry()) ops.push_back(op);
  return ops;
}

}  // namespace ef
