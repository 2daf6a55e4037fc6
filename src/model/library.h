// The functions of a GraphDef, each imported when it is first needed.
#pragma once

#include <unordered_map>

#include "io/protos.h"
#include "ops/op.h"

namespace ef {

class Library {
 public:
  // The message must outlive the library.
  explicit Library(const proto::FunctionDefLibrary& functions);

  bool contains(const std::string& name) const { return entries_.contains(name); }
  FunctionPtr function(const std::string& name);

  // A node's attributes. Raises Unimplemented for one that the op does not know.
  Attrs attrs_of(const Op& op, const proto::NodeDef& node);

 private:
  struct Entry {
    const proto::FunctionDef* definition;
    FunctionPtr function;
    bool importing = false;
  };

  FunctionPtr import(const proto::FunctionDef& definition);
  AttrValue decode(const AttrDef& attr, const proto::AttrValue& value);

  std::unordered_map<std::string, Entry> entries_;
  int depth_ = 0;  // of the imports in progress
};

}  // namespace ef
