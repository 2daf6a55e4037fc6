"""How a call is timed."""

import statistics
import timeit
from collections.abc import Callable
from typing import Any


def seconds_per_call(call: Callable[[], Any], budget: float) -> float:
    """The median over batches of calls, each long enough to hide the clock, for about `budget` seconds."""
    timer, batch = timeit.Timer(call), 1
    while (spent := timer.timeit(batch)) < budget / 50:
        batch *= 2
    return statistics.median(timer.repeat(max(3, round(budget / spent)), batch)) / batch
