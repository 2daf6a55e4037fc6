"""Parsing Examples and SequenceExamples."""

from collections.abc import Mapping, Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.io._composing import compose_ragged, compose_sparse, index_keys
from evenflow.io._features import FixedLenFeature, FixedLenSequenceFeature, RaggedFeature, SparseFeature, VarLenFeature

Features = Mapping[str, Any]

_FOR_EXAMPLES = (VarLenFeature, SparseFeature, FixedLenFeature, FixedLenSequenceFeature, RaggedFeature)
_FOR_CONTEXTS = (VarLenFeature, FixedLenFeature, RaggedFeature)
_FOR_LISTS = (VarLenFeature, FixedLenSequenceFeature, RaggedFeature)


def _add(wanted: dict[str, Any], key: str, types: Any) -> None:
    if wanted.setdefault(key, types) != types:
        raise ValueError(f"Conflicting type {wanted[key]} vs {types} for feature {key}.")


class _Request:
    """The keys to ask an op for, by the form in which it gives them."""

    def __init__(self, features: Features | None, kinds: tuple[type[Any], ...]) -> None:
        self.features = features or {}
        self.sparse: dict[str, Any] = {}
        self.dense: dict[str, Any] = {}
        self.ragged: dict[str, tuple[Any, Any]] = {}  # the dtypes of the values and of the splits
        for key, feature in sorted(self.features.items()):
            if not isinstance(feature, kinds) or feature.dtype is None:
                names = ", ".join(kind.__name__ for kind in kinds)
                raise ValueError(f"Feature {key} is {feature!r}, but must have a dtype and be one of {names}.")
            if isinstance(feature, VarLenFeature):
                _add(self.sparse, key, feature.dtype)
            elif isinstance(feature, SparseFeature):
                _add(self.sparse, feature.value_key, feature.dtype)
                for index_key in index_keys(feature):
                    _add(self.sparse, index_key, tf.int64)
            elif isinstance(feature, RaggedFeature):
                _add(self.ragged, feature.value_key or key, (feature.dtype, feature.row_splits_dtype))
                for partition in feature.partitions:
                    if hasattr(partition, "key"):
                        _add(self.ragged, partition.key, (tf.int64, feature.row_splits_dtype))
            else:
                self.dense[key] = feature

    def ragged_types(self, which: int) -> list[Any]:
        return [types[which] for types in self.ragged.values()]

    def item_shapes(self) -> list[list[int]]:
        shapes = {key: tf.TensorShape(feature.shape) for key, feature in self.dense.items()}
        for key, shape in shapes.items():
            if not shape.is_fully_defined():
                raise ValueError(
                    f"Feature {key} has the shape {shape}, which must be known. Consider FixedLenSequenceFeature."
                )
        return [shape.as_list() for shape in shapes.values()]

    def shapes_and_defaults(self) -> tuple[list[Any], list[Tensor]]:
        shapes: list[Any] = self.item_shapes()
        defaults = []
        for shape, feature in zip(shapes, self.dense.values(), strict=True):
            given, padded = feature.default_value, isinstance(feature, FixedLenSequenceFeature)
            if padded:
                if not feature.allow_missing:
                    raise ValueError("Unsupported: FixedLenSequenceFeature requires allow_missing to be True.")
                shape.insert(0, None)
            if given is None:
                defaults.append(tf.zeros(() if padded else (0,), feature.dtype))
            else:
                defaults.append(ops.Reshape(convert_to_tensor(given, feature.dtype), () if padded else shape))
        return shapes, defaults

    def results(self, sparse: Sequence[Any], dense: Sequence[Tensor], ragged: Sequence[Any], batched: bool) -> Any:
        """The tensor for each feature, from the op's lists of parts."""
        results = dict(zip(self.dense, dense, strict=True))
        sparse_tensors = {key: tf.SparseTensor(*parts) for key, *parts in zip(self.sparse, *sparse, strict=True)}
        ragged_tensors = {
            key: tf.RaggedTensor.from_nested_row_splits(values, splits[not batched :], validate=False)
            for key, values, *splits in zip(self.ragged, *ragged, strict=True)
        }
        for key, feature in sorted(self.features.items()):
            if isinstance(feature, VarLenFeature):
                results[key] = sparse_tensors[key]
            elif isinstance(feature, SparseFeature):
                results[key] = compose_sparse(feature, sparse_tensors)
            elif isinstance(feature, RaggedFeature):
                results[key] = compose_ragged(feature, ragged_tensors[feature.value_key or key], ragged_tensors)
        return results


