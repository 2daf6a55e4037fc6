// Writing graphs and functions as TensorFlow's messages.
#pragma once

#include <map>
#include <set>

#include "graph/graph.h"
#include "io/protos.h"

namespace ef {

// Hands out the names of one graph's nodes, which are spelt as TensorFlow requires.
class NodeNames {
 public:
  explicit NodeNames(const Graph& graph);

  // A node keeps its own name if it can.
  std::string of(const Node& node) { return is_valid(node.name) ? node.name : fresh(node.name); }
  std::string fresh(std::string wanted);
  std::string fresh_argument(std::string wanted);

 private:
  static bool is_valid(const std::string& name) { return !name.empty() && name == spelt(name); }
  static std::string spelt(std::string name);

  std::unordered_map<std::string, int64_t> uses_;
};

class Exporter {
 public:
  // A function that TensorFlow calls for the gradient of an IdentityN node in the function `owner`.
  struct CustomGradient {
    std::string name, owner;
    FunctionPtr
        function;  // takes a gradient for each of the node's outputs, and then the `captured` tensors of `owner`
    Strings captured;
    std::vector<bool> given;  // for each of the node's inputs, whether the function returns its gradient
  };

  explicit Exporter(bool custom_gradients);

  // Adds a function and all that it calls to the library, and gives its name there. Raises Unimplemented for what
  // TensorFlow could not run, such as a call to Python.
  std::string add_function(const FunctionPtr& function) { return add_function(function, Role::Plain).name; }
  // Adds the nodes. A function's parameters become placeholders.
  void add_graph(const Graph& graph);

  proto::GraphDef message;
  std::vector<CustomGradient> gradients;

 private:
  friend class NodeWriter;
  // TensorFlow differentiates a loop only if its first two variables are a counter and a limit, so those are added.
  enum class Role { Plain, Condition, Body };
  struct Written {
    std::string name;
    bool stateful;
    FunctionPtr kept;  // so that no other takes its address
  };

  const Written& add_function(const FunctionPtr& function, Role role);
  // TensorFlow tells tables apart by their shared names, and evenflow by the nodes that make them.
  const std::string& table_name(const Object& table, const std::string& wanted);

  const bool custom_gradients_;
  int64_t next_number_ = 0;
  std::map<std::pair<const Function*, Role>, Written> functions_;
  std::map<const Object*, std::string> table_names_;
  std::set<std::string> used_table_names_;
};

}  // namespace ef
