// TensorFlow 2 SavedModels.
#pragma once

#include <memory>
#include <optional>

#include "ops/value.h"

namespace ef {

// One of the objects that were saved. The model's root is the first.
struct SavedObject {
  enum class Kind { Container, Variable, Constant, Signature, Unsupported };

  Kind kind = Kind::Unsupported;
  std::string identifier;  // a container's registered name, or what an unsupported object is
  std::vector<std::pair<std::string, int>> children;
  Tensor value;  // a variable's handle, or a constant
};

struct Signature {
  FunctionPtr function;  // takes the inputs, and then the captures
  Values captures;
  Strings input_names, output_names;
  Tensors inputs, outputs;     // descriptions
  int64_t positional = 0;      // how many inputs may be given without their names
  std::vector<int> variables;  // the objects that it uses
};

class SavedModel final : public Object {
 public:
  // Reads the graph and restores the variables. Functions are imported only as signatures need them.
  SavedModel(const std::string& folder, const std::optional<Strings>& tags);
  ~SavedModel() override;

  Signature signature(int object);

  std::vector<SavedObject> objects;
  std::string tensorflow_version;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace ef
