// Ops that trade the spatial axes of an image for its channels or its batch.
#include <algorithm>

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
        if (dims[axis] % factor) {
          c.fail(input, "has shape {}, but {} must be divisible by {}", c[input], dims[axis], factor);
        }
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
      if (size % block[i] > 0) {
        invalid("axis {} has the padded size {}, which is not divisible by {}", i + 1, size, block[i]);
      }
      dims[i + 1] = size == kUnknown ? kUnknown : size / block[i];
    }
    return dims;
  }
  Dims space_shape(const Dims& batch) const {
    int64_t positions = Dims(block).count();
    if (batch[0] % positions > 0) {
      invalid("the batch size {} is not divisible by {}, the size of a block", batch[0], positions);
    }
    Dims dims = batch.with(0, batch[0] == kUnknown ? kUnknown : batch[0] / positions);
    for (int64_t i = 0; i < block.size(); ++i) {
      int64_t size = multiply_sizes(batch[i + 1], block[i]);
      if (size != kUnknown && margin(i) > size) {
        invalid("crops removes {} from axis {} of size {}", margin(i), i + 1, size);
      }
      dims[i + 1] = size == kUnknown ? kUnknown : size - margin(i);
    }
    return dims;
  }
};

// Copies in one pass, in either direction. Both tensors are seen with the same axes: the position in a block along each
// spatial axis, the image, which block along each spatial axis, and the rest.
class BlockMover {
 public:
  BlockMover(const Blocking& blocks, const Tensor& space, const Tensor& batch, bool to_space)
      : blocks_(blocks), space_(space), batch_(batch), to_space_(to_space), axes_(blocks.block.size()) {}

  void run() const {
    const Dims& dims = batch_.dims();
    Region in_batch(Dims(blocks_.block) + dims.first(axes_ + 1).with(0, space_.dims()[0]) +
                    Dims{dims.from(axes_ + 1).count()});
    Region in_space = in_batch;
    Ints strides = space_.dims().strides();
    in_space.strides[axes_] = strides[0];
    for (int64_t i = 0; i < axes_; ++i) {
      in_space.strides[i] = strides[i + 1];
      in_space.strides[axes_ + 1 + i] = strides[i + 1] * blocks_.block[i];
      in_space.offset -= strides[i + 1] * blocks_.margins[2 * i];
    }
    move(in_space, in_batch, 0);
  }

 private:
  // The positions [begin, end) of a padded axis are at most three boxes: part of a block, whole ones, and another part.
  // Calls `visit` for each, with a function that narrows a region to it.
  template <class Visit>
  void each_box(int64_t axis, int64_t begin, int64_t end, Visit visit) const {
    for (const int64_t block = blocks_.block[axis]; begin < end;) {
      int64_t size = std::min(block - begin % block, end - begin), count = size == block ? (end - begin) / block : 1;
      visit([&](Region region) {
        return region.slice(axis, begin % block, size).slice(axes_ + 1 + axis, begin / block, count);
      });
      begin += count * size;
    }
  }

  void move(const Region& in_space, const Region& in_batch, int64_t axis) const {
    if (axis == axes_) return copy(in_space, in_batch);
    int64_t begin = blocks_.margins[2 * axis], end = begin + space_.dims()[axis + 1];
    each_box(axis, begin, end, [&](auto box) { move(box(in_space), box(in_batch), axis + 1); });
    if (to_space_) return;
    auto clear = [&](auto box) {
      Region margin = box(in_batch);
      loops::copy_region(batch_, margin, Tensor::zeros(batch_.dtype(), {}), {margin.dims, Ints(margin.dims.size(), 0)});
    };
    each_box(axis, 0, begin, clear);
    each_box(axis, end, end + blocks_.margins[2 * axis + 1], clear);
  }

  void copy(const Region& in_space, const Region& in_batch) const {
    if (!to_space_) return loops::copy_region(batch_, in_batch, space_, in_space);
    Ints order{axes_};  // the order in which the result is laid out
    for (int64_t i = 0; i < axes_; ++i) order.append(Ints{axes_ + 1 + i, i});
    order.push_back(2 * axes_ + 1);
    loops::copy_region(space_, in_space.permuted(order), batch_, in_batch.permuted(order));
  }

  const Blocking& blocks_;
  const Tensor &space_, &batch_;
  bool to_space_;
  int64_t axes_;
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
    const Tensor &x = k[input], &result = k.out(output);
    if (result.size() > 0) BlockMover(blocking(k), to_space ? result : x, to_space ? x : result, to_space).run();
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

// Flattens the window at each position of a volume into the channels.
struct ExtractVolumePatches final : Op {
  enum class Padding { Same, Valid };

  TypeAttr T{this, "T", kReal};
  Input input{this, "input", T};
  Output patches{this, "patches", T};
  Attr<Ints> ksizes{this, "ksizes"}, strides{this, "strides"};
  Choice<Padding> padding{this, "padding", {"SAME", "VALID"}};

  void contract(Contract& c) const override {
    for (const Attr<Ints>* attr : {&ksizes, &strides}) {
      const Ints& sizes = c[*attr];
      if (sizes.size() != 5 || sizes[0] != 1 || sizes[4] != 1 || std::ranges::min(sizes) < 1) {
        c.fail(*attr, "is {}, but must be three positive sizes between two 1s", sizes);
      }
    }
    Dims dims = c.with_rank(input, 5);
    for (int64_t axis = 1; axis < 4; ++axis) {
      if (dims[axis] == kUnknown) continue;
      int64_t starts = dims[axis] - (c[padding] == Padding::Valid ? c[ksizes][axis] - 1 : 0);
      if (starts < 0) c.fail(input, "has shape {}, too small for windows of {}", c[input], c[ksizes]);
      dims[axis] = ceil_div(starts, c[strides][axis]);
    }
    c.set(patches, dims.with(4, multiply_sizes(dims[4], Dims(c[ksizes]).count())));
  }
  void cpu(Call& k) const override {
    const Dims &from = k[input].dims(), &dims = k.dims(patches);
    if (dims.contains(0)) return void(k.out(patches));
    Ints before(5, 0), after(5, 0);
    for (int64_t axis = 1; axis < 4; ++axis) {
      int64_t reach = add_sizes((dims[axis] - 1) * k[strides][axis], k[ksizes][axis]);
      int64_t missing = std::max<int64_t>(reach - from[axis], 0);
      before[axis] = missing / 2, after[axis] = missing - missing / 2;
    }
    const Tensor volume = loops::padded(k[input], before, after);
    Region windows = Region(volume.dims()).permuted({0, 1, 2, 3, 1, 2, 3, 4});
    for (int64_t axis = 1; axis < 4; ++axis) {
      windows.slice(axis, 0, dims[axis], k[strides][axis]).slice(axis + 3, 0, k[ksizes][axis]);
    }
    k.set(patches, loops::extract(volume, windows, dims));
  }
  void gradient(Grad& g) const override {
    auto extracted = [&](const Value& volume) { return emit_like(*this, g, {volume}); };
    Value inside = emit<"Greater">({extracted(ones_like(g.saved(input))), constant(0, g[T])});
    g.set(input, gradient_of_moves(g.saved(input), select(inside, g[patches], constant(0, g[T])), extracted));
  }
};
EF_OP(ExtractVolumePatches);

}  // namespace
}  // namespace ef
