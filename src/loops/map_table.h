#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

struct MapTable {
  Map maps[static_cast<int>(Formula::Count)][kDTypeCount];
};

void add_math_maps(MapTable& table);
void add_arithmetic_maps(MapTable& table);
void add_logic_maps(MapTable& table);

}  // namespace ef::loops
