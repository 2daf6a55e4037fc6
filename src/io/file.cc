#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "core/allocator.h"
#include "core/error.h"
#include "core/function_ref.h"
#include "core/mutex.h"

namespace ef::io {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
constexpr int64_t kLargestTransfer = 64 << 20;  // Ctrl-C is noticed between transfers

int open_flags(Opening opening) {
  return opening == Opening::Append ? O_APPEND : opening == Opening::Create ? O_EXCL : O_TRUNC;
}

std::string temporary_beside(const std::string& path) {
  std::random_device random;
  return format("{}/.evenflow-{:08x}{:08x}.tmp", folder_of(path), random(), random());
}

void overwrite(std::string_view name, FunctionRef<void(FileWriter&)> fill) {
  std::string path = local_path(name);
  struct stat present{};
  // A new file would not be the same link or device, and would need other permissions than writing to this one does.
  auto replaceable = [&] {
    bool alone = S_ISREG(present.st_mode) && present.st_nlink == 1;
    return alone && access(path.c_str(), W_OK) == 0 && access(folder_of(path).c_str(), W_OK) == 0;
  };
  if (lstat(path.c_str(), &present) == 0 && !replaceable()) {
    FileWriter file(path);
    fill(file);
    return file.close();
  }
  AtomicFile file(path);
  fill(file);
  file.replace();
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
File::File(std::string_view name)
    : path(local_path(name)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_on(path, errno);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail(Code::FailedPrecondition, "{}: not a regular file", path);
  }
  size = status.st_size;
}

File::~File() { close(descriptor_); }

void File::check_range(int64_t offset, int64_t bytes) const {
  if (offset >= 0 && bytes >= 0 && offset <= size && bytes <= size - offset) return;
  fail(Code::DataLoss, "{} is truncated or corrupt: it has {} bytes, but {} are needed at offset {}", path, size, bytes,
       offset);
}

int64_t File::read_some(int64_t offset, int64_t bytes, void* to) const {
  int64_t done = 0;
  while (done < bytes) {
    if (done >= kLargestTransfer) check_interrupt();
    int64_t wanted = std::min(bytes - done, kLargestTransfer);
    int64_t got = pread(descriptor_, static_cast<char*>(to) + done, wanted, offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_on(path, errno);
    done += std::max<int64_t>(got, 0);
  }
  return done;
}

void File::read(int64_t offset, int64_t bytes, void* to) const {
  check_range(offset, bytes);
  if (read_some(offset, bytes, to) < bytes) fail(Code::DataLoss, "{} shrank while it was being read", path);
}

std::string File::read(int64_t offset, int64_t bytes) const {
  check_range(offset, bytes);
  check_room(bytes, 1);
  std::string text(bytes, '\0');
  read(offset, bytes, text.data());
  return text;
}

// Without O_NONBLOCK, opening a pipe would wait for a reader.
FileWriter::FileWriter(std::string name, const std::string& opened, Opening opening)
    : path(std::move(name)),
      descriptor_(open(opened.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | open_flags(opening), 0666)),
      generation_(process_generation()) {
  if (descriptor_ < 0) fail_on(path, errno);
  fcntl(descriptor_, F_SETFL, open_flags(opening) & O_APPEND);
  if (opening == Opening::Append) size_ = std::max<int64_t>(lseek(descriptor_, 0, SEEK_END), 0);
}

FileWriter::~FileWriter() {
  if (descriptor_ < 0) return;
  drop_inherited();
  transfer(buffer_);
  ::close(descriptor_);
}

void FileWriter::drop_inherited() {
  if (std::exchange(generation_, process_generation()) != process_generation()) buffer_.clear();
}

void FileWriter::transfer(std::string_view bytes) {
  while (!bytes.empty() && failure_ == 0) {
    int64_t sent = ::write(descriptor_, bytes.data(), bytes.size());
    if (sent < 0 && errno != EINTR) failure_ = errno;
    bytes.remove_prefix(std::max<int64_t>(sent, 0));
  }
}

void FileWriter::check_usable() {
  if (failure_ != 0) fail_on(path, failure_);
  if (descriptor_ < 0) fail(Code::FailedPrecondition, "{} has been closed", path);
  drop_inherited();
}

void FileWriter::write(std::string_view bytes) {
  check_usable();
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() < kBufferBytes) {
    buffer_ += bytes;
  } else {
    transfer(bytes);
    check_usable();
  }
  size_ += std::ssize(bytes);
}

void FileWriter::copy_permissions(const std::string& model) const {
  struct stat theirs{}, ours{};
  if (stat(model.c_str(), &theirs) != 0 || fstat(descriptor_, &ours) != 0 || !S_ISREG(ours.st_mode)) return;
  fchmod(descriptor_, theirs.st_mode & 0777);
}

void FileWriter::flush() {
  check_usable();
  transfer(buffer_);
  buffer_.clear();
  check_usable();
}

void FileWriter::sync() {
  flush();
  if (fsync(descriptor_) != 0) failure_ = errno;
  check_usable();
}

void FileWriter::close() {
  if (descriptor_ < 0 && failure_ == 0) return;
  flush();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_on(path, failure_ = errno);
}

AtomicFile::AtomicFile(std::string_view name) : AtomicFile(local_path(name), temporary_beside(local_path(name))) {}

AtomicFile::AtomicFile(std::string name, std::string temporary)
    : FileWriter(std::move(name), temporary, Opening::Create),
      temporary_(std::move(temporary)),
      creator_(process_generation()) {
  copy_permissions(path);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty() && creator_ == process_generation()) unlink(temporary_.c_str());
}

void AtomicFile::prepare() {
  if (is_open()) sync();
  close();
}

void AtomicFile::replace() {
  close();
  if (std::rename(temporary_.c_str(), path.c_str()) != 0) fail_on(path, errno);
  temporary_.clear();
}

void AtomicFile::commit() {
  prepare();
  replace();
  sync_folder(folder_of(path));
}

std::string read_file(std::string_view path) {
  File file(path);
  std::string contents = file.read(0, file.size);
  // The files of /proc and /sys do not know their size.
  char rest[4096];
  while (int64_t got = file.read_some(std::ssize(contents), sizeof rest, rest)) {
    check_room(std::ssize(contents), 2);
    contents.append(rest, got);
  }
  return contents;
}

void write_file(std::string_view path, std::string_view contents) {
  overwrite(path, [&](FileWriter& file) { file.write(contents); });
}

void copy_file(std::string_view from, std::string_view to) {
  File source(from);
  std::error_code absent;
  if (std::filesystem::equivalent(source.path, local_path(to), absent)) return;
  overwrite(to, [&](FileWriter& file) {
    std::string piece(kBufferBytes, '\0');
    while (int64_t got = source.read_some(file.size(), std::ssize(piece), piece.data())) {
      check_interrupt();
      file.write(piece.data(), got);
    }
    file.copy_permissions(source.path);
  });
}

void replace_file(std::string_view path, std::string_view contents) {
  AtomicFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace ef::io
