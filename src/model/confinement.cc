#include "model/confinement.h"

#include <algorithm>
#include <climits>

#include "graph/control.h"
#include "graph/survey.h"
#include "io/paths.h"
#include "ops/grad.h"

namespace ef {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRememberedBytes = 32 << 20, kBytesPerName = 64;

// Follows every link. Empty if that fails.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  fs::path rest = path.lexically_relative(folder);
  return !rest.empty() && *rest.begin() != "..";
}

// Whether the rest of a name stays below where it starts, as far as its spelling goes. A pattern that matches folders
// could pass through links that were never checked.
bool only_descends(const fs::path& rest) {
  return std::ranges::count(rest, "..") == 0 && rest.parent_path().native().find_first_of("*?[\\") == std::string::npos;
}

struct PathOp : Op {
  PathOp() : Op(kNeverFolded | kNoGradient) {}

  Input names{this, "names", DType::String};
  Output output{this, "output", DType::String};
  Attr<Tensor> confinement{this, "_confinement", Tensor()};

  Confinement* confinement_of(const Attrs& values) const {
    const auto& handle = values[confinement.slot].as<Tensor>();
    return handle ? handle.object<Confinement>() : nullptr;
  }
  Confinement& required(const Call& k) const {
    if (!confinement_of(k.attrs)) fail(Code::FailedPrecondition, "only a model's loader can add this op");
    return *confinement_of(k.attrs);
  }
  void contract(Contract& c) const override { c.set(output, c[names]); }
};

struct CheckPaths final : PathOp {
  Attr<bool> writes{this, "writes", false};

  void cpu(Call& k) const override try {
    for (const std::string& name : std::span(k[names].data<std::string>(), k[names].size()))
      required(k).check(name, k[writes] ? Access::Write : Access::Read);
    k.set(output, k[names]);
  } catch (Error& error) {
    error.names_op = true;
    throw;
  }
};
EF_OP_AS(_CheckPaths, CheckPaths);

struct NoteFedPaths final : PathOp {
  void cpu(Call& k) const override {
    required(k).note_fed(k[names]);
    k.set(output, k[names]);
  }
};
EF_OP_AS(_NoteFedPaths, NoteFedPaths);

Value emit_for(Confinement& confinement, const Op& op, Attrs attrs, const Value& names, std::string_view name) {
  attrs[op.find_attr("_confinement")->slot] =
      Tensor::handle(DType::Resource, Ref<Confinement>::share(&confinement), {});
  Values results;
  const Value* argument = &names;
  apply(op, attrs, {&argument, 1}, results, name);
  return results[0];
}

}  // namespace

// A cache, such as Hugging Face's or Bazel's, links each of a model's files to one other folder.
Confinement::Confinement(const std::string& folder) {
  if (folder.empty()) return;
  std::error_code error;
  folder_ = fs::absolute(io::local_path(folder), error).lexically_normal();
  homes_.push_back(resolved(folder_));
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (!fs::exists(folder_ / name, error)) continue;
    homes_.push_back(resolved(folder_ / name).parent_path());
    break;
  }
}

bool Confinement::is_own(const std::string& name) const {
  if (folder_.empty()) return false;
  std::error_code error;
  fs::path path = io::local_path(name), real = resolved(path), spelt = fs::absolute(path, error).lexically_normal();
  // The homes alone would let it read another model that shares the cache.
  bool inside = (is_within(spelt, folder_) && only_descends(spelt.lexically_relative(folder_))) ||
                (is_within(spelt, homes_[0]) && only_descends(spelt.lexically_relative(homes_[0])));
  return inside && std::ranges::any_of(homes_, [&](const fs::path& home) { return is_within(real, home); });
}

// A graph may read within a folder that it was fed, and a sharded saver writes to PREFIX_temp*/ before PREFIX.
bool Confinement::is_under_fed(const std::string& name, Access access) const {
  // Strings such as "." and "/" are more likely to have been fed as text.
  for (size_t end = name.find_first_not_of("./"); end < name.size(); ++end) {
    std::string_view rest = std::string_view(name).substr(end + 1);
    bool within = access == Access::Read && (name[end] == '/' || rest.starts_with('/'));
    if ((within || rest.starts_with("_temp")) && was_fed(name.substr(0, end + 1)) && only_descends(rest)) return true;
  }
  return false;
}

void Confinement::check(const std::string& name, Access access) {
  if (name.empty()) return;  // it names no file
  if (name.size() < PATH_MAX) {
    if (Lock lock(mutex_); was_fed(name) || is_under_fed(name, access)) return;
    if (access == Access::Read && is_own(name)) return;
  }
  fail(Code::PermissionDenied,
       "a loaded model tried to {} '{:.300}'. It may only read its own folder, and use the paths that it is fed",
       access == Access::Read ? "read" : "write", name);
}

void Confinement::note_fed(const Tensor& strings) {
  Lock lock(mutex_);
  if (fed_bytes_ > kRememberedBytes) fed_before_ = std::exchange(fed_, {}), fed_bytes_ = 0;
  for (const std::string& name : std::span(strings.data<std::string>(), strings.size())) {
    if (name.size() >= PATH_MAX || defaults_.contains(name)) continue;
    if (fed_.insert(name).second) fed_bytes_ += std::ssize(name) + kBytesPerName;
  }
}

void Confinement::note_defaults(const Strings& strings) {
  Lock lock(mutex_);
  defaults_.insert(strings.begin(), strings.end());
}

Value Confinement::checked(const Value& names, Access access, std::string_view user) {
  const Op& op = op_for<"_CheckPaths">();
  return emit_for(*this, op, make_attrs(op, {{"writes", access != Access::Read}}), names, format("{}/_check", user));
}

Value Confinement::fed(const Value& value) {
  const Op& op = op_for<"_NoteFedPaths">();
  return value.dtype() == DType::String ? emit_for(*this, op, op.defaults, value, "fed") : value;
}

FunctionPtr with_fed_arguments(const FunctionPtr& function, int64_t count) {
  std::vector<Confinement*> found;
  for_each_needed_node(function->graph(), [&](const Node& node) {
    if (node.op != &op_for<"_CheckPaths">()) return true;
    Confinement* confinement = static_cast<const PathOp*>(node.op)->confinement_of(node.attrs);
    if (confinement && std::ranges::count(found, confinement) == 0) found.push_back(confinement);
    return true;
  });
  if (found.empty()) return function;
  Values none;
  return make_function(trace(function->name, function->parameters,
                             [&](Values arguments) {
                               for (Confinement* confinement : found) {
                                 for (int64_t i = 0; i < std::min(count, arguments.size()); ++i)
                                   arguments[i] = confinement->fed(arguments[i]);
                               }
                               return emit_call(function, pointers_to(arguments));
                             }),
                       none);
}

}  // namespace ef
