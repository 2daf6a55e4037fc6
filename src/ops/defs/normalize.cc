// Per-channel biases, batch normalisation and local response normalisation.
#include "loops/reduce.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

struct BiasAdd final : Mapped {
  explicit BiasAdd(bool has_format) : Mapped(Formula::Add), data_format(this, 4, has_format) {}

  TypeAttr T{this, "T", kNumeric};
  Input value{this, "value", T}, bias{this, "bias", T};
  Output output{this, "output", T};
  DataFormat data_format;

  void contract(Contract& c) const override {
    Dims dims = c[value];
    c.require_rank_at_least(value, dims, 2);
    c.with_rank(bias, 1);
    int64_t axis = data_format.channels_first(c) ? 1 : dims.rank() - 1;
    c.set(output, dims.ranked() ? dims.with(axis, c.require(bias, {dims[axis]})[0]) : dims);
  }
  bool only_maps(const Site& site) const override { return !data_format.channels_first(site); }
  void cpu(Call& k) const override {
    if (only_maps(k)) return Mapped::cpu(k);
    k.set(output,
          loops::evaluate(Formula::Add, {k[value], k[bias].view(k[bias].dims() + Dims(k[value].rank() - 2, 1))}));
  }
  void gradient(Grad& g) const override {
    Value dy = g[output];
    g.set(value, dy);
    if (g.wants(bias)) g.set(bias, emit_like(op_for<"BiasAddGrad">(), g, {dy}));
  }
};
EF_OP_AS(BiasAdd, BiasAdd(true));
EF_OP_AS(BiasAddV1, BiasAdd(false));

struct BiasAddGrad final : Op {
  TypeAttr T{this, "T", kNumeric};
  Input out_backprop{this, "out_backprop", T};
  Output output{this, "output", T};
  DataFormat data_format{this};

  int64_t channel_axis(const Site& site) const {
    return data_format.channels_first(site) ? 1 : site.input(out_backprop).rank() - 1;
  }

  void contract(Contract& c) const override {
    const Dims& dims = c[out_backprop];
    c.require_rank_at_least(out_backprop, dims, 2);
    c.set(output, {dims.ranked() ? dims[channel_axis(c)] : kUnknown});
  }
  void cpu(Call& k) const override {
    Ints reduced(k[out_backprop].rank(), 1);
    reduced[channel_axis(k)] = 0;
    Tensor sums = loops::reduce(Formula::Add, loops::widen(k[out_backprop]), reduced, k.dims(output));
    k.set(output, loops::cast(sums, k[T]));
  }
  void gradient(Grad& g) const override {
    g.set(out_backprop, emit_like(op_for<"BiasAdd">(), g, {zeros_like(g.saved(out_backprop)), g[output]}));
  }
};
EF_OP(BiasAddGrad);

// (x - mean) * gain + offset in one pass.
struct Normalize final : Mapped {
  Normalize() : Mapped(Formula::BatchNorm) {}

  TypeAttr T{this, "T", kFloat};
  Input x{this, "x", T}, mean{this, "mean", T}, gain{this, "gain", T}, offset{this, "offset", T};
  Output y{this, "y", T};

  void contract(Contract& c) const override { c.set(y, c.broadcast({&x, &mean, &gain, &offset})); }
  void gradient(Grad& g) const override {
    Value dy = g[y], scaled = dy * g.saved(gain);
    g.set_broadcast(x, [&] { return scaled; });
    g.set_broadcast(mean, [&] { return -scaled; });
    g.set_broadcast(gain, [&] { return dy * (g.saved(x) - g.saved(mean)); });
    g.set_broadcast(offset, [&] { return dy; });
  }
};
EF_OP_AS(_Normalize, Normalize);

struct BatchNorm : Op {
  enum class Format { NHWC, NCHW, NDHWC, NCDHW };

  BatchNorm(int version, bool forward) : version(version), forward(forward) {
    if (version < 3) data_format.choices.resize(2);
  }

