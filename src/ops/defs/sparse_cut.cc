// Cutting and joining sparse tensors.
#include <algorithm>

#include "loops/copy.h"
#include "ops/defs/composition.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

void shift_column(const Tensor& indices, int64_t axis, int64_t by, int64_t begin, int64_t end) {
  for (int64_t row = begin, rank = indices.dims()[1]; row < end; ++row)
    indices.mutable_data<int64_t>()[row * rank + axis] += by;
}

// The box of `size` from `start`, or as much of it as is inside the tensor.
struct SparseSlice final : Op {
  TypeAttr T{this, "T", kPlain | kString};
  SparseInput input{this, {"indices", "values", "shape"}, T};
  Input start{this, "start", DType::Int64}, size{this, "size", DType::Int64};
  SparseOutput output{this, T};

  void contract(Contract& c) const override {
    output.declare(c, c.require(size, c.require(start, input.check(c).from(1)))[0]);
  }
  void cpu(Call& k) const override {
    Ints first = k[start].ints(), sizes = k[size].ints();
    int64_t count = k[input.values].size(), rank = sizes.size(), found = 0;
    for (int64_t axis = 0; axis < rank; ++axis) {
      int64_t whole = k[input.shape].int_at(axis);
      if (first[axis] < 0 || sizes[axis] < 0 || whole < 0)
        invalid("shape {}, start {} and size {} must all be >= 0", k[input.shape].ints(), first, k[size].ints());
      sizes[axis] = std::clamp<int64_t>(whole - first[axis], 0, sizes[axis]);
    }
    Tensor kept = Tensor::empty(DType::Int64, {count}), moved = Tensor::empty(DType::Int64, {count, rank});
    const auto* index = k[input.indices].data<int64_t>();
    auto *entry = kept.mutable_data<int64_t>(), *place = moved.mutable_data<int64_t>();
    for (int64_t i = 0; i < count; ++i) {
      bool inside = true;
      for (int64_t axis = 0; axis < rank; ++axis) {
        uint64_t at = place[found * rank + axis] = *index++ - first[axis];
        inside &= at < static_cast<uint64_t>(sizes[axis]);
      }
      entry[found] = i;
      found += inside;
    }
    Tensor places = moved.view({found, rank});
    output.set(k, 2 * found < count ? places.copy() : places, gathered(k[input.values], kept.view({found})), sizes);
  }
  void gradient(Grad& g) const override {
    g.set(input.values, gradient_of_moves(g.saved(input.values), g[output.values], [&](const Value& positions) {
            return emit_all(
                *this, {g.saved(input.indices), positions, g.saved(input.shape), g.saved(start), g.saved(size)})[1];
          }));
  }
};
EF_OP(SparseSlice);

// If the axis does not divide evenly, the first parts are one longer.
struct SparseSplit final : Op {
  Count num_split{this, "num_split", 1};
  TypeAttr T{this, "T", kPlain | kString};
  Input split_dim{this, "split_dim", DType::Int64};
  SparseInput input{this, {"indices", "values", "shape"}, T};
  OutputList indices{this, "output_indices", DType::Int64, num_split}, values{this, "output_values", T, num_split};
  OutputList shapes{this, "output_shape", DType::Int64, num_split};

