// Making, reading and assigning variables.
#include <map>

#include "loops/elementwise.h"
#include "ops/defs/shape.h"
#include "ops/grad.h"

namespace ef {
namespace {

// Without a shared name, each call makes a new variable.
struct VarHandleOp final : Op {
  VarHandleOp() : Op(kNeverFolded | kNoGradient) {}

  Attr<std::string> container{this, "container", ""}, shared_name{this, "shared_name", ""};
  Attr<std::string> debug_name{this, "debug_name", ""};
  TypeAttr dtype{this, "dtype", kPlain | kString};
  Attr<Dims> shape{this, "shape"};
  Attr<Strings> allowed_devices{this, "allowed_devices", {}};
  Output resource{this, "resource", DType::Resource};

  void contract(Contract& c) const override { c.set(resource, {}).contents = Tensor::abstract(c[dtype], c[shape]); }

  void cpu(Call& k) const override {
    auto create = [&](const std::string& name) { return make<VariableState>(name, k[dtype], k[shape], false); };
    if (k[shared_name].empty()) return k.set(resource, create(k[debug_name])->handle());
    static constinit Mutex mutex;
    static auto& shared = *new std::map<std::pair<std::string, std::string>, Ref<VariableState>>;
    Lock lock(mutex);
    Ref<VariableState>& state = shared[{k[container], k[shared_name]}];
    if (!state) state = create(k[shared_name]);
    if (!same_description(state->declared, k.specs[0].contents)) {
      k.fail(shared_name, "names a variable that holds {} of shape {}", state->declared.dtype(),
             state->declared.dims());
    }
    k.set(resource, state->handle());
  }
};
EF_OP(VarHandleOp);

struct ReadVariableOp final : Op {
  TypeAttr dtype{this, "dtype", kAny};
  Variable resource{this, "resource", dtype, Access::Read};
  Output value{this, "value", dtype};

  void contract(Contract& c) const override { c.set(value, c[resource]); }
  void cpu(Call& k) const override { k.set(value, k[resource]); }
  void gradient(Grad& g) const override { g.pass(resource, value); }
};
EF_OP(ReadVariableOp);

struct VariableShape final : Op {
  VariableShape() : Op(kNoGradient) {}

  TypeAttr out_type{this, "out_type", kIndex, DType::Int32};
  Variable input{this, "input", DType::Invalid, Access::Read};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override { set_shape_vector(c, output, c[input]); }
};
EF_OP(VariableShape);

struct VarIsInitializedOp final : Op {
  Variable resource{this, "resource", DType::Invalid, Access::Peek};
  Output is_initialized{this, "is_initialized", DType::Bool};

  void contract(Contract& c) const override { c.set(is_initialized, {}); }
  void cpu(Call& k) const override { k.set(is_initialized, Tensor::scalar(static_cast<bool>(k[resource]))); }
};
EF_OP(VarIsInitializedOp);

// The value must always fit the shape that the variable was declared with; validate_shape also holds it to the last
// one.
struct AssignVariableOp final : Op {
  TypeAttr dtype{this, "dtype", kAny};
  Variable resource{this, "resource", dtype, Access::Write};
  Input value{this, "value", dtype};
  Attr<bool> validate_shape{this, "validate_shape", false};

  void contract(Contract& c) const override {
    const Tensor& declared = c.input(resource).contents();
    if (declared) c.require(value, c[validate_shape] ? c[resource] : declared.dims());
  }
  void cpu(Call& k) const override { k.state(resource).assign(k[value]); }
};
EF_OP(AssignVariableOp);

struct UpdateVariable final : Op {
  explicit UpdateVariable(loops::Formula formula) : formula(formula) {}

  loops::Formula formula;
  TypeAttr dtype{this, "dtype", kNumeric};
  Variable resource{this, "resource", dtype, Access::ReadWrite};
  Input value{this, "value", dtype};

  void contract(Contract& c) const override { c.require(value, c[resource]); }
  void cpu(Call& k) const override {
    // While a reader holds the old value, the result goes to new memory in the same pass.
    const Tensor& old = k[resource];
    Tensor result = old.exclusive() ? k.write(resource) : Tensor::empty(old.dtype(), old.dims());
    const Tensor* operands[] = {&old, &k[value]};
    loops::broadcast_map(loops::map_of(formula, k[dtype]), result, operands);
    k.state(resource).assign(result);
  }
};
EF_OP_AS(AssignAddVariableOp, UpdateVariable(loops::Formula::Add));
EF_OP_AS(AssignSubVariableOp, UpdateVariable(loops::Formula::Sub));

}  // namespace
}  // namespace ef
