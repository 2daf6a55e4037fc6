#include "model/node_writer.h"

#include "graph/replay.h"
#include "model/portable.h"
#include "ops/defs/dataflow.h"

namespace ef {
namespace {

void encode_attr(const AttrDef& attr, const AttrValue& value, proto::AttrValue& message) {
  auto list = [&]() -> proto::AttrValue::ListValue& { return *message.mutable_list(); };
  if (value.kind() >= AttrKind::IntList) list();  // even if it is empty
  switch (value.kind()) {
    case AttrKind::Int: return message.set_i(value.as<int64_t>());
    case AttrKind::Float: return message.set_f(value.as<float>());
    case AttrKind::Bool: return message.set_b(value.as<bool>());
    case AttrKind::Type: return message.set_type(io::encode(value.as<DType>()));
    case AttrKind::Choice: return message.set_s(std::string(attr.choices[value.as<int64_t>()]));
    case AttrKind::String: return message.set_s(value.as<std::string>());
    case AttrKind::Shape: *message.mutable_shape() = io::encode(value.as<Dims>()); return;
    case AttrKind::Tensor: *message.mutable_tensor() = io::encode(value.as<Tensor>()); return;
    case AttrKind::IntList: return list().mutable_i()->Add(value.as<Ints>().begin(), value.as<Ints>().end());
    case AttrKind::FloatList: return list().mutable_f()->Add(value.as<Floats>().begin(), value.as<Floats>().end());
    case AttrKind::StringList: return list().mutable_s()->Add(value.as<Strings>().begin(), value.as<Strings>().end());
    case AttrKind::TypeList:
      for (DType dtype : value.as<DTypes>()) list().add_type(io::encode(dtype));
      return;
    case AttrKind::ShapeList:
      for (const Dims& dims : value.as<Shapes>()) *list().add_shape() = io::encode(dims);
      return;
    default: return;
  }
}

bool is_control_flow(std::string_view op) {
  if (op.starts_with("Stateless")) op.remove_prefix(std::string_view("Stateless").size());
  return op == "If" || op == "Case" || op == "While";
}

// TensorFlow folds and merges calls that do not say they have state, as one that draws random numbers has.
std::string with_state(const std::string& op) {
  if (op == "PartitionedCall") return "StatefulPartitionedCall";
  return is_control_flow(op) && op.starts_with("Stateless") ? op.substr(std::string_view("Stateless").size()) : op;
}

// The nodes that a function needs, and those that they wait for: a write may wait for an earlier one only through a
// read that nothing uses.
std::vector<bool> needed_nodes(const Graph& graph) {
  Goal goal = whole_function(graph);
  for (int32_t index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (node.effects.must_run()) goal.targets.insert(goal.targets.end(), node.waits_for.begin(), node.waits_for.end());
  }
  return live_nodes(graph, goal, [](Edge) { return false; });
}

}  // namespace

proto::NodeDef& NodeWriter::start(std::string_view op, const std::string& name, const Outputs& inputs,
                                  const Strings& after) {
  proto::NodeDef& message = *nodes_.Add();
  message.set_op(std::string(op));
  message.set_name(name);
  for (const Output& input : inputs) message.add_input(input.input);
  for (const std::string& node : after) message.add_input("^" + node);
  return message;
}

NodeWriter::Output NodeWriter::output(const std::string& node, std::string_view arg, int64_t item,
                                      int64_t position) const {
  std::string tensor = format("{}:{}", node, position);
  return {!function_.empty() ? format("{}:{}:{}", node, arg, item) : position > 0 ? tensor : node, tensor};
}

NodeWriter::Output NodeWriter::add(std::string_view op, const std::string& name, DType dtype, const Outputs& inputs,
                                   const Strings& after) {
  proto::NodeDef& message = start(op, names_.fresh(name), inputs, after);
  (*message.mutable_attr())[op == "Const" ? "dtype" : "T"].set_type(io::encode(dtype));
  return output(message.name(), op_named(op).outputs[0]->name, 0, 0);
}

NodeWriter::Output NodeWriter::add_constant(const std::string& name, int32_t value) {
  Output constant = add("Const", name, DType::Int32, {});
  *(*nodes_.rbegin()->mutable_attr())["value"].mutable_tensor() = io::encode(Tensor::scalar(value));
  return constant;
}

std::string NodeWriter::add_no_op(const Strings& after) {
  return start("NoOp", names_.fresh("NoOp"), {}, after).name();
}

void NodeWriter::write_all(const Graph& graph) {
  Progress done(graph.size());
  std::vector<std::pair<proto::NodeDef*, int64_t>> loops;
  for (int32_t index : graph.order()) {
    write(graph, index, done);
    const Node& node = graph.node(index);
    const AttrDef* back_edge = node.op->find_attr(kBackEdge);
    if (back_edge && node.attrs[back_edge->slot].as<int64_t>() >= 0) {
      loops.emplace_back(&*nodes_.rbegin(), node.attrs[back_edge->slot].as<int64_t>());
    }
  }
  for (auto [merge, next_iteration] : loops) {
    auto& inputs = *merge->mutable_input();
    inputs.Add(std::string(done.at(next_iteration).name));
    proto::AttrValue& count = (*merge->mutable_attr())["N"];
    std::rotate(inputs.begin() + count.i(), inputs.end() - 1, inputs.end());  // control inputs come last
    count.set_i(count.i() + 1);
  }
}

NodeWriter::Outputs NodeWriter::write_function(const Graph& graph, const Outputs& arguments) {
  Progress done(graph.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    done[graph.parameters[i].edge.node] = {arguments[i].input, {arguments[i]}};
  std::vector<bool> needed = needed_nodes(graph);
  for (int32_t index : graph.order()) {
    if (!needed[index] || !done[index].name.empty()) continue;
    write(graph, index, done);
    if (graph.node(index).pinned || graph.node(index).effects.any()) with_effects.push_back(done[index].name);
  }
  Outputs results;
  for (Edge result : graph.results) results.push_back(done[result.node].outputs[result.output]);
  return results;
}

void NodeWriter::write(const Graph& graph, int32_t index, Progress& done) {
  const Node& node = graph.node(index);
  Outputs inputs;
  for (Edge input : node.inputs) inputs.push_back(done[input.node].outputs[input.output]);
  std::set<std::string> after;
  for (const auto* earlier : {&node.controls, &node.waits_for}) {
    for (int32_t other : *earlier) after.insert(done[other].name);
  }
  after.erase("");
  Strings waited(after.begin(), after.end());
  done[index] = is_portable(node) ? write_node(graph, node, names_.of(node), std::move(inputs), waited)
                                  : write_in_parts(graph, node, names_.of(node), inputs, waited);
}

// The last of the parts takes the node's name.
NodeWriter::Written NodeWriter::write_in_parts(const Graph& graph, const Node& node, const std::string& name,
                                               const Outputs& inputs, const Strings& after) {
  Ref<Graph> parts = portable_parts(graph, node, exporter_.custom_gradients_);
  Progress done(parts->size());
  for (int32_t index : parts->order()) {
    if (index < std::ssize(inputs)) {
      done[index].outputs = {inputs[index]};
      continue;
    }
    const Node& part = parts->node(index);
    Outputs used;
    for (Edge input : part.inputs) used.push_back(done[input.node].outputs[input.output]);
    std::string own = index + 1 == parts->size() ? name : names_.fresh(name + "/" + part.name);
    done[index] =
        is_portable(part) ? write_node(*parts, part, own, used, after) : write_in_parts(*parts, part, own, used, after);
  }
  if (exporter_.custom_gradients_ && !function_.empty()) register_gradient(graph, node, inputs, *nodes_.rbegin());
  return done.back();
}

void NodeWriter::register_gradient(const Graph& graph, const Node& node, const Outputs& inputs,
                                   proto::NodeDef& message) {
  std::optional<PortableGradient> gradient = portable_gradient(graph, node);
  if (!gradient) return;
  Exporter::CustomGradient written{
      exporter_.add_function(gradient->function), function_, gradient->function, {}, gradient->given};
  for (int64_t position : gradient->captured) written.captured.push_back(inputs[position].tensor);
  auto& registered = *exporter_.message.mutable_library()->add_registered_gradients();
  registered.set_gradient_func(written.name);
  registered.set_registered_op_type(format("CustomGradient-{}", ++exporter_.next_number_));
  (*message.mutable_attr())["_gradient_op_type"].set_s(registered.registered_op_type());
  exporter_.gradients.push_back(std::move(written));
}

NodeWriter::Written NodeWriter::write_node(const Graph& graph, const Node& node, std::string name, Outputs inputs,
                                           const Strings& after) {
  bool counted = !function_.empty() && is_control_flow(node.op->name) && node.op->name.ends_with("While");
  int64_t added = counted ? 2 : 0;
  if (counted)
    inputs.insert(inputs.begin(),
                  {add_constant(name + "/loop_counter", 0), add_constant(name + "/maximum_iterations", -1)});
  proto::NodeDef& message = start(node.op->name, name, inputs, after);
  write_attrs(node, message, counted);

  auto& attrs = *message.mutable_attr();
  auto& shapes = *attrs["_output_shapes"].mutable_list();
  for (int64_t i = 0; i < added; ++i) shapes.add_shape();
  for (const Value& value : node.outputs) *shapes.add_shape() = io::encode(value.dims());
  if (is_control_flow(node.op->name)) {
    attrs["output_shapes"] = proto::AttrValue(attrs["_output_shapes"]);
    attrs["_lower_using_switch_merge"].set_b(true);
  }
  if (node.outputs.empty()) attrs.erase("_output_shapes");

  SmallVector<const Tensor*, 8> described;
  for (Edge input : node.inputs) described.push_back(&graph.tensor(input));
  Site site(*node.op, node.attrs, described);
  Written written{std::move(name)};
  for (const Arg* arg : node.op->outputs) {
    for (int64_t i = 0; i < site.output_count(*arg); ++i) {
      written.outputs.push_back(output(written.name, arg->name, added + i, added + std::ssize(written.outputs)));
    }
  }
  return written;
}

void NodeWriter::write_attrs(const Node& node, proto::NodeDef& message, bool counted) {
  using Role = Exporter::Role;
  auto& attrs = *message.mutable_attr();
  bool calls = false, has_state = node.effects.any();
  for (const AttrDef* attr : node.op->attrs) {
    const AttrValue& value = node.attrs[attr->slot];
    if (attr->name.starts_with('_') || value.kind() == AttrKind::Unset) continue;
    proto::AttrValue& encoded = attrs[std::string(attr->name)];
    for (int i = 0; counted && attr->name == "T" && i < 2; ++i) encoded.mutable_list()->add_type(proto::DT_INT32);
    encode_attr(*attr, value, encoded);
    for (const FunctionPtr& function : functions_in(value)) {
      const auto& called = exporter_.add_function(function, !counted               ? Role::Plain
                                                            : attr->name == "body" ? Role::Body
                                                                                   : Role::Condition);
      (value.kind() == AttrKind::Function ? encoded.mutable_func() : encoded.mutable_list()->add_func())
          ->set_name(called.name);
      calls = true;
      has_state |= called.stateful;
    }
  }
  if (has_state) message.set_op(with_state(message.op()));
  stateful |= has_state || (!calls && node.op->has(kNeverFolded));
  if (const AttrDef* table = node.op->find_attr("_table"); table && !function_.empty()) {
    const Object& kept = **node.attrs[table->slot].as<Tensor>().data<Ref<Object>>();
    attrs["shared_name"].set_s(exporter_.table_name(kept, attrs["shared_name"].s()));
  }
}

}  // namespace ef
