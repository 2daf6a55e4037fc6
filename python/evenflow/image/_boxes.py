"""Boxes, each of which is (top, left, bottom, right)."""

import math

from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_indices: TensorLike,
    crop_size: TensorLike,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Each box of the image that `box_indices` names, resized to `crop_size`. An image runs from 0 to 1 both ways."""
    return ops.CropAndResize(image, boxes, box_indices, crop_size, method, extrapolation_value, name)


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, leaving out any whose intersection over union with a better one is too large."""
    return ops.NonMaxSuppressionV3(boxes, scores, max_output_size, iou_threshold, score_threshold, name)


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Like `non_max_suppression`, and gives the scores too. With a sigma, an overlap only lowers a box's score."""
    limits = max_output_size, iou_threshold, score_threshold, soft_nms_sigma
    indices, kept_scores, _ = ops.NonMaxSuppressionV5(boxes, scores, *limits, name=name)
    return indices, kept_scores


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
) -> Tensor:
    """Like `non_max_suppression`, given the matrix of the boxes' overlaps."""
    return ops.NonMaxSuppressionWithOverlaps(
        overlaps, scores, max_output_size, overlap_threshold, score_threshold, name
    )
