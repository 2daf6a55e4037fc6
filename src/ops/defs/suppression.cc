// Non-maximum suppression: picking the best boxes that do not overlap much.
#include <algorithm>
#include <cmath>

#include "core/allocator.h"
#include "core/host.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

struct Box {
  // The two corners may come in either order.
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  // Intersection over union.
  float overlap(const Box& other) const {
    float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    float width = std::min(right, other.right) - std::max(left, other.left);
    return std::min(height, width) > 0 ? height * width / (area + other.area - height * width) : 0;
  }

  float top, left, bottom, right, area;
};

struct Candidate {
  bool operator<(const Candidate& other) const {
    return score == other.score ? index > other.index : score < other.score;
  }

  float score;
  int32_t index, compared = 0;  // with how many of the chosen boxes
};

// With a positive `sigma`, an overlap lowers a box's score instead of ruling the box out (Bodla and others, 2017).
struct Limits {
  int64_t count;
  float overlap, score, sigma;
};

// `overlap_with(candidate)` gives a function from a chosen box's rank and index to their overlap. `choose` is told of
// each box as it is chosen.
template <class OverlapWith, class Choose>
std::vector<Candidate> suppress(const Tensor& scores, Limits limits, const OverlapWith& overlap_with,
                                const Choose& choose) {
  check_room(scores.size(), 4 * sizeof(Candidate));
  std::vector<Candidate> heap, chosen;
  for (int32_t i = 0; i < scores.size(); ++i) {
    if (scores.data<float>()[i] > limits.score) heap.push_back({scores.data<float>()[i], i});
  }
  std::make_heap(heap.begin(), heap.end());
  if (heap.size() > 1000) before_long_work();
  while (!heap.empty() && std::ssize(chosen) < limits.count) {
    if (chosen.size() > 100) check_interrupt();
    std::pop_heap(heap.begin(), heap.end());
    Candidate& next = heap.back();
    float score = next.score;
    auto overlap = overlap_with(next.index);
    for (int64_t rank = std::ssize(chosen) - 1; rank >= next.compared && score > limits.score; --rank) {
      float shared = overlap(rank, chosen[rank].index);
      if (limits.sigma == 0 && shared > limits.overlap) score = NAN;
      if (limits.sigma > 0 && shared != 0) score *= std::exp(-0.5f / limits.sigma * shared * shared);
    }
    if (score == next.score) {
      chosen.push_back(next);
      choose(next.index);
    } else if (score > limits.score) {
      next = {score, next.index, static_cast<int32_t>(chosen.size())};
      std::push_heap(heap.begin(), heap.end());
      continue;
    }
    heap.pop_back();
  }
  return chosen;
}

// The boxes' corners lie `stride` apart.
std::vector<Candidate> suppress_boxes(const float* corners, int64_t stride, const Tensor& scores, Limits limits) {
  std::vector<Box> kept;
  auto overlap_with = [&](int64_t index) {
    return [&kept, box = Box(corners + index * stride)](int64_t rank, int64_t) { return box.overlap(kept[rank]); };
  };
  return suppress(scores, limits, overlap_with, [&](int64_t index) { kept.emplace_back(corners + index * stride); });
}

float number(const Tensor& scalar) { return *loops::widen(scalar).data<float>(); }

float overlap_limit(const Call& k, const Input& threshold) {
  float limit = number(k[threshold]);
  if (!(limit >= 0 && limit <= 1)) k.fail(threshold, "is {}, but must be in [0, 1]", limit);
  return limit;
}

// The most boxes that may be chosen, if that is known.
int64_t check_limit(Contract& c, const Input& scores, const Input& max_output_size) {
  std::optional<int64_t> limit = c.scalar_int(max_output_size);
  if (limit.value_or(0) < 0) c.fail(max_output_size, "is {}, but must not be negative", *limit);
  if (c.with_rank(scores, 1)[0] > INT32_MAX)
    c.fail(scores, "has shape {}, which is too many for int32 indices", c[scores]);
  return limit.value_or(kUnknown);
}

// One member of each chosen box, then zeros.
template <class T>
Tensor listed(const std::vector<Candidate>& chosen, T Candidate::* member, int64_t size) {
  Tensor list = Tensor::zeros(dtype_of<T>, {size});
  std::ranges::transform(chosen, list.mutable_data<T>(), member);
  return list;
}

// Version 3 adds a least score, version 4 padding, and version 5 soft suppression.
struct NonMaxSuppression final : Op {
  static constexpr DTypeSet kTypes = only(DType::Float16) | only(DType::Float32);

