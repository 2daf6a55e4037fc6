#include "loops/row_map.h"

#include <farmhash.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "core/host.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/hash.h"

namespace ef::loops {
namespace {

constexpr int64_t kBatch = 256, kProbeCost = 16;

// Unknown to whoever chose the keys, so that they cannot all want the same slot.
uint64_t secret() {
  static const uint64_t bits = [] {
    std::random_device entropy;
    return std::uniform_int_distribution<uint64_t>()(entropy);
  }();
  return bits;
}

// A short string as two words, which hold its bytes and its length. Most vocabulary needs no loop over bytes.
struct ShortText {
  static constexpr size_t kLongest = 15;  // even an empty string has a buffer for this many, and a terminator

  explicit ShortText(const std::string& text) {
    static constexpr uint64_t kOnesThenZeros[] = {~uint64_t{0}, ~uint64_t{0}, 0, 0};
    uint64_t masks[2];
    std::memcpy(masks, reinterpret_cast<const char*>(kOnesThenZeros + 2) - text.size(), sizeof masks);
    std::memcpy(words, text.data(), sizeof words);
    words[0] &= masks[0];
    words[1] = (words[1] & masks[1]) | uint64_t{text.size()} << 56;
  }
  bool operator==(const ShortText&) const = default;

  uint64_t words[2];
};

uint64_t text_word(const std::string& text, uint64_t seed) {
  if (text.size() > ShortText::kLongest) return NAMESPACE_FOR_HASH_FUNCTIONS::Fingerprint64(text);
  ShortText packed(text);
  return mix(seed + packed.words[0]) + packed.words[1];
}

bool same_text(const std::string& a, const std::string& b) {
  return std::max(a.size(), b.size()) > ShortText::kLongest ? a == b : ShortText(a) == ShortText(b);
}

// Strings are taken from `from`, so that this cannot fail.
void move_row(const Tensor& to, int64_t i, const Tensor& from, int64_t j, int64_t width) {
  if (to.dtype() == DType::String) {
    std::string* first = from.mutable_data<std::string>() + j * width;
    std::swap_ranges(first, first + width, to.mutable_data<std::string>() + i * width);
  } else {
    int64_t bytes = width * size_of(to.dtype());
    std::memcpy(to.mutable_data() + i * bytes, from.data() + j * bytes, bytes);
  }
}

Tensor movable(const Tensor& rows) { return rows.dtype() == DType::String ? rows.copy() : rows; }

template <class Word>
void collect_words(char* to, std::span<const char* const> sources) {
  for (const char* source : sources) std::memcpy(to, source, sizeof(Word)), to += sizeof(Word);
}

void collect_rows(DType dtype, char* to, std::span<const char* const> sources, int64_t width) {
  int64_t bytes = width * size_of(dtype);
  if (bytes == 4) return collect_words<uint32_t>(to, sources);
  if (bytes == 8) return collect_words<uint64_t>(to, sources);
  for (const char* source : sources) copy_elements(dtype, to, source, width), to += bytes;
}

}  // namespace

bool same_row(const Tensor& a, int64_t i, const Tensor& b, int64_t j, int64_t width) {
  if (a.dtype() == DType::String) {
    const std::string* first = a.data<std::string>() + i * width;
    return std::equal(first, first + width, b.data<std::string>() + j * width, same_text);
  }
  int64_t bytes = width * size_of(a.dtype());
  if (bytes == 8) return a.data<uint64_t>()[i] == b.data<uint64_t>()[j];
  return std::memcmp(a.data() + i * bytes, b.data() + j * bytes, bytes) == 0;
}

RowMap::RowMap(DType key_dtype, int64_t key_width, DType value_dtype, int64_t value_width)
    : key_width_(key_width),
      value_width_(value_width),
      exact_hashes_(key_dtype != DType::String && key_width == 1),
      keys_(Tensor::empty(key_dtype, {0, key_width})),
      values_(Tensor::empty(value_dtype, {0, value_width})) {
  reserve(0);
}

Tensor RowMap::first_rows(const Tensor& rows, int64_t capacity) const {
  Tensor copy = Tensor::empty(rows.dtype(), rows.dims().with(0, capacity));
  copy_elements(rows.dtype(), copy.mutable_data(), rows.data(), size_ * rows.dims()[1]);
  return copy;
}

void RowMap::reserve(int64_t entries) {
  if (slots_ && entries <= keys_.dims()[0]) return;
  int64_t capacity = std::max(entries, 2 * size_);
  int bits = std::bit_width(static_cast<uint64_t>(2 * capacity) | 3);  // so that over half of the slots stay free
  Tensor keys = first_rows(keys_, capacity), values = first_rows(values_, capacity);
  Tensor memory = Tensor::zeros(DType::Int64, {int64_t{1} << bits, 2});
  Slot* slots = memory.mutable_data<Slot>();
  for (int64_t i = 0, count = slots_ ? slots_.size() / 2 : 0; i < count; ++i) {
    const Slot& slot = slots_.data<Slot>()[i];
    if (slot.ordinal == 0) continue;
    uint64_t place = slot.hash >> (64 - bits);
    while (slots[place].ordinal != 0) place = (place + 1) & (~uint64_t{0} >> (64 - bits));
    slots[place] = slot;
  }
  keys_ = std::move(keys);
  values_ = std::move(values);
  slots_ = std::move(memory);
  shift_ = 64 - bits;
}

void RowMap::hash_rows(uint64_t* hashes, const Tensor& keys, int64_t first, int64_t count) const {
  auto fold = [&, width = key_width_, seed = secret()](const auto* elements, auto word_of) {
    elements += first * width;
    for (int64_t i = 0; i < count; ++i) {
      uint64_t hash = mix(seed + word_of(*elements++));
      for (int64_t j = 1; j < width; ++j) hash = mix(hash + word_of(*elements++));
      hashes[i] = hash;
    }
  };
  if (keys.dtype() == DType::Int32) return fold(keys.data<uint32_t>(), std::identity());
  if (keys.dtype() == DType::Int64) return fold(keys.data<uint64_t>(), std::identity());
  fold(keys.data<std::string>(), [seed = secret()](const std::string& text) { return text_word(text, seed); });
}

inline RowMap::Slot& RowMap::slot_for(uint64_t hash, const Tensor& keys, int64_t row) const {
  Slot* slots = slots_.mutable_data<Slot>();
  for (uint64_t place = hash >> shift_;; place = (place + 1) & (~uint64_t{0} >> shift_)) {
    Slot& slot = slots[place];
    if (slot.ordinal == 0) return slot;
    if (slot.hash == hash && (exact_hashes_ || same_row(keys_, slot.ordinal - 1, keys, row, key_width_))) return slot;
  }
}

// Works a batch at a time, so that the cache misses of a large map overlap.
template <class Visit>
void RowMap::for_each_slot(const Tensor& keys, const Visit& visit) {
  direct_ = {};
  int64_t rows = keys.size() / key_width_;
  if (rows * kProbeCost > kWorthSharing) before_long_work();
  for (int64_t first = 0; first < rows; first += kBatch) {
    uint64_t hashes[kBatch];
    int64_t count = std::min(kBatch, rows - first);
    hash_rows(hashes, keys, first, count);
    for (int64_t i = 0; i < count; ++i) __builtin_prefetch(slots_.data<Slot>() + (hashes[i] >> shift_));
    for (int64_t i = 0; i < count; ++i) visit(slot_for(hashes[i], keys, first + i), hashes[i], first + i);
  }
}

// Every key takes one step, and then those that must take another do, so that no branch depends on a key.
void RowMap::find_ordinals(int64_t* ordinals, const Tensor& keys, int64_t first, int64_t count) const {
  const Slot* slots = slots_.data<Slot>();
  const int shift = shift_;
  uint64_t hashes[kBatch], mask = ~uint64_t{0} >> shift;
  uint16_t pending[kBatch];
  hash_rows(hashes, keys, first, count);
  for (int64_t i = 0; i < count; ++i) __builtin_prefetch(slots + (hashes[i] >> shift));
  std::iota(pending, pending + count, 0);
  for (int64_t step = 0, left = count; left > 0; ++step) {
    bool goes_on[kBatch];
    for (int64_t j = 0; j < left; ++j) {
      uint16_t i = pending[j];
      Slot slot = slots[((hashes[i] >> shift) + step) & mask];
      ordinals[i] = slot.ordinal;
      goes_on[j] = (slot.ordinal != 0) & (slot.hash != hashes[i]);
    }
    for (int64_t j = 0, size = std::exchange(left, 0); j < size; left += goes_on[j++]) pending[left] = pending[j];
  }
  if (exact_hashes_) return;
  const char* held = keys_.data();
  for (int64_t i = 0, bytes = key_width_ * size_of(keys_.dtype()); i < count; ++i)
    __builtin_prefetch(held + std::max<int64_t>(ordinals[i] - 1, 0) * bytes);
  int64_t candidates = 0;
  for (int64_t i = 0; i < count; candidates += ordinals[i++] != 0) pending[candidates] = static_cast<uint16_t>(i);
  for (uint16_t i : std::span(pending, candidates)) {
    if (!same_row(keys_, ordinals[i] - 1, keys, first + i, key_width_))
      ordinals[i] = slot_for(hashes[i], keys, first + i).ordinal;
  }
}

void RowMap::index_directly() {
  if (!exact_hashes_ || size_ == 0 || size_ > INT32_MAX) return;
  Tensor wide = cast(keys(), DType::Int64);
  std::span all(wide.data<int64_t>(), size_);
  auto [least, most] = std::ranges::minmax(all);
  auto span = static_cast<uint64_t>(most - least);
  if (span > static_cast<uint64_t>(8 * size_)) return;  // the slots take as much room
  direct_ = Tensor::zeros(DType::Int32, {static_cast<int64_t>(span) + 2});
  least_key_ = least;
  for (int32_t ordinal = 0; int64_t key : all) direct_.mutable_data<int32_t>()[key - least] = ++ordinal;
}

void RowMap::read_ordinals(int64_t* ordinals, const Tensor& keys, int64_t first, int64_t count) const {
  auto read = [=, direct = direct_.data<int32_t>(), least = least_key_, beyond = direct_.size() - 1](const auto* key) {
    for (int64_t i = 0; i < count; ++i) ordinals[i] = direct[std::min<uint64_t>(key[first + i] - least, beyond)];
  };
  keys.dtype() == DType::Int32 ? read(keys.data<int32_t>()) : read(keys.data<int64_t>());
}

void RowMap::find(const Tensor& found, const Tensor& keys, const Tensor& defaults) const {
  int64_t bytes = value_width_ * size_of(found.dtype()), default_step = defaults.size() > value_width_ ? bytes : 0;
  int64_t cost = kProbeCost * (exact_hashes_ ? 1 : 3 * key_width_) + bytes / 4;
  parallel_for(keys.size() / key_width_, cost, [&, bytes, default_step](int64_t begin, int64_t end) {
    const char *sources[kBatch], *bases[] = {defaults.data(), values_.data()};
    int64_t ordinals[kBatch];
    for (int64_t first = begin; first < end; first += kBatch) {
      int64_t count = std::min(kBatch, end - first);
      direct_ ? read_ordinals(ordinals, keys, first, count) : find_ordinals(ordinals, keys, first, count);
      for (int64_t i = 0; i < count; ++i) {
        int64_t offsets[] = {(first + i) * default_step, (ordinals[i] - 1) * bytes};
        sources[i] = bases[ordinals[i] != 0] + offsets[ordinals[i] != 0];
        __builtin_prefetch(sources[i]);
      }
      collect_rows(found.dtype(), found.mutable_data() + first * bytes, {sources, size_t(count)}, value_width_);
    }
  });
}

void RowMap::insert(const Tensor& keys, const Tensor& values) {
  Tensor new_keys = movable(keys), new_values = movable(values);
  reserve(size_ + keys.size() / key_width_);
  for_each_slot(keys, [&](Slot& slot, uint64_t hash, int64_t row) {
    if (slot.ordinal == 0) {
      move_row(keys_, size_, new_keys, row, key_width_);
      slot = {hash, ++size_};
    }
    move_row(values_, slot.ordinal - 1, new_values, row, value_width_);
  });
}

// Later slots of the same run move back, if that takes them no further than their homes.
void RowMap::release(Slot& slot) {
  Slot* slots = slots_.mutable_data<Slot>();
  uint64_t mask = ~uint64_t{0} >> shift_, hole = &slot - slots;
  for (uint64_t place = (hole + 1) & mask; slots[place].ordinal != 0; place = (place + 1) & mask) {
    uint64_t home = slots[place].hash >> shift_;
    if (((place - home) & mask) >= ((place - hole) & mask)) slots[std::exchange(hole, place)] = slots[place];
  }
  slots[hole] = {};
}

void RowMap::remove(const Tensor& keys) {
  for_each_slot(keys, [&](Slot& slot, uint64_t, int64_t) {
    if (slot.ordinal == 0) return;
    // The last entry takes the freed row.
    if (int64_t row = slot.ordinal - 1, last = size_ - 1; row != last) {
      uint64_t hash = 0;
      hash_rows(&hash, keys_, last, 1);
      slot_for(hash, keys_, last).ordinal = slot.ordinal;
      move_row(keys_, row, keys_, last, key_width_);
      move_row(values_, row, values_, last, value_width_);
    }
    --size_;
    release(slot);
  });
}

}  // namespace ef::loops
