"""Random numbers. Each seed gives the same samples as it does in TensorFlow."""

from typing import Any

from evenflow import _sampling, dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._generator import Generator as Generator
from evenflow._generator import create_rng_state as create_rng_state
from evenflow._generator import get_global_generator as get_global_generator
from evenflow._generator import set_global_generator as set_global_generator
from evenflow._namespace import fallback
from evenflow._sampling import Algorithm as Algorithm
from evenflow._tensor import TensorLike


def _seeded(seed: TensorLike, alg: Any) -> _sampling.Stream:
    alg = _sampling.algorithm_id(alg)

    def stream() -> tuple[Tensor, Tensor, Any]:
        if isinstance(alg, int) and alg == Algorithm.PHILOX.value:  # naming it skips the scrambling of the seed
            key, counter = ops.Unpack(ops.Cast(ops.Cast(seed, dtypes.uint32), dtypes.uint64), 2)
            return ops.Reshape(key + counter * 2**32, [1]), convert_to_tensor([0, 0], dtypes.uint64), alg
        key, counter = ops.StatelessRandomGetKeyCounter(seed)
        return key, counter, alg

    return stream


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Samples from [minval, maxval), determined by a pair of integers.

    Integer dtypes need both bounds, or None for both to take any value.
    """
    return _sampling.uniform(_seeded(seed, alg), shape, minval, maxval, dtype, name)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Samples from a normal distribution, determined by a pair of integers."""
    return _sampling.normal(_seeded(seed, alg), shape, mean, stddev, dtype, name)


def stateless_binomial(
    shape: TensorLike,
    seed: TensorLike,
    counts: TensorLike,
    probs: TensorLike,
    output_dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials. `shape` ends with the shape that `counts` and `probs` broadcast to.

    >>> stateless_binomial([3], [1, 2], counts=10.0, probs=1.0).numpy().tolist()
    [10, 10, 10]
    """
    probs = convert_to_tensor(probs, dtype_hint=dtypes.float32)
    return ops.StatelessRandomBinomial(
        shape, seed, convert_to_tensor(counts, dtype_hint=probs.dtype), probs, output_dtype, name
    )


__getattr__ = fallback(__name__)
