// Calling a function once for the rows of several concurrent callers.
//
// No thread is started: a batch is run by whichever of its callers first finds it ready, and `num_batch_threads` is how
// many may run at once.
#include <algorithm>
#include <list>

#include "ops/defs/batching.h"
#include "ops/grad.h"

namespace ef {
namespace {

// A request, or the part of one that fitted in a batch.
struct Piece {
  int64_t rows() const { return inputs[0].dims()[0]; }

  Tensors inputs, results;
  std::optional<Error> failure;
};

struct Group {
  enum class Stage { Waiting, Running, Done };

  FunctionPtr function;
  Tensors captures;
  std::string queue;
  Clock::time_point deadline;
  int64_t capacity, rows = 0;
  std::list<Piece> pieces;
  Stage stage = Stage::Waiting;
};

struct Queue {
  std::vector<std::weak_ptr<Group>> waiting;  // a batch goes when its last caller does
  int64_t running = 0;
};

using Places = std::vector<std::pair<std::shared_ptr<Group>, Piece*>>;

bool same_capture(const Tensor& a, const Tensor* b) {
  if (a.same_as(*b)) return true;
  return kHandle.has(a.dtype()) && a.dtype() == b->dtype() && a.size() == 1 && b->size() == 1 &&
         a.data<Ref<Object>>()->get() == b->data<Ref<Object>>()->get();
}

struct BatchFunction final : Batching {
  BatchFunction() : Batching(kNeverFolded | kNoGradient) {}

  Attr<DTypes> Tin{this, "Tin"}, Tcaptured{this, "Tcaptured"};
  InputList in_tensors{this, "in_tensors", Tin}, captured_tensors{this, "captured_tensors", Tcaptured};
  Attr<FunctionPtr> f{this, "f"};
  Attr<DTypes> Tout{this, "Tout"};
  OutputList out_tensors{this, "out_tensors", Tout};
  Attr<bool> splits{this, "enable_large_batch_splitting", false};
  // Hints: every request has one priority, and a batch is padded up.
  Attr<int64_t> low_size{this, "low_priority_max_batch_size", 0};
  Attr<int64_t> low_timeout{this, "low_priority_batch_timeout_micros", 0};
  Attr<Ints> low_sizes{this, "low_priority_allowed_batch_sizes", {}};
  Attr<int64_t> low_enqueued{this, "low_priority_max_enqueued_batches", 0};
  Attr<std::string> priorities{this, "mixed_priority_policy", "low_priority_padding_with_max_batch_size"};
  Attr<std::string> padding{this, "batch_padding_policy", "PAD_UP"};

  void contract(Contract& c) const override {
    check_request(c, in_tensors, !c[splits]);
    c[f]->check_arguments(c.inputs);
    if (!std::ranges::equal(c[Tout], c[f]->results, {}, {}, &Tensor::dtype))
      c.fail(Tout, "does not list the dtypes of the results of '{}'", c[f]->name);
    const Dims& request = c[in_tensors];
    for (const Tensor& result : c[f]->results) {
      if (result.rank() == 0) c.fail(f, "gives a scalar, but each result needs a row for each row of the batch");
      // The function's traced shapes are not relied on.
      c.set(out_tensors, result.dims().ranked() && request.ranked() ? Dims::unknown(result.rank()).with(0, request[0])
                                                                    : Dims::unranked());
    }
  }
  Effects effects(const Site& site) const override {
    return std::ssize(site.inputs) == site[f]->parameters.size() ? site[f]->effects : Effects{.ordered = true};
  }

  void cpu(Call& k) const override {
    Places places;
    {
      auto queue = meet<Queue>(k);
      places = enqueue(k, queue);
      queue.notify();
      for (const auto& [group, piece] : places) see_through(k, queue, *group);
    }
    for (const auto& [group, piece] : places) {
      if (piece->failure) throw Error(*piece->failure);
    }
    for (int64_t i = 0; i < k.outputs.size(); ++i) {
      std::vector<Tensor> parts;
      for (const auto& [group, piece] : places) {
        const Tensor* both[] = {&piece->results[i], &places[0].second->results[i]};
        if (!alike_but_for_rows({both, 1}, {both + 1, 1})) k.fail(f, "gave result {} two shapes for one request", i);
        parts.push_back(piece->results[i]);
      }
      k.set(out_tensors, joined(std::move(parts), k[in_tensors].dims()[0]), i);
    }
  }

  // Requests that cannot be joined go to separate batches, so one caller's odd shape fails nobody else.
  bool can_join(const Group& group, const Call& k) const {
    return group.function.get() == k[f].get() && group.queue == k[batching_queue] &&
           std::ranges::equal(group.captures, k.list(captured_tensors), same_capture) &&
           alike_but_for_rows(pointers_to(group.pieces.front().inputs), k.list(in_tensors));
  }

