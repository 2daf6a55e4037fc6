"""The summaries that TensorBoard's own dashboards show. Each gives whether it was written."""

import functools
from collections.abc import Callable

import evenflow as tf
from evenflow import _protos
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.image import convert_image_dtype
from evenflow.summary._recording import tag_for, write

_PLUGIN_DATA = {"audio": b"\x10\x0b"}  # an AudioPluginData whose encoding is WAV; the other plugins need none


@functools.lru_cache
def metadata(plugin: str, description: str | None = None) -> bytes:
    data = {"plugin_name": plugin, "content": _PLUGIN_DATA.get(plugin)}
    return _protos.SummaryMetadata(plugin_data=data, summary_description=description).SerializeToString()


def _write(plugin: str, name: str, make: Callable[[], Tensor], step: TensorLike, description: str | None) -> Tensor:
    return write(tag_for(name), make, step, metadata(plugin, description))


def _with_rank(data: TensorLike, rank: int) -> Tensor:
    tensor = convert_to_tensor(data)
    tensor.shape.assert_has_rank(rank)
    return tensor if tensor.ndim == rank else ops.EnsureShape(tensor, [None] * rank)


def _first(batch: Tensor, max_outputs: TensorLike) -> Tensor:
    tf.debugging.assert_non_negative(max_outputs)
    return batch[:max_outputs]


def scalar(name: str, data: TensorLike, step: TensorLike = None, description: str | None = None) -> Tensor:
    """Records one number."""
    value = _with_rank(data, 0)
    return _write("scalars", name, lambda: ops.Cast(value, tf.float32), step, description)


def text(name: str, data: TensorLike, step: TensorLike = None, description: str | None = None) -> Tensor:
    """Records strings of Markdown. A vector or a matrix is shown as a table."""
    tf.debugging.assert_type(value := convert_to_tensor(data), tf.string)
    return _write("text", name, lambda: value, step, description)


def _buckets(data: TensorLike, buckets: TensorLike) -> Tensor:
    """The left edge, right edge and count of each bucket. Equal values all go in the last."""
    values, count = tf.reshape(tf.cast(data, tf.float64), [-1]), tf.maximum(tf.cast(buckets, tf.int32), 0)
    low, high = (tf.where(tf.size(values) > 0, end(values), 0) for end in (tf.reduce_min, tf.reduce_max))
    places = (values - low) / ((high - low) / tf.cast(count, tf.float64))
    ids = tf.where(low == high, count, tf.cast(tf.where(tf.math.is_nan(places), -1, places), tf.int32))
    counts = ops.UnsortedSegmentSum(tf.ones_like(values), tf.minimum(ids, count - 1), count)
    edges = tf.linspace(low, high, count + 1)
    return tf.stack([edges[:-1], edges[1:], counts], 1)


def histogram(
    name: str, data: TensorLike, step: TensorLike = None, buckets: TensorLike = None, description: str | None = None
) -> Tensor:
    """Records how the elements are spread, over `buckets` equal intervals, or 30."""
    return _write("histograms", name, lambda: _buckets(data, 30 if buckets is None else buckets), step, description)


def encoded_images(data: TensorLike, max_outputs: TensorLike) -> Tensor:
    images = convert_image_dtype(_first(_with_rank(data, 4), max_outputs), tf.uint8, saturate=True)
    width_and_height = ops.AsString(tf.gather(tf.shape(images), [2, 1]))
    return tf.concat([width_and_height, ops.EncodePng(images)], 0)


def image(
    name: str, data: TensorLike, step: TensorLike = None, max_outputs: TensorLike = 3, description: str | None = None
) -> Tensor:
    """Records the first few of a batch of images. Floats are clipped to [0, 1]."""
    return _write("images", name, lambda: encoded_images(data, max_outputs), step, description)


def encoded_clips(data: TensorLike, sample_rate: TensorLike, max_outputs: TensorLike) -> Tensor:
    clips = _first(_with_rank(data, 3), max_outputs)
    files = tf.map_fn(lambda clip: ops.EncodeWav(clip, sample_rate), clips, fn_output_signature=tf.string)
    return tf.stack([files, tf.zeros_like(files)], 1)  # the second column is for labels


def audio(
    name: str,
    data: TensorLike,
    sample_rate: TensorLike,
    step: TensorLike = None,
    max_outputs: TensorLike = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Records the first few of a batch of clips, each [samples, channels] in [-1, 1]."""
    if encoding not in (None, "wav"):
        raise ValueError(f"Unknown encoding: {encoding!r}. It must be 'wav'.")
    return _write("audio", name, lambda: encoded_clips(data, sample_rate, max_outputs), step, description)
