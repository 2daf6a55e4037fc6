// Random numbers from a seed, from a key and counter, or from a generator's state. The streams are TensorFlow's.
#include "loops/random.h"

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

using loops::Philox;

constexpr DTypeSet kWideInteger = kIndex | kWideUnsigned;
constexpr DTypeSet kBinomialTypes = (kFloat - only(DType::BFloat16)) | kIndex;
constexpr uint64_t kBlocksPerSample = 256;  // how far a generator moves on for each sample, whatever that takes

void check_algorithm(Contract& c, const Input& alg) {
  constexpr int64_t kPhilox = 1, kThreeFry = 2, kAutoSelect = 3;
  int64_t id = c.scalar_int(alg).value_or(kPhilox);
  if (id == kThreeFry) fail(Code::Unimplemented, "evenflow lacks the ThreeFry algorithm");
  if (id != kPhilox && id != kAutoSelect) c.fail(alg, "is {}, which is an unsupported algorithm id", id);
}

// The two ways that a stateless op is told its stream. Each follows the shape among the inputs.
struct Seed {
  Seed(Op* op, DTypeSet types = kIndex) : Tseed(op, "Tseed", types, DType::Int64), seed(op, "seed", Tseed) {}
  static constexpr std::string_view kShapeType = "T";

  TypeAttr Tseed;
  Input seed;

  void check(Contract& c) const { c.require(seed, {2}); }
  Philox stream(const Call& k) const { return Philox::from_seed(k[seed].int_at(0), k[seed].int_at(1)); }
};

struct KeyAndCounter {
  KeyAndCounter(Op* op, DTypeSet = {})
      : key(op, "key", DType::UInt64), counter(op, "counter", DType::UInt64), alg(op, "alg", DType::Int32) {}
  static constexpr std::string_view kShapeType = "Tshape";

  Input key, counter, alg;

  void check(Contract& c) const {
    c.require(key, {1});
    int64_t words = c.with_rank(counter, 1)[0];
    if (words == 0 || words == 1) c.fail(counter, "has {} words, but Philox needs 2", words);
    check_algorithm(c, alg);
  }
  Philox stream(const Call& k) const {
    return {*k[key].data<uint64_t>(), k[counter].data<uint64_t>()[0], k[counter].data<uint64_t>()[1]};
  }
};

template <class Source>
struct Stateless : Op {
  using Sampler = void (*)(const Tensor&, Philox);

  Stateless(Sampler sampler, DTypeSet types, DType fallback)
      : Op(kNoGradient), sampler(sampler), dtype(this, "dtype", types, fallback) {}

