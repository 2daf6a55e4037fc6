// Dense and sparse tensors as strings and back, and other encodings of whole strings.
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "evenflow/example.pb.h"
#include "io/compression.h"
#include "io/protos.h"
#include "loops/copy.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

constexpr DTypeSet kSerializable = kPlain | kString;

// In these ops, bytes that cannot be decoded are a bad argument rather than a damaged file.
template <class Decode>
auto as_argument(const Decode& decode) try {
  return decode();
} catch (Error& error) {
  if (error.code == Code::DataLoss) error.code = Code::InvalidArgument;
  throw;
}

Tensor parse_tensor(std::string_view bytes, DType dtype) {
  return as_argument([&] {
    proto::TensorProto message;
    io::parse(message, bytes, "the serialized tensor");
    if (message.dtype() != io::encode(dtype)) {
      invalid("Type mismatch between parsed tensor ({}) and dtype ({})", proto::DataType_Name(message.dtype()), dtype);
    }
    return io::decode(message);
  });
}

struct SerializeTensor final : Op {
  SerializeTensor() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kSerializable};
  Input tensor{this, "tensor", T};
  Output serialized{this, "serialized", DType::String};

  void contract(Contract& c) const override { c.set(serialized, {}); }
  void cpu(Call& k) const override { k.set(serialized, Tensor::scalar(io::serialize(io::encode(k[tensor])))); }
};
EF_OP(SerializeTensor);

struct ParseTensor final : Op {
  ParseTensor() : Op(kNoGradient) {}

  TypeAttr out_type{this, "out_type", kSerializable};
  Input serialized{this, "serialized", DType::String};
  Output output{this, "output", out_type};

  void contract(Contract& c) const override {
    c.require_scalar(serialized);
    c.set(output, Dims::unranked());
  }
  void cpu(Call& k) const override { k.set(output, parse_tensor(strings_of(k[serialized])[0], k[out_type])); }
};
EF_OP(ParseTensor);

// A tensor as an element of a variant tensor.
struct Boxed final : Object {
  explicit Boxed(Tensor held) : tensor(std::move(held)) {}
  Tensor tensor;
};

void pack(const Tensor& into, int64_t index, const Tensor& part) {
  if (into.dtype() == DType::String) {
    into.mutable_data<std::string>()[index] = io::serialize(io::encode(part));
  } else {
    into.mutable_data<Ref<Object>>()[index] = make<Boxed>(part.owned());
  }
}

Tensor unpack(const Tensor& from, int64_t index, DType dtype) {
  if (from.dtype() == DType::String) return parse_tensor(strings_of(from)[index], dtype);
  const auto* boxed = dynamic_cast<const Boxed*>(from.data<Ref<Object>>()[index].get());
  if (!boxed || boxed->tensor.dtype() != dtype) invalid("element {} does not hold a {} tensor", index, dtype);
  return boxed->tensor;
}

struct SerializeSparse : Op {
  SerializeSparse() : Op(kNoGradient) {}

  TypeAttr T{this, "T", kSerializable}, out_type{this, "out_type", kString | kVariant, DType::String};
  Input indices{this, "sparse_indices", DType::Int64}, values{this, "sparse_values", T};
  Input shape{this, "sparse_shape", DType::Int64};
  Output serialized{this, "serialized_sparse", out_type};

  int64_t checked_rank(const Contract& c) const {
    return c.require(indices, c.with_rank(values, 1) + c.with_rank(shape, 1))[1];
  }
  void contract(Contract& c) const override {
    checked_rank(c);
    c.set(serialized, {3});
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(serialized);
    for (int64_t i = 0; i < 3; ++i) pack(result, i, *k.inputs[i]);
  }
};
EF_OP(SerializeSparse);

struct SerializeManySparse final : SerializeSparse {
  void contract(Contract& c) const override {
    int64_t rank = checked_rank(c);
    if (rank == 0 || rank == 1) c.fail(shape, "has {} sizes, but must have 2 or more", rank);
    Dims dense = c.shape(shape);
    c.set(serialized, {dense.ranked() ? dense[0] : kUnknown, 3});
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(serialized);
    int64_t rank = k[shape].size(), rows = result.dims()[0];
    const auto* entries = k[indices].data<int64_t>();
    check_room(rows, 4 * kStringCost);
    std::vector<std::vector<int64_t>> members(rows);
    for (int64_t i = 0; i < k[values].size(); ++i) {
      int64_t row = entries[i * rank];
      if (row < 0 || row >= rows) k.fail(indices, "names row {}, but must be in [0, {})", row, rows);
      members[row].push_back(i);
    }
    Tensor row_shape = k[shape].view({rank - 1}, 1);
    for (int64_t row = 0; std::vector<int64_t> & chosen : members) {
      check_interrupt();
      Tensor row_values = Tensor::empty(k[T], {std::ssize(chosen)});
      Tensor row_indices = Tensor::empty(DType::Int64, {std::ssize(chosen), rank - 1});
      for (int64_t i = 0; i < std::ssize(chosen); ++i) {
        std::copy_n(entries + chosen[i] * rank + 1, rank - 1, row_indices.mutable_data<int64_t>() + i * (rank - 1));
      }
      loops::gather_rows(row_values, k[values], chosen, 1);
      for (const Tensor* part : {&row_indices, &row_values, &row_shape}) pack(result, row++, *part);
    }
  }
};
EF_OP(SerializeManySparse);

