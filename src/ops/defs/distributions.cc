// Samples from distributions that have parameters: gamma, Poisson, categorical and bounded normal.
#include <cmath>
#include <numbers>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/streams.h"

namespace ef {
namespace {

template <class Source>
constexpr bool is_counted = std::is_same_v<Source, Counted>;

// A stateless op is given the result's shape, and a stateful one only what comes before the parameter's.
template <class Source>
Dims sample_shape(Contract& c, const Input& shape, const Input& parameter) {
  if (!is_counted<Source>) return shape_ending_with(c, shape, c[parameter]);
  Dims outer = c.shape(shape);
  return outer.ranked() && c[parameter].ranked() ? outer + c[parameter] : Dims::unranked();
}

template <class Source>
struct Gamma final : Sampling {
  Gamma(std::string_view shape_type, std::string_view type)
      : Sampling(0), S(this, shape_type, kIndex, DType::Int32), T(this, type, kFloat) {}

  TypeAttr S, T;
  Input shape{this, "shape", S};
  Source source{this};
  Input alpha{this, "alpha", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(output, sample_shape<Source>(c, shape, alpha));
  }
  void cpu(Call& k) const override {
    Tensor samples = Tensor::empty(DType::Float64, k.dims(output));
    loops::random_gamma(samples, source.stream(k, blocks_for(samples)), loops::cast(k[alpha], DType::Float64));
    k.set(output, loops::cast(samples, k[T]));
  }
  void gradient(Grad& g) const override {
    g.set_broadcast(alpha, [&] { return g[output] * emit<"RandomGammaGrad">({g.saved(alpha), g.saved(output)}); });
  }
};
EF_OP_AS(RandomGamma, Gamma<Counted>("S", "T"));
EF_OP_AS(StatelessRandomGammaV2, Gamma<Seed>("T", "dtype"));
EF_OP_AS(StatelessRandomGammaV3, Gamma<KeyAndCounter>("shape_dtype", "dtype"));

struct RandomGammaGrad final : Op {
  TypeAttr T{this, "T", kFloat};
  Input alpha{this, "alpha", T}, sample{this, "sample", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, c.broadcast({&alpha, &sample})); }
  void cpu(Call& k) const override {
    Tensor slopes = Tensor::empty(DType::Float64, k.dims(output));
    auto spread = [&](const Input& x) { return loops::broadcast_to(loops::cast(k[x], DType::Float64), slopes.dims()); };
    Tensor alphas = spread(alpha), samples = spread(sample);
    double tolerance = k[T] == DType::Float64 ? 1e-15 : 1e-7;
    parallel_for(slopes.size(), 500, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        slopes.mutable_data<double>()[i] =
            loops::gamma_sample_slope(alphas.data<double>()[i], samples.data<double>()[i], tolerance);
      }
    });
    k.set(output, loops::cast(slopes, k[T]));
  }
};
EF_OP(RandomGammaGrad);

template <class Source>
struct Poisson final : Sampling {
  static constexpr bool kCounted = is_counted<Source>;

  TypeAttr S{this, kCounted ? "S" : "T", kIndex, DType::Int32};
  TypeAttr R{this, kCounted ? "R" : "Rtype", kCountTypes};
  Input shape{this, "shape", S};
  Source source{this};
  Input rate{this, kCounted ? "rate" : "lam", R};
  TypeAttr dtype{this, "dtype", kCountTypes, kCounted ? DType::Int64 : DType::Invalid};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(output, sample_shape<Source>(c, shape, rate));
  }
  void cpu(Call& k) const override {
    DType type = k[dtype];
    double most = type == DType::Int32 ? INT32_MAX : type == DType::Int64 ? 0x1p63 - 1024 : INFINITY;
    Tensor samples = Tensor::empty(DType::Float64, k.dims(output));
    loops::random_poisson(samples, source.stream(k, blocks_for(samples)), loops::cast(k[rate], DType::Float64), most);
    k.set(output, loops::cast(samples, type));
  }
};
EF_OP_AS(RandomPoissonV2, Poisson<Counted>);
EF_OP_AS(StatelessRandomPoisson, Poisson<Seed>);

template <class Source>
struct Categorical final : Sampling {
  TypeAttr T{this, "T", kFloat};
  Input logits{this, "logits", T}, num_samples{this, "num_samples", DType::Int32};
  Source source{this};
  TypeAttr output_dtype{this, "output_dtype", kIndex, DType::Int64};
  Output output{this, "output", output_dtype};

  void contract(Contract& c) const override {
    source.check(c);
    Dims dims = c.with_rank(logits, 2);
    std::optional<int64_t> samples = c.scalar_int(num_samples);
    if (samples.value_or(0) < 0) c.fail(num_samples, "is {}, but must be non-negative", *samples);
    if (dims[1] == 0) c.fail(logits, "has shape {}, but must have at least one class", dims);
    c.set(output, {dims[0], samples.value_or(kUnknown)});
  }
  void cpu(Call& k) const override {
    Tensor classes = Tensor::empty(DType::Int64, k.dims(output));
    const Dims& dims = classes.dims();
    uint64_t doubles = dims[0] * ceil_div(dims[1], 4) * 4;
    loops::random_categorical(classes, source.stream(k, 2 * doubles * Philox::kBlocksPerSample),
                              loops::widen(k[logits]));
    k.set(output, loops::cast(classes, k[output_dtype]));
  }
};
EF_OP_AS(Multinomial, Categorical<Counted>);
EF_OP_AS(StatelessMultinomial, Categorical<Seed>);

