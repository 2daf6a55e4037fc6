// Reductions along any set of axes.
#include "loops/reduce.h"

#include <array>

#include "loops/search.h"
#include "ops/defs/positions.h"
#include "ops/defs/product_of_others.h"

namespace ef {
namespace {

struct Reduction : Op {
  Reduction(Formula formula, DTypeSet types)
      : formula(formula),
        T(types.has(DType::Bool) ? std::nullopt : std::make_optional<TypeAttr>(this, "T", types)),
        input(this, "input", T ? ArgType(*T) : DType::Bool),
        output(this, "output", input.type) {}

  Formula formula;
  std::optional<TypeAttr> T;  // All and Any have none
  TypeAttr Tidx{this, "Tidx", kIndex, DType::Int32};
  Input input, axes{this, "reduction_indices", Tidx};
  Output output;
  Attr<bool> keep_dims{this, "keep_dims", false};

  // One flag for each axis of the input.
  Ints reduced(const Site& site) const {
    const Tensor& named = site.input(axes);
    Ints flags(site.input(input).rank(), 0);
    for (int64_t i = 0; i < named.size(); ++i) {
      int64_t axis = site.axis(axes, named.int_at(i), flags.size());
      if (flags[axis]++) site.fail(axes, "names axis {} twice", axis);
    }
    return flags;
  }

  void contract(Contract& c) const override {
    const Dims& from = c[input];
    if (c[axes].rank() > 1) c.fail(axes, "has shape {}, but must be a scalar or a vector", c[axes]);
    if (!c.value(axes) || !from.ranked()) return void(c.set(output, Dims::unknown(result_rank(c))));
    Dims dims;
    for (int64_t axis = 0; int64_t flag : reduced(c)) {
      if (!flag || c[keep_dims]) dims.push_back(flag ? 1 : from[axis]);
      ++axis;
    }
    c.set(output, dims);
  }

  int64_t result_rank(const Contract& c) const {
    int64_t rank = c[input].rank(), count = c[axes].count();
    return c[keep_dims] ? rank : rank == kUnknown || count == kUnknown || count > rank ? kUnknown : rank - count;
  }

  void cpu(Call& k) const override {
    DType dtype = k[input].dtype();
    k.set(output, loops::cast(reduce_as(k, kHalves.has(dtype) ? DType::Float32 : dtype), dtype));
  }

  Tensor reduce_as(const Call& k, DType wide) const {
    const Tensor& x = k[input];
    if (wide == x.dtype()) return loops::reduce(formula, x, reduced(k), k.dims(output));
    return loops::reduce(formula, x, reduced(k), k.dims(output), std::array{&loops::cast_map(x.dtype(), wide)});
  }

  // Gives a result, or its gradient, a shape that broadcasts against the input.
  Value with_kept_dims(const Grad& g, const Value& y) const {
    if (g[keep_dims] || y.dims().rank() == 0) return y;
    const Value& x = g.saved(input);
    if (x.dims().known() && g.input(axes).concrete()) {
      Ints sizes = reduced(g);
      for (int64_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] = sizes[axis] ? 1 : x.dims()[axis];
      return reshape(y, int_vector(sizes, DType::Int64));
    }
    Value named =
        emit<"FloorMod">({cast(g.saved(axes), DType::Int32), emit<"Maximum">({rank_of(x), Value(Tensor::scalar(1))})});
    named = reshape(named, int_vector({-1, 1}));
    Value ones = ones_like(reshape(named, int_vector({-1})));
    return reshape(y, emit<"TensorScatterUpdate">({shape_of(x), named, ones}));
  }

  Value spread(const Grad& g, const Value& dy) const {
    return emit<"BroadcastTo">({with_kept_dims(g, dy), shape_of(g.saved(input), DType::Int64)});
  }
  Value reduce_like(const Op& op, const Grad& g, const Value& x) const {
    return emit_all(op, {x, g.saved(axes)}, {{"keep_dims", true}})[0];
  }
};
EF_OP_AS(All, Reduction(Formula::LogicalAnd, kBool));
EF_OP_AS(Any, Reduction(Formula::LogicalOr, kBool));

struct Sum final : Reduction {
  Sum() : Reduction(Formula::Add, kNumeric) {}
  void gradient(Grad& g) const override { g.set(input, spread(g, g[output])); }
};
EF_OP(Sum);

struct Mean final : Reduction {
  Mean() : Reduction(Formula::Add, kNumeric) {}

  void cpu(Call& k) const override {
    DType dtype = k[input].dtype();
    DType wide = kSigned.has(dtype)    ? DType::Int64
                 : kInteger.has(dtype) ? DType::UInt64
                 : kHalves.has(dtype)  ? DType::Float32
                                       : dtype;
    Tensor total = reduce_as(k, wide);
    int64_t count = k[input].size() / std::max<int64_t>(total.size(), 1);
    Tensor divisor = loops::cast(Tensor::scalar(kInteger.has(dtype) ? std::max<int64_t>(count, 1) : count), wide);
    k.set(output, loops::cast(loops::evaluate(Formula::Div, {total, divisor}), dtype));
  }
  void gradient(Grad& g) const override {
    auto size = [](const Value& x) { return cast(emit<"Size">({x}, {{"out_type", DType::Int64}}), DType::Float64); };
    const Value &x = g.saved(input), dy = widen(g[output]);
    Value share = x.dims().known() && dy.dims().known()
                      ? like(dy, static_cast<double>(dy.tensor.size()) / static_cast<double>(x.tensor.size()))
                      : cast(size(dy) / size(x), dy.dtype());
    g.set(input, spread(g, cast(dy * share, x.dtype())));
  }
};
EF_OP(Mean);

struct Prod final : Reduction {
  Prod() : Reduction(Formula::Mul, kNumeric) {}

