#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/segment.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/lines.h"
#include "loops/map-inl.h"
#include "loops/segment.h"

#ifndef EF_LOOPS_SEGMENT_ONCE
#define EF_LOOPS_SEGMENT_ONCE
namespace ef::loops {
// Other dtypes are cast to one of these.
inline constexpr DTypeSet kFolded = (kInexact - kHalves) | kIndex | only(DType::UInt64);
inline constexpr int64_t kSegmentBlock = 512;

// At most kSegmentBlock columns of the groups in [begin, end).
struct SegmentPiece {
  Fold fold;
  void* result;
  const void *data, *vacant;
  Segments segments;
  int64_t begin, end, column, columns;
};
struct SegmentTable {
  void (*loops[6][kDTypeCount])(const SegmentPiece&);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T, class Total>
HWY_INLINE void store_totals(T* out, const Total* totals, int64_t columns, Fold fold, int64_t count) {
  if (count == 1 || (fold != Fold::Mean && fold != Fold::SqrtN)) {
    for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<T>(totals[i]);
  } else if constexpr (std::is_integral_v<T>) {
    for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<T>(totals[i] / static_cast<Total>(count));
  } else {
    double divisor = fold == Fold::Mean ? static_cast<double>(count) : std::sqrt(count);
    for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<T>(totals[i] / divisor);
  }
}

template <class F, class T, class Total, int64_t kMostColumns>
HWY_INLINE void fold_groups(const SegmentPiece& piece) {
  constexpr int64_t kAhead = 8;
  const auto [starts, offsets, width] = piece.segments;
  const int64_t columns = kMostColumns == 1 ? 1 : piece.columns, last = starts[piece.end] - 1;
  const int64_t prefetched = offsets && kMostColumns > 1 ? std::min<int64_t>(columns, 512 / sizeof(T)) : 0;
  const T* data = static_cast<const T*>(piece.data) + piece.column;
  auto row_of = [&, offsets = offsets, width = width](int64_t member) {
    for (int64_t i = 0; i < prefetched; i += 64 / sizeof(T))
      hwy::Prefetch(data + offsets[std::min(member + kAhead, last)] + i);
    return data + (offsets ? offsets[member] : member * width);
  };
  Total totals[kMostColumns];
  for (int64_t group = piece.begin; group < piece.end; ++group) {
    T* out = static_cast<T*>(piece.result) + group * width + piece.column;
    int64_t first = starts[group], end = starts[group + 1];
    if (first == end) {
      std::fill_n(out, columns, T(*static_cast<const T*>(piece.vacant)));
      continue;
    }
    const T* row = row_of(first);
    for (int64_t i = 0; i < columns; ++i) totals[i] = row[i];
    for (int64_t member = first + 1; member < end; ++member) {
      row = row_of(member);
      for (int64_t i = 0; i < columns; ++i) totals[i] = F::of(totals[i], static_cast<Total>(row[i]));
    }
    store_totals(out, totals, columns, piece.fold, end - first);
  }
}

template <class F, class T, class Total>
void fold_piece(const SegmentPiece& piece) {
  piece.columns == 1 ? fold_groups<F, T, Total, 1>(piece) : fold_groups<F, T, Total, kSegmentBlock>(piece);
}

void add_segment_folds(SegmentTable& table) {
  for_each_type<kFolded & kCompiledHere>([&]<class T>() {
    auto entry = [&](Fold fold) -> auto& { return table.loops[static_cast<int>(fold)][static_cast<int>(dtype_of<T>)]; };
    using Sum = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, Accumulator<T>>;  // a mean must not wrap
    entry(Fold::Sum) = entry(Fold::Mean) = entry(Fold::SqrtN) = fold_piece<formulas::Add, T, Sum>;
    entry(Fold::Prod) = fold_piece<formulas::Mul, T, Accumulator<T>>;
    if constexpr (!is_complex<T>) {
      entry(Fold::Max) = fold_piece<formulas::Maximum, T, T>;
      entry(Fold::Min) = fold_piece<formulas::Minimum, T, T>;
    }
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(SegmentTable, add_segment_folds)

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
  auto loop = loop_for(dtype, loop_table().loops[static_cast<int>(fold)]);
  Tensor result = Tensor::empty(dtype, dims);
  int64_t cost = (members / groups + 2) * (std::min(width, kSegmentBlock) + 8);
  parallel_for(ceil_div(width, kSegmentBlock) * groups, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin / groups; block * groups < end; ++block) {
      int64_t before = block * groups, column = block * kSegmentBlock;
      loop({fold, result.mutable_data(), data.data(), vacant.data(), segments, std::max<int64_t>(begin - before, 0),
            std::min(end - before, groups), column, std::min(kSegmentBlock, width - column)});
    }
  });
  return result;
}

}  // namespace ef::loops
#endif
