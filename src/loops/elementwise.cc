#include "loops/elementwise.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/map_table.h"
#include "loops/target.h"
#include "loops/walk.h"

namespace ef::loops {
namespace {

using Operands = std::span<const Tensor* const>;
using OperandWalk = Walk<kMaxOperands>;

constexpr int64_t kBlockBytes = 4096;

// No operand needs more than a repeated value.
void flat_map(const Map& map, const Tensor& result, Operands operands, unsigned repeated) {
  parallel_for(result.size(), map.cost, [&](int64_t begin, int64_t end) {
    const void* in[kMaxOperands];
    for (size_t i = 0; i < operands.size(); ++i) {
      in[i] = operands[i]->data() + (repeated >> i & 1 ? 0 : begin * size_of(operands[i]->dtype()));
    }
    map(result.mutable_data() + begin * size_of(result.dtype()), in, repeated, end - begin);
  });
}

// The result is cut into blocks of `rows` x `columns`, each one call of the loop. A long row is a block or several.
// Short rows are taken many at a time: an operand that is not laid out like the result is copied into a buffer that is.
class BlockMap {
 public:
  BlockMap(const Map& map, const Tensor& result, Operands operands) : map_(map), result_(result), operands_(operands) {
    Ints strides[kMaxOperands];
    int64_t widest = 1;
    for (size_t i = 0; i < operands.size(); ++i) {
      strides[i] = broadcast_strides(operands[i]->dims(), result.rank());
      widest = std::max(widest, size_of(operands[i]->dtype()));
    }
    for (int64_t axis = 0; axis < result.rank(); ++axis) {
      OperandWalk::Offsets along{};
      for (size_t i = 0; i < operands.size(); ++i) along[i] = strides[i][axis];
      walk_.add(result.dims()[axis], along);
    }
    inner_ = walk_.take_inner();
    outer_ = walk_.take_inner();
    columns_ = std::min<int64_t>(inner_.size, 16384);
    bool short_rows = inner_.size * widest <= kBlockBytes / 8 && kPlain.has(operands.back()->dtype());
    rows_ = short_rows ? std::min(outer_.size, kBlockBytes / widest / inner_.size) : 1;
    for (size_t i = 0; i < operands.size(); ++i) {
      bool constant = inner_.strides[i] == 0 && (rows_ == 1 || outer_.strides[i] == 0);
      bool contiguous = inner_.strides[i] == 1 && (rows_ == 1 || outer_.strides[i] == inner_.size);
      repeated_ |= unsigned{constant} << i;
      buffered_ |= unsigned{!constant && !contiguous} << i;
    }
  }

  void run() const {
    int64_t across = ceil_div(inner_.size, columns_), blocks = across * ceil_div(outer_.size, rows_);
    parallel_for(walk_.count() * blocks, rows_ * columns_ * map_.cost + 16, [&](int64_t begin, int64_t end) {
      Buffers buffers;
      int64_t item = begin, plane = begin / blocks;
      int64_t row = begin % blocks / across * rows_, column = begin % across * columns_;
      walk_.each(plane, ceil_div(end, blocks), [&](const auto& at) {
        for (; row < outer_.size && item < end; ++item) {
          run_block(buffers, at, plane, row, column);
          if ((column += columns_) >= inner_.size) column = 0, row += rows_;
        }
        row = 0;
        ++plane;
      });
    });
  }

 private:
  struct Buffers {
    Buffers() {}
    alignas(64) char bytes[kMaxOperands][kBlockBytes];
    const char* source[kMaxOperands] = {};
    int64_t rows[kMaxOperands] = {};
  };

