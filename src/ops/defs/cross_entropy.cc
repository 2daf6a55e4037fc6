// Softmax cross entropy. Each op also gives `backprop`, softmax - labels, which is the gradient of its loss as long as
// each row of labels sums to 1.
#include "loops/cross_entropy.h"

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

Value as_column(const Value& vector) { return emit<"ExpandDims">({vector, Value(Tensor::scalar(-1))}); }

struct CrossEntropy : Op {
  TypeAttr T{this, "T", kFloat};
  Input features{this, "features", T};
  Output loss{this, "loss", T}, backprop{this, "backprop", T};

  void set_shapes(Contract& c, const Dims& dims) const {
    c.set(loss, dims.first(1));
    c.set(backprop, dims);
  }
  Tensor wide_matrix(const Call& k, const Input& input) const {
    Tensor wide = loops::widen(k[input]);
    return wide.dims() == k.dims(backprop) ? wide : loops::broadcast_to(wide, k.dims(backprop));
  }
  void run(Call& k, const Tensor& labels) const {
    Tensor logits = wide_matrix(k, features), slopes = Tensor::empty(logits.dtype(), logits.dims());
    Tensor losses = (logits.size() == 0 ? Tensor::zeros : Tensor::empty)(logits.dtype(), k.dims(loss));
    if (logits.size() > 0) loops::cross_entropy(losses, slopes, logits, labels);
    k.set(loss, loops::cast(losses, k[T]));
    k.set(backprop, loops::cast(slopes, k[T]));
  }

  Value by_features(const Grad& g, FunctionRef<Value()> logits) const {
    Value total = as_column(g[loss]) * g.saved(backprop);
    if (!g.flowed(backprop)) return total;
    Value softmax = emit<"Softmax">({logits()}), dz = g[backprop];
    return total + (dz - emit<"Sum">({dz * softmax, int_vector({-1})}, {{"keep_dims", true}})) * softmax;
  }
};

struct SoftmaxCrossEntropyWithLogits final : CrossEntropy {
  Input labels{this, "labels", T};

  void contract(Contract& c) const override {
    Dims dims = c.broadcast({&features, &labels});
    if (!dims.fits(Dims::unknown(2))) {
      invalid("features and labels broadcast to shape {}, but must be 2-dimensional", dims);
    }
    set_shapes(c, dims.merged(Dims::unknown(2)));
  }
  void cpu(Call& k) const override { run(k, wide_matrix(k, labels)); }
  void gradient(Grad& g) const override {
    auto logits = [&] { return emit<"BroadcastTo">({g.saved(features), shape_of(g.saved(backprop))}); };
    g.set_broadcast(features, [&] { return by_features(g, logits); });
    g.set_broadcast(labels, [&] {
      Value total = as_column(-g[loss]) * emit<"LogSoftmax">({logits()});
      return g.flowed(backprop) ? total - g[backprop] : total;
    });
  }
};
EF_OP(SoftmaxCrossEntropyWithLogits);

struct SparseSoftmaxCrossEntropyWithLogits final : CrossEntropy {
  TypeAttr Tlabels{this, "Tlabels", kIndex, DType::Int64};
  Input labels{this, "labels", Tlabels};

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(features, 2);
    if (dims[1] == 0) c.fail(features, "has shape {}, but must have at least one class", dims);
    set_shapes(c, c.require(labels, dims.first(1)) + dims.from(1));
  }
  void cpu(Call& k) const override {
    Tensor classes = loops::cast(k[labels], DType::Int64);
    int64_t count = k[features].dims()[1];
    for (int64_t label : std::span(classes.data<int64_t>(), classes.size())) {
      if (label >= 0 && label < count) continue;
      k.fail(labels, "holds a label value of {} which is outside the valid range of [0, {})", label, count);
    }
    run(k, classes);
  }
  void gradient(Grad& g) const override {
    g.set(features, by_features(g, [&] { return g.saved(features); }));
  }
};
EF_OP(SparseSoftmaxCrossEntropyWithLogits);

}  // namespace
}  // namespace ef
