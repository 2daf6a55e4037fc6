// The stacks on which a TensorFlow 1 loop keeps what its gradient needs.
#include "ops/grad.h"

namespace ef {
namespace {

struct Stack final : Object {
  Stack(DType dtype, int64_t capacity) : dtype(dtype), capacity(capacity) {}

  const DType dtype;
  const int64_t capacity;  // negative for no limit
  Mutex mutex;
  std::vector<Tensor> items;
};

// Variants could hold the stack itself.
constexpr DTypeSet kStacked = kAny - kVariant;

struct StackV2 final : Op {
  StackV2() : Op(kNeverFolded | kNoGradient) {}

  TypeAttr elem_type{this, "elem_type", kStacked};
  Attr<std::string> stack_name{this, "stack_name", ""};
  Input max_size{this, "max_size", DType::Int32};
  Output handle{this, "handle", DType::Resource};

  void contract(Contract& c) const override { c.set(handle, c.with_rank(max_size, 0)); }
  void cpu(Call& k) const override {
    k.set(handle, Tensor::handle(DType::Resource, make<Stack>(k[elem_type], k[max_size].int_at(0)), {}));
  }
};
EF_OP(StackV2);

struct StackOp : Op {
  StackOp() : Op(kNeverFolded) {}

  Input handle{this, "handle", DType::Resource};

  virtual void use(Call& k, Stack& stack) const = 0;

  Effects effects(const Site&) const final { return {.writes = {0}}; }
  void cpu(Call& k) const final {
    auto* stack = k[handle].object<Stack>();
    if (!stack) k.fail(handle, "is not a handle to a stack");
    Lock lock(stack->mutex);
    use(k, *stack);
  }
};

struct StackPushV2 final : StackOp {
  TypeAttr T{this, "T", kStacked};
  Input elem{this, "elem", T};
  Output output{this, "output", T};
  Attr<bool> swap_memory{this, "swap_memory", false};

  void contract(Contract& c) const override {
    if (c[T] == DType::Resource) c.require_scalar(elem);
    c.set_like(output, c.input(elem));
  }
  void use(Call& k, Stack& stack) const override {
    if (k[T] != stack.dtype) k.fail(elem, "has dtype {}, but the stack holds {}", k[T], stack.dtype);
    if (k[elem].object<Stack>()) k.fail(elem, "is a stack, and stacks cannot be nested");
    if (std::ssize(stack.items) == stack.capacity) k.fail(handle, "is full, with {} elements", stack.capacity);
    k.set(output, stack.items.emplace_back(k[elem].owned()));
  }
};
EF_OP(StackPushV2);

struct StackPopV2 final : StackOp {
  TypeAttr elem_type{this, "elem_type", kStacked};
  Output elem{this, "elem", elem_type};

  void contract(Contract& c) const override { c.set(elem, Dims::unranked()); }
  void use(Call& k, Stack& stack) const override {
    if (stack.items.empty()) k.fail(handle, "is empty");
    k.set(elem, stack.items.back());
    stack.items.pop_back();
  }
};
EF_OP(StackPopV2);

struct StackCloseV2 final : StackOp {
  void contract(Contract&) const override {}
  void use(Call&, Stack& stack) const override { stack.items.clear(); }
};
EF_OP(StackCloseV2);

}  // namespace
}  // namespace ef
