// What the importer makes of one NodeDef.
#include <algorithm>

#include "model/importer.h"
#include "model/legacy.h"
#include "ops/defs/dataflow.h"

namespace ef {
namespace {

constexpr int64_t kMaxUnknownOutputs = 1 << 12, kLargeConstant = 1 << 16;
// Graphs from before this version wrote an unknown placeholder shape as a scalar's.
constexpr int kScalarPlaceholdersVersion = 22;

// An unknown op's attributes usually tell the dtype of its outputs, which lets a session feed them.
DType guessed_dtype(const proto::NodeDef& node, int index) {
  int number = 0;
  for (const char* name : {"dtype", "Tout", "output_types", "component_types"}) {
    const proto::AttrValue& attr = attr_of(node, name);
    if (number == 0) number = index < attr.list().type_size() ? attr.list().type(index) : attr.type();
  }
  return number > 0 && number < kDTypeCount && kAny.has(DType(number)) ? DType(number) : DType::Invalid;
}

Values apply_named(const Op& op, const Attrs& attrs, const Values& inputs, std::string_view name) {
  Values outputs;
  apply(op, attrs, pointers_to(inputs), outputs, name);
  return outputs;
}

Value read(const Value& handle, std::string_view name) {
  const Op& op = op_for<"ReadVariableOp">();
  if (!handle.tensor.contents()) invalid("a reference does not lead to one variable");
  return apply_named(op, make_attrs(op, {{"dtype", handle.tensor.contents().dtype()}}), {handle}, name)[0];
}

// A large constant that repeats one value, as the first state of an optimiser does, takes memory only if it is used.
bool add_as_fill(const proto::NodeDef& node) {
  const proto::TensorProto& tensor = attr_of(node, "value").tensor();
  Dims dims = io::decode(tensor.tensor_shape());
  if (dims.count() < kLargeConstant || listed_values(tensor) > 1) return false;
  proto::TensorProto one = tensor;
  one.clear_tensor_shape();
  const Op& fill = op_for<"Fill">();
  apply_named(fill, fill.defaults, {int_vector(dims, DType::Int64), io::decode(one)}, node.name());
  return true;
}

}  // namespace

const Value* Importer::handle_of(const Reference& reference) {
  if (provided(reference)) return nullptr;
  const Values& handles = entry_for(reference.node).handles;
  int64_t index = handles.empty() ? 0 : value_of(reference).output;
  return index < handles.size() ? &handles[index] : nullptr;
}

// A variable is read when it is used, if that can differ from when its own node read it.
Value Importer::input_of(const Entry& consumer, const Reference& reference) {
  Value value = value_of(reference);
  const Value* handle = handle_of(reference);
  bool current = !handle || (graph_.controls.empty() && value.dtype() != DType::Resource);
  return current ? value : read(*handle, consumer.definition->name() + "/_read");
}

Attrs Importer::attrs_of(const Op& op, const Entry& entry, bool upgraded) {
  const proto::NodeDef& node = *entry.definition;
  Attrs attrs = library_.attrs_of(op, node, upgraded);
  auto attr = [&](std::string_view name) -> AttrValue& { return attrs[op.find_attr(name)->slot]; };
  if (node.op() == "Variable" || (node.op() == "Placeholder" && library_.producer < kScalarPlaceholdersVersion)) {
    if (attr("shape").as<Dims>().rank() == 0) attr("shape") = Dims::unranked();
  }
  if (role_of(op) == Dataflow::Merge && back_edges_.contains(&entry)) attr(kBackEdge) = int64_t{0};
  if (role_of(op) == Dataflow::Enter) {  // the graph may have such a loop already
    auto [name, added] = frame_names_.try_emplace(attr("frame_name").as<std::string>());
    if (added) name->second = graph_.unique_name(graph_.scope + name->first + "/_frame");
    attr("frame_name") = name->second;
  }
  return attrs;
}

void Importer::add_variable(Entry& entry, Attrs attrs) {
  const Op& op = op_for<"VarHandleOp">();
  const std::string& name = entry.definition->name();
  if (reshaped_.contains(name)) attrs[op.find_attr("shape")->slot] = Dims::unranked();
  entry.handles = apply_named(op, attrs, {}, name + "/_handle");
  entry.awaited = entry.handles[0].node;
  Value value = read(entry.handles[0], name);
  AttrValue& shared_name = graph_.node(entry.awaited).attrs[op.find_attr("shared_name")->slot];
  if (shared_name.as<std::string>().empty()) shared_name = graph_.node(value.node).name;
}

void Importer::add_as_defined(Entry& entry, const std::vector<Reference>& references) {
  const proto::NodeDef& node = *entry.definition;
  if (node.op().find("PyFunc") != std::string::npos)
    invalid("{} calls Python, which a loaded model may not", node.op());
  if (node.op() == "Const" && references.empty() && add_as_fill(node)) return;
  const Op* op = node.op().starts_with('_') ? nullptr : find_op(node.op());
  bool called = !op && library_.contains(node.op()), upgraded = !op && !called;
  op = called ? &op_for<"StatefulPartitionedCall">() : upgraded ? successor_of(node.op()) : op;
  if (!op) fail(Code::Unimplemented, "");
  Attrs attrs = called ? library_.attrs_for_call(node.op()) : attrs_of(*op, entry, upgraded);
  if (upgraded && op == &op_for<"VarHandleOp">()) return add_variable(entry, std::move(attrs));

  // RefSwitch and its like hand a variable on, and Assign and its like take one where their successors do.
  bool hands_on = upgraded && node.op().starts_with("Ref") && !references.empty() && handle_of(references[0]);
  Values inputs;
  for (const Reference& reference : references) {
    bool as_handle = hands_on || (upgraded && std::ranges::count(op->variables, inputs.size(), &Arg::slot) > 0);
    const Value* handle = as_handle ? handle_of(reference) : nullptr;
    inputs.push_back(handle ? *handle : input_of(entry, reference));
  }
  if (upgraded) upgrade_inputs(node, library_, inputs);
  for (const Path* path : op->paths) {
    auto tensors = tensors_of(pointers_to(inputs));
    Site site(*op, attrs, tensors);
    check_input_count(site);
    Value& names = inputs[site.position(*path)];
    names = library_.confinement().checked(names, path->access, node.name());
  }

  // RefIdentity counts, so that its value can be fetched.
  bool writes = hands_on ? op == &op_for<"Identity">() : upgraded && !op->variables.empty() && op->outputs.empty();
  Values outputs = apply_named(*op, attrs, inputs, writes ? node.name() + "/_write" : node.name());
  if (writes) {
    graph_.controls = {entry.awaited = graph_.size() - 1};
    const Op& identity = op_for<"Identity">();  // so that whatever takes the variable from here waits for the write
    entry.handles = apply_named(identity, identity.defaults, {inputs[0]}, node.name() + "/_written");
    read(entry.handles[0], node.name());
  } else if (hands_on) {
    std::ranges::copy_if(outputs, std::back_inserter(entry.handles),
                         [](const Value& output) { return output.dtype() == DType::Resource; });
  } else if (node.op() == "Identity" && node.name().ends_with("/read") && graph_.controls.empty()) {
    // In TensorFlow this snapshot shares the variable's memory, and programs rely on its showing later writes.
    if (const Value* handle = handle_of(references[0])) entry.handles.push_back(*handle);
  }
}

void Importer::add_stand_in(const Entry& entry, const std::vector<Reference>& references, const Error& error) {
  const proto::NodeDef& node = *entry.definition;
  // Only in a function can it be known that nothing will ask for an output.
  int64_t count = graph_.kind == Graph::Kind::Session;
  for (const auto& [output, position] : entry.used_outputs)
    count = std::max(count, std::min(position, kMaxUnknownOutputs) + 1);
  DTypes dtypes;
  for (int i = 0; i < count; ++i) dtypes.push_back(guessed_dtype(node, i));
  bool lacking = error.code == Code::Unimplemented || error.about_dtype;
  std::string what = !lacking ? "" : error.message.empty() ? node.op() : format("{} ({})", node.op(), error.message);
  Values inputs;
  for (const Reference& reference : references) inputs.push_back(value_of(reference));
  apply_named(unsupported_op(),
              make_attrs(unsupported_op(), {{"what", what}, {"fault", lacking ? "" : error.message}, {"Tout", dtypes}}),
              inputs, node.name());
}

// Only `Tensor.shape` and the checks of feeds see these: plans derive shapes anew.
void Importer::add_annotated_shapes(const Entry& entry) {
  const auto& shapes = attr_of(*entry.definition, "_output_shapes").list().shape();
  Values outputs = graph_.outputs_of(entry.index);
  for (int i = 0; i < shapes.size() && i < outputs.size(); ++i) {
    Dims dims = io::decode(shapes[i]);
    bool usable = (kPlain | kString).has(outputs[i].dtype()) && !reshaped_.contains(entry.definition->name());
    if (usable && dims.fits(outputs[i].dims())) graph_.refine(outputs[i], dims);
  }
}

}  // namespace ef
