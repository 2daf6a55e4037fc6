#include "ops/defs/streams.h"

#include <random>
#include <unordered_map>

#include "core/mutex.h"

namespace ef {
namespace {

// A count from before the latest restart stands for zero.
struct NodeCount {
  uint64_t restarts, blocks;
};

struct Counts {
  Mutex mutex;  // guards the nodes' counts too
  uint64_t restarts = 0;
  std::unordered_map<uint64_t, uint64_t> eager;  // by `fingerprint`
};

Counts& counts() {
  static Counts& all = *new Counts;
  return all;
}

// Each call takes a stream of its own under one key, which the child of a fork chooses anew.
struct Unseeded {
  Unseeded() {
    std::random_device entropy;
    key = std::uniform_int_distribution<uint64_t>()(entropy);
  }

  uint64_t key;
  std::atomic<uint64_t> calls{0};
};

// A hash of the op, its dtypes and its integer attributes, the seeds among them.
uint64_t fingerprint(const Site& site) {
  auto hash = reinterpret_cast<uint64_t>(&site.op);
  for (const AttrDef* attr : site.op.attrs) {
    if (attr->kind == AttrKind::Type) hash += static_cast<uint64_t>(site.dtype(*attr));
    if (attr->kind == AttrKind::Int || attr->kind == AttrKind::Bool) hash += site.attrs[attr->slot].as<int64_t>();
    for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 31) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

// Sends every Counted stream back to its start, as tf.random.set_seed does.
struct RestartStreams final : Op {
  RestartStreams() : Op(kOrdered | kNoGradient | kNeverFolded) {}

  void contract(Contract&) const override {}
  void cpu(Call&) const override {
    Lock lock(counts().mutex);
    ++counts().restarts;
    counts().eager.clear();
  }
};
EF_OP_AS(_RestartStreams, RestartStreams);

}  // namespace

void check_algorithm(const Call& k, const Input& alg) {
  constexpr int64_t kThreeFry = 2, kAutoSelect = 3;
  int64_t id = k[alg].int_at(0);
  if (id == kThreeFry) fail(Code::Unimplemented, "evenflow lacks the ThreeFry algorithm");
  if (id != kPhiloxId && id != kAutoSelect) k.fail(alg, "is {}, which is an unsupported algorithm id", id);
}

Dims shape_ending_with(Contract& c, const Input& shape, const Dims& parameters) {
  Dims dims = c.shape(shape);
  if (dims.ranked() && parameters.ranked() &&
      (parameters.rank() > dims.rank() || !dims.from(dims.rank() - parameters.rank()).fits(parameters))) {
    c.fail(shape, "is {}, but must end with the shape of the parameters, {}", dims, parameters);
  }
  return dims;
}

void KeyAndCounter::check(Contract& c) const {
  c.require(key, {1});
  int64_t words = c.with_rank(counter, 1)[0];
  if (words == 0 || words == 1) c.fail(counter, "has {} words, but Philox needs 2", words);
  c.require_scalar(alg);
}

Philox Counted::stream(const Call& k, uint64_t blocks) const {
  if (k[seed] == 0 && k[seed2] == 0) {
    auto& unseeded = per_process<Unseeded>();
    return {unseeded.key, 0, unseeded.calls++};
  }
  Counts& all = counts();
  Lock lock(all.mutex);
  NodeCount* node = k[count] ? k[count].mutable_data<NodeCount>() : nullptr;
  if (node && node->restarts != all.restarts) *node = {all.restarts, 0};
  uint64_t& used = node ? node->blocks : all.eager[fingerprint(k)];
  return {static_cast<uint64_t>(k[seed]), std::exchange(used, used + blocks), static_cast<uint64_t>(k[seed2])};
}

void Sampling::instantiate(Attrs& values) const {
  const AttrDef* count = find_attr(Counted::kCountName);
  if (count && !values[count->slot].as<Tensor>()) values[count->slot] = Tensor::zeros(DType::UInt64, {2});
}

}  // namespace ef
