#include "io/example.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"

namespace ef::io {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr uint64_t tag_of(int field, WireType type) { return field << 3 | type; }

[[noreturn, gnu::cold]] void malformed() { invalid("Could not parse example input: it is not a serialized Example"); }

// The fields of a message, in order.
class Fields {
 public:
  explicit Fields(std::string_view message) : at_(message.data()), end_(at_ + message.size()) {}

  [[gnu::always_inline]] bool next() {
    if (at_ == end_) return false;
    tag = varint();
    if (tag < tag_of(1, kVarint)) malformed();
    uint64_t length = (tag & 7) == kDelimited ? varint() : undelimited_length(*this);
    if (length > static_cast<uint64_t>(end_ - at_)) malformed();
    bytes = {at_, length};
    at_ += length;
    return true;
  }

  uint64_t tag = 0;
  std::string_view bytes;

 private:
  [[gnu::always_inline]] uint64_t varint() {
    if (at_ != end_ && static_cast<uint8_t>(*at_) < 0x80) [[likely]]
      return *at_++;
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      auto byte = static_cast<uint8_t>(*at_++);
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    malformed();
  }

  // It takes a copy, so that the caller's fields can stay in registers.
  [[gnu::noinline]] static uint64_t undelimited_length(Fields ahead) {
    if ((ahead.tag & 7) == kFixed32) return 4;
    if ((ahead.tag & 7) == kFixed64) return 8;
    if ((ahead.tag & 7) != kVarint) malformed();
    const char* start = ahead.at_;
    ahead.varint();
    return ahead.at_ - start;
  }

  const char *at_, *end_;
};

// Numbers may come packed or one to a field. Either way, the field's bytes are a run of them.
template <class Visit>
void for_each_run(std::string_view list, DType dtype, const Visit& visit) {
  WireType single = dtype == DType::Float32 ? kFixed32 : dtype == DType::Int64 ? kVarint : kDelimited;
  for (Fields fields(list); fields.next();) {
    if (fields.tag == tag_of(1, kDelimited) || fields.tag == tag_of(1, single)) visit(fields.bytes);
  }
}

bool ends_varint(char byte) { return static_cast<uint8_t>(byte) < 0x80; }

int64_t count_in(std::string_view run, DType dtype) {
  if (dtype == DType::String) return 1;
  if (dtype == DType::Float32) {
    if (run.size() % sizeof(float) != 0) malformed();
    return std::ssize(run) / 4;
  }
  if (!run.empty() && !ends_varint(run.back())) malformed();
  return std::ranges::count_if(run, [](char byte) { return ends_varint(byte); });
}

// The run is known to end with a whole number.
int64_t* decode_varints(std::string_view run, int64_t* to) {
  for (const char *at = run.data(), *end = at + run.size(); at != end; ++at) {
    uint64_t value = *at & 0x7F;
    for (int shift = 7; !ends_varint(*at); shift += 7) {
      if (shift > 63) malformed();
      value |= static_cast<uint64_t>(*++at & 0x7F) << shift;
    }
    *to++ = static_cast<int64_t>(value);
  }
  return to;
}

}  // namespace

void for_each_entry(std::string_view example, FeatureMap map,
                    FunctionRef<void(std::string_view key, std::string_view value)> visit) {
  if (example.size() > INT32_MAX) malformed();
  for (Fields maps(example); maps.next();) {
    if (maps.tag != tag_of(static_cast<int>(map), kDelimited)) continue;
    for (Fields entries(maps.bytes); entries.next();) {
      if (entries.tag != tag_of(1, kDelimited)) malformed();
      std::string_view key, value;
      for (Fields parts(entries.bytes); parts.next();) {
        if (parts.tag != tag_of(1, kDelimited) && parts.tag != tag_of(2, kDelimited)) malformed();
        (parts.tag == tag_of(1, kDelimited) ? key : value) = parts.bytes;
      }
      visit(key, value);
    }
  }
}

void for_each_feature(std::string_view feature_list, FunctionRef<void(std::string_view feature)> visit) {
  for (Fields fields(feature_list); fields.next(); visit(fields.bytes)) {
    if (fields.tag != tag_of(1, kDelimited)) malformed();
  }
}

FeatureValues::FeatureValues(std::string_view feature) {
  for (Fields kinds(feature); kinds.next(); list_ = kinds.bytes) {
    dtype_ = kinds.tag == tag_of(1, kDelimited)   ? DType::String
             : kinds.tag == tag_of(2, kDelimited) ? DType::Float32
             : kinds.tag == tag_of(3, kDelimited) ? DType::Int64
                                                  : DType::Invalid;
    if (dtype_ == DType::Invalid) malformed();
  }
  for_each_run(list_, dtype_, [&](std::string_view run) { count_ += static_cast<int32_t>(count_in(run, dtype_)); });
}

void FeatureValues::decode(void* to) const {
  for_each_run(list_, dtype_, [&](std::string_view run) {
    if (dtype_ == DType::Int64) {
      to = decode_varints(run, static_cast<int64_t*>(to));
    } else if (dtype_ == DType::Float32) {
      to = static_cast<char*>(std::memcpy(to, run.data(), run.size())) + run.size();
    } else {
      to = &static_cast<std::string*>(to)->assign(run) + 1;
    }
  });
}

}  // namespace ef::io
