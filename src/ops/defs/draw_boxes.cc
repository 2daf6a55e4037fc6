// Drawing the outlines of boxes on images.
#include <algorithm>
#include <cmath>

#include "loops/elementwise.h"
#include "ops/defs/image.h"

namespace ef {
namespace {

// Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, all opaque.
constexpr float kPalette[][4] = {{1, 1, 0, 1},     {0, 0, 1, 1},   {1, 0, 0, 1},   {0, 1, 0, 1}, {0.5, 0, 0.5, 1},
                                 {0.5, 0.5, 0, 1}, {0.5, 0, 0, 1}, {0, 0, 0.5, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}};

// Boxes take the colours in turn. An edge that is outside the image is left out.
struct DrawBoundingBoxes final : Op {
  explicit DrawBoundingBoxes(int version) : Op(kNoGradient) {
    if (version == 2) colors.emplace(this, "colors", DType::Float32);
  }

  TypeAttr T{this, "T", only(DType::Float16) | only(DType::Float32), DType::Float32};
  Input images{this, "images", T}, boxes{this, "boxes", DType::Float32};
  std::optional<Input> colors;
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = c.with_rank(images, 4);
    if (!Ints{kUnknown, 1, 3, 4}.contains(dims[3])) c.fail(images, "has {} channels, but must have 1, 3 or 4", dims[3]);
    c.require(boxes, {dims[0], kUnknown, 4});
    if (int64_t given = colors ? c.with_rank(*colors, 2)[1] : kUnknown; given != kUnknown && given < dims[3])
      c.fail(*colors, "has {} channels, but the images have {}", given, dims[3]);
    c.set(output, dims);
  }

  const float* colour(const Call& k, int64_t box) const {
    if (!colors || k[*colors].size() == 0) return kPalette[box % std::ssize(kPalette)];
    return k[*colors].data<float>() + box % k[*colors].dims()[0] * k[*colors].dims()[1];
  }

  void cpu(Call& k) const override {
    Tensor canvas = loops::widen(k[images]).copy();
    int64_t height = canvas.dims()[1], width = canvas.dims()[2], depth = canvas.dims()[3], each = k[boxes].dims()[1];
    for (int64_t box = 0; box < k[boxes].size() / 4 && canvas.size() > 0; ++box) {
      auto edge = [&](int side, int64_t size) {
        float at = k[boxes].data<float>()[4 * box + side] * static_cast<float>(size - 1);
        return at > -1 ? clamp_position(at, size + 1) : -1;
      };
      int64_t top = edge(0, height), left = edge(1, width), bottom = edge(2, height), right = edge(3, width);
      if (top > bottom || left > right) continue;
      auto paint = [&](int64_t y, int64_t x) {
        if (y < 0 || y >= height || x < 0 || x >= width) return;
        std::copy_n(colour(k, box % each), depth,
                    canvas.mutable_data<float>() + ((box / each * height + y) * width + x) * depth);
      };
      for (int64_t x = left; x <= right; ++x) paint(top, x), paint(bottom, x);
      for (int64_t y = top; y <= bottom; ++y) paint(y, left), paint(y, right);
    }
    k.set(output, loops::cast(canvas, k[T]));
  }
};
EF_OP_AS(DrawBoundingBoxes, DrawBoundingBoxes(1));
EF_OP_AS(DrawBoundingBoxesV2, DrawBoundingBoxes(2));

}  // namespace
}  // namespace ef
