#include "loops/chain.h"

namespace ef::loops {
namespace {

// A lone link needs no scratch, so it can take more at a time.
int64_t block_length(std::span<const Chain::Link> links) {
  int64_t widest = 1;
  for (const Chain::Link& link : links) widest = std::max(widest, size_of(link.map->result));
  return links.size() == 1 ? kLongestBlock : kBlockBytes / widest;
}

}  // namespace

Chain::Chain(const Dims& dims, std::span<const Tensor* const> inputs, std::span<const Link> links)
    : blocks_(dims, inputs, block_length(links)), input_count_(static_cast<int>(inputs.size())) {
  std::vector<int> readers(inputs.size() + links.size()), registers(readers.size()), spare;
  for (int i = 0; i < input_count_; ++i) registers[i] = i;
  for (int value = input_count_; const Link& link : links) {
    for (int operand : std::span(link.operands).first(link.map->arity)) ++readers[operand];
    registers[value++] = input_count_ + static_cast<int>(output_widths_.size());
    if (link.is_output) output_widths_.push_back(size_of(link.map->result));
  }
  const int first_scratch = input_count_ + static_cast<int>(output_widths_.size());
  for (int value = input_count_; const Link& link : links) {
    if (!link.is_output) {
      if (spare.empty()) spare.push_back(first_scratch + scratch_count_++);
      registers[value] = spare.back();
      spare.pop_back();
    }
    Instruction instruction{*link.map, {}, static_cast<uint8_t>(registers[value++]), 0};
    for (int i = 0; i < link.map->arity; ++i) {
      int operand = link.operands[i];
      instruction.operands[i] = registers[operand];
      instruction.repeated |= (operand < input_count_ ? blocks_.repeated >> operand & 1 : 0) << i;
      if (--readers[operand] == 0 && registers[operand] >= first_scratch) spare.push_back(registers[operand]);
    }
    instructions_.push_back(instruction);
    cost_ += link.map->cost;
  }
}

void Chain::run(const void* const* inputs, void* const* outputs) const {
  blocks_.each(inputs, cost_, [&](const void* const* block, int64_t first, int64_t count) {
    alignas(64) char scratch[kMaxLinks][kBlockBytes];
    void *registers[kMaxInputs + kMaxLinks], **next = registers;
    for (int i = 0; i < input_count_; ++i) *next++ = const_cast<void*>(block[i]);
    for (size_t i = 0; i < output_widths_.size(); ++i)
      *next++ = static_cast<char*>(outputs[i]) + first * output_widths_[i];
    for (int i = 0; i < scratch_count_; ++i) *next++ = scratch[i];
    for (const Instruction& each : instructions_) {
      const void* operands[kMaxOperands];
      for (int i = 0; i < kMaxOperands; ++i) operands[i] = registers[each.operands[i]];
      each.map(registers[each.result], operands, each.repeated, count);
    }
  });
}

}  // namespace ef::loops
