// The ops that pack ragged tensors into variants, which datasets slice and batch like any other tensor.
#include <algorithm>

#include "data/bundle.h"
#include "data/dataset.h"
#include "ops/defs/row_splits.h"
#include "ops/grad.h"

namespace ef::data {
namespace {

Tensor variants(const Dims& dims, FunctionRef<Ref<Object>(int64_t)> item) {
  Tensor packed = Tensor::empty(DType::Variant, dims);
  for (int64_t i = 0; i < packed.size(); ++i) packed.mutable_data<Ref<Object>>()[i] = item(i);
  return packed;
}

const Tensors& parts_at(const Tensor& packed, int64_t index, int64_t ragged_rank) {
  const auto* bundle = dynamic_cast<const Bundle*>(packed.data<Ref<Object>>()[index].get());
  if (!bundle || bundle->kind != Bundle::kRagged || bundle->tensors.size() != ragged_rank + 1)
    invalid("item {} is not a packed tensor of ragged rank {}", index, ragged_rank);
  return bundle->tensors;
}

// Joins tensors along their first axis. With none, the result has shape [0].
Tensor joined(DType dtype, std::span<const Tensor* const> parts) {
  int64_t rows = 0;
  for (const Tensor* part : parts) {
    if (part->dtype() != dtype || part->rank() == 0 || !(part->dims().from(1) == parts[0]->dims().from(1))) {
      invalid("cannot join {} of shape {} with {} of shape {}", part->dtype(), part->dims(), dtype, parts[0]->dims());
    }
    rows = add_sizes(rows, part->dims()[0]);
  }
  Tensor whole = Tensor::empty(dtype, parts.empty() ? Dims{0} : parts[0]->dims().with(0, rows));
  for (char* to = whole.mutable_data(); const Tensor* part : parts)
    copy_elements(dtype, std::exchange(to, to + part->bytes()), part->data(), part->size());
  return whole;
}

// A ragged bundle holds its row splits as int64, outermost first, and then its values.
struct RaggedTensorToVariant final : Op {
  Count RAGGED_RANK{this, "RAGGED_RANK", 0};
  TypeAttr Tvalues{this, "Tvalues", kAny}, Tsplits{this, "Tsplits", kIndex, DType::Int64};
  InputList splits{this, "rt_nested_splits", Tsplits, RAGGED_RANK};
  Input values{this, "rt_dense_values", Tvalues};
  Output encoded{this, "encoded_ragged", DType::Variant};
  Attr<bool> batched_input{this, "batched_input"};

  void contract(Contract& c) const override {
    for (int64_t i = 0; i < c.count(splits); ++i) c.require(splits, {kUnknown}, i);
    if (c[batched_input] || c.count(splits) > 0) c.require_rank_at_least(values, c[values], 1);
    const Dims& outer = c.inputs[0]->dims();
    int64_t size = outer.rank() > 0 ? outer[0] : kUnknown;
    c.set(encoded, !c[batched_input] ? Dims() : Dims{c.count(splits) == 0 ? size : size > 0 ? size - 1 : kUnknown});
  }

  void cpu(Call& k) const override {
    int64_t levels = k.count(splits);
    Tensors whole(levels + 1);
    whole[levels] = k[values];
    for (int64_t i = levels; i-- > 0;) whole[i] = checked_splits(k, splits, rows(whole, i + 1), i);
    k.set(encoded, variants(k[batched_input] ? Dims{rows(whole, 0)} : Dims(), [&](int64_t row) {
            return make<Bundle>(Bundle::kRagged, k[batched_input] ? row_in(whole, row) : whole);
          }));
  }

  void gradient(Grad& g) const override {
    Value starts = g[batched_input] && g.count(splits) > 0 ? g.saved(splits) : int_vector({}, DType::Int64);
    for (int64_t i = 1; g[batched_input] && i < g.count(splits); ++i)
      starts = emit<"GatherV2">({g.saved(splits, i), starts, Value(Tensor::scalar(0))});
    g.set(values, emit<"RaggedTensorToVariantGradient">({g[encoded], starts, shape_of(g.saved(values))},
                                                        {{"Tvalues", g[Tvalues]}}));
  }

  static int64_t rows(const Tensors& parts, int64_t level) {
    return parts[level].dims()[0] - (level + 1 < parts.size());
  }

  static Tensors row_in(const Tensors& whole, int64_t row) {
    if (whole.size() == 1) return row_of(whole, row);
    int64_t begin = whole[0].int_at(row), end = whole[0].int_at(row + 1);
    Tensors parts;
    for (const Tensor& level : std::span(whole).subspan(1, whole.size() - 2)) {
      const int64_t* from = level.data<int64_t>();
      auto* to = parts.emplace_back(Tensor::empty(DType::Int64, {end - begin + 1})).mutable_data<int64_t>();
      for (int64_t i = begin; i <= end; ++i) *to++ = from[i] - from[begin];
      begin = from[begin], end = from[end];
    }
    parts.append(rows_between({whole.back()}, begin, end));
    return parts;
  }
};
EF_OP(RaggedTensorToVariant);

struct RaggedTensorFromVariant final : Op {
  Attr<int64_t> input_ragged_rank{this, "input_ragged_rank"};
  Count output_ragged_rank{this, "output_ragged_rank", 0};
  TypeAttr Tvalues{this, "Tvalues", kAny}, Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input encoded{this, "encoded_ragged", DType::Variant};
  OutputList splits{this, "output_nested_splits", Tsplits, output_ragged_rank};
  Output values{this, "output_dense_values", Tvalues};

