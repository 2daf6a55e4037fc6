// The custom gradients in a SavedModel. Each is a function that an IdentityN node names.
#pragma once

#include "evenflow/objects.pb.h"
#include "graph/graph.h"
#include "model/library.h"
#include "model/saved_model.h"

namespace ef {

class SavedGradients {
 public:
  SavedGradients(const proto::FunctionDefLibrary& functions, const proto::SavedObjectGraph& saved,
                 const std::vector<SavedObject>& objects);

  // Turns those nodes of an unfinished function into _CustomGradients.
  void attach(const proto::FunctionDef& definition, Graph& graph, Library& library) const;

 private:
  // What the gradient of the node `user` finds under a bound object. Null if it cannot be had.
  Value residual(int object, Graph& graph, int32_t user) const;

  std::map<std::string, std::string> functions_;  // by the type that nodes name
  const proto::SavedObjectGraph& saved_;
  const std::vector<SavedObject>& objects_;
};

}  // namespace ef
