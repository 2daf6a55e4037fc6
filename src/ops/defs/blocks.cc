// Ops that trade the spatial axes of an image for its channels or its batch.
#include "loops/copy.h"
#include "ops/defs/window.h"

namespace ef {
namespace {

using loops::Region;

// Moves blocks of block_size x block_size pixels out of the channels, or into them.
struct BlockShuffle final : Op {
  explicit BlockShuffle(bool to_space) : to_space(to_space) { block_size.minimum = 2; }

  bool to_space;
  TypeAttr T{this, "T", kAny};
  Input input{this, "input", T};
  Output output{this, "output", T};
  Attr<int64_t> block_size{this, "block_size"};
  DataFormat data_format{this};

  void contract(Contract& c) const override {
    Dims dims = data_format.channels_last(c, c.with_rank(input, 4));
    for (int64_t axis = 1; axis < 4; ++axis) {
      int64_t factor = axis < 3 ? c[block_size] : multiply_sizes(c[block_size], c[block_size]);
      if (to_space == (axis < 3)) {
        dims[axis] = multiply_sizes(dims[axis], factor);
      } else if (dims[axis] != kUnknown) {
        if (dims[axis] % factor)
          c.fail(input, "has shape {}, but {} must be divisible by {}", c[input], dims[axis], factor);
        dims[axis] /= factor;
      }
    }
    c.set(output, data_format.restored(c, dims));
  }
  void cpu(Call& k) const override {
    if (k[input].size() == 0) return void(k.out(output));
    Tensor x = data_format.channels_last(k, k[input]);
    Dims dims = data_format.channels_last(k, k.dims(output));
    const Dims &coarse = to_space ? x.dims() : dims, &fine = to_space ? dims : x.dims();
    int64_t rows = coarse[0] * coarse[1], block = k[block_size], line = block * fine[3];
    Region blocks(to_space ? Dims{rows, coarse[2], block, line} : Dims{rows, block, coarse[2], line});
    k.set(output, data_format.restored(k, loops::extract(x, blocks.permuted({0, 2, 1, 3}), dims)));
  }
  void gradient(Grad& g) const override {
    g.set(input, emit_like(to_space ? op_for<"SpaceToDepth">() : op_for<"DepthToSpace">(), g, {g[output]}));
  }
};
EF_OP_AS(DepthToSpace, BlockShuffle(true));
EF_OP_AS(SpaceToDepth, BlockShuffle(false));

// How the spatial axes are cut into blocks, and the margins that are added before cutting or removed after joining.
struct Blocking {
  Ints block;
  Ints margins;  // before and after each axis in turn

  void check(const Site& site, const Input& margin_arg) const {
    for (int64_t size : block) {
      if (size < 1) invalid("block_shape is {}, but its sizes must be positive", block);
    }
    for (int64_t margin : margins) {
      if (margin < 0) site.fail(margin_arg, "holds {}, but must not be negative", margin);
    }
  }
  int64_t margin(int64_t axis) const { return add_sizes(margins[2 * axis], margins[2 * axis + 1]); }

  Dims batch_shape(const Dims& space) const {
    Dims dims = space.with(0, multiply_sizes(space[0], Dims(block).count()));
    for (int64_t i = 0; i < block.size(); ++i) {
      int64_t size = add_sizes(space[i + 1], margin(i));
      if (size % block[i] > 0)
        invalid("axis {} has the padded size {}, which is not divisible by {}", i + 1, size, block[i]);
      dims[i + 1] = size == kUnknown ? kUnknown : size / block[i];
    }
    return dims;
  }
  Dims space_shape(const Dims& batch) const {
    int64_t positions = Dims(block).count();
    if (batch[0] % positions > 0)
      invalid("the batch size {} is not divisible by {}, the size of a block", batch[0], positions);
    Dims dims = batch.with(0, batch[0] == kUnknown ? kUnknown : batch[0] / positions);
    for (int64_t i = 0; i < block.size(); ++i) {
      int64_t size = multiply_sizes(batch[i + 1], block[i]);
      if (size != kUnknown && margin(i) > size)
        invalid("crops removes {} from axis {} of size {}", margin(i), i + 1, size);
      dims[i + 1] = size == kUnknown ? kUnknown : size - margin(i);
    }
    return dims;
  }

