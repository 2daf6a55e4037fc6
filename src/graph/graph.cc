#include "graph/graph.h"

#include <algorithm>

#include "graph/fold.h"
#include "graph/replay.h"

namespace ef {
namespace {

// Records the attributes that the inputs determine, so that a node can be inspected and saved.
void fill_inferred_attrs(const Site& site, Attrs& attrs) {
  for (const AttrDef* attr : site.op.attrs) {
    if (attr->source < 0) continue;
    const Arg& arg = *site.op.inputs[attr->source];
    if (attr->kind == AttrKind::TypeList) {
      DTypes dtypes;
      for (int64_t i = 0; i < site.count(arg); ++i) dtypes.push_back(site.input(arg, i).dtype());
      attrs[attr->slot] = std::move(dtypes);
    } else {
      attrs[attr->slot] = attr->kind == AttrKind::Type ? AttrValue(site.dtype(*attr)) : AttrValue(site.count(arg));
    }
  }
}

[[noreturn]] void out_of_scope(std::string message) {
  Error error(Code::InvalidArgument, std::move(message));
  error.while_tracing = true;
  throw Error(std::move(error));
}

void add_once(std::vector<int32_t>& nodes, int32_t node) {
  if (node >= 0 && std::ranges::find(nodes, node) == nodes.end()) nodes.push_back(node);
}

}  // namespace

void Graph::emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) {
  SmallVector<Edge, 8> inputs;
  for (const Value* arg : args) inputs.push_back(edge_to(*arg));
  values = outputs_of(add_node(op, attrs, inputs, node_name));
}

int32_t Graph::add_node(const Op& op, const Attrs& attrs, std::span<const Edge> inputs, std::string_view node_name) {
  if (finished) fail(Code::FailedPrecondition, "the graph of '{}' is finished, and takes no more ops", name);
  if (node_name.empty()) node_name = op.name.substr(op.name.starts_with('_'));  // TensorFlow forbids names like _X
  Node added{&op, attrs, std::string(node_name), origin, SmallVector<Edge, 3>(inputs)};
  if (kind != Kind::Plan && origin.line.empty() && current_line) added.origin.line = current_line();
  op.instantiate(added.attrs);
  derive(added);
  added.controls = controls;
  int32_t index = size();
  if (kind != Kind::Plan) {
    // A scope's name, which ends in a slash, has been made unique already.
    bool whole = added.name.ends_with('/');
    added.name = whole ? added.name.substr(0, added.name.size() - 1) : scope + added.name;
    if (!whole || !name_uses_.contains(added.name) || by_name_.contains(added.name))
      added.name = unique_name(added.name);
    by_name_[added.name] = index;
  }
  nodes_.push_back(std::move(added));
  order_.push_back(index);
  if (kind == Kind::Function) order_by_effects(index);
  return index;
}

void Graph::derive(Node& node) {
  SmallVector<const Tensor*, 8> inputs;
  for (Edge input : node.inputs) inputs.push_back(&tensor(input));
  Site site(*node.op, node.attrs, inputs, node.name);
  Specs specs;
  bool valid = true;
  try {
    node.settled = infer(site, specs);
  } catch (Error& error) {
    error.while_tracing = true;
    if (!defers_errors) throw;
    valid = false;
    check_input_count(site);
    specs = unchecked_specs(site);
  }
  node.effects = node.op->effects(site);
  if (valid) {
    fill_inferred_attrs(site, node.attrs);
    if (!node.effects.any()) fold(site, specs, kind == Kind::Plan ? Folding::Constants : Folding::Shapes);
  }
  for (int64_t i = node.outputs.size(); i < specs.size(); ++i) {
    node.outputs.emplace_back(specs[i].tensor()).id = unique_id();
  }
}

// Readers wait only for the last writer, and so not for each other. A writer waits for the readers since then.
void Graph::order_by_effects(int32_t index) {
  Node& added = nodes_[index];
  auto history = [&](int64_t position) -> History& {
    Edge handle = source(added.inputs[position]);
    return histories_[nodes_[handle.node].outputs[handle.output].id];
  };
  for (int64_t position : added.effects.reads) {
    add_once(added.waits_for, history(position).writer);
    history(position).readers.push_back(index);
  }
  for (int64_t position : added.effects.writes) {
    History past = std::exchange(history(position), {index});
    if (past.readers.empty()) past.readers.push_back(past.writer);
    std::ranges::copy_if(past.readers, std::back_inserter(added.waits_for),
                         [&](int32_t n) { return n >= 0 && n != index; });
  }
  if (added.effects.must_run()) add_once(added.waits_for, last_ordered_);
  if (added.effects.ordered) last_ordered_ = index;
}

Value Graph::add_parameter(const Tensor& description, std::string_view node_name) {
  const Op& op = op_for<"Placeholder">();
  Attrs attrs = op.defaults;
  attrs[op.find_attr("dtype")->slot] = description.dtype();
  attrs[op.find_attr("shape")->slot] = description.dims();
  auto held_controls = std::exchange(controls, {});
  Edge edge{add_node(op, attrs, {}, node_name), 0};
  controls = std::move(held_controls);
  nodes_[edge.node].outputs[0].tensor = description;
  parameter_positions_[edge.node] = std::ssize(parameters);
  parameters.push_back({edge, false});
  return value(edge);
}

void Graph::index_parameters() {
  for (int64_t i = 0; const Parameter& parameter : parameters) parameter_positions_[parameter.edge.node] = i++;
}

