// The ops that pack ragged and sparse tensors into variants, which datasets slice and batch like any other tensor.
#include <algorithm>

#include "core/allocator.h"
#include "data/bundle.h"
#include "data/dataset.h"
#include "io/protos.h"
#include "loops/copy.h"
#include "ops/defs/row_splits.h"

namespace ef::data {
namespace {

Tensor variants(const Dims& dims, FunctionRef<Ref<Object>(int64_t)> item) {
  Tensor packed = Tensor::empty(DType::Variant, dims);
  for (int64_t i = 0; i < packed.size(); ++i) packed.mutable_data<Ref<Object>>()[i] = item(i);
  return packed;
}

const Tensors& parts_at(const Tensor& packed, int64_t index, Bundle::Kind kind, int64_t count) {
  const auto* bundle = dynamic_cast<const Bundle*>(packed.data<Ref<Object>>()[index].get());
  if (!bundle || bundle->kind != kind || bundle->tensors.size() != count)
    invalid("item {} is not a packed {}", index,
            kind == Bundle::kRagged ? format("tensor of ragged rank {}", count - 1) : "sparse tensor");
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
      items.push_back(&parts_at(packed, i, Bundle::kRagged, inner + 1));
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
};
EF_OP(RaggedTensorFromVariant);

// A sparse tensor is three variants, along the last axis: its indices, its values and its dense shape.
struct SerializeSparse final : Op {
  explicit SerializeSparse(bool by_row) : Op(kNoGradient), by_row(by_row) {}

  TypeAttr T{this, "T", kAny}, out_type{this, "out_type", kString | kVariant, DType::String};
  Input indices{this, "sparse_indices", DType::Int64}, values{this, "sparse_values", T};
  Input shape{this, "sparse_shape", DType::Int64};
  Output serialized{this, "serialized_sparse", out_type};
  bool by_row;

  void contract(Contract& c) const override {
    int64_t rank = c.with_rank(shape, 1)[0];
    c.require(indices, {c.with_rank(values, 1)[0], rank});
    if (by_row && (rank == 0 || rank == 1)) c.fail(shape, "has {} axes, but must have 2 or more", rank);
    c.set(serialized, by_row ? Dims{kUnknown, 3} : Dims{3});
  }

  void cpu(Call& k) const override {
    Tensors parts = by_row ? rows(k) : Tensors{k[indices], k[values], k[shape]};
    Dims dims = by_row ? Dims{parts.size() / 3, 3} : Dims{3};
    if (k[out_type] == DType::Variant) {
      return k.set(serialized,
                   variants(dims, [&](int64_t i) { return make<Bundle>(Bundle::kSparsePart, Tensors{parts[i]}); }));
    }
    Tensor texts = Tensor::empty(DType::String, dims);
    for (int64_t i = 0; i < parts.size(); ++i)
      texts.mutable_data<std::string>()[i] = io::serialize(io::encode(parts[i]));
    k.set(serialized, texts);
  }

  Tensors rows(const Call& k) const {
    int64_t rank = k[shape].size(), count = k[shape].int_at(0);
    if (count < 0) k.fail(shape, "holds the size {}, but sizes must be >= 0", count);
    check_room(count, 1024);
    Grouping groups(k[indices].data<int64_t>(), rank, k[values].size(), count, "sparse_indices");
    Tensor row_shape = rows_between({k[shape]}, 1, rank)[0];
    Tensors parts;
    for (int64_t row = 0; row < count; ++row) {
      std::vector<int64_t> entries, places;
      for (int64_t at = groups.starts()[row]; at < groups.starts()[row + 1]; ++at) {
        places.push_back(entries.emplace_back(groups.item(at)) * rank + 1);
      }
      loops::gather_rows(parts.emplace_back(Tensor::empty(DType::Int64, {std::ssize(places), rank - 1})), k[indices],
                         places, rank - 1);
      loops::gather_rows(parts.emplace_back(Tensor::empty(k[T], {std::ssize(entries)})), k[values], entries, 1);
      parts.push_back(row_shape);
    }
    return parts;
  }
};
EF_OP_AS(SerializeSparse, SerializeSparse(false));
EF_OP_AS(SerializeManySparse, SerializeSparse(true));

struct DeserializeSparse final : Op {
  DeserializeSparse() : Op(kNoGradient) {}

  TypeAttr dtype{this, "dtype", kAny}, Tserialized{this, "Tserialized", kString | kVariant, DType::String};
  Input serialized{this, "serialized_sparse", Tserialized};
  Output indices{this, "sparse_indices", DType::Int64}, values{this, "sparse_values", dtype};
  Output shape{this, "sparse_shape", DType::Int64};

  void contract(Contract& c) const override {
    const Dims& dims = c[serialized];
    if (dims.ranked() && (dims.empty() || !sizes_fit(dims.back(), 3)))
      c.fail(serialized, "has shape {}, which must end with 3", dims);
    c.set(indices, {kUnknown, kUnknown});
    c.set(values, {kUnknown});
    c.set(shape, {kUnknown});
  }

  static Tensor part(const Tensor& packed, int64_t index) {
    if (packed.dtype() == DType::Variant) return parts_at(packed, index, Bundle::kSparsePart, 1)[0];
    proto::TensorProto message;
    if (!message.ParseFromString(packed.data<std::string>()[index]))
      invalid("item {} is not a serialized tensor", index);
    return io::decode(message);
  }

  // The items become the rows of one tensor, which is as large as the largest of them along each axis.
  void cpu(Call& k) const override {
    const Tensor& packed = k[serialized];
    if (packed.size() == 0) k.fail(serialized, "must hold a sparse tensor at least");
    Dims outer = packed.dims().first(packed.rank() - 1);
    Ints largest, place(outer.size(), 0);
    std::vector<int64_t> coordinates;
    Tensors pieces;
    for (int64_t item = 0; item < packed.size(); item += 3) {
      Tensor own_indices = part(packed, item), own_shape = part(packed, item + 2);
      int64_t entries = pieces.emplace_back(part(packed, item + 1)).size(), rank = own_shape.size();
      if (item == 0) largest = Ints(rank, 0);
      check_element({own_indices, pieces.back(), own_shape}, {DType::Int64, k[dtype], DType::Int64},
                    {{entries, rank}, {entries}, {largest.size()}});
      for (int64_t axis = 0; axis < rank; ++axis) largest[axis] = std::max(largest[axis], own_shape.int_at(axis));
      for (const int64_t* index = own_indices.data<int64_t>(); entries-- > 0; index += rank) {
        coordinates.insert(coordinates.end(), place.begin(), place.end());
        coordinates.insert(coordinates.end(), index, index + rank);
      }
      for (int64_t axis = outer.size(); axis-- > 0 && ++place[axis] == outer[axis];) place[axis] = 0;
    }
    Tensor all = joined(k[dtype], pointers_to(pieces));
    outer.append(largest);
    k.set(indices, Tensor::of_ints(DType::Int64, {all.size(), outer.size()}, coordinates));
    k.set(values, all);
    k.set(shape, Tensor::vector(DType::Int64, outer));
  }
};
EF_OP(DeserializeSparse);

}  // namespace
}  // namespace ef::data