  void contract(Contract& c) const override {
    c.require_scalar(split_dim);
    int64_t rank = input.check(c)[1], parts = c.output_count(indices);
    for (int64_t i = 0; i < parts; ++i) c.set(indices, {kUnknown, rank});
    for (int64_t i = 0; i < parts; ++i) c.set(values, {kUnknown});
    for (int64_t i = 0; i < parts; ++i) c.set(shapes, {rank});
  }
  void cpu(Call& k) const override {
    check_inside(k[input.indices], k[input.shape]);
    Dims shape = k[input.shape].ints();
    int64_t axis = k.axis(split_dim, k[split_dim].int_at(0), shape.rank()), parts = k[num_split];
    if (parts > shape[axis]) k.fail(num_split, "is {}, but axis {} of shape {} is shorter", parts, axis, shape);
    int64_t each = shape[axis] / parts, longer = shape[axis] % parts, count = k[input.values].size();
    Tensor owners = Tensor::empty(DType::Int64, {count});
    for (int64_t i = 0; i < count; ++i) {
      int64_t at = k[input.indices].data<int64_t>()[i * shape.rank() + axis];
      owners.mutable_data<int64_t>()[i] = at < longer * (each + 1) ? at / (each + 1) : (at - longer) / each;
    }
    Grouping by_part(owners.data<int64_t>(), 1, count, parts, "indices");
    for (int64_t part = 0; part < parts; ++part) {
      int64_t first = by_part.starts()[part], size = by_part.starts()[part + 1] - first;
      Tensor entries = Tensor::empty(DType::Int64, {size});
      for (int64_t i = 0; i < size; ++i) entries.mutable_data<int64_t>()[i] = by_part.item(first + i);
      Tensor places = gathered(k[input.indices], entries);
      shift_column(places, axis, -(part * each + std::min(part, longer)), 0, size);
      k.set(indices, std::move(places), part);
      k.set(values, gathered(k[input.values], entries), part);
      k.set(shapes, Tensor::vector(DType::Int64, shape.with(axis, each + (part < longer))), part);
    }
  }
  void gradient(Grad& g) const override {
    int64_t parts = g[num_split];
    Values dys;
    for (int64_t i = 0; i < parts; ++i) dys.push_back(g.of(values, i));
    g.set(input.values, gradient_of_moves(g.saved(input.values), joined(dys, 0), [&](const Value& positions) {
            Values all = emit_all(*this, {g.saved(split_dim), g.saved(input.indices), positions, g.saved(input.shape)},
                                  {{"num_split", parts}});
            return joined(Values(std::span<const Value>(all).subspan(parts, parts)), 0);
          }));
  }
};
EF_OP(SparseSplit);

// The result is in row-major order.
struct SparseConcat final : Op {
  Attr<int64_t> concat_dim{this, "concat_dim"};
  Count N{this, "N", 2};
  TypeAttr T{this, "T", kPlain | kString};
  InputList indices{this, "indices", DType::Int64, N}, values{this, "values", T, N};
  InputList shapes{this, "shapes", DType::Int64, N};
  SparseOutput output{this, T};

  void contract(Contract& c) const override {
    int64_t rank = kUnknown, count = 0;
    for (int64_t i = 0; i < c.count(values); ++i) {
      Dims entries = c.require(indices, c.require(values, {kUnknown}, i) + c.require(shapes, {rank}, i), i);
      count = add_sizes(count, entries[0]);
      rank = entries[1];
    }
    if (rank != kUnknown) c.axis(concat_dim, c[concat_dim], rank);
    output.declare(c, rank, count);
  }
  void cpu(Call& k) const override {
    Tensor places = Tensor::empty(DType::Int64, k.dims(output.indices));
    Tensor items = Tensor::empty(k[T], k.dims(output.values));
    loops::concatenate(places, k.list(indices), 0);
    loops::concatenate(items, k.list(values), 0);
    int64_t axis = k.axis(concat_dim, k[concat_dim], places.dims()[1]), row = 0;
    Dims shape = Dims(k.input(shapes).ints()).with(axis, 0);
    for (int64_t i = 0; i < k.count(values); ++i) {
      check_inside(k.input(indices, i), k.input(shapes, i));
      Dims part = k.input(shapes, i).ints();
      if (part.with(axis, shape[axis]) != shape)
        invalid("shapes[{}] is {}, but must match {} apart from axis {}", i, part, k.input(shapes).ints(), axis);
      int64_t first = std::exchange(row, row + k.input(values, i).size());
      shift_column(places, axis, shape[axis], first, row);
      shape[axis] = add_sizes(shape[axis], part[axis]);
    }
    Tensor order = row_major_order(places);
    output.set(k, gathered(places, order), gathered(items, order), shape);
  }
  void gradient(Grad& g) const override {
    Values args(g.args), positions;
    Value end = int_scalar(0);
    for (int64_t i = 0; i < g.count(values); ++i) {
      Value begin = std::exchange(end, end + size_along(g.saved(values, i), 0));
      args[g.position(values) + i] = positions.emplace_back(emit<"Range">({begin, end, int_scalar(1)}));
    }
    Value places = emit<"InvertPermutation">({emit_all(*this, pointers_to(args), {{"concat_dim", g[concat_dim]}})[1]});
    Value dy = rows_at(g[output.values], places);
    for (int64_t i = 0; i < g.count(values); ++i) g.set(values, rows_at(dy, positions[i]), i);
  }
};
EF_OP(SparseConcat);

}  // namespace
}  // namespace ef
