"""Boxes, each of which is (top, left, bottom, right)."""

import math
from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._seeds import op_seeds
from evenflow._tensor import TensorLike
from evenflow.image._checks import require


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


def draw_bounding_boxes(images: TensorLike, boxes: TensorLike, colors: TensorLike, name: str | None = None) -> Tensor:
    """Each image with the outlines of its boxes, which take the `colors` in turn."""
    if colors is None:
        return ops.DrawBoundingBoxes(images, boxes, name)
    return ops.DrawBoundingBoxesV2(images, boxes, colors, name)


def extract_glimpse(
    input: TensorLike,
    size: TensorLike,
    offsets: TensorLike,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    """A window of `size` from each image, with "zero", "uniform" or "gaussian" noise where it overhangs.

    `offsets` are the top left corners in pixels, or with `normalized`, in fractions of the image. `centered` counts
    them from its middle. With both, they are the windows' centres, and the image runs from -1 to 1.
    """
    images, size = ops.EnsureShape(convert_to_tensor(input, dtypes.float32), [None] * 4), ops.EnsureShape(size, [2])
    extent, corners = tf.cast(ops.Shape(images)[1:3], dtypes.float32), ops.EnsureShape(offsets, [None, 2])
    corners = tf.cast(corners, dtypes.float32) * (extent if normalized else 1)
    if centered:
        corners = corners / 2 + extent / 2 - tf.cast(size, dtypes.float32) / 2 if normalized else corners + extent / 2
    windows, inside = images, []
    for axis in (1, 2):
        wanted = tf.cast(corners[:, axis - 1, None], dtypes.int32) + tf.range(size[axis - 1])
        nearest = tf.clip_by_value(wanted, 0, ops.Shape(images)[axis] - 1)
        windows = tf.gather(windows, nearest, axis=axis, batch_dims=1)
        inside.append(ops.Equal(wanted, nearest))
    filler = _noise_like(images, ops.Shape(windows), noise)
    return ops.SelectV2(inside[0][:, :, None, None] & inside[1][:, None, :, None], windows, filler, name)


def _noise_like(images: Tensor, shape: Tensor, noise: str) -> Any:
    """Noise within the range of each channel of each image."""
    if noise not in ("zero", "uniform", "gaussian"):
        raise ValueError(f"noise is {noise!r}, but must be 'zero', 'uniform' or 'gaussian'.")
    if noise == "zero":
        return 0.0
    low, high = tf.reduce_min(images, [1, 2], True), tf.reduce_max(images, [1, 2], True)
    if noise == "uniform":
        return low + (high - low) * tf.random.uniform(shape)
    mean, variance = tf.nn.moments(images, [1, 2], keepdims=True)
    return ops.Minimum(ops.Maximum(mean + ops.Sqrt(variance) * tf.random.normal(shape), low), high)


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


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, Tensor]:
    """Like `non_max_suppression`, and gives the number of indices too. With padding, it takes a batch.

    A box with no positive coordinate is padding. The last three arguments are only hints.
    """
    corners = ops.Cast(boxes, dtypes.float32)
    require(pad_to_max_output_size or (corners.ndim or 2) <= 2, "A batch needs pad_to_max_output_size.")
    real_scores = ops.SelectV2(ops.Any(corners > 0, -1), ops.Cast(scores, dtypes.float32), -math.inf)
    # Here an overlap that equals the threshold suppresses too.
    limits = (
        max_output_size,
        ops.Cast(iou_threshold, dtypes.float32) * (1 - 2**-24),
        ops.Cast(score_threshold, dtypes.float32),
    )
    if corners.ndim == 2 or not pad_to_max_output_size:
        indices, valid = ops.NonMaxSuppressionV4(corners, real_scores, *limits, pad_to_max_output_size, name)
        return indices, valid
    shape = ops.Shape(real_scores)
    images = ops.Prod(shape[:-1], 0)
    all_corners, all_scores = (
        ops.Reshape(corners, [images, shape[-1], 4]),
        ops.Reshape(real_scores, [images, shape[-1]]),
    )

    def suppress(i: Tensor, *so_far: Any) -> tuple[Any, ...]:
        results = ops.NonMaxSuppressionV4(all_corners[i], all_scores[i], *limits, True)
        return i + 1, *(rows.write(i, result) for rows, result in zip(so_far, results, strict=True))

    start = convert_to_tensor(0), tf.TensorArray(dtypes.int32, images), tf.TensorArray(dtypes.int32, images)
    _, indices, valid = tf.while_loop(lambda i, *_: i < images, suppress, start)
    return ops.Reshape(indices.stack(), ops.ConcatV2([shape[:-1], [max_output_size]], 0)), ops.Reshape(
        valid.stack(), shape[:-1]
    )


def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> Any:
    """Suppresses within each class of each image. Gives each image's best boxes, their scores, classes and number.

    `scores` is [batch, boxes, classes], and `boxes` is [batch, boxes, classes or 1, 4].
    """
    limits = max_output_size_per_class, max_total_size, iou_threshold, score_threshold
    return ops.CombinedNonMaxSuppression(boxes, scores, *limits, pad_per_class, clip_boxes, name)


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int = 0,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> Any:
    """A random crop that shows enough of one of the boxes: its `begin` and `size` for `tf.slice`, and it as a box.

    With a seed of 0, it differs from run to run whatever the global seed is.
    """
    options = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    seeds = op_seeds(seed) if seed else (0, 0)
    return ops.SampleDistortedBoundingBoxV2(image_size, bounding_boxes, min_object_covered, *seeds, *options, name)


def stateless_sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: TensorLike,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> Any:
    """`sample_distorted_bounding_box`, determined by a pair of integers."""
    options = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return ops.StatelessSampleDistortedBoundingBox(image_size, bounding_boxes, min_object_covered, seed, *options, name)
