// Candidate samplers, which pick the classes that a sampled loss compares the true ones with.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "core/allocator.h"
#include "core/host.h"
#include "ops/defs/streams.h"
#include "ops/defs/words.h"

namespace ef {
namespace {

struct CandidateSampler : Sampling {
  Input true_classes{this, "true_classes", DType::Int64};
  Output sampled_candidates{this, "sampled_candidates", DType::Int64};
  Output true_expected_count{this, "true_expected_count", DType::Float32};
  Output sampled_expected_count{this, "sampled_expected_count", DType::Float32};
  Count num_true{this, "num_true", 1}, num_sampled{this, "num_sampled", 1};
  Attr<bool> unique{this, "unique"};

  void contract(Contract& c) const override {
    Dims classes = c.require(true_classes, {kUnknown, c[num_true]});
    c.set(sampled_candidates, {c[num_sampled]});
    c.set(true_expected_count, classes);
    c.set(sampled_expected_count, {c[num_sampled]});
  }
  void check_classes(const Call& k, int64_t range) const {
    for (int64_t id : std::span(k[true_classes].data<int64_t>(), k[true_classes].size())) {
      if (id < 0 || id >= range) k.fail(true_classes, "holds {}, which is not in [0, {})", id, range);
    }
  }
};

struct AllCandidateSampler final : CandidateSampler {
  Counted source{this};

  void cpu(Call& k) const override {
    check_classes(k, k[num_sampled]);
    auto* ids = k.out(sampled_candidates).mutable_data<int64_t>();
    std::iota(ids, ids + k[num_sampled], int64_t{0});
    std::fill_n(k.out(true_expected_count).mutable_data<float>(), k[true_classes].size(), 1);
    std::fill_n(k.out(sampled_expected_count).mutable_data<float>(), k[num_sampled], 1);
  }
};
EF_OP(AllCandidateSampler);

struct RangeSampler : CandidateSampler {
  Count range_max{this, "range_max", 1};

  void contract(Contract& c) const override {
    if (c[unique] && c[num_sampled] > c[range_max]) {
      c.fail(num_sampled, "is {}, but there are only {} distinct classes", c[num_sampled], c[range_max]);
    }
    CandidateSampler::contract(c);
  }
  void sample(Call& k, const Counted& source, FunctionRef<int64_t(Words&)> draw,
              FunctionRef<float(int64_t)> chance) const {
    constexpr int64_t kBlocksEach = 512, kSetEntryBytes = 48, kSpareTries = 1 << 24;
    check_classes(k, k[range_max]);
    int64_t count = k[num_sampled], tries = 0;
    if (k[unique]) check_room(count, kSetEntryBytes);
    auto* ids = k.out(sampled_candidates).mutable_data<int64_t>();
    Words words(source.stream(k, count * kBlocksEach));
    std::unordered_set<int64_t> seen(k[unique] ? count : 0);
    for (int64_t found = 0; found < count;) {
      if (++tries % (1 << 16) == 0) check_interrupt();
      if (tries > 1000 * count + kSpareTries)
        k.fail(num_sampled, "is {}, but only {} classes are likely enough to be drawn", count, found);
      ids[found] = draw(words);
      found += !k[unique] || seen.insert(ids[found]).second;
    }
    auto expect = [&](const Tensor& counts, const int64_t* classes) {
      auto draws = static_cast<float>(tries);
      for (int64_t i = 0; i < counts.size(); ++i) {
        float p = chance(classes[i]);
        counts.mutable_data<float>()[i] = tries == count ? p * draws : -std::expm1(draws * std::log1p(-p));
      }
    };
    expect(k.out(true_expected_count), k[true_classes].data<int64_t>());
    expect(k.out(sampled_expected_count), ids);
  }
};

struct UniformCandidateSampler final : RangeSampler {
  Counted source{this};

  void cpu(Call& k) const override {
    uint64_t range = k[range_max];
    sample(
        k, source, [&](Words& words) { return static_cast<int64_t>(words.below(range)); },
        [&](int64_t) { return static_cast<float>(1 / static_cast<double>(range)); });
  }
};
EF_OP(UniformCandidateSampler);

// Zipf's law, for classes that are sorted from the commonest.
struct LogUniformCandidateSampler final : RangeSampler {
  Counted source{this};

