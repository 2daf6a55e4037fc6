// Dealing the slices of a tensor out to several, and merging them back.
#include <algorithm>
#include <cstring>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "ops/defs/indexing.h"

namespace ef {
namespace {

// The shape of the slices of `data` that `labels` has one number for.
Dims slice_shape(const Contract& c, const Input& data, const Input& labels, int64_t index = 0) {
  const Dims &whole = c.input(data, index).dims(), &outer = c.input(labels, index).dims();
  if (!whole.ranked() || !outer.ranked()) return Dims::unranked();
  if (outer.rank() > whole.rank() || !outer.fits(whole.first(outer.rank()))) {
    c.fail(data, "has shape {}, but must begin with {}, the shape of {}", whole, outer, labels.name);
  }
  return whole.from(outer.rank());
}

// Numbers the elements of `like`, from `first`.
Value numbered(const Value& like, const Value& first) {
  Value numbers = emit<"Range">({first, first + emit<"Size">({like}), constant(1, DType::Int32)});
  return reshape(numbers, shape_of(like));
}

struct DynamicPartition final : Op {
  Count num_partitions{this, "num_partitions", 1};
  TypeAttr T{this, "T", kAny};
  Input data{this, "data", T}, partitions{this, "partitions", DType::Int32};
  OutputList outputs{this, "outputs", T, num_partitions};

  void contract(Contract& c) const override {
    Dims dims = Dims{kUnknown} + slice_shape(c, data, partitions);
    for (int64_t i = c.output_count(outputs); i > 0; --i) c.set(outputs, dims);
  }
  void cpu(Call& k) const override {
    const Tensor owned = k[partitions].owned();
    std::span labels(owned.data<int32_t>(), owned.size());
    const Dims slice = k[data].dims().from(owned.rank());
    const int64_t parts = k[num_partitions];
    // A counting sort, which moves `next` from the start of each part to its end.
    Ints next(parts + 1, 0);
    for (int32_t label : labels) {
      if (label < 0 || label >= parts) k.fail(partitions, "holds {}, which is not in [0, {})", label, parts);
      ++next[label + 1];
    }
    for (int64_t part = 0; part < parts; ++part) next[part + 1] += next[part];
    Rows rows(owned.size(), slice.count());
    std::span<int64_t> offsets = rows.offsets();
    for (int64_t offset = 0; int32_t label : labels) {
      offsets[next[label]++] = std::exchange(offset, offset + rows.width);
    }
    for (int64_t part = 0, begin = 0; part < parts; begin = next[part++]) {
      Tensor result = Tensor::empty(k[T], Dims{next[part] - begin} + slice);
      loops::gather_rows(result, k[data], offsets.subspan(begin, next[part] - begin), rows.width);
      k.set(outputs, std::move(result), part);
    }
  }
  void gradient(Grad& g) const override {
    const Value& labels = g.saved(partitions);
    Values args =
        emit_all(*this, {numbered(labels, constant(0, DType::Int32)), labels}, {{"num_partitions", g[num_partitions]}});
    for (int64_t i = 0; i < g[num_partitions]; ++i) args.push_back(g.of(outputs, i));
    g.set(data,
          reshape(emit_all(op_for<"DynamicStitch">(), pointers_to(args))[0], shape_of(g.saved(data), DType::Int64)));
  }
};
EF_OP(DynamicPartition);

// Puts each slice of the data at the row that its index names. The last one wins, and rows that none names are zero.
struct DynamicStitch final : Op {
  Count N{this, "N", 1};
  TypeAttr T{this, "T", kPlain | kString};
  InputList indices{this, "indices", DType::Int32, N}, data{this, "data", T, N};
  Output merged{this, "merged", T};

  int64_t row_count(const Site& site, const Tensor& named) const {
    int32_t least = 0, most = -1;
    for (int32_t row : std::span(named.data<int32_t>(), named.size())) {
      least = std::min(least, row), most = std::max(most, row);
    }
    if (least < 0) site.fail(indices, "holds {}, but must not be negative", least);
    return int64_t{most} + 1;
  }

  void contract(Contract& c) const override {
    Dims slice = Dims::unranked();
    int64_t rows = c.executing ? kUnknown : 0;
    for (int64_t i = 0; i < c.count(data); ++i) {
      Dims own = slice_shape(c, data, indices, i);
      if (!own.fits(slice)) c.fail(data, "has slices of shapes {} and {}, which must be equal", slice, own);
      slice = slice.merged(own);
      const Tensor& named = c.input(indices, i);
      rows = rows != kUnknown && named.concrete() ? std::max(rows, row_count(c, named)) : kUnknown;
    }
    c.set(merged, Dims{rows} + slice);
  }
  void cpu(Call& k) const override {
    Tensors named;
    int64_t count = 0;
    for (const Tensor* each : k.list(indices)) count = std::max(count, row_count(k, named.emplace_back(each->owned())));
    Tensor result = Tensor::empty(k[T], k.dims(merged).with(0, count));
    if (result.size() == 0) return k.set(merged, std::move(result));
    // Each row of the result is told its last source, so that the rows are written in order, and once.
    const int64_t width = result.size() / count, bytes = width * size_of(k[T]);
    const Tensor table = Tensor::zeros(DType::UInt64, {count});
    const char** sources = table.mutable_data<const char*>();
    for (int64_t i = 0; i < named.size(); ++i) {
      const char* source = k.input(data, i).data();
      for (int32_t row : std::span(named[i].data<int32_t>(), named[i].size())) sources[row] = source, source += bytes;
    }
    parallel_for(count, width + 16, [&, dtype = k[T]](int64_t begin, int64_t end) {
      char* out = result.mutable_data() + begin * bytes;
      for (int64_t row = begin; row < end; ++row, out += bytes) {
        if (sources[row]) {
          dtype == DType::String ? copy_elements(dtype, out, sources[row], width)
                                 : void(std::memcpy(out, sources[row], bytes));
        } else if (dtype != DType::String) {
          std::memset(out, 0, bytes);
        }
      }
    });
    k.set(merged, std::move(result));
  }
  // Stitching the slices' own numbers shows which were overwritten. Those gather from outside, which gives zeros.
  void gradient(Grad& g) const override {
    const int64_t count = g.count(data);
    Values args(g.args.first(count));
    Value first = constant(0, DType::Int32), outside = constant(-1, DType::Int32), dy = g[merged];
    for (int64_t i = 0; i < count; ++i) {
      args.push_back(numbered(g.saved(indices, i), first));
      first = first + emit<"Size">({g.saved(indices, i)});
    }
    Value winners = emit_all(*this, pointers_to(args))[0];
    for (int64_t i = 0; i < count; ++i) {
      if (!g.wants(data, i)) continue;
      Value won = emit<"Equal">({emit<"Gather">({winners, args[i]}), args[count + i]});
      Value rows = emit<"ExpandDims">({select(won, args[i], outside), outside});
      g.set(data, emit<"GatherNd">({dy, rows}, {{"bad_indices_policy", std::string("IGNORE")}}), i);
    }
  }
};
EF_OP(DynamicStitch);
EF_OP_AS(ParallelDynamicStitch, DynamicStitch);

}  // namespace
}  // namespace ef