  void run_block(Buffers& buffers, const OperandWalk::Offsets& at, int64_t plane, int64_t row, int64_t column) const {
    int64_t rows = std::min(rows_, outer_.size - row), columns = std::min(columns_, inner_.size - column);
    const void* in[kMaxOperands];
    for (size_t i = 0; i < operands_.size(); ++i) {
      DType dtype = operands_[i]->dtype();
      Strided strides{outer_.strides[i], inner_.strides[i]};
      const char* source =
          operands_[i]->data() + (at[i] + row * strides.row + column * strides.column) * size_of(dtype);
      in[i] = source;
      if (!(buffered_ >> i & 1)) continue;
      if (buffers.source[i] != source || buffers.rows[i] < rows) {  // a bias, say, is copied only once
        copy_block(dtype, buffers.bytes[i], {columns, 1}, source, strides, rows, columns);
        buffers.source[i] = source;
        buffers.rows[i] = rows;
      }
      in[i] = buffers.bytes[i];
    }
    int64_t first = (plane * outer_.size + row) * inner_.size + column;
    map_(result_.mutable_data() + first * size_of(result_.dtype()), in, repeated_, rows * columns);
  }

  const Map& map_;
  const Tensor& result_;
  Operands operands_;
  OperandWalk walk_;
  OperandWalk::Axis inner_, outer_;
  int64_t rows_, columns_;
  unsigned repeated_ = 0, buffered_ = 0;
};

}  // namespace

void Map::widened(void* out, const void* const* operands, unsigned repeated, int64_t count) const {
  constexpr int64_t kBlock = 512;
  const Map &widen = cast_map(narrow, DType::Float32), &round = cast_map(DType::Float32, narrow);
  float wide[kMaxOperands][kBlock];
  const void* in[kMaxOperands] = {wide[0], wide[1], wide[2], wide[3]};
  float results[kBlock];
  const void* unrounded = results;
  for (int64_t done = 0; done < count; done += kBlock) {
    int64_t size = std::min(kBlock, count - done);
    for (int i = 0; i < arity; ++i) {
      bool single = repeated >> i & 1;
      const void* source = static_cast<const uint16_t*>(operands[i]) + (single ? 0 : done);
      widen.loop(wide[i], &source, 0, single ? 1 : size);
    }
    char* to = static_cast<char*>(out) + done * size_of(result);
    loop(result == narrow ? static_cast<void*>(results) : to, in, repeated, size);
    if (result == narrow) round.loop(to, &unrounded, 0, size);
  }
}

const Map& map_of(Formula formula, DType dtype) {
  static const MapTable& table = *[] {
    static MapTable filled;
    add_math_maps(filled);
    add_arithmetic_maps(filled);
    add_logic_maps(filled);
    add_transcendental_maps(filled);
    add_statistical_maps(filled);
    add_piecewise_maps(filled);
    add_bit_maps(filled);
    add_special_maps(filled);
    return &filled;
  }();
  return loop_for(dtype, table.maps[static_cast<int>(formula)]);
}

void broadcast_map(const Map& map, const Tensor& result, Operands operands) {
  if (result.size() == 0) return;
  unsigned repeated = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]->size() == result.size()) continue;
    if (operands[i]->size() != 1) return BlockMap(map, result, operands).run();
    repeated |= 1u << i;
  }
  flat_map(map, result, operands, repeated);
}

Tensor evaluate(Formula formula, std::initializer_list<Tensor> operands) {
  const Map& map = map_of(formula, operands.begin()->dtype());
  SmallVector<const Tensor*, kMaxOperands> pointers;
  Dims dims;
  for (const Tensor& operand : operands) {
    if (!broadcast_with(dims, operand.dims())) fail(Code::Internal, "a kernel's operands do not broadcast");
    pointers.push_back(&operand);
  }
  Tensor result = Tensor::empty(map.result, dims);
  broadcast_map(map, result, pointers);
  return result;
}

Tensor cast(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const Map& map = cast_map(tensor.dtype(), dtype);
  Tensor result = Tensor::empty(dtype, tensor.dims());
  const Tensor* operands[] = {&tensor};
  broadcast_map(map, result, operands);
  return result;
}

}  // namespace ef::loops