// Stacks the serialised tensors along new first axes. Each other size is the largest that any of them has.
struct Deserialize : Op {
  Deserialize() : Op(kNoGradient) {}

  TypeAttr dtype{this, "dtype", kSerializable};
  Output indices{this, "sparse_indices", DType::Int64}, values{this, "sparse_values", dtype};
  Output shape{this, "sparse_shape", DType::Int64};

  void contract(Contract& c) const override {
    const Dims& dims = c.inputs[0]->dims();
    if (dims.ranked() && (dims.empty() || !sizes_fit(dims.back(), 3) || dims.contains(0))) {
      c.fail(*inputs[0], "has shape {}, but must end in 3 and not be empty", dims);
    }
    c.set(indices, {kUnknown, kUnknown});
    c.set(values, {kUnknown});
    c.set(shape, {kUnknown});
  }

  void cpu(Call& k) const override {
    const Tensor& packed = *k.inputs[0];
    Dims outer = packed.dims().first(packed.rank() - 1);
    Ints inner;
    Tensors all_indices, all_values;
    int64_t total = 0;
    for (int64_t i = 0; i < packed.size(); i += 3) {
      const Tensor& part_indices = all_indices.emplace_back(unpack(packed, i, DType::Int64));
      const Tensor& part_values = all_values.emplace_back(unpack(packed, i + 1, k[dtype]));
      Tensor sizes = unpack(packed, i + 2, DType::Int64);
      if (i == 0 && sizes.size() <= kMaxRank) inner = sizes.ints();
      if (part_values.rank() != 1 || sizes.dims() != Dims{inner.size()} ||
          part_indices.dims() != part_values.dims() + sizes.dims()) {
        invalid("tensor {} has indices {}, values {} and shape {}, which are not a sparse tensor of rank {}", i / 3,
                part_indices.dims(), part_values.dims(), sizes.dims(), inner.size());
      }
      for (int64_t axis = 0; axis < inner.size(); ++axis) inner[axis] = std::max(inner[axis], sizes.int_at(axis));
      total += part_values.size();
    }
    Tensor stacked = Tensor::empty(DType::Int64, {total, outer.size() + inner.size()});
    auto* to = stacked.mutable_data<int64_t>();
    Ints strides = outer.strides();
    for (int64_t i = 0; i < all_values.size(); ++i) {
      for (int64_t entry = 0; entry < all_values[i].size(); ++entry) {
        for (int64_t axis = 0; axis < outer.size(); ++axis) *to++ = i / strides[axis] % outer[axis];
        to = std::copy_n(all_indices[i].data<int64_t>() + entry * inner.size(), inner.size(), to);
      }
    }
    Tensor joined = Tensor::empty(k[dtype], {total});
    loops::concatenate(joined, pointers_to(all_values), 0);
    k.set(indices, std::move(stacked));
    k.set(values, std::move(joined));
    k.set(shape, Tensor::vector(DType::Int64, outer + inner));
  }
};

struct DeserializeSparse final : Deserialize {
  TypeAttr Tserialized{this, "Tserialized", kString | kVariant, DType::String};
  Input serialized{this, "serialized_sparse", Tserialized};
};
EF_OP(DeserializeSparse);

struct DeserializeManySparse final : Deserialize {
  Input serialized{this, "serialized_sparse", DType::String};

  void contract(Contract& c) const override {
    c.with_rank(serialized, 2);
    Deserialize::contract(c);
  }
};
EF_OP(DeserializeManySparse);

struct DecodeCompressed final : StringMap<std::string> {
  DecodeCompressed() : StringMap("bytes") {}

  Attr<std::string> compression_type{this, "compression_type", ""};

  void contract(Contract& c) const override {
    io::compression_named(c[compression_type]);
    StringMap::contract(c);
  }
  void cpu(Call& k) const override {
    io::Compression compression = io::compression_named(k[compression_type]);
    map(k, [&](std::string_view bytes) { return io::decompress(bytes, compression); }, 100 * kStringCost);
  }
};
EF_OP(DecodeCompressed);

struct DecodeJSONExample final : StringMap<std::string> {
  DecodeJSONExample() : StringMap("json_examples") { output.name = "binary_examples"; }

  void cpu(Call& k) const override {
    auto convert = [&](const std::string& json) {
      proto::Example example;
      auto status = google::protobuf::util::JsonStringToMessage(json, &example);
      if (!status.ok()) k.fail(input, "holds '{}', which is not an Example: {}", excerpt(json), status.ToString());
      return io::serialize(example);
    };
    map(k, convert, 100 * kStringCost);
  }
};
EF_OP(DecodeJSONExample);

}  // namespace
}  // namespace ef
