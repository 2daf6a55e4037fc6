#include "model/library.h"

#include "model/importer.h"

namespace ef {
namespace {

template <class List, class Field, class Convert>
List decode_list(const Field& field, Convert convert) {
  List list;
  for (const auto& item : field) list.push_back(convert(item));
  return list;
}

}  // namespace

Library::Library(const proto::FunctionDefLibrary& functions) {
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
  Building building(*graph);
  Importer importer(definition.node_def(), *this, *graph);
  for (const auto& arg : signature.input_arg()) {
    importer.provide(arg.name(),
                     graph->add_parameter(Tensor::abstract(io::decode(arg.type()), Dims::unranked()), arg.name()));
  }
  Strings results;
  for (const auto& arg : signature.output_arg()) {
    auto result = definition.ret().find(arg.name());
    if (result == definition.ret().end())
      invalid("the function '{}' does not return '{}'", signature.name(), arg.name());
    results.push_back(result->second);
  }
  Values values = importer.import_all(results);
  for (int i = 0; i < values.size(); ++i) {
    if (values[i].dtype() == DType::Invalid) {  // it is never computed, but its callers can be imported
      Tensor& output = graph->node(values[i].node).outputs[values[i].output].tensor;
      output = Tensor::abstract(io::decode(signature.output_arg(i).type()), Dims::unranked());
    }
    graph->add_result(values[i]);
  }
  for (const auto& [output, node] : definition.control_ret()) graph->node(importer.node_named(node)).pinned = true;
  Values captures;
  return make_function(graph, captures);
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
    case proto::AttrValue::kTensor: return io::decode(value.tensor());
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
    default: return {};
  }
}

Attrs Library::attrs_of(const Op& op, const proto::NodeDef& node) {
  Attrs attrs = op.defaults;
  for (const auto& [name, value] : node.attr()) {
    if (name.starts_with('_')) continue;  // TensorFlow's own annotations
    const AttrDef* attr = op.find_attr(name);
    if (!attr) fail(Code::Unimplemented, "the attribute {}", name);
    op.set_attr(attrs, *attr, decode(*attr, value));
  }
  op.check_complete(attrs);
  return attrs;
}

}  // namespace ef
