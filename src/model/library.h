// The functions of a GraphDef, each imported when it is first needed, and what else all of one file's graphs share.
#pragma once

#include <functional>
#include <unordered_map>

#include "io/protos.h"
#include "model/confinement.h"

namespace ef {

class Library {
 public:
  // The message must outlive the library. Its functions may read the files in `folder`, unless that is empty.
  Library(const proto::FunctionDefLibrary& functions, const std::string& folder);

  bool contains(const std::string& name) const { return entries_.contains(name); }
  // To let it use the files that a caller names, see `with_fed_arguments`.
  FunctionPtr function(const std::string& name);

  // A node's attributes. Raises Unimplemented for one that the op does not know, unless the node is of an older op.
  Attrs attrs_of(const Op& op, const proto::NodeDef& node, bool upgraded);
  // The oldest graphs call a function by using its name as an op's.
  Attrs attrs_for_call(const std::string& name);
  // Where the output of this name starts, among those of the node that was made of `definition`.
  int64_t output_position(const proto::NodeDef& definition, const Node& node, const Graph& graph,
                          std::string_view output) const;

  // These raise once a file asks for more than any real model does.
  void spend(int64_t nodes_and_tensors);
  int64_t inlined_size(const Graph& graph, int32_t first_node) const;
  Tensor decode(const proto::TensorProto& tensor);

  Confinement& confinement() const { return *confinement_; }

  int producer = INT32_MAX;  // the version of TensorFlow's graphs that wrote the file

  // If set, it may change each function before that is finished.
  std::function<void(const proto::FunctionDef&, Graph&)> amend;

 private:
  struct Entry {
    const proto::FunctionDef* definition;
    FunctionPtr function;
    bool importing = false;
  };

  FunctionPtr import(const proto::FunctionDef& definition);
  AttrValue decode(const AttrDef& attr, const proto::AttrValue& value);

  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<const Function*, int64_t> sizes_;
  Ref<Confinement> confinement_;
  int depth_ = 0;  // of the imports in progress
  int64_t spent_ = 0, repeated_bytes_ = 0;
};

// How many elements a message spells out. The last is repeated to fill the shape.
int64_t listed_values(const proto::TensorProto& tensor);

}  // namespace ef
