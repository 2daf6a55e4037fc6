// Filling a table from the lines of a text file.
#include <numeric>

#include "core/scalar.h"
#include "io/file.h"
#include "ops/defs/number_text.h"
#include "ops/defs/table.h"

namespace ef {
namespace {

constexpr int64_t kWholeLine = -2, kLineNumber = -1;

class Vocabulary {
 public:
  // The first `count` lines, or all of them if that is -1. A line ends with LF or CRLF; every other byte is data.
  Vocabulary(const std::string& path, int64_t count) : path_(path), text_(io::read_file(path)) {
    for (std::string_view rest = text_; !rest.empty() && rest != "\r" && std::ssize(lines_) != count;) {
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (line.empty()) invalid("Invalid content in {}: empty line found at line {}", path, lines_.size() + 1);
      lines_.push_back(line);
    }
    if (std::ssize(lines_) < count)
      invalid("Invalid vocab_size in {}: expected {} but got {}", path, count, lines_.size());
    if (lines_.empty() && count != 0) fail(Code::OutOfRange, "{} is empty, but a vocabulary needs a line", path);
  }

  Tensor column(int64_t index, DType dtype, char delimiter, int64_t offset) const {
    Tensor items = Tensor::empty(dtype, {std::ssize(lines_)});
    if (index == kLineNumber) {
      if (dtype != DType::Int64) invalid("line numbers are int64, but the table needs {}", dtype);
      std::iota(items.mutable_data<int64_t>(), items.mutable_data<int64_t>() + items.size(), offset);
      return items;
    }
    constexpr DTypeSet kReadable = kIndex | (kFloat - kHalves) | kString;
    if (!kReadable.has(dtype)) invalid("the table needs {}, but a file can give only {}", dtype, kReadable);
    dispatch<kReadable>(dtype, [&]<class T>() {
      T* item = items.mutable_data<T>();
      for (size_t i = 0; i < lines_.size(); ++i, ++item) {
        std::string_view text = field(i, index, delimiter);
        if constexpr (std::is_same_v<T, std::string>) {
          *item = text;
        } else if (!parse_number(text, *item)) {
          invalid("Field '{}' in {} line {} is not a valid {}", excerpt(text), path_, i + 1, dtype);
        }
        // TensorFlow's offset applies to line numbers and to int32 columns, and to nothing else.
        if constexpr (std::is_same_v<T, int32_t>) *item += static_cast<int32_t>(offset);
      }
    });
    return items;
  }

 private:
  std::string_view field(size_t line, int64_t index, char delimiter) const {
    std::string_view rest = lines_[line];
    if (index == kWholeLine) return rest;
    for (int64_t columns = 1; columns <= index; ++columns) {
      size_t end = rest.find(delimiter);
      if (end == std::string_view::npos) {
        invalid("Invalid number of columns in {} line {} ({}): there are {}, but column {} is needed", path_, line + 1,
                excerpt(lines_[line]), columns, index);
      }
      rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find(delimiter));
  }

  std::string path_, text_;
  std::vector<std::string_view> lines_;
};

struct InitializeTableFromTextFileV2 final : TableOp {
  InitializeTableFromTextFileV2() : TableOp(Access::Write) { vocab_size.minimum = -1; }

  Path filename{this, "filename", Access::Read};
  Count key_index{this, "key_index", kWholeLine}, value_index{this, "value_index", kWholeLine};
  Attr<int64_t> vocab_size{this, "vocab_size", -1};
  Attr<std::string> delimiter{this, "delimiter", "\t"};
  Attr<int64_t> offset{this, "offset", 0};

  void contract(Contract& c) const override {
    TableOp::contract(c);
    c.require_scalar(filename);
    if (c[delimiter].size() != 1) c.fail(delimiter, "is '{}', but must be one byte", excerpt(c[delimiter]));
  }
  void cpu(Call& k) const override {
    Table& filled = static_table(k);
    const std::string& path = *k[filename].data<std::string>();
    if (path.empty()) k.fail(filename, "is empty");
    if (filled.initialized()) return;
    before_long_work();
    Vocabulary vocabulary(path, k[vocab_size]);
    Tensor keys = vocabulary.column(k[key_index], filled.key_dtype, k[delimiter][0], k[offset]);
    Tensor values = vocabulary.column(k[value_index], filled.value_dtype, k[delimiter][0], k[offset]);
    try {
      filled.assign(keys, values);
    } catch (Error& error) {
      error.message += format(" in {}", path);
      throw;
    }
  }
};
EF_OP(InitializeTableFromTextFileV2);

}  // namespace
}  // namespace ef
