#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/reduce.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/map-inl.h"
#include "loops/reduce.h"

#ifndef EF_LOOPS_REDUCE_ONCE
#define EF_LOOPS_REDUCE_ONCE
namespace ef::loops {
// Folds each of `planes` runs of `plane` elements onto `run` results, of which it does those in [begin, end).
struct Columns {
  int64_t planes, plane, run, begin, end;
};
struct ReduceTable {
  // Each works on `rows` consecutive rows of `length` elements.
  using RowLoop = void (*)(void* result, const void* input, int64_t rows, int64_t length);
  struct Fold {
    RowLoop rows[kDTypeCount];
    void (*columns[kDTypeCount])(void* result, const void* input, const Columns&);
    Formula formula;
  };
  Fold folds[6];
  RowLoop softmax[kDTypeCount], log_softmax[kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class F, class Tag>
HWY_INLINE auto fold_lanes(Tag tag, hn::Vec<Tag> lanes) {
  using T = hn::TFromD<Tag>;
  T values[kLanes<T>];
  hn::StoreU(lanes, tag, values);
#pragma GCC unroll 4
  for (int half = kLanes<T> / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) values[i] = F::of(values[i], values[i + half]);
  }
  return values[0];
}

template <class F>
inline constexpr bool is_extremum = std::is_same_v<F, formulas::Maximum> || std::is_same_v<F, formulas::Minimum>;

// NaNs are watched for on the side, which keeps them out of the chain of comparisons.
template <bool kHighest, class T>
HWY_INLINE T float_extremum(const T* row, int64_t length) {
  constexpr int64_t kStep = kLanes<T>;
  constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
  const hn::ScalableTag<T> tag;
  auto pick = [](Pack<T> x, Pack<T> y)
                  HWY_ATTR { return Pack<T>(kHighest ? hn::Max(x.raw, y.raw) : hn::Min(x.raw, y.raw)); };
  // What is left over after whole vectors is covered by one that overlaps them.
  Pack<T> a = length >= kStep ? load(row + length - kStep)
                              : select(PackMask<T>{hn::FirstN(tag, length)}, load(row, length), splat(row[0]));
  Pack<T> b = a, c = a, d = a;
  PackMask<T> ordered = a == a;  // NOLINT(misc-redundant-expression)
  int64_t i = 0;
  for (; i + 4 * kStep < length; i += 4 * kStep) {
    Pack<T> w = load(row + i), x = load(row + i + kStep), y = load(row + i + 2 * kStep), z = load(row + i + 3 * kStep);
    a = pick(a, w), b = pick(b, x), c = pick(c, y), d = pick(d, z);
    ordered = ordered & ((w == w) & (x == x)) & ((y == y) & (z == z));  // NOLINT(misc-redundant-expression)
  }
  if (i > 0) a = pick(pick(a, b), pick(c, d));
  for (; i + kStep < length; i += kStep) {
    Pack<T> x = load(row + i);
    a = pick(a, x);
    ordered = ordered & (x == x);  // NOLINT(misc-redundant-expression)
  }
  if (!hn::AllTrue(tag, ordered.raw)) return kNan;
  return hn::GetLane(kHighest ? hn::MaxOfLanes(tag, a.raw) : hn::MinOfLanes(tag, a.raw));
}

template <class F, class T>
HWY_INLINE T fold_row(const T* row, int64_t length) {
  if constexpr (packs<T> && is_extremum<F>) return float_extremum<std::is_same_v<F, formulas::Maximum>>(row, length);
  if constexpr (F::kTypes.has(DType::Bool)) {
    constexpr bool kDecisive = std::is_same_v<F, formulas::LogicalOr>;
    if (length > 8) return (std::memchr(row, kDecisive, length) != nullptr) == kDecisive;
  }
  int64_t i = 1;
  T total = row[0];
  if constexpr (packs<T>) {
    constexpr int64_t kStep = kLanes<T>;
    if (length >= kStep) {
      Pack<T> a = load(row);
      i = kStep;
      if (length >= 4 * kStep) {
        Pack<T> b = load(row + kStep), c = load(row + 2 * kStep), d = load(row + 3 * kStep);
        for (i = 4 * kStep; i + 4 * kStep <= length; i += 4 * kStep) {
          a = F::of(a, load(row + i));
          b = F::of(b, load(row + i + kStep));
          c = F::of(c, load(row + i + 2 * kStep));
          d = F::of(d, load(row + i + 3 * kStep));
        }
        a = F::of(F::of(a, b), F::of(c, d));
      }
      for (; i + kStep <= length; i += kStep) a = F::of(a, load(row + i));
      const hn::ScalableTag<T> tag;
      a = select(PackMask<T>{hn::FirstN(tag, length - i)}, F::of(a, load(row + i, length - i)), a);
      return fold_lanes<F>(tag, a.raw);
    }
  }
  for (; i < length; ++i) total = F::of(total, row[i]);
  return total;
}

template <class F, class T>
void fold_rows(void* result, const void* input, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row) {
    static_cast<T*>(result)[row] = fold_row<F>(static_cast<const T*>(input) + row * length, length);
  }
}

// Combines `size` columns of `rows` rows, which are `run` apart. A `fresh` result is not read.
template <class F, class T>
HWY_INLINE void fold_strip(T* __restrict out, const T* __restrict in, int64_t rows, int64_t run, int64_t size,
                           bool fresh) {
  if constexpr (packs<T>) {
    auto fold = [&](int64_t i, int64_t count) HWY_ATTR {
      Pack<T> total = load(in + i, count);
      for (int64_t row = 1; row < rows; ++row) total = F::of(total, load(in + row * run + i, count));
      store(fresh ? total : F::of(load(out + i, count), total), out + i, count);
    };
    int64_t i = 0;
    for (; i + kLanes<T> <= size; i += kLanes<T>) fold(i, kLanes<T>);
    if (i < size) fold(i, size - i);
  } else {
    for (int64_t row = 0; row < rows; ++row, in += run, fresh = false) {
      for (int64_t i = 0; i < size; ++i) out[i] = fresh ? in[i] : static_cast<T>(F::of(out[i], in[i]));
    }
  }
}

template <class F, class T>
void fold_planes(void* result, const void* input, const Columns& columns) {
  constexpr int64_t kStreams = 8;  // as many as a prefetcher follows well
  const auto [planes, plane, run, begin, end] = columns;
  const int64_t rows = plane / run, ragged = std::min(plane % run, end) - begin;
  for (int64_t index = 0; index < planes; ++index) {
    T* out = static_cast<T*>(result) + index * run + begin;
    const T* in = static_cast<const T*>(input) + index * plane + begin;
    for (int64_t row = 0; row < rows; row += kStreams) {
      fold_strip<F>(out, in + row * run, std::min(kStreams, rows - row), run, end - begin, row == 0);
    }
    for (int64_t i = 0; i < ragged; ++i) out[i] = F::of(out[i], in[rows * run + i]);
  }
}

template <class T, bool kLogarithm>
void softmax_rows(void* result, const void* input, int64_t rows, int64_t length) {
  constexpr int64_t kStep = kLanes<T>, kBlock = 1024;
  for (int64_t row = 0; row < rows; ++row) {
    const T* in = static_cast<const T*>(input) + row * length;
    T* out = static_cast<T*>(result) + row * length;
    Pack<T> top = splat(fold_row<formulas::Maximum>(in, length));
    double total = 0;
    for (int64_t block = 0; block < length; block += kBlock) {
      Pack<T> sums(0);
      for (int64_t i = block; i < std::min(block + kBlock, length); i += kStep) {
        PackMask<T> present{hn::FirstN(hn::ScalableTag<T>(), std::min(kStep, length - i))};
        Pack<T> shifted = select(present, load(in + i, length - i) - top, Pack<T>(0)), weight = exp(shifted);
        sums = sums + select(present, weight, Pack<T>(0));
        store(kLogarithm ? shifted : weight, out + i, length - i);
      }
      total += sum_of_lanes(sums);
    }
    Pack<T> scale(kLogarithm ? std::log(total) : 1 / total);
    for (int64_t i = 0; i < length; i += kStep) {
      Pack<T> value = load(out + i, length - i);
      store(kLogarithm ? value - scale : value * scale, out + i, length - i);
    }
  }
}

template <class F>
void add_fold(ReduceTable::Fold& fold, Formula formula) {
  fold.formula = formula;
  for_each_type<(F::kTypes & kCompiledHere & kPlain) - kHalves>([&]<class T>() {
    fold.rows[static_cast<int>(dtype_of<T>)] = fold_rows<F, Stored<T>>;
    fold.columns[static_cast<int>(dtype_of<T>)] = fold_planes<F, Stored<T>>;
  });
}

void add_reductions(ReduceTable& table) {
  add_fold<formulas::Add>(table.folds[0], Formula::Add);
  add_fold<formulas::Mul>(table.folds[1], Formula::Mul);
  add_fold<formulas::Maximum>(table.folds[2], Formula::Maximum);
  add_fold<formulas::Minimum>(table.folds[3], Formula::Minimum);
  add_fold<formulas::LogicalAnd>(table.folds[4], Formula::LogicalAnd);
  add_fold<formulas::LogicalOr>(table.folds[5], Formula::LogicalOr);
  for_each_type<kSimdFloats>([&]<class T>() {
    table.softmax[static_cast<int>(dtype_of<T>)] = softmax_rows<T, false>;
    table.log_softmax[static_cast<int>(dtype_of<T>)] = softmax_rows<T, true>;
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(ReduceTable, add_reductions)

namespace {

// Each stage shrinks the middle axis of [outer, length, inner] to the `kept` that it is given.
struct Stage {
  int64_t outer, length, inner, kept;
};

constexpr int64_t kRowFanIn = 2048, kColumnFanIn = 32;

// Reads a stage's input, at most kRowFanIn elements at a time if they have to be prepared.
class Reader {
 public:
  Reader(const Tensor& input, Preparation prepare)
      : elements_(input.data()), width_(size_of(input.dtype())), prepare_(prepare) {}

  const void* read(int64_t start, int64_t count) {
    const void* elements = elements_ + start * width_;
    for (const Map* map : prepare_) {
      (*map)(prepared_, &elements, 0, count);
      elements = prepared_;
    }
    return elements;
  }

 private:
  const char* elements_;
  int64_t width_;
  Preparation prepare_;
  alignas(64) char prepared_[kRowFanIn * sizeof(Complex128)];
};

const ReduceTable::Fold& fold_of(Formula formula) {
  return *std::ranges::find(loop_table().folds, formula, &ReduceTable::Fold::formula);
}

void fold_row_pieces(Formula formula, const Tensor& result, const Tensor& input, Preparation prepare, Stage stage) {
  auto loop = loop_for(result.dtype(), fold_of(formula).rows);
  int64_t width = size_of(result.dtype());
  parallel_for(result.size(), std::min(stage.length, kRowFanIn) + 8, [&](int64_t begin, int64_t end) {
    Reader reader(input, prepare);
    int64_t together = stage.kept > 1 ? 1 : prepare.empty() ? end - begin : kRowFanIn / stage.length;
    for (int64_t piece = begin; piece < end; piece += together) {
      int64_t row = piece / stage.kept, start = piece % stage.kept * kRowFanIn;
      int64_t rows = std::min(together, end - piece), length = std::min(kRowFanIn, stage.length - start);
      loop(result.mutable_data() + piece * width, reader.read(row * stage.length + start, rows * length), rows, length);
    }
  });
}

// Rows that are `kept` apart are combined, so the runs are long and contiguous even when the rows are short.
void fold_columns(Formula formula, const Tensor& result, const Tensor& input, Preparation prepare, Stage stage) {
  auto loop = loop_for(result.dtype(), fold_of(formula).columns);
  int64_t width = size_of(result.dtype()), run = stage.kept * stage.inner, plane = stage.length * stage.inner;
  if (plane <= kRowFanIn) {
    return parallel_for(stage.outer, plane + 4 * stage.length, [&](int64_t begin, int64_t end) {
      Reader reader(input, prepare);
      for (int64_t outer = begin, together = kRowFanIn / plane; outer < end; outer += together) {
        int64_t planes = std::min(together, end - outer);
        loop(result.mutable_data() + outer * run * width, reader.read(outer * plane, planes * plane),
             {planes, plane, run, 0, run});
      }
    });
  }
  constexpr int64_t kBlock = 1024;
  const Map& map = map_of(formula, result.dtype());
  int64_t blocks = ceil_div(run, kBlock), cost = (std::min(run, kBlock) + 16) * ceil_div(stage.length, stage.kept);
  parallel_for(stage.outer * blocks, cost, [&](int64_t begin, int64_t end) {
    Reader reader(input, prepare);
    for (int64_t item = begin; item < end; ++item) {
      int64_t outer = item / blocks, start = item % blocks * kBlock, size = std::min(kBlock, run - start);
      char* out = result.mutable_data() + outer * run * width;
      if (prepare.empty()) {
        loop(out, reader.read(outer * plane, plane), {1, plane, run, start, start + size});
        continue;
      }
      out += start * width;
      std::memcpy(out, reader.read(outer * plane + start, size), size * width);
      for (int64_t at = start + run; at < plane; at += run) {
        int64_t count = std::min(size, plane - at);
        map(out, out, reader.read(outer * plane + at, count), count);
      }
    }
  });
}

Tensor identity_of(Formula formula, DType dtype) {
  if (formula != Formula::Maximum && formula != Formula::Minimum) {
    return number(formula == Formula::Mul || formula == Formula::LogicalAnd, dtype);
  }
  Tensor extreme;
  dispatch<kReal - kHalves>(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    T high = Limits::has_infinity ? Limits::infinity() : Limits::max(),
      low = Limits::has_infinity ? -high : Limits::min();
    extreme = Tensor::scalar(formula == Formula::Maximum ? low : high);
  });
  return extreme;
}

}  // namespace

Tensor reduce(Formula formula, const Tensor& input, const Ints& reduced, const Dims& dims, Preparation prepare) {
  DType dtype = prepare.empty() ? input.dtype() : prepare.back()->result;
  if (input.size() == 0) return broadcast_to(identity_of(formula, dtype), dims);
  if (formula == Formula::Add && kComplex.has(dtype) && prepare.empty()) {
    Ints flags = reduced;
    flags.push_back(0);
    return reduce(formula, as_parts(input), flags, dims + Dims{2}).view_as(dtype, dims);
  }
  const Dims& from = input.dims();
  int64_t result_size = dims.count(), inner = 1;
  Tensor partial;
  for (int64_t axis = from.size(); axis > 0;) {
    int64_t length = 1;
    for (; axis > 0 && !reduced[axis - 1]; --axis) inner *= from[axis - 1];
    for (; axis > 0 && (reduced[axis - 1] || from[axis - 1] == 1); --axis) length *= from[axis - 1];
    while (length > 1) {
      const Tensor& source = partial ? partial : input;
      int64_t kept = inner == 1 ? ceil_div(length, kRowFanIn) : ceil_div(length, kColumnFanIn);
      Stage stage{source.size() / (length * inner), length, inner, kept};
      int64_t size = stage.outer * kept * inner;
      Tensor next = Tensor::empty(dtype, size == result_size ? dims : Dims{size});
      (inner == 1 ? fold_row_pieces : fold_columns)(formula, next, source, std::exchange(prepare, {}), stage);
      partial = std::move(next);
      length = kept;
    }
  }
  if (partial) return partial;
  partial = input.view(dims);
  for (const Map* map : prepare) {
    Tensor operand = std::exchange(partial, Tensor::empty(dtype, dims));
    broadcast_map(*map, partial, std::array<const Tensor*, 1>{&operand});
  }
  return partial;
}

void softmax(const Tensor& result, const Tensor& logits, bool logarithm) {
  if (logits.size() == 0) return;
  auto loop = loop_for(logits.dtype(), logarithm ? loop_table().log_softmax : loop_table().softmax);
  int64_t length = logits.dims().back(), row_bytes = length * size_of(logits.dtype());
  parallel_for(logits.size() / length, 5 * length + 100, [&](int64_t begin, int64_t end) {
    loop(result.mutable_data() + begin * row_bytes, logits.data() + begin * row_bytes, end - begin, length);
  });
}

}  // namespace ef::loops
#endif
