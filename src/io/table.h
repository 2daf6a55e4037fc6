#pragma once

#include <map>
#include <string>

namespace ef::io {

// Reads the whole of a sorted string table, the LevelDB format that indexes a checkpoint, checking every block.
std::map<std::string, std::string> read_table(const std::string& path);

}  // namespace ef::io
