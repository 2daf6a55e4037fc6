#include "loops/sort.h"

#include <algorithm>

#include "core/host.h"
#include "core/thread_pool.h"
#include "loops/order.h"

namespace ef::loops {
namespace {

// An entry is an inverted key above a 32-bit position. So no two are equal, and the least entry is the first of the
// largest values.
template <class Key>
using EntryOf = std::conditional_t<sizeof(Key) == 4, uint64_t, unsigned __int128>;

// The two steps that depend on the dtype.
template <class Key>
struct Typed {
  void (*make_keys)(Key* keys, const void* row, int64_t begin, int64_t count);
  void (*take)(void* values, const void* row, const EntryOf<Key>* entries, int64_t count);
};

template <class T>
constexpr Typed<KeyOf<T>> kTyped{[](KeyOf<T>* __restrict keys, const void* row, int64_t begin, int64_t count) {
                                   for (int64_t i = 0; i < count; ++i)
                                     keys[i] = ~key_of(static_cast<const T*>(row)[begin + i]);
                                 },
                                 [](void* values, const void* row, const EntryOf<KeyOf<T>>* entries, int64_t count) {
                                   for (int64_t i = 0; i < count; ++i) {
                                     static_cast<T*>(values)[i] =
                                         static_cast<const T*>(row)[static_cast<uint32_t>(entries[i])];
                                   }
                                 }};

// The entry with `n` less than it; the rest are shuffled. Partitioning has no branch to mispredict.
template <class Entry>
Entry nth_entry(Entry* entries, int64_t count, int64_t n) {
  for (int rounds = 2 * std::bit_width(static_cast<uint64_t>(count)); count > 2 && rounds > 0; --rounds) {
    Entry a = entries[count / 4], b = entries[count / 2], c = entries[count - 1 - count / 4];
    Entry pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    int64_t less = 0;
    for (int64_t i = 0; i < count; ++i) {
      Entry entry = std::exchange(entries[i], entries[less]);
      entries[less] = entry;
      less += entry < pivot;
    }
    if (n == less) return pivot;
    n < less ? count = less : (entries += less, count -= less, n -= less);
  }
  std::nth_element(entries, entries + n, entries + count);
  return entries[n];
}

// Sorts entries that are in order of position, a byte of the key at a time. Gives the array that holds the result.
template <class Key, class Entry>
Entry* radix_sort(Entry* entries, Entry* spare, int64_t count) {
  auto digit = [](const Entry& entry, int place) {
    return static_cast<uint8_t>(static_cast<Key>(entry >> 32) >> 8 * place);
  };
  constexpr int kPlaces = sizeof(Key);
  uint32_t counts[kPlaces][256] = {};
  for (int64_t i = 0; i < count; ++i) {
    Entry entry = entries[i];
    for (int place = 0; place < kPlaces; ++place) ++counts[place][digit(entry, place)];
  }
  for (int place = 0; place < kPlaces; ++place) {
    uint32_t* next = counts[place];
    if (next[digit(entries[0], place)] == count) continue;
    for (uint32_t value = 0, total = 0; value < 256; ++value) total += std::exchange(next[value], total);
    for (int64_t i = 0; i < count; ++i) {
      Entry entry = entries[i];
      spare[next[digit(entry, place)]++] = entry;
    }
    std::swap(entries, spare);
    if (count > kWorthSharing) check_interrupt();
  }
  return entries;
}

// Ranks one row after another, in the same working memory.
template <class Key>
class Ranker {
 public:
  using Entry = EntryOf<Key>;

  Ranker(Typed<Key> typed, int64_t length, int64_t k)
      : typed_(typed),
        length_(length),
        k_(k),
        room_(std::min(length, 2 * k + kBlock) + 1),
        memory_(Tensor::empty(DType::UInt8, {2, room_, sizeof(Entry)})),
        entries_(memory_.mutable_data<Entry>()),
        spare_(entries_ + room_) {}

  // The k least entries, in order.
  const Entry* top(const void* row) {
    if (k_ <= kMostInserted) return insert_each(row);
    int64_t count = 0;
    Key bound = 0;
    for_each_chunk(row, [&](const Key* keys, int64_t start, int64_t size) {
      bool bounded = count < start;
      if (bounded && !any_below(keys, size, bound)) return;
      for (int64_t i = 0; i < size; ++i) {
        entries_[count] = entry_of(keys[i], start + i);
        count += !bounded | (keys[i] < bound);
      }
      if (count > 2 * k_) bound = keep_k(std::exchange(count, k_));
    });
    if (count > k_ + k_ / 4) keep_k(std::exchange(count, k_));
    if (count >= 12 * int64_t{sizeof(Key)}) return radix_sort<Key>(entries_, spare_, count);
    std::sort(entries_, entries_ + count);
    return entries_;
  }

