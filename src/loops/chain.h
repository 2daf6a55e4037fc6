// Several maps, run one after another on each block while it is in the first-level cache.
#pragma once

#include <vector>

#include "loops/blocks.h"
#include "loops/elementwise.h"

namespace ef::loops {

class Chain {
 public:
  static constexpr int kMaxInputs = 12, kMaxLinks = 24;

  // Operands are numbered: first the inputs, then the result of each link.
  struct Link {
    const Map* map;
    std::array<int, kMaxOperands> operands;
    bool is_output;
  };

  // Every result has shape `dims`, which has elements. Only the shapes and dtypes of the inputs are read.
  Chain(const Dims& dims, std::span<const Tensor* const> inputs, std::span<const Link> links);

  void run(const void* const* inputs, void* const* outputs) const;

 private:
  // Registers are numbered: the inputs, the outputs, and then scratch blocks.
  struct Instruction {
    Map map;
    uint8_t operands[kMaxOperands], result;
    unsigned repeated;
  };

  Blocks<kMaxInputs> blocks_;
  std::vector<Instruction> instructions_;
  std::vector<int64_t> output_widths_;
  int input_count_, scratch_count_ = 0;
  int64_t cost_ = 0;
};

}  // namespace ef::loops
