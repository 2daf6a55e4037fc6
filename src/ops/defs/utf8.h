// Reading and writing UTF-8.
#pragma once

#include <utf8proc.h>

#include <string>
#include <string_view>

namespace ef {

inline constexpr int32_t kMalformed = -1, kReplacementCharacter = 0xFFFD;

inline bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// Removes a character from the front of `text`, which is not empty. What is malformed goes as Unicode recommends: the
// longest run that could have begun a character, or else one byte.
inline int32_t take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  int32_t code = bytes[0];
  auto length = code < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &code);
  if (length < 0) {
    code = kMalformed;
    uint8_t completed[] = {bytes[0], 0x80, 0x80, 0x80};
    for (length = 1; length < 3 && length < std::ssize(text); ++length) {
      completed[length] = bytes[length];
      if (int32_t unused = 0; utf8proc_iterate(completed, 4, &unused) <= length) break;
    }
  }
  text.remove_prefix(length);
  return code;
}

inline void append_character(std::string& text, int32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(code, bytes));
}

}  // namespace ef
