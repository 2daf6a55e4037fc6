// Ops whose results are positions.
#include <algorithm>
#include <cstring>

#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/reduce.h"
#include "ops/grad.h"

namespace ef {
namespace {

uint64_t eight_flags(const uint8_t* flags) {
  uint64_t word;
  std::memcpy(&word, flags, sizeof(word));
  return word;
}

int64_t count_flags(const uint8_t* flags, int64_t size) {
  int64_t count = 0, i = 0;
  for (; i + 8 <= size; i += 8) count += std::popcount(eight_flags(flags + i));
  for (; i < size; ++i) count += flags[i];
  return count;
}

// Lists the set flags, with no branch that depends on a single one. `found` has room for one more than there are.
int64_t list_flags(uint16_t* found, const uint8_t* flags, int64_t size) {
  int64_t count = 0, i = 0;
  auto take = [&](int64_t at) { found[count] = static_cast<uint16_t>(at), count += flags[at]; };
  for (; i + 8 <= size; i += 8) {
    if (eight_flags(flags + i) == 0) continue;
#pragma GCC unroll 8
    for (int64_t j = 0; j < 8; ++j) take(i + j);
  }
  for (; i < size; ++i) take(i);
  return count;
}

// Writes the coordinates of the elements at `start` plus each of the rising `offsets`.
void write_coordinates(int64_t* out, int64_t start, std::span<const uint16_t> offsets, const Dims& dims) {
  const int64_t outer = dims.rank() - 1, columns = dims.back();
  Ints row(outer, 0);
  int64_t row_start = 0;
  auto quotient = [](int64_t beyond, int64_t size) { return beyond - size < size ? 1 : beyond / size; };
  for (uint16_t offset : offsets) {
    int64_t column = start + offset - row_start;
    if (column >= columns) {
      int64_t carry = quotient(column, columns);
      row_start += carry * columns, column -= carry * columns;
      for (int64_t axis = outer - 1; (row[axis] += carry) >= dims[axis]; --axis) {
        carry = quotient(row[axis], dims[axis]);
        row[axis] -= carry * dims[axis];
      }
    }
    for (int64_t axis = 0; axis < outer; ++axis) *out++ = row[axis];
    *out++ = column;
  }
}

// The coordinates of the elements that are not zero, in row-major order.
struct Where final : Op {
  Where() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kPlain, DType::Bool};
  Input input{this, "input", T};
  Output index{this, "index", DType::Int64};

  void contract(Contract& c) const override { c.set(index, {kUnknown, c[input].rank()}); }
  void cpu(Call& k) const override {
    static constexpr int64_t kChunk = 4096;
    const Tensor mask = k[T] == DType::Bool
                            ? k[input].owned()
                            : loops::evaluate(loops::Formula::NotEqual, {k[input], Tensor::zeros(k[T], {})});
    int64_t chunks = ceil_div(mask.size(), kChunk);
    auto flags = [&](int64_t chunk) { return mask.data<uint8_t>() + chunk * kChunk; };
    auto size = [&](int64_t chunk) { return std::min(kChunk, mask.size() - chunk * kChunk); };
    Ints before(chunks + 1, 0);
    parallel_for(chunks, kChunk / 4, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) before[chunk + 1] = count_flags(flags(chunk), size(chunk));
    });
    for (int64_t chunk = 0; chunk < chunks; ++chunk) before[chunk + 1] += before[chunk];
    Tensor result = Tensor::empty(DType::Int64, {before.back(), mask.rank()});
    parallel_for(result.size() > 0 ? chunks : 0, 4 * kChunk, [&](int64_t begin, int64_t end) {
      uint16_t found[kChunk + 1];
      for (int64_t chunk = begin; chunk < end; ++chunk) {
        write_coordinates(result.mutable_data<int64_t>() + before[chunk] * mask.rank(), chunk * kChunk,
                          std::span(found, list_flags(found, flags(chunk), size(chunk))), mask.dims());
      }
    });
    k.set(index, std::move(result));
  }
};
EF_OP(Where);

struct InvertPermutation final : Op {
  TypeAttr T{this, "T", kIndex, DType::Int32};
  Input x{this, "x", T};
  Output y{this, "y", T};

  void contract(Contract& c) const override { c.set(y, c.with_rank(x, 1)); }
  void cpu(Call& k) const override {
    dispatch<kIndex>(k[T], [&]<class Index>() {
      const int64_t size = k[x].size();
      const Index* order = k[x].data<Index>();
      Index* inverse = k.out(y).mutable_data<Index>();
      std::fill_n(inverse, size, -1);
      for (int64_t i = 0; i < size; ++i) {
        Index place = order[i];
        if (place < 0 || place >= size) k.fail(x, "holds {}, which is not in [0, {})", place, size);
        inverse[place] = static_cast<Index>(i);
      }
      // A place is left over only if another was taken twice. Looking afterwards keeps loads out of the loop above.
      if (size > 0 && *loops::reduce_all(loops::Formula::Minimum, k.outputs[0]).data<Index>() < 0) {
        k.fail(x, "holds a duplicate, and lacks {}", std::find(inverse, inverse + size, -1) - inverse);
      }
    });
  }
};
EF_OP(InvertPermutation);

// The coordinates, one row for each axis, of flat positions in a tensor of shape `dims`.
struct UnravelIndex final : Op {
  TypeAttr Tidx{this, "Tidx", kIndex, DType::Int32};
  Input indices{this, "indices", Tidx}, dims{this, "dims", Tidx};
  Output output{this, "output", Tidx};

  void contract(Contract& c) const override {
    if (c[indices].rank() > 1) c.fail(indices, "has shape {}, but must be a scalar or a vector", c[indices]);
    c.set(output, c.with_rank(dims, 1) + c[indices]);
  }
  void cpu(Call& k) const override {
    const Ints sizes = k[dims].ints();
    for (int64_t size : sizes) {
      if (size < 1) k.fail(dims, "is {}, but its sizes must be positive", sizes);
    }
    const int64_t count = k[indices].size(), total = Dims(sizes).count();
    dispatch<kIndex>(k[Tidx], [&]<class Index>() {
      const Index* flat = k[indices].data<Index>();
      for (Index index : std::span(flat, count)) {
        if (index < 0 || index >= total) k.fail(indices, "holds {}, which is out of bounds for dims {}", index, sizes);
      }
      Index* out = k.out(output).mutable_data<Index>();
      parallel_for(sizes.empty() ? 0 : count, 16 * sizes.size(), [&](int64_t begin, int64_t end) {
        // The first row holds what is left to divide, and so ends up with the first coordinate.
        std::copy(flat + begin, flat + end, out + begin);
        for (int64_t axis = sizes.size() - 1; axis > 0; --axis) {
          auto size = static_cast<Index>(sizes[axis]);
          for (int64_t i = begin; i < end; ++i) out[axis * count + i] = std::exchange(out[i], out[i] / size) % size;
        }
      });
    });
  }
};
EF_OP(UnravelIndex);

}  // namespace
}  // namespace ef
