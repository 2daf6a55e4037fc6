// The ops that took the place of TensorFlow's older ones.
#pragma once

#include "model/library.h"

namespace ef {

// The op that does what `name` did, on resource handles where that took references, or null. Its inputs are the same
// once they have been through `upgrade_inputs`, and it ignores any attribute that it lacks.
const Op* successor_of(std::string_view name);
void upgrade_inputs(const proto::NodeDef& node, Library& library, Values& inputs);

// An attribute, or an empty one.
const proto::AttrValue& attr_of(const proto::NodeDef& node, const char* name);

}  // namespace ef
