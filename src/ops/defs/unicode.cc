// Strings to code points and back.
#include <numeric>

#include "ops/defs/charset.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/text.h"
#include "ops/defs/utf8.h"

namespace ef {
namespace {

enum class Encoding { Utf8, Utf16, Utf32 };
const std::vector<std::string_view> kEncodings = {"UTF-8", "UTF-16-BE", "UTF-32-BE"};

void append_encoded(std::string& text, int32_t code, Encoding encoding) {
  if (encoding == Encoding::Utf8) return append_character(text, code);
  auto append_pair = [&](int32_t bits) { (text += static_cast<char>(bits >> 8)) += static_cast<char>(bits); };
  if (encoding == Encoding::Utf32) {
    append_pair(code >> 16);
  } else if (code > 0xFFFF) {
    append_pair(0xD800 | (code - 0x10000) >> 10);
    code = 0xDC00 | (code & 0x3FF);
  }
  append_pair(code);
}

// What becomes of something that is not a character.
struct Repair {
  enum class Errors { Strict, Replace, Ignore };

  explicit Repair(Op* op)
      : errors(op, "errors", {"strict", "replace", "ignore"}, Errors::Replace),
        replacement_char(op, "replacement_char", kReplacementCharacter) {}

  void check(const Site& site) const {
    int64_t code = site[replacement_char];
    if (!std::in_range<int32_t>(code) || !utf8proc_codepoint_valid(static_cast<int32_t>(code)))
      site.fail(replacement_char, "is {}, which is not a Unicode character", code);
  }
  // The character to use instead, or kMalformed for none.
  int32_t substitute(const Site& site) const {
    return site[errors] == Errors::Ignore ? kMalformed : static_cast<int32_t>(site[replacement_char]);
  }
  bool strict(const Site& site) const { return site[errors] == Errors::Strict; }

  Choice<Errors> errors;
  Attr<int64_t> replacement_char;
};

struct Decoder {
  explicit Decoder(Op* op)
      : input_encoding(op, "input_encoding"),
        repair(op),
        replace_control_characters(op, "replace_control_characters", false) {}

  Charset charset(const Site& site) const { return Charset::named(site[input_encoding]); }
  void check(const Site& site) const {
    charset(site);
    repair.check(site);
  }

  // Calls `found(code, offset)` for each character.
  template <class Found>
  void decode(const Site& site, Charset from, std::string_view text, const Found& found) const {
    int32_t least = site[replace_control_characters] ? ' ' : 0;
    for (std::string_view rest = text; !rest.empty();) {
      int64_t offset = rest.data() - text.data();
      int32_t code = from.take(rest);
      if (code == kMalformed && repair.strict(site))
        invalid("'{}' is not {} at byte {}", excerpt(text), site[input_encoding], offset);
      if (code < least) code = repair.substitute(site);
      if (code != kMalformed) found(code, offset);
    }
  }

  Attr<std::string> input_encoding;
  Repair repair;
  Attr<bool> replace_control_characters;
};

struct Decode final : Op {
  explicit Decode(bool with_offsets) : Op(kNoGradient) {
    if (with_offsets) byte_starts.emplace(this, "char_to_byte_starts", DType::Int64);
  }

  Decoder decoder{this};
  TypeAttr Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input input{this, "input", DType::String};
  Output row_splits{this, "row_splits", Tsplits}, char_values{this, "char_values", DType::Int32};
  std::optional<Output> byte_starts;

  void contract(Contract& c) const override {
    decoder.check(c);
    c.set(row_splits, {add_sizes(c[input].count(), 1)});
    c.set(char_values, {kUnknown});
    if (byte_starts) c.set(*byte_starts, {kUnknown});
  }

  void cpu(Call& k) const override {
    int64_t rows = k[input].size();
    Charset from = decoder.charset(k);
    Tensor splits = Tensor::zeros(DType::Int64, {rows + 1});
    auto* split = splits.mutable_data<int64_t>();
    for_each_string(k[input], kStringCost, [&](std::string_view text, int64_t row) {
      decoder.decode(k, from, text, [&](int32_t, int64_t) { ++split[row + 1]; });
    });
    std::partial_sum(split, split + rows + 1, split);
    Tensor codes = Tensor::empty(DType::Int32, {split[rows]});
    Tensor offsets = Tensor::empty(DType::Int64, {byte_starts ? split[rows] : 0});
    for_each_string(k[input], kStringCost, [&](std::string_view text, int64_t row) {
      int64_t at = split[row];
      decoder.decode(k, from, text, [&](int32_t code, int64_t offset) {
        if (byte_starts) offsets.mutable_data<int64_t>()[at] = offset;
        codes.mutable_data<int32_t>()[at++] = code;
      });
    });
    k.set(row_splits, narrowed_splits(splits, k[Tsplits]));
    k.set(char_values, std::move(codes));
    if (byte_starts) k.set(*byte_starts, std::move(offsets));
  }
};
EF_OP_AS(UnicodeDecode, Decode(false));
EF_OP_AS(UnicodeDecodeWithOffsets, Decode(true));

struct UnicodeTranscode final : StringMap<std::string> {
  Decoder decoder{this};
  Choice<Encoding> output_encoding{this, "output_encoding", kEncodings};

  void contract(Contract& c) const override {
    decoder.check(c);
    StringMap::contract(c);
  }
  void cpu(Call& k) const override {
    check_room(total_length(k[input]), 4);
    map(k, [&, from = decoder.charset(k), encoding = k[output_encoding]](std::string_view text) {
      std::string result;
      result.reserve(text.size());
      decoder.decode(k, from, text, [&](int32_t code, int64_t) { append_encoded(result, code, encoding); });
      return result;
    });
  }
};
EF_OP(UnicodeTranscode);

struct UnicodeEncode final : Op {
  UnicodeEncode() : Op(kNoGradient) {}

  Repair repair{this};
  Choice<Encoding> output_encoding{this, "output_encoding", kEncodings};
  TypeAttr Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input input_values{this, "input_values", DType::Int32}, input_splits{this, "input_splits", Tsplits};
  Output output{this, "output", DType::String};

  void contract(Contract& c) const override {
    repair.check(c);
    c.with_rank(input_values, 1);
    int64_t count = c.with_rank(input_splits, 1)[0];
    if (count == 0) c.fail(input_splits, "must begin with 0");
    c.set(output, {count == kUnknown ? kUnknown : count - 1});
  }

  void cpu(Call& k) const override {
    Tensor splits = checked_splits(k, input_splits, k[input_values].size());
    const auto* split = splits.data<int64_t>();
    auto* texts = k.out(output).mutable_data<std::string>();
    int64_t cost = kStringCost + 8 * k[input_values].size() / splits.size();
    parallel_for(splits.size() - 1, cost, [&, encoding = k[output_encoding]](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        texts[row].reserve(split[row + 1] - split[row]);
        for (int32_t code : std::span(k[input_values].data<int32_t>() + split[row], split[row + 1] - split[row])) {
          if (static_cast<uint32_t>(code) >= 0xD800 && !utf8proc_codepoint_valid(code)) {
            if (repair.strict(k)) k.fail(input_values, "holds {}, which is not a Unicode character", code);
            code = repair.substitute(k);
          }
          if (code != kMalformed) append_encoded(texts[row], code, encoding);
        }
      }
    });
  }
};
EF_OP(UnicodeEncode);

}  // namespace
}  // namespace ef
