#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/random.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/philox-inl.h"

#ifndef EF_LOOPS_RANDOM_ONCE
#define EF_LOOPS_RANDOM_ONCE
namespace ef::loops {
inline constexpr int64_t kChunkBytes = 4096, kChunkGrain = 16 * kBlockGrain;  // the grain is two of the widest vectors
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Doubles take the first word of each pair as their high half. Without `chosen`, the blocks are consecutive.
template <bool kFirstIsHigh>
HWY_INLINE void draw_words(const Philox& stream, const uint64_t* chosen, uint64_t* pairs, int64_t bytes) {
  const U64Tag tag;
  constexpr int64_t kStep = kLanes<double>;
  U64s offsets = hn::Iota(tag, 0);
  for (int64_t block = 0; block < bytes / 16; block += kStep, offsets = hn::Add(offsets, hn::Set(tag, kStep))) {
    auto [w] = philox(stream, chosen ? hn::LoadU(tag, chosen + block) : offsets);
    hn::StoreInterleaved2(join_words(w[kFirstIsHigh], w[!kFirstIsHigh]),
                          join_words(w[2 + kFirstIsHigh], w[3 - kFirstIsHigh]), tag, pairs + 2 * block);
  }
}

template <class T>
HWY_INLINE void shape_floats(T* values, int64_t count, Draw draw) {
  using V = Pack<T>;
  const hn::ScalableTag<T> tag;
  if (draw == Draw::Uniform) {
    for (int64_t i = 0; i < count; i += kLanes<T>) store(unit_interval<T>(load(values + i).bits()), values + i);
    return;
  }
  for (int64_t i = 0; i < count; i += 2 * kLanes<T>) {  // Box-Muller
    V first, second;
    hn::LoadInterleaved2(tag, values + i, first.raw, second.raw);
    V radius = sqrt(V(-2) * log_of_normal(clamped(unit_interval<T>(first.bits()), 1e-7, 1)));
    auto [sine, cosine] = sine_cosine(V(2 * std::numbers::pi) * unit_interval<T>(second.bits()));
    hn::StoreInterleaved2((sine * radius).raw, (cosine * radius).raw, tag, values + i);
  }
}

// Fills a multiple of kChunkGrain bytes.
void draw_chunk(Philox stream, const uint64_t* chosen, void* chunk, int64_t bytes, Draw draw, bool doubles) {
  if (doubles) {
    draw_words<true>(stream, chosen, static_cast<uint64_t*>(chunk), bytes);
    shape_floats(static_cast<double*>(chunk), bytes / 8, draw);
  } else {
    draw_words<false>(stream, chosen, static_cast<uint64_t*>(chunk), bytes);
    if (draw != Draw::Bits) shape_floats(static_cast<float*>(chunk), bytes / 4, draw);
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

HWY_EXPORT(draw_chunk);

namespace {

// Calls `finish(out, drawn, count)` to turn each chunk of 4 or 8-byte draws into elements of `result`.
template <class Finish>
void draw_all(const Tensor& result, Philox stream, Draw draw, Finish finish) {
  choose_target();
  int64_t width = size_of(result.dtype()), drawn_width = std::max<int64_t>(width, 4), size = kChunkBytes / drawn_width;
  parallel_for(ceil_div(result.size(), size), 2 * kChunkBytes, [&](int64_t begin, int64_t end) {
    alignas(64) char chunk[kChunkBytes];
    for (int64_t i = begin; i < end; ++i) {
      int64_t count = std::min(size, result.size() - i * size);
      HWY_DYNAMIC_DISPATCH(draw_chunk)(stream.skipped(i * kChunkBytes / 16), nullptr, chunk,
                                       ceil_div(count * drawn_width, kChunkGrain) * kChunkGrain, draw,
                                       result.dtype() == DType::Float64);
      finish(result.mutable_data() + i * size * width, chunk, count);
    }
  });
}

void draw_as_is(const Tensor& result, Philox stream, Draw draw) {
  draw_all(result, stream, draw,
           [&](char* out, const char* drawn, int64_t count) { copy_elements(result.dtype(), out, drawn, count); });
}

}  // namespace

Philox Philox::from_seed(uint64_t first, uint64_t second) {
  Tensor mixed = Tensor::empty(DType::UInt64, {2});
  random_bits(mixed, {0x02461E29'3EC8F720, first, second});
  return {mixed.data<uint64_t>()[0], 0, mixed.data<uint64_t>()[1]};
}

void draw_blocks(Philox stream, const uint64_t* offsets, int64_t count, void* drawn, Draw draw, bool doubles) {
  choose_target();
  HWY_DYNAMIC_DISPATCH(draw_chunk)(stream, offsets, drawn, ceil_div(count, kBlockGrain) * kChunkGrain, draw, doubles);
}

void random_bits(const Tensor& result, Philox stream) { draw_as_is(result, stream, Draw::Bits); }

void random_uniform(const Tensor& result, Philox stream) {
  if (!kHalves.has(result.dtype())) return draw_as_is(result, stream, Draw::Uniform);
  dispatch<kHalves>(result.dtype(), [&]<class T>() {
    constexpr int kSteps = std::is_same_v<T, Half> ? 1 << 10 : 1 << 7;  // the mantissa's
    draw_all(result, stream, Draw::Bits, [](char* out, const char* drawn, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        int step = reinterpret_cast<const int32_t*>(drawn)[i] & (kSteps - 1);
        reinterpret_cast<T*>(out)[i] = T(static_cast<float>(step) / kSteps);
      }
    });
  });
}

void random_normal(const Tensor& result, Philox stream) {
  if (!kHalves.has(result.dtype())) return draw_as_is(result, stream, Draw::Normal);
  const Map& round = cast_map(DType::Float32, result.dtype());
  draw_all(result, stream, Draw::Normal,
           [&](char* out, const void* drawn, int64_t count) { round(out, &drawn, 0u, count); });
}

void random_integers(const Tensor& result, Philox stream, uint64_t low, uint64_t range) {
  dispatch<kWideUnsigned>(size_of(result.dtype()) == 4 ? DType::UInt32 : DType::UInt64, [&]<class T>() {
    draw_all(result, stream, Draw::Bits, [=](char* out, const char* drawn, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        reinterpret_cast<T*>(out)[i] = T(low) + reinterpret_cast<const T*>(drawn)[i] % T(range);
      }
    });
  });
}

}  // namespace ef::loops
#endif
