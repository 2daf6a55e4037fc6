// Resizing images.
#include <algorithm>
#include <cmath>

#include "core/allocator.h"
#include "loops/elementwise.h"
#include "loops/resize.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct ResizeBilinear final : Op {
  TypeAttr T{this, "T", kReal};
  Input images{this, "images", T}, size{this, "size", DType::Int32};
  Output resized_images{this, "resized_images", DType::Float32};
  Attr<bool> align_corners{this, "align_corners", false}, half_pixel_centers{this, "half_pixel_centers", false};

  void contract(Contract& c) const override {
    if (c[align_corners] && c[half_pixel_centers]) c.fail(half_pixel_centers, "cannot be set along with align_corners");
    c.require(size, {2});
    Dims from = c.with_rank(images, 4), to = c.shape(size).merged(Dims::unknown(2));
    if (to.contains(0)) c.fail(size, "is {}, but must be positive", to);
    if (from.between(1, 3).contains(0)) c.fail(images, "has shape {}, with no pixels", from);
    c.set(resized_images, {from[0], to[0], to[1], from[3]});
  }

  // The arithmetic is in float, as TensorFlow's is, so that the same pixels are picked.
  std::vector<loops::Interpolation> positions(const Call& k, int64_t axis) const {
    int64_t from = k[images].dims()[axis], to = k.dims(resized_images)[axis], ends = k[align_corners] && to > 1;
    float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends),
          half = k[half_pixel_centers] ? 0.5 : 0;
    auto inside = [&](float position) { return std::clamp<int64_t>(static_cast<int64_t>(position), 0, from - 1); };
    check_room(to, sizeof(loops::Interpolation));
    std::vector<loops::Interpolation> result;
    for (int64_t i = 0; i < to; ++i) {
      float position = (static_cast<float>(i) + half) * scale - half;
      result.push_back({inside(std::floor(position)), inside(std::ceil(position)), position - std::floor(position)});
    }
    return result;
  }

  void cpu(Call& k) const override {
    const Tensor& result = k.out(resized_images);
    if (result.size() == 0) return;
    loops::resize_bilinear(result, loops::cast(k[images], DType::Float32), positions(k, 1), positions(k, 2));
  }
};
EF_OP(ResizeBilinear);

}  // namespace
}  // namespace ef
