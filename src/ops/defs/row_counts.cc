// Counting the values in each row of a dense, sparse or ragged matrix, or in a vector.
#include "loops/copy.h"
#include "loops/count.h"
#include "loops/elementwise.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

enum class Layout { Dense, Sparse, Ragged };

struct CountedValues {
  CountedValues(Op* op, Layout layout, TypeAttr& type)
      : places(layout == Layout::Dense
                   ? std::nullopt
                   : std::make_optional<Input>(op, layout == Layout::Sparse ? "indices" : "splits", DType::Int64)),
        values(op, "values", type),
        dense_shape(layout == Layout::Sparse ? std::make_optional<Input>(op, "dense_shape", DType::Int64)
                                             : std::nullopt) {}

  std::optional<Input> places;
  Input values;
  std::optional<Input> dense_shape;

  // The number of rows, as a shape. A vector has none.
  Dims checked_rows(Contract& c, const Input& weights) const {
    if (c[weights].count() > 0) c.require(weights, c[values]);
    if (places && !dense_shape) {
      int64_t splits = c.with_rank(*places, 1)[0];
      if (splits == 0) c.fail(*places, "must not be empty");
      return {splits == kUnknown ? kUnknown : splits - 1};
    }
    if (places) entries_shape(c, *places, values, *dense_shape);
    Dims shape = places ? c.shape(*dense_shape) : c[values];
    if (shape.rank() == 0 || (!places && shape.rank() > 2))
      c.fail(values, "belongs to shape {}, but needs rank 1 or 2", shape);
    return shape.first(shape.rank() != 1);
  }

  // Calls `visit(i, row, value)` for each value, and gives the rows as `checked_rows` does.
  template <class Visit>
  Dims for_each(const Call& k, const Visit& visit) const {
    Tensor all = loops::cast(k[values], DType::Int64);
    auto give = [&, value = all.data<int64_t>()](int64_t i, int64_t row) {
      if (value[i] < 0) k.fail(values, "holds {}, but must be non-negative", value[i]);
      visit(i, row, value[i]);
    };
    if (places && !dense_shape) {
      Tensor splits = checked_splits(k, *places, all.size());
      for (int64_t row = 0, i = 0; row + 1 < splits.size(); ++row) {
        for (int64_t end = splits.data<int64_t>()[row + 1]; i < end; ++i) give(i, row);
      }
      return {splits.size() - 1};
    }
    if (places) check_inside(k[*places], k[*dense_shape]);
    Dims shape = places ? Dims(k[*dense_shape].ints()) : all.dims();
    const int64_t *index = places ? k[*places].data<int64_t>() : nullptr, rank = shape.rank();
    for (int64_t i = 0, count = all.size(); i < count; ++i)
      give(i, rank == 1 ? 0 : index ? index[i * rank] : i / shape[1]);
    return shape.first(rank != 1);
  }
};

// Counts each value below `size`, or adds up its weights unless those are empty.
struct RowBincount final : Op {
  explicit RowBincount(Layout layout) : Op(kNoGradient), counted(this, layout, Tidx) {}

  TypeAttr Tidx{this, "Tidx", kIndex}, T{this, "T", (kFloat - kHalves) | kIndex};
  CountedValues counted;
  Input size{this, "size", Tidx}, weights{this, "weights", T};
  Output output{this, "output", T};
  Attr<bool> binary_output{this, "binary_output", false};

  void contract(Contract& c) const override {
    auto bins = c.scalar_int(size);
    if (bins && *bins < 0) c.fail(size, "is {}, but must be >= 0", *bins);
    c.set(output, counted.checked_rows(c, weights) + Dims{bins.value_or(kUnknown)});
  }
  void cpu(Call& k) const override {
    Tensor totals = Tensor::empty(k[binary_output] ? DType::Bool : k[T], {k.dims(output).count()});
    Tensor cells = Tensor::empty(DType::Int64, {k[counted.values].size()});
    counted.for_each(
        k, [bins = k[size].int_at(0), cell = cells.mutable_data<int64_t>()](int64_t i, int64_t row, int64_t value) {
          cell[i] = value < bins ? row * bins + value : -1;
        });
    loops::count_bins(totals, cells, k[weights].size() > 0 && !k[binary_output] ? k[weights] : Tensor());
    k.set(output, loops::cast(totals, k[T]).view(k.dims(output)));
  }
};
EF_OP_AS(SparseBincount, RowBincount(Layout::Sparse));
EF_OP_AS(RaggedBincount, RowBincount(Layout::Ragged));

// The same, with an entry only for the values that appear. A length of -1 sets no limit.
struct CountSparseOutput final : Op {
  explicit CountSparseOutput(Layout layout) : Op(kNoGradient), counted(this, layout, T) {
    minlength.minimum = maxlength.minimum = -1;
  }

  TypeAttr T{this, "T", kIndex}, output_type{this, "output_type", (kFloat - kHalves) | kIndex};
  CountedValues counted;
  Input weights{this, "weights", output_type};
  SparseOutput output{this, output_type, {"output_indices", "output_values", "output_dense_shape"}};
  Attr<int64_t> minlength{this, "minlength", -1}, maxlength{this, "maxlength", -1};
  Attr<bool> binary_output{this, "binary_output"};

  void contract(Contract& c) const override {
    output.declare(c, add_sizes(counted.checked_rows(c, weights).rank(), 1));
  }

  void cpu(Call& k) const override {
    int64_t count = k[counted.values].size(), limit = k[maxlength] < 0 ? INT64_MAX : k[maxlength], found = 0,
            largest = 0;
    Tensor pairs = Tensor::empty(DType::Int64, {count, 2}), kept = Tensor::empty(DType::Int64, {count});
    Dims shape = counted.for_each(k, [&](int64_t i, int64_t row, int64_t value) {
      if (value >= limit) return;
      largest = std::max(largest, value);
      pairs.mutable_data<int64_t>()[2 * found] = row;
      pairs.mutable_data<int64_t>()[2 * found + 1] = value;
      kept.mutable_data<int64_t>()[found++] = i;
    });
    shape.push_back(k[maxlength] < 0 ? std::max(largest + 1, k[minlength]) : limit);
    Tensor places = loops::extract(pairs, loops::Region({found, 2}).slice(1, 2 - shape.rank(), shape.rank()),
                                   {found, shape.rank()});
    ContextScope executing({});
    Value sizes = int_vector(shape, DType::Int64);
    Values groups = emit_all(op_for<"_GroupEntries">(), {Value(places), sizes, sizes, int_vector({})});
    Tensor totals = Tensor::empty(k[binary_output] ? DType::Bool : k[output_type], groups[0].dims().first(1));
    bool weighted = k[weights].size() > 0 && !k[binary_output];
    loops::count_bins(totals, groups[1].tensor,
                      weighted ? gathered(k[weights].view({count}), kept.view({found})) : Tensor());
    output.set(k, groups[0].tensor, loops::cast(totals, k[output_type]), shape);
  }
};
EF_OP_AS(DenseCountSparseOutput, CountSparseOutput(Layout::Dense));
EF_OP_AS(SparseCountSparseOutput, CountSparseOutput(Layout::Sparse));
EF_OP_AS(RaggedCountSparseOutput, CountSparseOutput(Layout::Ragged));

}  // namespace
}  // namespace ef
