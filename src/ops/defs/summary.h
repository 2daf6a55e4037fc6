// Building the messages of event files from an op's inputs.
#pragma once

#include "evenflow/event.pb.h"
#include "io/protos.h"
#include "ops/defs/text.h"

namespace ef {

// Merges each string of the input into the message.
void merge_input(const Call& k, const Input& input, google::protobuf::MessageLite& message);

// Adds a value with one of the input's tags.
proto::Summary::Value& add_tagged(proto::Summary& summary, const Call& k, const Input& tags, int64_t index = 0);
void add_tensor(proto::Summary& summary, const Call& k, const Input& tag, const Input& tensor, const Input& metadata);

}  // namespace ef
