#include "model/meta_graph.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include "graph/survey.h"
#include "io/paths.h"

namespace ef {
namespace {

// One step of loading.
struct Step {
  std::vector<Edge> feeds;
  Tensors values;
  Goal goal;
};

int32_t node_named(const Graph& graph, const std::string& name) {
  std::optional<int32_t> node = graph.find(std::string(node_of(name)));
  if (!node) invalid("'{}' is not in the graph", name);
  return *node;
}

const proto::CollectionDef& collection(const proto::MetaGraphDef& meta, const char* name) {
  auto found = meta.collection_def().find(name);
  return found == meta.collection_def().end() ? proto::CollectionDef::default_instance() : found->second;
}

Step restoring(const Graph& graph, const proto::MetaGraphDef& meta, const std::string& folder,
               const std::string& scope) {
  const proto::SaverDef& saver = meta.saver_def();
  std::string prefix = folder + "/variables/variables";
  std::error_code error;
  bool needed = !collection(meta, "variables").bytes_list().value().empty() ||
                std::filesystem::exists(io::local_path(prefix + ".index"), error);
  if (saver.restore_op_name().empty() || !needed) return {};
  return {{tensor_named(graph, scope + saver.filename_tensor_name())},
          {Tensor::scalar(prefix)},
          {{}, {node_named(graph, scope + saver.restore_op_name())}}};
}

std::string init_op(const proto::MetaGraphDef& meta) {
  if (auto found = meta.signature_def().find("__saved_model_init_op"); found != meta.signature_def().end()) {
    for (const auto& [key, info] : found->second.outputs()) return info.name();
  }
  for (const char* name : {"saved_model_main_op", "legacy_init_op"}) {
    for (const std::string& op : collection(meta, name).node_list().value()) return op;
  }
  return "";
}

Step initializing(const Graph& graph, const proto::MetaGraphDef& meta, const std::string& folder,
                  const std::string& scope) {
  std::string op = init_op(meta);
  if (op.empty()) return {};
  Step step{.goal = {{}, {node_named(graph, scope + op)}}};
  auto feed = [&](const proto::AssetFileDef& asset) {
    step.feeds.push_back(tensor_named(graph, scope + asset.tensor_info().name()));
    step.values.push_back(Tensor::scalar(folder + "/assets/" + asset.filename()));
  };
  for (const proto::AssetFileDef& asset : meta.asset_file_def()) feed(asset);
  for (const auto& packed : collection(meta, "saved_model_assets").any_list().value()) {
    proto::AssetFileDef asset;
    io::parse(asset, packed.value(), "an asset's description");
    feed(asset);
  }
  return step;
}

void add_endpoints(std::vector<Endpoint>& endpoints, const std::string& key, const proto::TensorInfo& info) {
  if (info.has_coo_sparse()) {
    endpoints.push_back({key + "/indices", info.coo_sparse().indices_tensor_name()});
    endpoints.push_back({key + "/values", info.coo_sparse().values_tensor_name()});
    endpoints.push_back({key + "/dense_shape", info.coo_sparse().dense_shape_tensor_name()});
  } else if (info.has_composite_tensor()) {
    for (int i = 0; const auto& part : info.composite_tensor().components())
      add_endpoints(endpoints, format("{}/{}", key, i++), part);
  } else {
    endpoints.push_back({key, info.name()});
  }
}

Strings lacking_for(const Ref<Graph>& graph, const Step& step) {
  Tensors descriptions;
  for (Edge feed : step.feeds) descriptions.push_back(graph->tensor(feed).description());
  Values captures;
  return lacking_ops(make<Session>(graph)->prune(step.feeds, descriptions, 0, step.goal, captures)->graph(), true);
}

}  // namespace

Edge tensor_named(const Graph& graph, const std::string& name) {
  Edge edge{node_named(graph, name), 0};
  const char *end = name.data() + name.size(), *colon = std::find(name.data(), end, ':');
  bool numbered = colon == end || (colon + 1 < end && std::from_chars(colon + 1, end, edge.output).ptr == end);
  if (!numbered || edge.output < 0 || edge.output >= graph.node(edge.node).outputs.size())
    invalid("'{}' is not a tensor of the graph", name);
  return edge;
}

std::vector<Endpoint> endpoints_of(const google::protobuf::Map<std::string, proto::TensorInfo>& side) {
  std::vector<Endpoint> endpoints;
  for (const auto& [key, info] : side) add_endpoints(endpoints, key, info);
  std::ranges::sort(endpoints, {}, &Endpoint::key);
  return endpoints;
}

Strings lacking_ops(const Ref<Graph>& graph, const proto::MetaGraphDef& meta, const std::string& scope) {
  std::vector<Step> steps{restoring(*graph, meta, "", scope), initializing(*graph, meta, "", scope)};
  for (const auto& [name, signature] : meta.signature_def()) {
    if (name.starts_with("__")) continue;
    Step& step = steps.emplace_back();
    for (const Endpoint& input : endpoints_of(signature.inputs()))
      step.feeds.push_back(tensor_named(*graph, scope + input.tensor));
    for (const Endpoint& output : endpoints_of(signature.outputs()))
      step.goal.fetches.push_back(tensor_named(*graph, scope + output.tensor));
  }
  std::set<std::string> lacking;
  for (const Step& step : steps) std::ranges::move(lacking_for(graph, step), std::inserter(lacking, lacking.end()));
  return {lacking.begin(), lacking.end()};
}

std::vector<BoundCall> initializers(Session& session, const proto::MetaGraphDef& meta, const std::string& folder,
                                    const std::string& scope) {
  std::vector<BoundCall> calls;
  for (const Step& step :
       {restoring(*session.graph, meta, folder, scope), initializing(*session.graph, meta, folder, scope)}) {
    calls.push_back(session.bind(step.feeds, step.values, 0, step.goal));
    if (!lacking_ops(calls.back().function->graph(), false).empty())
      refuse_lacking(lacking_ops(session.graph, meta, scope));
  }
  return calls;
}

}  // namespace ef
