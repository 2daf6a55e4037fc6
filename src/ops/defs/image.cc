// Resizing images. Positions are worked out in float, as TensorFlow's are, so that the same pixels are picked.
#include "ops/defs/image.h"

#include <algorithm>
#include <numbers>

#include "core/allocator.h"
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"

namespace ef {

Dims images_shape(const Contract& c, const Input& images) {
  Dims dims = c.with_rank(images, 4);
  if (dims.between(1, 3).contains(0)) c.fail(images, "has shape {}, with no pixels", dims);
  return dims;
}

Dims image_size(Contract& c, const Input& size) {
  c.require(size, {2});
  Dims dims = c.shape(size).merged(Dims::unknown(2));
  if (dims.contains(0)) c.fail(size, "is {}, but must be positive", dims);
  return dims;
}

Value image_size_of(const Value& images) { return emit<"Slice">({shape_of(images), int_vector({1}), int_vector({2})}); }

namespace {

using loops::Blend, loops::Filter, loops::Interpolation;

// How the `to` positions of a resized axis lie over the `from` positions of the original.
struct Axis {
  float scale() const {
    int64_t ends = corners && to > 1;
    return static_cast<float>(from - ends) / static_cast<float>(to - ends);
  }
  float position(int64_t i) const {
    float half = centers ? 0.5 : 0;
    return (static_cast<float>(i) + half) * scale() - half;
  }

  int64_t from, to;
  bool corners, centers;
};

struct Alignment {
  explicit Alignment(Op* op, bool has_centers = true) : corners(op, "align_corners", false) {
    if (has_centers) centers.emplace(op, "half_pixel_centers", false);
  }

  void check(const Contract& c) const {
    if (centers && c[corners] && c[*centers]) c.fail(*centers, "cannot be set along with align_corners");
  }
  Axis axis(const Site& site, const Dims& original, const Dims& resized, int64_t index) const {
    return {original[index], resized[index], site[corners], centers && site[*centers]};
  }

