"""Which public functions take ragged tensors, and how."""

import functools
from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import ops
from evenflow._overload import Handler, instead, leading, overload
from evenflow.ragged import _arrays, _index, _math
from evenflow.ragged._tensor import RaggedTensor
from evenflow.ragged._values import axis_of


def _on_operands(count: int) -> Handler:
    """For a function that is element-wise in its first `count` arguments."""

    def handler(dense: Any, *args: Any, **kwargs: Any) -> Any:
        given = leading(dense, count, args, kwargs)
        if not any(isinstance(operand, RaggedTensor) for operand in given[:count]):
            return dense(*given, **kwargs)
        return _math.elementwise(lambda *flat: dense(*flat, *given[count:], **kwargs), given[:count])

    return handler


def _on_list(handler: Handler) -> Handler:
    """For a function whose first argument is a list, in which there may be ragged tensors."""

    def checked(dense: Any, *args: Any, **kwargs: Any) -> Any:
        args = args or (*leading(dense, 1, args, kwargs),)
        if type(args[0]) in (list, tuple) and RaggedTensor in map(type, args[0]):
            return handler(dense, *args, **kwargs)
        return dense(*args, **kwargs)

    return checked


def _across_list(dense: Any, items: Any, *args: Any, **kwargs: Any) -> Any:
    return _math.elementwise(lambda *flat: dense([*flat], *args, **kwargs), items)


def _reduction(combine: Callable[..., Any]) -> Handler:
    def handler(dense: Any, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: Any = None) -> Any:
        return _math.reduce(dense, combine, input_tensor, axis, keepdims)

    return handler


def _logical(combine: Callable[..., Any]) -> Callable[..., Any]:
    return lambda flags, ids, count: combine(tf.cast(flags, tf.int32), ids, count) > 0


def _mean(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: Any = None) -> Any:
    dtype = input_tensor.dtype
    wide = tf.cast(input_tensor, tf.float32) if dtype in (tf.float16, tf.bfloat16) else input_tensor
    total, count = tf.reduce_sum(wide, axis, keepdims), tf.reduce_sum(tf.ones_like(wide, tf.int64), axis, keepdims)
    if dtype.is_integer:
        return tf.cast(total, tf.float64) / tf.cast(count, tf.float64)
    return tf.cast(total / tf.cast(count, total.dtype), dtype)


def _variance(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: Any = None) -> Any:
    # Means across rows are longer than some of the rows, so they cannot be subtracted first. Double precision keeps the
    # difference of squares accurate.
    wide = tf.cast(input_tensor, tf.float64)
    if not input_tensor.dtype.is_floating:
        raise TypeError(f"The variance of a RaggedTensor needs floats, but got {input_tensor.dtype.name}.")
    spread = _mean(wide * wide, axis, keepdims) - tf.square(_mean(wide, axis, keepdims))
    return tf.cast(tf.maximum(spread, tf.zeros((), tf.float64)), input_tensor.dtype)


def _cumsum(dense: Any, x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: Any = None) -> Any:
    axis = axis_of(x, axis)
    if axis > x.ragged_rank:
        return x.with_flat_values(dense(x.flat_values, axis - x.ragged_rank, exclusive, reverse))
    sums = dense(x.to_tensor(), axis, exclusive, reverse)
    return x.with_flat_values(tf.gather_nd(sums, x.with_flat_values(x._levels()[-1]._columns()).to_sparse().indices))


def _reduce_join(
    dense: Any, inputs: Any, axis: Any = None, keepdims: bool = False, separator: str = "", name: Any = None
) -> Any:
    combine = functools.partial(ops.UnsortedSegmentJoin, separator=separator)
    return _math.reduce(functools.partial(dense, separator=separator), combine, inputs, axis, keepdims)


def _segments(dense: Any, data: Any, segment_ids: Any, num_segments: Any, name: Any = None) -> Any:
    return _math.combine_segments(dense, data, segment_ids, num_segments)


def _where(dense: Any, condition: Any, x: Any = None, y: Any = None, name: Any = None) -> Any:
    if x is None and y is None:
        entries = condition.to_sparse()
        return tf.gather(entries.indices, dense(entries.values)[:, 0])
    if x is None or y is None:
        raise ValueError("x and y must both be given, or neither.")
    return _math.elementwise(dense, (condition, x, y))


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(f"{prefix}.{name}" for name in names.split())


_UNARY = [
    "as_string cast clip_by_value identity ones_like one_hot saturate_cast stop_gradient zeros_like",
    "bitwise.invert debugging.check_numerics",
    _prefixed(
        "math",
        """abs acos acosh angle asin asinh atan atanh ceil conj cos cosh digamma erf erfc erfinv exp expm1 floor imag
        is_finite is_inf is_nan lgamma log log1p log_sigmoid logical_not ndtri negative real reciprocal rint round rsqrt
        sigmoid sign sin sinh softplus sqrt square tan tanh""",
    ),
    _prefixed("nn", "dropout elu gelu leaky_relu relu relu6 selu sigmoid silu softplus softsign tanh"),
    _prefixed(
        "strings",
        """length lower regex_full_match regex_replace strip substr to_hash_bucket to_hash_bucket_fast
        to_hash_bucket_strong to_number unicode_script unicode_transcode upper""",
    ),
]
_BINARY = [
    "complex realdiv truncatediv truncatemod",
    _prefixed("bitwise", "bitwise_and bitwise_or bitwise_xor left_shift right_shift"),
    _prefixed(
        "math",
        """add atan2 divide divide_no_nan equal floordiv floormod greater greater_equal less less_equal logical_and
        logical_or logical_xor maximum minimum multiply multiply_no_nan not_equal pow squared_difference subtract
        truediv xdivy xlog1py xlogy""",
    ),
]

overload(
    (RaggedTensor,),
    {
        " ".join(_UNARY): _on_operands(1),
        " ".join(_BINARY): _on_operands(2),
        "reduce_sum": _reduction(ops.UnsortedSegmentSum),
        "reduce_prod": _reduction(ops.UnsortedSegmentProd),
        "reduce_max": _reduction(ops.UnsortedSegmentMax),
        "reduce_min": _reduction(ops.UnsortedSegmentMin),
        "reduce_all": _reduction(_logical(ops.UnsortedSegmentMin)),
        "reduce_any": _reduction(_logical(ops.UnsortedSegmentMax)),
        "reduce_mean": instead(_mean),
        "math.reduce_variance": instead(_variance),
        "math.reduce_std": instead(lambda *args, **kwargs: tf.sqrt(_variance(*args, **kwargs))),
        "cumsum": _cumsum,
        "strings.reduce_join": _reduce_join,
        _prefixed("math", "unsorted_segment_sum unsorted_segment_prod"): _segments,
        _prefixed("math", "unsorted_segment_max unsorted_segment_min unsorted_segment_mean"): _segments,
        "nn.softmax": instead(_math.softmax),
        "where": _where,
        "gather": instead(_index.gather),
        "gather_nd": instead(_index.gather_nd),
        "expand_dims": instead(_index.expand_dims),
        "squeeze": instead(_arrays.squeeze),
        "reverse": instead(_arrays.reverse),
        "tile": instead(_arrays.tile),
        "size": lambda dense, input, *args, **kwargs: dense(input.flat_values, *args, **kwargs),
        "rank": lambda dense, input, name=None: dense(input.flat_values, name) + input.ragged_rank,
    },
)
overload(
    (list, tuple),
    {
        "concat": _on_list(instead(_arrays.concat)),
        "stack": _on_list(instead(_arrays.stack)),
        "add_n strings.join": _on_list(_across_list),
    },
)
