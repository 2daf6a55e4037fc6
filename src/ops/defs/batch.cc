// Merging concurrent callers' rows into one batch, and handing each its own rows back.
//
// A batch_index has a row (id, first row, end row) for each caller. One caller of a batch receives all of it, and the
// others receive no rows; they get their results when that caller's Unbatch arrives. No thread is started.
#include <algorithm>
#include <list>

#include "loops/copy.h"
#include "ops/defs/batching.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Piece {
  int64_t id, begin, end;
};

std::vector<Piece> checked_pieces(const Call& k, const Input& batch_index, int64_t rows) {
  std::vector<Piece> pieces;
  for (int64_t i = 0; i < k[batch_index].dims()[0]; ++i) {
    const int64_t* row = k[batch_index].data<int64_t>() + 3 * i;
    if (row[1] < 0 || row[1] > row[2] || row[2] > rows) {
      k.fail(batch_index, "names rows [{}, {}) in its row {}, but the batch has {} rows", row[1], row[2], i, rows);
    }
    pieces.push_back({row[0], row[1], row[2]});
  }
  std::vector<Piece> by_id = pieces;
  std::ranges::sort(by_id, {}, &Piece::id);
  auto twice = std::ranges::adjacent_find(by_id, {}, &Piece::id);
  if (twice != by_id.end()) k.fail(batch_index, "names the id {} twice", twice->id);
  return pieces;
}

Tensor no_rows(const Tensor& like) { return Tensor::empty(like.dtype(), like.dims().with(0, 0)); }

struct Batch final : Batching {
  Attr<DTypes> T{this, "T"};
  InputList in_tensors{this, "in_tensors", T};
  OutputList batched_tensors{this, "batched_tensors", T};
  Output batch_index{this, "batch_index", DType::Int64}, id{this, "id", DType::Int64};
  Attr<int64_t> grad_timeout_micros{this, "grad_timeout_micros"};

  // A batch that is still taking callers. It lives on the stack of the first, who waits for the rest.
  struct Open {
    const Call& first;
    std::vector<Tensors> requests;
    Ints index;
    int64_t rows = 0;
    bool closed = false;
  };
  struct State {
    std::list<Open*> open;
  };

  void contract(Contract& c) const override {
    check_request(c, in_tensors, true);
    for (const Tensor* tensor : c.inputs) c.set(batched_tensors, tensor->dims().with(0, kUnknown));
    c.set(batch_index, {kUnknown, 3});
    c.set(id, {});
  }

  // Requests that cannot be joined go to separate batches, so one caller's odd shape fails nobody else.
  bool can_join(const Open& batch, const Call& k) const {
    return !batch.closed && batch.first[batching_queue] == k[batching_queue] &&
           alike_but_for_rows(batch.first.inputs, k.inputs);
  }

  void cpu(Call& k) const override {
    int64_t rows = k[in_tensors].dims()[0];
    auto own_id = static_cast<int64_t>(unique_id());
    Tensors request;
    for (const Tensor* tensor : k.inputs) request.push_back(tensor->owned());
    Open own{k};
    {
      auto place = meet<State>(k);
      Open* batch = &own;
      for (Open* open : place->open) {
        if (!can_join(*open, k)) continue;
        open->closed = open->rows + rows > open->first[max_batch_size];
        if (!open->closed) batch = open;
      }
      batch->requests.push_back(std::move(request));
      batch->index.append(Ints{own_id, batch->rows, batch->rows + rows});
      batch->rows += rows;
      batch->closed = batch->rows == batch->first[max_batch_size];
      place.notify();
      if (batch == &own) gather(place, own);
    }
    k.set(id, Tensor::scalar(own_id));
    k.set(batch_index, Tensor::of_ints(DType::Int64, {own.index.size() / 3, 3}, own.index));
    for (int64_t i = 0; i < k.count(in_tensors); ++i) {
      std::vector<Tensor> parts;
      parts.reserve(own.requests.size() + 1);
      for (const Tensors& each : own.requests) parts.push_back(each[i]);
      k.set(batched_tensors, parts.empty() ? no_rows(*k.inputs[i]) : joined(std::move(parts), padded_size(k, own.rows)),
            i);
    }
  }

  void gather(Rendezvous<State>& place, Open& batch) const {
    place->open.push_back(&batch);
    try {
      place.wait_until(after_micros(batch.first[batch_timeout_micros]), [&] { return batch.closed; });
    } catch (...) {
      place->open.remove(&batch);
      throw;
    }
    place->open.remove(&batch);
  }

