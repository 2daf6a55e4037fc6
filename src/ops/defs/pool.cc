#include "loops/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

using loops::Pooling;

struct Pool final : Windowed {
  explicit Pool(Pooling pooling) : Windowed(pooling == Pooling::Max), pooling(pooling) {}

  Pooling pooling;
  TypeAttr T{this, "T", pooling == Pooling::Max ? kReal : kFloat,
             pooling == Pooling::Max ? DType::Float32 : DType::Invalid};
  Input input{this, pooling == Pooling::Max ? "input" : "value", T};
  Output output{this, "output", T};
  Attr<Ints> ksize{this, "ksize"};

  loops::Window slide(const Site& site, const Dims& dims) const {
    return window(site, dims, spatial(site, ksize, 4), {1, 1});
  }

  void contract(Contract& c) const override {
    Dims dims = data_format.channels_last(c, c.with_rank(input, 4));
    c.set(output, result_shape(c, dims[0], slide(c, dims), dims[3]));
  }
  void cpu(Call& k) const override {
    Tensor x = data_format.channels_last(k, loops::widen(k[input]));
    Tensor result = Tensor::empty(x.dtype(), data_format.channels_last(k, k.dims(output)));
    loops::pool(pooling, result, x, slide(k, x.dims()));
    k.set(output, loops::cast(data_format.restored(k, result), k[T]));
  }
};
EF_OP_AS(MaxPool, Pool(Pooling::Max));
EF_OP_AS(AvgPool, Pool(Pooling::Mean));

}  // namespace
}  // namespace ef
