#pragma once

#include <map>

#include "core/tensor.h"
#include "io/file.h"

namespace ef::io {

// A checkpoint in TensorFlow's format: PREFIX.index, and the PREFIX.data-* shards that it points into.
class CheckpointReader {
 public:
  explicit CheckpointReader(std::string prefix);

  bool contains(const std::string& key) const { return !key.empty() && entries_.contains(key); }
  // Checks the tensor's size and checksum.
  Tensor read(const std::string& key);

 private:
  std::string prefix_, index_path_;
  std::map<std::string, std::string> entries_;
  int shard_count_;
  std::map<int, File> shards_;
};

}  // namespace ef::io
