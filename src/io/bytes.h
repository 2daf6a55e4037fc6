// The small encodings that TensorFlow's files share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ef::io {

class Crc32c {
 public:
  Crc32c& add(const void* data, int64_t bytes);
  // Files store a checksum rotated and offset, so that one over data that holds checksums stays strong.
  uint32_t masked() const;

 private:
  uint32_t state_ = ~0u;
};

void append_varint(std::string& bytes, uint64_t value);
void append_fixed32(std::string& bytes, uint32_t value);

// Reads from the front of some bytes. Running past their end raises DataLoss, naming `source`.
class Cursor {
 public:
  Cursor(std::string_view bytes, std::string_view source) : rest(bytes), source_(source) {}

  std::string_view take(uint64_t bytes);
  uint64_t varint();
  uint32_t fixed32();
  [[noreturn]] void corrupt(std::string_view cause) const;

  std::string_view rest;

 private:
  std::string_view source_;
};

}  // namespace ef::io
