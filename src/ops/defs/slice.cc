// Reading and writing slices.
#include <algorithm>

#include "loops/copy.h"
#include "loops/walk.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Slice final : Op {
  Slice() : Op(kRearranges) {}

  TypeAttr T{this, "T", kAny}, Index{this, "Index", kIndex};
  Input input{this, "input", T}, begin{this, "begin", Index}, size{this, "size", Index};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    int64_t rank = c.require(size, c.require(begin, {c[input].rank()}))[0];
    if (rank == kUnknown || rank > kMaxRank) return void(c.set(output, Dims::unranked()));
    Dims from = c.with_rank(input, rank), dims = Dims::unknown(rank);
    KnownInts begins = c.ints(begin), sizes = c.ints(size);
    for (int64_t i = 0; i < rank && begins.sized && sizes.sized; ++i) {
      int64_t first = begins.has(i) ? begins.values[i] : 0, count = sizes.has(i) ? sizes.values[i] : -1;
      if (first < 0 || count < -1 || (from[i] != kUnknown && std::max<int64_t>(count, 0) > from[i] - first)) {
        invalid("begin {} and size {} reach outside the input of shape {}", begins.values, sizes.values, from);
      }
      bool to_end = count == -1 && sizes.has(i) && begins.has(i) && from[i] != kUnknown;
      dims[i] = to_end ? from[i] - first : count;
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    loops::Region region(k[input].dims());
    for (int64_t i = 0; i < region.dims.size(); ++i) region.slice(i, k[begin].int_at(i), k.dims(output)[i]);
    k.set(output, loops::extract(k[input], region, region.dims));
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &before = g.saved(begin);
    Value after = shape_of(g.saved(input), g[Index]) - shape_of(dy, g[Index]) - before;
    g.set(input, emit<"Pad">({dy, emit<"Pack">({before, after}, {{"axis", 1}})}));
  }
};
EF_OP(Slice);

// The positions that a Python slice takes from an axis.
struct Span {
  int64_t first, count, step;
};

Span python_slice(int64_t size, std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step) {
  int64_t low = step > 0 ? 0 : -1, high = size + low;
  auto resolved = [&](int64_t index) { return std::clamp(index < 0 ? index + size : index, low, high); };
  int64_t first = step > 0 ? low : high, last = step > 0 ? high : low;
  if (start) first = resolved(*start);
  if (stop) last = resolved(*stop);
  bool empty = step > 0 ? last <= first : last >= first;
  if (step == 1) return {first, empty ? 0 : last - first, 1};
  return {first, empty ? 0 : (last - first + (step > 0 ? -1 : 1)) / step + 1, step};
}

// The arguments that spell a NumPy index, shared by the ops that read and write through one.
struct Subscript {
  explicit Subscript(Op* op, TypeAttr& Index)
      : begin(op, "begin", Index),
        end(op, "end", Index),
        strides(op, "strides", Index),
        begin_mask(op, "begin_mask", 0),
        end_mask(op, "end_mask", 0),
        ellipsis_mask(op, "ellipsis_mask", 0),
        new_axis_mask(op, "new_axis_mask", 0),
        shrink_axis_mask(op, "shrink_axis_mask", 0) {}

  Input begin, end, strides;
  Attr<int64_t> begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;

  // The shape of the slice of a tensor of shape `from`.
  Dims shape(Contract& c, const Dims& from) const {
    if (int64_t mask = c[ellipsis_mask]; mask & (mask - 1)) c.fail(ellipsis_mask, "marks more than one ellipsis");
    if (c.executing && c[begin].rank() == 1 && c[begin] == c[end] && c[begin] == c[strides]) {
      return resolve(c, from, c[begin][0], Given{c}, nullptr);
    }
    int64_t length = c.require(strides, c.require(end, c.with_rank(begin, 1)))[0];
    if (!from.ranked() || length == kUnknown) return Dims::unranked();
    auto if_known = [&](const Input& bound, int64_t i) {
      KnownInts known = c.ints(bound);
      return known.sized && known.has(i) ? std::optional(known.values[i]) : std::nullopt;
    };
    return resolve(c, from, length, if_known, nullptr);
  }

  // Reads bounds that are all known.
  struct Given {
    const Site& site;
    std::optional<int64_t> operator()(const Input& bound, int64_t i) const {
      const Tensor& values = site.input(bound);
      return values.dtype() == DType::Int64 ? values.data<int64_t>()[i] : values.int_at(i);
    }
  };

  // The slice's elements. The region has the slice's shape.
  loops::Region region(const Call& k, const Dims& from) const {
    loops::Region region({}, {});
    region.dims = resolve(k, from, k[begin].size(), Given{k}, &region);
    return region;
  }

