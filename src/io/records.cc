#include "io/records.h"

#include <algorithm>
#include <cstring>

#include "core/dims.h"
#include "core/error.h"
#include "io/bytes.h"

namespace ef::io {
namespace {

// A TFRecord is this, the bytes, and their checksum.
struct [[gnu::packed]] RecordHeader {
  uint64_t length;
  uint32_t length_checksum;
};
constexpr int64_t kHeaderBytes = sizeof(RecordHeader), kChecksumBytes = 4;

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

uint32_t checksum(std::string_view bytes) { return Crc32c().add(bytes.data(), std::ssize(bytes)).masked(); }

}  // namespace

// Compressed data may stop between records, as it does when its writer has been flushed but not closed.
std::optional<std::string_view> TFRecordReader::next() {
  auto damaged = [&](std::string_view how, std::string_view hint = "") {
    fail(Code::DataLoss, "{} record at {} in {}{}", how, position(), stream_.file.path, hint);
  };
  std::string_view bytes = stream_.peek(kHeaderBytes);
  if (bytes.empty()) return {};
  if (std::ssize(bytes) < kHeaderBytes) damaged("truncated");
  RecordHeader header{};
  std::memcpy(&header, bytes.data(), kHeaderBytes);
  if (checksum(bytes.substr(0, sizeof header.length)) != header.length_checksum || header.length > INT64_MAX / 2) {
    damaged("corrupted", position() > 0                  ? ""
                         : bytes.starts_with("\x1f\x8b") ? ", which needs compression_type='GZIP'"
                                                         : " (is it a TFRecord file, with this compression_type?)");
  }
  int64_t total = kHeaderBytes + static_cast<int64_t>(header.length) + kChecksumBytes;
  bytes = stream_.peek(total);
  if (std::ssize(bytes) < total) damaged("truncated");
  std::string_view record = bytes.substr(kHeaderBytes, header.length);
  if (bytes.substr(total - kChecksumBytes, kChecksumBytes) != bytes_of(checksum(record))) damaged("corrupted");
  stream_.advance(total);
  return record;
}

std::optional<std::string_view> LineReader::next() {
  std::string_view bytes;
  size_t end = bytes.npos;
  for (size_t searched = 0; end == bytes.npos; searched = bytes.size()) {
    bytes = stream_.peek(static_cast<int64_t>(searched) + 1);
    if (bytes.size() == searched) break;
    end = bytes.find('\n', searched);
  }
  bool last = end == bytes.npos;
  if (last) stream_.check_complete();
  std::string_view line = bytes.substr(0, end);
  stream_.advance(std::ssize(line) + !last);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find('\r') != line.npos) {
    without_returns_ = line;
    std::erase(without_returns_, '\r');
    line = without_returns_;
  }
  if (last && line.empty()) return {};
  return line;
}

FixedLengthReader::FixedLengthReader(std::string_view name, Compression compression, FixedLayout layout)
    : RecordReader(name, compression), layout_(layout) {
  auto [header, record, footer] = layout;
  if (header < 0 || record <= 0 || footer < 0) {
    invalid("header_bytes {} and footer_bytes {} must be >= 0, and record_bytes {} must be > 0", header, footer,
            record);
  }
  add_sizes(header, add_sizes(record, footer));
  if (compression == Compression::None) check_size(stream_.file.size);
  seek(header);
}

void FixedLengthReader::check_size(int64_t file_bytes) const {
  auto [header, record, footer] = layout_;
  int64_t body = file_bytes - header - footer;
  if (body >= 0 && body % record == 0) return;
  invalid(
      "{} has {} bytes. Without its header ({}) and footer ({}), that is not an exact multiple of the record length "
      "({})",
      stream_.file.path, file_bytes, header, footer, record);
}

std::optional<std::string_view> FixedLengthReader::next() {
  int64_t needed = layout_.record_bytes + layout_.footer_bytes;
  std::string_view bytes = stream_.peek(needed);
  if (std::ssize(bytes) < needed) {
    stream_.check_complete();
    check_size(position() + std::ssize(bytes));
    return {};
  }
  stream_.advance(layout_.record_bytes);
  return bytes.substr(0, layout_.record_bytes);
}

TFRecordWriter::TFRecordWriter(std::string_view name, Compression compression, const DeflateOptions& options,
                               Opening opening)
    : deflater_(compression == Compression::None ? nullptr : new Deflater(compression, options)),
      file_(name, opening) {}

void TFRecordWriter::put(std::string_view bytes, Deflater::Flush flush) {
  if (!deflater_) return file_.write(bytes);
  deflater_->deflate(bytes, flush, [&](std::string_view compressed) { file_.write(compressed); });
}

void TFRecordWriter::write(std::string_view record) {
  uint64_t length = record.size();
  put(bytes_of(RecordHeader{length, checksum(bytes_of(length))}));
  put(record);
  put(bytes_of(checksum(record)));
}

void TFRecordWriter::flush() {
  put({}, Deflater::kSync);
  file_.flush();
}

void TFRecordWriter::close() {
  if (file_.is_open()) put({}, Deflater::kFinish);
  file_.close();
}

}  // namespace ef::io