  Sampler sampler;
  TypeAttr dtype, shape_type{this, Source::kShapeType, kIndex, DType::Int32};
  Input shape{this, "shape", shape_type};
  Source source{this, sampler == loops::random_bits ? kWideInteger : kIndex};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(output, c.shape(shape));
  }
  void cpu(Call& k) const override { sampler(k.out(output), source.stream(k)); }
};
EF_OP_AS(StatelessRandomUniform, Stateless<Seed>(loops::random_uniform, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomNormal, Stateless<Seed>(loops::random_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomUniformFullInt, Stateless<Seed>(loops::random_bits, kWideInteger, DType::UInt64));
EF_OP_AS(StatelessRandomUniformV2, Stateless<KeyAndCounter>(loops::random_uniform, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomNormalV2, Stateless<KeyAndCounter>(loops::random_normal, kFloat, DType::Float32));
EF_OP_AS(StatelessRandomUniformFullIntV2, Stateless<KeyAndCounter>(loops::random_bits, kWideInteger, DType::UInt64));

template <class Source>
struct StatelessInt final : Stateless<Source> {
  StatelessInt() : Stateless<Source>(nullptr, kWideInteger, DType::Invalid) {}

  Input minval{this, "minval", this->dtype}, maxval{this, "maxval", this->dtype};

  void contract(Contract& c) const override {
    c.require_scalar(minval);
    c.require_scalar(maxval);
    Stateless<Source>::contract(c);
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(this->output);
    if (result.size() == 0) return;
    int64_t low = k[minval].int_at(0), high = k[maxval].int_at(0);
    if (!*loops::evaluate(loops::Formula::Less, {k[minval], k[maxval]}).template data<bool>()) {
      k.fail(minval, "is {}, but must be less than maxval, {}", low, high);
    }
    loops::random_integers(result, this->source.stream(k), low, high - low);
  }
};
EF_OP_AS(StatelessRandomUniformInt, StatelessInt<Seed>);
EF_OP_AS(StatelessRandomUniformIntV2, StatelessInt<KeyAndCounter>);

struct StatelessRandomGetKeyCounter final : Op {
  Seed source{this};
  Output key{this, "key", DType::UInt64}, counter{this, "counter", DType::UInt64};

  void contract(Contract& c) const override {
    source.check(c);
    c.set(key, {1});
    c.set(counter, {2});
  }
  void cpu(Call& k) const override {
    Philox stream = source.stream(k);
    *k.out(key).mutable_data<uint64_t>() = stream.key;
    auto* words = k.out(counter).mutable_data<uint64_t>();
    words[0] = stream.low;
    words[1] = stream.high;
  }
};
EF_OP(StatelessRandomGetKeyCounter);

// A generator's variable: two words of counter, then the key.
struct GeneratorState {
  explicit GeneratorState(Op* op) : resource(op, "resource", DType::Int64, Access::ReadWrite) {}

  Variable resource;

  void check(const Contract& c) const {
    const Dims& dims = c[resource];
    if (dims.fits({kUnknown}) && (!dims.known() || dims[0] >= 3)) return;
    c.fail(resource, "has shape {}, but Philox needs a vector of at least 3 words", dims);
  }
  Philox stream(const Call& k) const {
    const auto* words = k[resource].data<uint64_t>();
    return {words[2], words[0], words[1]};
  }
  void skip(const Call& k, uint64_t samples) const {
    Philox next = stream(k).skipped(samples * kBlocksPerSample);
    auto* words = k.write(resource).mutable_data<uint64_t>();
    words[0] = next.low;
    words[1] = next.high;
  }
};

struct RngReadAndSkip final : Op {
  RngReadAndSkip() : Op(kNoGradient) {}

  GeneratorState state{this};
  Input alg{this, "alg", DType::Int32}, delta{this, "delta", DType::UInt64};
  Output value{this, "value", DType::Int64};

  void contract(Contract& c) const override {
    state.check(c);
    check_algorithm(c, alg);
    c.require_scalar(delta);
    c.set(value, {3});
  }
  void cpu(Call& k) const override {
    copy_elements(DType::Int64, k.out(value).mutable_data(), k[state.resource].data(), 3);
    state.skip(k, *k[delta].data<uint64_t>());
  }
};
EF_OP(RngReadAndSkip);

// The counts and probabilities broadcast together, and their shape ends the result's.
struct Binomial {
  explicit Binomial(Op* op)
      : T(op, "T", kBinomialTypes, DType::Float64),
        dtype(op, "dtype", kBinomialTypes, DType::Int64),
        counts(op, "counts", T),
        probs(op, "probs", T),
        output(op, "output", dtype) {}

  TypeAttr T, dtype;
  Input counts, probs;
  Output output;

  void contract(Contract& c, const Input& shape) const {
    Dims dims = c.shape(shape), batch = c.broadcast({&counts, &probs});
    if (dims.ranked() &&
        (batch.rank() > dims.rank() || (batch.ranked() && !dims.from(dims.rank() - batch.rank()).fits(batch)))) {
      c.fail(shape, "is {}, but must end with the shape of the counts and probs, {}", dims, batch);
    }
    c.set(output, dims);
  }
  void sample(Call& k, Philox stream) const {
    Dims batch = k[counts].dims();
    broadcast_with(batch, k[probs].dims());
    Tensor samples = Tensor::empty(DType::Float64, k.dims(output));
    loops::random_binomial(samples, stream, loops::broadcast_to(k[counts], batch),
                           loops::broadcast_to(k[probs], batch));
    k.set(output, loops::cast(samples, k[dtype]));
  }
};

struct StatelessRandomBinomial final : Op {
  StatelessRandomBinomial() : Op(kNoGradient) {}

  TypeAttr S{this, "S", kIndex};
  Input shape{this, "shape", S};
  Seed source{this};
  Binomial binomial{this};

  void contract(Contract& c) const override {
    source.check(c);
    binomial.contract(c, shape);
  }
  void cpu(Call& k) const override { binomial.sample(k, source.stream(k)); }
};
EF_OP(StatelessRandomBinomial);

struct StatefulRandomBinomial final : Op {
  StatefulRandomBinomial() : Op(kNoGradient) {}

  TypeAttr S{this, "S", kIndex};
  GeneratorState state{this};
  Input algorithm{this, "algorithm", DType::Int64}, shape{this, "shape", S};
  Binomial binomial{this};

  void contract(Contract& c) const override {
    state.check(c);
    check_algorithm(c, algorithm);
    binomial.contract(c, shape);
  }
  void cpu(Call& k) const override {
    binomial.sample(k, state.stream(k));
    const Dims& dims = k.dims(binomial.output);
    int64_t sample_rank = dims.rank() - std::max(k[binomial.counts].rank(), k[binomial.probs].rank());
    // TensorFlow's allowance for rejected proposals.
    state.skip(k, dims.from(sample_rank).count() * 50 * (dims.first(sample_rank).count() + 3));
  }
};
EF_OP(StatefulRandomBinomial);

}  // namespace
}  // namespace ef