  Attr<bool> corners;
  std::optional<Attr<bool>> centers;
};

std::vector<Interpolation> interpolations(Blend blend, Axis axis) {
  check_room(axis.to, sizeof(Interpolation));
  std::vector<Interpolation> result(axis.to);
  for (int64_t i = 0; i < axis.to; ++i) {
    if (blend == Blend::Bilinear) {
      result[i] = interpolation_at(axis.position(i), axis.from);
    } else {
      float position = (static_cast<float>(i) + (axis.centers ? 0.5f : 0)) * axis.scale();
      result[i] = interpolation_at(axis.corners ? std::round(position) : std::floor(position), axis.from);
    }
  }
  return result;
}

Filter linear_filter(Axis axis) {
  Filter filter(axis.to, 2);
  for (auto [low, high, weight] : interpolations(Blend::Bilinear, axis)) {
    filter.taps.insert(filter.taps.end(), {{low, 1 - weight}, {high, weight}});
    filter.end_position();
  }
  return filter;
}

// Keys's cubic convolution, whose slope at a distance of 1 is `a`.
float cubic(float x, float a) {
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

// With half-pixel centres, taps beyond the edge are dropped. Without, they repeat the edge, and the cubic is sharper.
Filter cubic_filter(Axis axis) {
  constexpr float kSteps = 1024;  // TensorFlow looks its weights up in a table
  Filter filter(axis.to, 4);
  for (int64_t i = 0; i < axis.to; ++i) {
    float position = axis.position(i), floor = std::floor(position);
    float fraction = std::rint((position - floor) * kSteps) / kSteps;
    for (int offset = -1; offset <= 2; ++offset) {
      int64_t source = static_cast<int64_t>(floor) + offset, inside = std::clamp<int64_t>(source, 0, axis.from - 1);
      if (axis.centers && inside != source) continue;
      filter.taps.push_back(
          {inside, cubic(std::abs(static_cast<float>(offset) - fraction), axis.centers ? -0.5 : -0.75)});
    }
    axis.centers ? filter.end_normalized() : filter.end_position();
  }
  return filter;
}

// Each input pixel counts for as much of the output pixel as it covers.
Filter area_filter(Axis axis) {
  float scale = axis.from == 1 ? 1 : axis.scale();
  Filter filter(axis.to, static_cast<int64_t>(scale) + 2);
  for (int64_t i = 0; i < axis.to; ++i) {
    double begin = static_cast<float>(i) * scale, end = static_cast<float>(i + 1) * scale;
    for (auto source = static_cast<int64_t>(begin); static_cast<double>(source) < end; ++source) {
      double covered = std::min(end, static_cast<double>(source + 1)) - std::max(begin, static_cast<double>(source));
      filter.taps.push_back({std::min(source, axis.from - 1), static_cast<float>(covered / scale)});
    }
    filter.end_position();
  }
  return filter;
}

struct Resizing : Op {
  explicit Resizing(bool keeps_dtype = false)
      : output(this, "resized_images", keeps_dtype ? ArgType(T) : DType::Float32) {}

  TypeAttr T{this, "T", kReal};
  Input images{this, "images", T}, size{this, "size", DType::Int32};
  Output output;

  void contract(Contract& c) const override {
    Dims from = images_shape(c, images), to = image_size(c, size);
    c.set(output, {from[0], to[0], to[1], from[3]});
  }
};

struct AlignedResizing : Resizing {
  AlignedResizing(bool keeps_dtype, bool has_centers) : Resizing(keeps_dtype), alignment(this, has_centers) {}

  Alignment alignment;

  void contract(Contract& c) const override {
    alignment.check(c);
    Resizing::contract(c);
  }
  Axis axis(const Call& k, int64_t index) const { return alignment.axis(k, k[images].dims(), k.dims(output), index); }
  void set_gradient(Grad& g, const Op& op) const { g.set(images, emit_like(op, g, {g[output], g.saved(images)})); }
};

struct Interpolating final : AlignedResizing {
  explicit Interpolating(Blend blend) : AlignedResizing(blend == Blend::Nearest, true), blend(blend) {}

  Blend blend;

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (result.size() == 0) return;
    loops::resize(blend, result, k[images], interpolations(blend, axis(k, 1)), interpolations(blend, axis(k, 2)));
  }
  void gradient(Grad& g) const override {
    if (blend == Blend::Bilinear) return set_gradient(g, op_for<"ResizeBilinearGrad">());
    g.set(images, emit_like(op_for<"ResizeNearestNeighborGrad">(), g, {g[output], image_size_of(g.saved(images))}));
  }
};
EF_OP_AS(ResizeBilinear, Interpolating(Blend::Bilinear));
EF_OP_AS(ResizeNearestNeighbor, Interpolating(Blend::Nearest));

using FilterMaker = Filter (*)(Axis);

struct Filtering final : AlignedResizing {
  explicit Filtering(FilterMaker filter) : AlignedResizing(false, filter != area_filter), filter(filter) {}

  FilterMaker filter;

  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    if (result.size() > 0) loops::resample(result, k[images], filter(axis(k, 1)), filter(axis(k, 2)));
  }
  void gradient(Grad& g) const override {
    set_gradient(g, filter == area_filter ? op_for<"_ResizeAreaGrad">() : op_for<"ResizeBicubicGrad">());
  }
};
EF_OP_AS(ResizeBicubic, Filtering(cubic_filter));
EF_OP_AS(ResizeArea, Filtering(area_filter));

// Carries a gradient back through the filters that resized `original_image`.
struct ResizingGrad : Op {
  explicit ResizingGrad(bool one_dtype = false) : grads(this, "grads", one_dtype ? ArgType(T) : DType::Float32) {}

