// Numbers to text and back, whatever the locale.
#include <algorithm>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdio>

#include "core/scalar.h"
#include "loops/elementwise.h"
#include "ops/defs/number_text.h"

namespace ef {
namespace {

// One of printf's conversions: `flag` is one of " +-0#", or none.
struct Conversion {
  char flag, notation;
  int64_t width;
  int precision;

  void pad(std::string& text, size_t start, bool is_number) const {
    int64_t missing = width - static_cast<int64_t>(text.size() - start);
    if (missing <= 0) return;
    if (flag == '0' && is_number) {
      text.insert(start + (text[start] == '-'), missing, '0');
    } else {
      text.insert(flag == '-' ? text.size() : start, missing, ' ');
    }
  }

  // A float32 times a power of ten up to 10^12 is exact as a double, so rounding that gives its digits.
  bool append_short_fixed(std::string& text, double value) const {
    constexpr double kPowers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    if (notation != 'f' || precision == 0 || precision >= std::ssize(kPowers)) return false;
    double scaled = std::abs(value) * kPowers[precision];
    if (!(scaled < 0x1p63) || static_cast<float>(value) != value) return false;
    char digits[24], *first = std::end(digits);
    auto rest = static_cast<uint64_t>(std::llrint(scaled));
    for (int place = 0; place <= precision || rest > 0; ++place, rest /= 10) {
      if (place == precision) *--first = '.';
      *--first = static_cast<char>('0' + rest % 10);
    }
    if (std::signbit(value)) *--first = '-';
    text.append(first, std::end(digits) - first);
    return true;
  }

  void append_digits(std::string& text, double value) const {
    if (append_short_fixed(text, value)) return;
    constexpr int64_t kMostWholeDigits = 320;
    SmallVector<char, 400> digits(kMostWholeDigits + precision);
    char *begin = digits.data(), *end = begin + digits.size();
    if (flag == '#') {  // which to_chars lacks
      const char conversion[] = {'%', '#', '.', '*', notation, 0};
      locale_t before = uselocale(plain_locale());
      end = begin + std::max(std::snprintf(begin, digits.size(), conversion, precision, value), 0);
      uselocale(before);
    } else {
      using enum std::chars_format;
      end = std::to_chars(begin, end, value,
                          notation == 'f'   ? fixed
                          : notation == 'e' ? scientific
                                            : general,
                          precision)
                .ptr;
    }
    text.append(begin, end);
  }

  template <class T>
  void append(std::string& text, const T& value) const {
    size_t start = text.size();
    if constexpr (std::is_same_v<T, bool>) {
      text = value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, std::string>) {
      text = value;
      pad(text, start, false);
    } else if constexpr (is_complex<T>) {
      append(text += '(', value.real());
      append(text += ',', value.imag());
      text += ')';
    } else {
      if (std::is_signed_v<T> && (flag == '+' || flag == ' ') && !std::signbit(value)) text += flag;
      if constexpr (std::is_integral_v<T>) {
        char digits[24];
        text.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
      } else {
        append_digits(text, value);
      }
      pad(text, start, std::isfinite(value));
    }
  }
};

struct AsString final : Op {
  AsString() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPlain | kString};
  Input input{this, "input", T};
  Output output{this, "output", DType::String};
  Attr<int64_t> precision{this, "precision", -1};
  Attr<bool> scientific{this, "scientific", false}, shortest{this, "shortest", false};
  Attr<int64_t> width{this, "width", -1};
  Attr<std::string> fill{this, "fill", ""};

  void contract(Contract& c) const override {
    if (!(kInexact | kString).has(c[T])) {
      if (c[scientific] || c[shortest]) invalid("scientific and shortest are for floats, but input is {}", c[T]);
      if (c[precision] >= 0) c.fail(precision, "is for floats, but input is {}", c[T]);
    }
    if (c[scientific] && c[shortest]) invalid("scientific and shortest cannot both be chosen");
    if (c[fill].size() > 1 || c[fill].find_first_not_of(" +-0#") != std::string::npos)
      c.fail(fill, "is '{}', but must be empty or one of ' ', '+', '-', '0' and '#'", excerpt(c[fill]));
    constexpr int64_t kMost = 1 << 30;
    for (const Attr<int64_t>* size : {&precision, &width}) {
      if (c[*size] > kMost) c.fail(*size, "is {}, but must be at most {}", c[*size], kMost);
    }
    c.set(output, c[input]);
  }

  void cpu(Call& k) const override {
    char notation = k[shortest] ? 'g' : k[scientific] ? 'e' : 'f';
    Conversion conversion{k[fill][0], notation, std::max<int64_t>(k[width], 0),
                          k[precision] < 0 ? 6 : static_cast<int>(k[precision])};
    int64_t length = std::max<int64_t>(conversion.width, conversion.precision) * (kComplex.has(k[T]) ? 2 : 1);
    check_room(k[input].size(), length);
    constexpr DTypeSet kNarrowInteger = kInteger - kInt64 - only(DType::UInt64);
    Tensor values = kNarrowInteger.has(k[T]) ? loops::cast(k[input], kSigned.has(k[T]) ? DType::Int64 : DType::UInt64)
                                             : loops::widen(k[input]);
    auto* texts = k.out(output).mutable_data<std::string>();
    dispatch<(kPlain | kString) - kNarrowInteger - kHalves>(values.dtype(), [&]<class Number>() {
      parallel_for(values.size(), 3 * kStringCost + length, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) conversion.append(texts[i], values.data<Number>()[i]);
      });
    });
  }
};
EF_OP(AsString);

struct StringToNumber final : Op {
  StringToNumber() : Op(kNoGradient) {}

  static constexpr DTypeSet kTypes = (kFloat - kHalves) | kIndex | kWideUnsigned;
  TypeAttr out_type{this, "out_type", kTypes, DType::Float32};
  Input string_tensor{this, "string_tensor", DType::String};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override { c.set(output, c[string_tensor]); }
  void cpu(Call& k) const override {
    dispatch<kTypes>(k[out_type], [&]<class T>() {
      for_each_string(k[string_tensor], 0,
                      [numbers = k.out(output).mutable_data<T>()](std::string_view text, int64_t i) {
                        if (!parse_number(text, numbers[i]))
                          invalid("could not correctly convert string: {}", excerpt(text));
                      });
    });
  }
};
EF_OP(StringToNumber);

}  // namespace
}  // namespace ef
