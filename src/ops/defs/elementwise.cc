#include "ops/defs/elementwise.h"

#include <algorithm>

#include "core/scalar.h"

namespace ef {

void Mapped::cpu(Call& k) const {
  const loops::Map& loop = map(k);
  const Tensor &result = k.out_in_place(static_cast<const Output&>(*outputs[0])), extra = parameter(k);
  if (!extra) return loops::broadcast_map(loop, result, k.inputs.first(loop.arity));
  SmallVector<const Tensor*, loops::kMaxOperands> operands(k.inputs);
  operands.push_back(&extra);
  loops::broadcast_map(loop, result, operands);
}

void check_divisor(const Site& site, const Input& divisor) {
  const Tensor& values = site.input(divisor);
  if (!kInteger.has(values.dtype())) return;
  dispatch<kInteger>(values.dtype(), [&]<class T>() {
    if (std::ranges::count(std::span(values.data<T>(), values.size()), T{0}) > 0) {
      site.fail(divisor, "holds a zero: Integer division by zero");
    }
  });
}

void Binary::gradient(Grad& g) const {
  Value dz = g[z];
  g.set_broadcast(x, [&] { return by_x(dz, g.saved(x), g.saved(y), g.saved(z)); });
  g.set_broadcast(y, [&] { return by_y(dz, g.saved(x), g.saved(y), g.saved(z)); });
}

}  // namespace ef
