// The names of local files, and their folders.
#pragma once

#include <string>
#include <vector>

namespace ef::io {

// Raises the error that TensorFlow has for an errno, naming the file.
[[noreturn]] void fail_on(std::string_view path, int number);

// `name` without any "file://". Raises for a remote scheme, such as "gs://", and for a NUL, which would cut it short.
std::string local_path(std::string_view name);
// "." for a bare name.
std::string folder_of(std::string_view path);

// Makes a folder and its parents, unless they exist.
void make_folders(std::string_view folder);
// Puts the folder's entries on the disk, so that a new name survives a power cut.
void sync_folder(const std::string& folder);

// The paths that match, sorted. `*`, `?` and `[...]` match within one name, hidden ones included.
std::vector<std::string> matching_paths(std::string_view pattern);

}  // namespace ef::io
