#include "loops/copy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/thread_pool.h"
#include "loops/transpose.h"
#include "loops/walk.h"

namespace ef::loops {
namespace {

// An element, or a short run of them, moved as a whole.
template <int kBytes>
struct [[gnu::may_alias]] Chunk {
  char bytes[kBytes];
};

template <class Visit>
void by_width(DType dtype, Visit visit) {
  if (dtype == DType::String) return visit.template operator()<std::string>();
  if (kHandle.has(dtype)) return visit.template operator()<Ref<Object>>();
  switch (size_of(dtype)) {
    case 1: return visit.template operator()<uint8_t>();
    case 2: return visit.template operator()<uint16_t>();
    case 4: return visit.template operator()<uint32_t>();
    case 8: return visit.template operator()<uint64_t>();
    default: return visit.template operator()<Chunk<16>>();
  }
}

// Calls `visit` with a function that copies `count` elements. It is chosen once, outside the caller's loop, because
// two overlapping moves cover a short run faster than a call to memcpy.
template <class T, class Visit>
void with_run_copier(int64_t count, Visit visit) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    const size_t bytes = count * sizeof(T);
    auto by_ends = [&]<size_t kBytes>() {
      visit([last = bytes - kBytes](T* to, const T* from) {
        std::memcpy(to, from, kBytes);
        std::memcpy(reinterpret_cast<char*>(to) + last, reinterpret_cast<const char*>(from) + last, kBytes);
      });
    };
    switch (std::bit_width(bytes - 1)) {
      case 1:
      case 2: return by_ends.template operator()<2>();
      case 3: return by_ends.template operator()<4>();
      case 4: return by_ends.template operator()<8>();
      case 5: return by_ends.template operator()<16>();
      case 6: return by_ends.template operator()<32>();
      default: break;
    }
  }
  visit([count](T* to, const T* from) { std::copy_n(from, count, to); });
}

template <class T>
void copy_typed(T* to, Strided out, const T* from, Strided in, int64_t rows, int64_t columns) {
  if constexpr (std::is_integral_v<T>) {
    if (out.column == 1 && in.row == 1 && transpose_block(sizeof(T), to, out.row, from, in.column, rows, columns)) {
      return;
    }
  }
  bool contiguous = out.column == 1 && in.column == 1;
  if (columns < 8 && rows > 2 * columns && (!contiguous || columns == 1)) {  // loop innermost over the longer side
    return copy_typed(to, {out.column, out.row}, from, {in.column, in.row}, columns, rows);
  }
  if (contiguous) {
    return with_run_copier<T>(columns, [=](auto copy) {
      for (int64_t row = 0; row < rows; ++row) copy(to + row * out.row, from + row * in.row);
    });
  }
  for (int64_t row = 0; row < rows; ++row, to += out.row, from += in.row) {
    if (out.column == 1 && in.column == 0) {
      std::fill_n(to, columns, T(*from));
    } else if (out.column == 1 && in.column == -1) {
      std::reverse_copy(from + 1 - columns, from + 1, to);
    } else {
#pragma GCC unroll 4
      for (int64_t column = 0; column < columns; ++column) to[column * out.column] = from[column * in.column];
    }
  }
}

template <class T>
void gather_typed(T* out, const T* source, const int64_t* offsets, int64_t count, int64_t width) {
  constexpr int64_t kAhead = 8;
  if (width == 1) {
    for (int64_t row = 0; row < count; ++row) out[row] = offsets[row] < 0 ? T{} : source[offsets[row]];
    return;
  }
  with_run_copier<T>(width, [=](auto copy) {
    for (int64_t row = 0; row < count; ++row) {
      __builtin_prefetch(source + std::max<int64_t>(offsets[std::min(row + kAhead, count - 1)], 0));
      T* to = out + row * width;
      offsets[row] < 0 ? void(std::fill_n(to, width, T{})) : copy(to, source + offsets[row]);
    }
  });
}

// A tile this small would cost more to start than to copy.
constexpr int64_t kTinyTile = 64;

// Copies a tiny tile, from a list of its elements' offsets, at each position of `walk`.
template <class T>
void copy_tiny_tiles(T* to, const T* from, Walk<2> walk, const Walk<2>& tile) {
  Walk<2>::Offsets listed[kTinyTile];
  int64_t size = 0;
  tile.each(0, tile.count(), [&](const auto& at) { listed[size++] = at; });
  const auto line = walk.take_inner();
  parallel_for(walk.count() * line.size, 4 * size, [&](int64_t begin, int64_t end) {
    const std::span offsets(listed, size);
    int64_t start = begin - begin % line.size;
    walk.each(begin / line.size, ceil_div(end, line.size), [&](const auto& at) {
      const auto [to_step, from_step] = line.strides;
      for (int64_t i = std::max<int64_t>(begin - start, 0), last = std::min(end - start, line.size); i < last; ++i) {
        T* out = to + at[0] + i * to_step;
        const T* in = from + at[1] + i * from_step;
#pragma GCC unroll 4
        for (const auto& offset : offsets) out[offset[0]] = in[offset[1]];
      }
      start += line.size;
    });
  });
}

}  // namespace

