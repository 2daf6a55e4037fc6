#pragma once

#include <cstdint>
#include <string>

namespace ef::io {

// A regular file, open for reading. Errors name it.
class File {
 public:
  explicit File(std::string path);
  File(const File&) = delete;
  ~File();

  // Raises DataLoss if the file is too short.
  void check_range(int64_t offset, int64_t bytes) const;
  void read(int64_t offset, int64_t bytes, void* to) const;
  std::string read(int64_t offset, int64_t bytes) const;

  const std::string path;
  int64_t size = 0;

 private:
  int descriptor_;
};

}  // namespace ef::io
