// The gradient of a loop: a second loop, which unwinds stacks that the first is made to keep.
#pragma once

#include "graph/differentiated.h"

namespace ef {

// Whether a loop's body hands this variable on unchanged.
inline bool invariant(const Function& body, int64_t position) { return body.forwarded[position] == position; }

void differentiate_loop(Grad& g, const AttrDef& cond, const AttrDef& body);

}  // namespace ef
