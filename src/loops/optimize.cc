#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/optimize.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/formulas-inl.h"
#include "loops/optimize.h"

#ifndef EF_LOOPS_OPTIMIZE_ONCE
#define EF_LOOPS_OPTIMIZE_ONCE
namespace ef::loops {
struct StepTable {
  using Loop = void (*)(void* const* slots, const void* gradient, const void* settings, bool option, int64_t count);
  Loop loops[static_cast<int>(StepRule::Count)][kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Some lanes of a variable. Every use goes to memory, so a variable that is passed twice sees its own updates.
template <class T>
struct Slot {
  HWY_INLINE Wide<T> operator*() const { return load(at, count); }
  HWY_INLINE Wide<T> set(Wide<T> value) const {
    store(value, at, count);
    return value;
  }
  HWY_INLINE Wide<T> add(Wide<T> value) const { return set(**this + value); }
  HWY_INLINE void subtract(Wide<T> value) const { set(**this - value); }
  // Moves a running average towards `value`.
  HWY_INLINE Wide<T> track(Wide<T> value, Wide<T> decay) const { return add((value - **this) * (Wide<T>(1) - decay)); }

  T* at;
  int64_t count;
};

namespace rules {

using std::sqrt;

// `s` are the variable and its slots, `g` is the gradient, and `h` are the scalar inputs in the op's order.
#define EF_RULE(types)                      \
  static constexpr DTypeSet kTypes = types; \
  template <class S, class V>               \
  HWY_INLINE static void apply(const S* s, V g, const V* h, [[maybe_unused]] bool option)

struct GradientDescent {
  EF_RULE(kInexact) { s[0].subtract(g * h[0]); }
};

// In this and the next two, the option is Nesterov's momentum.
struct Momentum {
  EF_RULE(kInexact) {
    V lr = h[0], momentum = h[1], velocity = s[1].set(*s[1] * momentum + g);
    s[0].subtract(option ? g * lr + velocity * momentum * lr : velocity * lr);
  }
};

struct KerasMomentum {
  EF_RULE(kInexact) {
    V lr = h[0], momentum = h[1], velocity = s[1].set(*s[1] * momentum - g * lr);
    s[0].add(option ? velocity * momentum - g * lr : velocity);
  }
};

template <class V>
HWY_INLINE V adam_rate(V beta1_power, V beta2_power, V lr) {
  return lr * sqrt(V(1) - beta2_power) / (V(1) - beta1_power);
}

struct Adam {
  EF_RULE(kInexact) {
    V beta1 = h[3], beta2 = h[4], epsilon = h[5];
    s[1].track(g, beta1);
    V v = s[2].track(g * g, beta2), direction = option ? g * (V(1) - beta1) + beta1 * *s[1] : *s[1];
    s[0].subtract(direction * adam_rate(h[0], h[1], h[2]) / (sqrt(v) + epsilon));
  }
};

struct AdamWithAmsgrad {
  EF_RULE(kFloat) {
    V beta1 = h[3], beta2 = h[4], epsilon = h[5];
    s[1].track(g, beta1);
    V v = s[2].track(g * g, beta2), peak = s[3].set(formulas::Maximum::of(*s[3], v));
    s[0].subtract(*s[1] * adam_rate(h[0], h[1], h[2]) / (sqrt(peak) + epsilon));
  }
};

struct AdaMax {
  EF_RULE(kFloat) {
    V beta1_power = h[0], lr = h[1], beta1 = h[2], beta2 = h[3], epsilon = h[4];
    s[1].track(g, beta1);
    V peak = s[2].set(formulas::Maximum::of(beta2 * *s[2], abs(g)));
    s[0].subtract(lr / (V(1) - beta1_power) * (*s[1] / (peak + epsilon)));
  }
};

// In these two, the option is whether the accumulator is updated.
struct Adagrad {
  EF_RULE(kInexact) { s[0].subtract(g * h[0] / sqrt(option ? s[1].add(g * g) : *s[1])); }
};

struct AdagradV2 {
  EF_RULE(kInexact) { s[0].subtract(g * h[0] / (sqrt(option ? s[1].add(g * g) : *s[1]) + h[1])); }
};

struct Adadelta {
  EF_RULE(kInexact) {
    V lr = h[0], rho = h[1], epsilon = h[2], squares = s[1].track(g * g, rho);
    V update = sqrt(*s[2] + epsilon) / sqrt(squares + epsilon) * g;
    s[0].subtract(update * lr);
    s[2].track(update * update, rho);
  }
};

struct RMSProp {
  EF_RULE(kInexact) {
    V lr = h[0], rho = h[1], momentum = h[2], epsilon = h[3], squares = s[1].track(g * g, rho);
    s[0].subtract(s[2].set(*s[2] * momentum + g * lr / sqrt(squares + epsilon)));
  }
};

struct CenteredRMSProp {
  EF_RULE(kInexact) {
    V lr = h[0], rho = h[1], momentum = h[2], epsilon = h[3];
    s[2].track(g * g, rho);
    V mean = s[1].track(g, rho);
    s[0].subtract(s[3].set(*s[3] * momentum + g * lr / sqrt(*s[2] - mean * mean + epsilon)));
  }
};

// x to the power -lr_power.
template <class V>
HWY_INLINE V ftrl_scale(V x, V lr_power) {
  if (!any(lr_power != V(-0.5))) return sqrt(x);
  return select(lr_power == V(0), V(1), exp(-lr_power * log(x)));
}

// With `scaled`, the linear slot holds its usual value times the learning rate.
template <class S, class V>
HWY_INLINE void ftrl(const S* s, V g, V shrunk, V lr, V l1, V l2, V lr_power, bool scaled) {
  V scale = ftrl_scale(*s[1] + g * g, lr_power), growth = scale - ftrl_scale(*s[1], lr_power);
  V linear = s[2].add(scaled ? shrunk * lr - growth * *s[0] : shrunk - growth / lr * *s[0]);
  V threshold = scaled ? l1 * lr : l1, quadratic = scaled ? scale + V(2) * l2 * lr : scale / lr + V(2) * l2;
  s[0].set(select(abs(linear) <= threshold, V(0), (copysign(threshold, linear) - linear) / quadratic));
  s[1].add(g * g);
}

struct Ftrl {
  EF_RULE(kFloat) { ftrl(s, g, g, h[0], h[1], h[2], h[3], option); }
};

struct FtrlV2 {
  EF_RULE(kFloat) { ftrl(s, g, g + V(2) * h[3] * *s[0], h[0], h[1], h[2], h[4], option); }
};

#undef EF_RULE

}  // namespace rules

template <class Rule, class T>
HWY_INLINE void step_lanes(T* const* bases, const T* gradient, const Wide<T>* settings, bool option, int64_t at,
                           int64_t count) {
  Slot<T> slots[kMaxSlots];
#pragma GCC unroll 4
  for (int i = 0; i < kMaxSlots; ++i) slots[i] = {bases[i] + at, count};
  Rule::apply(slots, load(gradient + at, count), settings, option);
}

template <class Rule, class T>
void step_run(void* const* slots, const void* gradient, const void* settings, bool option, int64_t count) {
  T* bases[kMaxSlots];
  Wide<T> wide[kMaxSettings];
  for (int i = 0; i < kMaxSlots; ++i) bases[i] = static_cast<T*>(slots[i]);
  for (int i = 0; i < kMaxSettings; ++i) wide[i] = splat(static_cast<const T*>(settings)[i]);
  const int64_t rest = count % kLanes<T>;
  for (int64_t at = 0; at < count - rest; at += kLanes<T>) {
    step_lanes<Rule>(bases, static_cast<const T*>(gradient), wide, option, at, kLanes<T>);
  }
  if (rest > 0) step_lanes<Rule>(bases, static_cast<const T*>(gradient), wide, option, count - rest, rest);
}

template <class Rule>
void add_rule(StepTable& table, StepRule rule) {
  for_each_type<(Rule::kTypes & kCompiledHere) - kHalves>(
      [&]<class T>() { table.loops[static_cast<int>(rule)][static_cast<int>(dtype_of<T>)] = step_run<Rule, T>; });
}

void add_rules(StepTable& table) {
#define EF_ADD_RULE(Name) add_rule<rules::Name>(table, StepRule::Name);
  EF_STEP_RULES(EF_ADD_RULE)
#undef EF_ADD_RULE
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(StepTable, add_rules)

namespace {

// Applies a step to runs of elements. Half types are widened a block at a time.
class Stepper {
 public:
  explicit Stepper(const Step& step) : step_(step), dtype_(step.gradient.dtype()), width_(size_of(dtype_)) {
    DType wide = kHalves.has(dtype_) ? DType::Float32 : dtype_;
    loop_ = loop_for(wide, loop_table().loops[static_cast<int>(step.rule)]);
    for (int64_t i = 0; i < step.settings.size(); ++i) {
      std::memcpy(settings_ + i * size_of(wide), widen(*step.settings[i]).data(), size_of(wide));
    }
    // Spare entries repeat the last slot, so that every pointer is valid.
    for (int64_t i = 0; i < kMaxSlots; ++i) slots_[i] = step.slots[std::min(i, step.slots.size() - 1)]->mutable_data();
  }

  void run(int64_t offset, int64_t gradient_offset, int64_t count) const {
    void* slots[kMaxSlots];
    const char* gradient = step_.gradient.data() + gradient_offset * width_;
    if (kHalves.has(dtype_)) return run_widened(offset, gradient, count);
    for (int i = 0; i < kMaxSlots; ++i) slots[i] = slots_[i] + offset * width_;
    loop_(slots, gradient, settings_, step_.option, count);
  }
  void prefetch(int64_t offset) const {
    for (int64_t i = 0; i < step_.slots.size(); ++i) __builtin_prefetch(slots_[i] + offset * width_, 1);
  }
  int64_t cost_each() const { return 2 * step_.slots.size(); }

 private:
  void run_widened(int64_t offset, const char* gradient, int64_t count) const {
    constexpr int64_t kBlock = 256;
    const Map &up = cast_map(dtype_, DType::Float32), &down = cast_map(DType::Float32, dtype_);
    float blocks[kMaxSlots][kBlock], gradient_block[kBlock];
    void* wide[kMaxSlots];  // a variable that is passed twice has one block
    for (int i = 0; i < kMaxSlots; ++i) wide[i] = blocks[std::ranges::find(slots_, slots_[i]) - slots_];
    for (int64_t done = 0; done < count; done += kBlock) {
      int64_t size = std::min(kBlock, count - done), at = (offset + done) * width_;
      up(gradient_block, gradient + done * width_, nullptr, size);
      for (int64_t i = 0; i < step_.slots.size(); ++i) up(wide[i], slots_[i] + at, nullptr, size);
      loop_(wide, gradient_block, settings_, step_.option, size);
      for (int64_t i = 0; i < step_.slots.size(); ++i) down(slots_[i] + at, wide[i], nullptr, size);
    }
  }

  const Step& step_;
  DType dtype_;
  int64_t width_;
  StepTable::Loop loop_;
  char* slots_[kMaxSlots];
  alignas(Complex128) char settings_[kMaxSettings * sizeof(Complex128)] = {};
};

}  // namespace

void take_step(const Step& step) {
  const Stepper stepper(step);
  parallel_for(step.gradient.size(), stepper.cost_each(),
               [&](int64_t begin, int64_t end) { stepper.run(begin, begin, end - begin); });
}

void take_step(const Step& step, std::span<const int64_t> offsets, int64_t width) {
  if (step.gradient.size() == 0) return;
  constexpr int64_t kAhead = 8;
  const Stepper stepper(step);
  // Each thread owns a part of the variable, so the updates of one row stay in order.
  int64_t count = std::ssize(offsets), parts = thread_count(), part_size = ceil_div(step.slots[0]->size(), parts);
  parallel_for(parts, count * (width + 32) * stepper.cost_each() / parts, [&](int64_t begin, int64_t end) {
    auto mine = [&](int64_t offset) { return offset >= begin * part_size && offset < end * part_size; };
    for (int64_t i = 0; i < count; ++i) {
      if (i + kAhead < count && mine(offsets[i + kAhead])) stepper.prefetch(offsets[i + kAhead]);
      if (mine(offsets[i])) stepper.run(offsets[i], i * width, width);
    }
  });
}

}  // namespace ef::loops
#endif
