// The three ways that a random op is told its stream. `stream` takes the number of blocks that the call uses up.
#pragma once

#include "loops/random.h"
#include "ops/grad.h"

namespace ef {

using loops::Philox;

inline constexpr DTypeSet kSampledFloats = kFloat - only(DType::BFloat16), kCountTypes = kSampledFloats | kIndex;
inline constexpr int kPhiloxId = 1;

void check_algorithm(const Call& k, const Input& alg);
// The shape that an input spells out, which must end with the shape of a distribution's parameters.
Dims shape_ending_with(Contract& c, const Input& shape, const Dims& parameters);
inline uint64_t blocks_for(const Tensor& samples) { return samples.size() * Philox::kBlocksPerSample; }

struct Seed {
  Seed(Op* op, DTypeSet types = kIndex) : Tseed(op, "Tseed", types, DType::Int64), seed(op, "seed", Tseed) {}
  static constexpr std::string_view kShapeType = "T";

  TypeAttr Tseed;
  Input seed;

  void check(Contract& c) const { c.require(seed, {2}); }
  Philox stream(const Call& k, uint64_t = 0) const { return Philox::from_seed(k[seed].int_at(0), k[seed].int_at(1)); }
};

struct KeyAndCounter {
  KeyAndCounter(Op* op, DTypeSet = {})
      : key(op, "key", DType::UInt64), counter(op, "counter", DType::UInt64), alg(op, "alg", DType::Int32) {}
  static constexpr std::string_view kShapeType = "Tshape";

  Input key, counter, alg;

  void check(Contract& c) const;
  Philox stream(const Call& k, uint64_t = 0) const {
    check_algorithm(k, alg);
    return {*k[key].data<uint64_t>(), k[counter].data<uint64_t>()[0], k[counter].data<uint64_t>()[1]};
  }
};

// Two seeds, and a count of the blocks used so far. A node has a count of its own, and eager calls share one if they
// have the same op and attributes. Two zero seeds mean a stream that differs from run to run.
struct Counted {
  Counted(Op* op, DTypeSet = {}) : seed(op, "seed", 0), seed2(op, "seed2", 0), count(op, kCountName, Tensor()) {
    op->traits |= kNeverFolded;
  }
  static constexpr std::string_view kShapeType = "T", kCountName = "_count";

  Attr<int64_t> seed, seed2;
  Attr<Tensor> count;

  void check(Contract&) const {}
  Philox stream(const Call& k, uint64_t blocks) const;
};

// An op that may have a Counted member.
struct Sampling : Op {
  explicit Sampling(unsigned traits = kNoGradient) : Op(traits) {}

  void instantiate(Attrs& values) const override;
};

}  // namespace ef
