// Activation functions, and the ops that compute their gradients in one pass.
#include "loops/reduce.h"
#include "ops/defs/elementwise.h"

namespace ef {
namespace {

constexpr UnaryNames kFeatures{"features", "activations"};

EF_OP_AS(Tanh, Unary(Formula::Tanh, kInexact, EF_DY { return emit<"TanhGrad">({conj(y), dy}); }));
EF_OP_AS(Sigmoid, Unary(Formula::Sigmoid, kInexact, EF_DY { return emit<"SigmoidGrad">({conj(y), dy}); }));
EF_OP_AS(Relu, Unary(Formula::Relu, kReal, EF_DY { return emit<"ReluGrad">({dy, y}); }, kFeatures));
EF_OP_AS(Relu6, Unary(Formula::Relu6, kReal, EF_DY { return emit<"Relu6Grad">({dy, y}); }, kFeatures));
EF_OP_AS(Softplus, Unary(Formula::Softplus, kFloat, EF_DY { return emit<"SoftplusGrad">({dy, x}); }, kFeatures));
EF_OP_AS(Softsign, Unary(Formula::Softsign, kFloat, EF_DY { return emit<"SoftsignGrad">({dy, x}); }, kFeatures));
EF_OP_AS(Elu, Unary(Formula::Elu, kFloat, EF_DY { return emit<"EluGrad">({dy, y}); }, kFeatures));
EF_OP_AS(Selu, Unary(Formula::Selu, kFloat, EF_DY { return emit<"SeluGrad">({dy, y}); }, kFeatures));

// Its two inputs have one shape.
struct Backward : Binary {
  using Binary::Binary;
  void contract(Contract& c) const override { c.set(z, c.require(y, c[x])); }
};

// Here x is the forward op's result, and y its gradient.
constexpr BinaryNames kResult{"y", "dy", "z"};

EF_OP_AS(TanhGrad, Backward(
                       Formula::TanhGrad, kInexact, EF_DZ { return dz * conj(like(x, -2) * x * y); },
                       EF_DZ { return emit<"TanhGrad">({conj(x), dz}); }, kResult));
EF_OP_AS(SigmoidGrad, Backward(
                          Formula::SigmoidGrad, kInexact, EF_DZ { return dz * conj((like(x, 1) - x - x) * y); },
                          EF_DZ { return emit<"SigmoidGrad">({conj(x), dz}); }, kResult));
EF_OP_AS(SqrtGrad, Backward(
                       Formula::SqrtGrad, kInexact, EF_DZ { return -conj(dz) * z / conj(x); },
                       EF_DZ { return emit<"SqrtGrad">({conj(x), dz}); }, kResult));
EF_OP_AS(RsqrtGrad, Backward(
                        Formula::RsqrtGrad, kInexact, EF_DZ { return like(x, -1.5) * conj(dz * x * x) * y; },
                        EF_DZ { return emit<"RsqrtGrad">({conj(x), dz}); }, kResult));

struct ReciprocalGrad final : Backward {
  ReciprocalGrad()
      : Backward(
            Formula::ReciprocalGrad, kInexact, EF_DZ { return like(x, -2) * conj(dz * x) * y; },
            EF_DZ { return emit<"ReciprocalGrad">({conj(x), dz}); }, kResult) {}
};
EF_OP(ReciprocalGrad);
EF_OP_AS(InvGrad, ReciprocalGrad);

// And here x is the gradient, and y the features.
constexpr BinaryNames kBackprops{"gradients", "features", "backprops"};
constexpr Binary::Partial kFlat = EF_DZ { return zeros_like(y); };

EF_OP_AS(ReluGrad, Backward(Formula::ReluGrad, kReal, EF_DZ { return emit<"ReluGrad">({dz, y}); }, kFlat, kBackprops));
EF_OP_AS(Relu6Grad,
         Backward(Formula::Relu6Grad, kReal, EF_DZ { return emit<"Relu6Grad">({dz, y}); }, kFlat, kBackprops));

EF_OP_AS(SoftplusGrad, Backward(
                           Formula::SoftplusGrad, kFloat, EF_DZ { return emit<"SoftplusGrad">({dz, y}); },
                           EF_DZ { return emit<"SoftplusGrad">({dz * z, -y}); }, kBackprops));
EF_OP_AS(SoftsignGrad,
         Backward(
             Formula::SoftsignGrad, kFloat, EF_DZ { return emit<"SoftsignGrad">({dz, y}); },
             EF_DZ { return like(y, -2) * dz * z * emit<"Sign">({y}) / (like(y, 1) + emit<"Abs">({y})); }, kBackprops));

// These two take the activations in place of the features.
constexpr BinaryNames kOutputs{"gradients", "outputs", "backprops"};
constexpr Binary::Partial kBelowZero = EF_DZ { return select(emit<"Less">({y, like(y, 0)}), dz * x, like(y, 0)); };

EF_OP_AS(EluGrad, Backward(Formula::EluGrad, kFloat, EF_DZ { return emit<"EluGrad">({dz, y}); }, kBelowZero, kOutputs));
EF_OP_AS(SeluGrad,
         Backward(Formula::SeluGrad, kFloat, EF_DZ { return emit<"SeluGrad">({dz, y}); }, kBelowZero, kOutputs));

struct LeakyRelu final : Mapped {
  LeakyRelu() : Mapped(Formula::LeakyRelu) {}

