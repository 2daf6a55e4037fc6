"""How to apply an op to all rows at once. A rule gives the op's outputs with the rows along a new first axis."""

import string
from collections.abc import Callable
from typing import Any, NamedTuple

from evenflow import _core, nest
from evenflow._core import Tensor, ops


class NoRule(Exception):
    """This op, or this use of it, must be applied to one row at a time."""


class Lane(NamedTuple):
    """A value for each row, or if it is not `stacked`, the one that all rows share."""

    tensor: Any
    stacked: bool

    @property
    def rank(self) -> int:
        return self.tensor.ndim - self.stacked

    def spread(self, count: Any) -> Tensor:
        """With an axis for the rows, either way."""
        return self.tensor if self.stacked else ops.BroadcastTo(self.tensor, _prefixed(count, ops.Shape(self.tensor)))

    def shared(self) -> Tensor:
        if self.stacked:
            raise NoRule
        return self.tensor

    def widened(self, rank: int) -> Tensor:
        """Ready to broadcast against rows of this rank."""
        tensor = self.tensor
        for _ in range(rank - self.rank if self.stacked else 0):
            tensor = ops.ExpandDims(tensor, 1)
        return tensor


class Node:
    def __init__(self, graph: _core.Graph, index: int, count: Any) -> None:
        self._graph, self._index, self.count, self.type = graph, index, count, graph.node_type(index)

    def attr(self, name: str) -> Any:
        return self._graph.node_attr(self._index, name)

    def apply(self, inputs: list[Any]) -> list[Tensor]:
        """The op, with the node's attributes."""
        return self._graph.apply_node(self._index, inputs)


Rule = Callable[..., list[Lane]]
_RULES: dict[str, Rule] = {}


def _rule(names: str) -> Callable[[Callable[..., Any]], None]:
    def register(function: Callable[..., Any]) -> None:
        def rule(node: Node, *inputs: Lane) -> list[Lane]:
            results = function(node, *inputs)
            return [results] if isinstance(results, Lane) else [Lane(each, True) for each in nest.flatten(results)]

        _RULES.update(dict.fromkeys(names.split(), rule))

    return register


def rule_for(node: Node, inputs: list[Lane]) -> Rule:
    rule = _RULES.get(node.type) or (_RULES["SelectV2"] if _core.describe_op(node.type)["elementwise"] else None)
    if rule is None or any(lane.tensor.ndim is None for lane in inputs):
        raise NoRule
    return rule


def _prefixed(first: Any, vector: Any) -> Tensor:
    return ops.ConcatV2([ops.Cast([first], vector.dtype), vector], 0)


def _shifted(axis: Any) -> Any:
    """The same axes, once there is one more in front."""
    return axis + (axis >= 0) if isinstance(axis, int) else axis + ops.Cast(axis >= 0, axis.dtype)


@_rule(
    "SelectV2 Cast Identity StopGradient Snapshot ZerosLike OnesLike Real Imag Complex ComplexAbs Conj Equal NotEqual "
    "Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot IsNan IsInf IsFinite"
)
def _elementwise(node: Node, *inputs: Lane) -> Any:
    return node.apply([lane.widened(max(each.rank for each in inputs)) for lane in inputs])


@_rule(
    "AddN IdentityN Softmax LogSoftmax LeakyRelu LeakyReluGrad Cholesky MatrixInverse MatrixDeterminant "
    "LogMatrixDeterminant MatrixSolve MatrixTriangularSolve ReluGrad Relu6Grad EluGrad SeluGrad SoftplusGrad "
    "SoftsignGrad TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad"
)
def _any_leading_axes(node: Node, *inputs: Lane) -> Any:
    if len({lane.rank for lane in inputs}) > 1:
        raise NoRule
    return node.apply([lane.spread(node.count) for lane in inputs])


@_rule("Shape")
def _shape(node: Node, x: Lane) -> Any:
    return Lane(node.apply([x.tensor])[0][1:], False)


@_rule("Size")
def _size(node: Node, x: Lane) -> Any:
    return Lane(ops.Prod(ops.Shape(x.tensor, node.attr("out_type"))[1:], 0), False)


@_rule("Reshape")
def _reshape(node: Node, x: Lane, shape: Lane) -> Any:
    return ops.Reshape(x.tensor, _prefixed(node.count, ops.Reshape(shape.shared(), [-1])))


@_rule("RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal")
def _random(node: Node, shape: Lane, *bounds: Lane) -> Any:
    return node.apply([_prefixed(node.count, shape.shared()), *(bound.shared() for bound in bounds)])


@_rule("BroadcastTo")
def _broadcast(node: Node, x: Lane, shape: Lane) -> Any:
    if (rank := shape.shared().shape[0]) is None:
        raise NoRule
    return ops.BroadcastTo(x.widened(rank), _prefixed(node.count, shape.tensor))


@_rule("Sum Mean Prod Max Min All Any EuclideanNorm ArgMax ArgMin Cumsum Cumprod ExpandDims ReverseV2")
def _along_axes(node: Node, x: Lane, axis: Lane) -> Any:
    return node.apply([x.tensor, _shifted(axis.shared())])


@_rule("Squeeze")
def _squeeze(node: Node, x: Lane) -> Any:
    if not (axes := node.attr("squeeze_dims")):
        raise NoRule
    return ops.Squeeze(x.tensor, list(map(_shifted, axes)))


