#include "model/session.h"

#include <algorithm>

#include "model/confinement.h"
#include "model/structure.h"

namespace ef {
namespace {

const std::string& text_attr(const Node& node, std::string_view name) {
  static const std::string none;
  const AttrDef* attr = node.op->find_attr(name);
  return attr && attr->kind == AttrKind::String ? node.attrs[attr->slot].as<std::string>() : none;
}

bool makes_resource(const Node& node) {
  return node.outputs.size() == 1 && node.outputs[0].dtype() == DType::Resource && node.op->find_attr("shared_name");
}

// In a function, a resource without a name is the call's own.
bool names_resource(const Node& node) { return makes_resource(node) && !text_attr(node, "shared_name").empty(); }

}  // namespace

Value Session::variable(const Node& node, bool trainable) {
  if (node.op != &op_for<"VarHandleOp">() || !node.outputs[0].tensor.contents())
    invalid("the node '{}' is not a variable", node.name);
  return resource(node, {}, trainable);
}

Value Session::resource(const Node& node, Args args, bool trainable) {
  const std::string& name = names_resource(node) ? text_attr(node, "shared_name") : node.name;
  Value& handle = resources_[{node.op, text_attr(node, "container"), name}];
  if (handle) return handle;
  const Tensor& held = node.outputs[0].tensor.contents();
  if (node.op == &op_for<"VarHandleOp">() && held)
    return handle = make<VariableState>(name, held.dtype(), held.dims(), trainable)->handle();
  Attrs attrs = node.attrs;
  for (const AttrDef* attr : node.op->attrs) {
    if (attr->name == "shared_name") attrs[attr->slot] = std::string();
    if (attr->name.starts_with('_')) attrs[attr->slot] = node.op->defaults[attr->slot];
  }
  Tensors outputs;
  execute(Site(*node.op, attrs, tensors_of(args), node.name), outputs);
  handle = outputs[0];
  handle.identify();
  return handle;
}

// A function must keep its parameters, so a nested one holds its resources as constants.
Values Session::apply_own(const Node& node, Args args, bool nested) {
  if ((nested ? names_resource(node) : makes_resource(node)) && std::ranges::none_of(args, &Value::symbolic)) {
    Value handle = resource(node, args, false);
    return {nested ? emit<"Const">({}, {{"value", handle.tensor}, {"dtype", DType::Resource}}) : handle};
  }
  Node own = node;
  Attrs fresh = node.attrs;
  for (const AttrDef* attr : node.op->attrs) {
    AttrValue& value = own.attrs[attr->slot];
    if (attr->name.starts_with('_')) fresh[attr->slot] = node.op->defaults[attr->slot];
    if (value.kind() == AttrKind::Function) value = with_own_resources(value.as<FunctionPtr>());
    if (value.kind() != AttrKind::FunctionList) continue;
    Functions functions;
    for (const FunctionPtr& each : functions_in(value)) functions.push_back(with_own_resources(each));
    value = std::move(functions);
  }
  node.op->instantiate(fresh);
  for (const AttrDef* attr : node.op->attrs) {
    const AttrValue& state = fresh[attr->slot];
    if (!attr->name.starts_with('_') || state.kind() != AttrKind::Tensor || !state.as<Tensor>()) continue;
    own.attrs[attr->slot] = states_.try_emplace({&node, attr->slot}, state.as<Tensor>()).first->second;
  }
  return apply_node(own, args);
}

FunctionPtr Session::with_own_resources(const FunctionPtr& function) {
  auto [found, added] = functions_.try_emplace(function.get(), function, function);
  FunctionPtr& own = found->second.second;
  if (!added) return own;
  const Graph& written = function->graph();
  bool shares = false;
  for (int32_t index = 0; index < written.size(); ++index) {
    shares |= names_resource(written.node(index));
    for (const AttrValue& attr : written.node(index).attrs) {
      for (const FunctionPtr& called : functions_in(attr)) shares |= with_own_resources(called).get() != called.get();
    }
  }
  if (!shares) return own;
  SmallVector<Edge, 8> feeds;
  for (const Graph::Parameter& parameter : written.parameters) feeds.push_back(parameter.edge);
  Values none;
  Ref<Graph> rewritten = trace(function->name, function->parameters, [&](const Values& arguments) {
    Graph::current()->defers_errors = true;
    return replay_structured(written, feeds, pointers_to(arguments), whole_function(written),
                             [&](const Node& node, Args args) { return apply_own(node, args, true); });
  });
  return own = make_function(rewritten, none);
}

FunctionPtr Session::prune(std::span<const Edge> feeds, std::span<const Tensor> descriptions, int64_t from_caller,
                           const Goal& goal, Values& captures) {
  Ref<Graph> pruned = trace(graph->name, descriptions, [&](const Values& arguments) {
    Graph& building = *Graph::current();
    building.defers_errors = true;
    Values results = replay_structured(*graph, feeds, pointers_to(arguments), goal,
                                       [&](const Node& node, Args args) { return apply_own(node, args, false); });
    for (int64_t i = 0; Value & result : results) {
      const Dims& stated = graph->tensor(goal.fetches[i++]).dims();
      if (result.symbolic() && result.dims().fits(stated)) building.refine(result, stated);
    }
    return results;
  });
  return with_fed_arguments(make_function(pruned, captures), from_caller);
}

BoundCall Session::bind(std::span<const Edge> feeds, const Tensors& values, int64_t from_caller, const Goal& goal) {
  Tensors descriptions;
  for (const Tensor& value : values) descriptions.push_back(value.description());
  Values captures;
  BoundCall call{prune(feeds, descriptions, from_caller, goal, captures), values};
  for (const Value& capture : captures) call.arguments.push_back(capture.tensor);
  return call;
}

Tensors BoundCall::operator()() const {
  Tensors results;
  function->call(pointers_to(arguments), false, results);
  return results;
}

}  // namespace ef
