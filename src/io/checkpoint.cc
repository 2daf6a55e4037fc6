#include "io/checkpoint.h"

#include "core/error.h"
#include "evenflow/checkpoint.pb.h"
#include "io/bytes.h"
#include "io/protos.h"
#include "io/table.h"

namespace ef::io {
namespace {

// Strings are stored as their lengths, a checksum of those, and then their bytes.
Crc32c decode_strings(const Tensor& tensor, Cursor stored) {
  Crc32c checksum;
  std::vector<uint64_t> lengths(tensor.size());
  for (uint64_t& length : lengths) {
    length = stored.varint();
    checksum.add(&length, length > UINT32_MAX ? 8 : 4);
  }
  checksum.add(stored.rest.data(), std::ssize(stored.rest));
  stored.fixed32();
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.mutable_data<std::string>()[i] = stored.take(lengths[i]);
  return checksum;
}

}  // namespace

CheckpointReader::CheckpointReader(std::string prefix)
    : prefix_(std::move(prefix)), index_path_(prefix_ + ".index"), entries_(read_table(index_path_)) {
  proto::BundleHeaderProto header;
  parse(header, entries_[""], index_path_);
  if (header.endianness() != 0) fail(Code::Unimplemented, "{}: evenflow lacks big-endian checkpoints", index_path_);
  shard_count_ = header.num_shards();
}

Tensor CheckpointReader::read(const std::string& key) {
  if (!contains(key)) fail(Code::NotFound, "Key {} not found in checkpoint {}", key, prefix_);
  proto::BundleEntryProto entry;
  parse(entry, entries_[key], index_path_);
  if (entry.slices_size() > 0)
    fail(Code::Unimplemented, "{}: evenflow lacks sliced tensors, such as {}", index_path_, key);
  DType dtype = decode(entry.dtype());
  Dims dims = decode(entry.shape());
  bool sized =
      dims.known() &&
      (dtype == DType::String ? dims.count() <= entry.size()
                              : kPlain.has(dtype) && multiply_sizes(dims.count(), size_of(dtype)) == entry.size());
  if (!sized || entry.shard_id() < 0 || entry.shard_id() >= shard_count_) {
    fail(Code::DataLoss, "{} is corrupt: {} is {} of shape {} in {} bytes of shard {}", index_path_, key, dtype, dims,
         entry.size(), entry.shard_id());
  }
  std::string path = format("{}.data-{:05}-of-{:05}", prefix_, entry.shard_id(), shard_count_);
  const File& shard = shards_.try_emplace(entry.shard_id(), path).first->second;
  shard.check_range(entry.offset(), entry.size());
  Tensor tensor = Tensor::empty(dtype, dims);
  Crc32c checksum;
  if (dtype == DType::String) {
    checksum = decode_strings(tensor, {shard.read(entry.offset(), entry.size()), path});
  } else {
    shard.read(entry.offset(), entry.size(), tensor.mutable_data());
    checksum.add(tensor.data(), tensor.bytes());
    tensor.normalize_bools();
  }
  if (checksum.masked() != entry.crc32c())
    fail(Code::DataLoss, "{} is corrupt: the checksum of {} is wrong", path, key);
  return tensor;
}

}  // namespace ef::io
