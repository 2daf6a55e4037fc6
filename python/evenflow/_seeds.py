"""How the global seed and an op's own seed become the two seeds of a stateful random op."""

import random
import weakref
from typing import Any

from evenflow._core import executing_eagerly, ops
from evenflow._graph import Graph, current_graph

_LIMIT = 2**31 - 1
_DEFAULT_SEED = 87654321


class _Seeding:
    """A global seed, and the op seeds that it supplies: drawn at random eagerly, and counted out in a graph."""

    def __init__(self, seed: int | None, eager: bool) -> None:
        self.seed, self._supplied = seed, 0
        self._random = random.Random(seed) if eager and seed is not None else None

    def next_op_seed(self) -> int:
        self._supplied += 1
        return self._random.randint(0, _LIMIT) if self._random else self._supplied - 1


_eager = _Seeding(None, eager=True)
_by_graph: "weakref.WeakKeyDictionary[Graph, _Seeding]" = weakref.WeakKeyDictionary()


def _seeding(graph: Graph | None) -> _Seeding:
    if graph is None:
        return _eager
    if graph not in _by_graph:
        _by_graph[graph] = _Seeding(_seeding(graph._outer()).seed if graph.building_function else None, eager=False)
    return _by_graph[graph]


def set_seed(seed: Any) -> None:
    """Makes the stateful random functions repeatable, and starts their streams again. None undoes it.

    Inside a graph or a `tf.function`, it seeds only that graph.
    """
    global _eager
    seed = None if seed is None else int(seed)
    if executing_eagerly():
        _eager = _Seeding(seed, eager=True)
        ops._RestartStreams()
    else:
        _seeding(current_graph()).seed = seed


def op_seeds(seed: int | None) -> tuple[int, int]:
    """The `seed` and `seed2` attributes for an op. Two zeros ask for samples that differ from run to run."""
    seeding = _seeding(current_graph())
    if seeding.seed is None and seed is None:
        return 0, 0
    first = (_DEFAULT_SEED if seeding.seed is None else seeding.seed) % _LIMIT
    second = int(seeding.next_op_seed() if seed is None else seed) % _LIMIT
    return first, second if first or second else _LIMIT