def _examples(serialized: TensorLike, *requests: _Request) -> tuple[Tensor, bool]:
    """The tensor to parse, and whether it is a batch."""
    examples = convert_to_tensor(serialized, tf.string)
    if examples.ndim is None and any(request.ragged for request in requests):
        raise ValueError("serialized must have statically-known rank to parse ragged features.")
    return examples, examples.ndim != 0


def _one(serialized: TensorLike) -> Tensor:
    example = convert_to_tensor(serialized, tf.string)
    if example.ndim:
        raise ValueError(f"Input serialized must be a scalar, but has shape {example.shape}.")
    return example if example.ndim == 0 else ops.EnsureShape(example, ())


def parse_example(
    serialized: TensorLike, features: Features, example_names: TensorLike = None, name: str | None = None
) -> dict[str, Any]:
    """The tensor for each of `features`, from a serialized Example or a vector of them.

    Errors refer to each example by its entry in `example_names`.
    """
    if not features:
        raise ValueError("Argument `features` cannot be None or empty.")
    request = _Request(features, _FOR_EXAMPLES)
    examples, batched = _examples(serialized, request)
    shapes, defaults = request.shapes_and_defaults()
    parts = ops.ParseExampleV2(
        examples,
        () if example_names is None else example_names,
        list(request.sparse),
        list(request.dense),
        list(request.ragged),
        defaults,
        num_sparse=len(request.sparse),
        sparse_types=list(request.sparse.values()),
        ragged_value_types=request.ragged_types(0),
        ragged_split_types=request.ragged_types(1),
        dense_shapes=shapes,
        name=name,
    )
    return request.results(parts[:3], parts[3], parts[4:], batched)


def parse_single_example(
    serialized: TensorLike, features: Features, example_names: TensorLike = None, name: str | None = None
) -> dict[str, Any]:
    """`parse_example` of a scalar."""
    return parse_example(_one(serialized), features, example_names, name)


def parse_sequence_example(
    serialized: TensorLike,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: TensorLike = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """The context, the feature lists, and the lengths of the dense lists, from serialized SequenceExamples.

    Dense lists are padded with zeros or empty strings.
    """
    if not (context_features or sequence_features):
        raise ValueError("Both context_features and sequence_features are empty, but at least one must have values.")
    context, lists = _Request(context_features, _FOR_CONTEXTS), _Request(sequence_features, _FOR_LISTS)
    if any(feature.default_value is not None for feature in lists.dense.values()):
        raise ValueError("The default_value of a FixedLenSequenceFeature must be None in a SequenceExample.")
    examples, batched = _examples(serialized, context, lists)
    shapes, defaults = context.shapes_and_defaults()
    parts = ops.ParseSequenceExampleV2(
        examples,
        () if example_names is None else example_names,
        *(list(keys) for request in (context, lists) for keys in (request.sparse, request.dense, request.ragged)),
        [bool(feature.allow_missing) for feature in lists.dense.values()],
        defaults,
        Ncontext_sparse=len(context.sparse),
        context_sparse_types=list(context.sparse.values()),
        context_ragged_value_types=context.ragged_types(0),
        context_ragged_split_types=context.ragged_types(1),
        context_dense_shapes=shapes,
        Nfeature_list_sparse=len(lists.sparse),
        Nfeature_list_dense=len(lists.dense),
        feature_list_dense_types=[feature.dtype for feature in lists.dense.values()],
        feature_list_sparse_types=list(lists.sparse.values()),
        feature_list_ragged_value_types=lists.ragged_types(0),
        feature_list_ragged_split_types=lists.ragged_types(1),
        feature_list_dense_shapes=lists.item_shapes(),
        name=name,
    )
    return (
        context.results(parts[:3], parts[3], parts[4:6], batched),
        lists.results(parts[6:9], parts[9], parts[11:], batched),
        dict(zip(lists.dense, parts[10], strict=True)),
    )


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: TensorLike = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context and the feature lists of one serialized SequenceExample."""
    return parse_sequence_example(_one(serialized), context_features, sequence_features, example_name, name)[:2]
