#include "model/model_files.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/error.h"
#include "io/file.h"

namespace ef {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

constexpr int kMaxMessageNesting = 100;  // as the binary parser has
constexpr int64_t kSniffedBytes = 512;
constexpr std::string_view kLfsPointer = "version https://git-lfs";
constexpr const char* kModelNames[] = {"saved_model.pb", "saved_model.pbtxt"};

std::string start_of(const io::File& file) { return file.read(0, std::min(file.size, kSniffedBytes)); }

// Raises if the file is one of those that are often mistaken for a graph.
void refuse_other_formats(const io::File& file) {
  std::string start = start_of(file);
  constexpr std::string_view kExport = "Load it with Keras, and export it as a SavedModel";
  auto refuse = [&](std::string_view what, std::string_view advice) {
    fail(Code::DataLoss, "{} is {}. {}", file.path, what, advice);
  };
  if (start.empty()) refuse("empty", "It may not have finished downloading");
  if (start.starts_with(kLfsPointer)) refuse("a Git LFS pointer, and not the file itself", "Run `git lfs pull`");
  if (start.starts_with("\x89HDF")) refuse("an HDF5 (.h5) file", kExport);
  if (start.starts_with("PK\3\4") && file.path.ends_with(".keras")) refuse("a Keras (.keras) archive", kExport);
  if (start.starts_with("PK\3\4") || start.starts_with("\x1f\x8b")) refuse("a compressed archive", "Unpack it first");
  if (start.size() >= 8 && start.substr(4, 4) == "TFL3")
    refuse("a TensorFlow Lite (.tflite) model", "evenflow needs the model that it was converted from");
  if (start.starts_with("<!") || start.starts_with("<html")) refuse("a web page", "Download the raw file");
}

std::vector<fs::path> sorted_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator(); it.increment(error))
    entries.push_back(it->path());
  std::ranges::sort(entries);
  return entries;
}

bool exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// Why a path is no SavedModel, as a sentence.
std::string why_no_model(const fs::path& path) try {
  if (is_file(path)) {
    refuse_other_formats(io::File(path.native()));
    return format("{} is a file, but a SavedModel is the folder that holds saved_model.pb", path.native());
  }
  if (!ef::exists(path)) return "There is no such folder";
  std::string inner;
  bool numbered = true;
  for (const fs::path& entry : sorted_entries(path)) {
    if (!is_file(entry / kModelNames[0]) && !is_file(entry / kModelNames[1])) continue;
    std::string name = entry.filename();
    numbered &= name.find_first_not_of("0123456789") == std::string::npos;
    if (inner.size() < kSniffedBytes) inner += (inner.empty() ? "" : ", ") + name;
  }
  if (!inner.empty())
    return format("It is a folder of {} ({}). Name one of them", numbered ? "numbered versions" : "models", inner);
  if (is_file(path / "config.json") && is_file(path / "model.weights.h5")) return "It holds an unpacked Keras model";
  if (is_file(path / "tfhub_module.pb")) return "It holds a TensorFlow Hub module in the first format";
  if (is_file(path / "checkpoint")) return "It holds checkpoints, which are only weights";
  for (const fs::path& entry : sorted_entries(path)) {
    for (const char* other : {".pb", ".pbtxt", ".h5", ".keras", ".tflite"}) {
      if (entry.extension() == other) return format("The folder holds {} instead", entry.filename().native());
    }
  }
  return "The folder has neither file";
} catch (const Error& error) {
  return error.message;
}

// The text format's first complaint. Its warnings are of the fields that evenflow does not read.
struct FirstError final : pb::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int, absl::string_view message) override {
#else
  void AddError(int line, int, const std::string& message) override {
#endif
    if (text.empty()) text = format("line {}: {:.200}", line + 1, std::string(message));
  }

  std::string text;
};

// A packed message is named by TensorFlow's package. Any but an asset's is read as one without fields.
struct OwnMessages final : pb::TextFormat::Finder {
  const pb::Descriptor* FindAnyType(const pb::Message&, const std::string&, const std::string& name) const override {
    return name.ends_with(".AssetFileDef") ? proto::AssetFileDef::descriptor()
                                           : proto::GraphDef::DebugInfo::descriptor();
  }
};

bool looks_like_text(std::string_view start) {
  return std::ranges::none_of(start, [](unsigned char c) { return c < ' ' && !std::isspace(c); });
}

}  // namespace

void read_message(const std::string& path, pb::Message& message) {
  io::File file(path);
  refuse_other_formats(file);
  if (file.size > INT32_MAX) fail(Code::DataLoss, "{} has {} bytes, but the format's limit is 2 GB", path, file.size);
  std::string bytes = file.read(0, file.size);
  if (!looks_like_text(start_of(file))) return io::parse(message, bytes, path);
  FirstError error;
  OwnMessages finder;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetFinder(&finder);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxMessageNesting);
  if (!parser.ParseFromString(bytes, &message)) {
    fail(Code::DataLoss, "{} is truncated, corrupt, or not a {}: {}", path,
         std::string(message.GetDescriptor()->name()), error.text);
  }
}

std::string read_saved_model(const std::string& name, proto::SavedModel& model) {
  fs::path folder = io::local_path(name);
  const auto* found = std::ranges::find_if(kModelNames, [&](const char* each) { return ef::exists(folder / each); });
  if (found == std::end(kModelNames)) {
    fail(Code::NotFound, "SavedModel file does not exist at: {}/{{saved_model.pbtxt|saved_model.pb}}. {}", name,
         why_no_model(folder));
  }
  std::string path = folder / *found;
  read_message(path, model);
  if (model.meta_graphs().empty()) fail(Code::DataLoss, "{} holds no graph. It may be a frozen graph, renamed", path);
  // A pointer in place of a vocabulary would load, and give wrong answers.
  for (const char* part : {"variables", "assets"}) {
    for (const fs::path& entry : sorted_entries(folder / part)) {
      std::error_code error;
      if (!is_file(entry) || fs::file_size(entry, error) > kSniffedBytes) continue;
      if (io::File file(entry.native()); start_of(file).starts_with(kLfsPointer)) refuse_other_formats(file);
    }
  }
  return path;
}

proto::MetaGraphDef& choose_graph(proto::SavedModel& model, const std::optional<Strings>& tags) {
  if (!tags && model.meta_graphs_size() == 1) return *model.mutable_meta_graphs(0);
  std::string offered;
  for (proto::MetaGraphDef& graph : *model.mutable_meta_graphs()) {
    const auto& own = graph.meta_info_def().tags();
    if (tags && std::set(own.begin(), own.end()) == std::set(tags->begin(), tags->end())) return graph;
    offered += " [";
    for (const std::string& tag : own) offered += (offered.ends_with('[') ? "" : ", ") + tag;
    offered += "]";
  }
  invalid("the tags must match one of the model's graphs, which are tagged:{}", offered);
}

void in_file(const std::string& path, FunctionRef<void()> body) try { body(); } catch (Error& error) {
  if (error.message.find(path) == std::string::npos) error.message = format("{}: {}", path, error.message);
  throw;
}

}  // namespace ef
