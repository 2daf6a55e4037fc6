#include "ops/defs/tensor_list.h"

#include "core/allocator.h"
#include "loops/elementwise.h"
#include "ops/defs/list.h"

namespace ef {
namespace {

Tensor add_items(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  if (!(a.dims() == b.dims())) invalid("list elements of shapes {} and {} cannot be added", a.dims(), b.dims());
  const Tensor* both[] = {&a, &b};
  return a.dtype() == DType::Variant ? add_lists(both) : loops::evaluate(loops::Formula::Add, {a, b});
}

// Such a variant is what an unset element of a list of lists reads as, and counts as zeros.
bool holds_nothing(const Tensor& handle) { return handle.rank() == 0 && !*handle.data<Ref<Object>>(); }

}  // namespace

Tensor handle_to(Ref<TensorList> list) {
  Tensor element = list->element;
  return Tensor::handle(DType::Variant, std::move(list), std::move(element));
}

const TensorList& list_in(const Tensor& handle) {
  const auto* list = handle.object<TensorList>();
  if (!list) invalid("a variant input is not a tensor list");
  return *list;
}

TensorList& writable_list(Tensor& handle) {
  const TensorList& list = list_in(handle);
  if (!handle.exclusive() || !list.sole_owner()) {
    auto copy = make<TensorList>(list.element, list.items);
    copy->capacity = list.capacity;
    copy->nesting = list.nesting;
    handle = handle_to(std::move(copy));
  }
  return *handle.object<TensorList>();
}

Tensor admitted(TensorList& list, const Tensor& item) {
  constexpr int kMaxNesting = 100;
  for (int64_t i = 0; item.dtype() == DType::Variant && i < item.size(); ++i) {
    const auto* inner = dynamic_cast<const TensorList*>(item.data<Ref<Object>>()[i].get());
    if (inner && inner->nesting == kMaxNesting) invalid("lists may be nested at most {} deep", kMaxNesting);
    if (inner) list.nesting = std::max(list.nesting, inner->nesting + 1);
  }
  return item.owned();
}

void resize(TensorList& list, int64_t size) {
  if (size < 0) invalid("a list cannot have {} elements", size);
  check_room(size - list.size(), sizeof(Tensor));
  list.items.resize(size);
}

Dims shape_of_unset(const TensorList& list, Dims dims) {
  for (auto item = list.items.begin(); !dims.known() && item != list.items.end(); ++item) {
    if (*item && item->dims().fits(dims)) dims = item->dims();
  }
  if (!dims.known()) invalid("the list has an unset element, and its element shape {} is not fully known", dims);
  return dims;
}

Tensor item_at(const TensorList& list, int64_t index, const Dims& dims) {
  if (index < 0 || index >= list.size())
    invalid("index {} is out of range for a list of {} elements", index, list.size());
  return list.items[index] ? list.items[index] : Tensor::zeros(list.element.dtype(), shape_of_unset(list, dims));
}

Dims stated_shape(Contract& c, const Input& element_shape) {
  if (c[element_shape].rank() > 1) c.fail(element_shape, "has shape {}, but must be a vector or -1", c[element_shape]);
  KnownInts sizes = c.ints(element_shape);
  if (c[element_shape].rank() == 0 && sizes.complete && sizes.values[0] != -1) {
    c.fail(element_shape, "is {}, but the only scalar it may be is -1", sizes.values[0]);
  }
  if (c[element_shape].rank() != 1 || !sizes.sized) return Dims::unranked();
  Dims dims = sizes.values;
  for (int64_t i = 0; i < dims.size(); ++i) {
    if (sizes.has(i) && dims[i] < -1) c.fail(element_shape, "holds the size {}", dims[i]);
    dims[i] = std::max(dims[i], kUnknown);
  }
  return dims;
}

Value known_shape(const Value& list) {
  const Tensor& held = list.tensor.contents();
  return held && held.dims().ranked() ? int_vector(held.dims()) : Tensor::scalar(-1);
}

Value unset_like(const Value& list, DType dtype) {
  return emit<"TensorListReserve">({known_shape(list), emit<"TensorListLength">({list})}, {{"element_dtype", dtype}});
}

Tensor add_lists(Inputs lists) {
  Tensor total;
  for (const Tensor* handle : lists) {
    if (holds_nothing(*handle)) continue;
    const TensorList& list = list_in(*handle);
    if (!total) {
      total = *handle;
      continue;
    }
    TensorList& sum = writable_list(total);
    if (list.size() != sum.size() || list.element.dtype() != sum.element.dtype() ||
        !list.element.dims().fits(sum.element.dims())) {
      invalid("lists of {} {} and {} {} cannot be added", sum.size(), sum.element.dtype(), list.size(),
              list.element.dtype());
    }
    sum.nesting = std::max(sum.nesting, list.nesting);
    for (int64_t i = 0; i < list.size(); ++i) sum.items[i] = add_items(sum.items[i], list.items[i]);
  }
  return total ? total : *lists[0];
}

Tensor zeros_like_list(const Tensor& handle) {
  if (holds_nothing(handle)) return handle;
  const TensorList& list = list_in(handle);
  return handle_to(make<TensorList>(list.element, std::vector<Tensor>(list.size())));
}

}  // namespace ef
