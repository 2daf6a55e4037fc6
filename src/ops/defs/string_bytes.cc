// Strings as raw bytes, and as web-safe base64.
#include <algorithm>
#include <array>
#include <cstring>

#include "ops/defs/text.h"

namespace ef {
namespace {

// Fills each row of `result` with the bytes of one string, cut short or padded with zeros.
void decode_rows(const Tensor& result, const Tensor& texts, bool little_endian) {
  if (result.size() == 0) return;
  int64_t row_bytes = result.bytes() / texts.size();
  int64_t word = size_of(result.dtype()) / (kComplex.has(result.dtype()) ? 2 : 1);
  for_each_string(texts, row_bytes / 4, [&](std::string_view text, int64_t i) {
    char* row = result.mutable_data() + i * row_bytes;
    int64_t given = std::min<int64_t>(std::ssize(text), row_bytes);
    std::memcpy(row, text.data(), given);
    if (given < row_bytes) std::memset(row + given, 0, row_bytes - given);
    if (little_endian || word == 1) return;
    for (char* at = row; at < row + row_bytes; at += word) std::reverse(at, at + word);
  });
  result.normalize_bools();
}

int64_t elements_in(int64_t bytes, DType dtype) {
  if (bytes % size_of(dtype) != 0)
    invalid("a length of {} bytes is not a multiple of {}, the size of {}", bytes, size_of(dtype), dtype);
  return bytes / size_of(dtype);
}

struct DecodeRaw final : Op {
  DecodeRaw() : Op(kNoGradient) {}

  TypeAttr out_type{this, "out_type", kPlain};
  Input bytes{this, "bytes", DType::String};
  Output output{this, "output", out_type};
  Attr<bool> little_endian{this, "little_endian", true};

  void contract(Contract& c) const override {
    c.set(output, c[bytes].ranked() ? c[bytes] + Dims{kUnknown} : Dims::unranked());
  }
  void cpu(Call& k) const override {
    auto texts = strings_of(k[bytes]);
    int64_t length = texts.empty() ? 0 : std::ssize(texts[0]);
    for (const std::string& text : texts) {
      if (std::ssize(text) != length) k.fail(bytes, "must all be one size, but has {} and {}", length, text.size());
    }
    Tensor result = Tensor::empty(k[out_type], k[bytes].dims() + Dims{elements_in(length, k[out_type])});
    decode_rows(result, k[bytes], k[little_endian]);
    k.set(output, std::move(result));
  }
};
EF_OP(DecodeRaw);

struct DecodePaddedRaw final : Op {
  DecodePaddedRaw() : Op(kNoGradient) {}

  TypeAttr out_type{this, "out_type", kReal};
  Input input_bytes{this, "input_bytes", DType::String}, fixed_length{this, "fixed_length", DType::Int32};
  Output output{this, "output", out_type};
  Attr<bool> little_endian{this, "little_endian", true};

  void contract(Contract& c) const override {
    auto length = c.scalar_int(fixed_length);
    if (length && *length <= 0) c.fail(fixed_length, "is {}, but must be > 0", *length);
    Dims row{length ? elements_in(*length, c[out_type]) : kUnknown};
    c.set(output, c[input_bytes].ranked() ? c[input_bytes] + row : Dims::unranked());
  }
  void cpu(Call& k) const override { decode_rows(k.out(output), k[input_bytes], k[little_endian]); }
};
EF_OP(DecodePaddedRaw);

constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Turns each whole or partial group of kFrom symbols into kTo symbols that hold the same 24 bits.
template <int kFrom, int kTo, class Read, class Write>
std::string regrouped(std::string_view text, size_t length, const Read& read, const Write& write) {
  std::string result(length, 0);
  auto group = [&](const char* from, size_t given, char* to, size_t wanted) {
    uint32_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < given; ++i) bits |= read(static_cast<uint8_t>(from[i])) << (kFrom - 1 - i) * (24 / kFrom);
#pragma GCC unroll 4
    for (size_t i = 0; i < wanted; ++i) to[i] = write(bits >> (kTo - 1 - i) * (24 / kTo));
  };
  const char* from = text.data();
  char* to = result.data();
  for (size_t whole = text.size() / kFrom; whole > 0; --whole, from += kFrom, to += kTo) group(from, kFrom, to, kTo);
  group(from, text.size() % kFrom, to, length % kTo);
  return result;
}

struct EncodeBase64 final : StringMap<std::string> {
  Attr<bool> pad{this, "pad", false};

  void cpu(Call& k) const override {
    check_room(total_length(k[input]) / 3, 4);
    map(k, [padded = k[pad]](std::string_view text) {
      std::string digits = regrouped<3, 4>(
          text, (text.size() * 4 + 2) / 3, [](uint32_t byte) { return byte; },
          [](uint32_t bits) { return kDigits[bits & 63]; });
      if (padded) digits.append(-digits.size() % 4, '=');
      return digits;
    });
  }
};
EF_OP(EncodeBase64);

struct DecodeBase64 final : StringMap<std::string> {
  static constexpr uint8_t kNotADigit = 64;
  static constexpr auto kValues = [] {
    std::array<uint8_t, 256> values{};
    values.fill(kNotADigit);
    for (uint8_t value = 0; char digit : kDigits) values[digit] = value++;
    return values;
  }();

  void cpu(Call& k) const override {
    map(k, [&](std::string_view text) {
      if (text.size() % 4 == 0) text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('='));
      uint32_t seen = 0;
      auto read = [&](uint8_t digit) { return seen |= kValues[digit], uint32_t{kValues[digit]}; };
      std::string bytes = regrouped<4, 3>(text, text.size() * 3 / 4, read, [](uint32_t bits) { return char(bits); });
      if (seen >= kNotADigit || text.size() % 4 == 1)
        k.fail(input, "holds '{}', which is not web-safe base64", excerpt(text));
      return bytes;
    });
  }
};
EF_OP(DecodeBase64);

}  // namespace
}  // namespace ef
