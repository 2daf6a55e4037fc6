"""tf.random.Generator."""

import os
from typing import Any, Self

import numpy as np

from evenflow import _sampling, dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import init_scope
from evenflow._namespace import lacks
from evenflow._sampling import Algorithm, algorithm_id
from evenflow._tensor import TensorLike
from evenflow._variable import Variable

_WORDS = 3  # two of counter, then the key


def _words(values: Any) -> np.ndarray[Any, Any]:
    return np.array([int(value) % 2**64 for value in values], np.uint64).view(np.int64)


def create_rng_state(seed: Any, alg: Any) -> np.ndarray[Any, Any]:
    """A generator's state for a seed, which is an integer or a vector of them."""
    if algorithm_id(alg) == Algorithm.THREEFRY.value:
        lacks("the ThreeFry algorithm")
    if isinstance(seed, int):
        return _words(seed >> 64 * i for i in range(_WORDS))
    words = _words(seed)[:_WORDS]
    return np.pad(words, (_WORDS - len(words), 0))


class Generator:
    """A random stream whose state is a variable, so that it can be seeded, split and saved.

    >>> Generator.from_seed(1).uniform([2], 0, 10, "int32").numpy().tolist()
    [4, 9]
    """

    def __init__(self, copy_from: "Generator | None" = None, state: Any = None, alg: Any = None) -> None:
        if copy_from is not None:
            state, alg = copy_from.state.read_value(), copy_from.algorithm
        if state is None or alg is None:
            raise ValueError("A Generator needs either `copy_from`, or both `state` and `alg`.")
        self.algorithm: int = algorithm_id(alg)
        if self.algorithm == Algorithm.THREEFRY.value:
            lacks("the ThreeFry algorithm")
        if not isinstance(state, Variable):
            state = Variable(state if isinstance(state, Tensor) else _words(state), trainable=False, name="StateVar")
        state.shape.assert_is_compatible_with([_WORDS])
        self.state: Variable = state

    @classmethod
    def from_state(cls, state: Any, alg: Any) -> Self:
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: Any, alg: Any = None) -> Self:
        alg = alg or Algorithm.PHILOX
        return cls(state=create_rng_state(seed, alg), alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: Any = None) -> Self:
        return cls.from_seed(int.from_bytes(os.urandom(8 * _WORDS)), alg)

    @classmethod
    def from_key_counter(cls, key: TensorLike, counter: TensorLike, alg: Any) -> Self:
        return cls(state=_joined(key, counter), alg=alg)

    def reset(self, state: Any) -> None:
        self.state.assign(state if isinstance(state, Tensor | Variable) else _words(state))

    def reset_from_seed(self, seed: Any) -> None:
        self.state.assign(create_rng_state(seed, self.algorithm))

    def reset_from_key_counter(self, key: TensorLike, counter: TensorLike) -> None:
        self.state.assign(_joined(key, counter))

    @property
    def key(self) -> Tensor:
        """The part of the state that sampling does not change."""
        return self.state[-1]

    def skip(self, delta: TensorLike) -> Tensor:
        """Moves on as if `delta` samples had been drawn, and gives the state before."""
        return ops.RngReadAndSkip(self.state, self.algorithm, ops.Cast(delta, dtypes.uint64))

    def _stream(self, shape: TensorLike) -> _sampling.Stream:
        def take() -> tuple[Tensor, Tensor, Any]:
            words = ops.Bitcast(self.skip(ops.Prod(ops.Cast(shape, dtypes.int64), 0)), dtypes.uint64)
            return words[2:], words[:2], self.algorithm

        return take

    def uniform(
        self,
        shape: TensorLike,
        minval: TensorLike = 0,
        maxval: TensorLike = None,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Samples from [minval, maxval). Integers need both bounds, or None for both to take any value."""
        return _sampling.uniform(self._stream(shape), shape, minval, maxval, dtype, name)

    def uniform_full_int(self, shape: TensorLike, dtype: Any = dtypes.uint64, name: str | None = None) -> Tensor:
        """Samples from all the values of an integer dtype."""
        return self.uniform(shape, None, None, dtype, name)

    def normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Samples from a normal distribution."""
        return _sampling.normal(self._stream(shape), shape, mean, stddev, dtype, name)

    def binomial(
        self,
        shape: TensorLike,
        counts: TensorLike,
        probs: TensorLike,
        dtype: Any = dtypes.int32,
        name: str | None = None,
    ) -> Tensor:
        """The successes in `counts` trials. `shape` ends with the shape that `counts` and `probs` broadcast to."""
        counts = convert_to_tensor(counts)
        return ops.StatefulRandomBinomial(self.state, self.algorithm, shape, counts, probs, dtype, name)

    def make_seeds(self, count: int = 1) -> Tensor:
        """Seeds for the stateless functions, one in each column."""
        keys = self.uniform_full_int([count], dtypes.int64)
        return ops.Pack([keys, ops.ZerosLike(keys)])

    def split(self, count: int = 1) -> list["Generator"]:
        """New generators, independent of this one and of each other."""
        keys = ops.Unpack(self.uniform_full_int([count], dtypes.int64), count)
        return [Generator.from_key_counter(key, [0, 0], self.algorithm) for key in keys]


def _joined(key: TensorLike, counter: TensorLike) -> Tensor:
    counter, key = (
        part if isinstance(part, Tensor) else _words(np.ravel(np.array(part, object))) for part in (counter, key)
    )
    return ops.ConcatV2([counter, ops.Reshape(key, [1])], 0)


_global: Generator | None = None


def get_global_generator() -> Generator:
    """The generator that the whole program shares, seeded at random unless it has been set."""
    global _global
    if _global is None:
        with init_scope():
            _global = Generator.from_non_deterministic_state()
    return _global


def set_global_generator(generator: Generator) -> None:
    """Replaces the shared generator."""
    global _global
    _global = generator
