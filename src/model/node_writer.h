// The nodes of one graph, as NodeDefs.
#pragma once

#include "model/exporter.h"

namespace ef {

class NodeWriter {
 public:
  using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;

  // Inside a function, a node names its inputs "node:output_name:0". Anything else names them "node:0".
  struct Output {
    std::string input, tensor;
  };
  using Outputs = std::vector<Output>;

  // `function` is the name of the function that the nodes are in, if any.
  NodeWriter(Exporter& exporter, NodeDefs& nodes, NodeNames& names, std::string function)
      : exporter_(exporter), nodes_(nodes), names_(names), function_(std::move(function)) {}

  void write_all(const Graph& graph);
  // Writes the nodes that a function needs, and gives its results.
  Outputs write_function(const Graph& graph, const Outputs& arguments);

  // These add nodes that the graph does not have.
  Output add(std::string_view op, const std::string& name, DType dtype, const Outputs& inputs,
             const Strings& after = {});
  Output add_constant(const std::string& name, int32_t value);
  std::string add_no_op(const Strings& after);

  Strings with_effects;  // the nodes that must have run by the time that the function returns
  bool stateful = false;

 private:
  struct Written {
    std::string name;
    Outputs outputs;
  };
  using Progress = std::vector<Written>;  // by node

  void write(const Graph& graph, int32_t index, Progress& done);
  Written write_node(const Graph& graph, const Node& node, std::string name, Outputs inputs, const Strings& after);
  Written write_in_parts(const Graph& graph, const Node& node, const std::string& name, const Outputs& inputs,
                         const Strings& after);
  void write_attrs(const Node& node, proto::NodeDef& message, bool counted);
  void register_gradient(const Graph& graph, const Node& node, const Outputs& inputs, proto::NodeDef& message);
  proto::NodeDef& start(std::string_view op, const std::string& name, const Outputs& inputs, const Strings& after);
  Output output(const std::string& node, std::string_view arg, int64_t item, int64_t position) const;

  Exporter& exporter_;
  NodeDefs& nodes_;
  NodeNames& names_;
  const std::string function_;
};

}  // namespace ef
