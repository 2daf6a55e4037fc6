// Projective transforms of images, which rotations, shifts, zooms and shears are made of.
#include "core/scalar.h"
#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "ops/defs/image.h"

namespace ef {
namespace {

enum class Sampling { Nearest, Bilinear };
enum class Border { Constant, Reflect, Wrap, Nearest };

// Brings a position inside an axis. A constant border leaves it near enough to fit an integer.
float folded(float at, float size, Border border) {
  if (at >= 0 && at <= size - 1) return at;
  if (border == Border::Constant) return at > -2 ? std::min(at, size + 1) : -2;
  if (border == Border::Reflect) {
    float period = 2 * size, rest = at - period * std::trunc(at / period);
    at = at < 0 ? (rest < -size ? rest + period : -rest - 1) : (rest < size ? rest : period - rest - 1);
  } else if (border == Border::Wrap) {
    at += size * ((at < 0) - std::trunc(at / (size - 1)));
  }
  return at > 0 ? std::min(at, size - 1) : 0;
}

struct Warping : Op {
  TypeAttr dtype{this, "dtype", kFloat | kIndex | only(DType::UInt8)};
  Input images{this, "images", dtype}, transforms{this, "transforms", DType::Float32};
  Input output_shape{this, "output_shape", DType::Int32};
  Output result{this, "transformed_images", dtype};
  Choice<Sampling> interpolation{this, "interpolation", {"NEAREST", "BILINEAR"}};
  Choice<Border> fill_mode{this, "fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, Border::Constant};

  void contract(Contract& c) const override {
    Dims dims = images_shape(c, images), given = c.require(transforms, {kUnknown, 8});
    if (given[0] != 1 && !sizes_fit(given[0], dims[0]))
      c.fail(transforms, "has shape {}, but must have 1 row or one for each of {} images", given, dims[0]);
    c.set(result, dims.first(1) + image_size(c, output_shape) + dims.from(3));
  }

  static DType working_dtype(DType given) {
    return size_of(given) < 4 || given == DType::Float32 ? DType::Float32 : DType::Float64;
  }

  // For each pixel of a row of the warped image, calls `visit(column, pixels, weights)` with the four that it is made
  // of. Those outside the source are -1.
  template <class Visit>
  void trace_row(const Call& k, const Dims& source, int64_t image, int64_t row, int64_t width,
                 const Visit& visit) const {
    const float *t = k[transforms].data<float>() + (k[transforms].size() > 8 ? 8 * image : 0),
                y = static_cast<float>(row);
    const int64_t rows = source[1], columns = source[2];
    const Border border = k[fill_mode];
    const bool nearest = k[interpolation] == Sampling::Nearest;
    auto pixel = [&](int64_t i, int64_t j) {
      return i >= 0 && i < rows && j >= 0 && j < columns ? (image * rows + i) * columns + j : -1;
    };
    for (int64_t column = 0; column < width; ++column) {
      float x = static_cast<float>(column), depth = t[6] * x + t[7] * y + 1;
      float across =
          depth == 0 ? -2 : folded((t[0] * x + t[1] * y + t[2]) / depth, static_cast<float>(columns), border);
      float down = depth == 0 ? -2 : folded((t[3] * x + t[4] * y + t[5]) / depth, static_cast<float>(rows), border);
      if (nearest) {
        auto closest = [](float at) { return static_cast<int64_t>(at + std::copysign(0.5, at)); };
        const int64_t pixels[] = {pixel(closest(down), closest(across))};
        const float weights[] = {1};
        visit(column, pixels, weights);
      } else {
        float top = std::floor(down), left = std::floor(across), u = across - left, v = down - top;
        auto i = static_cast<int64_t>(top), j = static_cast<int64_t>(left);
        const int64_t pixels[] = {pixel(i, j), pixel(i, j + 1), pixel(i + 1, j), pixel(i + 1, j + 1)};
        const float weights[] = {(1 - v) * (1 - u), (1 - v) * u, v * (1 - u), v * u};
        visit(column, pixels, weights);
      }
    }
  }

  // Each of the two ops is linear in the images, and is the other's gradient.
  void set_gradient(Grad& g, const Op& adjoint) const {
    Value size = emit<"Slice">({shape_of(g.saved(images)), int_vector({1}), int_vector({2})});
    g.set(images, emit_like(adjoint, g, {g[result], g.saved(transforms), size}));
  }
};

// The pixel at (x, y) comes from ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k = c0 x + c1 y + 1.
struct ImageProjectiveTransform final : Warping {
  explicit ImageProjectiveTransform(int version) {
    if (version == 3) fill_value.emplace(this, "fill_value", DType::Float32);
  }

