// Reading the files that hold graphs. An error names the file, and says what it is instead if that can be told.
#pragma once

#include <optional>

#include "evenflow/saved_model.pb.h"
#include "io/protos.h"
#include "ops/attr.h"

namespace ef {

// Reads saved_model.pb or saved_model.pbtxt, and gives its path. Raises NotFound if `folder` has neither.
std::string read_saved_model(const std::string& folder, proto::SavedModel& model);
// The graph with exactly these tags, or without any, the only one.
proto::MetaGraphDef& choose_graph(proto::SavedModel& model, const std::optional<Strings>& tags);

// Reads a GraphDef or a MetaGraphDef, binary or text.
void read_message(const std::string& path, google::protobuf::Message& message);

// Calls `body`, and starts the message of any error with the file's name.
void in_file(const std::string& path, FunctionRef<void()> body);

}  // namespace ef
