// Hash functions.
#pragma once

#include <cstdint>
#include <string_view>

namespace ef::loops {

// One to one, so words with equal hashes are equal.
inline uint64_t mix(uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  word *= kGoldenRatio;
  return (word ^ word >> 32) * kGoldenRatio;
}

inline constexpr uint64_t kMurmurMultiplier = 0xC6A4A7935BD1E995;
inline uint64_t fold_bits(uint64_t bits) { return bits ^ bits >> 47; }

// Models and checkpoints depend on exactly these two: MurmurHash64A with TensorFlow's seed, and SipHash-2-4.
uint64_t murmur_hash(std::string_view text);
uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1);

// How TensorFlow combines the fingerprints of crossed features.
inline uint64_t chain_hashes(uint64_t first, uint64_t second) {
  uint64_t hash = (first ^ kMurmurMultiplier ^ fold_bits(second * kMurmurMultiplier) * kMurmurMultiplier);
  return fold_bits(fold_bits(hash * kMurmurMultiplier) * kMurmurMultiplier);
}

}  // namespace ef::loops
