#include "ops/defs/batching.h"

#include <algorithm>

#include "loops/copy.h"

namespace ef {

Tensor rows_of(const Tensor& batch, int64_t begin, int64_t end) {
  return loops::extract(batch, loops::Region(batch.dims()).slice(0, begin, end - begin),
                        batch.dims().with(0, end - begin));
}

Tensor joined(std::vector<Tensor> parts, int64_t rows) {
  int64_t filled = 0;
  for (const Tensor& part : parts) filled += part.dims()[0];
  if (filled < rows) {
    const Tensor& sample = *std::ranges::find_if(parts, [](const Tensor& part) { return part.dims()[0] > 0; });
    parts.push_back(loops::broadcast_to(rows_of(sample, 0, 1), sample.dims().with(0, rows - filled)));
  }
  if (parts.size() == 1) return parts[0];
  Tensor batch = Tensor::empty(parts[0].dtype(), parts[0].dims().with(0, rows));
  loops::concatenate(batch, pointers_to(parts), 0);
  return batch;
}

bool alike_but_for_rows(Inputs a, Inputs b) {
  return std::ranges::equal(a, b, [](const Tensor* ours, const Tensor* theirs) {
    return ours->dtype() == theirs->dtype() && ours->dims().from(1) == theirs->dims().from(1);
  });
}

void Batching::check_request(const Contract& c, const InputList& request, bool whole) const {
  const Ints& allowed = c[allowed_batch_sizes];
  int64_t most = c[max_batch_size], rows = kUnknown;
  if (std::ranges::adjacent_find(allowed, std::greater_equal()) != allowed.end() ||
      (!allowed.empty() && (allowed[0] < 1 || allowed.back() > most || (whole && allowed.back() < most)))) {
    c.fail(allowed_batch_sizes, "is {}, but must increase up to max_batch_size, {}", allowed, most);
  }
  if (c.count(request) == 0) c.fail(request, "is empty");
  for (const Tensor* tensor : c.list(request)) {
    c.require_rank_at_least(request, tensor->dims(), 1);
    int64_t own = tensor->dims().ranked() ? tensor->dims()[0] : kUnknown;
    if (!sizes_fit(rows, own)) c.fail(request, "have {} and {} rows, but must have equally many", rows, own);
    rows = merge_sizes(rows, own);
  }
  if (rows > most) c.fail(request, "have {} rows, but max_batch_size is {}", rows, most);
}

int64_t Batching::padded_size(const Site& site, int64_t rows) const {
  const Ints& allowed = site[allowed_batch_sizes];
  return allowed.empty() || rows == 0 ? rows : *std::ranges::lower_bound(allowed, rows);
}

}  // namespace ef