  void cpu(Call& k) const override {
    uint64_t range = k[range_max];
    double span = std::log1p(static_cast<double>(range));
    sample(
        k, source,
        [&](Words& words) {
          return static_cast<int64_t>((static_cast<uint64_t>(std::exp(words.next_double() * span)) - 1) % range);
        },
        [&](int64_t id) { return static_cast<float>(std::log1p(1 / (static_cast<double>(id) + 1)) / span); });
  }
};
EF_OP(LogUniformCandidateSampler);

// Walker's alias method: a uniformly chosen class is kept with its own chance, or else gives way to its alias.
struct AliasEntry {
  static Tensor table_of(const Floats& weights) {
    auto size = static_cast<int32_t>(weights.size());
    double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    Tensor table = Tensor::empty(DType::Float32, {size, sizeof(AliasEntry) / sizeof(float)});
    auto* entries = table.mutable_data<AliasEntry>();
    std::vector<double> shares(size);
    std::vector<int32_t> piles[2];  // those with less than an even share, and the rest
    for (int32_t i = 0; i < size; ++i) {
      shares[i] = weights[i] * static_cast<float>(size) / total;
      entries[i] = {1, i, static_cast<float>(weights[i] / total)};
      piles[shares[i] >= 1].push_back(i);
    }
    while (!piles[0].empty() && !piles[1].empty()) {
      int32_t poor = piles[0].back(), rich = piles[1].back();
      for (auto& pile : piles) pile.pop_back();
      entries[poor].kept = static_cast<float>(shares[poor]);
      entries[poor].alias = rich;
      shares[rich] -= 1 - shares[poor];
      piles[shares[rich] >= 1].push_back(rich);
    }
    return table;
  }

  float kept;
  int32_t alias;
  float chance;
};

struct FixedUnigramCandidateSampler final : RangeSampler {
  Attr<std::string> vocab_file{this, "vocab_file", ""};
  Attr<float> distortion{this, "distortion", 1};
  Attr<int64_t> num_reserved_ids{this, "num_reserved_ids", 0}, num_shards{this, "num_shards", 1},
      shard{this, "shard", 0};
  Attr<Floats> unigrams{this, "unigrams", {}};
  Counted source{this};

  void contract(Contract& c) const override {
    if (!c[vocab_file].empty()) fail(Code::Unimplemented, "evenflow lacks vocab_file; pass the counts as unigrams");
    if (c[unigrams].empty()) c.fail(unigrams, "must not be empty");
    if (c[shard] < 0 || c[shard] >= c[num_shards])
      c.fail(shard, "is {}, but must be in [0, {})", c[shard], c[num_shards]);
    if (c[num_reserved_ids] < 0 || c[num_reserved_ids] > INT32_MAX / 2)
      c.fail(num_reserved_ids, "is {}, which is out of range", c[num_reserved_ids]);
    RangeSampler::contract(c);
  }
  // The weights of this shard's classes, of which the reserved ones come first and have none.
  Floats weights(const Call& k) const {
    int64_t reserved = ceil_div(std::max<int64_t>(k[num_reserved_ids] - k[shard], 0), k[num_shards]), id = reserved;
    check_room(reserved, 8 * sizeof(float));
    Floats result(reserved);
    for (float count : k[unigrams]) {
      if (id++ % k[num_shards] != k[shard]) continue;
      result.push_back(k[distortion] == 1 ? count : std::pow(count, k[distortion]));
      if (!(result.back() >= 0) || std::isinf(result.back()))
        k.fail(unigrams, "gives the weight {}, but weights must be finite and not negative", result.back());
    }
    if (std::ssize(result) != k[range_max])
      k.fail(range_max, "is {}, but there are {} weights", k[range_max], result.size());
    int64_t possible = std::ssize(result) - std::count(result.begin(), result.end(), 0);
    if (possible < (k[unique] ? k[num_sampled] : 1)) k.fail(unigrams, "gives only {} classes any weight", possible);
    return result;
  }
  void cpu(Call& k) const override {
    auto build = [&] { return AliasEntry::table_of(weights(k)); };
    // A node's attributes never change, so it keeps its table beside its count.
    if (k[source.count]) k[source.count].mark_as_weights();
    Tensor table = k[source.count] ? k[source.count].in_layout({1}, build) : build();
    const auto* entries = table.data<AliasEntry>();
    auto draw = [&](Words& words) -> int64_t {
      float u = words.next_float();
      uint32_t id = words.below(static_cast<uint32_t>(k[range_max]));
      return u < entries[id].kept ? id : entries[id].alias;
    };
    sample(k, source, draw, [&](int64_t id) { return entries[id].chance; });
  }
};
EF_OP(FixedUnigramCandidateSampler);

}  // namespace
}  // namespace ef
