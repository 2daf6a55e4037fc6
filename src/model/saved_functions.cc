#include "model/saved_functions.h"

#include <algorithm>

#include "graph/control.h"

namespace ef {
namespace {

using Kind = SavedObject::Kind;

// Files from before TensorFlow 2.7 do not say.
int64_t part_count(const proto::TypeSpecProto& spec) {
  const auto& state = spec.type_state().tuple_value().values();
  switch (spec.type_spec_class()) {
    case proto::TypeSpecProto::SPARSE_TENSOR_SPEC: return 3;
    case proto::TypeSpecProto::RAGGED_TENSOR_SPEC: return state.size() > 2 ? state[2].int64_value() + 1 : 0;
    case proto::TypeSpecProto::INDEXED_SLICES_SPEC: return state.size() > 3 && state[3].has_none_value() ? 2 : 3;
    default: return spec.num_flat_components();
  }
}

// The tensors of a nest, in TensorFlow's order, with the key that each is under. A composite's parts are left null.
void flatten(const proto::StructuredValue& nest, const std::string& key, Tensors& tensors, Strings& keys) {
  if (nest.has_tensor_spec_value() || nest.has_bounded_tensor_spec_value()) {
    const auto& spec = nest.has_tensor_spec_value() ? nest.tensor_spec_value() : nest.bounded_tensor_spec_value();
    tensors.push_back(Tensor::abstract(io::decode(spec.dtype()), io::decode(spec.shape())));
    keys.push_back(key);
  }
  for (int64_t part = 0; part < std::min(part_count(nest.type_spec_value()), kMaxRank); ++part) {
    tensors.emplace_back();
    keys.push_back(format("{}/{}", key, part));
  }
  for (const auto* sequence : {&nest.list_value(), &nest.tuple_value()}) {
    for (const auto& item : sequence->values()) flatten(item, key, tensors, keys);
  }
  for (const auto& field : nest.named_tuple_value().values()) flatten(field.value(), field.key(), tensors, keys);
  std::map<std::string, const proto::StructuredValue*> sorted;
  for (const auto& [name, item] : nest.dict_value().fields()) sorted[name] = &item;
  for (const auto& [name, item] : sorted) flatten(*item, name, tensors, keys);
}

void complete(Tensors& described, std::span<const Tensor> actual, const std::string& name) {
  if (described.size() != std::ssize(actual))
    invalid("the function '{}' does not have the tensors that its specs list", name);
  for (int64_t i = 0; i < described.size(); ++i) {
    if (!described[i]) described[i] = actual[i];
    if (described[i].dtype() != actual[i].dtype())
      invalid("the function '{}' does not have the dtypes that its specs list", name);
  }
}

// What a node takes its input at `position` to hold, if that is a variable.
Tensor held_for(const Node& node, int64_t position) {
  for (const Variable* variable : node.op->variables) {
    const AttrDef* type = variable->holds.attr;
    if (variable->slot == position && type && node.attrs[type->slot].kind() == AttrKind::Type) {
      return Tensor::abstract(node.attrs[type->slot].as<DType>(), Dims::unranked());
    }
  }
  for (const AttrValue& attr : node.attrs) {
    for (const FunctionPtr& called : functions_in(attr)) {
      int64_t at = position - (node.inputs.size() - called->parameters.size());  // its arguments come last
      if (at >= 0 && called->parameters[at].dtype() == DType::Resource && called->parameters[at].contents()) {
        return called->parameters[at].contents();
      }
    }
  }
  return {};
}

// A gradient needs the dtype of each variable that a branch or a loop takes. Old files show it only by its use.
void describe_variables(const proto::FunctionDef& definition, Graph& graph) {
  auto describe = [&](int64_t parameter, const Tensor& held) {
    Tensor& handle = graph.node(graph.parameters[parameter].edge.node).outputs[0].tensor;
    if (held && handle.dtype() == DType::Resource && !handle.contents())
      handle = Tensor::abstract(DType::Resource, {}, held);
  };
  for (int64_t i = 0; const auto& arg : definition.signature().input_arg()) {
    if (arg.handle_data_size() == 1)
      describe(i, Tensor::abstract(io::decode(arg.handle_data(0).dtype()), io::decode(arg.handle_data(0).shape())));
    ++i;
  }
  for (int32_t index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    for (int64_t i = 0; i < node.inputs.size(); ++i) {
      int64_t parameter =
          graph.tensor(node.inputs[i]).dtype() == DType::Resource ? graph.parameter_at(node.inputs[i]) : -1;
      if (parameter >= 0) describe(parameter, held_for(node, i));
    }
  }
}

}  // namespace

SavedFunctions::SavedFunctions(const proto::MetaGraphDef& meta, std::vector<SavedObject>& objects,
                               const std::string& folder)
    : saved_(meta.object_graph_def()),
      objects_(objects),
      library_(meta.graph_def().library(), folder),
      gradients_(meta.graph_def().library(), saved_, objects) {
  library_.amend = [this](const proto::FunctionDef& definition, Graph& graph) {
    describe_variables(definition, graph);
    gradients_.attach(definition, graph, library_);
  };
}

const proto::SavedConcreteFunction& SavedFunctions::concrete(const std::string& name) const {
  auto found = saved_.concrete_functions().find(name);
  if (found == saved_.concrete_functions().end()) invalid("the function '{}' is missing", name);
  return found->second;
}

std::optional<int> SavedFunctions::child(int object, std::string_view name) const {
  auto found = std::ranges::find(objects_[object].children, name, &std::pair<std::string, int>::first);
  return found == objects_[object].children.end() ? std::nullopt : std::optional(found->second);
}

Value SavedFunctions::captured(int object, DType dtype) {
  const SavedObject& used = objects_[object];
  if (used.value) return used.value;
  if (used.kind != Kind::Resource) invalid("a function captures the object {}, which has no value", object);
  return emit<"_Unsupported">({}, {{"what", used.identifier}, {"Tout", DTypes{dtype}}});
}

Signature SavedFunctions::bind(const std::string& name, Tensors inputs, Tensors outputs) {
  const auto& bound = concrete(name).bound_inputs();
  FunctionPtr body = library_.function(name);
  complete(inputs,
           {body->parameters.data(), static_cast<size_t>(std::max<int64_t>(body->parameters.size() - bound.size(), 0))},
           name);
  complete(outputs, body->results, name);
  if (bound.size() > body->parameters.size()) invalid("the function '{}' captures more than it takes", name);
  Signature signature{.inputs = std::move(inputs), .outputs = std::move(outputs)};
  for (int object : bound) {
    if (object < 0 || object >= std::ssize(objects_))
      invalid("the function '{}' captures an object that is missing", name);
    if (objects_[object].kind == Kind::Variable) signature.variables.push_back(object);
    if (objects_[object].kind == Kind::Resource) create(object);
  }
  // Binding the captures here makes them constants of every plan.
  Ref<Graph> graph = trace(name, signature.inputs, [&](Values arguments) {
    Graph& here = *Graph::current();
    here.defers_errors = true;
    for (int object : bound) arguments.push_back(captured(object, body->parameters[arguments.size()].dtype()));
    Values results = emit_call(body, pointers_to(arguments));
    for (int64_t i = 0; i < results.size(); ++i) {
      if (results[i].dims().fits(signature.outputs[i].dims())) here.refine(results[i], signature.outputs[i].dims());
    }
    return results;
  });
  signature.function = with_fed_arguments(make_function(graph, signature.captures), signature.inputs.size());
  return signature;
}

Signature SavedFunctions::bind(int object) {
  const auto& node =
      object >= 0 && object < saved_.nodes_size() ? saved_.nodes(object) : proto::SavedObject::default_instance();
  const auto& bare = node.bare_concrete_function();
  if (!node.has_bare_concrete_function() && node.function().concrete_functions().empty()) {
    invalid("the object {} is not a function that was traced", object);
  }
  const std::string& name = node.has_function() ? node.function().concrete_functions(0) : bare.concrete_function_name();
  Signature described;
  flatten(concrete(name).canonicalized_input_signature(), "", described.inputs, described.input_names);
  flatten(concrete(name).output_signature(), "", described.outputs, described.output_names);
  Signature signature = bind(name, std::move(described.inputs), std::move(described.outputs));
  signature.input_names = std::move(described.input_names);
  signature.output_names = std::move(described.output_names);
  signature.positional = bare.allowed_positional_arguments();
  return signature;
}

Tensors SavedFunctions::call(const Signature& function, const Tensors& arguments) {
  auto inputs = pointers_to(arguments);
  for (const Value& capture : function.captures) inputs.push_back(&capture.tensor);
  function.function->check_arguments(inputs);
  Tensors results;
  function.function->call(inputs, false, results);
  return results;
}

void SavedFunctions::prepare(int resource, FunctionRef<void()> step) try {
  if (objects_[resource].identifier.empty()) step();
} catch (const Error& error) {
  if (error.code != Code::Unimplemented) throw;
  constexpr std::string_view kLacks = "lacks: ";
  size_t list = error.message.find(kLacks);
  objects_[resource].identifier = error.message.substr(list == std::string::npos ? 0 : list + kLacks.size());
  objects_[resource].value = {};
}

void SavedFunctions::create(int resource) {
  if (objects_[resource].value) return;
  if (++creating_ > kMaxFunctionNesting) invalid("resources are made from each other in a cycle, or too long a chain");
  prepare(resource, [&] {
    Tensors made = call(child(resource, "_create_resource").value_or(-1), {});
    if (made.size() != 1) invalid("the function that makes the resource {} gives {} results", resource, made.size());
    (objects_[resource].value = made[0]).identify();
  });
  --creating_;
}

void SavedFunctions::initialize(int resource) {
  if (std::optional<int> function = child(resource, "_initialize")) prepare(resource, [&] { call(*function, {}); });
}

}  // namespace ef
