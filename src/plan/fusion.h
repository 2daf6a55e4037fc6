// Element-wise nodes of one shape, as one op. It runs the loops that they would, so the results are the same bits.
#pragma once

#include "graph/graph.h"
#include "loops/chain.h"

namespace ef {

struct Member {
  // Nothing, unless the node is one loop over operands of known shapes.
  static std::optional<Member> of(const Graph& flat, int32_t index);

  int32_t node;
  const loops::Map* map;
  Tensor parameter;
};

class Fusion final : public Op {
 public:
  static constexpr size_t kMaxMembers = loops::Chain::kMaxLinks, kMaxInputs = loops::Chain::kMaxInputs;

  // Each member comes after those that it reads. `readers` counts the uses of each of the graph's nodes.
  Fusion(const Graph& flat, std::span<const Member> members, std::span<const int32_t> readers);

  void contract(Contract&) const override {}  // its steps are settled
  void cpu(Call& k) const override;

  SmallVector<Edge, 3> read, written;

 private:
  std::string title_;
  Tensors parameters_;
  Ints overwritable_;  // for each output, an input whose memory it may take, or -1
  std::optional<loops::Chain> chain_;
};

}  // namespace ef
