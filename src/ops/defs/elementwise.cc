#include "ops/defs/elementwise.h"

#include <algorithm>

#include "core/scalar.h"

namespace ef {

void map_inputs(Call& k, Formula formula, const Output& output) {
  const loops::Map& map = loops::map_of(formula, k.inputs[0]->dtype());
  loops::broadcast_map(map, k.out_in_place(output), k.inputs);
}

void map_inputs(Call& k, Formula formula, const Output& output, float parameter) {
  Tensor extra = loops::number(parameter, k.inputs[0]->dtype());
  SmallVector<const Tensor*, loops::kMaxOperands> operands(k.inputs);
  operands.push_back(&extra);
  loops::broadcast_map(loops::map_of(formula, extra.dtype()), k.out_in_place(output), operands);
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
