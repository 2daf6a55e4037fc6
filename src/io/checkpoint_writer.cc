// Writing checkpoints. One is several files, and is replaced by a single rename: that of its index.
#include <filesystem>
#include <mutex>

#include "io/bytes.h"
#include "io/checkpoint.h"
#include "io/table.h"

namespace ef::io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kPieceBytes = 4 << 20;

// What is left behind is only wasted space.
void discard(const std::string& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

// Shards are named by their count, which the index gives. So new shards are put beside the old ones under a count that
// differs from theirs, and at every moment the index names files that match it.
class Replacement {
 public:
  Replacement(const std::string& prefix, int shards) : prefix_(local_path(prefix)), shards_(shards) {
    make_folders(folder_of(prefix_));
    try {
      old_count_ = CheckpointIndex::read(prefix_).shard_count;
    } catch (const Error& error) {
      if (error.code != Code::NotFound && error.code != Code::DataLoss) throw;  // else there is nothing good to keep
    }
    count_ = shards + (shards == old_count_);
  }
  ~Replacement() {
    if (!committed_) discard_shards(count_);
  }

  std::string path(int shard) const { return shard_path(prefix_, shard, count_); }

  // `place_shards` gives each its `path`, once nothing more needs room on the disk.
  void commit(CheckpointIndex& index, FunctionRef<void()> place_shards) {
    write_index(index, count_, place_shards);
    discard_shards(old_count_);
    if (count_ != shards_) take_usual_names(index);
  }

 private:
  void write_index(CheckpointIndex& index, int count, FunctionRef<void()> place_shards) {
    index.shard_count = count;
    AtomicFile file(prefix_ + ".index");
    file.write(index.encode());
    file.prepare();
    place_shards();
    sync_folder(folder_of(prefix_));
    file.replace();
    committed_ = true;
    sync_folder(folder_of(prefix_));
  }

  void take_usual_names(CheckpointIndex& index) try {
    write_index(index, shards_, [&] {
      for (int shard = 0; shard < shards_; ++shard)
        fs::create_hard_link(path(shard), shard_path(prefix_, shard, shards_));
    });
    discard_shards(count_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the checkpoint is whole under either name
  }

  void discard_shards(int count) const {
    std::error_code ignored;
    for (int shard = 0; shard < count && fs::remove(shard_path(prefix_, shard, count), ignored);) ++shard;
  }

  static inline constinit Mutex one_at_a_time_;
  std::lock_guard<Mutex> lock_{one_at_a_time_};
  std::string prefix_;
  int shards_, old_count_ = 0, count_;
  bool committed_ = false;
};

uint32_t write_elements(FileWriter& file, const Tensor& tensor) {
  Crc32c checksum;
  auto write = [&](const char* data, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += kPieceBytes, check_interrupt()) {
      int64_t piece = std::min(kPieceBytes, bytes - done);
      checksum.add(data + done, piece);
      file.write(data + done, piece);
    }
  };
  if (tensor.dtype() != DType::String) {
    write(tensor.data(), tensor.bytes());
    return checksum.masked();
  }
  std::span strings(tensor.data<std::string>(), tensor.size());
  std::string lengths, lengths_checksum;
  for (const std::string& text : strings) {
    uint64_t length = text.size();
    append_varint(lengths, length);
    checksum.add(&length, length > UINT32_MAX ? 8 : 4);
  }
  file.write(lengths);
  append_fixed32(lengths_checksum, checksum.masked());
  write(lengths_checksum.data(), 4);
  for (const std::string& text : strings) write(text.data(), std::ssize(text));
  return checksum.masked();
}

proto::BundleEntryProto describe(DType dtype, const Dims& dims) {
  proto::BundleEntryProto entry;
  entry.set_dtype(encode(dtype));
  *entry.mutable_shape() = encode(dims);
  return entry;
}

// Only the entries of a sliced tensor may share a key, and they are joined.
proto::BundleEntryProto& add(CheckpointIndex& index, const std::string& key, const proto::BundleEntryProto& entry) {
  auto [place, is_new] = index.entries.try_emplace(key, entry);
  proto::BundleEntryProto& held = place->second;
  if (is_new) return held;
  if (held.slices().empty() || entry.slices().empty() || held.dtype() != entry.dtype() ||
      decode(held.shape()) != decode(entry.shape())) {
    invalid("a checkpoint cannot hold two tensors, or two equal slices, named '{}'", key);
  }
  held.mutable_slices()->MergeFrom(entry.slices());
  return held;
}

proto::BundleEntryProto& add_tensor(CheckpointIndex& index, const TensorName& name, const Tensor& value) {
  const auto& [key, slice] = name;
  if (key.empty() || key[0] == '\0') invalid("a tensor's name in a checkpoint cannot be empty, or start with NUL");
  if (kHandle.has(value.dtype()))
    fail(Code::Unimplemented, "evenflow lacks saving {} tensors, such as {}", value.dtype(), key);
  if (slice && slice->dims() != value.dims())
    invalid("{} has shape {}, but its slice has shape {}", key, value.dims(), slice->dims());
  if (!slice || slice->dims() == slice->whole) return add(index, key, describe(value.dtype(), value.dims()));
  proto::BundleEntryProto whole = describe(value.dtype(), slice->whole);
  proto::TensorSliceProto& part = *whole.add_slices();
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    auto& extent = *part.add_extent();
    extent.set_start(slice->starts[axis]);
    if (slice->lengths[axis] != Slice::kWholeAxis) extent.set_length(slice->lengths[axis]);
  }
  add(index, key, whole);
  return add(index, slice->key(key), describe(value.dtype(), value.dims()));
}

}  // namespace

