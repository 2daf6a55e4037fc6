"""tf.quantization: rounding floats as integers of a few bits would, to train models that are to be quantised."""

from typing import Any

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def fake_quant_with_min_max_args(
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """Clamps to [min, max], and rounds to one of 2 ** num_bits levels. The range shifts so that zero is a level.

    >>> fake_quant_with_min_max_args([0.4, 1.6, 9.0], 0, 3, num_bits=2).numpy().tolist()
    [0.0, 2.0, 3.0]
    """
    return ops.FakeQuantWithMinMaxArgs(inputs, min, max, num_bits, narrow_range, name)


def fake_quant_with_min_max_args_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """`gradients` where the input is in range, and otherwise zero."""
    return ops.FakeQuantWithMinMaxArgsGradient(gradients, inputs, min, max, num_bits, narrow_range, name)


def fake_quant_with_min_max_vars(
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `fake_quant_with_min_max_args`, with a range that is two scalar tensors, and can be trained."""
    return ops.FakeQuantWithMinMaxVars(inputs, min, max, num_bits, narrow_range, name)


def fake_quant_with_min_max_vars_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Any:
    """The gradients of `fake_quant_with_min_max_vars` for its inputs, min and max."""
    return ops.FakeQuantWithMinMaxVarsGradient(gradients, inputs, min, max, num_bits, narrow_range, name)


def fake_quant_with_min_max_vars_per_channel(
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `fake_quant_with_min_max_vars`, with a range for each position along the last axis."""
    return ops.FakeQuantWithMinMaxVarsPerChannel(inputs, min, max, num_bits, narrow_range, name)


def fake_quant_with_min_max_vars_per_channel_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Any:
    """The gradients of `fake_quant_with_min_max_vars_per_channel` for its inputs, min and max."""
    return ops.FakeQuantWithMinMaxVarsPerChannelGradient(gradients, inputs, min, max, num_bits, narrow_range, name)


def _counted_from_start(axis: int | None, input: TensorLike) -> int:
    if axis is None or axis >= 0:
        return -1 if axis is None else axis
    rank = convert_to_tensor(input).ndim
    if rank is None or axis < -rank:
        raise ValueError(f"axis is {axis}, but the input's rank is {'unknown' if rank is None else rank}.")
    return axis + rank


def quantize_and_dequantize(
    input: TensorLike,
    input_min: TensorLike,
    input_max: TensorLike,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    name: str | None = None,
    narrow_range: bool = False,
    axis: int | None = None,
) -> Tensor:
    """Rounds to a multiple of a step that makes the range fit `num_bits`. The gradient passes straight through.

    Without `range_given`, the range is the input's own. With `axis`, there is one for each position along that.
    """
    options = signed_input, num_bits, range_given, round_mode, narrow_range, _counted_from_start(axis, input)
    return ops.QuantizeAndDequantizeV2(input, input_min, input_max, *options, name)


def quantize_and_dequantize_v2(
    input: TensorLike,
    input_min: TensorLike,
    input_max: TensorLike,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    name: str | None = None,
    narrow_range: bool = False,
    axis: int | None = None,
) -> Tensor:
    """As `quantize_and_dequantize`, with no gradient outside [input_min, input_max]."""
    options = signed_input, num_bits, range_given, round_mode, narrow_range, _counted_from_start(axis, input)
    return ops.QuantizeAndDequantizeV4(input, input_min, input_max, *options, name)


__getattr__ = fallback(__name__)
