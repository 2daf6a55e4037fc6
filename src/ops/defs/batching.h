// What the ops that merge concurrent callers' rows share.
#pragma once

#include "ops/defs/rendezvous.h"

namespace ef {

Tensor rows_of(const Tensor& batch, int64_t begin, int64_t end);
// The parts, padded to `rows` by repeating the first row, which is as valid an input as any.
Tensor joined(std::vector<Tensor> parts, int64_t rows);
bool alike_but_for_rows(Inputs a, Inputs b);

struct Shared : Op {
  explicit Shared(unsigned traits = kOrdered) : Op(traits) {}

  Attr<std::string> container{this, "container", ""}, shared_name{this, "shared_name", ""};

  template <class State>
  Rendezvous<State> meet(const Call& k) const {
    return {k, k[container], k[shared_name]};
  }
};

struct Batching : Shared {
  using Shared::Shared;

  Count num_batch_threads{this, "num_batch_threads", 1}, max_batch_size{this, "max_batch_size", 1};
  Count batch_timeout_micros{this, "batch_timeout_micros", 0};
  Attr<int64_t> max_enqueued_batches{this, "max_enqueued_batches", 10};
  Attr<Ints> allowed_batch_sizes{this, "allowed_batch_sizes", {}};
  Attr<std::string> batching_queue{this, "batching_queue", ""};

  // With `whole`, a request is never split, so the largest allowed size must hold any.
  void check_request(const Contract& c, const InputList& request, bool whole) const;
  int64_t padded_size(const Site& site, int64_t rows) const;
};

}  // namespace ef
