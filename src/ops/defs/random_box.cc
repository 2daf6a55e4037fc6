// Choosing a crop of random area and shape that still shows enough of an object.
#include <algorithm>
#include <cmath>

#include "core/host.h"
#include "loops/elementwise.h"
#include "ops/defs/streams.h"
#include "ops/defs/words.h"

namespace ef {
namespace {

struct Rectangle {
  float area() const {
    return static_cast<float>(std::max<int64_t>(bottom - top, 0) * std::max<int64_t>(right - left, 0));
  }
  // The fraction of `object` that lies inside.
  float share_of(const Rectangle& object) const {
    Rectangle both{std::max(top, object.top), std::max(left, object.left), std::min(bottom, object.bottom),
                   std::min(right, object.right)};
    return both.area() / object.area();
  }

  int64_t top, left, bottom, right;
};

// A crop of `image` with this ratio of width to height, and with an area within these fractions, if the attempt works.
std::optional<Rectangle> propose(Words& words, const Rectangle& image, const Floats& fractions, float aspect) {
  auto rows = static_cast<float>(image.bottom), columns = static_cast<float>(image.right);
  float least = fractions[0] * columns * rows, most = fractions[1] * columns * rows;
  auto whole = [](float size) { return static_cast<int64_t>(std::rint(std::min(size, 0x1p31f))); };
  auto width_at = [&](int64_t height) { return whole(static_cast<float>(height) * aspect); };
  auto area_at = [&](int64_t height) { return static_cast<float>(height * width_at(height)); };
  auto below = [&](int64_t limit) -> int64_t { return words.below(static_cast<uint32_t>(limit)); };

  int64_t tallest = whole(std::sqrt(most / aspect));
  if (width_at(tallest) > image.right) tallest = static_cast<int64_t>((columns + 0.5 - 1e-7) / aspect);
  if (width_at(tallest) > image.right) --tallest;
  tallest = std::min(tallest, image.bottom);
  int64_t height = std::min(whole(std::sqrt(least / aspect)), tallest);
  if (height < tallest) height += below(tallest - height + 1);
  // Rounding may have left the area just out of range.
  if (area_at(height) < least) ++height;
  if (area_at(height) > most) --height;
  int64_t width = width_at(height);
  if (area_at(height) < least || area_at(height) > most) return {};
  if (height <= 0 || width <= 0 || height > image.bottom || width > image.right) return {};
  int64_t top = height < image.bottom ? below(image.bottom - height) : 0;
  int64_t left = width < image.right ? below(image.right - width) : 0;
  return Rectangle{top, left, top + height, left + width};
}

template <class Source>
struct SampleBox final : Sampling {
  TypeAttr T{this, "T", kSigned | only(DType::UInt8)};
  Input image_size{this, "image_size", T}, bounding_boxes{this, "bounding_boxes", DType::Float32};
  Input min_object_covered{this, "min_object_covered", DType::Float32};
  Source source{this};
  Output begin{this, "begin", T}, size{this, "size", T}, bboxes{this, "bboxes", DType::Float32};
  Attr<Floats> aspect_ratio_range{this, "aspect_ratio_range", {0.75, 1.33}}, area_range{this, "area_range", {0.05, 1}};
  Attr<int64_t> max_attempts{this, "max_attempts", 100};
  Attr<bool> use_image_if_no_bounding_boxes{this, "use_image_if_no_bounding_boxes", false};

  void contract(Contract& c) const override {
    source.check(c);
    c.require(image_size, {3});
    c.require(bounding_boxes, {kUnknown, kUnknown, 4});
    c.require_scalar(min_object_covered);
    auto check_range = [&](const Attr<Floats>& range, float most) {
      auto fits = [&](float end) { return end > 0 && end <= most; };
      if (c[range].size() != 2 || !std::ranges::all_of(c[range], fits))
        c.fail(range, "must be two numbers in (0, {}]", most);
    };
    check_range(aspect_ratio_range, std::numeric_limits<float>::max());
    check_range(area_range, 1);
    if (c[max_attempts] <= 0 || c[max_attempts] > INT32_MAX)
      c.fail(max_attempts, "is {}, but must be a positive int32", c[max_attempts]);
    c.set(begin, {3});
    c.set(size, {3});
    c.set(bboxes, {1, 1, 4});
  }
  // The objects, in pixels. Those that cover none are left out.
  std::vector<Rectangle> objects(const Call& k, const Rectangle& image) const {
    const Tensor& boxes = k[bounding_boxes];
    if (boxes.size() == 0 && k[use_image_if_no_bounding_boxes]) return {image};
    if (boxes.size() == 0) k.fail(bounding_boxes, "is empty, and use_image_if_no_bounding_boxes is not set");
    auto edge = [&](int64_t i) {
      float fraction = boxes.data<float>()[i];
      if (!(fraction >= 0 && fraction <= 1)) k.fail(bounding_boxes, "holds {}, which is not in [0, 1]", fraction);
      return static_cast<int64_t>(fraction * static_cast<float>(i % 2 ? image.right : image.bottom));
    };
    std::vector<Rectangle> result;
    for (int64_t i = 0; i < boxes.size(); i += 4) {
      if (Rectangle box{edge(i), edge(i + 1), edge(i + 2), edge(i + 3)}; box.area() >= 1) result.push_back(box);
    }
    return result;
  }
  // The whole image, if every attempt fails.
  Rectangle choose(const Call& k, const Rectangle& image) const {
    float covered = *k[min_object_covered].template data<float>();
    if (!(covered >= 0)) k.fail(min_object_covered, "is {}, but must not be negative", covered);
    std::vector<Rectangle> wanted = objects(k, image);
    const Floats& aspects = k[aspect_ratio_range];
    Words words(source.stream(k, k[max_attempts]));
    for (int64_t attempt = 1; attempt <= k[max_attempts] && !wanted.empty() && covered <= 1; ++attempt) {
      if (attempt % 1024 == 0) check_interrupt();
      float aspect = words.next_float() * (aspects[1] - aspects[0]) + aspects[0];
      std::optional<Rectangle> crop = propose(words, image, k[area_range], aspect);
      auto shown = [&](const Rectangle& object) { return crop->share_of(object) >= covered; };
      if (crop && std::ranges::any_of(wanted, shown)) return *crop;
    }
    return image;
  }
  void cpu(Call& k) const override {
    Rectangle image{0, 0, k[image_size].int_at(0), k[image_size].int_at(1)};
    if (std::min(image.bottom, image.right) <= 0 || std::max(image.bottom, image.right) > INT32_MAX) {
      k.fail(image_size, "is {}, but the height and width must be positive int32s", k[image_size].ints());
    }
    auto [top, left, bottom, right] = choose(k, image);
    k.set(begin, loops::cast(Tensor::vector(DType::Int64, {top, left, 0}), k[T]));
    k.set(size, loops::cast(Tensor::vector(DType::Int64, {bottom - top, right - left, -1}), k[T]));
    auto rows = static_cast<float>(image.bottom), columns = static_cast<float>(image.right);
    float corners[] = {static_cast<float>(top) / rows, static_cast<float>(left) / columns,
                       static_cast<float>(bottom) / rows, static_cast<float>(right) / columns};
    std::ranges::copy(corners, k.out(bboxes).template mutable_data<float>());
  }
};
EF_OP_AS(SampleDistortedBoundingBoxV2, SampleBox<Counted>);
EF_OP_AS(StatelessSampleDistortedBoundingBox, SampleBox<Seed>);

}  // namespace
}  // namespace ef
