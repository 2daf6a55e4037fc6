// Ops between tensor lists and whole tensors.
#include <algorithm>

#include "core/allocator.h"
#include "loops/copy.h"
#include "ops/defs/tensor_list.h"

namespace ef {
namespace {

constexpr int64_t kBytesPerView = 256;

// The slices of a tensor along its first axis, as `list` may keep them.
std::vector<Tensor> rows_for(TensorList& list, const Tensor& tensor) {
  Tensor whole = admitted(list, tensor);
  Dims dims = whole.dims().from(1);
  check_room(whole.dims()[0], kBytesPerView);
  std::vector<Tensor> rows;
  rows.reserve(whole.dims()[0]);
  for (int64_t i = 0; i < whole.dims()[0]; ++i) rows.push_back(whole.view(dims, i * dims.count()));
  return rows;
}

// Some of a list's items, along a new first axis.
Tensor stacked(const TensorList& list, std::span<const Tensor> items, const Dims& stated) {
  auto set = std::ranges::find_if(items, [&](const Tensor& item) { return item && item.dims().fits(stated); });
  Dims dims = set == items.end() ? shape_of_unset(list, stated) : set->dims();
  Tensor result = Tensor::empty(list.element.dtype(), Dims{std::ssize(items)} + dims), zeros;
  std::vector<const Tensor*> parts;
  for (const Tensor& item : items) {
    if (!item && !zeros) zeros = Tensor::zeros(result.dtype(), dims);
    if (item && !(item.dims() == dims))
      invalid("the list holds elements of unequal shapes, {} and {}", dims, item.dims());
    parts.push_back(item ? &item : &zeros);
  }
  loops::concatenate(result, parts, 0);
  return result;
}

struct TensorListFromTensor final : ListOp {
  TypeAttr shape_type{this, "shape_type", kIndex};
  Input tensor{this, "tensor", element_dtype}, element_shape{this, "element_shape", shape_type};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_rank_at_least(tensor, c[tensor], 1);
    Dims dims = stated_shape(c, element_shape);
    c.require(tensor, Dims{kUnknown} + dims);
    set_new(c, output, dims);
  }
  void cpu(Call& k) const override {
    auto list = new_list(k);
    list->items = rows_for(*list, k[tensor]);
    k.set(output, handle_to(std::move(list)));
  }
  void gradient(Grad& g) const override {
    Value shape = shape_of(g.saved(tensor));
    g.set(tensor, reshape(emit<"TensorListStack">({g[output], slice_from(shape, 1)}, {same_dtype(g)}), shape));
  }
};
EF_OP(TensorListFromTensor);

struct TensorListStack final : ListOp {
  Input list{this, "input_handle", DType::Variant}, element_shape{this, "element_shape", DType::Int32};
  Output tensor{this, "tensor", element_dtype};
  Attr<int64_t> num_elements{this, "num_elements", -1};

  void contract(Contract& c) const override {
    c.set(tensor, Dims{std::max(c[num_elements], kUnknown)} + element(c, list, stated_shape(c, element_shape)));
  }
  void cpu(Call& k) const override {
    k.set(tensor, stacked(list_in(k[list]), list_in(k[list]).items, k.dims(tensor).from(1)));
  }
  void gradient(Grad& g) const override {
    g.set(list, emit<"TensorListFromTensor">({g[tensor], known_shape(g.saved(list))}));
  }
};
EF_OP(TensorListStack);

struct TensorListGather final : ListOp {
  Input list{this, "input_handle", DType::Variant}, indices{this, "indices", DType::Int32};
  Input element_shape{this, "element_shape", DType::Int32};
  Output values{this, "values", element_dtype};