  std::optional<Input> fill_value;

  void contract(Contract& c) const override {
    if (fill_value) c.require_scalar(*fill_value);
    Warping::contract(c);
  }
  void cpu(Call& k) const override {
    const Dims& dims = k.dims(result);
    if (dims.contains(0)) return void(k.out(result));
    Tensor source = loops::cast(k[images], working_dtype(k[dtype])), warped = Tensor::empty(source.dtype(), dims);
    Tensor fill =
        loops::cast(loops::cast(fill_value ? k[*fill_value] : Tensor::scalar(0.0f), k[dtype]), source.dtype());
    dispatch<kFloat - kHalves>(source.dtype(), [&]<class T>() {
      const int64_t width = dims[2], channels = dims[3];
      const std::vector<T> outside(channels, *fill.data<T>());
      parallel_for(dims[0] * dims[1], width * (40 + 4 * channels), [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          auto blend = [&, to = warped.mutable_data<T>() + line * width * channels,
                        from = source.data<T>()]<size_t kTaps>(int64_t column, const int64_t(&pixels)[kTaps],
                                                               const float(&weights)[kTaps]) {
            const T* taps[kTaps];
            for (size_t i = 0; i < kTaps; ++i) taps[i] = pixels[i] < 0 ? outside.data() : from + pixels[i] * channels;
            for (int64_t channel = 0; channel < channels; ++channel) {
              T sum = weights[0] * taps[0][channel];
              for (size_t i = 1; i < kTaps; ++i) sum += weights[i] * taps[i][channel];
              to[column * channels + channel] = sum;
            }
          };
          trace_row(k, source.dims(), line / dims[1], line % dims[1], width, blend);
        }
      });
    });
    k.set(result, loops::cast(warped, k[dtype]));
  }
  void gradient(Grad& g) const override { set_gradient(g, op_for<"_ProjectiveTransformGrad">()); }
};
EF_OP_AS(ImageProjectiveTransformV2, ImageProjectiveTransform(2));
EF_OP_AS(ImageProjectiveTransformV3, ImageProjectiveTransform(3));

struct ProjectiveTransformGrad final : Warping {
  void cpu(Call& k) const override {
    if (k.dims(result).contains(0)) return void(k.out(result));
    Tensor dy = loops::cast(k[images], DType::Float64), dx = Tensor::zeros(DType::Float64, k.dims(result));
    const int64_t height = dy.dims()[1], width = dy.dims()[2], channels = dy.dims()[3];
    parallel_for(dy.dims()[0], height * width * (40 + 8 * channels), [&](int64_t begin, int64_t end) {
      for (int64_t line = begin * height; line < end * height; ++line) {
        auto spread = [&](int64_t column, std::span<const int64_t> pixels, const float* weights) {
          const double* from = dy.data<double>() + (line * width + column) * channels;
          for (size_t i = 0; i < pixels.size(); ++i) {
            for (int64_t channel = 0; channel < channels && pixels[i] >= 0; ++channel)
              dx.mutable_data<double>()[pixels[i] * channels + channel] += weights[i] * from[channel];
          }
        };
        trace_row(k, dx.dims(), line / height, line % height, width, spread);
      }
    });
    k.set(result, loops::cast(dx, k[dtype]));
  }
  void gradient(Grad& g) const override { set_gradient(g, op_for<"ImageProjectiveTransformV2">()); }
};
EF_OP_AS(_ProjectiveTransformGrad, ProjectiveTransformGrad);

}  // namespace
}  // namespace ef
