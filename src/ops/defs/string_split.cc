// Splitting a vector of strings into a sparse matrix of tokens.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "ops/defs/text.h"

namespace ef {
namespace {

struct Split : Op {
  explicit Split(std::string_view separator_name) : Op(kNoGradient), separator(this, separator_name, DType::String) {}

  Input input{this, "input", DType::String}, separator;
  Output indices{this, "indices", DType::Int64}, values{this, "values", DType::String};
  Output shape{this, "shape", DType::Int64};

  void contract(Contract& c) const override {
    c.with_rank(input, 1);
    c.require_scalar(separator);
    c.set(indices, {kUnknown, 2});
    c.set(values, {kUnknown});
    c.set(shape, {2});
  }

  // `tokenize(text, found)` calls `found` with each token. It runs twice: to count them, and to store them.
  template <class Tokenize>
  void split(Call& k, const Tokenize& tokenize) const {
    int64_t rows = k[input].size();
    Tensor starts = Tensor::zeros(DType::Int64, {rows + 1});
    auto* start = starts.mutable_data<int64_t>();
    for_each_string(k[input], kStringCost, [&](std::string_view text, int64_t row) {
      tokenize(text, [&](std::string_view) { ++start[row + 1]; });
    });
    int64_t widest = *std::max_element(start, start + rows + 1);
    std::partial_sum(start, start + rows + 1, start);
    Tensor places = Tensor::empty(DType::Int64, {start[rows], 2}), tokens = Tensor::empty(DType::String, {start[rows]});
    for_each_string(k[input], kStringCost * widest, [&](std::string_view text, int64_t row) {
      int64_t at = start[row];
      tokenize(text, [&](std::string_view token) {
        places.mutable_data<int64_t>()[2 * at] = row;
        places.mutable_data<int64_t>()[2 * at + 1] = at - start[row];
        build(tokens.mutable_data<std::string>()[at++], [&] { return token; });
      });
    });
    k.set(indices, std::move(places));
    k.set(values, std::move(tokens));
    k.set(shape, Tensor::vector(DType::Int64, {rows, widest}));
  }
};

// At each occurrence of the separator, or if that is empty, at each run of white space.
struct StringSplitV2 final : Split {
  StringSplitV2() : Split("sep") {}

  Attr<int64_t> maxsplit{this, "maxsplit", -1};

  void cpu(Call& k) const override {
    std::string_view sep = *k[separator].data<std::string>();
    // memmem takes linear time whatever the text, but longer to start.
    auto find = [&](std::string_view text) -> size_t {
      if (sep.empty()) return std::ranges::find_if(text, is_space) - text.begin();
      if (sep.size() == 1) return std::min(text.find(sep[0]), text.size());
      const void* found = memmem(text.data(), text.size(), sep.data(), sep.size());
      return found ? static_cast<const char*>(found) - text.data() : text.size();
    };
    split(k, [&, most = k[maxsplit]](std::string_view text, const auto& found) {
      for (int64_t cuts = 0;; ++cuts) {
        if (sep.empty()) text = without_leading_space(text);
        if (sep.empty() && text.empty()) return;
        size_t end = cuts == most ? text.size() : find(text);
        found(text.substr(0, end));
        if (end == text.size()) return;
        text.remove_prefix(end + sep.size());
      }
    });
  }
};
EF_OP(StringSplitV2);

// At any byte of the delimiter, or if that is empty, into single bytes.
struct StringSplit final : Split {
  StringSplit() : Split("delimiter") {}

  Attr<bool> skip_empty{this, "skip_empty", true};

  void cpu(Call& k) const override {
    std::string_view delimiters = *k[separator].data<std::string>();
    std::array<bool, 256> delimits{};
    for (uint8_t byte : delimiters) delimits[byte] = true;
    split(k, [&, skip = k[skip_empty]](std::string_view text, const auto& found) {
      if (delimiters.empty() || text.empty()) {
        for (const char& byte : text) found({&byte, 1});
        return;
      }
      for (size_t begin = 0, end = 0; end <= text.size(); ++end) {
        if (end < text.size() && !delimits[static_cast<uint8_t>(text[end])]) continue;
        if (end > begin || !skip) found(text.substr(begin, end - begin));
        begin = end + 1;
      }
    });
  }
};
EF_OP(StringSplit);

}  // namespace
}  // namespace ef