  int version;
  bool forward;
  TypeAttr T{this, "T", version == 1 ? only(DType::Float32) : kFloat - only(DType::Float64)};
  std::optional<TypeAttr> U = member_if<TypeAttr>(version > 1, this, "U", only(DType::Float32));
  ArgType statistics = U ? *U : T;
  Attr<float> epsilon{this, "epsilon", 0.0001f};
  std::optional<Attr<float>> average_factor = member_if<Attr<float>>(forward, this, "exponential_avg_factor", 1.0f);
  Choice<Format> data_format{this, "data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, Format::NHWC};
  Attr<bool> is_training{this, "is_training", true};

  bool expands(const Site&) const override { return true; }

  int64_t rank(const Site& site) const { return site[data_format] >= Format::NDHWC ? 5 : 4; }
  int64_t channel_axis(const Site& site) const {
    return site[data_format] == Format::NCHW || site[data_format] == Format::NCDHW ? 1 : rank(site) - 1;
  }
  Value other_axes(const Site& site) const {
    Ints axes;
    for (int64_t axis = 0; axis < rank(site); ++axis) {
      if (axis != channel_axis(site)) axes.push_back(axis);
    }
    return int_vector(axes);
  }
  // Lines up one number for each channel with the images.
  Value spread(const Site& site, const Value& vector) const {
    if (channel_axis(site) != 1) return vector;
    return reshape(vector, concat({shape_of(vector), int_vector(Ints(rank(site) - 2, 1))}));
  }
  Value count_per_channel(const Site& site, const Value& images) const {
    Value sizes = emit<"GatherV2">({shape_of(images, DType::Int64), other_axes(site), Value(Tensor::scalar(0))});
    return cast(emit<"Prod">({sizes, int_vector({0})}), DType::Float32);
  }
};

// The reserve spaces hold the mean and variance that were used, for FusedBatchNormGrad.
struct FusedBatchNorm final : BatchNorm {
  explicit FusedBatchNorm(int version) : BatchNorm(version, true) {}

  Input x{this, "x", T}, scale{this, "scale", statistics}, offset{this, "offset", statistics};
  Input mean{this, "mean", statistics}, variance{this, "variance", statistics};
  Output y{this, "y", T}, batch_mean{this, "batch_mean", statistics},
      batch_variance{this, "batch_variance", statistics};
  Output reserve_space_1{this, "reserve_space_1", statistics}, reserve_space_2{this, "reserve_space_2", statistics};
  std::optional<Output> reserve_space_3 = member_if<Output>(version == 3, this, "reserve_space_3", statistics);

  bool reads_statistics(const Site& site) const { return !site[is_training] || site[*average_factor] != 1; }

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(x, rank(c)), channels = c.require(offset, c.require(scale, {dims[channel_axis(c)]}));
    if (reads_statistics(c)) channels = c.require(variance, c.require(mean, channels));
    c.set(y, dims.with(channel_axis(c), channels[0]));
    for (const Output* output : {&batch_mean, &batch_variance, &reserve_space_1, &reserve_space_2})
      c.set(*output, channels);
    if (reserve_space_3) c.set(*reserve_space_3, {});
  }
  void expand(Expansion& e) const override {
    Value wide = cast(e[x], DType::Float32), center = e[mean], deviation = e[variance];
    Value new_mean = center, new_variance = deviation;
    if (e[is_training]) {
      center = new_mean = emit<"Mean">({wide, other_axes(e)});
      deviation = emit<"Mean">({emit<"SquaredDifference">({wide, spread(e, center)}), other_axes(e)});
      Value one = like(wide, 1), factor = like(wide, e[*average_factor]), count = count_per_channel(e, wide);
      new_variance = deviation * (count / emit<"Maximum">({count - one, one}));  // Bessel's correction
      if (reads_statistics(e)) {
        new_mean = (one - factor) * e[mean] + factor * new_mean;
        new_variance = (one - factor) * e[variance] + factor * new_variance;
      }
    }
    Value gain = e[scale] * emit<"Rsqrt">({deviation + like(wide, e[epsilon])});
    Value normalized = emit<"_Normalize">({wide, spread(e, center), spread(e, gain), spread(e, e[offset])});
    e.results = {cast(normalized, e[T]), new_mean, new_variance, center, deviation};
    if (reserve_space_3) e.results.push_back(like(wide, 0));
  }
};
EF_OP_AS(FusedBatchNorm, FusedBatchNorm(1));
EF_OP_AS(FusedBatchNormV2, FusedBatchNorm(2));
EF_OP_AS(FusedBatchNormV3, FusedBatchNorm(3));

struct FusedBatchNormGrad final : BatchNorm {
  explicit FusedBatchNormGrad(int version) : BatchNorm(version, false) {}

  Input y_backprop{this, "y_backprop", T}, x{this, "x", T}, scale{this, "scale", U ? DType::Float32 : statistics};
  Input mean{this, "reserve_space_1", statistics}, variance{this, "reserve_space_2", statistics};
  std::optional<Input> reserve_space_3 = member_if<Input>(version == 3, this, "reserve_space_3", statistics);
  Output x_backprop{this, "x_backprop", T}, scale_backprop{this, "scale_backprop", statistics},
      offset_backprop{this, "offset_backprop", statistics};
  Output unused[2] = {{this, version == 3 ? "reserve_space_4" : "reserve_space_3", statistics},
                      {this, version == 3 ? "reserve_space_5" : "reserve_space_4", statistics}};

