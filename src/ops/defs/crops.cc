// Cutting boxes and patches out of images.
#include <algorithm>
#include <cstring>

#include "core/allocator.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/defs/image.h"

namespace ef {
namespace {

using loops::Blend, loops::Interpolation;

// Where a crop's rows, or its columns, fall in the image. Those inside it are one run, which starts at `first`.
struct CropAxis {
  CropAxis(Blend blend, float begin, float end, int64_t size, int64_t count) {
    auto last = static_cast<float>(size - 1);
    float step = count > 1 ? (end - begin) * last / static_cast<float>(count - 1) : 0;
    check_room(count, sizeof(Interpolation));
    inside.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      float position = count > 1 ? begin * last + static_cast<float>(i) * step : 0.5f * (begin + end) * last;
      if (!(position >= 0 && position <= last)) continue;
      if (inside.empty()) first = i;
      inside.push_back(interpolation_at(blend == Blend::Nearest ? std::round(position) : position, size));
    }
  }

  int64_t first = 0;
  std::vector<Interpolation> inside;
};

struct Crop {
  // Calls `visit(y, x, row, column)` for each of the crop's pixels that lies inside the image.
  template <class Visit>
  void each_pixel(const Visit& visit) const {
    for (int64_t y = 0; y < std::ssize(rows.inside); ++y) {
      for (int64_t x = 0; x < std::ssize(columns.inside); ++x) {
        visit(rows.first + y, columns.first + x, rows.inside[y], columns.inside[x]);
      }
    }
  }

  int64_t image;
  CropAxis rows, columns;
};

// Each box is (top, left, bottom, right), from 0 to 1 across the image that `box_ind` names.
struct Boxes {
  explicit Boxes(Op* op)
      : corners(op, "boxes", DType::Float32),
        images(op, "box_ind", DType::Int32),
        method(op, "method", {"bilinear", "nearest"}, Blend::Bilinear) {}

  Input corners, images;
  Choice<Blend> method;

  int64_t count(const Contract& c) const { return c.require(images, {c.require(corners, {kUnknown, 4})[0]})[0]; }
  void check_values(const Call& k, int64_t batch) const {
    for (int32_t image : std::span(k[images].data<int32_t>(), k[images].size())) {
      if (image < 0 || image >= batch)
        fail(Code::OutOfRange, "box_ind holds {}, which is outside [0, {})", image, batch);
    }
    for (float corner : std::span(k[corners].data<float>(), k[corners].size())) {
      if (!std::isfinite(corner)) k.fail(corners, "holds {}, which is not finite", corner);
    }
  }
  Crop crop(const Call& k, int64_t index, const Dims& image, const Dims& crops) const {
    const float* box = k[corners].data<float>() + 4 * index;
    return {k[images].int_at(index),
            {k[method], box[0], box[2], image[1], crops[1]},
            {k[method], box[1], box[3], image[2], crops[2]}};
  }
};

int64_t pixel_offset(const Dims& dims, int64_t image, int64_t y, int64_t x) {
  return ((image * dims[1] + y) * dims[2] + x) * dims[3];
}

struct CropAndResize final : Op {
  TypeAttr T{this, "T", kReal};
  Input image{this, "image", T};
  Boxes boxes{this};
  Input crop_size{this, "crop_size", DType::Int32};
  Output crops{this, "crops", DType::Float32};
  Attr<float> extrapolation_value{this, "extrapolation_value", 0};

