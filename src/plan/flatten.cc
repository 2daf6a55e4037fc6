#include "plan/flatten.h"

#include "core/host.h"
#include "graph/replay.h"

namespace ef {
namespace {

constexpr int32_t kMaxNodes = 1 << 22;  // a few nested calls can otherwise inline to more than any memory holds

bool passes_contract(const Site& site) try {
  Specs specs;
  infer(site, specs);
  return true;
} catch (const Error&) {
  return false;
}

class FlatGraph final : public Graph {
 public:
  explicit FlatGraph(std::string function_name) : Graph(std::move(function_name), Kind::Plan) { defers_errors = true; }

  void emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) override {
    if (size() > kMaxNodes)
      fail(Code::ResourceExhausted, "function '{}' has over {} ops once inlined", name, kMaxNodes);
    check_interrupt();
    auto inputs = tensors_of(args);
    Site site(op, attrs, inputs, node_name);
    bool replaced = op.has(kAlias) || op.expands(site) || op.has(kNeverFolded);
    if (!replaced || !passes_contract(site)) return Graph::emit(op, attrs, args, node_name, values);
    if (op.has(kAlias)) {
      for (const Value* arg : args) values.push_back(*arg);
    } else if (op.expands(site)) {
      Expansion expansion(site, args, values);
      op.expand(expansion);
    } else {
      Attrs specialized = attrs;
      op.specialize(site, specialized);
      Graph::emit(op, specialized, args, node_name, values);
    }
  }
};

}  // namespace

Ref<Graph> flatten(const Graph& function, Inputs arguments) {
  Ref<Graph> flat = make<FlatGraph>(function.name);
  Building building(*flat);
  Values parameters;
  for (const Tensor* argument : arguments) parameters.push_back(flat->add_parameter(*argument));
  for (const Value& result : replay(function, pointers_to(parameters))) flat->add_result(result);
  return flat;
}

}  // namespace ef
