// Files of records: TFRecords, lines, and records of one length. None of these classes locks.
#pragma once

#include "io/stream.h"

namespace ef::io {

class RecordReader {
 public:
  RecordReader(std::string_view name, Compression compression) : stream_(name, compression) {}
  virtual ~RecordReader() = default;

  // Nothing at the end of the file. The bytes are valid until the next call. A failure leaves the position as it was.
  virtual std::optional<std::string_view> next() = 0;

  // A new reader of the same file goes on from a `position` after `seek`.
  int64_t position() const { return stream_.position(); }
  void seek(int64_t position) { stream_.seek(position); }

 protected:
  InputStream stream_;
};

// Raises DataLoss for a record that is cut short or fails a checksum.
class TFRecordReader final : public RecordReader {
 public:
  using RecordReader::RecordReader;
  std::optional<std::string_view> next() override;
};

// As in TensorFlow, only "\n" ends a line, and every "\r" is dropped.
class LineReader final : public RecordReader {
 public:
  using RecordReader::RecordReader;
  std::optional<std::string_view> next() override;

 private:
  std::string without_returns_;
};

struct FixedLayout {
  int64_t header_bytes = 0, record_bytes = 1, footer_bytes = 0;
};

// Raises InvalidArgument unless whole records fill the file: at once, or if it is compressed, at its end.
class FixedLengthReader final : public RecordReader {
 public:
  FixedLengthReader(std::string_view name, Compression compression, FixedLayout layout);
  std::optional<std::string_view> next() override;

 private:
  void check_size(int64_t file_bytes) const;

  FixedLayout layout_;
};

class TFRecordWriter {
 public:
  explicit TFRecordWriter(std::string_view name, Compression compression = Compression::None,
                          const DeflateOptions& options = {}, Opening opening = Opening::Truncate);

  void write(std::string_view record);
  void flush();
  // Compressed data is complete only after this.
  void close();

 private:
  void put(std::string_view bytes, Deflater::Flush flush = Deflater::kNone);

  std::unique_ptr<Deflater> deflater_;  // made first, so that bad options leave the file alone
  FileWriter file_;
};

}  // namespace ef::io
