#include "loops/count.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "core/host.h"
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/hash.h"
#include "loops/reduce.h"

namespace ef::loops {
namespace {

// An open-addressed table of the distinct items so far.
class DistinctItems {
 public:
  explicit DistinctItems(int64_t most)
      : firsts_(Tensor::empty(DType::Int64, {most})),
        most_bits_(std::bit_width(static_cast<uint64_t>(most + most / 2) | 1)) {
    resize(std::min(most_bits_, 12));
  }

  void prefetch(uint64_t hash) const { __builtin_prefetch(slots_ + (hash >> shift_)); }

  // `same(i, j)` is asked only about items with equal hashes.
  template <class Same>
  int64_t number_of(int64_t item, uint64_t hash, const Same& same) {
    uint64_t place = hash >> shift_;
    for (; slots_[place].ordinal > 0; place = (place + 1) & mask_) {
      int64_t number = slots_[place].ordinal - 1;
      if (slots_[place].hash == hash && same(firsts_.data<int64_t>()[number], item)) return number;
    }
    slots_[place] = {hash, count_ + 1};
    // It grows faster while nearly every item is new. At its largest, it has room for them all.
    if (int bits = 64 - shift_; count_ > static_cast<int64_t>(mask_ / 4) && bits < most_bits_) {
      resize(std::min(most_bits_, bits + (count_ > item - item / 16 ? 4 : 2)));
    }
    return add(item);
  }

  int64_t add(int64_t item) {
    firsts_.mutable_data<int64_t>()[count_] = item;
    return count_++;
  }

  Tensor firsts() const { return firsts_.view({count_}); }

 private:
  struct Slot {
    uint64_t hash;
    int64_t ordinal;  // the item's number plus one, or 0 if the slot is free
  };

  [[gnu::noinline]] void resize(int bits) {
    Tensor old = std::exchange(memory_, Tensor::zeros(DType::Int64, {int64_t{1} << bits, 2}));
    slots_ = memory_.mutable_data<Slot>();
    shift_ = 64 - bits;
    mask_ = (uint64_t{1} << bits) - 1;
    if (!old) return;
    for (const Slot& slot : std::span(old.data<Slot>(), old.size() / 2)) {
      if (slot.ordinal == 0) continue;
      uint64_t place = slot.hash >> shift_;
      while (slots_[place].ordinal > 0) place = (place + 1) & mask_;
      slots_[place] = slot;
    }
  }

