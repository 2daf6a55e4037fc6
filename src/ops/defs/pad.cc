// Ops that add a border.
#include <algorithm>

#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

using loops::Region;

struct Pad : Op {
  TypeAttr T{this, "T", kAny}, Tpaddings{this, "Tpaddings", kIndex, DType::Int32};
  Input input{this, "input", T}, paddings{this, "paddings", Tpaddings};
  Output output{this, "output", T};

  // The amounts before (side 0) or after (side 1) each axis.
  Ints amounts(const Site& site, int64_t side) const {
    Ints result;
    for (int64_t i = side; i < site.input(paddings).size(); i += 2) result.push_back(site.input(paddings).int_at(i));
    return result;
  }

  // The input's shape, with `change(size, amount)` applied for each side of each axis.
  Dims resized(Contract& c, FunctionRef<int64_t(int64_t, int64_t)> change) const {
    int64_t rank = c.require(paddings, {c[input].rank(), 2})[0];
    KnownInts pads = c.ints(paddings);
    if (!pads.sized) return Dims::unknown(c[input].rank());
    Dims dims = c.with_rank(input, rank);
    for (int64_t i = 0; i < 2 * rank; ++i) {
      if (pads.has(i) && pads.values[i] < 0) c.fail(paddings, "holds {}, but must not be negative", pads.values[i]);
      dims[i / 2] = change(dims[i / 2], pads.has(i) ? pads.values[i] : kUnknown);
    }
    return dims;
  }

  void contract(Contract& c) const override {
    c.set(output, resized(c, [](int64_t size, int64_t amount) { return add_sizes(size, amount); }));
  }
  void cpu(Call& k) const override { k.set(output, loops::padded(k[input], amounts(k, 0), amounts(k, 1))); }
  void gradient(Grad& g) const override {
    Value before = emit_all(op_for<"Unpack">(), {g.saved(paddings)}, {{"num", 2}, {"axis", 1}})[0];
    g.set(input, emit<"Slice">({g[output], before, shape_of(g.saved(input), g[Tpaddings])}));
  }
};
EF_OP(Pad);

struct PadV2 final : Pad {
  Input constant_values{this, "constant_values", T};

  void contract(Contract& c) const override {
    c.require_scalar(constant_values);
    Pad::contract(c);
  }
  void cpu(Call& k) const override {
    k.set(output, loops::padded(k[input], amounts(k, 0), amounts(k, 1), k[constant_values]));
  }
  void gradient(Grad& g) const override {
    Pad::gradient(g);
    g.set_broadcast(constant_values, [&] {
      return g[output] * emit<"PadV2">({zeros_like(g.saved(input)), g.saved(paddings), constant(1, g[T])});
    });
  }
};
EF_OP(PadV2);

struct Mirroring : Pad {
  enum class Mode { Reflect, Symmetric };
  Choice<Mode> mode{this, "mode", {"REFLECT", "SYMMETRIC"}};

  // 1 if the element at the edge is not repeated.
  int64_t edge(const Site& site) const { return site[mode] == Mode::Reflect; }
  void check_amounts(Contract& c, const Dims& inside) const {
    const Tensor* pads = c.value(paddings);
    for (int64_t i = 0; pads && inside.ranked() && i < pads->size(); ++i) {
      int64_t size = inside[i / 2], most = std::max<int64_t>(size - edge(c), 0);
      if (size == kUnknown || pads->int_at(i) <= most) continue;
      c.fail(paddings, "holds {}, but an axis of size {} can mirror at most {}", pads->int_at(i), size, most);
    }
  }
  // Calls `visit` for the two borders of an axis of `inside`, with the border and then the part that it mirrors.
  template <class Visit>
  void each_border(const Call& k, const Region& inside, int64_t axis, Visit visit) const {
    int64_t before = k[paddings].int_at(2 * axis), after = k[paddings].int_at(2 * axis + 1), size = inside.dims[axis];
    auto border = [&](int64_t begin, int64_t source, int64_t count) {
      if (count > 0) visit(Region(inside).slice(axis, begin, count), Region(inside).slice(axis, source, count, -1));
    };
    border(-before, before - 1 + edge(k), before);
    border(size, size - 1 - edge(k), after);
  }
};

struct MirrorPad final : Mirroring {
  void contract(Contract& c) const override {
    Pad::contract(c);
    check_amounts(c, c[input]);
  }
  // Each axis in turn mirrors what has been filled so far.
  void cpu(Call& k) const override {
    const Dims& from = k[input].dims();
    const Tensor& result = k.out(output);
    Ints before = amounts(k, 0);
    Region filled(result.dims());
    for (int64_t axis = 0; axis < from.rank(); ++axis) filled.slice(axis, before[axis], from[axis]);
    loops::copy_region(result, filled, k[input], Region(from));
    for (int64_t axis = from.rank() - 1; axis >= 0; --axis) {
      each_border(k, filled, axis, [&](const Region& border, const Region& source) {
        loops::copy_region(result, border, result, source);
      });
      filled.slice(axis, -before[axis], result.dims()[axis]);
    }
  }
  void gradient(Grad& g) const override {
    g.set(input, emit_like(op_for<"MirrorPadGrad">(), g, {g[output], g.saved(paddings)}));
  }
};
EF_OP(MirrorPad);

// Removes the borders, and adds each to the part that it mirrors.
struct MirrorPadGrad final : Mirroring {
  MirrorPadGrad() { T.allowed = kNumeric; }

  void contract(Contract& c) const override {
    Dims dims = resized(c, [&](int64_t size, int64_t amount) {
      if (size == kUnknown || amount == kUnknown) return kUnknown;
      if (amount > size) c.fail(paddings, "removes more than there is of an input of shape {}", c[input]);
      return size - amount;
    });
    check_amounts(c, dims);
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(output);
    if (dims.contains(0)) return void(k.out(output));
    Tensor sums = kHalves.has(k[T]) ? loops::widen(k[input]) : k[input].copy();
    Ints before = amounts(k, 0);
    Region kept(sums.dims());
    for (int64_t axis = 0; axis < dims.rank(); ++axis) {
      each_border(k, kept.slice(axis, before[axis], dims[axis]), axis, [&](const Region& border, const Region& source) {
        Tensor sum = loops::evaluate(loops::Formula::Add, {loops::extract(sums, border, border.dims),
                                                           loops::extract(sums, source, source.dims)});
        loops::copy_region(sums, source, sum, Region(sum.dims()));
      });
    }
    k.set(output, loops::cast(loops::extract(sums, kept, dims), k[T]));
  }
  void gradient(Grad& g) const override {
    g.set(input, emit_like(op_for<"MirrorPad">(), g, {g[output], g.saved(paddings)}));
  }
};
EF_OP(MirrorPadGrad);

}  // namespace
}  // namespace ef