  void contract(Contract& c) const override {
    Dims from = images_shape(c, image), to = image_size(c, crop_size);
    c.set(crops, {boxes.count(c), to[0], to[1], from[3]});
  }
  void cpu(Call& k) const override {
    boxes.check_values(k, k[image].dims()[0]);
    const Tensor& result = k.out(crops);
    if (result.size() == 0) return;
    const Dims& dims = result.dims();
    // Blending converts each row as it needs it, which is cheaper unless rows are read again and again.
    bool few_rows = 2 * dims[0] * dims[1] <= k[image].dims().first(2).count();
    Tensor source = few_rows && k[boxes.method] == Blend::Bilinear ? k[image] : loops::cast(k[image], DType::Float32);
    int64_t each = result.size() / dims[0];
    parallel_for(dims[0], 4 * each + 500, [&](int64_t begin, int64_t end) {
      for (int64_t box = begin; box < end; ++box) {
        auto [index, rows, columns] = boxes.crop(k, box, source.dims(), dims);
        int64_t height = std::ssize(rows.inside), length = std::ssize(columns.inside) * dims[3];
        float *out = result.mutable_data<float>() + box * each, *filled_from = out + each;
        if (length > 0) loops::interpolate(k[boxes.method], out, source, index, rows.inside, columns.inside);
        // The part inside the image now lies packed at the start. It is spread out from its last row back.
        for (int64_t y = height - 1; y >= 0 && height * length < each; --y) {
          float* place = out + pixel_offset(dims, 0, rows.first + y, columns.first);
          std::memmove(place, out + y * length, length * sizeof(float));
          std::fill(place + length, std::exchange(filled_from, place), k[extrapolation_value]);
        }
        if (height * length < each) std::fill(out, filled_from, k[extrapolation_value]);
      }
    });
  }
  void gradient(Grad& g) const override {
    Value dy = g[crops];
    const Value &corners = g.saved(boxes.corners), &indices = g.saved(boxes.images);
    if (g.wants(image)) {
      g.set(image, emit<"CropAndResizeGradImage">({dy, corners, indices, shape_of(g.saved(image))},
                                                  {{"T", g[T]}, {"method", g[boxes.method]}}));
    }
    if (g.wants(boxes.corners))
      g.set(boxes.corners, emit<"CropAndResizeGradBoxes">({dy, g.saved(image), corners, indices}));
  }
};
EF_OP(CropAndResize);

struct CropAndResizeGradImage final : Op {
  Input grads{this, "grads", DType::Float32};
  Boxes boxes{this};
  Input size{this, "image_size", DType::Int32};
  TypeAttr T{this, "T", kFloat};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.require(size, {4});
    Dims dims = c.shape(size).merged(Dims::unknown(4));
    if (dims.between(1, 3).contains(0)) c.fail(size, "is {}, with no pixels", dims);
    images_shape(c, grads);
    c.require(grads, {boxes.count(c), kUnknown, kUnknown, dims[3]});
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    const Dims &dims = k.dims(output), &crops = k[grads].dims();
    boxes.check_values(k, dims[0]);
    Tensor sums = Tensor::zeros(DType::Float32, dims);
    // Boxes overlap, so each image belongs to one thread.
    int64_t images = k[grads].size() > 0 ? dims[0] : 0;
    parallel_for(images, 4 * k[grads].size() / std::max<int64_t>(images, 1), [&](int64_t begin, int64_t end) {
      for (int64_t box = 0; box < crops[0]; ++box) {
        if (int64_t owner = k[boxes.images].int_at(box); owner < begin || owner >= end) continue;
        auto [image, rows, columns] = boxes.crop(k, box, dims, crops);
        for (int64_t y = 0; y < std::ssize(rows.inside); ++y) {
          const float* pixels = k[grads].data<float>() + pixel_offset(crops, box, rows.first + y, columns.first);
          loops::spread_row(sums, image, pixels, rows.inside[y], columns.inside);
        }
      }
    });
    k.set(output, loops::cast(sums, k[T]));
  }
  void gradient(Grad& g) const override {
    const Value image = g[output], &corners = g.saved(boxes.corners), &indices = g.saved(boxes.images);
    g.set(grads, emit<"CropAndResize">({image, corners, indices, image_size_of(g.saved(grads))},
                                       {{"method", g[boxes.method]}}));
    if (g.wants(boxes.corners) && g[boxes.method] == Blend::Bilinear)
      g.set(boxes.corners, emit<"CropAndResizeGradBoxes">({g.saved(grads), image, corners, indices}));
  }
};
EF_OP(CropAndResizeGradImage);

struct CropAndResizeGradBoxes final : Op {
  CropAndResizeGradBoxes() { boxes.method.choices.pop_back(); }

  TypeAttr T{this, "T", kReal};
  Input grads{this, "grads", DType::Float32}, image{this, "image", T};
  Boxes boxes{this};
  Output output{this, "output", DType::Float32};

  void contract(Contract& c) const override {
    images_shape(c, grads);
    c.set(output, {c.require(grads, {boxes.count(c), kUnknown, kUnknown, images_shape(c, image)[3]})[0], 4});
  }
  void cpu(Call& k) const override {
    const Dims &dims = k[image].dims(), &crops = k[grads].dims();
    boxes.check_values(k, dims[0]);
    if (k[grads].size() == 0) return k.set(output, Tensor::zeros(DType::Float32, k.dims(output)));
    Tensor source = loops::cast(k[image], DType::Float32);
    auto* out = k.out(output).mutable_data<float>();
    parallel_for(crops[0], 8 * k[grads].size() / crops[0], [&](int64_t begin, int64_t end) {
      for (int64_t box = begin; box < end; ++box) {
        Crop crop = boxes.crop(k, box, dims, crops);
        int64_t channels = dims[3], stride = dims[2] * channels;
        const float* pixels = source.data<float>() + pixel_offset(dims, crop.image, 0, 0);
        double totals[2] = {}, moments[2] = {};  // of the slopes down and across
        crop.each_pixel([&](int64_t y, int64_t x, Interpolation row, Interpolation column) {
          const float* dy = k[grads].data<float>() + pixel_offset(crops, box, y, x);
          const float *top = pixels + row.low * stride, *bottom = pixels + row.high * stride;
          int64_t left = column.low * channels, right = column.high * channels;
          float down = 0, across = 0;
          for (int64_t c = 0; c < channels; ++c) {
            float a = top[left + c], b = top[right + c], d = bottom[left + c], e = bottom[right + c];
            down += dy[c] * ((1 - column.weight) * (d - a) + column.weight * (e - b));
            across += dy[c] * ((1 - row.weight) * (b - a) + row.weight * (e - d));
          }
          totals[0] += down, moments[0] += down * static_cast<double>(y);
          totals[1] += across, moments[1] += across * static_cast<double>(x);
        });
        // A pixel's position moves with each edge of the box in proportion to how near it is.
        for (int axis = 0; axis < 2; ++axis) {
          auto steps = static_cast<double>(crops[1 + axis] - 1), extent = static_cast<double>(dims[1 + axis] - 1);
          double far = steps > 0 ? moments[axis] / steps : totals[axis] / 2;
          out[4 * box + axis] = static_cast<float>((totals[axis] - far) * extent);
          out[4 * box + 2 + axis] = static_cast<float>(far * extent);
        }
      }
    });
  }
};
EF_OP(CropAndResizeGradBoxes);

