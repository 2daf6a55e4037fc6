#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

struct MapTable {
  Map maps[static_cast<int>(Formula::Count)][kDTypeCount];
};

void add_math_maps(MapTable& table);
void add_arithmetic_maps(MapTable& table);
void add_logic_maps(MapTable& table);
void add_transcendental_maps(MapTable& table);
void add_statistical_maps(MapTable& table);
void add_piecewise_maps(MapTable& table);
void add_bit_maps(MapTable& table);
void add_special_maps(MapTable& table);

}  // namespace ef::loops
