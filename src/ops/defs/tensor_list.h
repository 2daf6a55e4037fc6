// Tensor lists, which TensorArray and the gradients of loops are made of. A list is a value: an op that changes one
// gives a new one, in place if nothing else holds the old. The gradient of a list is a list.
#pragma once

#include "ops/grad.h"

namespace ef {

struct TensorList final : Object {
  TensorList(Tensor element, std::vector<Tensor> items) : element(std::move(element)), items(std::move(items)) {}
  int64_t size() const { return std::ssize(items); }

  Tensor element;             // describes every item
  std::vector<Tensor> items;  // one that is null has not been set, and reads as zeros
  int64_t capacity = -1;
  int nesting = 1;  // of lists within lists, which are added and destroyed by recursion
};

Tensor handle_to(Ref<TensorList> list);
const TensorList& list_in(const Tensor& handle);
// Makes `handle` the only way to its list.
TensorList& writable_list(Tensor& handle);
// `item`, as `list` may keep it.
Tensor admitted(TensorList& list, const Tensor& item);
void resize(TensorList& list, int64_t size);
// The shape that the unset items of a list read as: whatever `dims` and the other items agree on.
Dims shape_of_unset(const TensorList& list, Dims dims);
Tensor item_at(const TensorList& list, int64_t index, const Dims& dims);
// In an element_shape, -1 is an unknown size, and the scalar -1 an unknown rank.
Dims stated_shape(Contract& c, const Input& element_shape);
// What is known of a list's items while tracing, as an element_shape.
Value known_shape(const Value& list);
// A list as long as `list` whose items are unset. It needs only the length, so a loop's gradient does not keep `list`.
Value unset_like(const Value& list, DType dtype);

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
  NamedAttr same_dtype(const Site& site) const { return {"element_dtype", site[element_dtype]}; }
};

}  // namespace ef