  Places enqueue(const Call& k, Rendezvous<Queue>& queue) const {
    int64_t rows = k[in_tensors].dims()[0], queued = 0;
    int64_t capacity = k[allowed_batch_sizes].empty() ? k[max_batch_size] : k[allowed_batch_sizes].back();
    std::erase_if(queue->waiting, [](const std::weak_ptr<Group>& group) {
      return group.expired() || group.lock()->stage != Group::Stage::Waiting;
    });
    std::shared_ptr<Group> group;
    for (const auto& waiting : queue->waiting) {
      auto other = waiting.lock();
      if (!other || !can_join(*other, k) || other->capacity > capacity) continue;
      ++queued;
      if (other->capacity - other->rows >= (k[splits] ? 1 : rows)) group = other;
    }
    int64_t room = group ? group->capacity - group->rows : 0;
    if (rows > room && ceil_div(rows - room, capacity) > k[max_enqueued_batches] - queued) {
      ef::fail(Code::Unavailable,
               "The batch scheduling queue is full: {} batches are waiting, and max_enqueued_batches is {}", queued,
               k[max_enqueued_batches]);
    }
    Places places;
    for (int64_t done = 0; done < rows || places.empty(); group = nullptr) {
      if (!group) queue->waiting.push_back(group = new_group(k, capacity));
      int64_t end = std::min(rows, done + group->capacity - group->rows);
      Piece piece;
      for (const Tensor* input : k.list(in_tensors)) piece.inputs.push_back(rows_of(*input, done, end));
      places.emplace_back(group, &group->pieces.emplace_back(std::move(piece)));
      group->rows += end - std::exchange(done, end);
    }
    return places;
  }

  std::shared_ptr<Group> new_group(const Call& k, int64_t capacity) const {
    auto group =
        std::make_shared<Group>(Group{k[f], {}, k[batching_queue], after_micros(k[batch_timeout_micros]), capacity});
    for (const Tensor* capture : k.list(captured_tensors)) group->captures.push_back(*capture);
    return group;
  }

  // Returns once this caller or another has run the batch.
  void see_through(const Call& k, Rendezvous<Queue>& queue, Group& group) const {
    using Stage = Group::Stage;
    queue.wait_until(group.deadline, [&] { return group.rows == group.capacity || group.stage != Stage::Waiting; });
    queue.wait_until(Clock::time_point::max(), [&] {
      return group.stage == Stage::Done || (group.stage == Stage::Waiting && queue->running < k[num_batch_threads]);
    });
    if (group.stage == Stage::Done) return;
    auto leave = [&](Stage stage) { group.stage = stage, --queue->running, queue.notify(); };
    group.stage = Stage::Running;
    ++queue->running;
    try {
      queue.unlocked([&] { run(k, group); });
    } catch (...) {
      leave(Stage::Waiting);  // this caller was interrupted, and another can take over
      throw;
    }
    leave(Stage::Done);
  }

  // If the batch fails, each piece is tried alone, so that only the callers at fault fail.
  void run(const Call& k, Group& group) const {
    std::vector<Piece*> pieces;
    for (Piece& piece : group.pieces) pieces.push_back(&piece);
    if (try_together(k, group, pieces) || pieces.size() == 1) return;
    for (Piece* const& piece : pieces) try_together(k, group, {&piece, 1});
  }

  bool try_together(const Call& k, const Group& group, std::span<Piece* const> pieces) const try {
    int64_t rows = 0;
    for (Piece* piece : pieces) rows += piece->rows(), piece->failure.reset(), piece->results.clear();
    rows = padded_size(k, rows);
    Tensors arguments, results;
    for (int64_t i = 0; i < pieces[0]->inputs.size(); ++i) {
      std::vector<Tensor> parts;
      for (const Piece* piece : pieces) parts.push_back(piece->inputs[i]);
      arguments.push_back(joined(std::move(parts), rows));
    }
    arguments.append(group.captures);
    group.function->call(pointers_to(arguments), true, results);
    for (const Tensor& result : results) {
      if (result.rank() == 0 || result.dims()[0] != rows)
        k.fail(f, "gave a result of shape {} for a batch of {} rows, but must give a row for each", result.dims(),
               rows);
      for (int64_t first = 0; Piece * piece : pieces) {
        piece->results.push_back(rows_of(result, first, first + piece->rows()));
        first += piece->rows();
      }
    }
    return true;
  } catch (const Error& error) {
    for (Piece* piece : pieces) piece->failure = error;
    return false;
  }
};
EF_OP(BatchFunction);

}  // namespace
}  // namespace ef
