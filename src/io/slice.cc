#include "io/slice.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/error.h"

namespace ef::io {
namespace {

// A number that sorts as bytes: a one bit for each byte that it takes, and then its two's complement.
void append_ordered(std::string& key, int64_t value) {
  int bytes = static_cast<int>(std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value))) / 7 + 1;
  auto encoded = static_cast<__int128>(value) ^ ((__int128{1} << bytes) - 1) << (7 * bytes);
  while (bytes-- > 0) key += static_cast<char>(encoded >> (8 * bytes));
}

}  // namespace

std::optional<Slice> Slice::parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::string_view rest = text;
  auto skip = [&](char wanted) {
    bool found = rest.starts_with(wanted);
    rest.remove_prefix(found);
    return found;
  };
  bool valid = true;
  auto number = [&] {
    int64_t value = 0;
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    valid &= error == std::errc() && value >= 0;
    rest = {end, rest.end()};
    return value;
  };
  Slice slice;
  for (auto axes = std::min(std::ranges::count(text, ' '), kMaxRank); axes > 0; --axes) {
    slice.whole.push_back(number());
    valid &= skip(' ');
  }
  for (int64_t axis = 0; axis < slice.whole.size(); ++axis) {
    valid &= axis == 0 || skip(':');
    bool whole_axis = skip('-');
    slice.starts.push_back(whole_axis ? 0 : number());
    valid &= whole_axis || skip(',');
    slice.lengths.push_back(whole_axis ? kWholeAxis : number());
  }
  if (!valid || !rest.empty() || !slice.fits()) {
    invalid("'{}' is not a shape and a slice within it, such as '4 6 0,2:-'", text);
  }
  return slice;
}

bool Slice::fits() const {
  if (starts.size() != whole.size()) return false;
  Dims sizes = dims();
  for (int64_t axis = 0; axis < whole.size(); ++axis) {
    if (starts[axis] < 0 || sizes[axis] < 0 || sizes[axis] > whole[axis] - starts[axis]) return false;
  }
  return true;
}

Dims Slice::dims() const {
  Dims sizes = lengths;
  for (int64_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == kWholeAxis) sizes[axis] = whole[axis];
  }
  return sizes;
}

Slice Slice::common(const Slice& other) const {
  Slice both{whole};
  Dims ours = dims(), theirs = other.dims();
  for (int64_t axis = 0; axis < whole.size(); ++axis) {
    int64_t start = std::max(starts[axis], other.starts[axis]);
    int64_t end = std::min(starts[axis] + ours[axis], other.starts[axis] + theirs[axis]);
    both.starts.push_back(start);
    both.lengths.push_back(std::max<int64_t>(end - start, 0));
  }
  return both;
}

std::string Slice::key(std::string_view name) const {
  std::string key(1, '\0');  // sorts before every tensor's name
  for (char byte : name) {
    key += byte;
    if (byte == '\0' || byte == '\xFF') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1', static_cast<char>(!whole.empty())};
  if (!whole.empty()) key += static_cast<char>(whole.size());
  for (int64_t axis = 0; axis < whole.size(); ++axis) {
    append_ordered(key, starts[axis]);
    append_ordered(key, lengths[axis]);
  }
  return key;
}

}  // namespace ef::io