  TypeAttr T{this, "T", kFloat, DType::Float32};
  Input features{this, "features", T};
  Output activations{this, "activations", T};
  Attr<float> alpha{this, "alpha", 0.2f};

  void contract(Contract& c) const override { c.set(activations, c[features]); }
  Tensor parameter(const Site& site) const override { return loops::number(site[alpha], site[T]); }
  void gradient(Grad& g) const override {
    g.set(features, emit_like(op_for<"LeakyReluGrad">(), g, {g[activations], g.saved(features)}));
  }
};
EF_OP(LeakyRelu);

struct LeakyReluGrad final : Backward {
  LeakyReluGrad() : Backward(Formula::LeakyReluGrad, kFloat, kFlat, kFlat, kBackprops) {}

  Attr<float> alpha{this, "alpha", 0.2f};

  Tensor parameter(const Site& site) const override { return loops::number(site[alpha], site[T]); }
  void gradient(Grad& g) const override {
    g.set(x, emit_like(*this, g, {g[z], g.saved(y)}));
    if (g.wants(y)) g.set(y, zeros_like(g.saved(y)));
  }
};
EF_OP(LeakyReluGrad);

struct Softmax final : Op {
  explicit Softmax(bool logarithm) : logarithm(logarithm), result(this, logarithm ? "logsoftmax" : "softmax", T) {}

  bool logarithm;
  TypeAttr T{this, "T", kFloat};
  Input logits{this, "logits", T};
  Output result;

  void contract(Contract& c) const override {
    c.require_rank_at_least(logits, c[logits], 1);
    c.set(result, c[logits]);
  }
  void cpu(Call& k) const override {
    if (!kHalves.has(k[T])) return loops::softmax(k.out_in_place(result), k[logits], logarithm);
    Tensor wide = loops::widen(k[logits]);
    loops::softmax(wide, wide, logarithm);
    k.set(result, loops::cast(wide, k[T]));
  }
  void gradient(Grad& g) const override {
    auto total = [](const Value& x) { return emit<"Sum">({x, int_vector({-1})}, {{"keep_dims", true}}); };
    const Value dy = g[result], &y = g.saved(result);
    g.set(logits, logarithm ? dy - total(dy) * emit<"Exp">({y}) : (dy - total(dy * y)) * y);
  }
};
EF_OP_AS(Softmax, Softmax(false));
EF_OP_AS(LogSoftmax, Softmax(true));

}  // namespace
}  // namespace ef
