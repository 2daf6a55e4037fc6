// TensorFlow 2 SavedModels.
#pragma once

#include <memory>
#include <optional>

#include "ops/value.h"

namespace ef {

// One of the objects that were saved. The model's root is the first.
struct SavedObject {
  enum class Kind { Container, Variable, Constant, Asset, Resource, Signature, Other };

  Kind kind = Kind::Other;
  std::string identifier;  // a container's registered name, or what evenflow lacks to make a resource
  std::vector<std::pair<std::string, int>> children;
  Value value;  // what functions capture of it: a handle, a constant or a path
};

struct Signature {
  FunctionPtr function;  // takes the inputs, and then the captures
  Values captures;
  Strings input_names, output_names;
  Tensors inputs, outputs;     // descriptions
  int64_t positional = 0;      // how many inputs may be given without their names
  std::vector<int> variables;  // the objects that it uses
};

enum class Restoring { All, WhatIsThere, Nothing };

class SavedModel final : public Object {
 public:
  // Reads the graph, makes the resources and restores the state. Other functions are imported as they are needed.
  SavedModel(const std::string& folder, const std::optional<Strings>& tags, Restoring restoring = Restoring::All);
  ~SavedModel() override;

  // The parts of a sparse or ragged output are named "KEY/0" and so on.
  Signature signature(int object);
  // A concrete function, with these descriptions of its inputs and outputs, which have no names.
  Signature bind(const std::string& name, Tensors inputs, Tensors outputs);
  // Strings in the default arguments of its functions, which give it no access to files.
  void note_defaults(const Strings& strings);
  // The serialised SavedObjectGraph.
  std::string object_graph() const;

  std::vector<SavedObject> objects;  // none in a TensorFlow 1 model
  std::string tensorflow_version, tensorflow_git_version;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace ef
