#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_math.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
void add_math(MapTable& table) { EF_MATH_FORMULAS(EF_ADD_MAPS) }
}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_math);
void add_math_maps(MapTable& table) { EF_FILL_TABLE(add_math, table); }
}  // namespace ef::loops
#endif
