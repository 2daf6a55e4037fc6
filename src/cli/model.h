// A SavedModel or a frozen graph, as the command sees it. Either runs in a session, as under TensorFlow Serving.
#pragma once

#include "model/meta_graph.h"

namespace ef::cli {

struct Port {
  std::string name;
  Edge edge;
  Tensor description;
  bool optional = false;  // the graph has a value for it
  Tensor fallback;        // or else the signature has
};

struct Interface {
  std::string name;
  std::vector<Port> inputs, outputs;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

class Model {
 public:
  // Reads the graph. With no tags, that is the only one, or else the one for serving.
  Model(const std::string& path, const std::optional<Strings>& tags);
  // Restores the variables and fills the tables.
  void initialize();

  // A signature, or with no name, the default one. `fetches` replace its outputs.
  Interface interface(const std::string& signature, const Strings& fetches) const;
  // The input of this name, or of a frozen graph, any tensor. With no name, the only input.
  Port input(const Interface& interface, const std::string& name) const;
  BoundCall bind(const Interface& interface, std::vector<Port> fed, Tensors values) const;

  struct Survey {
    int64_t parameters = 0, parameter_bytes = 0;  // in the variables, and the arrays of floats, that signatures use
    Strings lacking;
  };
  Survey survey() const;

  bool is_saved_model() const { return !folder_.empty(); }

  std::string file;
  int64_t node_count = 0;
  std::vector<Interface> interfaces;  // a frozen graph has one, of its placeholders and the nodes that nothing uses
  std::vector<Strings> tag_sets;
  proto::MetaGraphDef meta;  // without its graph

 private:
  Port port(std::string name, const std::string& tensor) const;
  void read_folder(const std::optional<Strings>& tags);
  void add_signatures();
  void add_loose_ends();

  std::string folder_;
  Ref<Session> session_;
};

// "float32 [?,28,28]".
std::string type_of(const Tensor& tensor);

}  // namespace ef::cli