struct NormalParameters {
  NormalParameters(Op* op, std::string_view deviations_name)
      : dtype(op, "dtype", kFloat),
        means(op, "means", dtype),
        deviations(op, deviations_name, dtype),
        minvals(op, "minvals", dtype),
        maxvals(op, "maxvals", dtype),
        output(op, "output", dtype) {}

  TypeAttr dtype;
  Input means, deviations, minvals, maxvals;
  Output output;

  std::array<const Input*, 4> all() const { return {&means, &deviations, &minvals, &maxvals}; }
  // There is a run for each element of `runs`, to which the parameters broadcast.
  void sample(Call& k, Philox stream, const Dims& runs, int64_t length, int64_t run_stride, int64_t stride) const {
    auto spread = [&](const Input& x) { return loops::broadcast_to(loops::widen(k[x]), runs); };
    loops::BoundedNormals normals{spread(means), spread(deviations), spread(minvals), spread(maxvals),
                                  length,        run_stride,         stride};
    Tensor samples = Tensor::empty(normals.means.dtype(), k.dims(output));
    loops::random_bounded_normal(samples, stream, normals);
    k.set(output, loops::cast(samples, k[dtype]));
  }
};

// Each parameter is one number, or has one for each row of the result.
struct ParameterizedTruncatedNormal final : Sampling {
  TypeAttr T{this, "T", kIndex, DType::Int32};
  Input shape{this, "shape", T};
  NormalParameters normal{this, "stdevs"};
  Counted source{this};

  void contract(Contract& c) const override {
    Dims dims = c.shape(shape);
    if (dims.rank() == 0) c.fail(shape, "must not be empty");
    for (const Input* parameter : normal.all()) {
      const Dims& given = c[*parameter];
      if (given.fits({}) || given.fits({1}) || given.fits({dims.ranked() ? dims[0] : kUnknown})) continue;
      c.fail(*parameter, "has shape {}, but must be one number, or one for each row of {}", given, dims);
    }
    c.set(normal.output, dims);
  }
  void cpu(Call& k) const override {
    constexpr int64_t kRunIfAllAlike = 100;
    const Dims& dims = k.dims(normal.output);
    if (dims.contains(0)) return void(k.out(normal.output));
    bool alike = k[normal.means].size() == 1 && k[normal.deviations].size() == 1 && k[normal.minvals].rank() == 0 &&
                 k[normal.maxvals].rank() == 0;
    int64_t length = alike ? kRunIfAllAlike : dims.count() / dims[0], runs = ceil_div(dims.count(), length);
    normal.sample(k, source.stream(k, runs * 2 * loops::kMaxProposals * (length + 3) / 4), {runs}, length, length, 1);
  }
};
EF_OP(ParameterizedTruncatedNormal);

// The parameters broadcast together, and their shape ends the result's.
struct StatelessParameterizedTruncatedNormal final : Op {
  TypeAttr S{this, "S", kIndex, DType::Int32};
  Input shape{this, "shape", S};
  Seed source{this};
  NormalParameters normal{this, "stddevs"};

  void contract(Contract& c) const override {
    source.check(c);
    Dims batch = c.broadcast({&normal.means, &normal.deviations, &normal.minvals, &normal.maxvals});
    c.set(normal.output, shape_ending_with(c, shape, batch));
  }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(normal.output);
    if (dims.contains(0)) return void(k.out(normal.output));
    Dims batch;
    for (const Input* parameter : normal.all()) broadcast_with(batch, k[*parameter].dims());
    normal.sample(k, source.stream(k), batch, dims.count() / batch.count(), 1, batch.count());
  }
  // A sample moves so as to stay at its quantile.
  void gradient(Grad& g) const override {
    Value dy = g[normal.output];
    auto standard = [&](const Value& x) { return (x - g.saved(normal.means)) / g.saved(normal.deviations); };
    Value z = standard(g.saved(normal.output)), low = standard(g.saved(normal.minvals));
    Value high = standard(g.saved(normal.maxvals)), half = like(z, 0.5), slope = like(z, std::numbers::sqrt2 / 2);
    // Measuring the nearer tail keeps the differences exact.
    Value side = select(emit<"Greater">({low, like(z, 0)}), slope, -slope);
    auto tail = [&](const Value& x) { return emit<"Erfc">({x * side}); };
    auto density_ratio = [&](const Value& bound) { return emit<"Exp">({half * (z * z - bound * bound)}); };
    Value at_low = tail(low), at_z = tail(z), at_high = tail(high);
    Value by_low = (at_z - at_high) / (at_low - at_high) * density_ratio(low);
    Value by_high = (at_low - at_z) / (at_low - at_high) * density_ratio(high);
    g.set_broadcast(normal.minvals, [&] { return dy * by_low; });
    g.set_broadcast(normal.maxvals, [&] { return dy * by_high; });
    g.set_broadcast(normal.means, [&] { return dy * (like(z, 1) - by_low - by_high); });
    g.set_broadcast(normal.deviations,
                    [&] { return dy * (z - emit<"MulNoNan">({low, by_low}) - emit<"MulNoNan">({high, by_high})); });
  }
};
EF_OP(StatelessParameterizedTruncatedNormal);

}  // namespace
}  // namespace ef