std::string CheckpointIndex::encode() const {
  proto::BundleHeaderProto header;
  header.set_num_shards(shard_count);
  header.mutable_version()->set_producer(1);
  Table table{{"", serialize(header)}};
  for (const auto& [key, entry] : entries) table.emplace_hint(table.end(), key, serialize(entry));
  return encode_table(table);
}

void write_checkpoint(const std::string& prefix, std::span<const TensorName> names,
                      std::span<const Tensor* const> values) {
  CheckpointIndex index;
  std::vector<proto::BundleEntryProto*> entries(names.size());
  for (size_t i = 0; i < names.size(); ++i) entries[i] = &add_tensor(index, names[i], *values[i]);
  before_long_work();
  Replacement replacement(prefix, 1);
  AtomicFile data(replacement.path(0));
  for (size_t i = 0; i < names.size(); ++i) {
    entries[i]->set_offset(data.size());
    entries[i]->set_crc32c(write_elements(data, *values[i]));
    entries[i]->set_size(data.size() - entries[i]->offset());
  }
  data.prepare();
  replacement.commit(index, [&] { data.replace(); });
}

void merge_checkpoints(std::span<const std::string> sources, const std::string& prefix) {
  before_long_work();
  CheckpointIndex merged;
  std::vector<std::string> shards;
  for (const std::string& source : sources) {
    if (source == prefix) invalid("the checkpoint {} cannot be merged into itself", prefix);
    CheckpointIndex index = CheckpointIndex::read(source);
    std::map<int, int> renumbered;
    for (auto& [key, entry] : index.entries) {
      if (entry.slices().empty()) {
        auto [shard, is_new] = renumbered.try_emplace(entry.shard_id(), shards.size());
        if (is_new) shards.push_back(File(shard_path(source, entry.shard_id(), index.shard_count)).path);
        entry.set_shard_id(shard->second);
      }
      add(merged, key, entry);
    }
  }
  Replacement replacement(prefix, std::max<int>(static_cast<int>(shards.size()), 1));
  replacement.commit(merged, [&] {
    for (int shard = 0; shard < std::ssize(shards); ++shard) {
      if (std::rename(shards[shard].c_str(), replacement.path(shard).c_str()) != 0) fail_on(shards[shard], errno);
    }
  });
  for (const std::string& source : sources) discard(local_path(source) + ".index");
}

}  // namespace ef::io
