#include "io/protos.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cstring>

#include "core/scalar.h"
#include "io/bytes.h"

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

// Every length, and then every string.
Tensor unpack_strings(std::string_view content, const Dims& dims) {
  if (dims.count() > std::ssize(content)) invalid("{} bytes cannot hold strings of shape {}", content.size(), dims);
  Tensor tensor = Tensor::empty(DType::String, dims);
  Cursor lengths(content, "a string tensor"), strings = lengths;
  for (int64_t i = 0; i < tensor.size(); ++i) strings.varint();
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.mutable_data<std::string>()[i] = strings.take(lengths.varint());
  return tensor;
}

std::string short_name(const google::protobuf::MessageLite& message) {
  std::string type(message.GetTypeName());
  return type.substr(type.rfind('.') + 1);
}

void add_with_imports(const google::protobuf::FileDescriptor& file, std::vector<std::string>& files) {
  for (int i = 0; i < file.dependency_count(); ++i) add_with_imports(*file.dependency(i), files);
  google::protobuf::FileDescriptorProto message;
  file.CopyTo(&message);
  files.push_back(message.SerializeAsString());
}

}  // namespace

void parse(google::protobuf::MessageLite& message, std::string_view bytes, std::string_view what) {
  if (bytes.size() > INT32_MAX || !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    fail(Code::DataLoss, "{} is truncated, corrupt, or not a {}", what, short_name(message));
  }
}

DType decode(proto::DataType dtype) {
  constexpr int kRefOffset = 100;  // TensorFlow 1 marks the outputs of variables so
  switch (int number = dtype > kRefOffset ? dtype - kRefOffset : dtype) {
    // The quantised dtypes are read as the integers that they are made of.
    case 11: return DType::Int8;
    case 12: return DType::UInt8;
    case 13: return DType::Int32;
    case 15: return DType::Int16;
    case 16: return DType::UInt16;
    default: return dtype_from_number(number);
  }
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
  if (!content.empty() && dtype == DType::String) return unpack_strings(content, dims);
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

proto::TensorShapeProto encode(const Dims& shape) {
  proto::TensorShapeProto message;
  message.set_unknown_rank(!shape.ranked());
  for (int64_t size : shape) message.add_dim()->set_size(size);
  return message;
}

proto::TensorProto encode(const Tensor& tensor) {
  if (kHandle.has(tensor.dtype())) fail(Code::Unimplemented, "evenflow cannot serialize a {} tensor", tensor.dtype());
  proto::TensorProto message;
  message.set_dtype(encode(tensor.dtype()));
  *message.mutable_tensor_shape() = encode(tensor.dims());
  if (tensor.dtype() == DType::String) {
    for (int64_t i = 0; i < tensor.size(); ++i) message.add_string_val(tensor.data<std::string>()[i]);
  } else {
    message.mutable_tensor_content()->assign(tensor.data(), tensor.bytes());
  }
  return message;
}

std::string serialize(const google::protobuf::MessageLite& message) {
  size_t size = message.ByteSizeLong();
  if (size > INT32_MAX) {
    fail(Code::ResourceExhausted, "a {} would have {} bytes, but its format allows 2 GB", short_name(message), size);
  }
  std::string bytes(size, '\0');
  google::protobuf::io::ArrayOutputStream array(bytes.data(), static_cast<int>(size));
  google::protobuf::io::CodedOutputStream stream(&array);
  stream.SetSerializationDeterministic(true);
  message.SerializeWithCachedSizes(&stream);
  stream.Trim();
  return bytes;
}

std::vector<std::string> descriptors_for(const std::string& name) {
  std::vector<std::string> files;
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  if (const auto* file = pool->FindFileContainingSymbol("evenflow.proto." + name)) add_with_imports(*file, files);
  return files;
}

}  // namespace ef::io
