#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/search.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/lines.h"
#include "loops/order.h"
#include "loops/reduce.h"
#include "loops/search.h"
#include "loops/simd-inl.h"

#ifndef EF_LOOPS_SEARCH_ONCE
#define EF_LOOPS_SEARCH_ONCE
namespace ef::loops {
struct SearchTable {
  // For each line in [begin, end), the first element that is NaN or equals the line's in `wanted`. There is one.
  void (*first[kDTypeCount])(int64_t* found, const void* input, Lines, const void* wanted, int64_t begin, int64_t end);
  decltype(&among_top) among;
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class V>
HWY_INLINE auto matches(V x, V wanted) {
  return (x == wanted) | (x != x);  // NOLINT(misc-redundant-expression)
}

template <class T>
HWY_INLINE int64_t first_in_row(const T* row, int64_t length, T wanted) {
  if constexpr (packs<T>) {
    for (int64_t i = 0; i < length; i += kLanes<T>) {
      int64_t lane = hn::FindFirstTrue(hn::ScalableTag<T>(), matches(load(row + i, length - i), splat(wanted)).raw);
      if (lane >= 0) return i + lane;
    }
  } else {
    // Within a piece, the first match is a maximum, which vectorises.
    constexpr int32_t kPiece = 64;
    for (int64_t start = 0; start < length; start += kPiece) {
      int32_t size = static_cast<int32_t>(std::min<int64_t>(kPiece, length - start)), from_end = 0;
      for (int32_t i = 0; i < size; ++i)
        from_end = std::max(from_end, (kPiece - i) & -int32_t{row[start + i] == wanted});
      if (from_end > 0) return start + kPiece - from_end;
    }
  }
  return 0;
}

// Goes backwards through all the rows, which needs no branch.
template <class T>
HWY_INLINE void first_in_columns(int64_t* found, const T* in, Lines lines, const T* wanted, int64_t width) {
  using Position = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  constexpr int64_t kBlock = 512;
  for (int64_t start = 0; start < width; start += kBlock) {
    Position positions[kBlock];
    int64_t size = std::min(kBlock, width - start);
    std::fill_n(positions, size, 0);
    for (auto position = static_cast<Position>(lines.length); position-- > 0;) {
      const T* row = in + position * lines.inner + start;
      for (int64_t i = 0; i < size; ++i) positions[i] = matches(row[i], wanted[start + i]) ? position : positions[i];
    }
    std::copy_n(positions, size, found + start);
  }
}

template <class T>
void first_in_lines(int64_t* found, const void* input, Lines lines, const void* targets, int64_t begin, int64_t end) {
  const T *in = static_cast<const T*>(input), *wanted = static_cast<const T*>(targets);
  if (lines.inner == 1) {
    for (int64_t i = begin; i < end; ++i) found[i] = first_in_row(in + i * lines.length, lines.length, wanted[i]);
    return;
  }
  for (int64_t outer = begin / lines.inner, column = begin % lines.inner; begin < end; ++outer, column = 0) {
    int64_t width = std::min(end - begin, lines.inner - column);
    const T* plane = in + outer * lines.length * lines.inner + column;
    if (width >= 8 && lines.length <= INT32_MAX) {
      first_in_columns(found + begin, plane, lines, wanted + begin, width);
    } else if (lines.length <= 32) {  // too few columns for a vector, and too few rows for a branch
      for (int64_t i = 0; i < width; ++i) {
        uint32_t hits = 0;
        for (int64_t row = 0; row < lines.length; ++row) {
          hits |= uint32_t{matches(plane[row * lines.inner + i], wanted[begin + i]) != 0} << row;
        }
        found[begin + i] = std::countr_zero(hits);
      }
    } else {
      for (int64_t i = 0; i < width; ++i) {
        int64_t position = 0;
        while (position + 1 < lines.length && !matches(plane[position * lines.inner + i], wanted[begin + i]))
          ++position;
        found[begin + i] = position;
      }
    }
    begin += width;
  }
}

bool few_above(const float* scores, int64_t count, float score, int64_t k) {
  constexpr int64_t kPiece = 256;
  for (int64_t start = 0; start < count && k > 0; start += kPiece) {
    int32_t above = 0, finite = -1;
    for (int64_t i = start; i < std::min(count, start + kPiece); ++i) {
      above += scores[i] > score;
      finite &= -int32_t{std::abs(scores[i]) <= std::numeric_limits<float>::max()};
    }
    k = finite ? k - above : 0;
  }
  return k > 0;
}

void add_searches(SearchTable& table) {
  table.among = few_above;
  for_each_type<(kReal & kCompiledHere) - kHalves>(
      [&]<class T>() { table.first[static_cast<int>(dtype_of<T>)] = first_in_lines<Signless<T>>; });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(SearchTable, add_searches)

namespace {

// Searches advance in step, so that one's wait for memory hides another's.
constexpr int64_t kTogether = 16;

template <class T>
void bisect(int64_t* found, const void* row, int64_t length, const void* wanted, int64_t count, bool or_equal) {
  const T* sorted = static_cast<const T*>(row);
  KeyOf<T> keys[kTogether];
  for (int64_t i = 0; i < count; ++i) keys[i] = key_of(static_cast<const T*>(wanted)[i]) + or_equal;
  std::fill_n(found, count, 0);
  for (int64_t left = length; left > 0; left /= 2) {
    int64_t step = (left + 1) / 2;
    for (int64_t i = 0; i < count; ++i) found[i] += step & -int64_t{key_of(sorted[found[i] + step - 1]) < keys[i]};
  }
  // Adding one wrapped the highest key around. Nothing is above it.
  for (int64_t i = 0; or_equal && i < count; ++i) found[i] = keys[i] == 0 ? length : found[i];
}

}  // namespace

void count_below(const Tensor& counts, const Tensor& sorted, const Tensor& values, bool or_equal) {
  if (values.size() == 0) return;
  decltype(&bisect<float>) search = nullptr;
  dispatch<kReal>(values.dtype(), [&]<class T>() { search = bisect<T>; });
  int64_t length = sorted.dims()[1], each = values.size() / sorted.dims()[0], width = size_of(values.dtype());
  int64_t steps = std::bit_width(static_cast<uint64_t>(length));
  parallel_for(values.size(), 8 * steps + 8, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin / each; begin < end; row += begin == (row + 1) * each) {
      int64_t found[kTogether], count = std::min({kTogether, end - begin, (row + 1) * each - begin});
      search(found, sorted.data() + row * length * width, length, values.data() + begin * width, count, or_equal);
      if (counts.dtype() == DType::Int32) {
        std::copy_n(found, count, counts.mutable_data<int32_t>() + begin);
      } else {
        std::copy_n(found, count, counts.mutable_data<int64_t>() + begin);
      }
      begin += count;
    }
  });
}

bool among_top(const float* scores, int64_t count, float score, int64_t k) {
  return loop_table().among(scores, count, score, k);
}

Extrema find_extrema(Formula formula, const Tensor& input, int64_t axis, const Dims& dims) {
  Tensor x = widen(input), found = Tensor::empty(DType::Int64, dims);
  Ints reduced(x.rank(), 0);
  reduced[axis] = 1;
  Tensor best = reduce(formula, x, reduced, dims);
  if (x.size() > 0) {
    auto loop = loop_for(x.dtype(), loop_table().first);
    Lines lines(x.dims(), axis);
    int64_t group = std::min<int64_t>(lines.inner, 64);  // neighbouring columns share cache lines
    parallel_for(ceil_div(found.size(), group), group * (lines.length + 8), [&](int64_t begin, int64_t end) {
      loop(found.mutable_data<int64_t>(), x.data(), lines, best.data(), begin * group,
           std::min(end * group, found.size()));
    });
  }
  return {cast(best, input.dtype()), found};
}

}  // namespace ef::loops
#endif
