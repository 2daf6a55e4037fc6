#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_logic.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
void add_logic(MapTable& table) { EF_LOGIC_FORMULAS(EF_ADD_MAPS) }
}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_logic);
void add_logic_maps(MapTable& table) { EF_FILL_TABLE(add_logic, table); }
}  // namespace ef::loops
#endif
