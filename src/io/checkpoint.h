// Checkpoints in TensorFlow's format: PREFIX.index, and the PREFIX.data-* shards that it points into.
#pragma once

#include <map>

#include "core/error.h"
#include "core/mutex.h"
#include "evenflow/checkpoint.pb.h"
#include "io/file.h"
#include "io/protos.h"
#include "io/slice.h"

namespace ef::io {

std::string shard_path(std::string_view prefix, int shard, int shard_count);

struct CheckpointIndex {
  static CheckpointIndex read(const std::string& prefix);
  std::string encode() const;

  int shard_count = 1;
  std::map<std::string, proto::BundleEntryProto> entries;
};

// A tensor, or a part of one.
struct TensorName {
  std::string key;
  std::optional<Slice> slice;
};

// Checks the size and checksum of all that it reads. A shard stays open once used, so it may be replaced or removed.
class CheckpointReader {
 public:
  explicit CheckpointReader(std::string prefix)
      : prefix(std::move(prefix)), index(CheckpointIndex::read(this->prefix)) {}

  bool contains(const std::string& key) const { return index.entries.contains(key); }
  Tensor read(const std::string& key, const std::optional<Slice>& slice = {});
  // On several threads.
  Tensors read_all(std::span<const TensorName> names);
  // Checks tensors without keeping them. It passes over those of dtypes that `read` refuses.
  void verify(std::span<const TensorName> names);

  const std::string prefix;
  const CheckpointIndex index;

 private:
  const proto::BundleEntryProto& entry(const std::string& key) const;
  std::vector<Slice> slices_of(const std::string& key) const;
  Tensor read_stored(const std::string& key, const std::string& stored_key, bool keeps);
  const File& shard(int number);
  void in_parallel(std::span<const TensorName> names, FunctionRef<void(int64_t)> task) const;

  Mutex mutex_;
  std::map<int, File> shards_;
};

// These two are atomic and synced: whenever one fails or is killed, the prefix has the old checkpoint or the new.
void write_checkpoint(const std::string& prefix, std::span<const TensorName> names,
                      std::span<const Tensor* const> values);
// Moves the checkpoints at `sources` into one.
void merge_checkpoints(std::span<const std::string> sources, const std::string& prefix);

}  // namespace ef::io
