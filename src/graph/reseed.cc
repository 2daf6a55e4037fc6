#include "graph/reseed.h"

#include <algorithm>
#include <array>

#include "graph/replay.h"
#include "ops/defs/streams.h"

namespace ef {
namespace {

bool is_seeded(const Op& op, const Attrs& attrs) {
  return op.find_attr(Counted::kCountName) && std::ranges::any_of(std::array{"seed", "seed2"}, [&](const char* name) {
           return attrs[op.find_attr(name)->slot].as<int64_t>() != 0;
         });
}

// Copies functions, giving each seeded op in them a new stream. One that has no such op is its own copy.
class Reseeder {
 public:
  FunctionPtr copy_of(const FunctionPtr& function) {
    if (auto known = copies_.find(function.get()); known != copies_.end()) return known->second;
    const Graph& graph = function->graph();
    bool seeded = std::ranges::any_of(graph.order(), [&](int32_t index) {
      Attrs attrs = graph.node(index).attrs;
      return renew(*graph.node(index).op, attrs);
    });
    return copies_[function.get()] = seeded ? replayed(*function) : function;
  }

 private:
  struct Copy final : Graph {
    Copy(const Function& original, Reseeder& reseeder) : Graph(original.name, Kind::Function), reseeder(reseeder) {
      defers_errors = true;
    }
    void emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) override {
      Attrs renewed = attrs;
      reseeder.renew(op, renewed);
      Graph::emit(op, renewed, args, node_name, values);
    }

    Reseeder& reseeder;
  };

  // Whether anything changed.
  bool renew(const Op& op, Attrs& attrs) {
    bool changed = is_seeded(op, attrs);
    if (changed) attrs[op.find_attr(Counted::kCountName)->slot] = Tensor();
    for (AttrValue& attr : attrs) {
      Functions copies;
      for (const FunctionPtr& called : functions_in(attr))
        changed |= copies.emplace_back(copy_of(called)).get() != called.get();
      if (!copies.empty()) attr = attr.kind() == AttrKind::Function ? AttrValue(copies[0]) : AttrValue(copies);
    }
    return changed;
  }

  FunctionPtr replayed(const Function& function) {
    Ref<Graph> copy = make<Copy>(function, *this);
    Building building(*copy);
    Values arguments, captures;
    for (const Tensor& parameter : function.parameters) arguments.push_back(copy->add_parameter(parameter));
    for (const Value& result : replay(function.graph(), pointers_to(arguments))) copy->add_result(result);
    return make_function(copy, captures);
  }

  std::unordered_map<const Function*, FunctionPtr> copies_;
};

}  // namespace

FunctionPtr with_new_streams(const FunctionPtr& function) { return Reseeder().copy_of(function); }

}  // namespace ef
