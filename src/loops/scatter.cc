#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/scatter.cc"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "core/thread_pool.h"
#include "loops/map-inl.h"
#include "loops/scatter.h"

#ifndef EF_LOOPS_SCATTER_ONCE
#define EF_LOOPS_SCATTER_ONCE
namespace ef::loops {
struct ScatterRows {
  char* table;
  const char* updates;
  std::span<const int64_t> offsets;
  int64_t width;
  bool scalar;
  int64_t begin, end;  // only offsets in this range are written
  bool whole;          // the range is all of the table
};
struct ScatterTable {
  void (*loops[7][kDTypeCount])(const ScatterRows&);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

struct Assign {
  static constexpr DTypeSet kTypes = kPlain | kString;
  template <class V>
  HWY_INLINE static V of(const V&, const V& update) {
    return update;
  }
};

template <class F, class T>
HWY_INLINE T combined(const T& old, const T& update) {
  if constexpr (is_half<T> && !std::is_same_v<F, Assign>) {
    return T(F::of(static_cast<float>(old), static_cast<float>(update)));
  } else {
    return F::of(old, update);
  }
}

template <class F, class T>
HWY_INLINE void combine_row(T* row, const T* updates, int64_t width, bool scalar) {
  if constexpr (packs<T>) {
    for (int64_t i = 0; i < width; i += kLanes<T>) {
      Pack<T> update = scalar ? splat(*updates) : load(updates + i, width - i);
      store(F::of(load(row + i, width - i), update), row + i, width - i);
    }
  } else {
    for (int64_t i = 0; i < width; ++i) row[i] = combined<F>(row[i], updates[scalar ? 0 : i]);
  }
}

template <class F, class T>
void scatter(const ScatterRows& rows) {
  constexpr int64_t kBatch = 256, kAhead = 12;
  T* table = reinterpret_cast<T*>(rows.table);
  const T* updates = reinterpret_cast<const T*>(rows.updates);
  const int64_t* offsets = rows.offsets.data();
  const int64_t count = std::ssize(rows.offsets), width = rows.width, step = rows.scalar ? 0 : width;
  const int64_t prefetched = std::min<int64_t>(width, 512 / sizeof(T));
  if (width == 1 && rows.whole) {
    for (int64_t i = 0; i < count; ++i) {
      hwy::Prefetch(table + std::max<int64_t>(offsets[std::min(i + 4 * kAhead, count - 1)], 0));
      if (offsets[i] >= 0) table[offsets[i]] = combined<F>(table[offsets[i]], updates[i * step]);
    }
    return;
  }
  for (int64_t first = 0; first < count; first += kBatch) {
    // Picking out this thread's rows without a branch lets the loop below look ahead.
    int64_t mine[kBatch], found = 0;
    for (int64_t i = first; i < std::min(first + kBatch, count); ++i) {
      mine[found] = i;
      found += (offsets[i] >= rows.begin) & (offsets[i] < rows.end);
    }
    for (int64_t j = 0; j < found; ++j) {
      T* row = table + offsets[mine[j]];
      if (width == 1) {
        *row = combined<F>(*row, updates[mine[j] * step]);
        continue;
      }
      for (int64_t i = 0; j + kAhead < found && i < prefetched; i += 64 / sizeof(T)) {
        hwy::Prefetch(table + offsets[mine[j + kAhead]] + i);
        hwy::Prefetch(updates + (mine[j + kAhead] * width + i) * !rows.scalar);
      }
      combine_row<F>(row, updates + mine[j] * step, width, rows.scalar);
    }
  }
}

template <class F>
void add_scatter(ScatterTable& table, Combine combine) {
  for_each_type<F::kTypes & kCompiledHere>(
      [&]<class T>() { table.loops[static_cast<int>(combine)][static_cast<int>(dtype_of<T>)] = scatter<F, T>; });
}

void add_scatters(ScatterTable& table) {
  add_scatter<Assign>(table, Combine::Assign);
  add_scatter<formulas::Add>(table, Combine::Add);
  add_scatter<formulas::Sub>(table, Combine::Sub);
  add_scatter<formulas::Mul>(table, Combine::Mul);
  add_scatter<formulas::Div>(table, Combine::Div);
  add_scatter<formulas::Maximum>(table, Combine::Max);
  add_scatter<formulas::Minimum>(table, Combine::Min);
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(ScatterTable, add_scatters)

void scatter_rows(Combine combine, const Tensor& table, std::span<const int64_t> offsets, int64_t width,
                  const Tensor& updates) {
  auto loop = loop_for(table.dtype(), loop_table().loops[static_cast<int>(combine)]);
  if (width == 0 || offsets.empty()) return;
  // Each thread owns a part of the table and reads every offset, so repeated indices still combine in order.
  // For single elements, two threads would spend more on sorting the offsets out than they save.
  int64_t parts = width == 1 && thread_count() <= 2 ? 1 : std::min(thread_count(), 16),
          cost = std::ssize(offsets) * (width + 4) / parts;
  parallel_for(parts, cost, [&](int64_t begin, int64_t end) {
    int64_t part = ceil_div(table.size(), parts);
    loop({table.mutable_data(), updates.data(), offsets, width, updates.rank() == 0, begin * part, end * part,
          end - begin == parts});
  });
}

}  // namespace ef::loops
#endif
