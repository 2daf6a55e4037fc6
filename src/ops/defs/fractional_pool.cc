// Pooling by a ratio that need not be whole: cells of two sizes follow each other in a random order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "ops/defs/streams.h"
#include "ops/defs/words.h"

namespace ef {
namespace {

constexpr DTypeSet kPooled = (kFloat - kHalves) | kIndex;

// The boundaries of `cells` cells that cover `size` positions. The larger ones are spread evenly, or else shuffled.
Tensor draw_cuts(Words words, int64_t size, int64_t cells, bool evenly) {
  Tensor cuts = Tensor::zeros(DType::Int64, {cells + 1});
  int64_t *cut = cuts.mutable_data<int64_t>(), least = size / cells;
  if (evenly) {
    auto n = static_cast<double>(size), m = static_cast<double>(cells), k = static_cast<double>(least), ratio = n / m;
    double phase = words.next_double() * std::min((k + 2) / ratio - 1, (n + 1 - k) / ratio - (m - 1));
    for (int64_t i = 1; i < cells; ++i) {
      auto next = static_cast<int64_t>(std::ceil(ratio * (static_cast<double>(i) + phase))) - 1;
      cut[i] = std::clamp(next, cut[i - 1] + 1, size - cells + i);
    }
    cut[cells] = size;
    return cuts;
  }
  for (int64_t i = 0; i < cells; ++i) cut[i + 1] = least + (i < size % cells);
  for (int64_t i = 0; i < cells; ++i) std::swap(cut[i + 1], cut[i + 1 + words.next() % (cells - i)]);
  std::partial_sum(cut, cut + cells + 1, cut);
  return cuts;
}

struct Cells {
  Dims images;
  Tensor rows, columns;
  bool overlapping;

  // Calls `visit(cell, pixels)` with the offset of each cell's first channel, and those of its pixels'.
  void for_each(FunctionRef<void(int64_t, std::span<const int64_t>)> visit) const {
    if (images.count() == 0) return;
    const int64_t *top = rows.data<int64_t>(), *left = columns.data<int64_t>();
    const int64_t height = rows.size() - 1, width = columns.size() - 1;
    parallel_for(images[0], 4 * images.from(1).count(), [&](int64_t begin, int64_t end) {
      Ints pixels;
      for (int64_t line = begin * height; line < end * height; ++line) {
        for (int64_t image = line / height, i = line % height, j = 0; j < width; ++j, pixels.clear()) {
          for (int64_t y = top[i]; y < std::min(top[i + 1] + overlapping, images[1]); ++y) {
            for (int64_t x = left[j]; x < std::min(left[j + 1] + overlapping, images[2]); ++x)
              pixels.push_back(((image * images[1] + y) * images[2] + x) * images[3]);
          }
          visit((line * width + j) * images[3], pixels);
        }
      }
    });
  }
};

template <class T>
bool beats(T candidate, T best) {
  return (candidate > best) | std::isnan(candidate);
}

struct FractionalPool final : Sampling {
  explicit FractionalPool(bool takes_max) : Sampling(0), takes_max(takes_max) {}

  bool takes_max;
  TypeAttr T{this, "T", kPooled};
  Input value{this, "value", T};
  Output output{this, "output", T}, rows{this, "row_pooling_sequence", DType::Int64};
  Output columns{this, "col_pooling_sequence", DType::Int64};
  Attr<Floats> ratio{this, "pooling_ratio"};
  Attr<bool> pseudo_random{this, "pseudo_random", false}, overlapping{this, "overlapping", false};
  Attr<bool> deterministic{this, "deterministic", false};
  Counted source{this};

  void contract(Contract& c) const override {
    const Floats& ratios = c[ratio];
    if (ratios.size() != 4 || ratios[0] != 1 || ratios[3] != 1 || !(ratios[1] >= 1 && ratios[2] >= 1))
      c.fail(ratio, "must be [1, rows, columns, 1], with those two at least 1");
    if (!c[deterministic] && (c[source.seed] || c[source.seed2])) invalid("seed and seed2 need deterministic");
    Dims dims = c.with_rank(value, 4);
    for (int axis : {1, 2}) {
      if (dims[axis] == kUnknown) continue;
      float cells = std::min(static_cast<float>(dims[axis]) / ratios[axis], 0x1p62f);
      dims[axis] = std::min(dims[axis], static_cast<int64_t>(cells));
      if (dims[axis] == 0) c.fail(value, "has shape {}, which is smaller than the ratio {}", c[value], ratios[axis]);
    }
    c.set(output, dims);
    c.set(rows, {add_sizes(dims[1], 1)});
    c.set(columns, {add_sizes(dims[2], 1)});
  }

