// ISA-L inflates at about three times zlib's speed. zlib deflates, since the options and the bytes must be
// TensorFlow's.
#include "io/compression.h"

#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "core/allocator.h"
#include "core/error.h"
#include "core/host.h"

namespace ef::io {
namespace {

constexpr int64_t kLargestPiece = 16 << 20;  // the libraries count in 32 bits, and Ctrl-C is noticed between pieces

uint8_t* bytes_at(const void* data) { return static_cast<uint8_t*>(const_cast<void*>(data)); }
uint8_t* bytes_at(std::string_view text) { return bytes_at(std::to_address(text.begin())); }

std::string_view printable(Compression compression) { return compression == Compression::Gzip ? "GZIP" : "ZLIB"; }

}  // namespace

Compression compression_named(std::string_view name) {
  if (name.empty()) return Compression::None;
  if (name == "ZLIB") return Compression::Zlib;
  if (name == "GZIP") return Compression::Gzip;
  invalid("Unsupported compression_type '{}': it must be '', 'ZLIB' or 'GZIP'", name);
}

Inflater::Inflater(Compression compression, std::string source)
    : compression_(compression), source_(std::move(source)), state_(new inflate_state) {}

Inflater::~Inflater() = default;

int64_t Inflater::inflate(std::string_view& input, char* to, int64_t room) {
  if (between_streams_) {
    if (input.empty()) return 0;
    if (std::exchange(started_, true) && compression_ == Compression::Zlib) {
      fail(Code::DataLoss, "{} goes on after the end of its ZLIB data", source_);
    }
    isal_inflate_init(state_.get());
    state_->crc_flag = compression_ == Compression::Gzip ? ISAL_GZIP : ISAL_ZLIB;
  }
  int64_t offered = std::min(std::ssize(input), kLargestPiece);
  room = std::min(room, kLargestPiece);
  state_->next_in = bytes_at(input);
  state_->avail_in = offered;
  state_->next_out = bytes_at(to);
  state_->avail_out = room;
  if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) {
    fail(Code::DataLoss, "{} is corrupt, or not compressed with {}", source_, printable(compression_));
  }
  between_streams_ = state_->block_state == ISAL_BLOCK_FINISH;
  input.remove_prefix(offered - state_->avail_in);
  return room - state_->avail_out;
}

void Inflater::check_complete() const {
  if (!between_streams_)
    fail(Code::DataLoss, "{} is truncated: its {} data does not end", source_, printable(compression_));
}

Deflater::Deflater(Compression compression, const DeflateOptions& options) : stream_(new z_stream{}) {
  constexpr int kGzipWrapper = 16;
  auto [level, window_bits, memory_level, strategy] = options;
  if (compression == Compression::Gzip && window_bits < kGzipWrapper) window_bits += kGzipWrapper;
  if (deflateInit2(stream_.get(), level, Z_DEFLATED, window_bits, memory_level, strategy) != Z_OK) {
    invalid("zlib refuses compression_level {}, window_bits {}, mem_level {} and compression_strategy {}", level,
            options.window_bits, memory_level, strategy);
  }
}

Deflater::~Deflater() { deflateEnd(stream_.get()); }

void Deflater::deflate(std::string_view input, Flush flush, FunctionRef<void(std::string_view)> output) {
  char buffer[16 << 10];
  do {
    stream_->next_in = bytes_at(input);
    stream_->avail_in = std::min(std::ssize(input), kLargestPiece);
    input.remove_prefix(stream_->avail_in);
    do {
      stream_->next_out = bytes_at(buffer);
      stream_->avail_out = sizeof buffer;
      ::deflate(stream_.get(), input.empty() ? flush : kNone);
      output({buffer, sizeof buffer - stream_->avail_out});
    } while (stream_->avail_out == 0);
  } while (!input.empty());
}

std::string decompress(std::string_view input, Compression compression) {
  if (compression == Compression::None) return std::string(input);
  Inflater inflater(compression, "the input");
  std::string output(2 * input.size() + 64, '\0');
  for (int64_t size = 0;; check_interrupt()) {
    int64_t written = inflater.inflate(input, output.data() + size, std::ssize(output) - size);
    size += written;
    if (written == 0 && input.empty()) {
      inflater.check_complete();
      output.resize(size);
      return output;
    }
    if (size == std::ssize(output)) {
      check_room(size, 3);
      output.resize(2 * size);
    }
  }
}

}  // namespace ef::io