  explicit NonMaxSuppression(int version) : Op(kNoGradient) {
    TypeAttr& limit_type = version < 5 ? T_threshold.emplace(this, "T_threshold", kTypes, DType::Float32) : T;
    iou_threshold.emplace(this, "iou_threshold", limit_type);
    if (version >= 3) score_threshold.emplace(this, "score_threshold", limit_type);
    if (version >= 5) soft_nms_sigma.emplace(this, "soft_nms_sigma", T);
    if (version >= 5) selected_scores.emplace(this, "selected_scores", T);
    if (version >= 4) valid_outputs.emplace(this, "valid_outputs", DType::Int32);
    if (version >= 4) pads.emplace(this, "pad_to_max_output_size", false);
  }

  TypeAttr T{this, "T", kTypes, DType::Float32};
  Input boxes{this, "boxes", T}, scores{this, "scores", T}, max_output_size{this, "max_output_size", DType::Int32};
  Output selected_indices{this, "selected_indices", DType::Int32};
  std::optional<TypeAttr> T_threshold;
  std::optional<Input> iou_threshold, score_threshold, soft_nms_sigma;
  std::optional<Output> selected_scores, valid_outputs;
  std::optional<Attr<bool>> pads;

  void contract(Contract& c) const override {
    c.require(scores, {c.require(boxes, {kUnknown, 4})[0]});
    for (const auto* limit : {&iou_threshold, &score_threshold, &soft_nms_sigma}) {
      if (*limit) c.require_scalar(**limit);
    }
    int64_t limit = check_limit(c, scores, max_output_size), size = pads && c[*pads] ? limit : kUnknown;
    c.set(selected_indices, {size});
    if (selected_scores) c.set(*selected_scores, {size});
    if (valid_outputs) c.set(*valid_outputs, {});
  }
  void cpu(Call& k) const override {
    Limits limits{k[max_output_size].int_at(0), overlap_limit(k, *iou_threshold),
                  score_threshold ? number(k[*score_threshold]) : -INFINITY,
                  soft_nms_sigma ? number(k[*soft_nms_sigma]) : 0};
    if (!(limits.sigma >= 0)) k.fail(*soft_nms_sigma, "is {}, but must not be negative", limits.sigma);
    auto chosen = suppress_boxes(loops::widen(k[boxes]).data<float>(), 4, loops::widen(k[scores]), limits);
    int64_t size = pads && k[*pads] ? limits.count : std::ssize(chosen);
    k.set(selected_indices, listed(chosen, &Candidate::index, size));
    if (selected_scores) k.set(*selected_scores, loops::cast(listed(chosen, &Candidate::score, size), k[T]));
    if (valid_outputs) k.set(*valid_outputs, Tensor::scalar(static_cast<int32_t>(chosen.size())));
  }
};
EF_OP_AS(NonMaxSuppressionV2, NonMaxSuppression(2));
EF_OP_AS(NonMaxSuppressionV3, NonMaxSuppression(3));
EF_OP_AS(NonMaxSuppressionV4, NonMaxSuppression(4));
EF_OP_AS(NonMaxSuppressionV5, NonMaxSuppression(5));

struct NonMaxSuppressionWithOverlaps final : Op {
  NonMaxSuppressionWithOverlaps() : Op(kNoGradient) {}

  Input overlaps{this, "overlaps", DType::Float32}, scores{this, "scores", DType::Float32};
  Input max_output_size{this, "max_output_size", DType::Int32};
  Input overlap_threshold{this, "overlap_threshold", DType::Float32},
      score_threshold{this, "score_threshold", DType::Float32};
  Output selected_indices{this, "selected_indices", DType::Int32};

  void contract(Contract& c) const override {
    check_limit(c, scores, max_output_size);
    c.require(overlaps, Dims(2, c.with_rank(scores, 1)[0]));
    c.require_scalar(overlap_threshold);
    c.require_scalar(score_threshold);
    c.set(selected_indices, {kUnknown});
  }
  void cpu(Call& k) const override {
    Limits limits{k[max_output_size].int_at(0), number(k[overlap_threshold]), number(k[score_threshold]), 0};
    auto overlap_with = [&](int64_t index) {
      return
          [row = k[overlaps].data<float>() + index * k[scores].size()](int64_t, int64_t other) { return row[other]; };
    };
    auto chosen = suppress(k[scores], limits, overlap_with, [](int64_t) {});
    k.set(selected_indices, listed(chosen, &Candidate::index, std::ssize(chosen)));
  }
};
EF_OP(NonMaxSuppressionWithOverlaps);