  TypeAttr T{this, "T", kFloat};
  Input grads, original_image{this, "original_image", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims original = images_shape(c, original_image);
    images_shape(c, grads);
    c.require(grads, {original[0], kUnknown, kUnknown, original[3]});
    c.set(output, original);
  }
  void carry_back(Call& k, FunctionRef<Filter(int64_t axis)> filter) const {
    Tensor result = Tensor::empty(DType::Float32, k.dims(output));
    if (result.size() > 0) {
      loops::resample(result, k[grads], filter(1).transposed(result.dims()[1]), filter(2).transposed(result.dims()[2]));
    }
    k.set(output, loops::cast(result, k[T]));
  }
};

struct FilteringGrad final : ResizingGrad {
  FilteringGrad(std::string_view forward, FilterMaker filter)
      : forward(forward), filter(filter), alignment(this, filter != area_filter) {}

  std::string_view forward;
  FilterMaker filter;
  Alignment alignment;

  void contract(Contract& c) const override {
    alignment.check(c);
    ResizingGrad::contract(c);
  }
  void cpu(Call& k) const override {
    carry_back(k, [&](int64_t index) { return filter(alignment.axis(k, k.dims(output), k[grads].dims(), index)); });
  }
  void gradient(Grad& g) const override {
    g.set(grads, emit_like(op_named(forward), g, {g[output], image_size_of(g.saved(grads))}));
  }
};
EF_OP_AS(ResizeBilinearGrad, FilteringGrad("ResizeBilinear", linear_filter));
EF_OP_AS(ResizeBicubicGrad, FilteringGrad("ResizeBicubic", cubic_filter));
EF_OP_AS(_ResizeAreaGrad, FilteringGrad("ResizeArea", area_filter));

struct ResizeNearestNeighborGrad final : Op {
  TypeAttr T{this, "T", kReal};
  Input grads{this, "grads", T}, size{this, "size", DType::Int32};
  Output output{this, "output", T};
  Alignment alignment{this};

  void contract(Contract& c) const override {
    alignment.check(c);
    Dims resized = c.with_rank(grads, 4), original = image_size(c, size);
    c.set(output, {resized[0], original[0], original[1], resized[3]});
  }
  void cpu(Call& k) const override {
    const Dims &dims = k.dims(output), &resized = k[grads].dims();
    if (k[grads].size() == 0) return k.set(output, Tensor::zeros(k[T], dims));
    Tensor given = kInteger.has(k[T]) ? loops::cast(k[grads], DType::Int64) : loops::widen(k[grads]);
    Tensor sums = Tensor::zeros(given.dtype(), dims);
    auto rows = interpolations(Blend::Nearest, alignment.axis(k, dims, resized, 1));
    auto columns = interpolations(Blend::Nearest, alignment.axis(k, dims, resized, 2));
    int64_t channels = dims[3], each = given.size() / dims[0];
    dispatch<(kFloat - kHalves) | kInt64>(sums.dtype(), [&]<class Sum>() {
      auto add_row = [&columns](Sum* to, const Sum* from, auto depth) {
        for (const Interpolation& column : columns) {
          Sum* pixel = to + column.low * depth;
#pragma GCC unroll 3
          for (int64_t c = 0, size = depth; c < size; ++c) pixel[c] += *from++;
        }
      };
      parallel_for(dims[0], 4 * each, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin * resized[1]; i < end * resized[1]; ++i) {
          Sum* to =
              sums.mutable_data<Sum>() + (i / resized[1] * dims[1] + rows[i % resized[1]].low) * dims[2] * channels;
          const Sum* from = given.data<Sum>() + i * resized[2] * channels;
          channels == 3 ? add_row(to, from, std::integral_constant<int64_t, 3>()) : add_row(to, from, channels);
        }
      });
    });
    k.set(output, loops::cast(sums, k[T]));
  }
  void gradient(Grad& g) const override {
    g.set(grads, emit_like(op_for<"ResizeNearestNeighbor">(), g, {g[output], image_size_of(g.saved(grads))}));
  }
};
EF_OP(ResizeNearestNeighborGrad);

// The inputs and attributes that place an image at `position * scale + translation`.
struct Placement {
  enum class Kernel { Lanczos1, Lanczos3, Lanczos5, Gaussian, Box, Triangle, KeysCubic, MitchellCubic };
  static constexpr float kRadii[] = {1, 3, 5, 1.5, 1, 1, 2, 2};