void copy_block(DType dtype, void* to, Strided to_strides, const void* from, Strided from_strides, int64_t rows,
                int64_t columns) {
  by_width(dtype, [&]<class T>() {
    copy_typed(static_cast<T*>(to), to_strides, static_cast<const T*>(from), from_strides, rows, columns);
  });
}

Region& Region::slice(int64_t axis, int64_t begin, int64_t count, int64_t step) {
  if (count > 0) offset += begin * strides[axis];
  if (count > 1) strides[axis] *= step;
  dims[axis] = count;
  return *this;
}

Region Region::permuted(const Ints& order) const {
  Region result({}, {}, offset);
  for (int64_t axis : order) {
    result.dims.push_back(dims[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

bool Region::contiguous() const {
  for (int64_t axis = dims.size(), stride = 1; axis-- > 0; stride *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != stride) return false;
  }
  return true;
}

void copy_region(const Tensor& to, const Region& to_region, const Tensor& from, const Region& from_region) {
  const Dims& dims = to_region.dims;
  if (dims.contains(0)) return;
  Walk<2> walk;
  for (int64_t i = 0; i < dims.size(); ++i) walk.add(dims[i], {to_region.strides[i], from_region.strides[i]});
  auto inner = walk.take_inner();
  // A transpose pairs the axis that is contiguous in the result with the one that is contiguous in the source, and
  // works in tiles, so that both sides use whole cache lines.
  bool transposes = std::abs(inner.strides[1]) > 1;
  for (auto& axis : walk.axes) {
    if (transposes && std::abs(axis.strides[1]) < std::abs(walk.axes.back().strides[1])) {
      std::swap(axis, walk.axes.back());
    }
  }
  auto outer = walk.take_inner();
  transposes = transposes && outer.size > 1 && std::abs(outer.strides[1]) < std::abs(inner.strides[1]);

  if (outer.size * inner.size < kTinyTile && !walk.axes.empty()) {
    if (inner.strides[1] != 1 || walk.axes.back().size < 8) {
      Walk<2> tile{{outer, inner}};
      return by_width(to.dtype(), [&]<class T>() {
        copy_tiny_tiles(to.mutable_data<T>() + to_region.offset, from.data<T>() + from_region.offset, walk, tile);
      });
    }
    std::swap(outer, walk.axes.back());  // short runs, but more of them to a tile
  }

  constexpr int64_t kTileSize = 4096;
  int64_t width = size_of(to.dtype());
  int64_t columns = std::min(inner.size, transposes ? std::max<int64_t>(64, kTileSize / outer.size) : kTileSize);
  int64_t rows = std::min(outer.size, kTileSize / columns);
  int64_t across = ceil_div(inner.size, columns), tiles = across * ceil_div(outer.size, rows);
  Strided out{outer.strides[0], inner.strides[0]}, in{outer.strides[1], inner.strides[1]};
  int64_t cost = rows * (columns * ceil_div(width, inner.strides[1] == 1 ? 4 : 1) + 8);
  parallel_for(walk.count() * tiles, cost, [&](int64_t begin, int64_t end) {
    int64_t item = begin;
    walk.each(begin / tiles, ceil_div(end, tiles), [&](const auto& at) {
      for (int64_t tile = item % tiles; tile < tiles && item < end; ++tile, ++item) {
        int64_t row = tile / across * rows, column = tile % across * columns;
        copy_block(to.dtype(),
                   to.mutable_data() + (to_region.offset + at[0] + row * out.row + column * out.column) * width, out,
                   from.data() + (from_region.offset + at[1] + row * in.row + column * in.column) * width, in,
                   std::min(rows, outer.size - row), std::min(columns, inner.size - column));
      }
    });
  });
}

Tensor extract(const Tensor& from, const Region& region, const Dims& dims) {
  // A small view would keep a large tensor alive, and make the next write to a variable copy all of it.
  constexpr int64_t kWorthViewing = 16 << 10;
  constexpr int64_t kOneBlock = 1024;  // so few elements that planning their tiles would cost more than copying them
  int64_t size = dims.count(), width = size_of(from.dtype());
  bool contiguous = size > 0 && region.contiguous();
  if (contiguous && (size == from.size() || size * width >= kWorthViewing)) return from.view(dims, region.offset);
  Tensor result = Tensor::empty(from.dtype(), dims);
  if (contiguous) {
    copy_elements(from.dtype(), result.mutable_data(), from.data() + region.offset * width, size);
  } else if (int64_t rank = region.dims.size(); size > 0 && size <= kOneBlock && rank <= 2) {
    int64_t columns = region.dims.back();
    copy_block(from.dtype(), result.mutable_data(), {columns, 1}, from.data() + region.offset * width,
               {region.strides[0], region.strides.back()}, rank == 2 ? region.dims[0] : 1, columns);
  } else {
    copy_region(result, Region(region.dims), from, region);
  }
  return result;
}

Tensor transposed(const Tensor& tensor, const Ints& order) {
  Region region = Region(tensor.dims()).permuted(order);
  return extract(tensor, region, region.dims);
}

Tensor broadcast_to(const Tensor& tensor, const Dims& dims) {
  if (tensor.size() == 1 && dims.count() > 1) return filled(tensor, dims);
  return extract(tensor, Region(dims, broadcast_strides(tensor.dims(), dims.size())), dims);
}

Tensor filled(const Tensor& value, const Dims& dims) {
  Tensor result = Tensor::empty(value.dtype(), dims);
  by_width(value.dtype(), [&]<class T>() {
    parallel_for(result.size(), ceil_div(sizeof(T), 4), [&](int64_t begin, int64_t end) {
      // Copying from a part that is in cache uses the widest stores that the processor has.
      T* out = result.mutable_data<T>();
      int64_t part = std::min<int64_t>(end - begin, (16 << 10) / sizeof(T));
      std::fill_n(out + begin, part, T(*value.data<T>()));
      for (int64_t i = begin + part; i < end; i += part) std::copy_n(out + begin, std::min(part, end - i), out + i);
    });
  });
  return result;
}

Tensor padded(const Tensor& tensor, const Ints& before, const Ints& after, const Tensor& border) {
  Dims dims = tensor.dims();
  for (int64_t axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = add_sizes(dims[axis], add_sizes(before[axis], after[axis]));
  }
  if (dims == tensor.dims()) return tensor;
  Tensor result = Tensor::empty(tensor.dtype(), dims), value = border ? border : Tensor::zeros(tensor.dtype(), {});
  Region inside(dims);
  auto fill = [&](const Region& slab) { copy_region(result, slab, value, Region(slab.dims, Ints(dims.size(), 0))); };
  for (int64_t axis = 0; axis < dims.size(); ++axis) {
    fill(Region(inside).slice(axis, 0, before[axis]));
    fill(Region(inside).slice(axis, dims[axis] - after[axis], after[axis]));
    inside.slice(axis, before[axis], tensor.dims()[axis]);
  }
  copy_region(result, inside, tensor, Region(tensor.dims()));
  return result;
}

void concatenate(const Tensor& to, std::span<const Tensor* const> parts, int64_t axis) {
  if (to.size() == 0) return;
  int64_t rows = to.dims().first(axis).count(), row_size = to.size() / rows, width = size_of(to.dtype());
  // A band of rows takes all its parts while it is in cache. A few long rows are cut by part instead.
  int64_t band = 4096 / row_size;
  if (band == 0 && rows < 16) {
    for (int64_t offset = 0; const Tensor* part : parts) {
      Dims dims{rows, part->size() / rows};
      copy_region(to, Region(dims, {row_size, 1}, offset), *part, Region(dims));
      offset += dims[1];
    }
    return;
  }
  band = std::max<int64_t>(band, 1);
  parallel_for(rows, row_size * ceil_div(width, 4), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += band) {
      char* out = to.mutable_data() + row * row_size * width;
      for (const Tensor* part : parts) {
        int64_t columns = part->size() / rows;
        copy_block(to.dtype(), out, {row_size, 1}, part->data() + row * columns * width, {columns, 1},
                   std::min(band, end - row), columns);
        out += columns * width;
      }
    }
  });
}

void gather_rows(const Tensor& to, const Tensor& from, std::span<const int64_t> offsets, int64_t width) {
  if (to.size() == 0) return;
  by_width(to.dtype(), [&]<class T>() {
    parallel_for(std::ssize(offsets), width + 8, [&](int64_t begin, int64_t end) {
      gather_typed(to.mutable_data<T>() + begin * width, from.data<T>(), &offsets[begin], end - begin, width);
    });
  });
}

void gather_planes(const Tensor& to, const Tensor& from, std::span<const int64_t> offsets, int64_t width,
                   int64_t planes, int64_t batches) {
  if (to.size() == 0) return;
  const int64_t each = std::ssize(offsets) / batches, plane_size = from.size() / planes, run = planes / batches;
  by_width(to.dtype(), [&]<class T>() {
    parallel_for(planes * each, width + 4, [&](int64_t begin, int64_t end) {
      int64_t plane = begin / each, first = begin % each, batch = plane / run;
      for (int64_t row = begin; row < end; first = 0) {
        int64_t count = std::min(each - first, end - row);
        gather_typed(to.mutable_data<T>() + row * width, from.data<T>() + plane * plane_size,
                     &offsets[batch * each + first], count, width);
        row += count;
        batch += ++plane == (batch + 1) * run;
      }
    });
  });
}

}  // namespace ef::loops