  void contract(Contract& c) const override {
    Dims dims = c.require(y_backprop, c.with_rank(x, rank(c)));
    Dims channels = c.require(variance, c.require(mean, c.require(scale, {dims[channel_axis(c)]})));
    c.set(x_backprop, dims.with(channel_axis(c), channels[0]));
    c.set(scale_backprop, channels);
    c.set(offset_backprop, channels);
    for (const Output& output : unused) c.set(output, {0});
  }
  void expand(Expansion& e) const override {
    Value dy = cast(e[y_backprop], DType::Float32), wide = cast(e[x], DType::Float32), zero = like(dy, 0);
    Value inverse = emit<"Rsqrt">({e[variance] + like(dy, e[epsilon])}), gain = e[scale] * inverse;
    Value center = spread(e, e[mean]), by_offset = emit<"Sum">({dy, other_axes(e)});
    Value by_scale = emit<"Sum">({emit<"_Normalize">({wide, center, dy, zero}), other_axes(e)}) * inverse;
    Value through_statistics = zero;
    if (e[is_training]) {
      Value share = -gain / count_per_channel(e, wide);
      through_statistics =
          emit<"_Normalize">({wide, center, spread(e, share * inverse * by_scale), spread(e, share * by_offset)});
    }
    Value dx = emit<"_Normalize">({dy, zero, spread(e, gain), through_statistics});
    Value nothing = Tensor::empty(DType::Float32, {0});
    e.results = {cast(dx, e[T]), by_scale, by_offset, nothing, nothing};
  }
};
EF_OP_AS(FusedBatchNormGrad, FusedBatchNormGrad(1));
EF_OP_AS(FusedBatchNormGradV2, FusedBatchNormGrad(2));
EF_OP_AS(FusedBatchNormGradV3, FusedBatchNormGrad(3));

// Sums the channels within `depth_radius` of each. It is its own transpose.
struct SumNeighbours final : Op {
  SumNeighbours() { depth_radius.minimum = 0; }

  TypeAttr T{this, "T", kFloat - kHalves};
  Input input{this, "input", T};
  Output output{this, "output", T};
  Attr<int64_t> depth_radius{this, "depth_radius"};

  void contract(Contract& c) const override { c.set(output, c.with_rank(input, 4)); }
  void cpu(Call& k) const override { loops::sum_neighbours(k.out_in_place(output), k[input], k[depth_radius]); }
  void gradient(Grad& g) const override { g.set(input, emit_like(*this, g, {g[output]})); }
};
EF_OP_AS(_SumNeighbours, SumNeighbours);

struct LocalResponse : Op {
  LocalResponse() { depth_radius.minimum = 0; }

  TypeAttr T{this, "T", kFloat, DType::Float32};
  Attr<int64_t> depth_radius{this, "depth_radius", 5};
  Attr<float> bias{this, "bias", 1}, alpha{this, "alpha", 1}, beta{this, "beta", 0.5f};

  bool expands(const Site&) const override { return true; }

  static Value widened(const Value& x) { return kHalves.has(x.dtype()) ? cast(x, DType::Float32) : x; }
  static Value around(const Site& site, const Value& x) { return emit_like(op_for<"_SumNeighbours">(), site, {x}); }
  Value norm(const Site& site, const Value& x) const {
    return emit<"_Normalize">({around(site, x * x), like(x, 0), like(x, site[alpha]), like(x, site[bias])});
  }
  // x / norm^beta
  Value damped(const Site& site, const Value& x, const Value& norm) const {
    if (site[beta] == 1) return x / norm;
    if (site[beta] == 0.5f) return x * emit<"Rsqrt">({norm});
    return x * emit<"Exp">({emit<"Log">({norm}) * like(x, -site[beta])});
  }
};

struct LRN final : LocalResponse {
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, c.with_rank(input, 4)); }
  void expand(Expansion& e) const override {
    Value x = widened(e[input]);
    e.results = {cast(damped(e, x, norm(e, x)), e[T])};
  }
};
EF_OP(LRN);

struct LRNGrad final : LocalResponse {
  Input input_grads{this, "input_grads", T}, input_image{this, "input_image", T}, output_image{this, "output_image", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.set(output, c.require(output_image, c.require(input_image, c.with_rank(input_grads, 4))));
  }
  void expand(Expansion& e) const override {
    Value dy = widened(e[input_grads]), x = widened(e[input_image]), base = norm(e, x);
    Value pull = around(e, dy * widened(e[output_image]) / base) * like(x, -2.0 * e[alpha] * e[beta]);
    e.results = {cast(emit<"_Normalize">({x, like(x, 0), pull, damped(e, dy, base)}), e[T])};
  }
};
EF_OP(LRNGrad);

}  // namespace
}  // namespace ef
