// Datasets that draw random numbers, in TensorFlow's order.
#include <deque>
#include <random>

#include "data/pass.h"
#include "data/state.h"
#include "loops/random.h"

namespace ef::data {
namespace {

struct Seeds {
  int64_t first = 0, second = 0;

  void transfer(State& state) {
    state.bits(first);
    state.bits(second);
  }
};

// The words of a Philox stream, one at a time.
class Words {
 public:
  explicit Words(Seeds seeds, int64_t used = 0) : seeds_(seeds), used_(used), reader_(stream()) {}

  uint32_t next() {
    auto place = static_cast<uint64_t>(used_++);
    return reader_.at(place / 4)[place % 4];
  }
  void transfer(State& state) {
    seeds_.transfer(state);
    state.number(used_);
    reader_ = Reader(stream());
  }

 private:
  using Reader = loops::BlockReader<uint32_t, loops::Draw::Bits>;

  loops::Philox stream() const {
    return {static_cast<uint64_t>(seeds_.first), 0, static_cast<uint64_t>(seeds_.second)};
  }

  Seeds seeds_;
  int64_t used_;
  Reader reader_;
};

// Gives each iterator of a dataset its seeds: the dataset's own, or the next two words of their stream.
struct SeedSource final : Object {
  SeedSource(Seeds given, bool varies) : seeds(given), varies(varies) {
    if (seeds.first != 0 || seeds.second != 0) return;
    std::random_device entropy;
    std::uniform_int_distribution<int64_t> any(INT64_MIN);
    seeds = {any(entropy), any(entropy)};
  }

  static SeedSource& of(const Dataset& dataset) { return static_cast<SeedSource&>(*dataset.shared); }

  static Words draw(Origin origin) {
    SeedSource& source = of(origin.dataset);
    Lock lock(source.mutex);
    if (!source.varies || origin.pass.restoring) return Words(source.seeds);
    Words words(source.seeds, 2 * source.passes++);
    return Words({words.next(), words.next()});
  }

  Mutex mutex;
  Seeds seeds;
  int64_t passes = 0;
  const bool varies;
};

template <class Base>
struct Seeded : Base {
  using Base::Base;

  void transfer_shared(const Dataset& d, State& state) const override {
    auto source = Ref<SeedSource>::share(&SeedSource::of(d));
    auto [seeds, passes] = (Lock(source->mutex), std::pair(source->seeds, source->passes));
    seeds.transfer(state);
    state.number(passes, 0, INT64_MAX / 4);
    if (!state.restoring()) return;
    state.on_commit([source, seeds = seeds, passes = passes] {
      Lock lock(source->mutex);
      source->seeds = seeds;
      source->passes = passes;
    });
  }
};

class Shuffling final : public Stage {
 public:
  Shuffling(Origin origin, int64_t room) : Stage(origin), room_(room), words_(SeedSource::draw(origin)) {}

 private:
  bool advance(Element& element) override {
    while (std::ssize(buffer_) < room_ && input_->next(element)) buffer_.push_back(std::move(element));
    if (buffer_.empty()) return false;
    Element& chosen = buffer_[words_.next() % buffer_.size()];
    element = std::move(chosen);
    chosen = std::move(buffer_.front());
    buffer_.pop_front();
    return true;
  }
  void transfer(State& state) override {
    words_.transfer(state);
    state.elements(buffer_);
    Stage::transfer(state);
  }

  int64_t room_;
  Words words_;
  std::deque<Element> buffer_;
};

struct ShuffleDataset : Seeded<Transformation> {
  Scalar buffer_size{this, "buffer_size"}, seed{this, "seed"}, seed2{this, "seed2"};
  Attr<bool> reshuffle_each_iteration{this, "reshuffle_each_iteration", true};
  Metadata metadata{this};

  // A buffer of unknown size holds the whole dataset.
  int64_t room(const Dataset& d) const {
    return d.number(buffer_size) == kUncounted ? INT64_MAX : d.at_least(1, buffer_size);
  }
  void prepare(Dataset& d) const override {
    room(d);
    d.cardinality = d.source().cardinality;
    d.shared = make<SeedSource>(Seeds{d.number(seed), d.number(seed2)}, d[reshuffle_each_iteration]);
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Shuffling>(o, room(o.dataset)); }
};
EF_OP(ShuffleDataset);

struct ShuffleDatasetV3 final : ShuffleDataset {
  Scalar seed_generator{this, "seed_generator", DType::Resource};
};
EF_OP(ShuffleDatasetV3);

class Drawing final : public Iterator {
 public:
  explicit Drawing(Origin origin) : Iterator(origin), words_(SeedSource::draw(origin)) {}

 private:
  bool advance(Element& element) override {
    element = {Tensor::scalar(int64_t{words_.next()})};
    return true;
  }
  void transfer(State& state) override { words_.transfer(state); }

  Words words_;
};

struct RandomDataset : Seeded<TypedDatasetOp> {
  Scalar seed{this, "seed"}, seed2{this, "seed2"};
  Metadata metadata{this};

  virtual bool varies(const Dataset&) const { return false; }
  void prepare(Dataset& d) const override {
    d.cardinality = kInfinite;
    d.shared = make<SeedSource>(Seeds{d.number(seed), d.number(seed2)}, varies(d));
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Drawing>(o); }
};
EF_OP(RandomDataset);

struct RandomDatasetV2 final : RandomDataset {
  Scalar seed_generator{this, "seed_generator", DType::Resource};
  Attr<bool> rerandomize_each_iteration{this, "rerandomize_each_iteration", false};

  bool varies(const Dataset& d) const override { return d[rerandomize_each_iteration]; }
};
EF_OP(RandomDatasetV2);

// TensorFlow's datasets take a handle to share their state through. Ours keep it themselves.
struct DummyResource final : Op {
  DummyResource() : Op(kNeverFolded | kNoGradient) {}

  Output handle{this, "handle", DType::Resource};

  void contract(Contract& c) const override { c.set(handle, {}).contents = opaque_contents(); }
  void cpu(Call& k) const override { k.set(handle, opaque_handle(DType::Resource, make<Object>())); }
};
EF_OP_AS(DummySeedGenerator, DummyResource);
EF_OP_AS(DummyMemoryCache, DummyResource);

}  // namespace
}  // namespace ef::data
