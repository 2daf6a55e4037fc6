// Uniform and normal samples, and shuffles. Each op comes in a version for each way of naming a stream.
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/streams.h"

namespace ef {
namespace {

constexpr DTypeSet kWideInteger = kIndex | kWideUnsigned;

// Samples that need nothing but a shape.
template <class Source>
struct Filled : Sampling {
  using Sampler = void (*)(const Tensor&, Philox);

  Filled(Sampler sampler, DTypeSet types, DType fallback = DType::Invalid, std::string_view type_name = "dtype")
      : sampler(sampler), dtype(this, type_name, types, fallback) {}

  Sampler sampler;
  TypeAttr dtype, shape_type{this, Source::kShapeType, kIndex, DType::Int32};
  Input shape{this, "shape", shape_type};
  Source source{this, sampler == loops::random_bits ? kWideInteger : kIndex};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(output, c.shape(shape));
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (result.size() > 0) sampler(result, source.stream(k, blocks_for(result)));
  }
};
EF_OP_AS(RandomUniform, Filled<Counted>(loops::random_uniform, kFloat));
EF_OP_AS(RandomStandardNormal, Filled<Counted>(loops::random_normal, kFloat));
EF_OP_AS(TruncatedNormal, Filled<Counted>(loops::random_truncated_normal, kFloat));
EF_OP_AS(StatelessRandomUniform, Filled<Seed>(loops::random_uniform, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomNormal, Filled<Seed>(loops::random_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessTruncatedNormal, Filled<Seed>(loops::random_truncated_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomUniformFullInt, Filled<Seed>(loops::random_bits, kWideInteger, DType::UInt64));
EF_OP_AS(StatelessRandomUniformV2, Filled<KeyAndCounter>(loops::random_uniform, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomNormalV2, Filled<KeyAndCounter>(loops::random_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessTruncatedNormalV2, Filled<KeyAndCounter>(loops::random_truncated_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomUniformFullIntV2, Filled<KeyAndCounter>(loops::random_bits, kWideInteger, DType::UInt64));

template <class Source>
struct UniformInt final : Filled<Source> {
  UniformInt(DTypeSet types, std::string_view type_name) : Filled<Source>(nullptr, types, DType::Invalid, type_name) {}

  Input minval{this, "minval", this->dtype}, maxval{this, "maxval", this->dtype};

  void contract(Contract& c) const override {
    c.require_scalar(minval);
    c.require_scalar(maxval);
    Filled<Source>::contract(c);
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(this->output);
    if (result.size() == 0) return;
    int64_t low = k[minval].int_at(0), high = k[maxval].int_at(0);
    if (result.dtype() == DType::UInt64 ? static_cast<uint64_t>(low) >= static_cast<uint64_t>(high) : low >= high) {
      k.fail(minval, "is {}, but must be less than maxval, {}", low, high);
    }
    loops::random_integers(result, this->source.stream(k, blocks_for(result)), low, high - low);
  }
};
EF_OP_AS(RandomUniformInt, UniformInt<Counted>(kIndex, "Tout"));
EF_OP_AS(StatelessRandomUniformInt, UniformInt<Seed>(kIndex, "dtype"));
EF_OP_AS(StatelessRandomUniformIntV2, UniformInt<KeyAndCounter>(kWideInteger, "dtype"));

template <class Source>
struct Shuffle final : Sampling {
  Shuffle() : Sampling(0) {}

  TypeAttr T{this, "T", kPlain | kString};
  Input value{this, "value", T};
  Source source{this};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(output, c[value]);
  }
  void cpu(Call& k) const override {
    const Tensor& rows = k[value];
    if (rows.size() <= 1 || rows.dims()[0] == 1) return k.set(output, rows);
    int64_t count = rows.dims()[0], width = rows.size() / count;
    Tensor order = loops::random_permutation(source.stream(k, ceil_div(count - 1, 4)), count);
    std::span<int64_t> offsets(order.mutable_data<int64_t>(), count);
    for (int64_t& offset : offsets) offset *= width;
    loops::gather_rows(k.out(output), rows, offsets, width);
  }
  // Only a stateless shuffle can be repeated.
  void gradient(Grad& g) const override {
    if (has(kNeverFolded)) return Op::gradient(g);
    auto move = [&](const Value& positions) {
      return emit_like(*this, g, {positions, g.args[1], g.args[2], g.args[3]});
    };
    g.set(value, gradient_of_moves(g.saved(value), g[output], move));
  }
};
EF_OP_AS(RandomShuffle, Shuffle<Counted>);
EF_OP_AS(StatelessShuffle, Shuffle<KeyAndCounter>);

struct StatelessRandomGetKeyCounter final : Op {
  explicit StatelessRandomGetKeyCounter(bool with_algorithm) {
    if (with_algorithm) alg.emplace(this, "alg", DType::Int32);
  }

  Seed source{this};
  Output key{this, "key", DType::UInt64}, counter{this, "counter", DType::UInt64};
  std::optional<Output> alg;

  void contract(Contract& c) const override {
    source.check(c);
    c.set(key, {1});
    c.set(counter, {2});
    if (alg) c.set(*alg, {});
  }
  void cpu(Call& k) const override {
    Philox stream = source.stream(k);
    *k.out(key).mutable_data<uint64_t>() = stream.key;
    auto* words = k.out(counter).mutable_data<uint64_t>();
    words[0] = stream.low;
    words[1] = stream.high;
    if (alg) k.set(*alg, Tensor::scalar<int32_t>(kPhiloxId));
  }
};
EF_OP_AS(StatelessRandomGetKeyCounter, StatelessRandomGetKeyCounter(false));
EF_OP_AS(StatelessRandomGetKeyCounterAlg, StatelessRandomGetKeyCounter(true));

struct StatelessRandomGetAlg final : Op {
  Output alg{this, "alg", DType::Int32};

  void contract(Contract& c) const override { c.set_value(alg, Tensor::scalar<int32_t>(kPhiloxId)); }
};
EF_OP(StatelessRandomGetAlg);

}  // namespace
}  // namespace ef
