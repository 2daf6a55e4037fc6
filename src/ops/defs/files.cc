// Whole files, and their names.
#include <algorithm>

#include "core/host.h"
#include "io/file.h"
#include "ops/defs/text.h"

namespace ef {
namespace {

struct ReadFile final : Op {
  ReadFile() : Op(kNeverFolded | kNoGradient) {}

  Path filename{this, "filename", Access::Read};
  Output contents{this, "contents", DType::String};

  void contract(Contract& c) const override {
    c.require_scalar(filename);
    c.set(contents, {});
  }
  void cpu(Call& k) const override {
    before_long_work();
    k.set(contents, Tensor::scalar(io::read_file(strings_of(k[filename])[0])));
  }
};
EF_OP(ReadFile);

struct WriteFile final : Op {
  WriteFile() : Op(kOrdered | kNoGradient) {}

  Path filename{this, "filename", Access::Write};
  Input contents{this, "contents", DType::String};

  void contract(Contract& c) const override {
    c.require_scalar(filename);
    c.require_scalar(contents);
  }
  void cpu(Call& k) const override {
    before_long_work();
    std::string path = io::local_path(strings_of(k[filename])[0]);
    io::make_folders(io::folder_of(path));
    io::write_file(path, strings_of(k[contents])[0]);
  }
};
EF_OP(WriteFile);

struct MatchingFiles final : Op {
  MatchingFiles() : Op(kNeverFolded | kNoGradient) {}

  Path pattern{this, "pattern", Access::Read};
  Output filenames{this, "filenames", DType::String};

  void contract(Contract& c) const override {
    if (c[pattern].rank() > 1) c.fail(pattern, "has shape {}, but must be a scalar or a vector", c[pattern]);
    c.set(filenames, {kUnknown});
  }
  void cpu(Call& k) const override {
    before_long_work();
    Strings paths;
    for (const std::string& each : strings_of(k[pattern]))
      std::ranges::move(io::matching_paths(each), std::back_inserter(paths));
    std::ranges::sort(paths);
    Tensor result = Tensor::empty(DType::String, {std::ssize(paths)});
    std::ranges::move(paths, result.mutable_data<std::string>());
    k.set(filenames, std::move(result));
  }
};
EF_OP(MatchingFiles);

}  // namespace
}  // namespace ef