  // Needs k to be the length.
  Entry nth(const void* row, int64_t n) {
    for_each_chunk(row, [&](const Key* keys, int64_t start, int64_t size) {
      for (int64_t i = 0; i < size; ++i) entries_[start + i] = entry_of(keys[i], start + i);
    });
    return nth_entry(entries_, length_, n);
  }

 private:
  static constexpr int64_t kBlock = 256, kChunk = 32, kMostInserted = 32;

  static Entry entry_of(Key key, int64_t position) { return Entry{key} << 32 | static_cast<uint32_t>(position); }

  // Soon few keys are candidates, and this passes over the others a vector at a time.
  static bool any_below(const Key* keys, int64_t size, Key bound) {
    if (size < kChunk) return true;
    Key found = 0;
#pragma GCC unroll 1
    for (int64_t i = 0; i < kChunk; ++i) found |= -static_cast<Key>(keys[i] < bound);
    return found != 0;
  }

  template <class Visit>
  void for_each_chunk(const void* row, Visit visit) const {
    Key keys[kBlock];
    for (int64_t start = 0; start < length_; start += kBlock) {
      int64_t size = std::min(kBlock, length_ - start);
      typed_.make_keys(keys, row, start, size);
      for (int64_t i = 0; i < size; i += kChunk) visit(keys + i, start + i, std::min(kChunk, size - i));
    }
  }

  const Entry* insert_each(const void* row) {
    Entry* best = entries_;
    const int64_t k = k_;
    Key bound = 0;
    for_each_chunk(row, [&](const Key* keys, int64_t start, int64_t size) {
      if (start >= k && !any_below(keys, size, bound)) return;
      for (int64_t i = 0; i < size; ++i) {
        if (start + i >= k && keys[i] >= bound) continue;
        Entry entry = entry_of(keys[i], start + i);
        int64_t last = std::min(start + i, k - 1), place = last;
        for (; place > 0 && best[place - 1] > entry; --place) best[place] = best[place - 1];
        best[place] = entry;
        bound = static_cast<Key>(best[last] >> 32);
      }
    });
    return best;
  }

  // Drops all but the k least of `count` entries, which stay in order of position. Gives the last key among them.
  Key keep_k(int64_t count) {
    Entry* entries = entries_;
    std::copy_n(entries, count, spare_);
    Entry last = nth_entry(spare_, count, k_ - 1);
    for (int64_t i = 0, kept = 0; i < count; ++i) {
      Entry entry = entries[kept] = entries[i];
      kept += entry <= last;
    }
    return static_cast<Key>(last >> 32);
  }

  Typed<Key> typed_;
  int64_t length_, k_, room_;
  Tensor memory_;
  Entry *entries_, *spare_;
};

template <class Key>
void top_k_rows(Typed<Key> typed, const Tensor& values, const Tensor& positions, const Tensor& input) {
  int64_t length = input.dims().back(), k = values.dims().back(), width = size_of(input.dtype());
  parallel_for(values.size() / k, 2 * length + 60 * k, [&](int64_t begin, int64_t end) {
    Ranker<Key> ranker(typed, length, k);
    for (int64_t row = begin; row < end; ++row) {
      const char* from = input.data() + row * length * width;
      const auto* entries = ranker.top(from);
      typed.take(values.mutable_data() + row * k * width, from, entries, k);
      std::transform(entries, entries + k, positions.mutable_data<uint32_t>() + row * k,
                     [](auto entry) { return static_cast<uint32_t>(entry); });
    }
  });
}

template <class Key>
void nth_of_rows(Typed<Key> typed, const Tensor& values, const Tensor& input, int64_t above) {
  int64_t length = input.dims().back(), width = size_of(input.dtype());
  parallel_for(values.size(), 20 * length, [&](int64_t begin, int64_t end) {
    Ranker<Key> ranker(typed, length, length);
    for (int64_t row = begin; row < end; ++row) {
      const char* from = input.data() + row * length * width;
      auto entry = ranker.nth(from, above);
      typed.take(values.mutable_data() + row * width, from, &entry, 1);
    }
  });
}

}  // namespace

void top_k(const Tensor& values, const Tensor& positions, const Tensor& input) {
  if (values.size() == 0) return;
  dispatch<kReal>(input.dtype(), [&]<class T>() { top_k_rows(kTyped<T>, values, positions, input); });
}

void nth_largest(const Tensor& values, const Tensor& input, int64_t above) {
  if (values.size() == 0) return;
  dispatch<kReal>(input.dtype(), [&]<class T>() { nth_of_rows(kTyped<T>, values, input, above); });
}

}  // namespace ef::loops
