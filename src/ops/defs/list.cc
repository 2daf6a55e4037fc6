// Tensor lists, which TensorArray and the gradients of loops are made of. A list is a value: an op that changes one
// gives a new one, in place if nothing else holds the old. The gradient of a list is a list.
#include "ops/defs/list.h"

#include "core/allocator.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct TensorList final : Object {
  TensorList(Tensor element, std::vector<Tensor> items) : element(std::move(element)), items(std::move(items)) {}
  int64_t size() const { return std::ssize(items); }

  Tensor element;             // describes every item
  std::vector<Tensor> items;  // one that is null has not been set, and reads as zeros
  int64_t capacity = -1;
  int nesting = 1;  // of lists within lists, which are added and destroyed by recursion
};

Tensor handle_to(Ref<TensorList> list) {
  Tensor element = list->element;
  return Tensor::handle(DType::Variant, std::move(list), std::move(element));
}

const TensorList& list_in(const Tensor& handle) {
  const auto* list = handle.object<TensorList>();
  if (!list) invalid("a variant input is not a tensor list");
  return *list;
}

// Makes `handle` the only way to its list.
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

// `item`, as `list` may keep it.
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

// The shape that the unset items of a list read as: whatever `dims` and the other items agree on.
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

// In an element_shape, -1 is an unknown size, and the scalar -1 an unknown rank.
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

Value shape_vector(const Dims& dims) { return dims.ranked() ? int_vector(dims) : Tensor::scalar(-1); }

struct ListOp : Op {
  TypeAttr element_dtype{this, "element_dtype", kAny};

  // Checks the list against an element's dtype and shape, and gives what the two say of that shape.
  Dims element(const Contract& c, const Input& list, const Dims& dims) const {
    c.require_scalar(list);
    const auto* actual = c.input(list).object<TensorList>();
    const Tensor& held = actual ? actual->element : c.input(list).contents();
    if (!held) return dims;
    if (held.dtype() != c[element_dtype])
      c.fail(list, "holds {}, but the element is {}", held.dtype(), c[element_dtype]);
    if (!held.dims().fits(dims)) c.fail(list, "holds elements of shape {}, which does not match {}", held.dims(), dims);
    return held.dims().merged(dims);
  }
  void set_new(Contract& c, const Output& list, const Dims& dims) const {
    c.set(list, {}).contents = Tensor::abstract(c[element_dtype], dims);
  }
  static Ref<TensorList> new_list(const Call& k) {
    return make<TensorList>(k.specs[0].contents, std::vector<Tensor>());
  }
  NamedAttr same_dtype(const Grad& g) const { return {"element_dtype", g[element_dtype]}; }
};

// TensorListReserve makes `count` unset items; EmptyTensorList makes none, and holds the list to `count` unless it is
// -1.
struct NewList final : ListOp {
  explicit NewList(bool reserves) : reserves(reserves) { traits = kNoGradient; }

  bool reserves;
  TypeAttr shape_type{this, "shape_type", kIndex};
  Input element_shape{this, "element_shape", shape_type};
  Input count{this, reserves ? "num_elements" : "max_num_elements", DType::Int32};
  Output handle{this, "handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_scalar(count);
    set_new(c, handle, stated_shape(c, element_shape));
  }
  void cpu(Call& k) const override {
    auto list = new_list(k);
    reserves ? resize(*list, k[count].int_at(0)) : void(list->capacity = k[count].int_at(0));
    k.set(handle, handle_to(std::move(list)));
  }
};
EF_OP_AS(TensorListReserve, NewList(true));
EF_OP_AS(EmptyTensorList, NewList(false));

struct TensorListLength final : Op {
  TensorListLength() : Op(kNoGradient) {}

  Input list{this, "input_handle", DType::Variant};
  Output length{this, "length", DType::Int32};

  void contract(Contract& c) const override { c.set(length, {}); }
  void cpu(Call& k) const override { k.set(length, Tensor::of_ints(DType::Int32, {}, Ints{list_in(k[list]).size()})); }
};
EF_OP(TensorListLength);

struct TensorListResize final : Op {
  Input list{this, "input_handle", DType::Variant}, size{this, "size", DType::Int32};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    c.require_scalar(list);
    c.require_scalar(size);
    c.set_like(output, c.input(list));
  }
  void cpu(Call& k) const override {
    Tensor handle = k.take(list);
    if (list_in(handle).size() != k[size].int_at(0)) resize(writable_list(handle), k[size].int_at(0));
    k.set(output, std::move(handle));
  }
  void gradient(Grad& g) const override {
    g.set(list, emit<"TensorListResize">({g[output], emit<"TensorListLength">({g.saved(list)})}));
  }
};
EF_OP(TensorListResize);

struct TensorListSetItem final : ListOp {
  Input list{this, "input_handle", DType::Variant}, index{this, "index", DType::Int32},
      item{this, "item", element_dtype};
  Output output{this, "output_handle", DType::Variant};
  Attr<bool> grows{this, "resize_if_index_out_of_bounds", false};

