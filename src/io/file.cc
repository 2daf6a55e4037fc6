#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "core/allocator.h"
#include "core/error.h"

namespace ef::io {
namespace {

[[noreturn]] void fail_on(const std::string& path, int number) {
  Code code = number == ENOENT || number == ENOTDIR ? Code::NotFound
              : number == EACCES                    ? Code::PermissionDenied
                                                    : Code::FailedPrecondition;
  fail(code, "{}: {}", path, std::generic_category().message(number));
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
File::File(std::string name)
    : path(std::move(name)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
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

void File::read(int64_t offset, int64_t bytes, void* to) const {
  check_range(offset, bytes);
  for (int64_t done = 0; done < bytes;) {
    int64_t got = pread(descriptor_, static_cast<char*>(to) + done, bytes - done, offset + done);
    if (got == 0) fail(Code::DataLoss, "{} shrank while it was being read", path);
    if (got < 0 && errno != EINTR) fail_on(path, errno);
    done += std::max<int64_t>(got, 0);
  }
}

std::string File::read(int64_t offset, int64_t bytes) const {
  check_range(offset, bytes);
  check_room(bytes, 1);
  std::string text(bytes, '\0');
  read(offset, bytes, text.data());
  return text;
}

}  // namespace ef::io
