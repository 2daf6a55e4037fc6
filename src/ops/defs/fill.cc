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
    g.set(value, emit<"Sum">({reshape(g[output], int_vector({-1})), int_vector({0})}));
  }
};
EF_OP(Fill);

// Always zeros, whatever `init` says, so that no result shows what the memory held before.
struct Empty final : Op {
  Empty() : Op(kNoGradient) {}

  Input shape{this, "shape", DType::Int32};
  TypeAttr dtype{this, "dtype", kPlain | kString};
  Attr<bool> init{this, "init", false};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override { c.set(output, c.shape(shape)); }
  void cpu(Call& k) const override { k.set(output, Tensor::zeros(k[dtype], k.dims(output))); }
};
EF_OP(Empty);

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

// first, first + step, and so on. Each is computed from its position, so rounding errors do not add up.
Tensor progression(const Tensor& first, const Tensor& step, int64_t count) {
  Tensor values = Tensor::empty(first.dtype(), {count});
  dispatch<(kFloat - kHalves) | kIndex>(first.dtype(), [&]<class T>() {
    parallel_for(count, 2, [&](int64_t begin, int64_t end) {
      constexpr int kBlock = 8;  // a fixed length, and positions that fit int32, let the loop vectorise
      const T origin = *first.data<T>(), stride = *step.data<T>();
      T* out = values.mutable_data<T>();
      int64_t i = begin;
      for (; i + kBlock <= std::min<int64_t>(end, INT32_MAX); i += kBlock) {
        for (int j = 0; j < kBlock; ++j) out[i + j] = origin + static_cast<T>(static_cast<int32_t>(i) + j) * stride;
      }
      for (; i < end; ++i) out[i] = origin + static_cast<T>(i) * stride;
    });
  });
  return values;
}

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
    if constexpr (std::is_integral_v<T>) {
      auto span = static_cast<uint64_t>(step > 0 ? to - from : from - to);
      uint64_t count = span == 0 ? 0 : (span - 1) / static_cast<uint64_t>(step > 0 ? step : -step) + 1;
      if (count <= INT64_MAX) return static_cast<int64_t>(count);
    } else {
      // Counted in the op's own dtype, or a half type would gain a last value that rounds up to the limit.
      auto rounded = [&](T value) {
        return *loops::widen(loops::cast(Tensor::scalar(value), c[Tidx])).template data<T>();
      };
      T count = std::ceil(std::abs(rounded(rounded(to - from) / step)));
      if (count < 0x1p63) return static_cast<int64_t>(count);
    }
    c.fail(limit, "is {}, too far from {} for steps of {}", to, from, step);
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
    k.set(output, loops::cast(progression(from, step, k.dims(output)[0]), k[Tidx]));
  }

  static constexpr DTypeSet kWide = (kFloat - kHalves) | kInt64;
};
EF_OP(Range);

struct LinSpace final : Op {
  LinSpace() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kFloat}, Tidx{this, "Tidx", kIndex, DType::Int32};
  Input start{this, "start", T}, stop{this, "stop", T}, num{this, "num", Tidx};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require_scalar(start);
    c.require_scalar(stop);
    std::optional<int64_t> count = c.scalar_int(num);
    if (count && *count < 1) c.fail(num, "is {}, but must be positive", *count);
    c.set(output, {count.value_or(kUnknown)});
  }
  void cpu(Call& k) const override {
    const int64_t gaps = k.dims(output)[0] - 1;
    const Tensor first = loops::widen(k[start]), last = loops::widen(k[stop]);
    dispatch<kFloat - kHalves>(first.dtype(), [&]<class Real>() {
      Real step = (*last.data<Real>() - *first.data<Real>()) / static_cast<Real>(gaps);
      Tensor values = progression(first, Tensor::scalar(step), gaps + 1);
      values.mutable_data<Real>()[gaps] = *last.data<Real>();
      values.mutable_data<Real>()[0] = *first.data<Real>();
      k.set(output, loops::cast(values, k[T]));
    });
  }
};
EF_OP(LinSpace);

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
    Tensor result = Tensor::empty(k[T], dims), hot = loops::cast(k[indices], DType::Int64);
    const int64_t at = k.axis(axis, k[axis], dims.rank()), inner = dims.from(at + 1).count(), size = dims[at];
    const int64_t plane = size * inner, width = size_of(k[T]),
                  group = std::max<int64_t>(4096 / std::max<int64_t>(plane, 1), 1);
    // A few planes at a time are filled and then marked, while they are in cache.
    const Tensor blank = loops::filled(k[off_value], {std::min(group * plane, result.size())});
    parallel_for(
        plane > 0 ? result.size() / plane : 0, plane + 8 * inner, [&, dtype = k[T]](int64_t begin, int64_t end) {
          for (int64_t first = begin; first < end; first += group) {
            int64_t last = std::min(first + group, end);
            copy_elements(dtype, result.mutable_data() + first * plane * width, blank.data(), (last - first) * plane);
            const int64_t* next = hot.data<int64_t>() + first * inner;
            for (int64_t start = first * plane; start < last * plane; start += plane) {
              for (int64_t i = 0; i < inner; ++i, ++next) {
                if (*next < 0 || *next >= size) continue;
                copy_elements(dtype, result.mutable_data() + (start + *next * inner + i) * width, k[on_value].data(),
                              1);
              }
            }
          }
        });
    k.set(output, std::move(result));
  }
};
EF_OP(OneHot);

}  // namespace
}  // namespace ef