  void contract(Contract& c) const override {
    c.require_scalar(index);
    element(c, list, c[item]);
    c.set_like(output, c.input(list));
  }
  void cpu(Call& k) const override {
    Tensor handle = k.take(list);
    int64_t at = k[index].int_at(0), size = list_in(handle).size();
    if (at < 0 || (at >= size && !k[grows])) k.fail(index, "is {}, but the list has {} elements", at, size);
    TensorList& changed = writable_list(handle);
    if (at >= size) resize(changed, at + 1);
    changed.items[at] = admitted(changed, k[item]);
    k.set(output, std::move(handle));
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &at = g.saved(index);
    g.set(item, emit<"TensorListGetItem">({dy, at, shape_of(g.saved(item))}, {same_dtype(g)}));
    if (!g.wants(list)) return;
    Value rest = emit<"TensorListSetItem">({dy, at, zeros_like(g.saved(item))});
    g.set(list, g[grows] ? emit<"TensorListResize">({rest, emit<"TensorListLength">({g.saved(list)})}) : rest);
  }
};
EF_OP(TensorListSetItem);

struct TensorListGetItem final : ListOp {
  Input list{this, "input_handle", DType::Variant}, index{this, "index", DType::Int32};
  Input element_shape{this, "element_shape", DType::Int32};
  Output item{this, "item", element_dtype};

  void contract(Contract& c) const override {
    c.require_scalar(index);
    c.set(item, element(c, list, stated_shape(c, element_shape)));
  }
  void cpu(Call& k) const override { k.set(item, item_at(list_in(k[list]), k[index].int_at(0), k.dims(item))); }
  void gradient(Grad& g) const override {
    g.set(list, emit<"TensorListSetItem">({zeros_like(g.saved(list)), g.saved(index), g[item]}));
  }
};
EF_OP(TensorListGetItem);

struct TensorListPushBack final : ListOp {
  Input list{this, "input_handle", DType::Variant}, tensor{this, "tensor", element_dtype};
  Output output{this, "output_handle", DType::Variant};

  void contract(Contract& c) const override {
    element(c, list, c[tensor]);
    c.set_like(output, c.input(list));
  }
  void cpu(Call& k) const override {
    Tensor handle = k.take(list);
    TensorList& changed = writable_list(handle);
    if (changed.size() == changed.capacity) k.fail(list, "is full, with {} elements", changed.capacity);
    changed.items.push_back(admitted(changed, k[tensor]));
    k.set(output, std::move(handle));
  }
  void gradient(Grad& g) const override {
    Values popped = emit_all(op_for<"TensorListPopBack">(), {g[output], shape_of(g.saved(tensor))}, {same_dtype(g)});
    g.set(list, popped[0]);
    g.set(tensor, popped[1]);
  }
};
EF_OP(TensorListPushBack);

struct TensorListPopBack final : ListOp {
  Input list{this, "input_handle", DType::Variant}, element_shape{this, "element_shape", DType::Int32};
  Output output{this, "output_handle", DType::Variant}, tensor{this, "tensor", element_dtype};

  void contract(Contract& c) const override {
    c.set_like(output, c.input(list));
    c.set(tensor, element(c, list, stated_shape(c, element_shape)));
  }
  void cpu(Call& k) const override {
    Tensor handle = k.take(list);
    if (list_in(handle).items.empty()) k.fail(list, "is empty");
    TensorList& changed = writable_list(handle);
    k.set(tensor, item_at(changed, changed.size() - 1, k.dims(tensor)));
    changed.items.pop_back();
    k.set(output, std::move(handle));
  }
  void gradient(Grad& g) const override { g.set(list, emit<"TensorListPushBack">({g[output], g[tensor]})); }
};
EF_OP(TensorListPopBack);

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
    Tensor whole = admitted(*list, k[tensor]);
    Dims dims = whole.dims().from(1);
    check_room(whole.dims()[0], 256);
    for (int64_t i = 0; i < whole.dims()[0]; ++i) list->items.push_back(whole.view(dims, i * dims.count()));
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
    const TensorList& items = list_in(k[list]);
    Dims dims = shape_of_unset(items, k.dims(tensor).from(1));
    Tensor result = Tensor::empty(k[element_dtype], Dims{items.size()} + dims), zeros;
    std::vector<const Tensor*> parts;
    for (const Tensor& item : items.items) {
      if (!item && !zeros) zeros = Tensor::zeros(k[element_dtype], dims);
      if (item && !(item.dims() == dims))
        k.fail(list, "holds elements of unequal shapes, {} and {}", dims, item.dims());
      parts.push_back(item ? &item : &zeros);
    }
    loops::concatenate(result, parts, 0);
    k.set(tensor, std::move(result));
  }
  void gradient(Grad& g) const override {
    const Tensor& held = g.input(list).contents();
    g.set(list, emit<"TensorListFromTensor">({g[tensor], shape_vector(held ? held.dims() : Dims::unranked())}));
  }
};
EF_OP(TensorListStack);

Tensor add_items(const Tensor& a, const Tensor& b) {
  if (!a || !b) return a ? a : b;
  if (!(a.dims() == b.dims())) invalid("list elements of shapes {} and {} cannot be added", a.dims(), b.dims());
  const Tensor* both[] = {&a, &b};
  return a.dtype() == DType::Variant ? add_lists(both) : loops::evaluate(loops::Formula::Add, {a, b});
}

// Such a variant is what an unset element of a list of lists reads as, and counts as zeros.
bool holds_nothing(const Tensor& handle) { return handle.rank() == 0 && !*handle.data<Ref<Object>>(); }

}  // namespace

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
