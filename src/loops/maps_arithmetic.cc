#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_arithmetic.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
void add_arithmetic(MapTable& table) { EF_ARITHMETIC_FORMULAS(EF_ADD_MAPS) }
}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_arithmetic);
void add_arithmetic_maps(MapTable& table) { EF_FILL_TABLE(add_arithmetic, table); }
}  // namespace ef::loops
#endif
