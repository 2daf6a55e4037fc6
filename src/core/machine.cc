#include "core/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/dims.h"

namespace ef {
namespace {

// Calls `read` with the file `name` of this process's control group, and of each group above it.
template <class Read>
void for_each_group(const char* name, Read read) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3) + "/"; !group.empty();) {
      group.erase(group.rfind('/'));
      std::ifstream file("/sys/fs/cgroup" + group + "/" + name);
      read(file);
    }
  }
}

}  // namespace

int usable_cores() {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  for_each_group("cpu.max", [&](std::ifstream& file) {
    int64_t quota = 0, period = 0;
    if (file >> quota >> period && period > 0) cores = std::min(cores, ceil_div(quota, period));
  });
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t usable_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for_each_group("memory.max", [&](std::ifstream& file) {
    if (int64_t limit = 0; file >> limit) bytes = std::min(bytes, limit);
  });
  return bytes;
}

}  // namespace ef
