// Keeps a loaded graph to reading its own folder, and to the paths that its caller feeds it.
//
// The importer puts a check before every Path input, and an op that notes the caller's strings at every way in. Both
// are nodes of the graph, so they hold wherever it is inlined, differentiated or run.
#pragma once

#include <filesystem>
#include <unordered_set>

#include "graph/graph.h"

namespace ef {

class Confinement final : public Object {
 public:
  // An empty name means that the graph has no folder.
  explicit Confinement(const std::string& folder);

  // Raises PermissionDenied unless the graph may use this file.
  void check(const std::string& name, Access access);
  void note_fed(const Tensor& strings);
  // The file chose these, so they never count as fed, though they arrive as arguments.
  void note_defaults(const Strings& strings);

  // These add nodes, whose value is their input's.
  Value checked(const Value& names, Access access, std::string_view user);
  Value fed(const Value& value);

 private:
  bool was_fed(const std::string& name) const { return fed_.contains(name) || fed_before_.contains(name); }
  bool is_under_fed(const std::string& name, Access access) const;
  bool is_own(const std::string& name) const;

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> homes_;  // where the files that the folder links to may be

  // A dataset may read a name long after it was fed, so the latest are kept.
  Mutex mutex_;
  std::unordered_set<std::string> fed_, fed_before_, defaults_;
  int64_t fed_bytes_ = 0;
};

// A function like this one, whose first `count` arguments are a caller's, so that it may use the files that they name.
FunctionPtr with_fed_arguments(const FunctionPtr& function, int64_t count);

}  // namespace ef