  void contract(Contract& c) const override {
    c.set(values, c.with_rank(indices, 1) + element(c, list, stated_shape(c, element_shape)));
  }
  void cpu(Call& k) const override {
    const TensorList& all = list_in(k[list]);
    std::vector<Tensor> chosen;
    for (int64_t index : k[indices].ints()) {
      if (index < 0 || index >= all.size())
        k.fail(indices, "holds {}, but the list has {} elements", index, all.size());
      chosen.push_back(all.items[index]);
    }
    k.set(values, stacked(all, chosen, k.dims(values).from(1)));
  }
  // An item that was gathered several times gets the sum.
  void gradient(Grad& g) const override {
    Values unique = emit_all(op_for<"Unique">(), {g.saved(indices)});
    Value sums = emit<"UnsortedSegmentSum">({g[values], unique[1], emit<"Size">({unique[0]})});
    g.set(list,
          emit<"TensorListScatterIntoExistingList">({unset_like(g.saved(list), g[element_dtype]), sums, unique[0]}));
  }
};
EF_OP(TensorListGather);

// The list grows to hold the largest index. The last of repeated indices wins.
struct TensorListScatterIntoExistingList final : ListOp {
  Input list{this, "input_handle", DType::Variant}, tensor{this, "tensor", element_dtype};
  Input indices{this, "indices", DType::Int32};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_rank_at_least(tensor, c[tensor], 1);
    c.require(indices, {c[tensor].ranked() ? c[tensor][0] : kUnknown});
    element(c, list, c[tensor].from(1));
    c.set_like(output, c.input(list));
  }
  void cpu(Call& k) const override {
    Tensor handle = k.take(list);
    Ints at = k[indices].ints();
    int64_t size = list_in(handle).size();
    for (int64_t index : at) {
      if (index < 0) k.fail(indices, "holds {}, but must not be negative", index);
      size = std::max(size, index + 1);
    }
    TensorList& changed = writable_list(handle);
    resize(changed, size);
    for (int64_t i = 0; Tensor & row : rows_for(changed, k[tensor])) changed.items[at[i++]] = std::move(row);
    k.set(output, std::move(handle));
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &at = g.saved(indices);
    g.set(tensor, emit<"TensorListGather">({dy, at, slice_from(shape_of(g.saved(tensor)), 1)}, {same_dtype(g)}));
    if (!g.wants(list)) return;
    Value rest = emit<"TensorListScatterIntoExistingList">({dy, zeros_like(g.saved(tensor)), at});
    g.set(list, emit<"TensorListResize">({rest, emit<"TensorListLength">({g.saved(list)})}));
  }
};
EF_OP(TensorListScatterIntoExistingList);

struct TensorListScatterV2 final : ListOp {
  TypeAttr shape_type{this, "shape_type", kIndex};
  Input tensor{this, "tensor", element_dtype}, indices{this, "indices", DType::Int32};
  Input element_shape{this, "element_shape", shape_type}, num_elements{this, "num_elements", DType::Int32};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_scalar(num_elements);
    set_new(c, output, stated_shape(c, element_shape));
  }
  bool expands(const Site&) const override { return true; }
  void expand(Expansion& e) const override {
    Value size = emit<"Maximum">({e[num_elements], Value(Tensor::scalar(0))});
    Value unset = emit<"TensorListReserve">({e[element_shape], size}, {same_dtype(e)});
    e.results = {emit<"TensorListScatterIntoExistingList">({unset, e[tensor], e[indices]})};
  }
};
EF_OP(TensorListScatterV2);

// An unset item has as many rows as `leading_dims` says, or else as the element shape does.
struct TensorListConcatV2 final : ListOp {
  TypeAttr shape_type{this, "shape_type", kIndex};
  Input list{this, "input_handle", DType::Variant}, element_shape{this, "element_shape", shape_type};
  Input leading_dims{this, "leading_dims", DType::Int64};
  Output tensor{this, "tensor", element_dtype}, lengths{this, "lengths", DType::Int64};

