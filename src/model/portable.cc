#include "model/portable.h"

#include "graph/replay.h"
#include "ops/defs/host_function.h"
#include "ops/defs/tensor_list.h"

namespace ef {
namespace {

template <class T>
decltype(auto) attr(const Node& node, std::string_view name) {
  return node.attrs[node.op->find_attr(name)->slot].as<T>();
}

[[noreturn]] void refuse(const Node& node, std::string_view what) {
  fail(Code::Unimplemented, "the graph cannot be saved, since '{}' in '{}' {}{}{}", node.name, node.origin.function,
       what, node.origin.line.empty() ? "" : "\n  ", node.origin.line);
}

constexpr std::string_view kCallsPython = "calls Python, as tf.py_function and tf.numpy_function do";

Value list_constant(const Node& node) {
  const Tensor& handle = attr<Tensor>(node, "value");
  const auto* list = handle.object<TensorList>();
  if (handle.object<HostFunction>()) refuse(node, kCallsPython);
  if (!list) refuse(node, format("is a {} from outside that no saved object owns", handle.dtype()));
  const Dims& dims = list->element.dims();
  Value shape = dims.ranked() ? int_vector(dims, DType::Int64) : Tensor::scalar(-1);
  Value made = emit<"TensorListReserve">({shape, constant(static_cast<double>(list->size()), DType::Int32)},
                                         {{"element_dtype", list->element.dtype()}});
  for (int32_t i = 0; i < list->size(); ++i) {
    if (list->items[i]) made = emit<"TensorListSetItem">({made, Value(Tensor::scalar(i)), Value(list->items[i])});
  }
  return made;
}

Value magnitude(const Value& x) {
  if (!kComplex.has(x.dtype())) return emit<"Abs">({x});
  return emit<"ComplexAbs">({x}, {{"Tout", x.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64}});
}

Value is_close(const Value& x, const Value& y, const Value& relative, const Value& absolute) {
  Value size = magnitude(y), allowed = cast(absolute, size.dtype()) + cast(relative, size.dtype()) * size;
  Value near = emit<"LogicalAnd">({emit<"LessEqual">({magnitude(x - y), allowed}), emit<"IsFinite">({size})});
  return emit<"LogicalOr">({emit<"Equal">({x, y}), near});
}

// As TensorFlow has it, which fails for a singular matrix.
Value adjugate(const Value& x) {
  auto widened = [](const Value& y) { return emit<"ExpandDims">({y, Value(Tensor::scalar(-1))}); };
  return widened(widened(emit<"MatrixDeterminant">({x}))) * emit<"MatrixInverse">({x});
}

// The three lists of a _CustomGradient's inputs.
struct GradientInputs {
  explicit GradientInputs(const Node& node)
      : values(std::ssize(attr<DTypes>(node, "T"))), sources(std::ssize(attr<DTypes>(node, "Tsources"))) {}

