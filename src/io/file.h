// Reading and writing local files. Every name passes through `local_path`, and every error names the file.
#pragma once

#include <cstdint>
#include <string>

#include "io/paths.h"

namespace ef::io {

// A regular file, open for reading.
class File {
 public:
  explicit File(std::string_view name);
  File(const File&) = delete;
  ~File();

  // Raises DataLoss if the file is too short.
  void check_range(int64_t offset, int64_t bytes) const;
  void read(int64_t offset, int64_t bytes, void* to) const;
  std::string read(int64_t offset, int64_t bytes) const;
  // Gives the number of bytes read, which is fewer only at the end. It sees what has been appended since opening.
  int64_t read_some(int64_t offset, int64_t bytes, void* to) const;

  const std::string path;
  int64_t size = 0;

 private:
  int descriptor_;
};

enum class Opening { Truncate, Append, Create };  // Create refuses a file that exists

// Writes through a buffer. A full disk is ResourceExhausted, and after any failure every call fails.
class FileWriter {
 public:
  explicit FileWriter(std::string_view name, Opening opening = Opening::Truncate)
      : FileWriter(local_path(name), local_path(name), opening) {}
  FileWriter(const FileWriter&) = delete;
  // Writes what is buffered, but only `close` can report a failure.
  ~FileWriter();

  void write(std::string_view bytes);
  void write(const void* data, int64_t bytes) { write({static_cast<const char*>(data), static_cast<size_t>(bytes)}); }
  void copy_permissions(const std::string& model) const;  // if there is such a file
  void flush();                                           // to the operating system
  void sync();                                            // to the disk
  void close();
  bool is_open() const { return descriptor_ >= 0; }
  int64_t size() const { return size_; }

  const std::string path;

 protected:
  FileWriter(std::string name, const std::string& opened, Opening opening);

 private:
  void check_usable();
  void transfer(std::string_view bytes);
  // What a parent had buffered when it forked is the parent's to write.
  void drop_inherited();

  int descriptor_, failure_ = 0;
  uint32_t generation_;
  int64_t size_ = 0;
  std::string buffer_;
};

// Written under a temporary name, which is removed if it is abandoned. Until then, any file at `path` stays as it was.
class AtomicFile : public FileWriter {
 public:
  explicit AtomicFile(std::string_view name);
  ~AtomicFile();

  // Puts the contents on the disk. To replace several files, prepare them all first: a full disk then changes none.
  void prepare();
  // Gives the file its name at one stroke. That is safe from the death of the process, but not from a power cut.
  void replace();
  // Prepares, replaces, and syncs the folder.
  void commit();

 private:
  AtomicFile(std::string name, std::string temporary);

  std::string temporary_;
  uint32_t creator_;
};

std::string read_file(std::string_view path);
// These two are atomic, but not synced. A link or a device is written through, in place.
void write_file(std::string_view path, std::string_view contents);
void copy_file(std::string_view from, std::string_view to);
// Atomic and synced.
void replace_file(std::string_view path, std::string_view contents);

}  // namespace ef::io
