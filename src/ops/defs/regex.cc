// Regular expressions, in RE2's syntax.
#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "ops/defs/text.h"

namespace ef {
namespace {

constexpr int64_t kMatchCost = 400;

// Each thread keeps the patterns that it used last. Sharing one would have the threads contend for its lock.
const RE2& compiled(const std::string& pattern) {
  constexpr size_t kKept = 16;
  thread_local std::vector<std::unique_ptr<RE2>> recent;
  for (const auto& regex : recent) {
    if (regex->pattern() == pattern) return *regex;
  }
  auto regex = std::make_unique<RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) invalid("pattern '{}' is invalid: {}", excerpt(pattern), excerpt(regex->error()));
  if (recent.size() == kKept) recent.pop_back();
  return **recent.insert(recent.begin(), std::move(regex));
}

// Text that the static version of an op takes as an attribute, and the other as a scalar.
template <bool kStatic>
struct Setting;

template <>
struct Setting<true> : Attr<std::string> {
  using Attr::Attr;
  void check(const Contract&) const {}
  const std::string& of(const Call& k) const { return k[*this]; }
};

template <>
struct Setting<false> : Input {
  Setting(Op* op, std::string_view name) : Input(op, name, DType::String) {}
  void check(const Contract& c) const { c.require_scalar(*this); }
  const std::string& of(const Call& k) const { return *k[*this].data<std::string>(); }
};

template <bool kStatic>
struct FullMatch final : StringMap<bool> {
  Setting<kStatic> pattern{this, "pattern"};

  void contract(Contract& c) const override {
    pattern.check(c);
    StringMap::contract(c);
  }
  void cpu(Call& k) const override {
    const std::string& source = pattern.of(k);
    compiled(source);
    map(k, [&](const std::string& text) { return RE2::FullMatch(text, compiled(source)); }, kMatchCost);
  }
};
EF_OP_AS(RegexFullMatch, FullMatch<false>);
EF_OP_AS(StaticRegexFullMatch, FullMatch<true>);

template <bool kStatic>
struct Replace final : StringMap<std::string> {
  Setting<kStatic> pattern{this, "pattern"}, rewrite{this, "rewrite"};
  Attr<bool> replace_global{this, "replace_global", true};

  void contract(Contract& c) const override {
    pattern.check(c);
    rewrite.check(c);
    StringMap::contract(c);
  }

  void cpu(Call& k) const override {
    const std::string &source = pattern.of(k), &replacement = rewrite.of(k);
    if (std::string error; !compiled(source).CheckRewriteString(replacement, &error))
      invalid("rewrite '{}' is invalid: {}", excerpt(replacement), error);
    // At most, there is a match at every position, and every reference to a group repeats all that is matched.
    bool everywhere = k[replace_global];
    int64_t length = total_length(k[input]), matches = k[input].size() + (everywhere ? length : 0);
    check_room(add_sizes(multiply_sizes(matches, std::ssize(replacement)),
                         multiply_sizes(length, 1 + std::ranges::count(replacement, '\\'))),
               1);
    auto replaced = [&](std::string text) {
      const RE2& regex = compiled(source);
      everywhere ? RE2::GlobalReplace(&text, regex, replacement) : RE2::Replace(&text, regex, replacement);
      return text;
    };
    map(k, replaced, kMatchCost);
  }
};
EF_OP_AS(RegexReplace, Replace<false>);
EF_OP_AS(StaticRegexReplace, Replace<true>);

}  // namespace
}  // namespace ef
