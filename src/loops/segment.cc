#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/segment.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <numeric>

#include "core/host.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/lines.h"
#include "loops/map-inl.h"
#include "loops/reduce.h"
#include "loops/segment.h"

#ifndef EF_LOOPS_SEGMENT_ONCE
#define EF_LOOPS_SEGMENT_ONCE
namespace ef::loops {
// Other dtypes are cast to one of these.
inline constexpr DTypeSet kFolded = (kInexact - kHalves) | kIndex | only(DType::UInt64);
inline constexpr int64_t kSegmentBlock = 512, kNarrow = 4;

// At most kSegmentBlock columns of the groups in [begin, end).
struct SegmentPiece {
  Fold fold;
  void* result;
  const void *data, *vacant;  // without `vacant`, groups that have no rows are left alone
  Segments segments;
  int64_t begin, end, column, columns;
};
struct SegmentTable {
  void (*grouped[6][kDTypeCount])(const SegmentPiece&);
  // Combines rows of at most kNarrow elements with the totals that their ids name.
  void (*scattered[6][kDTypeCount])(void* totals, const void* data, const Tensor& ids, int64_t width);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Narrow rows are unrolled, so that their totals stay in registers.
template <int64_t kMost, class Visit>
HWY_INLINE void each_column(int64_t columns, Visit visit) {
  if constexpr (kMost <= kNarrow) {
    visit(0);
#pragma GCC unroll 4
    for (int64_t i = 1; i < kMost; ++i) {
      if (i < columns) visit(i);
    }
  } else {
    for (int64_t i = 0; i < columns; ++i) visit(i);
  }
}

template <class T, class Total>
HWY_INLINE T divided(Total total, int64_t count, double divisor) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(total / static_cast<Total>(count));
  } else {
    return static_cast<T>(total / divisor);
  }
}

template <class F, class T, class Total, int64_t kMost>
HWY_INLINE void fold_groups(const SegmentPiece& piece) {
  constexpr int64_t kAhead = 8;
  const int64_t *starts = piece.segments.starts, *offsets = piece.segments.offsets;
  const int64_t width = piece.segments.width, columns = piece.columns, last = starts[piece.end] - 1;
  const int64_t prefetched = offsets && kMost > kNarrow ? std::min<int64_t>(columns, 512 / sizeof(T)) : 0;
  const T* data = static_cast<const T*>(piece.data) + piece.column;
  const T vacant = piece.vacant ? *static_cast<const T*>(piece.vacant) : T();
  T* result = static_cast<T*>(piece.result) + piece.column;
  const Fold fold = piece.fold;
  auto row_of = [&](int64_t member) HWY_ATTR {
    for (int64_t i = 0; i < prefetched; i += 64 / sizeof(T))
      hwy::Prefetch(data + offsets[std::min(member + kAhead, last)] + i);
    return data + (offsets ? offsets[member] : member * width);
  };
  Total totals[kMost] = {};
  for (int64_t group = piece.begin, stop = piece.end; group < stop; ++group) {
    T* out = result + group * width;
    int64_t first = starts[group], count = starts[group + 1] - first;
    if (count == 0) {
      if (piece.vacant) each_column<kMost>(columns, [&](int64_t i) HWY_ATTR { out[i] = vacant; });
      continue;
    }
    const T* row = row_of(first);
    each_column<kMost>(columns, [&](int64_t i) HWY_ATTR { totals[i] = row[i]; });
    for (int64_t member = first + 1; member < first + count; ++member) {
      row = row_of(member);
      each_column<kMost>(columns,
                         [&](int64_t i) HWY_ATTR { totals[i] = F::of(totals[i], static_cast<Total>(row[i])); });
    }
    if (std::is_same_v<F, formulas::Add> && fold != Fold::Sum) {
      double divisor = fold == Fold::Mean ? static_cast<double>(count) : std::sqrt(count);
      each_column<kMost>(columns, [&](int64_t i) HWY_ATTR { out[i] = divided<T>(totals[i], count, divisor); });
    } else {
      each_column<kMost>(columns, [&](int64_t i) HWY_ATTR { out[i] = static_cast<T>(totals[i]); });
    }
  }
}

template <class F, class T, class Total>
void fold_piece(const SegmentPiece& piece) {
  piece.columns <= kNarrow ? fold_groups<F, T, Total, kNarrow>(piece) : fold_groups<F, T, Total, kSegmentBlock>(piece);
}

template <class F, class T, class Total>
void scatter_narrow(void* totals, const void* data, const Tensor& ids, int64_t width) {
  auto scatter = [=, count = ids.size()](const auto* id) HWY_ATTR {
    const T* row = static_cast<const T*>(data);
    for (const auto* end = id + count; id < end; ++id, row += width) {
      if (*id < 0) continue;
      Total* total = static_cast<Total*>(totals) + *id * width;
      each_column<kNarrow>(width, [&](int64_t i) HWY_ATTR { total[i] = F::of(total[i], static_cast<Total>(row[i])); });
    }
  };
  ids.dtype() == DType::Int32 ? scatter(ids.data<int32_t>()) : scatter(ids.data<int64_t>());
}

