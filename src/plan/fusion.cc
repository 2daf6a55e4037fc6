#include "plan/fusion.h"

#include <algorithm>

#include "ops/defs/elementwise.h"

namespace ef {

std::optional<Member> Member::of(const Graph& flat, int32_t index) {
  const Node& node = flat.node(index);
  const auto* op = dynamic_cast<const Mapped*>(node.op);
  if (!op || !node.settled || node.outputs[0].tensor.size() <= 0 || node.outputs[0].tensor.concrete()) return {};
  SmallVector<const Tensor*, 8> inputs;
  for (Edge input : node.inputs) inputs.push_back(&flat.tensor(input));
  Site site(*op, node.attrs, inputs);
  bool plain = std::ranges::all_of(inputs, [](const Tensor* input) { return kPlain.has(input->dtype()); });
  try {
    if (plain && op->only_maps(site)) return Member{index, &op->map(site), op->parameter(site)};
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no loop, which the op says if it runs
  }
  return {};
}

Fusion::Fusion(const Graph& flat, std::span<const Member> members, std::span<const int32_t> readers) {
  auto member_at = [&](Edge edge) { return std::ranges::find(members, edge.node, &Member::node) - members.begin(); };
  auto operands_of = [&](const Member& member) {
    return std::span(flat.node(member.node).inputs.data(), member.map->arity - static_cast<bool>(member.parameter));
  };
  std::vector<int32_t> own_readers(members.size() + 1);
  for (const Member& member : members) {
    title_ += format("{}{}", title_.empty() ? "" : "+", flat.node(member.node).op->name);
    if (member.parameter) parameters_.push_back(member.parameter);
    for (Edge operand : operands_of(member)) {
      ++own_readers[member_at(operand)];
      if (member_at(operand) == std::ssize(members) && !read.contains(operand)) read.push_back(operand);
    }
  }
  name = title_;

  const Dims& dims = flat.node(members[0].node).outputs[0].dims();
  const int64_t first_link = read.size() + parameters_.size();
  std::vector<loops::Chain::Link> links;
  Ints last_reader(read.size(), 0);
  for (int64_t next_parameter = read.size(); const Member& member : members) {
    loops::Chain::Link link{member.map, {}, readers[member.node] > own_readers[links.size()]};
    int count = 0;
    for (Edge operand : operands_of(member)) {
      int64_t input = std::ranges::find(read, operand) - read.begin();
      if (input < read.size()) last_reader[input] = std::ssize(links);
      link.operands[count++] = static_cast<int>(input < read.size() ? input : first_link + member_at(operand));
    }
    if (member.parameter) link.operands[count] = static_cast<int>(next_parameter++);
    links.push_back(link);
  }

  for (int64_t at = 0; at < std::ssize(links); ++at) {
    if (!links[at].is_output) continue;
    written.push_back({members[at].node, 0});
    int64_t spare = read.size() - 1;
    for (; spare >= 0; --spare) {
      const Tensor& input = flat.tensor(read[spare]);
      bool alike = !input.concrete() && input.dtype() == links[at].map->result && input.dims() == dims;
      if (alike && last_reader[spare] <= at && !overwritable_.contains(spare)) break;
    }
    overwritable_.push_back(spare);
  }

  SmallVector<const Tensor*, 8> described;
  for (Edge input : read) described.push_back(&flat.tensor(input));
  described.append(pointers_to(parameters_));
  chain_.emplace(dims, described, links);
}

void Fusion::cpu(Call& k) const {
  const void* from[kMaxInputs];
  void* to[kMaxMembers];
  const void** next = from;
  for (const Tensor* input : k.inputs) *next++ = input->data();
  for (const Tensor& parameter : parameters_) *next++ = parameter.data();
  for (int64_t i = 0; i < k.outputs.size(); ++i) {
    int64_t spare = overwritable_[i];
    if (spare >= 0 && k.inputs[spare]->exclusive()) k.outputs[i] = k.take(spare);
    if (k.outputs[i] && k.outputs[i].exclusive()) {
      k.outputs[i].make_writable();
    } else {
      k.outputs[i] = Tensor::empty(k.specs[i].dtype, k.specs[i].dims);
    }
    to[i] = k.outputs[i].mutable_data();
  }
  chain_->run(from, to);
}

}  // namespace ef