  Tensor firsts_, memory_;
  Slot* slots_ = nullptr;
  int most_bits_, shift_ = 0;
  uint64_t mask_ = 0;
  int64_t count_ = 0;
};

// Items flagged as `loners` equal no other.
template <class Same>
Tensor number_items(const Tensor& numbers, const bool* loners, FunctionRef<void(uint64_t*, int64_t, int64_t)> hash_each,
                    const Same& same) {
  constexpr int64_t kBatch = 256, kAhead = 8;
  int64_t count = numbers.size();
  if (count > kWorthSharing) before_long_work();
  DistinctItems seen(count);
  for (int64_t start = 0; start < count; start += kBatch) {
    uint64_t hashes[kBatch];
    int64_t found[kBatch], size = std::min(kBatch, count - start);
    hash_each(hashes, start, size);
    for (int64_t i = 0; i < size; ++i) {
      seen.prefetch(hashes[std::min(i + kAhead, size - 1)]);
      found[i] = loners && loners[start + i] ? seen.add(start + i) : seen.number_of(start + i, hashes[i], same);
    }
    if (numbers.dtype() == DType::Int32) {
      std::copy_n(found, size, numbers.mutable_data<int32_t>() + start);
    } else {
      std::copy_n(found, size, numbers.mutable_data<int64_t>() + start);
    }
    if (start > 0) check_interrupt();
  }
  return seen.firsts();
}

template <class Word>
Tensor number_words(const Tensor& numbers, const bool* loners, const Word* words) {
  auto hash_each = [&](uint64_t* hashes, int64_t start, int64_t size) {
    std::transform(words + start, words + start + size, hashes, mix);
  };
  return number_items(numbers, loners, hash_each, [](int64_t, int64_t) { return true; });
}

// Each item is `each` consecutive pieces of text.
template <class Piece>
Tensor number_texts(const Tensor& numbers, const bool* loners, int64_t each, const Piece& piece) {
  auto hash_each = [&](uint64_t* hashes, int64_t start, int64_t size) {
    for (int64_t i = 0; i < size; ++i) {
      hashes[i] = 0;
      for (int64_t j = 0; j < each; ++j) {
        hashes[i] = mix(hashes[i] + std::hash<std::string_view>()(piece((start + i) * each + j)));
      }
    }
  };
  return number_items(numbers, loners, hash_each, [&](int64_t a, int64_t b) {
    int64_t j = 0;
    while (j < each && piece(a * each + j) == piece(b * each + j)) ++j;
    return j == each;
  });
}

template <class Total, class Value, class Weigh>
void add_to_bins(Total* totals, const Value* values, int64_t begin, int64_t end, int64_t bins, Weigh weigh) {
  for (int64_t i = begin; i < end; ++i) {
    if (static_cast<uint64_t>(values[i]) < static_cast<uint64_t>(bins)) totals[values[i]] += weigh(i);
  }
}

// Adds up what `count(totals, begin, end)` finds in parts of [0, size). Integers allow any cuts.
void count_in_parts(const Tensor& totals, int64_t size, FunctionRef<void(int64_t*, int64_t, int64_t)> count) {
  int64_t* sums = totals.mutable_data<int64_t>();
  int64_t part = std::max<int64_t>(8 * totals.size(), 1 << 14);
  if (size <= part) return count(sums, 0, size);
  std::mutex mutex;
  parallel_for(ceil_div(size, part), 4 * part, [&](int64_t begin, int64_t end) {
    Tensor own = Tensor::zeros(DType::Int64, totals.dims());
    count(own.mutable_data<int64_t>(), begin * part, std::min(end * part, size));
    std::lock_guard lock(mutex);
    std::transform(sums, sums + own.size(), own.data<int64_t>(), sums, std::plus());
  });
}

}  // namespace

Tensor number_distinct(const Tensor& numbers, const Tensor& slices) {
  int64_t count = numbers.size(), each = slices.size() / std::max<int64_t>(count, 1);
  DType dtype = slices.dtype();
  if (dtype == DType::String) {
    return number_texts(numbers, nullptr, each,
                        [&](int64_t i) { return std::string_view(slices.data<std::string>()[i]); });
  }
  Tensor bits = slices, has_nan;
  if (kInexact.has(dtype)) {
    bits = evaluate(Formula::Add, {slices, Tensor::zeros(dtype, {})});  // -0 becomes 0
    has_nan =
        reduce(Formula::LogicalOr, evaluate(Formula::NotEqual, {slices, slices}).view({count, each}), {0, 1}, {count});
  }
  const bool* loners = has_nan ? has_nan.data<bool>() : nullptr;
  switch (int64_t bytes = each * size_of(dtype); each == 1 ? bytes : 0) {
    case 1: return number_words(numbers, loners, bits.data<uint8_t>());
    case 2: return number_words(numbers, loners, bits.data<uint16_t>());
    case 4: return number_words(numbers, loners, bits.data<uint32_t>());
    case 8:
      if (!kComplex.has(dtype)) return number_words(numbers, loners, bits.data<uint64_t>());
      [[fallthrough]];
    default:
      return number_texts(numbers, loners, 1,
                          [&](int64_t i) { return std::string_view(bits.data() + i * bytes, bytes); });
  }
}

void count_bins(const Tensor& result, const Tensor& values, const Tensor& weights) {
  if (result.size() == 0) return;
  int64_t bins = result.dims().back(), rows = result.size() / bins, each = values.size() / rows;
  DType wide = weights && kFloat.has(weights.dtype()) ? DType::Float64 : DType::Int64;
  const Map& narrow = cast_map(wide, result.dtype());
  auto count_row = [&]<class Value>(const Tensor& totals, const Value* all, int64_t first) {
    if (!weights) {
      return count_in_parts(totals, each, [&](int64_t* sums, int64_t begin, int64_t end) {
        add_to_bins(sums, all, first + begin, first + end, bins, [](int64_t) { return 1; });
      });
    }
    dispatch<(kFloat - kHalves) | kIndex>(weights.dtype(), [&]<class T>() {
      add_to_bins(totals.mutable_data<std::conditional_t<std::is_integral_v<T>, int64_t, double>>(), all, first,
                  first + each, bins, [given = weights.data<T>()](int64_t i) { return given[i]; });
    });
  };
  auto count_rows = [&](int64_t begin, int64_t end) {
    Tensor totals = Tensor::empty(wide, {bins});
    const void* operand = totals.data();
    for (int64_t row = begin; row < end; ++row) {
      std::memset(totals.mutable_data(), 0, totals.bytes());
      dispatch<kIndex>(values.dtype(), [&]<class Value>() { count_row(totals, values.data<Value>(), row * each); });
      narrow(result.mutable_data() + row * bins * size_of(result.dtype()), &operand, 0, bins);
    }
  };
  parallel_for(rows, 4 * each + bins, count_rows);
}

Tensor histogram(const Tensor& values, double low, double high, int32_t bins) {
  constexpr int64_t kBlock = 512;
  Tensor totals = Tensor::zeros(DType::Int64, {bins});
  const double step = std::isinf(high - low) ? high / bins - low / bins : (high - low) / bins;
  const Map &to_double = cast_map(values.dtype(), DType::Float64), &to_bin = cast_map(DType::Float64, DType::Int32);
  const Map &subtract = map_of(Formula::Sub, DType::Float64), &divide = map_of(Formula::Div, DType::Float64);
  count_in_parts(totals, values.size(), [&](int64_t* sums, int64_t begin, int64_t end) {
    double numbers[kBlock];
    int32_t places[kBlock];
    const void *shifted[] = {numbers, &low}, *scaled[] = {numbers, &step};
    for (int64_t start = begin; start < end; start += kBlock) {
      int64_t size = std::min(kBlock, end - start);
      const void* from = values.data() + start * size_of(values.dtype());
      to_double(numbers, &from, 0, size);
      subtract(numbers, shifted, 0b10, size);
      divide(numbers, scaled, 0b10, size);
      to_bin(places, scaled, 0, size);  // saturates
      for (int64_t i = 0, last = bins - 1; i < size; ++i) places[i] = std::clamp<int32_t>(places[i], 0, last);
      for (int64_t i = 0; i < size; ++i) ++sums[places[i]];
    }
  });
  return totals;
}

}  // namespace ef::loops
