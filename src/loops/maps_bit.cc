// Formulas on the bits of numbers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_bit.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

// C++ leaves other shift counts undefined.
EF_OF V shift_count(V count) { return std::min<V>(std::max<V>(count, 0), 8 * sizeof(V) - 1); }

// clang-format off
struct BitwiseAnd : Scalar<kInteger> { EF_OF V of(V x, V y) { return x & y; } };
struct BitwiseOr : Scalar<kInteger> { EF_OF V of(V x, V y) { return x | y; } };
struct BitwiseXor : Scalar<kInteger> { EF_OF V of(V x, V y) { return x ^ y; } };
struct Invert : Scalar<kInteger> { EF_OF V of(V x) { return ~x; } };
struct LeftShift : Scalar<kInteger> { EF_OF V of(V x, V y) { return x << shift_count(y); } };
struct RightShift : Scalar<kInteger> { EF_OF V of(V x, V y) { return x >> shift_count(y); } };
struct PopulationCount : Scalar<kInteger, 3> {
  EF_OF uint8_t of(V x) { return std::popcount(static_cast<std::make_unsigned_t<V>>(x)); }
};
// clang-format on

// Floats of one sign are ordered as their bits are.
struct NextAfter : Scalar<kSimdFloats> {
  EF_OF V of(V from, V to) {
    auto bits = std::bit_cast<hwy::MakeSigned<V>>(from);
    V next = std::bit_cast<V>((from < to) == (from > 0) ? bits + 1 : bits - 1);
    next = from == 0 ? std::copysign(std::numeric_limits<V>::denorm_min(), to) : next;
    return (is_nan(from) | is_nan(to)) ? from + to : from == to ? to : next;
  }
};

}  // namespace formulas

void add_bit(MapTable& table) { EF_BIT_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_bit);
void add_bit_maps(MapTable& table) { EF_FILL_TABLE(add_bit, table); }
}  // namespace ef::loops
#endif