template <class F, class T, class Total>
void add_segment_fold(SegmentTable& table, std::initializer_list<Fold> folds) {
  for (Fold fold : folds) {
    table.grouped[static_cast<int>(fold)][static_cast<int>(dtype_of<T>)] = fold_piece<F, T, Total>;
    if constexpr (kBaseline) {
      table.scattered[static_cast<int>(fold)][static_cast<int>(dtype_of<T>)] = scatter_narrow<F, T, Total>;
    }
  }
}

void add_segment_folds(SegmentTable& table) {
  for_each_type<kFolded & kCompiledHere>([&]<class T>() {
    using Total = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, Accumulator<T>>;  // as total_dtype says
    add_segment_fold<formulas::Add, T, Total>(table, {Fold::Sum, Fold::Mean, Fold::SqrtN});
    add_segment_fold<formulas::Mul, T, Total>(table, {Fold::Prod});
    if constexpr (!is_complex<T>) {
      add_segment_fold<formulas::Maximum, T, T>(table, {Fold::Max});
      add_segment_fold<formulas::Minimum, T, T>(table, {Fold::Min});
    }
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(SegmentTable, add_segment_folds)

namespace {

DType total_dtype(Fold fold, DType dtype) {
  if (fold == Fold::Max || fold == Fold::Min) return dtype;
  return kFloat.has(dtype)       ? DType::Float64
         : kComplex.has(dtype)   ? DType::Complex128
         : dtype == DType::Int32 ? DType::Int64
                                 : dtype;
}

// Whether every group's fold may start from `vacant`. The lowest finite number would hide a maximum of -infinity.
bool is_neutral(const Tensor& vacant, Fold fold, const Tensor& data) {
  if ((fold != Fold::Max && fold != Fold::Min) || !kFloat.has(data.dtype())) return true;
  Tensor other_end = reduce_all(fold == Fold::Max ? Formula::Minimum : Formula::Maximum, data);
  return *evaluate(fold == Fold::Max ? Formula::LessEqual : Formula::GreaterEqual, {vacant, other_end}).data<bool>();
}

}  // namespace

Tensor fold_segments(Fold fold, const Tensor& data, Segments segments, const Tensor& vacant, const Dims& dims) {
  DType dtype = data.dtype();
  if (dims.count() == 0) return Tensor::empty(dtype, dims);
  int64_t groups = dims[0], width = segments.width, members = segments.starts[groups];
  if (!kFolded.has(dtype)) {
    Tensor rows = data;
    if (segments.offsets && members < data.size() / width) {  // rows that no group has are not cast
      rows = Tensor::empty(dtype, {members, width});
      gather_rows(rows, data, std::span(std::exchange(segments.offsets, nullptr), members), width);
    }
    DType wide = kHalves.has(dtype) ? DType::Float32 : dtype == DType::UInt32 ? DType::Int64 : DType::Int32;
    return cast(fold_segments(fold, cast(rows, wide), segments, cast(vacant, wide), dims), dtype);
  }
  auto loop = loop_for(dtype, loop_table().grouped[static_cast<int>(fold)]);
  bool cleared = members < groups / 2 && (fold == Fold::Sum || fold == Fold::Mean || fold == Fold::SqrtN);
  Tensor result = cleared ? Tensor::zeros(dtype, dims) : Tensor::empty(dtype, dims);
  int64_t cost = (members / groups + 2) * (std::min(width, kSegmentBlock) + 8);
  parallel_for(ceil_div(width, kSegmentBlock) * groups, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin / groups; block * groups < end; ++block) {
      int64_t before = block * groups, column = block * kSegmentBlock;
      loop({fold, result.mutable_data(), data.data(), cleared ? nullptr : vacant.data(), segments,
            std::max<int64_t>(begin - before, 0), std::min(end - before, groups), column,
            std::min(kSegmentBlock, width - column)});
    }
  });
  return result;
}

Tensor fold_unsorted(Fold fold, const Tensor& data, const Tensor& ids, const Tensor& vacant, const Dims& dims) {
  DType dtype = data.dtype();
  if (dims.count() == 0 || data.size() == 0) return broadcast_to(vacant, dims);
  int64_t groups = dims[0], width = dims.count() / groups;
  if (width <= kNarrow && kFolded.has(dtype) && is_neutral(vacant, fold, data)) {
    Tensor totals = broadcast_to(cast(vacant, total_dtype(fold, dtype)), dims);
    totals.make_writable();
    if (ids.size() > kWorthSharing) before_long_work();
    loop_for(dtype, loop_table().scattered[static_cast<int>(fold)])(totals.mutable_data(), data.data(), ids, width);
    return cast(totals, dtype);
  }
  // A counting sort groups the rows, so each group is finished at once, by one thread.
  Tensor bounds = Tensor::zeros(DType::Int64, {add_sizes(groups, 2)}),
         members = Tensor::empty(DType::Int64, {ids.size()});
  int64_t *starts = bounds.mutable_data<int64_t>(), *offsets = members.mutable_data<int64_t>();
  dispatch<kIndex>(ids.dtype(), [&]<class Id>() {
    std::span<const Id> all(ids.data<Id>(), ids.size());
    for (int64_t id : all) {
      if (id >= 0) ++starts[id + 2];
    }
    std::partial_sum(starts, starts + bounds.size(), starts);
    for (int64_t offset = 0; int64_t id : all) {
      if (id >= 0) offsets[starts[id + 1]++] = offset;
      offset += width;
    }
  });
  return fold_segments(fold, data, {starts, offsets, width}, vacant, dims);
}

}  // namespace ef::loops
#endif
