#pragma once

#include <optional>

#include "io/compression.h"
#include "io/file.h"

namespace ef::io {

// A file's bytes in order, decompressed and buffered.
class InputStream {
 public:
  InputStream(std::string_view name, Compression compression);

  // The buffered bytes from the position on: at least `bytes`, unless the file ends first. Valid until the next call.
  // Memory grows with the bytes that are there, so `bytes` may come from an untrusted file.
  std::string_view peek(int64_t bytes) {
    if (end_ - start_ < bytes) fill(bytes);
    return {buffer_.get() + start_, static_cast<size_t>(end_ - start_)};
  }
  // Passes over bytes that `peek` gave.
  void advance(int64_t bytes) { start_ += bytes; }

  // In decompressed bytes.
  int64_t position() const { return buffer_position_ + start_; }
  // A compressed file is read up to there, from its start if need be.
  void seek(int64_t target);
  // For when `peek` has come up short: raises DataLoss if compressed data was cut off.
  void check_complete() const;

  const File file;
  const Compression compression;

 private:
  void fill(int64_t bytes);
  int64_t inflate(char* to, int64_t room);
  void restart(int64_t at);

  std::unique_ptr<char[]> buffer_;
  int64_t capacity_ = 0, start_ = 0, end_ = 0, buffer_position_ = 0;

  std::optional<Inflater> inflater_;
  std::string compressed_;
  std::string_view unread_;  // of `compressed_`
  int64_t file_position_ = 0;
};

}  // namespace ef::io
