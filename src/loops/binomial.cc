#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/binomial.cc"
#include <hwy/foreach_target.h>

// Binomial samples by TensorFlow's two methods: summing geometric waiting times when the mean is small, and Hörmann's
// transformed rejection (BTRS, 1993) otherwise. Each round draws one block for every unfinished sample, then packs the
// ones that remain, so that lanes stay full.
#include "core/thread_pool.h"
#include "loops/philox-inl.h"

#ifndef EF_LOOPS_BINOMIAL_ONCE
#define EF_LOOPS_BINOMIAL_ONCE
namespace ef::loops {

inline constexpr int64_t kBinomialChunk = 512;

// Unfinished samples of one method, all with a probability of at most a half.
struct Pending {
  static constexpr int64_t kRoom = kBinomialChunk + 16;  // vectors may run past the end

  void add(int64_t slot, uint64_t first_block, double trials, double probability) {
    slots[size] = slot;
    blocks[size] = first_block;
    counts[size] = trials;
    probs[size++] = probability;
  }

  int64_t size = 0;
  int64_t slots[kRoom];    // where the sample goes
  uint64_t blocks[kRoom];  // its next block in the stream
  double counts[kRoom], probs[kRoom];
};

}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

using V = Pack<double>;
inline constexpr int64_t kStep = kLanes<double>;

struct Uniforms {
  V first, second;
};

// TensorFlow uses the second half of a block first.
HWY_INLINE Uniforms next_uniforms(const Philox& stream, const uint64_t* blocks) {
  auto [w] = philox(stream, hn::LoadU(U64Tag(), blocks));
  return {unit_interval<double>(join_words(w[3], w[2])), unit_interval<double>(join_words(w[1], w[0]))};
}

// Gives the spare lanes harmless work.
HWY_INLINE void pad(Pending& pending) {
  int64_t size = pending.size;
  for (int64_t i = 0; i < kStep; ++i) pending.add(0, 0, 100, 0.5);
  pending.size = size;
}

// Records each sample's outcome, which is negative for those that go on to their next block.
HWY_INLINE void settle(Pending& pending, const double* outcomes, double* samples) {
  int64_t kept = 0;
  for (int64_t i = 0; i < pending.size; ++i) {
    samples[pending.slots[i]] = outcomes[i];
    pending.slots[kept] = pending.slots[i];
    pending.blocks[kept] = pending.blocks[i] + 1;
    pending.counts[kept] = pending.counts[i];
    pending.probs[kept] = pending.probs[i];
    kept += outcomes[i] < 0;
  }
  pending.size = kept;
}

// Here `counts` becomes the trials still to spend, and `probs` the logarithm of the chance of failure.
void sample_by_inversion(const Philox& stream, Pending& pending, double* samples) {
  double outcomes[Pending::kRoom];
  pad(pending);
  for (int64_t i = 0; i < pending.size; i += kStep) store(log1p(-load(pending.probs + i)), pending.probs + i);
  for (int64_t successes = 0; pending.size > 0; successes += 2) {
    pad(pending);
    for (int64_t i = 0; i < pending.size; i += kStep) {
      auto [u, v] = next_uniforms(stream, pending.blocks + i);
      V log_failure = load(pending.probs + i), so_far(static_cast<double>(successes));
      V after_one = load(pending.counts + i) - ceil(log(u) / log_failure);
      V after_two = after_one - ceil(log(v) / log_failure);
      store(after_two, pending.counts + i);
      store(select(after_one >= V(0), select(after_two >= V(0), V(-1), so_far + V(1)), so_far), outcomes + i);
    }
    settle(pending, outcomes, samples);
  }
}

// log(k!) less Stirling's approximation of it.
HWY_INLINE V stirling_error(V k) {
  V next = k + V(1), inverse = V(1) / next, square = inverse * inverse;
  V error = (V(1.0 / 12) - (V(1.0 / 360) - V(1.0 / 1260) * square) * square) * inverse;
  if (!any(k <= V(9))) return error;
  double factorial = 1;
  for (int small = 0; small <= 9; factorial *= ++small) {
    double exact =
        std::log(factorial / std::sqrt(2 * std::numbers::pi)) - (small + 0.5) * std::log(small + 1) + small + 1;
    error = select((floor(k) == V(small)) & (k <= V(9)), V(exact), error);
  }
  return error;
}

struct Proposal {
  HWY_INLINE Proposal(V n, V p, Uniforms uniforms) : deviation(sqrt(n * p * (V(1) - p))), v(uniforms.second) {
    V u = uniforms.first - V(0.5);
    b = V(1.15) + V(2.53) * deviation;
    a = V(-0.0873) + V(0.0248) * b + V(0.01) * p;
    margin = V(0.5) - abs(u);
    k = floor((V(2) * a / margin + b) * u + (n * p + V(0.5)));
  }
  HWY_INLINE auto surely_accepted() const { return (margin >= V(0.07)) & (v <= V(0.92) - V(4.2) / b); }

