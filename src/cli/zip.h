// As much of the ZIP format as NumPy uses, for archives under 4 GB.
#pragma once

#include <string>

#include "core/function_ref.h"

namespace ef::cli {

// Visits the name and contents of each file, whose checksum is verified. Errors name `source`.
void for_each_zipped(std::string_view archive, const std::string& source,
                     FunctionRef<void(std::string_view, std::string_view)> visit);

// Stores files without compressing them.
class ZipWriter {
 public:
  void add(std::string_view name, std::string_view contents);
  std::string finish();

 private:
  std::string files_, directory_;
  uint16_t count_ = 0;
};

}  // namespace ef::cli
