// What the string ops share.
#pragma once

#include "core/allocator.h"
#include "core/thread_pool.h"
#include "ops/grad.h"

namespace ef {

// The cost of visiting a string, and perhaps making another, apart from their bytes.
inline constexpr int64_t kStringCost = 60;

inline std::span<const std::string> strings_of(const Tensor& tensor) {
  return {tensor.data<std::string>(), static_cast<size_t>(tensor.size())};
}

inline int64_t total_length(const Tensor& tensor) {
  int64_t total = 0;
  for (const std::string& text : strings_of(tensor)) total += std::ssize(text);
  return total;
}

inline bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

inline std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

inline std::string_view stripped(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return without_leading_space(text);
}

// The start of a string as printable ASCII, for a message.
inline std::string excerpt(std::string_view text) {
  constexpr size_t kMost = 80;
  std::string shown;
  for (unsigned char byte : text.substr(0, kMost))
    shown += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : format("\\x{:02x}", byte);
  return text.size() > kMost ? shown + "..." : shown;
}

// Sets an element of a new tensor. A string that is still empty owns nothing, and building is faster than assigning.
template <class T, class Make>
void build(T& element, const Make& make) {
  try {
    new (&element) T(make());
  } catch (...) {
    new (&element) T();
    throw;
  }
}

// Calls `visit(text, i)` for each string, on several threads if that pays. Making each costs `extra` more.
template <class Visit>
void for_each_string(const Tensor& tensor, int64_t extra, const Visit& visit) {
  auto texts = strings_of(tensor);
  if (texts.empty()) return;
  parallel_for(tensor.size(), kStringCost + extra + std::ssize(texts[0]), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) visit(texts[i], i);
  });
}

// An op that turns each string of its first input into one `Result`.
template <class Result>
struct StringMap : Op {
  explicit StringMap(std::string_view input_name = "input")
      : Op(kNoGradient), input(this, input_name, DType::String), output(this, "output", dtype_of<Result>) {}

  void contract(Contract& c) const override { c.set(output, c[input]); }

  template <class Convert>
  void map(Call& k, const Convert& convert, int64_t extra_cost = 0) const {
    auto* results = k.out(output).template mutable_data<Result>();
    for_each_string(k[input], extra_cost,
                    [&](const std::string& text, int64_t i) { build(results[i], [&] { return convert(text); }); });
  }

  Input input;
  Output output;
};

}  // namespace ef
