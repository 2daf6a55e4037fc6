#pragma once

#include "model/saved_functions.h"

namespace ef {

// Gives a model's variables and resources their state. An object matches the one in the checkpoint that the same names
// lead to from the root. Unless `partial`, it is an error if a variable has no match.
void restore(const proto::SavedObjectGraph& saved, const std::vector<SavedObject>& objects, SavedFunctions& functions,
             const std::string& prefix, bool partial);

}  // namespace ef
