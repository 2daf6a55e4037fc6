// Chooses the SIMD target: the best that the processor has, or the one that EVENFLOW_SIMD caps it at.
#pragma once

#include "core/dtype.h"
#include "core/error.h"

namespace ef::loops {

// Call before the first dynamic dispatch.
void choose_target();

// Tables hold loops by dtype. The baseline target fills every entry, and the chosen one replaces those it compiles.
#define EF_FILL_TABLE(fill, table) \
  (choose_target(), HWY_STATIC_DISPATCH(fill)(table), HWY_DYNAMIC_DISPATCH(fill)(table))

// Defines `loop_table()`, which fills a table on first use.
#define EF_LOOP_TABLE(Table, fill)   \
  HWY_EXPORT(fill);                  \
  static const Table& loop_table() { \
    static const Table table = [] {  \
      Table loops{};                 \
      EF_FILL_TABLE(fill, loops);    \
      return loops;                  \
    }();                             \
    return table;                    \
  }

// The entry of a table for `dtype`; raises if there is none.
template <class Entry>
const Entry& loop_for(DType dtype, const Entry (&entries)[kDTypeCount]) {
  const Entry& entry = entries[static_cast<int>(dtype)];
  if (!entry) fail(Code::Unimplemented, "there is no kernel for {}", dtype);
  return entry;
}

}  // namespace ef::loops
