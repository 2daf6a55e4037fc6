// Event files for TensorBoard.
#include <unistd.h>

#include <chrono>

#include "core/mutex.h"
#include "io/records.h"
#include "ops/defs/summary.h"

namespace ef {
namespace {

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// TensorBoard reads a folder's files in the order of their names.
std::string event_file_name(std::string_view folder, std::string_view suffix) {
  static std::atomic<int64_t> made{0};
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return format("{}/events.out.tfevents.{:010}.{}.{}.{}{}", folder, static_cast<int64_t>(wall_time()),
                static_cast<const char*>(host), getpid(), made++, suffix);
}

// Each event goes to the operating system at once, so none is lost however the process ends.
class EventFile final : public Object {
 public:
  void open(const std::string& folder, std::string_view suffix) {
    Lock lock(mutex_);
    if (records_) return;
    if (folder.empty() || suffix.find('/') != suffix.npos)
      invalid("logdir must not be empty, and filename_suffix must not hold a /");
    io::make_folders(folder);
    records_.emplace(event_file_name(folder, suffix), io::Compression::None, io::DeflateOptions(), io::Opening::Create);
    proto::Event first;
    first.set_file_version("brain.Event:2");
    append(first);
  }

  void write(proto::Event& event) {
    Lock lock(mutex_);
    append(event);
  }

  void flush() {
    Lock lock(mutex_);
    records().flush();
  }

  void close() {
    Lock lock(mutex_);
    records().close();
    records_.reset();
  }

 private:
  io::TFRecordWriter& records() {
    if (!records_) fail(Code::NotFound, "the summary writer has been closed, or was never opened");
    return *records_;
  }

  void append(proto::Event& event) {
    if (event.wall_time() == 0) event.set_wall_time(wall_time());
    records().write(io::serialize(event));
    records().flush();
  }

  Mutex mutex_;
  std::optional<io::TFRecordWriter> records_;
};

struct SummaryWriter final : Op {
  SummaryWriter() : Op(kNeverFolded | kNoGradient) {}

  Output writer{this, "writer", DType::Resource};
  Attr<std::string> shared_name{this, "shared_name", ""}, container{this, "container", ""};

  void contract(Contract& c) const override {
    if (!c[shared_name].empty())
      ef::fail(Code::Unimplemented, "evenflow lacks summary writers that are shared by name");
    c.set(writer, {});
  }
  void cpu(Call& k) const override { k.set(writer, Tensor::handle(DType::Resource, make<EventFile>(), {})); }
};
EF_OP(SummaryWriter);

struct WriterOp : Op {
  WriterOp() : Op(kNeverFolded | kNoGradient) {}

  Input writer{this, "writer", DType::Resource};
  const Input* any_shape = nullptr;  // the other inputs are scalars

  void contract(Contract& c) const override {
    for (const Arg* input : inputs) {
      if (input != any_shape) c.require_scalar(static_cast<const Input&>(*input));
    }
  }
  Effects effects(const Site&) const override { return {.writes = {0}}; }

  EventFile& file(const Call& k) const {
    auto* found = k[writer].object<EventFile>();
    if (!found) k.fail(writer, "is not a handle to a summary writer");
    return *found;
  }
};

// No event is ever queued, which satisfies any limit on how many are, or for how long.
struct CreateSummaryFileWriter final : WriterOp {
  Path logdir{this, "logdir", Access::Write};
  Input max_queue{this, "max_queue", DType::Int32}, flush_millis{this, "flush_millis", DType::Int32};
  Input filename_suffix{this, "filename_suffix", DType::String};

  void cpu(Call& k) const override { file(k).open(strings_of(k[logdir])[0], strings_of(k[filename_suffix])[0]); }
};
EF_OP(CreateSummaryFileWriter);

struct FlushSummaryWriter final : WriterOp {
  void cpu(Call& k) const override { file(k).flush(); }
};
EF_OP(FlushSummaryWriter);

struct CloseSummaryWriter final : WriterOp {
  void cpu(Call& k) const override { file(k).close(); }
};
EF_OP(CloseSummaryWriter);

struct ImportEvent final : WriterOp {
  Input serialized{this, "event", DType::String};

  void cpu(Call& k) const override {
    proto::Event event;
    merge_input(k, serialized, event);
    file(k).write(event);
  }
};
EF_OP(ImportEvent);

struct EventOp : WriterOp {
  Input step{this, "step", DType::Int64};

  virtual void describe(const Call& k, proto::Event& event) const = 0;

  void cpu(Call& k) const override {
    proto::Event event;
    event.set_step(k[step].int_at(0));
    describe(k, event);
    file(k).write(event);
  }
};

struct WriteSummary final : EventOp {
  WriteSummary() { any_shape = &tensor; }

  TypeAttr T{this, "T", kPlain | kString};
  Input tensor{this, "tensor", T}, tag{this, "tag", DType::String}, metadata{this, "summary_metadata", DType::String};

  void describe(const Call& k, proto::Event& event) const override {
    add_tensor(*event.mutable_summary(), k, tag, tensor, metadata);
  }
};
EF_OP(WriteSummary);

struct WriteRawProtoSummary final : EventOp {
  WriteRawProtoSummary() { any_shape = &tensor; }

  Input tensor{this, "tensor", DType::String};

  void describe(const Call& k, proto::Event& event) const override { merge_input(k, tensor, *event.mutable_summary()); }
};
EF_OP(WriteRawProtoSummary);

struct WriteGraphSummary final : EventOp {
  Input tensor{this, "tensor", DType::String};

  void describe(const Call& k, proto::Event& event) const override {
    proto::GraphDef checked;
    merge_input(k, tensor, checked);
    event.set_graph_def(strings_of(k[tensor])[0]);
  }
};
EF_OP(WriteGraphSummary);

}  // namespace
}  // namespace ef