  // Both directions split the axes into: the position in a block, the image, which block, and the rest.
  Tensor to_batch(const Tensor& space, const Dims& result) const {
    int64_t axes = block.size();
    Ints before(space.rank(), 0), after = before, order(2 * axes + 2, 0);
    Dims split{space.dims()[0]};
    for (int64_t i = 0; i < axes; ++i) {
      before[i + 1] = margins[2 * i], after[i + 1] = margins[2 * i + 1];
      split.append(Ints{result[i + 1], block[i]});
      order[i] = 2 * i + 2, order[axes + 1 + i] = 2 * i + 1;
    }
    split.push_back(result.from(axes + 1).count());
    order.back() = 2 * axes + 1;
    return loops::extract(loops::padded(space, before, after), Region(split).permuted(order), result);
  }
  Tensor to_space(const Tensor& batch, const Dims& result) const {
    int64_t axes = block.size();
    Dims split = Dims(block) + batch.dims().first(axes + 1).with(0, result[0]) + Dims{result.from(axes + 1).count()};
    Dims whole = result;
    Ints order{axes};
    for (int64_t i = 0; i < axes; ++i) {
      whole[i + 1] += margin(i);
      order.append(Ints{axes + 1 + i, i});
    }
    order.push_back(2 * axes + 1);
    Region kept(whole);
    for (int64_t i = 0; i < axes; ++i) kept.slice(i + 1, margins[2 * i], result[i + 1]);
    return loops::extract(loops::extract(batch, Region(split).permuted(order), whole), kept, result);
  }
};

// Each position within a block becomes an image of its own, or the reverse. The older ops take square blocks of two
// axes.
struct BatchShuffle final : Op {
  BatchShuffle(bool to_space, bool any_rank, std::string_view margin_type) : to_space(to_space) {
    if (any_rank) {
      block_shape.emplace(this, "block_shape", Tblock_shape.emplace(this, "Tblock_shape", kIndex, DType::Int32));
    } else {
      block_size.emplace(this, "block_size").minimum = 2;
    }
    margins.emplace(this, to_space ? "crops" : "paddings", Tmargins.emplace(this, margin_type, kIndex, DType::Int32));
  }

  bool to_space;
  TypeAttr T{this, "T", kPlain | kString};
  Input input{this, "input", T};
  Output output{this, "output", T};
  std::optional<TypeAttr> Tblock_shape, Tmargins;
  std::optional<Input> block_shape, margins;
  std::optional<Attr<int64_t>> block_size;

  Blocking blocking(const Site& site) const {
    return {block_shape ? site.input(*block_shape).ints() : Ints(2, site[*block_size]), site.input(*margins).ints()};
  }

  void contract(Contract& c) const override {
    int64_t axes = c.require(*margins, {block_shape ? c.with_rank(*block_shape, 1)[0] : 2, 2})[0];
    Dims from = block_shape ? c[input] : c.with_rank(input, 4);
    c.require_rank_at_least(input, from, axes + 1);
    if (!from.ranked() || axes == kUnknown) return void(c.set(output, Dims::unknown(from.rank())));
    if (!c.value(*margins) || (block_shape && !c.value(*block_shape))) {
      return void(c.set(output, Dims::unknown(axes + 1) + from.from(axes + 1)));
    }
    Blocking blocks = blocking(c);
    blocks.check(c, *margins);
    c.set(output, to_space ? blocks.space_shape(from) : blocks.batch_shape(from));
  }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(output);
    if (dims.contains(0)) return void(k.out(output));
    k.set(output, to_space ? blocking(k).to_space(k[input], dims) : blocking(k).to_batch(k[input], dims));
  }
  void gradient(Grad& g) const override {
    Value block = block_shape ? g.saved(*block_shape) : int_vector(Ints(2, g[*block_size]), DType::Int64);
    const Op& inverse = to_space ? op_for<"SpaceToBatchND">() : op_for<"BatchToSpaceND">();
    g.set(input, emit_all(inverse, {g[output], block, g.saved(*margins)})[0]);
  }
};
EF_OP_AS(SpaceToBatchND, BatchShuffle(false, true, "Tpaddings"));
EF_OP_AS(BatchToSpaceND, BatchShuffle(true, true, "Tcrops"));
EF_OP_AS(SpaceToBatch, BatchShuffle(false, false, "Tpaddings"));
EF_OP_AS(BatchToSpace, BatchShuffle(true, false, "Tidx"));

}  // namespace
}  // namespace ef
