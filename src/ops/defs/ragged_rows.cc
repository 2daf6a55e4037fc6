// Picking the rows of ragged tensors, and listing their elements.
#include <numeric>

#include "loops/elementwise.h"
#include "ops/defs/composition.h"
#include "ops/defs/ragged_parts.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

struct RaggedGather final : Op {
  TypeAttr Tvalues{this, "Tvalues", kPlain | kString}, Tindices{this, "Tindices", kIndex};
  TypeAttr Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Count params_rank{this, "PARAMS_RAGGED_RANK", 1}, output_rank{this, "OUTPUT_RAGGED_RANK", 0};
  RaggedInput params{this, "params_nested_splits", "params_dense_values", params_rank, Tsplits, Tvalues};
  Input indices{this, "indices", Tindices};
  RaggedOutput output{this, output_rank, Tsplits, Tvalues};

  void contract(Contract& c) const override {
    params.check(c);
    int64_t wanted = c.count(params.splits) + c[indices].rank() - 1;
    if (c[indices].ranked() && c[output_rank] != wanted)
      c.fail(output_rank, "is {}, but indices of shape {} make it {}", c[output_rank], c[indices], wanted);
    output.declare(c, Dims{kUnknown} + c[params.values].from(1));
  }

  void cpu(Call& k) const override {
    Ragged source = params.read(k), result;
    Tensor rows = loops::cast(k[indices], DType::Int64).view({k[indices].size()});
    for (int64_t i = 0, limit = source.rows(); int64_t row : std::span(rows.data<int64_t>(), rows.size())) {
      if (row < 0 || row >= limit) invalid("indices[{}] = {} is not in [0, {})", i, row, limit);
      ++i;
    }
    for (const Tensor& splits : source.splits) {
      const int64_t *from = splits.data<int64_t>(), *row = rows.data<int64_t>(), count = rows.size();
      auto* to = result.splits.emplace_back(int64_vector(count + 1)).mutable_data<int64_t>();
      to[0] = 0;
      for (int64_t i = 0; i < count; ++i) to[i + 1] = add_sizes(to[i], from[row[i] + 1] - from[row[i]]);
      Tensor items = int64_vector(to[count]);
      for (int64_t i = 0; i < count; ++i)
        std::iota(items.mutable_data<int64_t>() + to[i], items.mutable_data<int64_t>() + to[i + 1], from[row[i]]);
      rows = std::move(items);
    }
    result.values = gathered(source.values, rows);
    k[indices].rank() == 0 ? void(result.splits.erase(0)) : divide_rows(result, k[indices].dims());
    output.set(k, result);
  }

  void gradient(Grad& g) const override {
    Values args(g.args);
    Value count = size_along(g.saved(params.values), 0);
    args[g.position(params.values)] = emit<"Range">({int_scalar(0), count, int_scalar(1)});
    Value rows = emit_all(*this, pointers_to(args), {{"OUTPUT_RAGGED_RANK", g[output_rank]}}).back();
    g.set_rows(params.values, {g[output.values], rows, shape_of(g.saved(params.values))});
  }
};
EF_OP(RaggedGather);

struct RaggedTensorToSparse final : Op {
  Count ragged_rank{this, "RAGGED_RANK", 1};
  TypeAttr T{this, "T", kPlain | kString}, Tsplits{this, "Tsplits", kIndex, DType::Int64};
  RaggedInput input{this, "rt_nested_splits", "rt_dense_values", ragged_rank, Tsplits, T};
  SparseOutput output{this, T, {"sparse_indices", "sparse_values", "sparse_dense_shape"}};

  void contract(Contract& c) const override {
    input.check(c);
    output.declare(c, add_sizes(c[input.values].rank(), c.count(input.splits)), c[input.values].count());
  }

  void cpu(Call& k) const override {
    Ragged ragged = input.read(k);
    const Dims& dims = ragged.values.dims();
    Ints shape{ragged.rows()};
    for (const Tensor& splits : ragged.splits) {
      int64_t& longest = shape.emplace_back(0);
      for (const auto *at = splits.data<int64_t>(), *last = at + splits.size() - 1; at < last; ++at)
        longest = std::max(longest, at[1] - at[0]);
    }
    for (int64_t axis = 1; axis < dims.rank(); ++axis) {
      shape.push_back(dims[axis]);
      if (dims.count() > 0) ragged.splits.push_back(uniform_splits(dims.first(axis).count(), dims[axis]));
    }
    // From the innermost level out, each entry finds the row that it is in, and its place in that.
    Tensor places = Tensor::empty(DType::Int64, k.dims(output.indices));
    int64_t *first = places.mutable_data<int64_t>(), count = dims.count(), rank = shape.size();
    for (int64_t i = 0; i < count; ++i) first[i * rank] = i;
    for (int64_t axis = ragged.splits.size(); axis > 0; --axis) {
      const auto* split = ragged.splits[axis - 1].data<int64_t>();
      for (int64_t *place = first, row = 0; place < first + count * rank; place += rank) {
        while (split[row + 1] <= place[0]) ++row;
        place[axis] = std::exchange(place[0], row) - split[row];
      }
    }
    output.set(k, std::move(places), ragged.values.view({count}), shape);
  }

  void gradient(Grad& g) const override {
    g.set(input.values, reshape(g[output.values], shape_of(g.saved(input.values))));
  }
};
EF_OP(RaggedTensorToSparse);

// Row ids are the coordinates of a sparse vector.
struct RaggedFillEmptyRows final : Composition {
  TypeAttr T{this, "T", kPlain | kString};
  Input ids{this, "value_rowids", DType::Int64}, values{this, "values", T}, nrows{this, "nrows", DType::Int64};
  Input default_value{this, "default_value", T};
  Output filled[2] = {{this, "output_value_rowids", DType::Int64}, {this, "output_values", T}};
  Output was_empty{this, "empty_row_indicator", DType::Bool}, moved_to{this, "reverse_index_map", DType::Int64};

  void contract(Contract& c) const override {
    c.require_scalar(nrows);
    for (const Output& output : filled) c.set(output, {kUnknown});
    c.set(was_empty, {kUnknown});
    c.set(moved_to, c.require(values, c.with_rank(ids, 1)));
  }
  void expand(Expansion& e) const override {
    e.results = emit_all(op_for<"SparseFillEmptyRows">(),
                         {reshape(e[ids], int_vector({-1, 1})), e[values], flattened(e[nrows]), e[default_value]});
    e.results[0] = flattened(e.results[0]);
  }
};
EF_OP(RaggedFillEmptyRows);

struct FillEmptyRowsGrad final : Composition {
  TypeAttr T{this, "T", kNumeric};
  Input moved_to{this, "reverse_index_map", DType::Int64}, grad_values{this, "grad_values", T};
  Output d_values{this, "d_values", T}, d_default_value{this, "d_default_value", T};

  void contract(Contract& c) const override {
    c.with_rank(grad_values, 1);
    c.set(d_values, c.with_rank(moved_to, 1));
    c.set(d_default_value, {});
  }
  void expand(Expansion& e) const override {
    Value own = rows_at(e[grad_values], e[moved_to]), places = reshape(e[moved_to], int_vector({-1, 1}));
    Value rest = emit<"TensorScatterUpdate">({e[grad_values], places, zeros_like(own)});
    e.results = {own, emit<"Sum">({rest, int_scalar(0)})};
  }
};
EF_OP_AS(RaggedFillEmptyRowsGrad, FillEmptyRowsGrad);
EF_OP_AS(SparseFillEmptyRowsGrad, FillEmptyRowsGrad);

}  // namespace
}  // namespace ef
