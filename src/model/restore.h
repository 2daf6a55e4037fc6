#pragma once

#include <map>

#include "evenflow/saved_model.pb.h"
#include "io/checkpoint.h"
#include "io/protos.h"

namespace ef {

// The checkpoint key of each saved variable, by object. Objects match when the same names lead to them from the root.
std::map<int, std::string> variable_keys(const proto::SavedObjectGraph& saved, io::CheckpointReader& checkpoint);

}  // namespace ef