  int64_t values, sources;
};

// As in TensorFlow, the sources go through the IdentityN too, so that it can give them their gradients.
Values custom_gradient(const Node& node, const Values& x, bool custom_gradients) {
  auto [values, sources] = GradientInputs(node);
  Values passed;
  for (const Value& each : std::span(x.data(), values + (custom_gradients ? sources : 0))) {
    if (custom_gradients && attr<Functions>(node, "traced").empty()) {
      std::string why = "its custom gradient could not be traced when it was saved";
      passed.push_back(emit<"PreventGradient">({each}, {{"message", why}}));
    } else if (each.dtype() == DType::Resource && each.tensor.contents()) {
      passed.push_back(emit<"ReadVariableOp">({each}, {{"dtype", each.tensor.contents().dtype()}}));
    } else {
      passed.push_back(each);
    }
  }
  return passed;
}

Values parts_of(const Node& node, const Values& x, bool custom_gradients) {
  std::string_view op = node.op->name;
  if (op == "Const") return {list_constant(node)};
  if (op == "_Normalize") return {(x[0] - x[1]) * x[2] + x[3]};
  if (op == "_IsClose") return {is_close(x[0], x[1], x[2], x[3])};
  if (op == "_StrictCholesky") return {emit<"Cholesky">({x[0]})};
  if (op == "_Adjugate") return {adjugate(x[0])};
  if (op == "_CustomGradient") return custom_gradient(node, x, custom_gradients);
  if (op == "_CheckPaths" || op == "_NoteFedPaths") return x;  // the next loader adds its own
  if (op == "_RestartStreams") return {};                      // TensorFlow does that only while it traces
  if (op == "_HostCall") refuse(node, kCallsPython);
  if (op == "_PrintToFile") refuse(node, "prints to a file, which a loaded model may not");
  if (op == "_Unsupported")
    refuse(node,
           format("could not be loaded: {}{}", attr<std::string>(node, "what"), attr<std::string>(node, "fault")));
  auto arguments = pointers_to(x);
  auto inputs = tensors_of(arguments);
  Site site(*node.op, node.attrs, inputs);
  if (!node.op->expands(site)) refuse(node, format("is {}, an op that TensorFlow lacks", op));
  Values results;
  apply_parts(site, arguments, results);
  return results;
}

Tensors inputs_of(const Graph& graph, const Node& node) {
  Tensors inputs;
  for (Edge input : node.inputs) inputs.push_back(graph.tensor(input).description());
  return inputs;
}

}  // namespace

bool is_portable(const Node& node) {
  return !node.op->name.starts_with('_') &&
         !(node.op->name == "Const" && kHandle.has(attr<Tensor>(node, "value").dtype()));
}

Ref<Graph> portable_parts(const Graph& graph, const Node& node, bool custom_gradients) {
  return trace(node.origin.function, inputs_of(graph, node), [&](const Values& inputs) {
    Graph::current()->defers_errors = true;
    Values results = parts_of(node, inputs, custom_gradients);
    return emit_all(results.empty() ? op_for<"NoOp">() : op_for<"IdentityN">(), pointers_to(results));
  });
}

std::optional<PortableGradient> portable_gradient(const Graph& graph, const Node& node) {
  if (node.op->name != "_CustomGradient" || attr<Functions>(node, "traced").empty()) return std::nullopt;
  GradientInputs count(node);
  int64_t seeds = count.values + count.sources;
  Tensors inputs = inputs_of(graph, node), parameters;
  const Ints& filled = attr<Ints>(node, "filled");
  PortableGradient gradient{{}, {}, std::vector<bool>(seeds)};
  for (int64_t i = 0; i < seeds; ++i) parameters.push_back(described(inputs[i]));
  for (int64_t i = seeds; i < inputs.size(); ++i) gradient.captured.push_back(i);
  for (int64_t i = 0; i < count.sources; ++i) {  // rows are made dense, for which they need their source's shape
    if (filled.contains(3 * i + 1) && !filled.contains(3 * i + 2)) gradient.captured.push_back(count.values + i);
  }
  for (int64_t position : gradient.captured) parameters.push_back(inputs[position]);

  auto backward = [&](const Values& all) {
    Graph::current()->defers_errors = true;
    Values arguments(std::span(all.data(), count.values)), places(3 * count.sources), results;
    arguments.append(std::span(all.data() + seeds, inputs.size() - seeds));
    Values found = replay(attr<Functions>(node, "traced")[0]->graph(), pointers_to(arguments));
    for (int64_t i = 0; i < std::min(found.size(), filled.size()); ++i) {
      if (filled[i] >= 0 && filled[i] < places.size()) places[filled[i]] = found[i];
    }
    for (int64_t i = 0, next_source = inputs.size(); i < count.sources; ++i) {
      Gradient each{places[3 * i], places[3 * i + 1], places[3 * i + 2]};
      if (each.indices && !each.dense_shape) each.dense_shape = shape_of(all[next_source++]);
      if (each) results.push_back(each.dense());
      gradient.given[count.values + i] = static_cast<bool>(each);
    }
    return results;
  };
  Values none;
  gradient.function = make_function(trace("custom_gradient", parameters, backward), none);
  return gradient;
}

}  // namespace ef
