// Ops that make a tensor from a shape and a few numbers.
#include <cmath>

#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/list.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Fill final : Op {
  TypeAttr T{this, "T", kAny}, index_type{this, "index_type", kIndex, DType::Int32};
  Input dims{this, "dims", index_type}, value{this, "value", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require_scalar(value);
    c.set(output, c.shape(dims));
  }
  void cpu(Call& k) const override { k.set(output, loops::broadcast_to(k[value], k.dims(output))); }
  void gradient(Grad& g) const override {
    g.set_broadcast(value, [&] { return g[output]; });
  }
};
EF_OP(Fill);

struct FillLike final : Op {
  FillLike(double number, DTypeSet types) : Op(kNoGradient), number(number), T(this, "T", types) {}

  double number;
  TypeAttr T;
  Input x{this, "x", T};
  Output y{this, "y", T};

  void contract(Contract& c) const override { c.set_like(y, c.input(x)); }
  void cpu(Call& k) const override {
    if (k[T] == DType::Variant) return k.set(y, zeros_like_list(k[x]));
    k.set(y,
          number == 0 ? Tensor::zeros(k[T], k.dims(y)) : loops::broadcast_to(loops::number(number, k[T]), k.dims(y)));
  }
};
EF_OP_AS(ZerosLike, FillLike(0, kPlain | kString | kVariant));
EF_OP_AS(OnesLike, FillLike(1, kPlain));

struct Range final : Op {
  Range() : Op(kNoGradient) {}

  TypeAttr Tidx{this, "Tidx", kReal - only(DType::UInt64), DType::Int32};
  Input start{this, "start", Tidx}, limit{this, "limit", Tidx}, delta{this, "delta", Tidx};
  Output output{this, "output", Tidx};

  // The bounds, in int64, float32 or float64.
  Tensor wide(const Site& site, const Input& bound) const {
    const Tensor& value = site.input(bound);
    return kInteger.has(value.dtype()) ? loops::cast(value, DType::Int64) : loops::widen(value);
  }

  template <class T>
  int64_t length(const Contract& c) const {
    T from = *wide(c, start).data<T>(), to = *wide(c, limit).data<T>(), step = *wide(c, delta).data<T>();
    if (step == 0) c.fail(delta, "must not be 0");
    if (step > 0 ? from > to : from < to) c.fail(delta, "is {}, which leads away from {} to {}", step, from, to);
    double count = 0;
    if constexpr (std::is_integral_v<T>) {
      auto span = static_cast<uint64_t>(step > 0 ? to - from : from - to),
           stride = static_cast<uint64_t>(std::abs(step));
      count = span == 0 ? 0 : static_cast<double>((span - 1) / stride + 1);
    } else {
      count = std::ceil(std::abs((to - from) / step));
    }
    if (!(count < 0x1p53)) c.fail(limit, "is {}, too far from {} for steps of {}", to, from, step);
    return static_cast<int64_t>(count);
  }

  void contract(Contract& c) const override {
    bool known = true;
    for (const Input* bound : {&start, &limit, &delta}) {
      c.require_scalar(*bound);
      known &= c.value(*bound) != nullptr;
    }
    int64_t size = kUnknown;
    if (known) dispatch<kWide>(wide(c, start).dtype(), [&]<class T>() { size = length<T>(c); });
    c.set(output, {size});
  }

  void cpu(Call& k) const override {
    Tensor from = wide(k, start), step = wide(k, delta);
    if (k[Tidx] == DType::Int32) from = k[start], step = k[delta];
    Tensor values = Tensor::empty(from.dtype(), k.dims(output));
    dispatch<kWide | kInt32>(from.dtype(), [&]<class T>() {
      parallel_for(values.size(), 2,
                   [&, first = *from.data<T>(), stride = *step.data<T>()](int64_t begin, int64_t end) {
                     T* out = values.mutable_data<T>();
                     for (int64_t i = begin; i < end; ++i) out[i] = first + static_cast<T>(i) * stride;
                   });
    });
    k.set(output, loops::cast(values, k[Tidx]));
  }

  static constexpr DTypeSet kWide = (kFloat - kHalves) | kInt64;
};
EF_OP(Range);

// Indices outside [0, depth) give a row of off_value.
struct OneHot final : Op {
  OneHot() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPlain | kString},
      TI{this, "TI", kIndex | only(DType::UInt8) | only(DType::Int8), DType::Int64};
  Input indices{this, "indices", TI}, depth{this, "depth", DType::Int32};
  Input on_value{this, "on_value", T}, off_value{this, "off_value", T};
  Output output{this, "output", T};
  Attr<int64_t> axis{this, "axis", -1};

  void contract(Contract& c) const override {
    c.require_scalar(on_value);
    c.require_scalar(off_value);
    auto size = c.scalar_int(depth);
    if (size && *size < 0) c.fail(depth, "is {}, but must not be negative", *size);
    Dims dims = c[indices];
    if (dims.ranked()) dims.insert(c.axis(axis, c[axis], dims.rank() + 1), size.value_or(kUnknown));
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(output);
    const Tensor &result = k.out(output), hot = loops::cast(k[indices], DType::Int64);
    loops::copy_region(result, loops::Region(dims), k[off_value], {dims, Ints(dims.size(), 0)});
    int64_t at = k.axis(axis, k[axis], dims.rank()), inner = dims.from(at + 1).count();
    for (int64_t i = 0; i < hot.size(); ++i) {
      int64_t index = hot.data<int64_t>()[i], offset = (i / inner * dims[at] + index) * inner + i % inner;
      if (index < 0 || index >= dims[at]) continue;
      copy_elements(k[T], result.mutable_data() + offset * size_of(k[T]), k[on_value].data(), 1);
    }
  }
};
EF_OP(OneHot);

}  // namespace
}  // namespace ef
