// Sorted string tables, the LevelDB format that indexes a checkpoint.
#pragma once

#include <map>
#include <string>

namespace ef::io {

using Table = std::map<std::string, std::string>;

// Checks every block.
Table read_table(const std::string& path);
std::string encode_table(const Table& table);

}  // namespace ef::io
