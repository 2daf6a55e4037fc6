// Ops that make tensor lists, or use one item at a time.
#include "ops/defs/tensor_list.h"

namespace ef {
namespace {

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
    g.set(list, emit<"TensorListSetItem">({unset_like(g.saved(list), g[element_dtype]), g.saved(index), g[item]}));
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

struct TensorListElementShape final : Op {
  TensorListElementShape() : Op(kNoGradient) {}

  Input list{this, "input_handle", DType::Variant};
  TypeAttr shape_type{this, "shape_type", kIndex};
  Output element_shape{this, "element_shape", shape_type};

  void contract(Contract& c) const override { c.set(element_shape, Dims::unranked()); }
  void cpu(Call& k) const override {
    const Dims& dims = list_in(k[list]).element.dims();
    k.set(element_shape,
          dims.ranked() ? Tensor::vector(k[shape_type], dims) : Tensor::of_ints(k[shape_type], {}, Ints{-1}));
  }
};
EF_OP(TensorListElementShape);

}  // namespace
}  // namespace ef
