// A mixed-radix transform, and Bluestein's for lengths with a large prime factor. Several lines are interleaved and
// transformed together, one in each lane.
#include "loops/fft.h"

#include <algorithm>
#include <memory>
#include <numbers>
#include <vector>

#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/butterflies.h"
#include "loops/fft_lines.h"

namespace ef::loops {
namespace {

// exp(-2 pi i k / n), exact at the quarter turns.
Complex128 root_of_unity(int64_t k, int64_t n) {
  int64_t quarter = (8 * k + n) / (2 * n);
  Complex128 z =
      std::polar(1.0, -std::numbers::pi / 2 * static_cast<double>(4 * k - quarter * n) / static_cast<double>(n));
  for (; quarter > 0; --quarter) z = {z.imag(), -z.real()};
  return z;
}

// The first `count` roots of order n, each the product of entries from two short tables.
template <class R>
Tensor roots_of_unity(int64_t count, int64_t n) {
  Tensor roots = Tensor::empty(dtype_of<std::complex<R>>, {count});
  std::vector<Complex128> fine(count <= 256 ? 1 : 256);
  for (int64_t k = 0; k < std::ssize(fine); ++k) fine[k] = root_of_unity(k, n);
  for (int64_t k = 0; k < count;) {
    Complex128 coarse = root_of_unity(k, n);
    for (int64_t i = 0; i < std::ssize(fine) && k < count; ++i) {
      roots.mutable_data<std::complex<R>>()[k++] = std::complex<R>(coarse * fine[i]);
    }
  }
  return roots;
}

// The least length of `least` or more that has no factors but 2, 3 and 5.
int64_t smooth_length(int64_t least) {
  int64_t best = 2 * least;
  for (int64_t fives = 16; fives < best; fives *= 5) {
    for (int64_t threes = fives; threes < best; threes *= 3) {
      int64_t length = threes;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// Multiplies each of `count` rows of `width` numbers by its factor.
template <class R>
void scale_rows(Planes<R> z, const std::complex<R>* factors, int64_t count, int64_t width) {
  auto scale = [&](int64_t at, R re, R im) {
    R old = z.re[at];
    z.re[at] = old * re - z.im[at] * im;
    z.im[at] = old * im + z.im[at] * re;
  };
  if (width == 1) {
#pragma GCC ivdep
    for (int64_t k = 0; k < count; ++k) scale(k, factors[k].real(), factors[k].imag());
    return;
  }
  for (int64_t k = 0; k < count; ++k) {
    std::complex<R> factor = factors[k];
#pragma GCC ivdep
    for (int64_t at = k * width; at < (k + 1) * width; ++at) scale(at, factor.real(), factor.imag());
  }
}

// The forward complex transform of one length.
template <class R>
class Plan {
  using C = std::complex<R>;

 public:
  // With `of_pairs`, it also serves real lines twice as long, read as complex ones.
  Plan(int64_t n, bool of_pairs) : n(n), of_pairs(of_pairs), room(n) {
    bool smooth = factor(n);
    if (!smooth) factor(room = smooth_length(2 * n - 1));
    roots_ = roots_of_unity<R>(room, room);
    if (!smooth) prepare_chirp();
    if (of_pairs) half_roots_ = roots_of_unity<R>(n / 2 + 1, 2 * n);
  }

  // Both buffers hold `room` rows of `width` numbers. They are exchanged as need be, to leave the result in `data`.
  void transform(Planes<R>& data, Planes<R>& spare, int64_t width) const {
    if (!chirp_) return run_passes(data, spare, width);
    scale_rows(data, chirp_.data<C>(), n, width);
    for (R* plane : {data.re, data.im}) std::fill(plane + n * width, plane + room * width, R(0));
    run_passes(data, spare, width);
    scale_rows(data, filter_.data<C>(), room, width);
    data = data.swapped();
    run_passes(data, spare, width);
    data = data.swapped();
    scale_rows(data, chirp_.data<C>(), n, width);
  }

  // Turns the transform of pairs into the n + 1 coefficients of the real line or, doubling them, the other way.
  void untangle(Planes<R> z, int64_t width, bool inverse) const {
    const R scale = inverse ? 1 : 0.5;
    for (int64_t lane = 0, last = n * width; lane < width; ++lane) {
      R a = z.re[lane], b = inverse ? z.re[last + lane] : z.im[lane];
      z.re[lane] = a + b;
      z.im[lane] = inverse ? a - b : 0;
      z.re[last + lane] = a - b;
      z.im[last + lane] = 0;
    }
    for (int64_t k = 1; 2 * k <= n; ++k) {
      C root = half_roots_.data<C>()[k];
      const R re = scale * root.imag(), im = inverse ? root.real() : -scale * root.real();
      const int64_t mirror = (n - 2 * k) * width;
#pragma GCC ivdep
      for (int64_t at = k * width; at < (k + 1) * width; ++at) {
        R even_re = scale * (z.re[at] + z.re[at + mirror]), even_im = scale * (z.im[at] - z.im[at + mirror]);
        R gap_re = z.re[at] - z.re[at + mirror], gap_im = z.im[at] + z.im[at + mirror];
        R odd_re = gap_re * re - gap_im * im, odd_im = gap_re * im + gap_im * re;
        z.re[at] = even_re + odd_re, z.im[at] = even_im + odd_im;
        z.re[at + mirror] = even_re - odd_re, z.im[at + mirror] = odd_im - even_im;
      }
    }
  }

  const int64_t n;
  const bool of_pairs;
  int64_t room;

 private:
  bool factor(int64_t length) {
    radices_.clear();
    for (; length % 4 == 0; length /= 4) radices_.push_back(4);
    for (int64_t radix = 2; radix <= kMaxRadix; ++radix) {
      for (; length % radix == 0; length /= radix) radices_.push_back(radix);
    }
    return length == 1;
  }

  // Since 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp, which may be padded at will.
  void prepare_chirp() {
    chirp_ = Tensor::empty(dtype_of<C>, {n});
    filter_ = Tensor::empty(dtype_of<C>, {room});
    Tensor memory = Tensor::zeros(dtype_of<R>, {4, room}), roots = roots_of_unity<R>(2 * n, 2 * n);
    R* base = memory.mutable_data<R>();
    Planes<R> data{base, base + room}, spare{base + 2 * room, base + 3 * room};
    for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k++ + 1) % (2 * n)) {
      C z = chirp_.mutable_data<C>()[k] = roots.data<C>()[square];
      for (int64_t at : {k, (room - k) % room}) data.re[at] = z.real(), data.im[at] = -z.imag();
    }
    run_passes(data, spare, 1);
    for (int64_t k = 0; k < room; ++k) filter_.mutable_data<C>()[k] = C(data.re[k], data.im[k]) / static_cast<R>(room);
  }

  void run_passes(Planes<R>& data, Planes<R>& spare, int64_t width) const {
    int64_t done = 1;
    for (int64_t radix : radices_) {
      butterflies<R>().pass({data, spare, radix, room / done / radix, done * width, roots_.data<R>(), done});
      std::swap(data, spare);
      done *= radix;
    }
  }

  Ints radices_;
  Tensor roots_, half_roots_, chirp_, filter_;
};

// Each calling thread keeps its latest plans, within a bound on their number and on their total length.
template <class R>
std::shared_ptr<const Plan<R>> plan_for(int64_t n, bool of_pairs) {
  constexpr int64_t kMaxPlans = 16, kMaxLength = (32 << 20) / sizeof(std::complex<R>);
  thread_local std::vector<std::shared_ptr<const Plan<R>>> plans;
  auto found =
      std::ranges::find_if(plans, [&](const auto& plan) { return plan->n == n && plan->of_pairs == of_pairs; });
  if (found != plans.end()) return std::rotate(plans.begin(), found, found + 1), plans[0];
  auto plan = std::make_shared<const Plan<R>>(n, of_pairs);
  if (plan->room > kMaxLength) return plan;
  plans.insert(plans.begin(), plan);
  int64_t kept = 0;
  for (int64_t total = 0; kept < std::min(std::ssize(plans), kMaxPlans); ++kept) {
    if ((total += plans[kept]->room) > kMaxLength) break;
  }
  plans.resize(kept);
  return plan;
}

template <class R>
Tensor transform_axis(const Tensor& input, int64_t axis, int64_t n, Fourier kind) {
  const bool from_real = kind == Fourier::FromReal, to_real = kind == Fourier::ToReal;
  const bool inverse = to_real || kind == Fourier::Inverse, pairs = (from_real || to_real) && n % 2 == 0;
  const int64_t reads = to_real ? n / 2 + 1 : n, writes = from_real ? n / 2 + 1 : n;
  Tensor result = Tensor::empty(to_real ? dtype_of<R> : dtype_of<std::complex<R>>, input.dims().with(axis, writes));
  const auto plan = plan_for<R>(pairs ? n / 2 : n, pairs);
  const int64_t inner = input.dims().from(axis + 1).count(), count = result.size() / writes;
  // A real line that is read as pairs is laid out as a complex one. Real axes are innermost.
  const int64_t stored = input.dims()[axis];
  const Lines sources = from_real ? Lines{stored, 1, 1, pairs, count} : Lines{stored, inner, 2, true, count};
  const Lines targets = to_real ? Lines{n, 1, 1, pairs, count} : Lines{writes, inner, 2, true, count};
  // A lone line fills the lanes too after its first passes, and long ones would not fit the cache together.
  const int64_t lanes = butterflies<R>().lanes;
  const int64_t width = 2 * count > lanes && plan->room <= (inner > 1 ? 1 << 16 : 1 << 13) ? lanes : 1;
  const int64_t plane = (plan->room + 1) * width + 80;  // the spare room keeps the planes in different cache sets
  const R scale = inverse ? R(1) / static_cast<R>(n) : 1;
  const R* from = input.data<R>();
  R* to = result.mutable_data<R>();

  parallel_for(ceil_div(count, width), 16 * plane, [&](int64_t begin, int64_t end) {
    Tensor memory = Tensor::empty(dtype_of<R>, {4 * plane + 16});
    R* base = memory.mutable_data<R>();
    base += -reinterpret_cast<uintptr_t>(base) % 64 / sizeof(R);
    for (int64_t first = begin * width; first < end * width; first += width) {
      Planes<R> z{base, base + plane}, spare{base + 2 * plane, base + 3 * plane};
      move_lines<true>(from, sources, first, z, width, from_real && pairs ? n / 2 : reads, R(1));
      if (to_real && pairs) plan->untangle(z, width, true);
      if (to_real && !pairs) {
        std::fill_n(z.im, width, R(0));
        for (int64_t k = reads; k < n; ++k) {
          std::copy_n(z.re + (n - k) * width, width, z.re + k * width);
          std::transform(z.im + (n - k) * width, z.im + (n - k + 1) * width, z.im + k * width, std::negate());
        }
      }
      if (inverse) z = z.swapped();
      plan->transform(z, spare, width);
      if (inverse) z = z.swapped();
      if (from_real && pairs) plan->untangle(z, width, false);
      if (from_real && !pairs) std::fill_n(z.im, width, R(0));
      move_lines<false>(to, targets, first, z, width, to_real && pairs ? n / 2 : writes, scale);
    }
  });
  return result;
}

}  // namespace

Tensor fft(const Tensor& input, int64_t axis, int64_t n, Fourier kind) {
  bool single = input.dtype() == DType::Float32 || input.dtype() == DType::Complex64;
  return (single ? transform_axis<float> : transform_axis<double>)(input, axis, n, kind);
}

}  // namespace ef::loops
