// Between protocol buffers and evenflow's own types.
#pragma once

#include "core/tensor.h"
#include "evenflow/graph.pb.h"

namespace ef {
namespace proto = evenflow::proto;
}

namespace ef::io {

// Raises DataLoss, naming `what`, if the bytes are not such a message.
void parse(google::protobuf::MessageLite& message, std::string_view bytes, std::string_view what);

DType decode(proto::DataType dtype);
Dims decode(const proto::TensorShapeProto& shape);
Tensor decode(const proto::TensorProto& tensor);

// The serialised FileDescriptorProto of graph.proto, from which Python builds its message classes.
std::string graph_descriptor();

}  // namespace ef::io
