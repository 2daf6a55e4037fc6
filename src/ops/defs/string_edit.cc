// Measuring, trimming and recasing strings.
#include <algorithm>

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/text.h"
#include "ops/defs/utf8.h"

namespace ef {
namespace {

enum class Unit { Byte, Character };

// Visits the bytes in blocks of a fixed size, which the compiler vectorises.
template <class Byte, class Visit>
void for_each_byte(Byte* bytes, size_t count, const Visit& visit) {
  constexpr size_t kBlock = 16;
  for (; count >= kBlock; count -= kBlock, bytes += kBlock) {
    for (size_t i = 0; i < kBlock; ++i) visit(bytes[i]);
  }
  for (size_t i = 0; i < count; ++i) visit(bytes[i]);
}

int64_t length_in(Unit unit, std::string_view text) {
  if (unit == Unit::Byte) return std::ssize(text);
  constexpr size_t kRun = 240;  // few enough to count in a byte
  int64_t length = 0;
  for (size_t at = 0; at < text.size(); at += kRun) {
    uint8_t starts = 0;
    for_each_byte(&text[at], std::min(kRun, text.size() - at), [&](char byte) { starts += !is_continuation(byte); });
    length += starts;
  }
  return length;
}

// The bytes that the first `count` units take, or all if there are fewer.
size_t bytes_of(Unit unit, std::string_view text, uint64_t count) {
  if (unit == Unit::Byte) return std::min<uint64_t>(count, text.size());
  size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    for (++end; end < text.size() && is_continuation(text[end]);) ++end;
  }
  return end;
}

struct StringLength final : StringMap<int32_t> {
  Choice<Unit> unit{this, "unit", {"BYTE", "UTF8_CHAR"}, Unit::Byte};

  void cpu(Call& k) const override {
    map(k, [unit = k[unit]](std::string_view text) {
      int64_t length = length_in(unit, text);
      if (length > INT32_MAX) invalid("a string has length {}, which does not fit in int32", length);
      return static_cast<int32_t>(length);
    });
  }
};
EF_OP(StringLength);

struct StringStrip final : StringMap<std::string> {
  void cpu(Call& k) const override { map(k, stripped); }
};
EF_OP(StringStrip);

// Whether the nearest character of `codes` that has a bearing on case is a letter with case.
template <class Iterator>
bool cased_comes_first(Iterator code, const Iterator& end) {
  for (; code != end; ++code) {
    auto category = utf8proc_category(*code);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT) return true;
    bool ignorable = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
                     category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
                     category == UTF8PROC_CATEGORY_SK ||
                     std::u32string_view(U"'.:·‘’").find(*code) != std::string::npos;
    if (!ignorable) break;
  }
  return false;
}

// utf8proc maps one character to one. The few that become several, such as ß, are those whose case folding is several.
std::string recased(std::string_view text, bool upper) {
  constexpr int32_t kCapitalSigma = 0x3A3, kFinalSigma = 0x3C2, kDottedCapitalI = 0x130;
  std::vector<int32_t> codes;
  codes.reserve(text.size());
  while (!text.empty()) {
    int32_t code = take_character(text);
    codes.push_back(code == kMalformed ? kReplacementCharacter : code);
  }
  std::string result;
  for (auto at = codes.begin(); at != codes.end(); ++at) {
    int32_t parts[4] = {*at};
    int64_t count = 1;
    if (upper ? *at >= 0x80 && utf8proc_category(*at) != UTF8PROC_CATEGORY_LU : *at == kDottedCapitalI) {
      count = utf8proc_decompose_char(*at, parts, std::size(parts), UTF8PROC_CASEFOLD, nullptr);
      if (count < 2 || count > std::ssize(parts)) parts[0] = *at, count = 1;
    } else if (!upper && *at == kCapitalSigma && cased_comes_first(std::reverse_iterator(at), codes.rend()) &&
               !cased_comes_first(at + 1, codes.end())) {
      parts[0] = kFinalSigma;
    }
    for (int32_t part : std::span(parts, count))
      append_character(result, upper ? utf8proc_toupper(part) : utf8proc_tolower(part));
  }
  return result;
}

struct ChangeCase final : StringMap<std::string> {
  explicit ChangeCase(bool upper) : upper(upper) {}

  enum class Encoding { Ascii, Utf8 };
  Choice<Encoding> encoding{this, "encoding", {"", "utf-8"}, Encoding::Ascii};
  bool upper;

  void cpu(Call& k) const override {
    map(k, [&, ascii = k[encoding] == Encoding::Ascii, first = upper ? 'a' : 'A'](const std::string& text) {
      if (!ascii && std::ranges::any_of(text, [](char byte) { return byte & 0x80; })) return recased(text, upper);
      std::string result = text;
      for_each_byte(result.data(), result.size(), [first](char& byte) {
        byte = static_cast<char>(byte ^ (static_cast<uint8_t>(byte - first) < 26 ? 0x20 : 0));
      });
      return result;
    });
  }
};
EF_OP_AS(StringLower, ChangeCase(false));
EF_OP_AS(StringUpper, ChangeCase(true));

// A negative position counts from the end, and a negative length takes the rest.
struct Substr final : Op {
  Substr() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kIndex};
  Input input{this, "input", DType::String}, pos{this, "pos", T}, len{this, "len", T};
  Output output{this, "output", DType::String};
  Choice<Unit> unit{this, "unit", {"BYTE", "UTF8_CHAR"}, Unit::Byte};

  void contract(Contract& c) const override {
    c.require(len, c[pos]);
    c.set(output, c.broadcast({&input, &pos}));
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (result.size() == 0) return;
    bool expands = k[input].size() != result.size();
    int64_t step = k[pos].size() != 1;
    auto spread = [&](const Input& arg) {
      Tensor wide = loops::cast(k[arg], DType::Int64);
      return step ? loops::broadcast_to(wide, result.dims()) : wide;
    };
    // Sources are found by position, since broadcasting the strings themselves would copy each one whole.
    Tensor starts = spread(pos), lengths = spread(len), sources;
    if (expands) {
      sources = Tensor::empty(DType::Int64, k[input].dims());
      for (int64_t i = 0; i < sources.size(); ++i) sources.mutable_data<int64_t>()[i] = i;
      sources = loops::broadcast_to(sources, result.dims());
    }
    auto piece = [&, texts = strings_of(k[input]), unit = k[unit]](int64_t i) {
      std::string_view text = texts[expands ? sources.data<int64_t>()[i] : i];
      int64_t start = starts.data<int64_t>()[i * step], size = length_in(unit, text);
      if (start < -size || start > size)
        k.fail(pos, "{} out of range for string '{}' at index {}", start, excerpt(text), i);
      text.remove_prefix(bytes_of(unit, text, start < 0 ? start + size : start));
      return text.substr(0, bytes_of(unit, text, lengths.data<int64_t>()[i * step]));
    };
    int64_t cost = kStringCost + (expands ? total_length(k[input]) / k[input].size() : 0);
    if (expands) {
      std::atomic<int64_t> bytes = 0;
      parallel_for(result.size(), cost, [&](int64_t begin, int64_t end) {
        int64_t own = 0;
        for (int64_t i = begin; i < end; ++i) own += std::ssize(piece(i));
        check_room(bytes += own, 1);
      });
    }
    parallel_for(result.size(), cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) build(result.mutable_data<std::string>()[i], [&] { return piece(i); });
    });
  }
};
EF_OP(Substr);

}  // namespace
}  // namespace ef
