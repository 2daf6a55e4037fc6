#include "io/bytes.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.h"

namespace ef::io {

Crc32c& Crc32c::add(const void* data, int64_t bytes) {
  constexpr int64_t kPiece = 1 << 30;  // the library takes an int
  auto* start = static_cast<unsigned char*>(const_cast<void*>(data));
  for (int64_t done = 0; done < bytes; done += kPiece) {
    state_ = crc32_iscsi(start + done, static_cast<int>(std::min(kPiece, bytes - done)), state_);
  }
  return *this;
}

uint32_t Crc32c::masked() const { return std::rotr(~state_, 15) + 0xA282EAD8; }

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void append_fixed32(std::string& bytes, uint32_t value) { bytes.append(reinterpret_cast<const char*>(&value), 4); }

std::string_view Cursor::take(uint64_t bytes) {
  if (bytes > rest.size()) corrupt("a record runs past its end");
  std::string_view taken = rest.substr(0, bytes);
  rest.remove_prefix(bytes);
  return taken;
}

uint64_t Cursor::varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    auto byte = static_cast<uint8_t>(take(1)[0]);
    value |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) return value;
  }
  corrupt("a number is too long");
}

uint32_t Cursor::fixed32() {
  uint32_t value = 0;
  std::memcpy(&value, take(4).data(), 4);
  return value;
}

void Cursor::corrupt(std::string_view cause) const { fail(Code::DataLoss, "{} is corrupt: {}", source_, cause); }

}  // namespace ef::io
