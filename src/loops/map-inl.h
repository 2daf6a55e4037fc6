// Turns a formula into Map loops.
#if defined(EF_LOOPS_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_MAP_INL_H
#undef EF_LOOPS_MAP_INL_H
#else
#define EF_LOOPS_MAP_INL_H
#endif

#include "loops/formulas-inl.h"
#include "loops/map_table.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// The compiler vectorises bytes, but not bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

// An operand read kBlock elements at a time. A repeated value becomes a block that is read again and again, so that one
// loop serves every mix of operands.
template <class T, int64_t kBlock>
class Operand {
 public:
  HWY_INLINE Operand(const void* elements, bool repeated, int64_t count)
      : start_(static_cast<const T*>(elements)), moving_(repeated ? 0 : ~int64_t{0}) {
    if (!repeated) return;
    std::fill_n(block_, count < 16 ? std::min<int64_t>(kBlock, 16) : kBlock, T(*start_));
    start_ = block_;
  }
  HWY_INLINE const T* at(int64_t index) const { return start_ + (index & moving_); }

 private:
  const T* start_;
  int64_t moving_;
  union {  // left unconstructed: std::complex would clear it on every call
    T block_[kBlock];
  };
};

template <class F, class T, class... In>
HWY_INLINE void map_packs(T* result, int64_t count, const In&... operands) {
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) store(F::of(load(operands.at(i))...), result + i);
  if (i < count) store(F::of(load(operands.at(i), count - i)...), result + i, count - i);
}

template <class F, class Result, class... In>
HWY_INLINE void map_block(Result* result, int64_t count, const In*... operands) {
#pragma GCC ivdep
  for (int64_t i = 0; i < count; ++i) result[i] = F::of(operands[i]...);
}

inline constexpr int64_t kScalarBlock = 128;

template <class F, class Result, class... In>
HWY_INLINE void map_scalars(Result* result, int64_t count, const In&... operands) {
  for (int64_t i = 0; i < count; i += kScalarBlock) {
    map_block<F>(result + i, std::min(kScalarBlock, count - i), operands.at(i)...);
  }
}

template <class F, class Result, class... In>
struct MapLoop {
  static constexpr DType kResult = dtype_of<Result>;
  static constexpr int kArity = sizeof...(In);

  static void run(void* result, const void* const* operands, unsigned repeated, int64_t count) {
    run(static_cast<Stored<Result>*>(result), operands, repeated, count, std::index_sequence_for<In...>());
  }

 private:
  template <size_t... kAt>
  HWY_INLINE static void run(Stored<Result>* result, const void* const* operands, unsigned repeated, int64_t count,
                             std::index_sequence<kAt...>) {
    if constexpr ((!std::is_trivially_destructible_v<In> || ...)) {
      for (int64_t i = 0; i < count; ++i) {
        result[i] = F::of(static_cast<const In*>(operands[kAt])[repeated >> kAt & 1 ? 0 : i]...);
      }
    } else if constexpr (F::kPacked && packs<Result>) {
      map_packs<F>(result, count, Operand<In, kLanes<In>>(operands[kAt], repeated >> kAt & 1, count)...);
    } else {
      map_scalars<F>(result, count, Operand<Stored<In>, kScalarBlock>(operands[kAt], repeated >> kAt & 1, count)...);
    }
  }
};

template <class F, class T>
constexpr auto loop_of() {
  using V = std::conditional_t<F::kPacked, Wide<T>, T>;
  return []<class Result, class... In>(Result (*)(In...)) {
    return MapLoop<F, std::conditional_t<std::is_same_v<Result, V>, T, Result>, std::conditional_t<true, T, In>...>();
  }(static_cast<decltype(&F::template of<V>)>(nullptr));
}

template <class F, class T>
using LoopOf = decltype(loop_of<F, T>());

template <class F>
void add_maps(Map* maps) {
  for_each_type<(F::kTypes & kCompiledHere) - kHalves>([&]<class T>() {
    using Loop = LoopOf<F, T>;
    int cost = F::kCost * (packs<T> || std::is_integral_v<T> ? 1 : 8);
    maps[static_cast<int>(dtype_of<T>)] = {Loop::run, Loop::kResult, DType::Invalid, Loop::kArity, cost};
  });
  for (DType half : {DType::Float16, DType::BFloat16}) {
    if (!F::kTypes.has(half)) continue;
    Map& map = maps[static_cast<int>(half)] = maps[static_cast<int>(DType::Float32)];
    map.narrow = half;
    map.cost += 2;
    if (map.result == DType::Float32) map.result = half;
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#undef EF_ADD_MAPS
#define EF_ADD_MAPS(Name) add_maps<formulas::Name>(table.maps[static_cast<int>(Formula::Name)]);

#endif
