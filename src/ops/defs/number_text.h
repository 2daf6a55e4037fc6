// Reading numbers, whatever the locale.
#pragma once

#include <charconv>
#include <clocale>
#include <cstdlib>

#include "ops/defs/text.h"

namespace ef {

inline locale_t plain_locale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

// False unless all of `text` is a number. A float too large or too small becomes an infinity or zero.
template <class T>
bool parse_number(std::string_view text, T& value) {
  text = stripped(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return true;
  if constexpr (std::is_floating_point_v<T>) {
    if (error == std::errc::invalid_argument) return false;
    // It may be hexadecimal or out of range, both of which the C library reads.
    std::string terminated(text);
    char* stop = nullptr;
    value = static_cast<T>(sizeof(T) == 4 ? strtof_l(terminated.c_str(), &stop, plain_locale())
                                          : strtod_l(terminated.c_str(), &stop, plain_locale()));
    return stop == terminated.data() + terminated.size();
  }
  return false;
}

}  // namespace ef
