#include "loops/hash.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ef::loops {
namespace {

// Removes up to eight bytes from the front, as a little-endian number.
uint64_t take_word(std::string_view& text) {
  uint64_t word = 0;
  if (text.size() >= sizeof word) {
    std::memcpy(&word, text.data(), sizeof word);
  } else {
    for (size_t i = text.size(); i-- > 0;) word = word << 8 | static_cast<uint8_t>(text[i]);
  }
  text.remove_prefix(std::min(text.size(), sizeof word));
  return word;
}

}  // namespace

uint64_t murmur_hash(std::string_view text) {
  constexpr uint64_t kSeed = 0xDECAFCAFFE, kMultiplier = kMurmurMultiplier;
  uint64_t hash = kSeed ^ text.size() * kMultiplier;
  while (text.size() >= 8) hash = (hash ^ fold_bits(take_word(text) * kMultiplier) * kMultiplier) * kMultiplier;
  if (!text.empty()) hash = (hash ^ take_word(text)) * kMultiplier;
  return fold_bits(fold_bits(hash) * kMultiplier);
}

uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736F6D6570736575, b = key1 ^ 0x646F72616E646F6D;
  uint64_t c = key0 ^ 0x6C7967656E657261, d = key1 ^ 0x7465646279746573;
  auto half_round = [&](uint64_t& first, uint64_t& second, int turn_b, int turn_d) {
    first += b;
    second += d;
    b = std::rotl(b, turn_b) ^ first;
    d = std::rotl(d, turn_d) ^ second;
    first = std::rotl(first, 32);
  };
  auto mix = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) half_round(a, c, 13, 16), half_round(c, a, 17, 21);
  };
  uint64_t length = uint64_t{text.size()} << 56;
  for (bool last = false; !last;) {
    last = text.size() < 8;
    uint64_t word = take_word(text) | (last ? length : 0);
    d ^= word;
    mix(2);
    a ^= word;
  }
  c ^= 0xFF;
  mix(4);
  return a ^ b ^ c ^ d;
}

}  // namespace ef::loops
