"""A pipeline's options. All of them tune TensorFlow's runtime or permit another order, so here they are only hints."""

import enum
from typing import Any, ClassVar, Self


class AutoShardPolicy(enum.IntEnum):
    """How a distribution strategy divides a dataset among workers."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


class AutotuneAlgorithm(enum.Enum):
    """How TensorFlow searches for buffer sizes and thread counts."""

    DEFAULT = 0
    HILL_CLIMB = 1
    GRADIENT_DESCENT = 2
    MAX_PARALLELISM = 3
    STAGE_BASED = 4


class ExternalStatePolicy(enum.Enum):
    """What TensorFlow does when a pipeline that is being saved depends on state outside it."""

    WARN = 0
    IGNORE = 1
    FAIL = 2


class _Settings:
    """Has the attributes that `_types` lists and no others. Each is None until it is set, or is a group of more."""

    _types: ClassVar[dict[str, type]]
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self) -> None:
        for name, kind in self._types.items():
            vars(self)[name] = kind() if issubclass(kind, _Settings) else self._defaults.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._types:
            raise AttributeError(f"Cannot set the property {name} on {type(self).__name__}.")
        if not isinstance(value, self._types[name]):
            raise TypeError(f"Property {name!r} must be of type {self._types[name].__name__}, but got {value!r}.")
        vars(self)[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def merge(self, options: Self) -> Self:
        """These settings, overridden by those that are set in `options`."""
        merged = type(self)()
        for name, ours in vars(self).items():
            theirs = vars(options)[name]
            is_set = theirs != self._defaults.get(name)
            vars(merged)[name] = ours.merge(theirs) if isinstance(ours, _Settings) else theirs if is_set else ours
        return merged


class AutotuneOptions(_Settings):
    """Bounds on TensorFlow's tuning."""

    _types: ClassVar = {"enabled": bool, "autotune_algorithm": AutotuneAlgorithm} | dict.fromkeys(
        ("cpu_budget", "ram_budget", "initial_parallelism", "min_parallelism"), int
    )


class DistributeOptions(_Settings):
    """How a dataset is divided among workers."""

    _types: ClassVar = {"auto_shard_policy": AutoShardPolicy, "num_devices": int}
    _defaults: ClassVar = {"auto_shard_policy": AutoShardPolicy.AUTO}


class OptimizationOptions(_Settings):
    """Which of TensorFlow's rewrites apply."""

    _types: ClassVar = dict.fromkeys(
        (
            *("apply_default_optimizations", "filter_fusion", "filter_parallelization", "inject_prefetch"),
            *("map_and_batch_fusion", "map_and_filter_fusion", "map_fusion", "map_parallelization", "noop_elimination"),
            *("parallel_batch", "seq_interleave_prefetch", "shuffle_and_repeat_fusion"),
        ),
        bool,
    )


class ThreadingOptions(_Settings):
    """The sizes of TensorFlow's thread pools."""

    _types: ClassVar = {"max_intra_op_parallelism": int, "private_threadpool_size": int}


class Options(_Settings):
    """Settings for `Dataset.with_options`."""

    _types: ClassVar = {
        "autotune": AutotuneOptions,
        "dataset_name": str,
        "deterministic": bool,
        "experimental_distribute": DistributeOptions,
        "experimental_external_state_policy": ExternalStatePolicy,
        "experimental_optimization": OptimizationOptions,
        "experimental_slack": bool,
        "experimental_symbolic_checkpoint": bool,
        "experimental_warm_start": bool,
        "framework_type": list,
        "threading": ThreadingOptions,
    }
    _older_names: ClassVar = {"experimental_deterministic": "deterministic", "experimental_threading": "threading"}

    def __getattr__(self, name: str) -> Any:
        if name not in self._older_names:
            raise AttributeError(f"Options has no attribute {name!r}")
        return getattr(self, self._older_names[name])

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(self._older_names.get(name, name), value)
