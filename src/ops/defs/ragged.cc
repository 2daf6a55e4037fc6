// Ragged tensors: values, and partitions that divide them into rows.
#include <algorithm>
#include <cmath>

#include "core/allocator.h"
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

template <class T>
int64_t range_length(T start, T limit, T delta) {
  if (delta == 0) invalid("deltas holds 0, but must not");
  if (delta > 0 ? limit < start : limit > start) return 0;
  if constexpr (std::is_integral_v<T>) {
    uint64_t span = static_cast<uint64_t>(int64_t{limit} - start), step = int64_t{delta};
    if (delta < 0) span = -span, step = -step;
    uint64_t length = step == 1 ? span : span / step + (span % step > 0);
    if (length <= INT64_MAX) return static_cast<int64_t>(length);
  } else if (T length = std::ceil(std::abs((limit - start) / delta)); length < 0x1p63) {
    return static_cast<int64_t>(length);
  }
  invalid("the range from {} to {} by {} has no length that fits in int64", start, limit, delta);
}

struct RaggedRange final : Op {
  RaggedRange() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kFloat | kIndex, DType::Int32}, Tsplits{this, "Tsplits", kIndex, DType::Int64};
  Input starts{this, "starts", T}, limits{this, "limits", T}, deltas{this, "deltas", T};
  Output rt_nested_splits{this, "rt_nested_splits", Tsplits}, rt_dense_values{this, "rt_dense_values", T};

  void contract(Contract& c) const override {
    Dims rows{kUnknown};
    for (const Input* arg : {&starts, &limits, &deltas}) {
      if (c[*arg].rank() > 0) rows = c.require(*arg, rows);
    }
    bool scalars = c[starts].rank() == 0 && c[limits].rank() == 0 && c[deltas].rank() == 0;
    c.set(rt_nested_splits, {scalars ? 2 : add_sizes(rows[0], 1)});
    c.set(rt_dense_values, {kUnknown});
  }

  void cpu(Call& k) const override {
    Tensor splits = Tensor::zeros(DType::Int64, k.dims(rt_nested_splits)), values;
    int64_t *split = splits.mutable_data<int64_t>(), rows = splits.size() - 1;
    Tensor first = loops::widen(k[starts]), limit = loops::widen(k[limits]), step = loops::widen(k[deltas]);
    dispatch<(kFloat - kHalves) | kIndex>(first.dtype(), [&]<class Number>() {
      auto at = [](const Tensor& tensor, int64_t row) { return tensor.data<Number>()[tensor.rank() ? row : 0]; };
      for (int64_t row = 0; row < rows; ++row)
        split[row + 1] = add_sizes(split[row], range_length(at(first, row), at(limit, row), at(step, row)));
      k.set(rt_nested_splits, narrowed_splits(splits, k[Tsplits]));
      values = Tensor::empty(first.dtype(), {split[rows]});
      parallel_for(rows, 10 + 2 * split[rows] / (rows + 1), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          Number start = at(first, row), delta = at(step, row), *value = values.mutable_data<Number>() + split[row];
          for (int64_t i = 0, length = split[row + 1] - split[row]; i < length; ++i)
            value[i] = start + static_cast<Number>(i) * delta;
        }
      });
    });
    k.set(rt_dense_values, loops::cast(values, k[T]));
  }
};
EF_OP(RaggedRange);

// Pads or cuts the rows to `shape`, in which -1 stands for the least size that cuts nothing.
struct RaggedTensorToTensor final : Op {
  TypeAttr T{this, "T", kPlain | kString}, Tindex{this, "Tindex", kIndex}, Tshape{this, "Tshape", kIndex};
  Count num_row_partition_tensors{this, "num_row_partition_tensors", 1};
  Attr<Strings> row_partition_types{this, "row_partition_types"};
  Input shape{this, "shape", Tshape}, values{this, "values", T}, default_value{this, "default_value", T};
  InputList row_partition_tensors{this, "row_partition_tensors", Tindex, num_row_partition_tensors};
  Output result{this, "result", T};

