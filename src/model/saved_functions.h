// The concrete functions of a SavedModel, bound to the objects that they captured.
#pragma once

#include "evenflow/saved_model.pb.h"
#include "model/saved_gradients.h"

namespace ef {

class SavedFunctions {
 public:
  // The first two must outlive it.
  SavedFunctions(const proto::MetaGraphDef& meta, std::vector<SavedObject>& objects, const std::string& folder);

  Library& library() { return library_; }

  Signature bind(const std::string& name, Tensors inputs, Tensors outputs);
  // An object that is a concrete function, or a function with one trace, as its saved specs describe it.
  Signature bind(int object);
  Tensors call(int object, const Tensors& arguments) { return call(bind(object), arguments); }
  static Tensors call(const Signature& function, const Tensors& arguments);

  // Runs `step` on a resource. If it needs what evenflow lacks, so does every function that uses the resource.
  void prepare(int resource, FunctionRef<void()> step);
  void create(int resource);
  void initialize(int resource);

 private:
  const proto::SavedConcreteFunction& concrete(const std::string& name) const;
  std::optional<int> child(int object, std::string_view name) const;
  Value captured(int object, DType dtype);

  const proto::SavedObjectGraph& saved_;
  std::vector<SavedObject>& objects_;
  Library library_;
  SavedGradients gradients_;
  int creating_ = 0;  // resources, each for the one before
};

}  // namespace ef
