// Gathers ops that each run under some conditions into If nodes.
//
// An If stays open, and takes the ops of both its branches, until something outside it needs one of their values. It
// then gives every value that is still wanted, so later ops under the same condition can carry on in another If.
#pragma once

#include <list>

#include "graph/graph.h"

namespace ef {

class Branches {
  struct Block;
  struct Conditional;

 public:
  // A value, or just the fact that a node has run, and where that can be used.
  struct Slot {
    Value value;
    int64_t uses = 0;  // those still to come
    Block* block = nullptr;
    Conditional* pending = nullptr;  // the open If that will give it
  };
  struct Condition {
    bool operator==(const Condition&) const = default;

    Slot* predicate;
    bool truth;
  };
  // All must hold. Each predicate is computed under those before it.
  using Conditions = std::vector<Condition>;
  struct Candidate {
    Slot* slot;
    const Conditions* conditions;
  };

  explicit Branches(Graph& graph) : root_{Ref<Graph>::share(&graph)} {}

  // The graph for an op that runs under `conditions`, after `inputs`, whose values can then be used there.
  Graph& enter(const Conditions& conditions, std::span<Slot* const> inputs);
  // Puts a value in a slot, in the graph that was last entered.
  void define(Slot& slot, Value value);
  // Defines `slot`, under `conditions`, as whichever candidate's own conditions hold. `what` names it, for errors.
  void choose(Slot& slot, const Conditions& conditions, const std::vector<Candidate>& candidates,
              std::string_view what);
  void close_all() { close_within(root_); }

 private:
  struct Block {
    Ref<Graph> graph;
    Conditional* owner = nullptr;
    Conditions conditions;
    std::vector<Slot*> slots;
    std::vector<Conditional*> open;
  };
  struct Conditional {
    Block* parent;
    Slot* predicate;
    Block sides[2];  // false, then true
    std::vector<Slot*> results;
  };

  void settle(Slot& slot, std::span<const Condition> conditions);
  Conditional& conditional_in(Block& block, Slot* predicate);
  void close(Conditional& conditional);
  void close_within(Block& block);

  Block root_, *current_ = &root_;
  std::list<Conditional> conditionals_;
  std::list<Slot> temporaries_;
};

// A graph for part of the function being built, in which a node whose contract fails is kept.
Ref<Graph> lenient_graph();
// Makes the newest node of a graph run, even if nothing uses its results.
inline void pin_newest(Graph& graph) { graph.node(graph.size() - 1).pinned = true; }

}  // namespace ef
