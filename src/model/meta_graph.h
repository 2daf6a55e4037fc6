// Running a SavedModel's main graph in a session, as TensorFlow 1 and TensorFlow Serving do.
#pragma once

#include "model/model_files.h"
#include "model/session.h"

namespace ef {

// The node of "node:1" or "^node".
inline std::string_view node_of(std::string_view input) {
  input.remove_prefix(input.starts_with('^'));
  return input.substr(0, input.find(':'));
}
// A tensor, as "node:0" or "node".
Edge tensor_named(const Graph& graph, const std::string& name);

// The dense tensors of one side of a signature, sorted by key. A sparse or composite one has a key for each part.
struct Endpoint {
  std::string key, tensor;
};
std::vector<Endpoint> endpoints_of(const google::protobuf::Map<std::string, proto::TensorInfo>& side);

// What evenflow lacks for the signatures, the restore and the initialisation. `scope` is where the graph was imported.
Strings lacking_ops(const Ref<Graph>& graph, const proto::MetaGraphDef& meta, const std::string& scope);

// The calls that restore the variables, and then fill the tables from the assets.
std::vector<BoundCall> initializers(Session& session, const proto::MetaGraphDef& meta, const std::string& folder,
                                    const std::string& scope);

}  // namespace ef