  void contract(Contract& c) const override {
    Dims dims = element(c, list, stated_shape(c, element_shape));
    if (dims.rank() == 0) c.fail(list, "holds scalars, which cannot be concatenated");
    c.with_rank(leading_dims, 1);
    c.set(tensor, dims.with(0, kUnknown));
    c.set(lengths, {kUnknown});
  }
  void cpu(Call& k) const override {
    const TensorList& all = list_in(k[list]);
    Dims dims = shared_shape(k, all);
    std::vector<Tensor> parts = all.items;
    Ints rows;
    int64_t total = 0;
    for (Tensor& part : parts) {
      if (!part) part = Tensor::zeros(k[element_dtype], dims.with(0, unset_rows(k, all, rows.size())));
      total = add_sizes(total, rows.emplace_back(part.dims()[0]));
    }
    Tensor whole = Tensor::empty(k[element_dtype], dims.with(0, total));
    loops::concatenate(whole, pointers_to(parts), 0);
    k.set(tensor, std::move(whole));
    k.set(lengths, Tensor::vector(DType::Int64, rows));
  }
  void gradient(Grad& g) const override {
    g.set(list, emit<"TensorListSplit">({g[tensor], known_shape(g.saved(list)), g.saved(lengths)}));
  }

  Dims shared_shape(const Call& k, const TensorList& all) const {
    Dims dims = k.dims(tensor);
    for (const Tensor& item : all.items) {
      if (!item) continue;
      if (item.rank() == 0 || !item.dims().fits(dims))
        k.fail(list, "holds an element of shape {}, which cannot be concatenated to {}", item.dims(), dims);
      dims = item.dims().with(0, kUnknown);
    }
    if (!dims.from(1).known()) k.fail(list, "has no elements, and its element shape {} is not known", dims);
    return dims;
  }
  int64_t unset_rows(const Call& k, const TensorList& all, int64_t index) const {
    int64_t rows = index < k[leading_dims].size() ? k[leading_dims].int_at(index)
                   : all.element.rank() > 0       ? all.element.dims()[0]
                                                  : kUnknown;
    if (rows < 0) k.fail(list, "has an unset element {}, whose number of rows is not known", index);
    return rows;
  }
};
EF_OP(TensorListConcatV2);

struct TensorListSplit final : ListOp {
  TypeAttr shape_type{this, "shape_type", kIndex};
  Input tensor{this, "tensor", element_dtype}, element_shape{this, "element_shape", shape_type};
  Input lengths{this, "lengths", DType::Int64};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_rank_at_least(tensor, c[tensor], 1);
    c.with_rank(lengths, 1);
    Dims dims = stated_shape(c, element_shape);
    if (dims.rank() == 0) c.fail(element_shape, "is that of a scalar, but the pieces have an axis");
    c.require(tensor, dims.with(0, kUnknown));
    set_new(c, output, dims);
  }
  void cpu(Call& k) const override {
    auto list = new_list(k);
    Tensor whole = admitted(*list, k[tensor]);
    int64_t first = 0, rows = whole.dims()[0], width = whole.dims().from(1).count();
    check_room(k[lengths].size(), kBytesPerView);
    for (int64_t length : k[lengths].ints()) {
      if (length < 0 || length > rows - first)
        k.fail(lengths, "must be >= 0 and add up to the {} rows of tensor", rows);
      Dims dims = whole.dims().with(0, length);
      if (!dims.fits(list->element.dims())) k.fail(lengths, "holds {}, which element_shape does not allow", length);
      list->items.push_back(whole.view(dims, first * width));
      first += length;
    }
    if (first != rows) k.fail(lengths, "add up to {}, but tensor has {} rows", first, rows);
    k.set(output, handle_to(std::move(list)));
  }
  void gradient(Grad& g) const override {
    Value shape = concat({int_vector({-1}), slice_from(shape_of(g.saved(tensor)), 1)});
    g.set(tensor, emit<"TensorListConcatV2">({g[output], shape, g.saved(lengths)}, {same_dtype(g)}));
  }
};
EF_OP(TensorListSplit);

}  // namespace
}  // namespace ef
