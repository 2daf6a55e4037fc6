#include "model/legacy.h"

#include <algorithm>
#include <map>

#include "graph/control.h"

namespace ef {
namespace {

std::string successor_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> renamed = {
      {"Assign", "AssignVariableOp"},
      {"AssignAdd", "AssignAddVariableOp"},
      {"AssignSub", "AssignSubVariableOp"},
      {"BatchNormWithGlobalNormalization", "_Normalize"},
      {"DisableCopyOnRead", "VarIsInitializedOp"},  // a hint, so any op will do that only looks at the variable
      {"IsVariableInitialized", "VarIsInitializedOp"},
      {"Iterator", "IteratorV2"},
      {"OneShotIterator", "_OneShotIterator"},
      {"PlaceholderV2", "Placeholder"},
      {"Reverse", "ReverseV2"},
      {"TensorArrayPack", "TensorArrayGatherV3"},
      {"TensorArrayUnpack", "TensorArrayScatterV3"},
      {"Variable", "VarHandleOp"},
      {"VariableV2", "VarHandleOp"},
  };
  if (auto found = renamed.find(name); found != renamed.end()) return std::string(found->second);
  auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (starts_with_any({"Apply", "SparseApply", "Scatter", "StridedSliceAssign"})) return format("Resource{}", name);
  if (starts_with_any({"HashTable", "MutableHashTable", "LookupTable", "InitializeTable", "Stack"}))
    return format("{}V2", name);
  if (starts_with_any({"BatchMatrix", "BatchCholesky", "BatchFFT", "BatchIFFT", "BatchSelfAdjointEig", "BatchSvd"}))
    return std::string(name.substr(5));
  if (name.starts_with("TensorArray")) return format("{}V3", name.substr(0, name.rfind("V2")));
  return name.starts_with("Ref") && name != "RefSelect" ? std::string(name.substr(3)) : "";
}

}  // namespace

const Op* successor_of(std::string_view name) { return find_op(successor_name(name)); }

const proto::AttrValue& attr_of(const proto::NodeDef& node, const char* name) {
  auto found = node.attr().find(name);
  return found == node.attr().end() ? proto::AttrValue::default_instance() : found->second;
}

void upgrade_inputs(const proto::NodeDef& node, Library& library, Values& inputs) {
  const std::string& name = node.op();
  auto up_to = [](const Value& count) {
    return emit<"Range">({Value(Tensor::scalar(0)), count, Value(Tensor::scalar(1))});
  };
  if (name == "BatchNormWithGlobalNormalization" && inputs.size() == 5) {
    Value gain = emit<"Rsqrt">({inputs[2] + constant(attr_of(node, "variance_epsilon").f(), inputs[2].dtype())});
    inputs[2] = attr_of(node, "scale_after_normalization").b() ? gain * inputs[4] : gain;
    inputs.pop_back();
  } else if (name == "Reverse" && inputs.size() == 2) {
    inputs[1] = reshape(emit<"Where">({inputs[1]}), int_vector({-1}));
  } else if (name == "OneShotIterator") {
    inputs = emit_call(library.function(attr_of(node, "dataset_factory").func().name()), {});
  } else if (name == "Stack") {
    inputs.push_back(Tensor::scalar(-1));
  } else if (name == "TensorArrayPack" && inputs.size() == 2) {
    inputs.insert(1, up_to(emit<"TensorArraySizeV3">({inputs[0], inputs[1]})));
  } else if (name == "TensorArrayUnpack" && inputs.size() == 3) {
    inputs.insert(1, up_to(emit<"Gather">({emit<"Shape">({inputs[1]}), Value(Tensor::scalar(0))})));
  }
}

}  // namespace ef
