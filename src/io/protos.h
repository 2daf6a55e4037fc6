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

inline proto::DataType encode(DType dtype) { return static_cast<proto::DataType>(dtype); }
proto::TensorShapeProto encode(const Dims& shape);
// Raises for resources and variants.
proto::TensorProto encode(const Tensor& tensor);

// Raises ResourceExhausted past the format's limit of 2 GB. Equal messages give equal bytes.
std::string serialize(const google::protobuf::MessageLite& message);

// The serialised FileDescriptorProtos that define a message or enum, imports first. None if there is no such name.
std::vector<std::string> descriptors_for(const std::string& name);

}  // namespace ef::io
