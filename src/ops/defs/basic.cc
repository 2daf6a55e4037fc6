// Constants, placeholders, identities and assertions.
#include "core/scalar.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Const final : Op {
  Attr<Tensor> value{this, "value"};
  TypeAttr dtype{this, "dtype", kAny};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override {
    if (c[value].dtype() != c[dtype]) c.fail(value, "has dtype {}, but dtype is {}", c[value].dtype(), c[dtype]);
    c.set_value(output, c[value]);
  }
};
EF_OP(Const);

// A function's parameter, or a tensor that a session must feed.
struct Placeholder final : Op {
  Placeholder() : Op(kNeverFolded) {}

  TypeAttr dtype{this, "dtype", kAny};
  Attr<Dims> shape{this, "shape", Dims::unranked()};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override { c.set(output, c[shape]); }
  void cpu(Call& k) const override {
    invalid("You must feed a value for placeholder tensor '{}' with dtype {} and shape {}", k.name, k[dtype], k[shape]);
  }
};
EF_OP(Placeholder);

struct Identity : Op {
  explicit Identity(unsigned traits = kAlias | kRearranges, std::string_view type = "T")
      : Op(traits), T(this, type, kAny) {}

  TypeAttr T;
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set_like(output, c.input(input)); }
  void cpu(Call& k) const override { k.set(output, k.take(input)); }
  void gradient(Grad& g) const override { g.pass(input, output); }
};
EF_OP(Identity);
EF_OP_AS(StopGradient, Identity(kAlias | kRearranges | kNoGradient));

// Its input, unless a session feeds it.
struct PlaceholderWithDefault final : Identity {
  PlaceholderWithDefault() : Identity(kAlias | kNeverFolded, "dtype") {}

  Attr<Dims> shape{this, "shape"};

  void contract(Contract& c) const override {
    c.require(input, c[shape]);
    c.set(output, c[shape]);
  }
};
EF_OP(PlaceholderWithDefault);

struct EnsureShape final : Identity {
  EnsureShape() : Identity(kRearranges) {}

  Attr<Dims> shape{this, "shape"};

  void contract(Contract& c) const override { c.set(output, c.require(input, c[shape])); }
};
EF_OP(EnsureShape);

struct IdentityN final : Op {
  IdentityN() : Op(kAlias) {}

  Attr<DTypes> T{this, "T"};
  InputList input{this, "input", T};
  OutputList output{this, "output", T};

  void contract(Contract& c) const override {
    for (const Tensor* each : c.inputs) c.set_like(output, *each);
  }
  void cpu(Call& k) const override {
    for (int64_t i = 0; i < k.count(input); ++i) k.set(output, k.take(i), i);
  }
  void gradient(Grad& g) const override {
    for (int64_t i = 0; i < g.count(input); ++i) g.pass(input, output, i);
  }
};
EF_OP(IdentityN);

struct NoOp final : Op {
  NoOp() : Op(kAlias) {}
  void contract(Contract&) const override {}
};
EF_OP(NoOp);

// At most `limit` elements, or all of them if it is negative.
std::string summarized(const Tensor& tensor, int64_t limit) {
  if (kHandle.has(tensor.dtype())) return format("<{}>", tensor.dtype());
  Tensor wide = loops::widen(tensor);
  int64_t shown = limit < 0 ? tensor.size() : std::min(limit, tensor.size());
  std::string text;
  dispatch<(kPlain | kString) - kHalves>(wide.dtype(), [&]<class T>() {
    for (const T& value : std::span(wide.data<T>(), shown)) {
      if (&value != wide.data<T>()) text += ' ';
      if constexpr (is_complex<T>) {
        text += format("({},{})", value.real(), value.imag());
      } else {
        text += format("{}", value);
      }
    }
  });
  return shown < tensor.size() ? text + "..." : text;
}

struct Assert final : Op {
  Assert() : Op(kOrdered | kNoGradient) {}

  Attr<DTypes> T{this, "T"};
  Input condition{this, "condition", DType::Bool};
  InputList data{this, "data", T};
  Attr<int64_t> summarize{this, "summarize", 3};

  void contract(Contract& c) const override { c.require_scalar(condition); }
  void cpu(Call& k) const override {
    if (*k[condition].data<bool>()) return;
    std::string message = "assertion failed:";
    for (const Tensor* item : k.list(data)) message += " [" + summarized(*item, k[summarize]) + "]";
    invalid("{}", message);
  }
};
EF_OP(Assert);

}  // namespace
}  // namespace ef