// Suppresses within each class of each image, then keeps each image's best. The classes may share their boxes.
struct CombinedNonMaxSuppression final : Op {
  CombinedNonMaxSuppression() : Op(kNoGradient) {}

  Input boxes{this, "boxes", DType::Float32}, scores{this, "scores", DType::Float32};
  Input per_class{this, "max_output_size_per_class", DType::Int32}, in_all{this, "max_total_size", DType::Int32};
  Input iou_threshold{this, "iou_threshold", DType::Float32}, score_threshold{this, "score_threshold", DType::Float32};
  Output nmsed_boxes{this, "nmsed_boxes", DType::Float32}, nmsed_scores{this, "nmsed_scores", DType::Float32};
  Output nmsed_classes{this, "nmsed_classes", DType::Float32}, valid_detections{this, "valid_detections", DType::Int32};
  Attr<bool> pad_per_class{this, "pad_per_class", false}, clip_boxes{this, "clip_boxes", true};

  void contract(Contract& c) const override {
    Dims corners = c.require(boxes, {kUnknown, kUnknown, kUnknown, 4});
    Dims dims = c.require(scores, {corners[0], corners[1], kUnknown});
    if (corners[2] != 1 && !sizes_fit(corners[2], dims[2]))
      c.fail(boxes, "has shape {}, but needs one box, or one for each of {} classes", corners, dims[2]);
    if (dims[1] > INT32_MAX) c.fail(scores, "has shape {}, which is too many boxes", dims);
    c.require_scalar(iou_threshold);
    c.require_scalar(score_threshold);
    auto limit = [&](const Input& input) {
      std::optional<int64_t> given = c.scalar_int(input);
      if (given.value_or(1) <= 0) c.fail(input, "is {}, but must be positive", *given);
      return given.value_or(kUnknown);
    };
    int64_t each = limit(per_class), size = limit(in_all);
    if (c[pad_per_class]) size = std::min(size, multiply_sizes(each, dims[2]));  // kUnknown is less than any size
    c.set(nmsed_boxes, {dims[0], size, 4});
    c.set(nmsed_scores, {dims[0], size});
    c.set(nmsed_classes, {dims[0], size});
    c.set(valid_detections, {dims[0]});
  }
  void cpu(Call& k) const override {
    Limits limits{k[per_class].int_at(0), overlap_limit(k, iou_threshold), number(k[score_threshold]), 0};
    for (int64_t i = 0; i < k.specs.size(); ++i) k.outputs[i] = Tensor::zeros(k.specs[i].dtype, k.specs[i].dims);
    if (k[scores].size() == 0) return;
    Tensor by_class = loops::transposed(k[scores], {0, 2, 1});
    int64_t count = by_class.dims()[2], classes = by_class.dims()[1], kinds = k[boxes].dims()[2],
            size = k.dims(nmsed_scores)[1];
    auto corners = [&](int64_t image, int64_t index, int64_t label) {
      return k[boxes].data<float>() + ((image * count + index) * kinds + label % kinds) * 4;
    };
    auto floats = [&](const Output& output) { return k.outputs[output.slot].mutable_data<float>(); };
    parallel_for(by_class.dims()[0], 20 * count * classes, [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        std::vector<std::pair<Candidate, int64_t>> found;
        for (int64_t label = 0; label < classes; ++label) {
          Tensor row = by_class.view({count}, (image * classes + label) * count);
          for (Candidate box : suppress_boxes(corners(image, 0, label), 4 * kinds, row, limits))
            found.emplace_back(box, label);
        }
        std::ranges::stable_sort(found, std::greater(), [](const auto& each) { return each.first.score; });
        int64_t valid = std::min(size, std::ssize(found));
        k.outputs[valid_detections.slot].mutable_data<int32_t>()[image] = static_cast<int32_t>(valid);
        for (int64_t i = 0, place = image * size; i < valid; ++i, ++place) {
          auto [box, label] = found[i];
          floats(nmsed_scores)[place] = box.score;
          floats(nmsed_classes)[place] = static_cast<float>(label);
          std::ranges::transform(std::span(corners(image, box.index, label), 4), floats(nmsed_boxes) + 4 * place,
                                 [&](float edge) { return k[clip_boxes] ? std::clamp(edge, 0.0f, 1.0f) : edge; });
        }
      }
    });
  }
};
EF_OP(CombinedNonMaxSuppression);

}  // namespace
}  // namespace ef