@_rule("Transpose ConjugateTranspose")
def _transpose(node: Node, x: Lane, order: Lane) -> Any:
    return node.apply([x.tensor, _prefixed(0, _shifted(order.shared()))])


@_rule("Tile")
def _tile(node: Node, x: Lane, multiples: Lane) -> Any:
    return ops.Tile(x.tensor, _prefixed(1, multiples.shared()))


@_rule("Pad")
def _pad(node: Node, x: Lane, widths: Lane) -> Any:
    return ops.Pad(x.tensor, ops.Pad(widths.shared(), [[1, 0], [0, 0]]))


@_rule("Slice")
def _slice(node: Node, x: Lane, begin: Lane, size: Lane) -> Any:
    return ops.Slice(x.tensor, _prefixed(0, begin.shared()), _prefixed(-1, size.shared()))


def _subscript(node: Node, begin: Lane, end: Lane, strides: Lane) -> list[Any]:
    """The same subscript after a `:`."""
    masks = [node.attr(f"{name}_mask") << 1 for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")]
    bounds = [_prefixed(0, begin.shared()), _prefixed(0, end.shared()), _prefixed(1, strides.shared())]
    return [*bounds, masks[0] | 1, masks[1] | 1, *masks[2:]]


@_rule("StridedSlice")
def _strided_slice(node: Node, x: Lane, *bounds: Lane) -> Any:
    return ops.StridedSlice(x.tensor, *_subscript(node, *bounds))


@_rule("StridedSliceGrad")
def _strided_slice_grad(node: Node, shape: Lane, begin: Lane, end: Lane, strides: Lane, dy: Lane) -> Any:
    subscript = _subscript(node, begin, end, strides)
    return ops.StridedSliceGrad(_prefixed(node.count, shape.shared()), *subscript[:3], dy.tensor, *subscript[3:])


@_rule("ConcatV2")
def _concat(node: Node, *inputs: Lane) -> Any:
    return ops.ConcatV2([lane.spread(node.count) for lane in inputs[:-1]], _shifted(inputs[-1].shared()))


@_rule("Pack")
def _pack(node: Node, *inputs: Lane) -> Any:
    return ops.Pack([lane.spread(node.count) for lane in inputs], _shifted(node.attr("axis")))


@_rule("Unpack")
def _unpack(node: Node, x: Lane) -> Any:
    return ops.Unpack(x.tensor, node.attr("num"), _shifted(node.attr("axis")))


@_rule("Split")
def _split(node: Node, axis: Lane, x: Lane) -> Any:
    return node.apply([_shifted(axis.shared()), x.tensor])


@_rule("SplitV")
def _split_by_sizes(node: Node, x: Lane, sizes: Lane, axis: Lane) -> Any:
    return node.apply([x.tensor, sizes.shared(), _shifted(axis.shared())])


@_rule("GatherV2")
def _gather(node: Node, x: Lane, indices: Lane, axis: Lane) -> Any:
    if node.attr("batch_dims") or (not x.stacked and _core.static_value(axis.shared()) != 0):
        raise NoRule
    if not x.stacked:
        return ops.GatherV2(x.tensor, indices.tensor, 0)
    return ops.GatherV2(x.tensor, indices.tensor, _shifted(axis.shared()), int(indices.stacked))


@_rule("MatMul BatchMatMulV2")
def _matmul(node: Node, a: Lane, b: Lane) -> Any:
    plain = node.type == "MatMul"
    flips = [node.attr(name) for name in (("transpose_a", "transpose_b") if plain else ("adj_x", "adj_y"))]
    if plain and any(flips) and a.tensor.dtype.is_complex:
        raise NoRule
    rank = max(a.rank, b.rank)
    return ops.BatchMatMulV2(a.widened(rank), b.widened(rank), *flips)


@_rule("Einsum")
def _einsum(node: Node, *inputs: Lane) -> Any:
    equation = node.attr("equation").decode()
    row = next(letter for letter in string.ascii_letters if letter not in equation)
    terms, result = equation.split("->")
    marked = [row * lane.stacked + term for lane, term in zip(inputs, terms.split(","), strict=True)]
    return ops.Einsum([lane.tensor for lane in inputs], f"{','.join(marked)}->{row}{result}")


def _channels_last(node: Node) -> None:
    if node.attr("data_format") != b"NHWC":
        raise NoRule


@_rule("BiasAdd")
def _bias_add(node: Node, x: Lane, bias: Lane) -> Any:
    _channels_last(node)
    return x.tensor + bias.widened(x.rank)


@_rule("BiasAddGrad")
def _bias_add_grad(node: Node, dy: Lane) -> Any:
    _channels_last(node)
    return ops.Sum(dy.tensor, ops.Range(1, dy.rank, 1))


@_rule("Conv2D Conv3D DepthwiseConv2dNative MaxPool AvgPool")
def _as_a_larger_batch(node: Node, x: Lane, *others: Lane) -> Any:
    shared, shape = [lane.shared() for lane in others], ops.Shape(x.tensor)
    [y] = node.apply([ops.Reshape(x.tensor, _prefixed(shape[0] * shape[1], shape[2:])), *shared])
    return ops.Reshape(y, ops.ConcatV2([shape[:2], ops.Shape(y)[1:]], 0))