  // Each entry is an ellipsis, a new axis, an index or a slice. Axes that no entry names are kept whole.
  template <class Bound>
  Dims resolve(const Site& site, const Dims& from, int64_t length, Bound bound, loops::Region* region) const {
    auto marked = [&](const Attr<int64_t>& mask, int64_t i) { return i < 63 && (site[mask] >> i & 1); };
    if (length > 2 * kMaxRank) site.fail(begin, "has {} entries, too many for any tensor", length);
    int64_t named = 0, axis = 0;
    for (int64_t i = 0; i < length; ++i) named += !marked(ellipsis_mask, i) && !marked(new_axis_mask, i);
    if (named > from.rank()) site.fail(begin, "indexes {} axes, but the input has shape {}", named, from);

    Dims dims;
    Ints steps = region ? from.strides() : Ints();
    auto add_axis = [&](int64_t size, int64_t stride) {
      dims.push_back(size);
      if (region) region->strides.push_back(stride);
    };
    auto take = [&](Span span, bool kept) {
      if (region && span.count > 0) region->offset += span.first * steps[axis];
      if (kept) add_axis(span.count, region && span.count > 1 ? span.step * steps[axis] : 0);
      ++axis;
    };
    for (int64_t i = 0; i < length; ++i) {
      if (marked(ellipsis_mask, i)) {
        for (int64_t n = from.rank() - named; n > 0; --n) take({0, from[axis], 1}, true);
      } else if (marked(new_axis_mask, i)) {
        add_axis(1, 0);
      } else {
        std::optional<int64_t> start = bound(begin, i), stop = bound(end, i), step = bound(strides, i);
        if (step == 0) site.fail(strides, "holds a 0 at position {}", i);
        int64_t size = from[axis];
        if (marked(shrink_axis_mask, i)) {
          if (start && size != kUnknown && (*start < -size || *start >= size)) {
            invalid("slice index {} of dimension {} out of bounds for shape {}", *start, axis, from);
          }
          take({start.value_or(0) + (start < 0 ? size : 0), 1, 1}, false);
          continue;
        }
        bool open_start = marked(begin_mask, i), open_stop = marked(end_mask, i);
        bool known = size != kUnknown && step && (open_start || start) && (open_stop || stop);
        if (open_start) start.reset();
        if (open_stop) stop.reset();
        take(known ? python_slice(size, start, stop, *step) : Span{0, kUnknown, 1}, true);
      }
    }
    while (axis < from.rank()) take({0, from[axis], 1}, true);
    return dims;
  }

  // Checks that `value` broadcasts to the slice. As in NumPy, it may have extra leading axes of size 1.
  void check_assignable(Contract& c, const Dims& from, const Input& value) const {
    Dims slice = shape(c, from);
    const Dims& given = c[value];
    for (int64_t i = 1; slice.ranked() && i <= given.rank(); ++i) {
      int64_t size = given[given.rank() - i];
      if (size == 1 || sizes_fit(size, i <= slice.rank() ? slice[slice.rank() - i] : 1)) continue;
      c.fail(value, "has shape {}, which does not broadcast to the slice's {}", given, slice);
    }
  }
  static void assign(const Tensor& to, const loops::Region& slice, const Tensor& value) {
    Dims given = value.dims().from(std::max<int64_t>(value.rank() - slice.dims.rank(), 0));
    loops::copy_region(to, slice, value, {slice.dims, loops::broadcast_strides(given, slice.dims.rank())});
  }

  Value read(const Grad& g, const Value& x) const {
    return emit_like(op_for<"StridedSlice">(), g, {x, g.saved(begin), g.saved(end), g.saved(strides)});
  }
};

struct StridedSlice final : Op {
  StridedSlice() : Op(kRearranges) {}

  TypeAttr T{this, "T", kAny}, Index{this, "Index", kIndex | kInt16};
  Input input{this, "input", T};
  Subscript at{this, Index};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, at.shape(c, c[input])); }
  void cpu(Call& k) const override {
    k.set(output, loops::extract(k[input], at.region(k, k[input].dims()), k.dims(output)));
  }
  void gradient(Grad& g) const override {
    DType type = g[Index] == DType::Int16 ? DType::Int32 : g[Index];
    auto bound = [&](const Input& arg) { return cast(g.saved(arg), type); };
    g.set(input,
          emit_like(op_for<"StridedSliceGrad">(), g,
                    {shape_of(g.saved(input), type), bound(at.begin), bound(at.end), bound(at.strides), g[output]}));
  }
};
EF_OP(StridedSlice);

struct StridedSliceGrad final : Op {
  TypeAttr T{this, "T", kAny}, Index{this, "Index", kIndex};
  Input shape{this, "shape", Index};
  Subscript at{this, Index};
  Input dy{this, "dy", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = c.shape(shape);
    dims.count();
    c.require(dy, at.shape(c, dims));
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    Tensor result = Tensor::zeros(k[T], k.dims(output));
    Subscript::assign(result, at.region(k, result.dims()), k[dy]);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override { g.set(dy, at.read(g, g[output])); }
};
EF_OP(StridedSliceGrad);

struct TensorStridedSliceUpdate final : Op {
  TypeAttr T{this, "T", kAny}, Index{this, "Index", kIndex};
  Input input{this, "input", T};
  Subscript at{this, Index};
  Input value{this, "value", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    at.check_assignable(c, c[input], value);
    c.set(output, c[input]);
  }
  void cpu(Call& k) const override {
    const Tensor assigned = k[value];
    const loops::Region slice = at.region(k, k[input].dims());
    Tensor result = k.take(input);
    result.make_writable();
    Subscript::assign(result, slice, assigned);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override {
    if (g.wants(input)) {
      g.set(input, emit_like(*this, g,
                             {g[output], g.saved(at.begin), g.saved(at.end), g.saved(at.strides), constant(0, g[T])}));
    }
    g.set_broadcast(value, [&] { return at.read(g, g[output]); });
  }
};
EF_OP(TensorStridedSliceUpdate);

struct ResourceStridedSliceAssign final : Op {
  TypeAttr T{this, "T", kAny}, Index{this, "Index", kIndex};
  Variable ref{this, "ref", T, Access::ReadWrite};
  Subscript at{this, Index};
  Input value{this, "value", T};

  void contract(Contract& c) const override { at.check_assignable(c, c[ref], value); }
  void cpu(Call& k) const override { Subscript::assign(k.write(ref), at.region(k, k[ref].dims()), k[value]); }
};
EF_OP(ResourceStridedSliceAssign);

}  // namespace
}  // namespace ef