Edge Graph::add_constant(const Tensor& tensor) {
  const Op& op = op_for<"Const">();
  return {add_node(op, make_attrs(op, {{"value", tensor.owned()}, {"dtype", tensor.dtype()}}), {}, {}), 0};
}

Edge Graph::edge_to(const Value& value) {
  if (value.graph.get() == this) return {value.node, value.output};
  if (value.id == 0) return add_constant(value.tensor);
  if (auto known = captured_.find(value.id); known != captured_.end()) return known->second;
  if (value.symbolic() && of(value).enclosed) {
    const Node& source = of(value).node(value.node);
    out_of_scope(
        format("the tensor '{}' is out of scope: it was made inside '{}', and cannot be used outside. Return it, "
               "assign it to a local variable, or collect it in a tf.TensorArray.\n  {}",
               source.name, of(value).name, source.origin.line));
  }
  if (kind != Kind::Function) {
    if (value.symbolic()) out_of_scope("a tensor must be from the same graph as the op that uses it");
    return captured_[value.id] = add_constant(value.tensor);
  }
  add_parameter(value.symbolic() ? value.tensor : value.tensor.owned(), "capture");
  parameters.back().bound = !value.symbolic();
  captures.push_back(value);
  return captured_[value.id] = parameters.back().edge;
}

Values Graph::extend(int32_t index, Attrs attrs, const Values& more_inputs) {
  if (finished) fail(Code::FailedPrecondition, "the graph of '{}' is finished, so it cannot be differentiated", name);
  auto first_added = std::ssize(order_);
  auto held_controls = std::exchange(controls, {});
  for (const Value& input : more_inputs) nodes_[index].inputs.push_back(edge_to(input));
  controls = std::move(held_controls);
  std::rotate(std::ranges::find(order_, index), order_.begin() + first_added, order_.end());
  nodes_[index].attrs = std::move(attrs);
  derive(nodes_[index]);
  return outputs_of(index);
}

void Graph::refine(Value& value, const Dims& dims) {
  Tensor& known = nodes_[value.node].outputs[value.output].tensor;
  if (!known.dims().fits(dims)) invalid("a tensor of shape {} cannot have shape {}", known.dims(), dims);
  Dims merged = known.dims().merged(dims);
  if (!(merged == known.dims())) known = Tensor::abstract(known.dtype(), merged, known.contents());
  value.tensor = known;
}

Value Graph::value(Edge edge) {
  Value value = nodes_[edge.node].outputs[edge.output];
  value.graph = Ref<Graph>::share(this);
  value.node = edge.node;
  value.output = edge.output;
  return value;
}

Values Graph::outputs_of(int32_t index) {
  Values values;
  for (int32_t i = 0; i < nodes_[index].outputs.size(); ++i) values.push_back(value({index, i}));
  return values;
}

std::optional<int32_t> Graph::find(const std::string& node_name) const {
  auto found = by_name_.find(node_name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::string Graph::unique_name(const std::string& wanted) {
  std::string candidate = wanted;
  for (int32_t& uses = name_uses_[wanted]; uses++ > 0;) {
    candidate = format("{}_{}", wanted, uses - 1);
    if (name_uses_.try_emplace(candidate, 1).second) break;
  }
  return candidate;
}

Edge Graph::source(Edge edge) const {
  auto repeats = [](const Op& op) { return op.has(kAlias) && !op.has(kNoGradient) && !op.has(kNeverFolded); };
  while (repeats(*nodes_[edge.node].op)) edge = nodes_[edge.node].inputs[edge.output];
  return edge;
}

int64_t Graph::parameter_at(Edge edge) const {
  auto found = parameter_positions_.find(source(edge).node);
  return found == parameter_positions_.end() ? -1 : found->second;
}

Ref<Graph> trace(std::string name, std::span<const Tensor> parameters, FunctionRef<Values(const Values&)> body) {
  auto graph = make<Graph>(std::move(name), Graph::Kind::Function);
  Building building(*graph);
  Values arguments;
  for (const Tensor& parameter : parameters) arguments.push_back(graph->add_parameter(parameter));
  for (const Value& result : body(arguments)) graph->add_result(result);
  return graph;
}

void describe(Function& function, const Graph& graph) {
  function.name = graph.name;
  for (const auto& parameter : graph.parameters)
    function.parameters.push_back(graph.tensor(parameter.edge).description());
  for (Edge result : graph.results) {
    function.results.push_back(graph.tensor(result).description());
    function.forwarded.push_back(graph.parameter_at(result));
  }
  std::vector<bool> live = live_nodes(graph, whole_function(graph), [](Edge) { return false; });
  for (int32_t index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    for (const AttrValue& attr : node.attrs) {
      for (const FunctionPtr& called : functions_in(attr))
        function.nesting = std::max(function.nesting, called->nesting + 1);
    }
    if (function.nesting > kMaxFunctionNesting) invalid("functions are nested more than {} deep", kMaxFunctionNesting);
    if (!live[index]) continue;
    function.effects.ordered |= node.effects.ordered;
    for (int64_t input : node.effects.reads) {
      if (int64_t at = graph.parameter_at(node.inputs[input]); at >= 0) function.effects.add_read(at);
    }
    for (int64_t input : node.effects.writes) {
      int64_t at = graph.parameter_at(node.inputs[input]);
      at >= 0 ? function.effects.add_write(at) : void(function.effects.ordered = true);
    }
  }
}

}  // namespace ef
