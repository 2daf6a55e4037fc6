#include "model/branches.h"

#include <algorithm>

#include "graph/control.h"

namespace ef {
namespace {

Value failure(std::string message, DType dtype) {
  return emit<"_Unsupported">({}, {{"what", std::string()}, {"fault", std::move(message)}, {"Tout", DTypes{dtype}}});
}

}  // namespace

Ref<Graph> lenient_graph() {
  auto graph = make<Graph>(Graph::current()->name, Graph::Kind::Function);
  graph->defers_errors = true;
  return graph;
}

// Closes whatever keeps the slot from being used under these conditions.
void Branches::settle(Slot& slot, std::span<const Condition> conditions) {
  if (slot.pending) close(*slot.pending);
  while (std::ranges::mismatch(slot.block->conditions, conditions).in1 != slot.block->conditions.end())
    close(*slot.block->owner);
}

Branches::Conditional& Branches::conditional_in(Block& block, Slot* predicate) {
  auto found = std::ranges::find(block.open, predicate, &Conditional::predicate);
  if (found != block.open.end()) return **found;
  if (block.conditions.size() == kMaxFunctionNesting)
    invalid("conditionals are nested more than {} deep", kMaxFunctionNesting);
  Conditional& made = conditionals_.emplace_back(Conditional{&block, predicate});
  for (bool truth : {false, true}) {
    made.sides[truth] = {lenient_graph(), &made, block.conditions};
    made.sides[truth].conditions.push_back({predicate, truth});
  }
  block.open.push_back(&made);
  return made;
}

Graph& Branches::enter(const Conditions& conditions, std::span<Slot* const> inputs) {
  for (Slot* input : inputs) settle(*input, conditions);
  for (size_t i = 0; i < conditions.size(); ++i) settle(*conditions[i].predicate, std::span(conditions).first(i));
  current_ = &root_;
  for (Condition condition : conditions)
    current_ = &conditional_in(*current_, condition.predicate).sides[condition.truth];
  return *current_->graph;
}

void Branches::define(Slot& slot, Value value) {
  slot.value = std::move(value);
  slot.block = current_;
  current_->slots.push_back(&slot);
}

void Branches::choose(Slot& slot, const Conditions& conditions, const std::vector<Candidate>& candidates,
                      std::string_view what) {
  auto is_open = [&](Condition condition) { return std::ranges::find(conditions, condition) == conditions.end(); };
  for (const Candidate& candidate : candidates) {
    if (std::ranges::any_of(*candidate.conditions, is_open)) continue;
    enter(conditions, {&candidate.slot, 1});
    return define(slot, candidate.slot->value);
  }
  Slot* predicate = std::ranges::find_if(*candidates[0].conditions, is_open)->predicate;
  std::vector<Candidate> sides[2];
  for (const Candidate& candidate : candidates) {
    auto found = std::ranges::find_if(*candidate.conditions,
                                      [&](Condition each) { return each.predicate == predicate && is_open(each); });
    if (found == candidate.conditions->end()) invalid("the inputs of '{}' do not exclude each other", what);
    sides[found->truth].push_back(candidate);
  }

  enter(conditions, {});  // refuses conditions that are nested too deep, which ends the recursion
  DType dtype = DType::Invalid;
  Slot* values[2];
  Conditions narrower[2] = {conditions, conditions};
  for (bool truth : {false, true}) {
    narrower[truth].push_back({predicate, truth});
    values[truth] = &temporaries_.emplace_back(Slot{.uses = 1});
    if (sides[truth].empty()) continue;
    choose(*values[truth], narrower[truth], sides[truth], what);
    settle(*values[truth], narrower[truth]);
    dtype = values[truth]->value.dtype();
  }
  // Settling a side can close this If, so neither gets its result until both are settled.
  for (bool truth : {false, true}) {
    Graph& side = enter(narrower[truth], {});
    Building building(side);
    side.add_result(sides[truth].empty() ? failure(format("'{}' is in a branch that was not taken", what), dtype)
                                         : values[truth]->value);
    values[truth]->uses = 0;
  }
  slot.pending = current_->owner;
  slot.pending->results.push_back(&slot);
}

void Branches::close_within(Block& block) {
  while (!block.open.empty()) close(*block.open.front());
}

void Branches::close(Conditional& conditional) {
  Block &parent = *conditional.parent, (&sides)[2] = conditional.sides;
  for (bool truth : {false, true}) {
    close_within(sides[truth]);
    Building building(*sides[!truth].graph);
    for (Slot* slot : sides[truth].slots) {
      slot->block = &parent;
      if (slot->uses <= 0 || !slot->value.symbolic() || &Graph::of(slot->value) != sides[truth].graph.get()) {
        parent.slots.push_back(slot);
        continue;
      }
      conditional.results.push_back(slot);
      sides[truth].graph->add_result(slot->value);
      DType dtype = slot->value.dtype();
      sides[!truth].graph->add_result(dtype == DType::Invalid ? failure("", dtype) : stand_in(slot->value.tensor));
    }
  }
  Building building(*parent.graph);
  Values values = emit_if(conditional.predicate->value, sides[true].graph, sides[false].graph);
  pin_newest(*parent.graph);
  for (int64_t i = 0; Slot * slot : conditional.results) {
    *slot = {std::move(values[i++]), slot->uses, &parent};
    parent.slots.push_back(slot);
  }
  std::erase(parent.open, &conditional);
}

}  // namespace ef