  // Seeds give the same cells at every call.
  Cells draw(const Call& k) const {
    const Dims &from = k[value].dims(), &to = k.dims(output);
    Philox stream =
        k[deterministic] ? Philox{uint64_t(k[source.seed]), 0, uint64_t(k[source.seed2])} : source.stream(k, 0);
    bool evenly = k[pseudo_random];
    return {from, draw_cuts(Words(stream), from[1], to[1], evenly),
            draw_cuts(Words(stream.skipped(evenly ? 1 : ceil_div(to[1], 4))), from[2], to[2], evenly), k[overlapping]};
  }

  void cpu(Call& k) const override {
    Cells cells = draw(k);
    const loops::Map& combine = loops::map_of(takes_max ? loops::Formula::Maximum : loops::Formula::Add, k[T]);
    const loops::Map& divide = loops::map_of(loops::Formula::Div, k[T]);
    dispatch<kPooled>(k[T], [&, result = k.out(output)]<class Number>() {
      cells.for_each([&, all = k[value].data<Number>()](int64_t cell, std::span<const int64_t> pixels) {
        const int64_t channels = cells.images[3];
        Number* to = result.mutable_data<Number>() + cell;
        const void* operands[2] = {all + pixels[0]};
        for (int64_t pixel : pixels.subspan(1)) {
          operands[1] = all + pixel;
          combine(to, operands, 0u, channels);
          operands[0] = to;
        }
        const auto divisor = static_cast<Number>(takes_max ? 1 : pixels.size());
        operands[1] = &divisor;
        if (!takes_max || pixels.size() == 1) divide(to, operands, 0b10u, channels);
      });
    });
    k.set(rows, cells.rows);
    k.set(columns, cells.columns);
  }

  void gradient(Grad& g) const override {
    const Value &x = g.saved(value), &top = g.saved(rows), &left = g.saved(columns), dy = g[output];
    g.set(value, takes_max
                     ? emit_like(op_for<"FractionalMaxPoolGrad">(), g, {x, g.saved(output), dy, top, left})
                     : emit_like(op_for<"FractionalAvgPoolGrad">(), g, {shape_of(x, DType::Int64), dy, top, left}));
  }
};
EF_OP_AS(FractionalMaxPool, FractionalPool(true));
EF_OP_AS(FractionalAvgPool, FractionalPool(false));

struct FractionalPoolGrad final : Op {
  explicit FractionalPoolGrad(bool takes_max)
      : input(this, takes_max ? "orig_input" : "orig_input_tensor_shape", takes_max ? ArgType(T) : DType::Int64),
        maxima(takes_max ? std::make_optional<Input>(this, "orig_output", T) : std::nullopt) {}

  TypeAttr T{this, "T", kPooled};
  Input input;
  std::optional<Input> maxima;
  Input backprop{this, "out_backprop", T}, rows{this, "row_pooling_sequence", DType::Int64};
  Input columns{this, "col_pooling_sequence", DType::Int64};
  Output output{this, "output", T};
  Attr<bool> overlapping{this, "overlapping", false};

  void contract(Contract& c) const override {
    if (!maxima) c.require(input, {4});
    Dims dims = maxima ? c.with_rank(input, 4) : c.shape(input).merged(Dims::unknown(4));
    Dims cells = c.require(backprop, {dims[0], kUnknown, kUnknown, dims[3]});
    if (maxima) c.require(*maxima, cells);
    c.require(rows, {add_sizes(cells[1], 1)});
    c.require(columns, {add_sizes(cells[2], 1)});
    c.set(output, dims);
  }

  Tensor checked_cuts(const Call& k, const Input& cuts, int64_t size) const {
    std::span cut(k[cuts].data<int64_t>(), k[cuts].size());
    if (cut[0] != 0 || cut.back() != size || std::ranges::adjacent_find(cut, std::greater_equal()) != cut.end())
      k.fail(cuts, "must rise from 0 to {}", size);
    return k[cuts];
  }

  void cpu(Call& k) const override {
    const Dims& dims = k.dims(output);
    Cells cells{dims, checked_cuts(k, rows, dims[1]), checked_cuts(k, columns, dims[2]), k[overlapping]};
    Tensor result = Tensor::zeros(k[T], dims);
    dispatch<kPooled>(k[T], [&]<class Number>() {
      cells.for_each([&](int64_t cell, std::span<const int64_t> pixels) {
        const Number *dy = k[backprop].data<Number>() + cell, *x = k[input].data<Number>();
        Number* dx = result.mutable_data<Number>();
        for (int64_t i = 0; i < dims[3]; ++i) {
          if (maxima) {
            dx[std::ranges::max(pixels, [&](int64_t a, int64_t b) { return beats(x[b + i], x[a + i]); }) + i] += dy[i];
          } else {
            for (int64_t pixel : pixels) dx[pixel + i] += dy[i] / static_cast<Number>(pixels.size());
          }
        }
      });
    });
    k.set(output, std::move(result));
  }
};
EF_OP_AS(FractionalMaxPoolGrad, FractionalPoolGrad(true));
EF_OP_AS(FractionalAvgPoolGrad, FractionalPoolGrad(false));

}  // namespace
}  // namespace ef
