// An op's one definition: signature, contract, effects, kernel and gradient. See docs/adding-an-op.md.
#pragma once

#include <optional>

#include "core/error.h"
#include "ops/attr.h"

namespace ef {

class Call;
class Contract;
class Expansion;
class Grad;
class Op;
class Site;

// Each member of an op takes a slot when the op registers, so `k[member]` is an array read.
struct AttrDef {
  AttrDef(Op* op, std::string_view name, AttrKind kind, AttrValue fallback);
  AttrDef(const AttrDef&) = delete;

  std::string_view name;
  AttrKind kind;
  int slot;
  int source = -1;  // the slot of the first input that determines it; callers then leave it out
  DTypeSet allowed = kAny;
  int64_t minimum = INT64_MIN;
  std::vector<std::string_view> choices;
};

template <class T>
struct Attr : AttrDef {
  Attr(Op* op, std::string_view name) : AttrDef(op, name, kind_of<T>, {}) {}
  Attr(Op* op, std::string_view name, T fallback) : AttrDef(op, name, kind_of<T>, std::move(fallback)) {}
};

struct TypeAttr : AttrDef {
  TypeAttr(Op* op, std::string_view name, DTypeSet types, DType fallback = DType::Invalid);
};

// The length of a list of inputs or outputs.
struct Count : Attr<int64_t> {
  Count(Op* op, std::string_view name, int64_t least) : Attr(op, name) { minimum = least; }
};

// A string from a fixed list, read as the enumerator in the same position.
template <class Enum>
struct Choice : Attr<Enum> {
  Choice(Op* op, std::string_view name, std::vector<std::string_view> names) : Attr<Enum>(op, name) {
    this->choices = std::move(names);
  }
  Choice(Op* op, std::string_view name, std::vector<std::string_view> names, Enum fallback)
      : Attr<Enum>(op, name, fallback) {
    this->choices = std::move(names);
  }
};

// An argument's dtype: fixed, given by an attribute, or listed by one.
struct ArgType {
  ArgType(DType dtype) : fixed(dtype) {}
  ArgType(TypeAttr& type) : attr(&type) {}
  ArgType(Attr<DTypes>& types) : attr(&types) {}

  DType fixed = DType::Invalid;
  AttrDef* attr = nullptr;
};

struct Arg {
  Arg(std::vector<const Arg*>& siblings, std::string_view name, ArgType type, AttrDef* length);
  Arg(const Arg&) = delete;

  std::string_view name;
  ArgType type;
  AttrDef* length;  // null unless it is a list
  int slot, lists_before = 0;
};

struct Input : Arg {
  Input(Op* op, std::string_view name, ArgType type, AttrDef* length = nullptr);
};
struct InputList : Input {
  InputList(Op* op, std::string_view name, ArgType type, Count& length) : Input(op, name, type, &length) {}
  InputList(Op* op, std::string_view name, Attr<DTypes>& types) : Input(op, name, types, &types) {}
};

struct Output : Arg {
  Output(Op* op, std::string_view name, ArgType type, AttrDef* length = nullptr);
};
struct OutputList : Output {
  OutputList(Op* op, std::string_view name, ArgType type, Count& length) : Output(op, name, type, &length) {}
  OutputList(Op* op, std::string_view name, Attr<DTypes>& types) : Output(op, name, types, &types) {}
};

// Read and ReadWrite need a variable that has been given a value; Peek and Write do not.
enum class Access { Peek, Read, Write, ReadWrite };

// A resource input. It orders the plan, and its variable is locked from contract to kernel.
struct Variable : Input {
  // `holds` is the dtype that the variable must have, or DType::Invalid for any.
  Variable(Op* op, std::string_view name, ArgType holds, Access access);

  ArgType holds;
  Access access;
};

// A string input that names files, which a loaded model may not choose freely. `access` is Read or Write.
struct Path : Input {
  Path(Op* op, std::string_view name, Access access);

  Access access;
};

enum Trait : unsigned {
  kOrdered = 1,       // see Effects::ordered
  kNoGradient = 2,    // its results are constants as far as gradients go
  kAlias = 4,         // its results are its inputs, so a plan needs no step for it
  kRearranges = 8,    // it only moves the elements of its first input's type, so partly known shapes can flow through
  kNeverFolded = 16,  // equal inputs need not give equal results
};

class Op {
 public:
  Op(const Op&) = delete;
  virtual ~Op() = default;

  // Gives the output shapes, or fails. Dtypes already match the signature. Unknown sizes pass, to be checked when
  // known.
  virtual void contract(Contract& c) const = 0;
  // Trusts shapes, never values. The default serves compositions, and ops whose contract gives their values.
  virtual void cpu(Call& k) const;
  // Made of ops, so it serves tapes and graphs alike. The default says that evenflow lacks it.
  virtual void gradient(Grad& g) const;
  // By default, those that the Variable inputs and kOrdered declare.
  virtual Effects effects(const Site& site) const;

  // An op that is only a composition of others says so, and needs no kernel or gradient.
  virtual bool expands(const Site&) const { return false; }
  virtual void expand(Expansion&) const {}
  // For ops with state of their own, such as a seeded counter: gives a new node its state, in an attribute whose name
  // starts with _ and which is still unset. Every plan of the node's function then shares it.
  virtual void instantiate(Attrs&) const {}
  // For ops that call functions: replaces each function in `attrs` by its version for these inputs.
  virtual void specialize(const Site&, Attrs&) const {}

  bool has(Trait trait) const { return (traits & trait) != 0; }
  const AttrDef* find_attr(std::string_view attr_name) const;
  // Checks `value` against the signature, and stores it.
  void set_attr(Attrs& values, const AttrDef& attr, AttrValue value) const;
  // Raises if an attribute that has no default, and that no input determines, is unset.
  void check_complete(const Attrs& values) const;

  std::string_view name;
  unsigned traits;
  std::vector<const AttrDef*> attrs;
  std::vector<const Arg*> inputs, outputs;
  std::vector<const Variable*> variables;
  std::vector<const Path*> paths;
  int input_lists = 0;
  bool uneven = false;  // its input lists can differ in length, so whoever applies it must set their attributes
  Attrs defaults;

 protected:
  explicit Op(unsigned traits = 0) : traits(traits) {}
};

const Op* find_op(std::string_view name);
const Op& op_named(std::string_view name);  // raises Unimplemented if there is none
std::vector<const Op*> all_ops();

bool register_op(std::string_view name, Op* op) noexcept;

// Registers the op made by the remaining arguments under `Name`. Names that start with _ are evenflow's own.
#define EF_OP_AS(Name, ...) [[maybe_unused]] const bool registered_##Name = register_op(#Name, new __VA_ARGS__)
#define EF_OP(Name) EF_OP_AS(Name, Name)

}  // namespace ef
