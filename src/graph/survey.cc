#include "graph/survey.h"

#include <set>

#include "graph/replay.h"

namespace ef {

void for_each_needed_node(const Graph& function, FunctionRef<bool(const Node&)> visit) {
  std::set<const Graph*> seen;
  for (std::vector<const Graph*> waiting{&function}; !waiting.empty();) {
    const Graph& graph = *waiting.back();
    waiting.pop_back();
    auto folded = [&](Edge edge) { return graph.kind == Graph::Kind::Plan && graph.tensor(edge).concrete(); };
    std::vector<bool> live = live_nodes(graph, whole_function(graph), folded);
    for (int32_t index = 0; index < graph.size(); ++index) {
      if (!live[index] || !visit(graph.node(index))) continue;
      for (const AttrValue& attr : graph.node(index).attrs) {
        for (const FunctionPtr& called : functions_in(attr)) {
          if (seen.insert(&called->graph()).second) waiting.push_back(&called->graph());
        }
      }
    }
  }
}

Strings lacking_ops(const Graph& function, bool in_branches) {
  std::set<std::string> lacking;
  for_each_needed_node(function, [&](const Node& node) {
    if (node.op == &unsupported_op()) lacking.insert(node.attrs[0].as<std::string>());
    return in_branches || !(node.op->find_attr("then_branch") || node.op->find_attr("branches"));
  });
  lacking.erase("");
  return {lacking.begin(), lacking.end()};
}

void refuse_lacking(const Strings& lacking) {
  std::string listed;
  for (const std::string& what : lacking) listed += (listed.empty() ? "" : ", ") + what;
  if (!listed.empty()) fail(Code::Unimplemented, "this graph needs what evenflow lacks: {}", listed);
}

}  // namespace ef
