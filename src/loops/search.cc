#include "loops/search.h"

#include <algorithm>
#include <cmath>

#include "core/thread_pool.h"
#include "loops/lines.h"
#include "loops/order.h"

namespace ef::loops {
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

template <class T>
bool matches(T x, T wanted) {
  return (x == wanted) | (x != x);  // NOLINT(misc-redundant-expression)
}

// Within a piece, the first match is a maximum, which vectorises.
template <class T>
int64_t first_in_row(const T* row, int64_t length, T wanted) {
  constexpr int32_t kPiece = 64;
  for (int64_t start = 0; start < length; start += kPiece) {
    int32_t size = static_cast<int32_t>(std::min<int64_t>(kPiece, length - start)), from_end = 0;
    for (int32_t i = 0; i < size; ++i)
      from_end = std::max(from_end, (kPiece - i) & -int32_t{matches(row[start + i], wanted)});
    if (from_end > 0) return start + kPiece - from_end;
  }
  return 0;
}

template <class T, class Position>
void first_in_columns(int64_t* found, const T* in, Lines lines, const T* wanted, int64_t width) {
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
void first_in_lines(int64_t* found, const T* in, Lines lines, const T* wanted, int64_t begin, int64_t end) {
  if (lines.inner == 1) {
    for (int64_t i = begin; i < end; ++i) found[i] = first_in_row(in + i * lines.length, lines.length, wanted[i]);
    return;
  }
  auto loop = sizeof(T) == 8 || lines.length > INT32_MAX ? first_in_columns<T, int64_t> : first_in_columns<T, int32_t>;
  for (int64_t outer = begin / lines.inner, column = begin % lines.inner; begin < end; ++outer, column = 0) {
    int64_t width = std::min(end - begin, lines.inner - column);
    loop(found + begin, in + outer * lines.length * lines.inner + column, lines, wanted + begin, width);
    begin += width;
  }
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

Tensor first_positions(const Tensor& input, int64_t axis, const Tensor& wanted) {
  Tensor found = Tensor::empty(DType::Int64, wanted.dims());
  Lines lines(input.dims(), axis);
  dispatch<kReal - kHalves>(input.dtype(), [&]<class Number>() {
    using T = Signless<Number>;
    // Neighbouring columns share cache lines, so threads take them in groups.
    int64_t group = std::min<int64_t>(lines.inner, 64);
    if (found.size() == 0) return;
    parallel_for(ceil_div(found.size(), group), group * (lines.length + 8), [&](int64_t begin, int64_t end) {
      first_in_lines(found.mutable_data<int64_t>(), input.data<T>(), lines, wanted.data<T>(), begin * group,
                     std::min(end * group, found.size()));
    });
  });
  return found;
}

int64_t count_above(const float* scores, int64_t count, float score) {
  constexpr int64_t kPiece = INT32_MAX;
  int64_t total = 0;
  for (int64_t start = 0; start < count; start += kPiece) {
    int32_t above = 0, finite = -1;
    for (int64_t i = start; i < std::min(count, start + kPiece); ++i) {
      above += scores[i] > score;
      finite &= -int32_t{std::abs(scores[i]) <= std::numeric_limits<float>::max()};
    }
    if (!finite) return -1;
    total += above;
  }
  return total;
}

}  // namespace ef::loops