  void contract(Contract& c) const override {
    int64_t inner = c[output_ragged_rank] - c[encoded].rank();
    if (c[encoded].ranked() && (inner < 0 || (c[input_ragged_rank] != -1 && c[input_ragged_rank] != inner))) {
      c.fail(output_ragged_rank,
             "is {}, but must be input_ragged_rank plus the rank of encoded_ragged, which has shape {}",
             c[output_ragged_rank], c[encoded]);
    }
    for (int64_t i = 0; i < c.output_count(splits); ++i) c.set(splits, {kUnknown});
    c.set(values, Dims::unranked());
  }

  void cpu(Call& k) const override {
    const Tensor& packed = k[encoded];
    int64_t outer = packed.rank(), inner = k[output_ragged_rank] - outer, level = 0;
    std::vector<const Tensors*> items;
    std::vector<const Tensor*> pieces;
    for (int64_t i = 0; i < packed.size(); ++i) {
      items.push_back(&parts_at(packed, i, inner));
      pieces.push_back(&items.back()->back());
    }
    k.set(values, outer == 0 ? *pieces[0] : joined(k[Tvalues], pieces));
    auto add_level = [&](const std::vector<int64_t>& starts) {
      k.set(splits, Tensor::of_ints(k[Tsplits], {std::ssize(starts)}, starts), level++);
    };
    for (int64_t axis = 1; axis < outer; ++axis) {
      Tensor starts = Tensor::empty(DType::Int64, {packed.dims().first(axis).count() + 1});
      for (int64_t i = 0; i < starts.size(); ++i) starts.mutable_data<int64_t>()[i] = i * packed.dims()[axis];
      k.set(splits, narrowed_splits(starts, k[Tsplits]), level++);
    }
    // Level -1 divides the rows of all the items among the items.
    for (int64_t depth = outer > 0 ? -1 : 0; depth < inner; ++depth) {
      std::vector<int64_t> starts{0};
      for (const Tensors* item : items) {
        const Tensor& part = (*item)[std::max<int64_t>(depth, 0)];
        if (inner > 0 && (part.dtype() != DType::Int64 || part.rank() != 1 || part.size() == 0))
          invalid("row splits are malformed");
        int64_t base = starts.back();
        if (depth < 0) starts.push_back(base + RaggedTensorToVariant::rows(*item, 0));
        for (int64_t i = 1; depth >= 0 && i < part.size(); ++i) starts.push_back(base + part.int_at(i));
      }
      add_level(starts);
    }
  }

  void gradient(Grad& g) const override {
    const Value& given = g.saved(encoded);
    int64_t outer = g[input_ragged_rank] < 0 ? given.dims().rank() : g[output_ragged_rank] - g[input_ragged_rank];
    if (outer < 0 || outer > g[output_ragged_rank]) g.fail(input_ragged_rank, "must be known for the gradient");
    Values parts(g.results.subspan(std::max<int64_t>(outer - 1, 0)));
    parts.back() = g[values];
    Value rows = emit_all(op_for<"RaggedTensorToVariant">(), pointers_to(parts), {{"batched_input", outer > 0}})[0];
    g.set(encoded, reshape(rows, shape_of(given)));
  }
};
EF_OP(RaggedTensorFromVariant);

// Joins the values of the variants, of which any that has not been set counts as zeros.
struct RaggedTensorToVariantGradient final : Op {
  TypeAttr Tvalues{this, "Tvalues", kPlain}, Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input encoded{this, "encoded_ragged_grad", DType::Variant}, row_splits{this, "row_splits", Tsplits};
  Input shape{this, "dense_values_shape", DType::Int32};
  Output values{this, "dense_values_grad", Tvalues};

  void contract(Contract& c) const override { c.set(values, c.shape(shape)); }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(values);
    int64_t count = k[encoded].size();
    if (k[row_splits].size() > 0 && (dims.rank() == 0 || k[row_splits].size() != count + 1))
      k.fail(row_splits, "has shape {}, which does not divide {} among {} variants", k[row_splits].dims(), dims, count);
    Tensor whole = Tensor::zeros(k[Tvalues], dims);
    Tensor splits = k[row_splits].size() > 0 ? checked_splits(k, row_splits, dims[0]) : Tensor();
    auto start = [&](int64_t i) { return splits ? splits.int_at(i) * dims.from(1).count() : whole.size() / count * i; };
    for (int64_t i = 0; i < count; ++i) {
      const Object* held = k[encoded].data<Ref<Object>>()[i].get();
      if (!held) continue;
      const auto* bundle = dynamic_cast<const Bundle*>(held);
      const Tensor* part =
          bundle && bundle->kind == Bundle::kRagged && !bundle->tensors.empty() ? &bundle->tensors.back() : nullptr;
      if (!part || part->dtype() != k[Tvalues] || part->size() != start(i + 1) - start(i))
        k.fail(encoded, "must hold {} values of dtype {} at {}", start(i + 1) - start(i), k[Tvalues], i);
      copy_elements(k[Tvalues], whole.mutable_data() + start(i) * size_of(k[Tvalues]), part->data(), part->size());
    }
    k.set(values, std::move(whole));
  }
};
EF_OP(RaggedTensorToVariantGradient);

}  // namespace
}  // namespace ef::data