  void gradient(Grad& g) const override {
    int64_t count = g.count(in_tensors);
    for (int64_t i = 0; i < count; ++i) {
      if (!g.wants(in_tensors, i)) continue;
      NamedAttr name{"shared_name", format("{}/gradient/{}", g[shared_name], i)};
      g.set(in_tensors,
            emit<"Unbatch">({g.of(batched_tensors, i), g.results[count], g.results[count + 1]},
                            {{"timeout_micros", g[grad_timeout_micros]}, name}),
            i);
    }
  }
};
EF_OP(Batch);

struct Unbatch final : Shared {
  TypeAttr T{this, "T", kAny};
  Input batched_tensor{this, "batched_tensor", T}, batch_index{this, "batch_index", DType::Int64};
  Input id{this, "id", DType::Int64};
  Output unbatched_tensor{this, "unbatched_tensor", T};
  Attr<int64_t> timeout_micros{this, "timeout_micros"};

  struct Reply {
    Tensor rows;
    Clock::time_point expiry;
  };
  struct State {
    std::map<int64_t, Reply> replies;
  };

  void contract(Contract& c) const override {
    c.require_rank_at_least(batched_tensor, c[batched_tensor], 1);
    c.require(batch_index, {kUnknown, 3});
    c.require_scalar(id);
    c.set(unbatched_tensor, c[batched_tensor].with(0, kUnknown));
  }

  void cpu(Call& k) const override {
    Tensor batch = k[batched_tensor].owned();
    std::vector<Piece> pieces = checked_pieces(k, batch_index, batch.dims()[0]);
    int64_t own_id = k[id].int_at(0);
    auto place = meet<State>(k);
    std::erase_if(place->replies, [now = Clock::now()](const auto& reply) { return reply.second.expiry < now; });
    auto deadline = after_micros(k[timeout_micros]);
    // A reply outlives its deadline a little, so that a caller who is woken in time still finds it.
    auto expiry = deadline + std::chrono::seconds(1);
    for (const Piece& piece : pieces) place->replies[piece.id] = {rows_of(batch, piece.begin, piece.end), expiry};
    place.notify();
    if (!place.wait_until(deadline, [&] { return place->replies.contains(own_id); })) {
      ef::fail(Code::DeadlineExceeded, "Batched data did not arrive within timeout window of {} microseconds",
               k[timeout_micros]);
    }
    k.set(unbatched_tensor, std::move(place->replies.extract(own_id).mapped().rows));
  }

  void gradient(Grad& g) const override {
    g.set(batched_tensor,
          emit<"UnbatchGrad">({g.saved(batched_tensor), g.saved(batch_index), g[unbatched_tensor], g.saved(id)},
                              {{"shared_name", g[shared_name] + "/gradient"}}));
  }
};
EF_OP(Unbatch);

// The reverse of Unbatch: the caller that holds the batch waits for everyone's gradient.
struct UnbatchGrad final : Shared {
  TypeAttr T{this, "T", kAny};
  Input original_input{this, "original_input", T}, batch_index{this, "batch_index", DType::Int64};
  Input grad{this, "grad", T}, id{this, "id", DType::Int64};
  Output batched_grad{this, "batched_grad", T};

  static constexpr int64_t kTimeoutMicros = 60'000'000;  // the op has no attribute for it, but must not wait for ever

  struct State {
    std::map<int64_t, Tensor> gradients;
  };

  void contract(Contract& c) const override {
    c.require_rank_at_least(original_input, c[original_input], 1);
    c.require(batch_index, {kUnknown, 3});
    c.require(grad, c[original_input].with(0, kUnknown));
    c.require_scalar(id);
    c.set(batched_grad, c[original_input]);
  }

  void cpu(Call& k) const override {
    const Dims& dims = k.dims(batched_grad);
    std::vector<Piece> pieces = checked_pieces(k, batch_index, dims[0]);
    Tensor result = Tensor::zeros(k[T], dims), own = k[grad].owned();
    auto place = meet<State>(k);
    place->gradients[k[id].int_at(0)] = own;
    place.notify();
    auto arrived = [&](const Piece& piece) { return place->gradients.contains(piece.id); };
    if (!place.wait_until(after_micros(kTimeoutMicros), [&] { return std::ranges::all_of(pieces, arrived); })) {
      ef::fail(Code::DeadlineExceeded, "the gradients of the other callers in the batch did not arrive");
    }
    for (const Piece& piece : pieces) {
      Tensor rows = std::move(place->gradients.extract(piece.id).mapped());
      loops::Region region = loops::Region(dims).slice(0, piece.begin, piece.end - piece.begin);
      if (rows.dtype() != k[T] || !(rows.dims() == region.dims)) {
        k.fail(grad, "of caller {} has shape {}, but its rows of the batch have shape {}", piece.id, rows.dims(),
               region.dims);
      }
      loops::copy_region(result, region, rows, loops::Region(rows.dims()));
    }
    k.set(batched_grad, std::move(result));
  }
};
EF_OP(UnbatchGrad);

}  // namespace
}  // namespace ef
