// The encodings that text is read in.
#pragma once

#include "ops/defs/text.h"
#include "ops/defs/utf8.h"

namespace ef {

struct Charset {
  enum Form { kUtf8, kAscii, kLatin1, kUtf16, kUtf32 };

  // Only the letters and digits of a name count, in either case.
  static Charset named(std::string_view given) {
    std::string name;
    for (char letter : given) {
      if (letter != '-' && letter != '_' && letter != ' ') name += static_cast<char>(letter | 0x20);
    }
    if (name == "utf8") return {kUtf8};
    if (name == "ascii" || name == "usascii") return {kAscii};
    if (name == "latin1" || name == "iso88591") return {kLatin1};
    if (name == "utf16be" || name == "utf16le") return {kUtf16, name.ends_with("be")};
    if (name == "utf32be" || name == "utf32le") return {kUtf32, name.ends_with("be")};
    fail(Code::Unimplemented, "evenflow lacks input_encoding '{}'", excerpt(given));
  }

  // Removes a character, or what is malformed, from the front of `text`, which is not empty.
  int32_t take(std::string_view& text) const {
    if (form == kUtf8) return take_character(text);
    int32_t code = take_unit(text);
    if (form == kAscii && code > 0x7F) return kMalformed;
    if (form == kUtf16 && code >= 0xD800 && code < 0xDC00) {
      std::string_view rest = text;
      int32_t low = take_unit(rest);
      bool paired = low >= 0xDC00 && low < 0xE000;
      if (paired || low == kMalformed) text = rest;
      if (paired) return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    return utf8proc_codepoint_valid(code) ? code : kMalformed;
  }

  Form form;
  bool big_endian = false;

 private:
  int32_t take_unit(std::string_view& text) const {
    size_t width = form == kUtf32 ? 4 : form == kUtf16 ? 2 : 1;
    std::string_view bytes = text.substr(0, width);
    text.remove_prefix(bytes.size());
    if (bytes.size() < width) return kMalformed;
    uint32_t unit = 0;
    for (size_t i = 0; i < width; ++i) unit = unit << 8 | static_cast<uint8_t>(bytes[big_endian ? i : width - 1 - i]);
    return static_cast<int32_t>(unit);
  }
};

}  // namespace ef
