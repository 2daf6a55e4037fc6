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

// Models and checkpoints depend on exactly these two: MurmurHash64A with TensorFlow's seed, and SipHash-2-4.
uint64_t murmur_hash(std::string_view text);
uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1);

}  // namespace ef::loops
