#include "loops/elementwise.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "loops/blocks.h"
#include "loops/map_table.h"
#include "loops/target.h"

namespace ef::loops {
namespace {

using Operands = std::span<const Tensor* const>;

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

void block_map(const Map& map, const Tensor& result, Operands operands) {
  const Blocks<kMaxOperands> blocks(result.dims(), operands, kLongestBlock);
  const void* elements[kMaxOperands];
  for (size_t i = 0; i < operands.size(); ++i) elements[i] = operands[i]->data();
  blocks.each(elements, map.cost, [&](const void* const* block, int64_t first, int64_t count) {
    map(result.mutable_data() + first * size_of(result.dtype()), block, blocks.repeated, count);
  });
}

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
    if (operands[i]->size() != 1) return block_map(map, result, operands);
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
