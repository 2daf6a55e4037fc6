// Per-channel biases and batch normalisation.
#include "ops/defs/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

struct BiasAdd final : Op {
  TypeAttr T{this, "T", kNumeric};
  Input value{this, "value", T}, bias{this, "bias", T};
  Output output{this, "output", T};
  DataFormat data_format{this};

  void contract(Contract& c) const override {
    Dims dims = c[value];
    c.require_rank_at_least(value, dims, 2);
    c.with_rank(bias, 1);
    int64_t axis = data_format.channels_first(c) ? 1 : dims.rank() - 1;
    c.set(output, dims.ranked() ? dims.with(axis, c.require(bias, {dims[axis]})[0]) : dims);
  }
  void cpu(Call& k) const override {
    if (!data_format.channels_first(k)) return map_inputs(k, Formula::Add, output);
    k.set(output,
          loops::evaluate(Formula::Add, {k[value], k[bias].view(k[bias].dims() + Dims(k[value].rank() - 2, 1))}));
  }
  void gradient(Grad& g) const override {
    Value dy = g[output];
    g.set(value, dy);
    if (!g.wants(bias)) return;
    if (!data_format.channels_first(g)) return g.set(bias, unbroadcast(dy, g.saved(bias)));
    Value spatial = emit<"Range">({Value(Tensor::scalar(2)), rank_of(dy), Value(Tensor::scalar(1))});
    g.set(bias, emit<"Sum">({dy, concat({int_vector({0}), spatial})}));
  }
};
EF_OP(BiasAdd);

// (x - mean) * gain + offset in one pass.
struct Normalize final : Op {
  TypeAttr T{this, "T", kFloat};
  Input x{this, "x", T}, mean{this, "mean", T}, gain{this, "gain", T}, offset{this, "offset", T};
  Output y{this, "y", T};

  void contract(Contract& c) const override { c.set(y, c.broadcast({&x, &mean, &gain, &offset})); }
  void cpu(Call& k) const override { map_inputs(k, Formula::BatchNorm, y); }
  void gradient(Grad& g) const override {
    Value dy = g[y], scaled = dy * g.saved(gain);
    g.set_broadcast(x, [&] { return scaled; });
    g.set_broadcast(mean, [&] { return -scaled; });
    g.set_broadcast(gain, [&] { return dy * (g.saved(x) - g.saved(mean)); });
    g.set_broadcast(offset, [&] { return dy; });
  }
};
EF_OP_AS(_Normalize, Normalize);

// The reserve spaces hold the mean and variance that were used, which only TensorFlow's own gradient ops read.
struct FusedBatchNorm final : Op {
  enum class Format { NHWC, NCHW, NDHWC, NCDHW };

  explicit FusedBatchNorm(int version) : version(version) {
    if (version == 3) reserve_space_3.emplace(this, "reserve_space_3", statistics);
  }

  int version;
  TypeAttr T{this, "T", version == 1 ? only(DType::Float32) : kFloat - only(DType::Float64)};
  std::optional<TypeAttr> U =
      version == 1 ? std::nullopt : std::make_optional<TypeAttr>(this, "U", only(DType::Float32));
  ArgType statistics = U ? *U : T;
  Input x{this, "x", T}, scale{this, "scale", statistics}, offset{this, "offset", statistics};
  Input mean{this, "mean", statistics}, variance{this, "variance", statistics};
  Output y{this, "y", T}, batch_mean{this, "batch_mean", statistics},
      batch_variance{this, "batch_variance", statistics};
  Output reserve_space_1{this, "reserve_space_1", statistics}, reserve_space_2{this, "reserve_space_2", statistics};
  std::optional<Output> reserve_space_3;
  Attr<float> epsilon{this, "epsilon", 0.0001f}, exponential_avg_factor{this, "exponential_avg_factor", 1};
  Choice<Format> data_format{this, "data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, Format::NHWC};
  Attr<bool> is_training{this, "is_training", true};

  int64_t rank(const Site& site) const { return site[data_format] >= Format::NDHWC ? 5 : 4; }
  int64_t channel_axis(const Site& site) const {
    return site[data_format] == Format::NCHW || site[data_format] == Format::NCDHW ? 1 : rank(site) - 1;
  }
  bool reads_statistics(const Site& site) const { return !site[is_training] || site[exponential_avg_factor] != 1; }

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(x, rank(c)), channels = c.require(offset, c.require(scale, {dims[channel_axis(c)]}));
    if (reads_statistics(c)) channels = c.require(variance, c.require(mean, channels));
    c.set(y, dims.with(channel_axis(c), channels[0]));
    for (const Output* output : {&batch_mean, &batch_variance, &reserve_space_1, &reserve_space_2})
      c.set(*output, channels);
    if (reserve_space_3) c.set(*reserve_space_3, {});
  }

  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override {
    Ints others, spread_shape(rank(e) - channel_axis(e), 1);
    spread_shape[0] = -1;
    for (int64_t axis = 0; axis < rank(e); ++axis) {
      if (axis != channel_axis(e)) others.push_back(axis);
    }
    auto spread = [&](const Value& v) { return spread_shape.size() == 1 ? v : reshape(v, int_vector(spread_shape)); };
    Value wide = cast(e[x], DType::Float32), center = e[mean], deviation = e[variance];
    Value new_mean = center, new_variance = deviation;
    if (e[is_training]) {
      center = new_mean = emit<"Mean">({wide, int_vector(others)});
      deviation = emit<"Mean">({emit<"SquaredDifference">({wide, spread(center)}), int_vector(others)});
      Value one = like(wide, 1), factor = like(wide, e[exponential_avg_factor]);
      Value count = emit<"Prod">(
          {cast(emit<"GatherV2">({shape_of(wide), int_vector(others), Value(Tensor::scalar(0))}), DType::Float32),
           int_vector({0})});
      new_variance = deviation * (count / emit<"Maximum">({count - one, one}));  // Bessel's correction
      if (reads_statistics(e)) {
        new_mean = (one - factor) * e[mean] + factor * new_mean;
        new_variance = (one - factor) * e[variance] + factor * new_variance;
      }
    }
    Value gain = e[scale] * emit<"Rsqrt">({deviation + like(wide, e[epsilon])});
    Value normalized = emit<"_Normalize">({wide, spread(center), spread(gain), spread(e[offset])});
    e.results = {cast(normalized, e[T]), new_mean, new_variance, center, deviation};
    if (reserve_space_3) e.results.push_back(like(wide, 0));
  }
};
EF_OP_AS(FusedBatchNorm, FusedBatchNorm(1));
EF_OP_AS(FusedBatchNormV2, FusedBatchNorm(2));
EF_OP_AS(FusedBatchNormV3, FusedBatchNorm(3));

}  // namespace
}  // namespace ef
