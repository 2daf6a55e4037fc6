#include "io/paths.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/error.h"
#include "core/host.h"

namespace ef::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWildcards = "*?[\\";

Code code_of(int number) {
  // clang-format off
  switch (number) {
    case ENOENT: case ENXIO: case ENODEV: return Code::NotFound;
    case EEXIST: return Code::AlreadyExists;
    case EACCES: case EPERM: case EROFS: return Code::PermissionDenied;
    case EINVAL: case ENAMETOOLONG: case ESPIPE: return Code::InvalidArgument;
    case ENOSPC: case EDQUOT: case EFBIG: case EMFILE: case ENFILE: case ENOMEM: return Code::ResourceExhausted;
    case EISDIR: case ENOTDIR: case ENOTEMPTY: case EBUSY: case EBADF: case EPIPE: return Code::FailedPrecondition;
    case EXDEV: case ENOTSUP: return Code::Unimplemented;
    default: return Code::Unknown;
  }
  // clang-format on
}

// The "gs" of "gs://bucket", or nothing.
std::string_view scheme_of(std::string_view name) {
  std::string_view scheme = name.substr(0, name.find("://"));
  bool word = std::ranges::all_of(scheme, [](unsigned char c) { return std::isalnum(c) || c == '.'; });
  return word && scheme.size() < name.size() ? scheme : "";
}

void add_matches(const fs::path& folder, const fs::path& pattern, std::vector<fs::path>& matches) {
  std::error_code error;
  if (pattern.native().find_first_of(kWildcards) == std::string::npos) {
    if (fs::exists(folder / pattern, error)) matches.push_back(folder / pattern);
    return;
  }
  check_interrupt();
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (fnmatch(pattern.c_str(), entry->path().filename().c_str(), 0) == 0) matches.push_back(entry->path());
  }
  // What is absent, forbidden or no folder merely has no matches.
  int number = error.value();
  if (error && number != ENOENT && number != EACCES && number != ENOTDIR && number != ELOOP) {
    fail_on(folder.native(), number);
  }
}

}  // namespace

void fail_on(std::string_view path, int number) {
  fail(code_of(number), "{}; {}", path, std::generic_category().message(number));
}

std::string local_path(std::string_view name) {
  if (size_t nul = name.find('\0'); nul != name.npos) invalid("the file name '{}...' holds a NUL", name.substr(0, nul));
  std::string_view scheme = scheme_of(name);
  if (scheme.empty()) return std::string(name);
  if (scheme == "file") return std::string(name.substr(scheme.size() + 3));
  fail(Code::Unimplemented, "File system scheme '{}' not implemented (file: '{}'): evenflow has only local files",
       scheme, name);
}

std::string folder_of(std::string_view path) {
  size_t slash = path.rfind('/');
  return slash == path.npos ? "." : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

void make_folders(std::string_view folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(local_path(folder), error);
  if (error) fail_on(folder, error.value());
}

void sync_folder(const std::string& folder) {
  int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) fail_on(folder, errno);
  int failure = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (failure != 0 && failure != EINVAL) fail_on(folder, failure);  // some file systems have nothing to sync
}

std::vector<std::string> matching_paths(std::string_view pattern) {
  std::string path = local_path(pattern);
  std::string_view scheme = pattern.substr(0, pattern.size() - path.size());
  size_t wildcard = path.find_first_of(kWildcards);
  if (wildcard == path.npos)
    return access(path.c_str(), F_OK) == 0 ? std::vector{std::string(pattern)} : std::vector<std::string>();
  // As in TensorFlow, the folder is spelled as it was given, and the working one is "./".
  size_t rest = path.rfind('/', wildcard) + 1;
  std::vector<fs::path> matches{rest > 0 ? path.substr(0, rest) : "./"};
  for (const fs::path& part : fs::path(path.substr(rest))) {
    if (part.empty()) continue;
    std::vector<fs::path> deeper;
    for (const fs::path& folder : matches) add_matches(folder, part, deeper);
    matches = std::move(deeper);
  }
  std::vector<std::string> names;
  names.reserve(matches.size());
  for (const fs::path& match : matches) names.push_back(std::string(scheme) + match.native());
  std::ranges::sort(names);
  return names;
}

}  // namespace ef::io