  void gradient(Grad& g) const override {
    Value others = product_of_others(
        g.saved(input), [&](const Value& x) { return reduce_like(op_for<"Sum">(), g, x); },
        [&](const Value& x) { return reduce_like(*this, g, x); });
    g.set(input, with_kept_dims(g, g[output]) * conj(others));
  }
};
EF_OP(Prod);

struct Extremum final : Reduction {
  explicit Extremum(Formula formula) : Reduction(formula, kReal) {}

  void gradient(Grad& g) const override {
    const Value& x = g.saved(input);
    g.set(input, share_among_ties(x, with_kept_dims(g, g.saved(output)), with_kept_dims(g, g[output]), g.saved(axes)));
  }
};
EF_OP_AS(Max, Extremum(Formula::Maximum));
EF_OP_AS(Min, Extremum(Formula::Minimum));

// The sum of the squared magnitudes, as float32 or float64.
Tensor sum_of_squares(const Tensor& input, Ints reduced, const Dims& dims) {
  DType dtype = input.dtype();
  if (input.size() == 0) return Tensor::zeros(DType::Float32, dims);
  if (kComplex.has(dtype)) {
    reduced.push_back(1);
    return sum_of_squares(loops::as_parts(input), std::move(reduced), dims);
  }
  DType wide = kInteger.has(dtype) ? DType::Float64 : kHalves.has(dtype) ? DType::Float32 : dtype;
  const loops::Map* maps[] = {&loops::cast_map(dtype, wide), &loops::map_of(Formula::Square, wide)};
  return loops::reduce(Formula::Add, input, reduced, dims, std::span(maps).subspan(wide == dtype));
}

struct EuclideanNorm final : Reduction {
  EuclideanNorm() : Reduction(Formula::Add, kNumeric) {}

  void cpu(Call& k) const override {
    Tensor norm = loops::evaluate(Formula::Sqrt, {sum_of_squares(k[input], reduced(k), k.dims(output))});
    k.set(output, loops::cast(norm, k[input].dtype()));
  }
  void gradient(Grad& g) const override {
    Value dy = g[output];
    if (kComplex.has(dy.dtype())) dy = (dy + conj(dy)) * like(dy, 0.5);  // the norm's imaginary part is constant
    g.set(input, g.saved(input) / with_kept_dims(g, g.saved(output)) * with_kept_dims(g, dy));
  }
};
EF_OP(EuclideanNorm);

// Half the sum of the squares.
struct L2Loss final : Op {
  TypeAttr T{this, "T", kFloat};
  Input t{this, "t", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, {}); }
  void cpu(Call& k) const override {
    Tensor total = sum_of_squares(k[t], Ints(k[t].rank(), 1), {});
    k.set(output, loops::cast(loops::evaluate(Formula::Mul, {total, loops::number(0.5, total.dtype())}), k[T]));
  }
  void gradient(Grad& g) const override { g.set(t, g.saved(t) * g[output]); }
};
EF_OP(L2Loss);

// The first position of the extremum. NaN counts as the extremum, as it does for Max and Min.
struct ArgExtremum final : Op {
  explicit ArgExtremum(Formula formula) : Op(kNoGradient), formula(formula) {}

  Formula formula;
  TypeAttr T{this, "T", kReal | kBool}, Tidx{this, "Tidx", kIndex | kInt16, DType::Int32};
  TypeAttr output_type{this, "output_type", kIndex | kInt16 | only(DType::UInt16), DType::Int64};
  Input input{this, "input", T}, dimension{this, "dimension", Tidx};
  Output output{this, "output", output_type};

  void contract(Contract& c) const override {
    Dims dims = c[input];
    c.require_rank_at_least(input, dims, 1);
    auto named = c.scalar_int(dimension);
    if (!dims.ranked() || !named) return void(c.set(output, dims.ranked() ? Dims::unknown(dims.rank() - 1) : dims));
    int64_t axis = c.axis(dimension, *named, dims.rank());
    if (dims[axis] == 0) c.fail(input, "has shape {}: reduction axis {} is empty", dims, axis);
    require_holds(c, output_type, dims[axis] - 1);
    dims.erase(axis);
    c.set(output, dims);
  }

  void cpu(Call& k) const override {
    Tensor x = k[T] == DType::Bool ? k[input].view_as(DType::UInt8, k[input].dims()) : k[input];
    int64_t axis = k.axis(dimension, k[dimension].int_at(0), x.rank());
    k.set(output, loops::cast(loops::find_extrema(formula, x, axis, k.dims(output)).positions, k[output_type]));
  }
};
EF_OP_AS(ArgMax, ArgExtremum(Formula::Maximum));
EF_OP_AS(ArgMin, ArgExtremum(Formula::Minimum));

}  // namespace
}  // namespace ef
