#include "io/protos.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <cstring>

#include "core/scalar.h"

namespace ef::io {
namespace {

template <class T, class Field, class Convert>
void fill(const Tensor& tensor, const Field& field, int per_element, Convert convert) {
  int64_t given = field.size() / per_element;
  if (given > tensor.size() || field.size() % per_element != 0) {
    invalid("a tensor of shape {} lists {} values", tensor.dims(), field.size());
  }
  T* out = tensor.mutable_data<T>();
  for (int i = 0; i < given; ++i) out[i] = convert(i * per_element);
  std::fill(out + given, out + tensor.size(), given > 0 ? T(out[given - 1]) : T{});
}

template <class T>
const auto& field_for(const proto::TensorProto& message) {
  // clang-format off
  if constexpr (std::is_same_v<T, float>) return message.float_val();
  else if constexpr (std::is_same_v<T, double>) return message.double_val();
  else if constexpr (std::is_same_v<T, Complex64>) return message.scomplex_val();
  else if constexpr (std::is_same_v<T, Complex128>) return message.dcomplex_val();
  else if constexpr (std::is_same_v<T, std::string>) return message.string_val();
  else if constexpr (std::is_same_v<T, bool>) return message.bool_val();
  else if constexpr (std::is_same_v<T, int64_t>) return message.int64_val();
  else if constexpr (std::is_same_v<T, uint32_t>) return message.uint32_val();
  else if constexpr (std::is_same_v<T, uint64_t>) return message.uint64_val();
  else if constexpr (is_half<T>) return message.half_val();
  else return message.int_val();
  // clang-format on
}

}  // namespace

void parse(google::protobuf::MessageLite& message, std::string_view bytes, std::string_view what) {
  if (bytes.size() > INT32_MAX || !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    std::string type(message.GetTypeName());
    fail(Code::DataLoss, "{} is truncated, corrupt, or not a {}", what, type.substr(type.rfind('.') + 1));
  }
}

DType decode(proto::DataType dtype) {
  constexpr int kRefOffset = 100;  // TensorFlow 1 marks the outputs of variables so
  return dtype_from_number(dtype > kRefOffset ? dtype - kRefOffset : dtype);
}

Dims decode(const proto::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return Dims::unranked();
  if (shape.dim_size() > kMaxRank)
    invalid("a shape has {} axes, but at most {} are allowed", shape.dim_size(), kMaxRank);
  Dims dims;
  for (const auto& dim : shape.dim()) dims.push_back(std::max(dim.size(), kUnknown));
  return dims;
}

Tensor decode(const proto::TensorProto& message) {
  DType dtype = decode(message.dtype());
  Dims dims = decode(message.tensor_shape());
  if (!dims.known()) invalid("a constant has the shape {}, which is not fully known", dims);
  const std::string& content = message.tensor_content();
  if (!content.empty() && (!kPlain.has(dtype) || multiply_sizes(dims.count(), size_of(dtype)) != std::ssize(content))) {
    invalid("a {} tensor of shape {} has {} bytes of content", dtype, dims, content.size());
  }
  Tensor tensor = Tensor::empty(dtype, dims);
  if (!content.empty()) {
    std::memcpy(tensor.mutable_data(), content.data(), content.size());
    tensor.normalize_bools();
    return tensor;
  }
  dispatch<kPlain | kString>(dtype, [&]<class T>() {
    const auto& field = field_for<T>(message);
    fill<T>(tensor, field, is_complex<T> ? 2 : 1, [&](int i) {
      if constexpr (is_complex<T>) {
        return T(field[i], field[i + 1]);
      } else if constexpr (is_half<T>) {
        return std::bit_cast<T>(static_cast<uint16_t>(field[i]));
      } else {
        return static_cast<T>(field[i]);
      }
    });
  });
  return tensor;
}

std::string graph_descriptor() {
  google::protobuf::FileDescriptorProto file;
  proto::GraphDef::descriptor()->file()->CopyTo(&file);
  return file.SerializeAsString();
}

}  // namespace ef::io
