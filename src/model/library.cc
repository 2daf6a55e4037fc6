#include "model/library.h"

#include <algorithm>

#include "graph/control.h"
#include "model/importer.h"

namespace ef {
namespace {

constexpr int64_t kMaxSize = 1 << 22, kMaxRepeatedBytes = int64_t{1} << 30;

template <class List, class Field, class Convert>
List decode_list(const Field& field, Convert convert) {
  List list;
  for (const auto& item : field) list.push_back(convert(item));
  return list;
}

}  // namespace

int64_t listed_values(const proto::TensorProto& tensor) {
  if (!tensor.tensor_content().empty()) return INT64_MAX;
  return std::max({tensor.float_val_size(), tensor.double_val_size(), tensor.int_val_size(), tensor.string_val_size(),
                   tensor.int64_val_size(), tensor.bool_val_size(), tensor.half_val_size(), tensor.uint32_val_size(),
                   tensor.uint64_val_size(), tensor.scomplex_val_size() / 2, tensor.dcomplex_val_size() / 2});
}

Library::Library(const proto::FunctionDefLibrary& functions, const std::string& folder)
    : confinement_(make<Confinement>(folder)) {
  for (const auto& function : functions.function()) entries_.try_emplace(function.signature().name(), Entry{&function});
}

FunctionPtr Library::function(const std::string& name) {
  auto found = entries_.find(name);
  if (found == entries_.end()) invalid("the function '{}' is not in the graph's library", name);
  Entry& entry = found->second;
  if (entry.importing) invalid("the function '{}' calls itself, or could not be imported", name);
  if (entry.function) return entry.function;
  if (depth_ == kMaxFunctionNesting) invalid("functions are nested more than {} deep", kMaxFunctionNesting);
  entry.importing = true;  // stays set if it fails, so that it is not tried again for every caller
  ++depth_;
  try {
    entry.function = import(*entry.definition);
  } catch (...) {
    --depth_;
    throw;
  }
  --depth_;
  entry.importing = false;
  return entry.function;
}

FunctionPtr Library::import(const proto::FunctionDef& definition) {
  const proto::OpDef& signature = definition.signature();
  auto graph = make<Graph>(signature.name(), Graph::Kind::Function);
  InputMap parameters;
  for (const auto& arg : signature.input_arg()) {
    parameters.emplace_back(
        arg.name(), graph->add_parameter(Tensor::abstract(io::decode(arg.type()), Dims::unranked()), arg.name()));
  }
  Strings wanted;
  for (const auto& arg : signature.output_arg()) {
    auto result = definition.ret().find(arg.name());
    if (result == definition.ret().end() || result->second.starts_with('^'))
      invalid("the function '{}' does not return '{}'", signature.name(), arg.name());
    wanted.push_back(result->second);
  }
  for (const auto& [output, node] : definition.control_ret()) wanted.push_back("^" + node);
  for (Edge edge : import_nodes(*graph, definition.node_def(), *this, parameters, wanted)) {
    if (edge.output < 0) {
      graph->node(edge.node).pinned = true;
      continue;
    }
    Tensor& output = graph->node(edge.node).outputs[edge.output].tensor;
    if (output.dtype() == DType::Invalid) {  // it is never computed, but its callers can be imported
      auto position = static_cast<int>(graph->results.size());
      output = Tensor::abstract(io::decode(signature.output_arg(position).type()), Dims::unranked());
    }
    graph->results.push_back(edge);
  }
  if (amend) amend(definition, *graph);
  int64_t size = inlined_size(*graph, 0);
  Values captures;
  FunctionPtr function = make_function(graph, captures);
  sizes_[function.get()] = size;
  return function;
}

void Library::spend(int64_t nodes_and_tensors) {
  if ((spent_ += nodes_and_tensors) > kMaxSize) invalid("the graph has over {} nodes and tensors", kMaxSize);
}

// A loop counts twice, since it is planned again until its shapes are stable.
int64_t Library::inlined_size(const Graph& graph, int32_t first_node) const {
  int64_t size = 0;
  for (int32_t index = first_node; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    size += 1;
    for (const AttrValue& attr : node.attrs) {
      for (const FunctionPtr& called : functions_in(attr)) {
        auto known = sizes_.find(called.get());
        int64_t each = known == sizes_.end() ? inlined_size(called->graph(), 0) : known->second;
        size += node.op->name.ends_with("While") ? 2 * each : each;
      }
    }
    if (size > kMaxSize) invalid("the graph has over {} ops once its functions are inlined", kMaxSize);
  }
  return size;
}

Tensor Library::decode(const proto::TensorProto& tensor) {
  int64_t repeats = io::decode(tensor.tensor_shape()).count() - listed_values(tensor);
  if (repeats > 0) {
    int64_t each = size_of(io::decode(tensor.dtype()));
    if (tensor.string_val_size() > 0) each += std::ssize(*tensor.string_val().rbegin());
    if (repeats > (kMaxRepeatedBytes - repeated_bytes_) / each)
      invalid("the graph's constants are padded with over {} bytes of repeated values", kMaxRepeatedBytes);
    repeated_bytes_ += repeats * each;
  }
  return io::decode(tensor);
}

AttrValue Library::decode(const AttrDef& attr, const proto::AttrValue& value) {
  auto as_dtype = [](int number) { return io::decode(static_cast<proto::DataType>(number)); };
  const auto& list = value.list();
  switch (value.value_case()) {
    case proto::AttrValue::kS: return value.s();
    case proto::AttrValue::kI: return value.i();
    case proto::AttrValue::kF: return value.f();
    case proto::AttrValue::kB: return value.b();
    case proto::AttrValue::kType: return as_dtype(value.type());
    case proto::AttrValue::kShape: return io::decode(value.shape());
    case proto::AttrValue::kTensor: return decode(value.tensor());
    case proto::AttrValue::kFunc: return function(value.func().name());
    default: break;
  }
  switch (attr.kind) {
    case AttrKind::IntList: return decode_list<Ints>(list.i(), std::identity());
    case AttrKind::FloatList: return decode_list<Floats>(list.f(), std::identity());
    case AttrKind::StringList: return decode_list<Strings>(list.s(), std::identity());
    case AttrKind::TypeList: return decode_list<DTypes>(list.type(), as_dtype);
    case AttrKind::ShapeList:
      return decode_list<Shapes>(list.shape(), [](const auto& shape) { return io::decode(shape); });
    case AttrKind::FunctionList:
      return decode_list<Functions>(list.func(), [&](const auto& named) { return function(named.name()); });
    default: return {};
  }
}

Attrs Library::attrs_of(const Op& op, const proto::NodeDef& node, bool upgraded) {
  Attrs attrs = op.defaults;
  for (const auto& [name, value] : node.attr()) {
    if (name.starts_with('_')) continue;  // TensorFlow's own annotations
    const AttrDef* attr = op.find_attr(name);
    if (!attr && !upgraded) fail(Code::Unimplemented, "the attribute {}", name);
    if (attr && !(upgraded && attr->source >= 0)) op.set_attr(attrs, *attr, decode(*attr, value));
  }
  op.check_complete(attrs);
  return attrs;
}

Attrs Library::attrs_for_call(const std::string& name) {
  FunctionPtr called = function(name);
  return make_attrs(op_for<"StatefulPartitionedCall">(), {{"f", called}, {"Tout", result_dtypes(*called)}});
}

int64_t Library::output_position(const proto::NodeDef& definition, const Node& node, const Graph& graph,
                                 std::string_view output) const {
  if (auto called = entries_.find(definition.op()); called != entries_.end() && node.op->name != definition.op()) {
    const auto& args = called->second.definition->signature().output_arg();
    return std::ranges::find(args, output, &proto::OpDef::ArgDef::name) - args.begin();
  }
  auto arg = std::ranges::find(node.op->outputs, output, &Arg::name);
  if (arg == node.op->outputs.end()) invalid("{} has no output named '{}'", node.op->name, output);
  SmallVector<const Tensor*, 8> inputs;
  for (Edge input : node.inputs) inputs.push_back(&graph.tensor(input));
  return Site(*node.op, node.attrs, inputs).output_position(**arg);
}

}  // namespace ef
