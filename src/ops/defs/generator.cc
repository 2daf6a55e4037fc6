// The ops behind tf.random.Generator, and binomials, which have an op for generators of their own.
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/streams.h"

namespace ef {
namespace {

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
    Philox next = stream(k).skipped(samples * Philox::kBlocksPerSample);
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
    c.require_scalar(alg);
    c.require_scalar(delta);
    c.set(value, {3});
  }
  void cpu(Call& k) const override {
    check_algorithm(k, alg);
    copy_elements(DType::Int64, k.out(value).mutable_data(), k[state.resource].data(), 3);
    state.skip(k, *k[delta].data<uint64_t>());
  }
};
EF_OP(RngReadAndSkip);

struct RngSkip final : Op {
  RngSkip() : Op(kNoGradient) {}

  GeneratorState state{this};
  Input algorithm{this, "algorithm", DType::Int64}, delta{this, "delta", DType::Int64};

  void contract(Contract& c) const override {
    state.check(c);
    c.require_scalar(algorithm);
    c.require_scalar(delta);
  }
  void cpu(Call& k) const override {
    check_algorithm(k, algorithm);
    state.skip(k, k[delta].int_at(0));
  }
};
EF_OP(RngSkip);

// The counts and probabilities broadcast together, and their shape ends the result's.
struct Binomial {
  explicit Binomial(Op* op)
      : T(op, "T", kCountTypes, DType::Float64),
        dtype(op, "dtype", kCountTypes, DType::Int64),
        counts(op, "counts", T),
        probs(op, "probs", T),
        output(op, "output", dtype) {}

  TypeAttr T, dtype;
  Input counts, probs;
  Output output;

  void contract(Contract& c, const Input& shape) const {
    c.set(output, shape_ending_with(c, shape, c.broadcast({&counts, &probs})));
  }
  void sample(Call& k, Philox stream) const {
    if (k.dims(output).contains(0)) return void(k.out(output));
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
    c.require_scalar(algorithm);
    binomial.contract(c, shape);
  }
  void cpu(Call& k) const override {
    check_algorithm(k, algorithm);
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
