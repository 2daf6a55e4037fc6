// Bin counts for each row of a sparse or ragged matrix.
#include "loops/count.h"
#include "loops/elementwise.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

// Counts each value below `size`, or adds up its weights unless those are empty.
struct RowBincount final : Op {
  explicit RowBincount(bool sparse)
      : Op(kNoGradient),
        places(this, sparse ? "indices" : "splits", DType::Int64),
        dense_shape(sparse ? std::make_optional<Input>(this, "dense_shape", DType::Int64) : std::nullopt) {}

  TypeAttr Tidx{this, "Tidx", kIndex}, T{this, "T", (kFloat - kHalves) | kIndex};
  Input places, values{this, "values", Tidx};
  std::optional<Input> dense_shape;
  Input size{this, "size", Tidx}, weights{this, "weights", T};
  Output output{this, "output", T};
  Attr<bool> binary_output{this, "binary_output", false};

  Dims rows(Contract& c) const {
    if (!dense_shape) {
      int64_t splits = c.with_rank(places, 1)[0];
      if (splits == 0) c.fail(places, "must not be empty");
      return {splits == kUnknown ? kUnknown : splits - 1};
    }
    entries_shape(c, places, values, *dense_shape);
    Dims shape = c.shape(*dense_shape);
    if (shape.rank() == 0) c.fail(*dense_shape, "must not be empty");
    return shape.first(shape.rank() != 1);
  }

  void contract(Contract& c) const override {
    auto bins = c.scalar_int(size);
    if (bins && *bins < 0) c.fail(size, "is {}, but must be >= 0", *bins);
    if (c[weights].count() > 0) c.require(weights, c[values]);
    c.set(output, rows(c) + Dims{bins.value_or(kUnknown)});
  }

  void cpu(Call& k) const override {
    Tensor totals = Tensor::empty(k[binary_output] ? DType::Bool : k[T], {k.dims(output).count()});
    Tensor cells = loops::cast(k[values], DType::Int64).copy();
    int64_t bins = k[size].int_at(0), *cell = cells.mutable_data<int64_t>();
    auto place = [&](int64_t i, int64_t row) {
      if (cell[i] < 0) k.fail(values, "holds {}, but must be non-negative", cell[i]);
      cell[i] = cell[i] < bins ? row * bins + cell[i] : -1;
    };
    if (dense_shape) {
      check_inside(k[places], k[*dense_shape]);
      for (int64_t i = 0, rank = k[*dense_shape].size(); i < cells.size(); ++i)
        place(i, rank == 1 ? 0 : k[places].data<int64_t>()[i * rank]);
    } else {
      Tensor splits = checked_splits(k, places, cells.size());
      for (int64_t row = 0, i = 0; row + 1 < splits.size(); ++row) {
        for (; i < splits.data<int64_t>()[row + 1]; ++i) place(i, row);
      }
    }
    loops::count_bins(totals, cells, k[weights].size() > 0 && !k[binary_output] ? k[weights] : Tensor());
    k.set(output, loops::cast(totals, k[T]).view(k.dims(output)));
  }
};
EF_OP_AS(SparseBincount, RowBincount(true));
EF_OP_AS(RaggedBincount, RowBincount(false));

}  // namespace
}  // namespace ef
