#pragma once

#include <memory>
#include <string>

#include "core/function_ref.h"

struct inflate_state;
struct z_stream_s;

namespace ef::io {

enum class Compression { None, Zlib, Gzip };

// From "", "ZLIB" or "GZIP". Raises InvalidArgument for any other name.
Compression compression_named(std::string_view name);

// Decompresses a stream piece by piece. Several GZIP streams in a row count as one, as they do for gunzip.
class Inflater {
 public:
  // Corrupt input raises DataLoss, naming `source`.
  Inflater(Compression compression, std::string source);
  ~Inflater();

  // Consumes from the front of `input`, and gives the number of bytes written: 0 with no input left means no more.
  // A header must not be cut in two: see `between_streams`.
  int64_t inflate(std::string_view& input, char* to, int64_t room);
  bool between_streams() const { return between_streams_; }
  // For when the input has ended: raises DataLoss if the stream has not.
  void check_complete() const;

 private:
  Compression compression_;
  std::string source_;
  std::unique_ptr<inflate_state> state_;
  bool started_ = false, between_streams_ = true;
};

// Each has its meaning in zlib's manual.
struct DeflateOptions {
  int level = -1, window_bits = 15, memory_level = 9, strategy = 0;
};

class Deflater {
 public:
  enum Flush { kNone = 0, kSync = 2, kFinish = 4 };

  Deflater(Compression compression, const DeflateOptions& options);
  ~Deflater();

  void deflate(std::string_view input, Flush flush, FunctionRef<void(std::string_view)> output);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

std::string decompress(std::string_view input, Compression compression);

}  // namespace ef::io