  explicit Placement(Op* op)
      : scale(op, "scale", DType::Float32),
        translation(op, "translation", DType::Float32),
        kernel(op, "kernel_type",
               {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"},
               Kernel::Lanczos3),
        antialias(op, "antialias", true) {}

  Input scale, translation;
  Choice<Kernel> kernel;
  Attr<bool> antialias;

  static float weight(Kernel kind, float x) {
    float radius = kRadii[static_cast<int>(kind)], angle = std::numbers::pi_v<float> * x;
    if (x >= radius) return 0;
    switch (kind) {
      case Kernel::Gaussian: return std::exp(-2 * x * x);
      case Kernel::Box: return x < 0.5f ? 1 : x == 0.5f ? 0.5 : 0;
      case Kernel::Triangle: return 1 - x;
      case Kernel::KeysCubic: return cubic(x, -0.5);
      case Kernel::MitchellCubic:  // Mitchell and Netravali's, with B = C = 1/3
        return (x < 1 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32) / 18;
      default: return x <= 1e-3f ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
    }
  }

  void check(const Contract& c) const {
    c.require(scale, {2});
    c.require(translation, {2});
  }
  // When shrinking, antialiasing widens the kernel to cover every input pixel.
  Filter filter(const Call& k, const Dims& original, const Dims& resized, int64_t axis) const {
    int64_t from = original[axis], to = resized[axis];
    float factor = k[scale].data<float>()[axis - 1], step = 1 / factor;
    if (!(factor > 0)) k.fail(scale, "holds {}, but must be positive", factor);
    float shift = -step * k[translation].data<float>()[axis - 1], width = k[antialias] ? std::max(step, 1.0f) : 1;
    float reach = kRadii[static_cast<int>(k[kernel])] * width;
    Filter result(to, clamp_position(2 * reach + 1, from) + 1);
    for (int64_t i = 0; i < to; ++i) {
      float center = (static_cast<float>(i) + 0.5f) * step + shift;
      int64_t last = center >= 0 && center <= static_cast<float>(from)
                         ? clamp_position(std::floor(center + reach - 0.5f), from)
                         : -1;
      for (int64_t source = clamp_position(std::ceil(center - reach - 0.5f), from); source <= last; ++source) {
        result.taps.push_back(
            {source, weight(k[kernel], std::abs((static_cast<float>(source) + 0.5f - center) * (1 / width)))});
      }
      result.end_normalized();
    }
    return result;
  }
};

struct ScaleAndTranslate final : Resizing {
  Placement placement{this};

  void contract(Contract& c) const override {
    placement.check(c);
    Resizing::contract(c);
  }
  void cpu(Call& k) const override {
    const Tensor& result = k.out(output);
    auto filter = [&](int64_t axis) { return placement.filter(k, k[images].dims(), result.dims(), axis); };
    if (result.size() > 0) loops::resample(result, k[images], filter(1), filter(2));
  }
  void gradient(Grad& g) const override {
    g.set(images, emit_like(op_for<"ScaleAndTranslateGrad">(), g,
                            {cast(g[output], g[T]), g.saved(images), g.saved(placement.scale),
                             g.saved(placement.translation)}));
  }
};
EF_OP(ScaleAndTranslate);

struct ScaleAndTranslateGrad final : ResizingGrad {
  ScaleAndTranslateGrad() : ResizingGrad(true) {}

  Placement placement{this};

  void contract(Contract& c) const override {
    placement.check(c);
    ResizingGrad::contract(c);
  }
  void cpu(Call& k) const override {
    carry_back(k, [&](int64_t axis) { return placement.filter(k, k.dims(output), k[grads].dims(), axis); });
  }
  void gradient(Grad& g) const override {
    Value size = image_size_of(g.saved(grads));
    const Value &scale = g.saved(placement.scale), &translation = g.saved(placement.translation);
    g.set(grads, cast(emit_like(op_for<"ScaleAndTranslate">(), g, {g[output], size, scale, translation}), g[T]));
  }
};
EF_OP(ScaleAndTranslateGrad);

}  // namespace
}  // namespace ef
