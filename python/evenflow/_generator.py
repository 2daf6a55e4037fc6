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
from evenflow._trackable import Trackable
from evenflow._variable import Variable

_WORDS = 3  # two of counter, then the key


def _words(values: Any) -> Tensor:
    """Integers as int64. Those of 64 bits without a sign keep their bits."""
    if isinstance(values, Tensor | Variable):
        return ops.Cast(values, dtypes.int64)
    if isinstance(values, list | tuple) and any(isinstance(value, Tensor) for value in values):
        return ops.Pack([_words(value) for value in values])
    exact = np.array(values, object)
    words = np.array([int(value) % 2**64 for value in exact.flat], np.uint64)
    return convert_to_tensor(words.view(np.int64).reshape(exact.shape))


def _philox(alg: Any) -> Any:
    """The number of `alg`, which must stand for Philox."""
    number = algorithm_id(alg)
    if isinstance(number, int) and Algorithm(number) is Algorithm.THREEFRY:
        lacks("the ThreeFry algorithm")
    return number


def create_rng_state(seed: Any, alg: Any) -> Tensor:
    """A generator's state for a seed, which is an integer or a vector of them."""
    _philox(alg)
    if isinstance(seed, int):
        return _words([seed >> 64 * i for i in range(_WORDS)])
    return ops.ConcatV2([np.zeros(_WORDS, np.int64), ops.Reshape(_words(seed), [-1])[:_WORDS]], 0)[-_WORDS:]


class Generator(Trackable):
    """A random stream whose state is a variable, so that it can be seeded, split and saved.

    >>> Generator.from_seed(1).uniform([2], 0, 10, "int32").numpy().tolist()
    [4, 9]
    """

    def __init__(self, copy_from: "Generator | None" = None, state: Any = None, alg: Any = None) -> None:
        if copy_from is not None:
            state, alg = copy_from.state.read_value(), copy_from.algorithm
        if state is None or alg is None:
            raise ValueError("A Generator needs either `copy_from`, or both `state` and `alg`.")
        self.algorithm: int = _philox(alg)
        if not isinstance(state, Variable):
            state = Variable(_words(state), trainable=False, name="StateVar")
        state.shape.assert_is_compatible_with([_WORDS])
        self.state: Variable = self._track_trackable(state, "_state_var")

    @classmethod
    def from_state(cls, state: Any, alg: Any) -> Self:
        """A generator with this state: two words of counter, then the key."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: Any, alg: Any = None) -> Self:
        """A generator for a seed, which is an integer or a vector of them."""
        alg = alg or Algorithm.PHILOX
        return cls(state=create_rng_state(seed, alg), alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: Any = None) -> Self:
        """A generator that the operating system seeds."""
        return cls.from_seed(int.from_bytes(os.urandom(8 * _WORDS)), alg)

    @classmethod
    def from_key_counter(cls, key: TensorLike, counter: TensorLike, alg: Any) -> Self:
        """A generator with this key and two words of counter."""
        return cls(state=_joined(key, counter), alg=alg)

    def reset(self, state: Any) -> None:
        """Replaces the state."""
        self.state.assign(_words(state))

    def reset_from_seed(self, seed: Any) -> None:
        """Replaces the state with a seed's."""
        self.state.assign(create_rng_state(seed, self.algorithm))

    def reset_from_key_counter(self, key: TensorLike, counter: TensorLike) -> None:
        """Replaces the state with a key and two words of counter."""
        self.state.assign(_joined(key, counter))

    @property
    def key(self) -> Tensor:
        """The part of the state that sampling does not change."""
        return self.state[-1]

    def skip(self, delta: TensorLike) -> Tensor:
        """Moves on as if `delta` samples had been drawn, and gives the state before."""
        return ops.RngReadAndSkip(self.state, self.algorithm, ops.Cast(delta, dtypes.uint64))

    def _stream(self, shape: TensorLike) -> _sampling.Stream:
        """The stream for samples of this shape. Taking it moves the generator on."""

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
        stream = self._stream(shape)
        return _sampling.scaled(lambda: ops.StatelessRandomNormalV2(shape, *stream(), dtype, name), stddev, mean, dtype)

    def truncated_normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Normal samples within two standard deviations of the mean."""
        stream = self._stream(shape)
        return _sampling.scaled(
            lambda: ops.StatelessTruncatedNormalV2(shape, *stream(), dtype, name), stddev, mean, dtype
        )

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
    """The state that has this key and counter."""
    key, counter = _words(key), _words(counter)
    key.shape.assert_is_compatible_with([])
    counter.shape.assert_is_compatible_with([_WORDS - 1])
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
