// Reading checkpoints.
#include "io/checkpoint.h"

#include <filesystem>
#include <set>

#include "core/thread_pool.h"
#include "io/bytes.h"
#include "io/table.h"
#include "loops/copy.h"

namespace ef::io {
namespace {

constexpr int64_t kPieceBytes = 256 << 10;  // each piece is summed while it is still in cache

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

bool is_readable(proto::DataType dtype) {
  return dtype > 0 && dtype < kDTypeCount && (kPlain | kString).has(static_cast<DType>(dtype));
}

// Where `part` lies in a tensor that holds `held`.
loops::Region region_of(const Slice& part, const Slice& held) {
  loops::Region region(held.dims());
  for (int64_t axis = 0; axis < part.starts.size(); ++axis) {
    region.slice(axis, part.starts[axis] - held.starts[axis], part.lengths[axis]);
  }
  return region;
}

}  // namespace

std::string shard_path(std::string_view prefix, int shard, int shard_count) {
  return format("{}.data-{:05}-of-{:05}", prefix, shard, shard_count);
}

CheckpointIndex CheckpointIndex::read(const std::string& prefix) {
  std::string path = local_path(prefix) + ".index";
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    fail(Code::NotFound,
         "Failed to find any matching files for {0}: a checkpoint is named by its prefix, and there is no {0}.index",
         prefix);
  }
  Table table = read_table(path);
  proto::BundleHeaderProto header;
  parse(header, table[""], path);
  if (header.endianness() != 0) fail(Code::Unimplemented, "{}: evenflow lacks big-endian checkpoints", path);
  CheckpointIndex index{header.num_shards()};
  for (const auto& [key, value] : table) {
    if (!key.empty()) parse(index.entries[key], value, path);
  }
  return index;
}

const proto::BundleEntryProto& CheckpointReader::entry(const std::string& key) const {
  auto found = index.entries.find(key);
  if (found == index.entries.end()) fail(Code::NotFound, "Key {} not found in checkpoint {}", key, prefix);
  return found->second;
}

const File& CheckpointReader::shard(int number) {
  Lock lock(mutex_);
  return shards_.try_emplace(number, shard_path(prefix, number, index.shard_count)).first->second;
}

std::vector<Slice> CheckpointReader::slices_of(const std::string& key) const {
  std::vector<Slice> slices;
  std::set<std::string> keys;
  for (const proto::TensorSliceProto& stored : entry(key).slices()) {
    Slice& slice = slices.emplace_back(Slice{decode(entry(key).shape())});
    for (const auto& extent : stored.extent()) {
      slice.starts.push_back(extent.start());
      slice.lengths.push_back(extent.has_length() ? extent.length() : Slice::kWholeAxis);
    }
    auto part = slice.fits() ? index.entries.find(slice.key(key)) : index.entries.end();
    if (part == index.entries.end() || part->second.dtype() != entry(key).dtype() ||
        decode(part->second.shape()) != slice.dims() || !keys.insert(part->first).second) {
      fail(Code::DataLoss, "{}.index is corrupt: a slice of {} is missing, repeated or misshapen", prefix, key);
    }
  }
  return slices;
}

Tensor CheckpointReader::read_stored(const std::string& key, const std::string& stored_key, bool keeps) {
  const proto::BundleEntryProto& stored = entry(stored_key);
  DType dtype = decode(stored.dtype());
  if (kHandle.has(dtype))
    fail(Code::Unimplemented, "{}: evenflow lacks stored {} tensors, such as {}", prefix, dtype, key);
  Dims dims = decode(stored.shape());
  int64_t bytes = stored.size();
  bool sized = dims.known() &&
               (dtype == DType::String ? dims.count() <= bytes
                                       : kPlain.has(dtype) && multiply_sizes(dims.count(), size_of(dtype)) == bytes);
  if (!sized || stored.shard_id() < 0 || stored.shard_id() >= index.shard_count) {
    fail(Code::DataLoss, "{}.index is corrupt: {} is {} of shape {} in {} bytes of shard {}", prefix, key, dtype, dims,
         bytes, stored.shard_id());
  }
  const File& file = shard(stored.shard_id());
  file.check_range(stored.offset(), bytes);
  Tensor tensor = keeps || dtype == DType::String ? Tensor::empty(dtype, dims)
                                                  : Tensor::empty(DType::UInt8, {std::min(bytes, kPieceBytes)});
  Crc32c checksum;
  if (dtype == DType::String) {
    checksum = decode_strings(tensor, {file.read(stored.offset(), bytes), file.path});
  } else {
    for (int64_t done = 0; done < bytes; done += kPieceBytes, check_interrupt()) {
      char* piece = tensor.mutable_data() + (keeps ? done : 0);
      int64_t piece_bytes = std::min(kPieceBytes, bytes - done);
      file.read(stored.offset() + done, piece_bytes, piece);
      checksum.add(piece, piece_bytes);
    }
    tensor.normalize_bools();
  }
  if (checksum.masked() != stored.crc32c()) {
    fail(Code::DataLoss, "{} is corrupt: the checksum of {} is wrong", file.path, key);
  }
  return tensor;
}

Tensor CheckpointReader::read(const std::string& key, const std::optional<Slice>& slice) {
  std::vector<Slice> held = slices_of(key);
  bool sliced = !held.empty();
  if (!sliced && !slice) return read_stored(key, key, true);
  Slice whole = Slice::all_of(decode(entry(key).shape())), wanted = slice.value_or(whole);
  if (wanted.whole != whole.whole) {
    invalid("{} has the shape {} in the checkpoint {}, not {}", key, whole.whole, prefix, wanted.whole);
  }
  if (!sliced) held.push_back(whole);
  int64_t covered = 0;
  for (const Slice& part : held) covered = add_sizes(covered, part.common(wanted).dims().count());
  if (covered != wanted.dims().count())
    invalid("the slices of {} in the checkpoint {} overlap or leave gaps", key, prefix);
  Tensor tensor = Tensor::zeros(decode(entry(key).dtype()), wanted.dims());
  for (const Slice& part : held) {
    Slice common = part.common(wanted);
    if (common.dims().count() == 0) continue;
    loops::copy_region(tensor, region_of(common, wanted), read_stored(key, sliced ? part.key(key) : key, true),
                       region_of(common, part));
  }
  return tensor;
}

void CheckpointReader::in_parallel(std::span<const TensorName> names, FunctionRef<void(int64_t)> task) const {
  constexpr double kCostOfARead = 2000;
  double cost = 0;
  for (const TensorName& name : names) cost += kCostOfARead + std::abs(static_cast<double>(entry(name.key).size()));
  before_long_work();
  if (names.empty()) return;
  share_work(std::ssize(names), std::max(cost, kWorthSharing), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) task(i);
  });
}

Tensors CheckpointReader::read_all(std::span<const TensorName> names) {
  Tensors tensors;
  tensors.resize(std::ssize(names));
  in_parallel(names, [&](int64_t i) { tensors[i] = read(names[i].key, names[i].slice); });
  return tensors;
}

void CheckpointReader::verify(std::span<const TensorName> names) {
  in_parallel(names, [&](int64_t i) {
    const std::string& key = names[i].key;
    if (!is_readable(entry(key).dtype())) return;
    if (entry(key).slices().empty()) read_stored(key, key, false);
    for (const Slice& part : slices_of(key)) read_stored(key, part.key(key), false);
  });
}

}  // namespace ef::io