// Lays the pixels under each position of a sliding window along the channels.
struct ExtractImagePatches final : Op {
  enum class Padding { Same, Valid };

  TypeAttr T{this, "T", kPlain};
  Input images{this, "images", T};
  Output patches{this, "patches", T};
  Attr<Ints> ksizes{this, "ksizes"}, strides{this, "strides"}, rates{this, "rates"};
  Choice<Padding> padding{this, "padding", {"SAME", "VALID"}};

  int64_t reach(const Site& site, int64_t axis) const { return (site[ksizes][axis] - 1) * site[rates][axis] + 1; }

  void contract(Contract& c) const override {
    for (const Attr<Ints>* attr : {&ksizes, &strides, &rates}) {
      const Ints& given = c[*attr];
      if (given.size() != 4 || given[0] != 1 || given[3] != 1) {
        fail(given.size() == 4 ? Code::Unimplemented : Code::InvalidArgument,
             "attribute {} is {}, but must be [1, rows, columns, 1]", attr->name, given);
      }
      if (std::ranges::min(given) < 1 || std::ranges::max(given) > INT32_MAX)
        c.fail(*attr, "is {}, but must be positive", given);
    }
    Dims dims = c.with_rank(images, 4), result = dims.with(3, multiply_sizes(dims[3], c[ksizes][1] * c[ksizes][2]));
    for (int64_t axis : {1, 2}) {
      if (dims[axis] == kUnknown) continue;
      int64_t starts = c[padding] == Padding::Same ? dims[axis] : dims[axis] - reach(c, axis) + 1,
              stride = c[strides][axis];
      if (starts <= 1 - 2 * stride) c.fail(images, "has shape {}, which is smaller than a patch", dims);
      result[axis] = starts > 0 ? ceil_div(starts, stride) : 0;
    }
    c.set(patches, result);
  }
  void cpu(Call& k) const override {
    const Dims &dims = k[images].dims(), &result = k.dims(patches);
    if (result.contains(0)) return void(k.out(patches));
    Ints before(4, 0), after(4, 0);
    for (int64_t axis : {1, 2}) {
      int64_t missing = std::max<int64_t>((result[axis] - 1) * k[strides][axis] + reach(k, axis) - dims[axis], 0);
      before[axis] = missing / 2;
      after[axis] = missing - before[axis];
    }
    Tensor source = after[1] || after[2] ? loops::padded(k[images], before, after) : k[images];
    Ints steps = source.dims().strides();
    loops::Region region({dims[0], result[1], result[2], k[ksizes][1], k[ksizes][2], dims[3]},
                         {steps[0], steps[1] * k[strides][1], steps[2] * k[strides][2], steps[1] * k[rates][1],
                          steps[2] * k[rates][2], 1});
    k.set(patches, loops::extract(source, region, result));
  }
  void gradient(Grad& g) const override {
    // The padding is zeros, so it counts as position 0, ahead of the pixels.
    Value shape = shape_of(g.saved(images), DType::Int64);
    Value size = emit<"Size">({g.saved(images)}, {{"out_type", DType::Int64}}) + int_vector({1}, DType::Int64);
    auto pixels = [&](const Value& all) { return reshape(slice_from(all, 1), shape); };
    auto move = [&](const Value& positions) { return emit_like(*this, g, {pixels(positions)}); };
    g.set(images, pixels(gradient_of_moves(emit<"Fill">({size, constant(0, DType::UInt8)}), g[patches], move)));
  }
};
EF_OP(ExtractImagePatches);

}  // namespace
}  // namespace ef
