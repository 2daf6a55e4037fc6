// Mutual exclusion between the threads of a program.
#include <chrono>
#include <semaphore>

#include "core/host.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Section final : Object {
  std::binary_semaphore free{1};
};

// The section is free again when its holder goes, so an error in between cannot leave it locked.
struct Holder final : Object {
  explicit Holder(Ref<Section> section) : section(std::move(section)) {}
  ~Holder() override { leave(); }
  void leave() {
    if (!left.exchange(true)) section->free.release();
  }

  Ref<Section> section;
  std::atomic<bool> left{false};
};

struct MutexV2 final : Op {
  MutexV2() : Op(kNeverFolded | kNoGradient) {}

  Attr<std::string> container{this, "container", ""}, shared_name{this, "shared_name", ""};
  Attr<Tensor> own{this, "_section", {}};
  Output resource{this, "resource", DType::Resource};

  static Tensor new_section() { return Tensor::handle(DType::Resource, make<Section>(), {}); }
  void instantiate(Attrs& values) const override {
    if (!values[own.slot].as<Tensor>()) values[own.slot] = new_section();
  }
  void contract(Contract& c) const override { c.set(resource, {}); }
  void cpu(Call& k) const override { k.set(resource, k[own] ? k[own] : new_section()); }
};
EF_OP(MutexV2);

struct MutexLock final : Op {
  MutexLock() : Op(kOrdered | kNoGradient) {}

  Input mutex{this, "mutex", DType::Resource};
  Output mutex_lock{this, "mutex_lock", DType::Variant};

  void contract(Contract& c) const override { c.set(mutex_lock, {}); }
  void cpu(Call& k) const override {
    auto* section = k[mutex].object<Section>();
    if (!section) k.fail(mutex, "is not a handle to a mutex");
    if (!section->free.try_acquire()) {
      before_long_work();
      while (!section->free.try_acquire_for(std::chrono::milliseconds(20))) check_interrupt();
    }
    k.set(mutex_lock, Tensor::handle(DType::Variant, make<Holder>(Ref<Section>::share(section)), {}));
  }
};
EF_OP(MutexLock);

struct ConsumeMutexLock final : Op {
  ConsumeMutexLock() : Op(kOrdered | kNoGradient) {}

  Input mutex_lock{this, "mutex_lock", DType::Variant};

  void contract(Contract&) const override {}
  void cpu(Call& k) const override {
    auto* holder = k[mutex_lock].object<Holder>();
    if (!holder) k.fail(mutex_lock, "is not the result of a MutexLock");
    holder->leave();
  }
};
EF_OP(ConsumeMutexLock);

}  // namespace
}  // namespace ef