  // Whether the partitions are preceded by the number of rows.
  bool counted(const Site& site) const { return site[row_partition_types][0] == "FIRST_DIM_SIZE"; }

  int64_t checked_ragged_rank(const Contract& c) const {
    const Strings& types = c[row_partition_types];
    int64_t count = c.count(row_partition_tensors);
    if (std::ssize(types) != count) c.fail(row_partition_types, "has {} items for {} tensors", types.size(), count);
    if (types[0] == "VALUE_ROWIDS" || count == counted(c))
      c.fail(row_partition_types, "must begin with ROW_SPLITS, or with FIRST_DIM_SIZE and a partition");
    for (int64_t i = 0; i < count; ++i) {
      bool partition = i >= counted(c);
      if (partition && types[i] != "ROW_SPLITS" && types[i] != "VALUE_ROWIDS")
        c.fail(row_partition_types, "holds '{}', where ROW_SPLITS or VALUE_ROWIDS must be", excerpt(types[i]));
      c.require(row_partition_tensors, Dims::unknown(partition), i);
    }
    return count - counted(c);
  }

  void contract(Contract& c) const override {
    int64_t outer = checked_ragged_rank(c) + 1;
    c.require_rank_at_least(values, c[values], 1);
    if (c[shape].rank() > 1) c.fail(shape, "has shape {}, but must be a vector or -1", c[shape]);
    const Tensor* given = c.value(shape);
    if (!c[values].ranked()) {
      c.set(result, Dims::unranked());
      return;
    }
    Dims dims = Dims::unknown(outer) + c[values].from(1);
    if (c[shape].rank() == 1) c.require(shape, {dims.rank()});
    for (int64_t axis = 0; given && axis < given->size(); ++axis) {
      int64_t size = given->int_at(axis);
      if (size < -1 || (size >= 0 && given->rank() == 0)) c.fail(shape, "holds {}, which is not a size there", size);
      if (size >= 0) dims[axis] = size;
    }
    if (!given) dims = Dims::unknown(dims.rank());
    Dims item = dims.from(outer), both = item;
    if (c[default_value].rank() > item.rank() || !broadcast_with(both, c[default_value]) || !both.fits(item))
      c.fail(default_value, "has shape {}, which does not broadcast to {}", c[default_value], item);
    c.set(result, dims);
  }

  // A partition as checked row splits. `rows` is kUnknown if nothing before it says how many there are.
  Tensor splits_of(const Call& k, int64_t index, int64_t rows) const {
    if (k[row_partition_types][index] == "ROW_SPLITS") {
      Tensor splits = checked_splits(k, row_partition_tensors, kUnknown, index);
      if (!sizes_fit(splits.size() - 1, rows))
        k.fail(row_partition_tensors, "has {} rows at {}, but must have {}", splits.size() - 1, index, rows);
      return splits;
    }
    Tensor ids = loops::cast(k.input(row_partition_tensors, index), DType::Int64);
    Grouping by_row(ids.data<int64_t>(), 1, ids.size(), rows, "value_rowids");
    if (by_row.order()) k.fail(row_partition_tensors, "holds row ids that are out of order");
    return Tensor::of_ints(DType::Int64, {rows + 1}, std::span(by_row.starts(), rows + 1));
  }

  Tensor filled(const Call& k, const Dims& dims) const {
    if (k[T] == DType::String && k[default_value].size() > 0)
      check_room(dims.count() / k[default_value].size(), total_length(k[default_value]));
    Tensor tensor = loops::broadcast_to(k[default_value], dims);
    tensor.make_writable();
    return tensor;
  }