  HWY_INLINE auto accepted(V n, V p) const {
    V one(1), half(0.5), odds = p / (one - p), mode = floor((n + one) * p), alpha = (V(2.83) + V(5.1) / b) * deviation;
    auto possible = (k >= V(0)) & (k <= n);
    V j = select(possible, k, mode);
    V bound = (mode + half) * log((mode + one) / (odds * (n - mode + one))) +
              (n + one) * log((n - mode + one) / (n - j + one)) + (j + half) * log(odds * (n - j + one) / (j + one)) +
              stirling_error(mode) + stirling_error(n - mode) - stirling_error(j) - stirling_error(n - j);
    return possible & !(log(v * alpha / (a / (margin * margin) + b)) > bound);
  }

  V deviation, v, a, b, margin, k;
};

// Most proposals pass a cheap test. The rest are packed together before the costly one.
void sample_by_rejection(const Philox& stream, Pending& pending, double* samples) {
  double outcomes[Pending::kRoom];
  for (bool cheap = true; pending.size > 0; cheap = false) {
    pad(pending);
    for (int64_t i = 0; i < pending.size; i += kStep) {
      V n = load(pending.counts + i), p = load(pending.probs + i);
      Proposal proposal(n, p, next_uniforms(stream, pending.blocks + i));
      auto accepted = proposal.surely_accepted();
      if (!cheap) accepted = accepted | proposal.accepted(n, p);
      store(select(accepted, abs(proposal.k), V(-1)), outcomes + i);
    }
    settle(pending, outcomes, samples);
    for (int64_t i = 0; cheap && i < pending.size; ++i) --pending.blocks[i];
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

HWY_EXPORT(sample_by_inversion);
HWY_EXPORT(sample_by_rejection);

namespace {

// TensorFlow chooses the method in the parameters' own precision.
template <class T>
double rounded_to(double value) {
  return is_half<T> ? static_cast<float>(Half(static_cast<float>(value))) : sizeof(T) == 4 ? float(value) : value;
}

template <class T>
double as_double(T value) {
  return static_cast<double>(static_cast<std::conditional_t<is_half<T>, float, T>>(value));
}

template <class T>
void sample_chunk(double* samples, int64_t first, int64_t count, int64_t total, Philox stream, const Tensor& counts,
                  const Tensor& probs) {
  constexpr uint64_t kInversionBlocks = 42, kRejectionBlocks = 256;  // what TensorFlow sets aside for each sample
  Pending small, large;
  double mirrored[kBinomialChunk];  // the count, where the failures are sampled in place of the successes
  int64_t kinds = counts.size(), each = total / kinds, kind = first % kinds, draw = first / kinds;
  for (int64_t i = 0; i < count; ++i) {
    double n = as_double(counts.data<T>()[kind]), p = as_double(probs.data<T>()[kind]);
    auto place = static_cast<uint64_t>(kind * each + draw);
    if (++kind == kinds) kind = 0, ++draw;
    mirrored[i] = 0;
    if (n <= 0 || p <= 0) {
      samples[i] = 0;
    } else if (p >= 1 || !std::isfinite(n * p)) {
      samples[i] = p >= 1 ? n : n * p;
    } else {
      if (p > 0.5) mirrored[i] = n, p = 1 - p;
      bool rejects = rounded_to<T>(n * p) >= 10;
      (rejects ? large : small).add(i, place * (rejects ? kRejectionBlocks : kInversionBlocks), n, p);
    }
  }
  HWY_DYNAMIC_DISPATCH(sample_by_inversion)(stream, small, samples);
  HWY_DYNAMIC_DISPATCH(sample_by_rejection)(stream, large, samples);
  for (int64_t i = 0; i < count; ++i) samples[i] = mirrored[i] > 0 ? mirrored[i] - samples[i] : samples[i];
}

}  // namespace

void random_binomial(const Tensor& result, Philox stream, const Tensor& counts, const Tensor& probs) {
  choose_target();
  dispatch<(kFloat - only(DType::BFloat16)) | kIndex>(counts.dtype(), [&]<class T>() {
    parallel_for(ceil_div(result.size(), kBinomialChunk), 100 * kBinomialChunk, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kBinomialChunk; first < end * kBinomialChunk; first += kBinomialChunk) {
        sample_chunk<T>(result.mutable_data<double>() + first, first, std::min(kBinomialChunk, result.size() - first),
                        result.size(), stream, counts, probs);
      }
    });
  });
}

}  // namespace ef::loops
#endif
