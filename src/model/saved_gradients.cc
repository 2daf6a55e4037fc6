#include "model/saved_gradients.h"

#include <algorithm>
#include <cstdlib>

namespace ef {
namespace {

// For each result of a gradient function, its place: an input has three, for values, indices and dense shape.
Ints places_of(const proto::StructuredValue& outputs) {
  Ints places;
  const auto& gradients = (outputs.has_list_value() ? outputs.list_value() : outputs.tuple_value()).values();
  for (int i = 0; i < gradients.size(); ++i) {
    int parts = gradients[i].has_tensor_spec_value() ? 1 : gradients[i].type_spec_value().num_flat_components();
    for (int part = 0; part < std::min(parts, 3); ++part) places.push_back(3 * i + part);
  }
  return places;
}

}  // namespace

SavedGradients::SavedGradients(const proto::FunctionDefLibrary& functions, const proto::SavedObjectGraph& saved,
                               const std::vector<SavedObject>& objects)
    : saved_(saved), objects_(objects) {
  for (const auto& gradient : functions.registered_gradients())
    functions_[gradient.registered_op_type()] = gradient.gradient_func();
}

Value SavedGradients::residual(int object, Graph& graph, int32_t user) const {
  if (object < 0 || object >= saved_.nodes_size()) return {};
  if (saved_.nodes(object).has_captured_tensor()) {
    const std::string& name = saved_.nodes(object).captured_tensor().name();
    size_t colon = std::min(name.rfind(':'), name.size());
    std::optional<int32_t> node = graph.find(name.substr(0, colon));
    int64_t output = colon < name.size() ? std::strtoll(&name[colon + 1], nullptr, 10) : 0;
    bool found = node && *node < user && output >= 0 && output < graph.node(*node).outputs.size();
    return found ? graph.value({*node, static_cast<int32_t>(output)}) : Value();
  }
  if (auto own = saved_.concrete_functions().find(graph.name); own != saved_.concrete_functions().end()) {
    const auto& bound = own->second.bound_inputs();
    auto from_end = bound.end() - std::ranges::find(bound, object);
    if (from_end > 0 && from_end <= std::ssize(graph.parameters))
      return graph.value(graph.parameters.end()[-from_end].edge);
  }
  Value constant = objects_[object].value;
  constant.id = 0;  // a function from a file takes no more parameters
  return constant;
}

void SavedGradients::attach(const proto::FunctionDef& definition, Graph& graph, Library& library) const {
  if (functions_.empty()) return;
  const Op& op = op_for<"_CustomGradient">();
  for (const proto::NodeDef& node : definition.node_def()) {
    auto type = node.attr().find("_gradient_op_type");
    auto name = type == node.attr().end() ? functions_.end() : functions_.find(type->second.s());
    std::optional<int32_t> index = name == functions_.end() ? std::nullopt : graph.find(node.name());
    if (!index || graph.node(*index).op != &op_for<"IdentityN">()) continue;
    auto concrete = saved_.concrete_functions().find(name->second);
    if (concrete == saved_.concrete_functions().end()) invalid("the gradient '{}' is missing", name->second);

    Values more;
    DTypes passed, kept;
    for (Edge input : graph.node(*index).inputs) passed.push_back(more.emplace_back(graph.value(input)).dtype());
    Functions traced{library.function(name->second)};
    for (int object : concrete->second.bound_inputs()) {
      Value value = residual(object, graph, *index);
      // Without a function, the gradient fails if it is ever asked for.
      value ? kept.push_back(more.emplace_back(std::move(value)).dtype()) : traced.clear();
    }
    graph.node(*index).op = &op;
    graph.extend(*index,
                 make_attrs(op, {{"T", passed},
                                 {"Tsources", passed},
                                 {"Tresiduals", kept},
                                 {"traced", traced},
                                 {"filled", places_of(concrete->second.output_signature())}}),
                 more);
  }
}

}  // namespace ef