  // The values, with each one padded or cut to the shape `item`.
  Tensor fitted_values(const Call& k, const Dims& item) const {
    const Dims& given = k[values].dims();
    if (given.from(1) == item) return k[values];
    Tensor fitted = filled(k, given.first(1) + item);
    loops::Region to(fitted.dims()), from(given);
    for (int64_t axis = 1; axis < given.rank(); ++axis)
      to.dims[axis] = from.dims[axis] = std::min(given[axis], to.dims[axis]);
    loops::copy_region(fitted, to, k[values], from);
    return fitted;
  }

  void cpu(Call& k) const override {
    int64_t rows = counted(k) ? k.input(row_partition_tensors).int_at(0) : kUnknown;
    if (counted(k) && rows < 0) k.fail(row_partition_tensors, "gives {} rows, but sizes must be >= 0", rows);
    Dims dims = k.dims(result);
    Tensors levels;
    for (int64_t index = counted(k); index < k.count(row_partition_tensors); ++index) {
      const Tensor& splits = levels.emplace_back(splits_of(k, index, rows));
      const auto* split = splits.data<int64_t>();
      int64_t longest = 0;
      for (int64_t row = 1; row < splits.size(); ++row) longest = std::max(longest, split[row] - split[row - 1]);
      dims[levels.size()] = merge_sizes(dims[levels.size()], longest);
      rows = split[splits.size() - 1];
    }
    if (rows != k[values].dims()[0])
      k.fail(values, "has {} rows, but the partitions have {}", k[values].dims()[0], rows);
    dims[0] = merge_sizes(dims[0], levels[0].size() - 1);
    Tensor dense = filled(k, dims);
    if (dense.size() > 0) {
      Placement placement{dense, fitted_values(k, dims.from(levels.size() + 1)), levels, dims.strides()};
      parallel_for(std::min(dims[0], levels[0].size() - 1), 20 + placement.strides[0], [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) placement.place(0, row, row * placement.strides[0]);
      });
    }
    k.set(result, std::move(dense));
  }

  struct Placement {
    const Tensor &dense, items;
    const Tensors& levels;
    Ints strides;

    void place(int64_t level, int64_t row, int64_t offset) const {
      const int64_t* split = levels[level].data<int64_t>() + row;
      int64_t count = std::min(split[1] - split[0], dense.dims()[level + 1]), stride = strides[level + 1];
      if (level + 1 < levels.size()) {
        for (int64_t i = 0; i < count; ++i) place(level + 1, split[0] + i, offset + i * stride);
        return;
      }
      int64_t width = size_of(dense.dtype());
      copy_elements(dense.dtype(), dense.mutable_data() + offset * width, items.data() + split[0] * stride * width,
                    count * stride);
    }
  };

  // Runs the op on the positions of the elements of the values and of the default, and adds up what each one reached.
  void gradient(Grad& g) const override {
    auto positions = [](const Value& x, const Value& first, const Value& end) {
      return reshape(emit<"Range">({first, end, constant(1, DType::Int64)}), shape_of(x, DType::Int64));
    };
    auto size = [](const Value& x) { return emit<"Size">({x}, {{"out_type", DType::Int64}}); };
    Value middle = size(g.saved(values)), end = middle + size(g.saved(default_value)), zero = constant(0, DType::Int64);
    Value own = positions(g.saved(values), zero, middle), defaults = positions(g.saved(default_value), middle, end);
    auto moved = pointers_to(g.args);
    moved[g.position(values)] = &own;
    moved[g.position(default_value)] = &defaults;
    Value sources = emit_all(*this, moved, {{"row_partition_types", g[row_partition_types]}})[0];
    Value sums = emit<"ScatterNd">(
        {reshape(sources, int_vector({-1, 1})), reshape(g[result], int_vector({-1})), reshape(end, int_vector({1}))});
    g.set(values, emit<"GatherV2">({sums, own, zero}));
    g.set(default_value, emit<"GatherV2">({sums, defaults, zero}));
  }
};
EF_OP(RaggedTensorToTensor);

}  // namespace
}  // namespace ef
