// Keeping a dataset's elements, in memory or in a file, so that later passes need not make them again.
#include <cstring>
#include <filesystem>

#include "data/pass.h"
#include "data/state.h"
#include "io/stream.h"

namespace ef::data {
namespace {

using Elements = std::shared_ptr<std::vector<Element>>;

struct Memory final : Object {
  Elements get() {
    Lock lock(mutex);
    return complete;
  }
  void offer(const Elements& elements) {
    Lock lock(mutex);
    if (!complete) complete = elements;
  }

  Mutex mutex;
  Elements complete;
};

// Reads the cache if a pass has completed it, and otherwise gathers one of its own.
class Remembering final : public Iterator {
 public:
  explicit Remembering(Origin origin) : Iterator(origin), elements_(memory().get()) {
    if (elements_) return;
    elements_ = std::make_shared<std::vector<Element>>();
    input_ = dataset().source().iterate(pass());
  }

 private:
  Memory& memory() const { return static_cast<Memory&>(*dataset().shared); }

  bool advance(Element& element) override {
    if (input_) {
      bool more = input_->next(element);
      if (more) elements_->push_back(std::move(element));
      if (!more || std::ssize(*elements_) == dataset().cardinality) {
        input_ = nullptr;
        memory().offer(elements_);
      }
    }
    if (index_ == std::ssize(*elements_)) return false;
    element = (*elements_)[index_++];
    return true;
  }

  void transfer(State& state) override {
    if (state.restoring()) elements_ = std::make_shared<std::vector<Element>>();
    state.elements(*elements_);
    state.number(index_, 0, std::ssize(*elements_));
    state.iterator(input_, dataset().source(), pass());
    if (state.restoring() && !input_)
      state.on_commit([memory = Ref<Memory>::share(&memory()), elements = elements_] { memory->offer(elements); });
  }

  Elements elements_;
  int64_t index_ = 0;
  IteratorPtr input_;
};

// A file of elements has this line, then the length and the sealed state of each element, and then a length of 0.
constexpr std::string_view kHeader = "evenflow elements 1\n";

std::string file_for(const std::string& prefix) { return io::local_path(prefix) + ".elements"; }

class Rereading final : public Iterator {
 public:
  Rereading(Origin origin, std::string path) : Iterator(origin), path_(std::move(path)) {}

 private:
  bool advance(Element& element) override {
    if (std::exchange(damaged_, true)) return false;
    int64_t length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    if (length != 0) {
      State state(take(length), path_);
      state.element(element);
      state.finish();
    }
    damaged_ = false;
    return length != 0;
  }

  std::string_view take(int64_t bytes) {
    std::string_view taken = io::Cursor(stream().peek(bytes), path_).take(bytes);
    stream().advance(bytes);
    return taken;
  }

  io::InputStream& stream() {
    if (stream_) return *stream_;
    stream_.emplace(path_, io::Compression::None);
    if (take(kHeader.size()) != kHeader) fail(Code::DataLoss, "{} is not a file of elements in version 1", path_);
    return *stream_;
  }

  void transfer(State& state) override {
    int64_t position = stream().position();
    state.flag(damaged_);
    state.number(position);
    if (state.restoring()) stream().seek(position);
  }

  std::string path_;
  std::optional<io::InputStream> stream_;
  bool damaged_ = false;
};

// The file appears only when the pass is complete, so an abandoned pass leaves nothing behind.
class Recording final : public Stage {
 public:
  Recording(Origin origin, std::string path) : Stage(origin), path_(std::move(path)) {}

 private:
  bool advance(Element& element) override {
    bool more = input_->next(element);
    if (spoilt_) return more;
    spoilt_ = true;  // unless the writes below succeed
    if (!file_) file_.emplace(path_).write(kHeader);
    State state;
    if (more) state.element(element);
    std::string sealed = more ? std::move(state).sealed() : "";
    int64_t length = std::ssize(sealed);
    file_->write(&length, sizeof length);
    file_->write(sealed);
    if (!more) {
      before_long_work();
      file_->commit();
    }
    spoilt_ = false;
    return more;
  }

  // A restored pass has missed the first elements, so it leaves the writing to the next.
  void transfer(State& state) override {
    spoilt_ |= state.restoring();
    Stage::transfer(state);
  }

  std::string path_;
  std::optional<io::AtomicFile> file_;
  bool spoilt_ = false;
};

class FileCaching final : public Iterator {
 public:
  FileCaching(Origin origin, std::string path) : Iterator(origin), path_(std::move(path)) {
    std::error_code unreadable;
    open(std::filesystem::exists(path_, unreadable));
  }

 private:
  void open(bool complete) {
    complete_ = complete;
    Origin origin{dataset(), pass()};
    inner_ =
        complete ? IteratorPtr(std::make_unique<Rereading>(origin, path_)) : std::make_unique<Recording>(origin, path_);
  }
  bool advance(Element& element) override { return inner_->next(element); }
  void transfer(State& state) override {
    state.flag(complete_);
    if (state.restoring()) open(complete_);
    inner_->checkpoint(state);
  }

  std::string path_;
  bool complete_ = false;
  IteratorPtr inner_;
};

struct CacheDataset : Transformation {
  Path filename{this, "filename", Access::Write};
  Metadata metadata{this};

  void contract(Contract& c) const override {
    c.require_scalar(filename);
    Transformation::contract(c);
  }
  void prepare(Dataset& d) const override {
    d.cardinality = d.source().cardinality;
    d.shared = make<Memory>();
  }
  IteratorPtr iterate(Origin o) const override {
    if (o.dataset.text(filename).empty()) return std::make_unique<Remembering>(o);
    return std::make_unique<FileCaching>(o, file_for(o.dataset.text(filename)));
  }
};
EF_OP(CacheDataset);

struct CacheDatasetV2 final : CacheDataset {
  Scalar cache{this, "cache", DType::Resource};
};
EF_OP(CacheDatasetV2);

}  // namespace
}  // namespace ef::data
