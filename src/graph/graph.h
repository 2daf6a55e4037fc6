// The graph IR: nodes in program order, each an op whose contract has run on what was known of its inputs.
#pragma once

#include <deque>
#include <unordered_map>

#include "ops/emit.h"

namespace ef {

struct Edge {
  int32_t node, output;
  bool operator==(const Edge&) const = default;
};

// Where a node was first written, for errors.
struct Origin {
  std::string function, line;
};

// Set by the host: describes the line of the user's program that this thread is running.
inline std::string (*current_line)() = nullptr;

struct Node {
  const Op* op;
  Attrs attrs;
  std::string name;
  Origin origin;
  SmallVector<Edge, 3> inputs;
  Values outputs;  // without their graph, which they would keep alive
  Effects effects;
  std::vector<int32_t> controls;   // nodes that the program asked to run first
  std::vector<int32_t> waits_for;  // nodes that its effects put first
  bool settled = false;            // its contract has said all that it will
  bool pinned = false;             // it runs even if nothing uses its results
};

class Graph : public Builder {
 public:
  enum class Kind {
    Function,  // what it uses from outside becomes a parameter
    Session,   // it stands alone, and each run chooses a part of it
    Plan,      // the private, flat copy of a function that is being compiled
  };
  struct Parameter {
    Edge edge;
    bool bound;  // it stands for one eager tensor, so plans may treat it as a constant
  };

  Graph(std::string name, Kind kind) : name(std::move(name)), kind(kind), origin{this->name} {}

  void emit(const Op& op, const Attrs& attrs, Args args, std::string_view node_name, Values& values) override;

  Value add_parameter(const Tensor& description, std::string_view node_name = {});
  void add_result(const Value& result) { results.push_back(edge_to(result)); }
  // Where this graph finds a value: its own node, a new constant, or a parameter that captures it.
  Edge edge_to(const Value& value);
  // Gives a node other attributes and more inputs, after which it has its old outputs and more. The new inputs must not
  // depend on it.
  Values extend(int32_t index, Attrs attrs, const Values& more_inputs);
  // Adds to what is known of a value's shape. Plans do not rely on it.
  void refine(Value& value, const Dims& dims);

  const Node& node(int32_t index) const { return nodes_[index]; }
  Node& node(int32_t index) { return nodes_[index]; }
  int32_t size() const { return static_cast<int32_t>(nodes_.size()); }
  const std::vector<int32_t>& order() const { return order_; }
  const Tensor& tensor(Edge edge) const { return nodes_[edge.node].outputs[edge.output].tensor; }
  Value value(Edge edge);
  Values outputs_of(int32_t index);
  std::optional<int32_t> find(const std::string& node_name) const;
  std::string unique_name(const std::string& wanted);

  // The edge that this one merely repeats.
  Edge source(Edge edge) const;
  // The position of the parameter that `edge` repeats, or -1.
  int64_t parameter_at(Edge edge) const;

  // The graph that this thread is building, if any.
  static Graph* current() { return static_cast<Graph*>(context().builder.get()); }
  static Graph& of(const Value& symbolic) { return static_cast<Graph&>(*symbolic.graph); }

  const std::string name;
  const Kind kind;
  std::vector<Parameter> parameters;
  std::vector<Edge> results;
  Values captures;  // what the last parameters stand for
  Values examples;  // what the first ones are in the call that is being traced, if there is one

  // These apply to the nodes that are added next.
  std::string scope;
  Origin origin;
  std::vector<int32_t> controls;
  bool defers_errors = false;  // a node whose contract fails is kept, to fail if it ever runs
  bool finished = false;
  bool enclosed = false;  // it has become a branch, or a part of a loop

  void index_parameters();

 private:
  // The last write to a resource, and the reads since.
  struct History {
    int32_t writer = -1;
    std::vector<int32_t> readers;
  };

  Edge add_constant(const Tensor& tensor);
  int32_t add_node(const Op& op, const Attrs& attrs, std::span<const Edge> inputs, std::string_view node_name);
  void derive(Node& node);
  void order_by_effects(int32_t index);

  std::deque<Node> nodes_;
  std::vector<int32_t> order_;
  std::unordered_map<std::string, int32_t> by_name_, name_uses_;
  std::unordered_map<uint64_t, Edge> captured_;
  std::unordered_map<int32_t, int64_t> parameter_positions_;
  std::unordered_map<uint64_t, History> histories_;
  int32_t last_ordered_ = -1;
};

// Applies ops to `graph` for as long as it lives.
class Building : ContextScope {
 public:
  explicit Building(Graph& graph) : ContextScope({Ref<Graph>::share(&graph)}) {}
};

// A function graph with parameters like these, whose results are what `body` makes of them.
Ref<Graph> trace(std::string name, std::span<const Tensor> parameters, FunctionRef<Values(const Values&)> body);

// Finishes a function graph, moving out its captures. Defined in plan/, where functions are compiled.
FunctionPtr make_function(Ref<Graph> graph, Values& captures);

// Fills in the parameters, results and effects of a function from its graph.
void describe(Function& function, const Graph& graph);

// Stands in for what a model file asks for and evenflow cannot do. Its first attribute says what that is.
const Op& unsupported_op();

}  // namespace ef
