"""Products and transposes."""

import functools
import itertools
import math
import numbers
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in the last two axes. The other axes broadcast.

    >>> matmul([[1, 2]], [[3, 4]], transpose_b=True).numpy().tolist()
    [[11]]
    """
    a = convert_to_tensor(a)
    b = convert_to_tensor(b, None, a.dtype)
    if output_type is not None:
        a, b = tf.cast(a, output_type), tf.cast(b, output_type)
    plain = a.ndim == 2 and b.ndim == 2
    product = ops.MatMul if plain else ops.BatchMatMulV2
    if not (transpose_a or transpose_b or adjoint_a or adjoint_b):
        return product(a, b) if name is None else product(a, b, name=name)
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("Only one of `transpose` and `adjoint` can be True for each side.")
    if a.dtype.is_complex:  # MatMul only transposes, and the batched op only takes adjoints
        a = ops.Conj(a) if (adjoint_a if plain else transpose_a) else a
        b = ops.Conj(b) if (adjoint_b if plain else transpose_b) else b
    return product(a, b, bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b), name=name)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in `a` by the vectors in `b`."""
    a = convert_to_tensor(a)
    columns = ops.ExpandDims(convert_to_tensor(b, None, a.dtype), -1)
    return ops.Squeeze(matmul(a, columns, transpose_a, adjoint_a=adjoint_a), [-1], name)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Exchanges the last two axes."""
    a = convert_to_tensor(a)
    rank = a.shape.with_rank_at_least(2).rank
    if rank is None:
        axes = ops.Range(0, ops.Rank(a), 1)
        return tf.transpose(a, ops.ConcatV2([axes[:-2], axes[:-3:-1]], 0), conjugate, name)
    return tf.transpose(a, [*range(rank - 2), rank - 1, rank - 2], conjugate, name)


def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """Exchanges the last two axes, and conjugates."""
    return matrix_transpose(matrix, name, conjugate=True)


def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross products of the vectors in the last axis, whose size is 3."""
    return ops.Cross(a, b, name=name)


def _summed_axes(axes: Any, a: Tensor) -> tuple[Any, Any]:
    if isinstance(axes, numbers.Integral):
        count = int(axes)
        if count < 0 or (a.ndim is not None and count > a.ndim):
            raise ValueError(f"`axes` is {count}, but must be from 0 to the rank of `a`, whose shape is {a.shape}.")
        return list(range(-count, 0)), list(range(count))
    known = tf.get_static_value(axes) if tf.is_tensor(axes) else axes
    if known is None:
        return ops.Reshape(axes[0], [-1]), ops.Reshape(axes[1], [-1])
    if getattr(known, "ndim", None) == 0:
        return _summed_axes(int(known), a)
    if len(known) != 2:
        raise ValueError(f"`axes` must be an integer or have length 2, but is {axes}.")
    left, right = ([int(axis) for axis in side] if hasattr(side, "__len__") else [int(side)] for side in known)
    if len(left) != len(right):
        raise ValueError(f"`axes` names {len(left)} axes of `a`, but {len(right)} of `b`.")
    return left, right


def _as_matrix(x: Tensor, summed: Any, leading: bool) -> tuple[Tensor, Any, Any]:
    """Joins the summed axes into the rows if `leading`, or the columns. Also gives the sizes of the rest, twice."""
    static = None
    if x.ndim is not None and isinstance(summed, list):
        known = x.shape.as_list()
        summed = [range(x.ndim)[axis] for axis in summed]
        free = [axis for axis in range(x.ndim) if axis not in summed]
        static, order = [known[axis] for axis in free], summed + free if leading else free + summed
        x = x if order == list(range(x.ndim)) else ops.Transpose(x, order)
        if None not in known:
            sizes = math.prod(static), math.prod(known[axis] for axis in summed)
            return ops.Reshape(x, sizes[::-1] if leading else sizes), static, static
        count = len(summed)
    else:
        rank, summed = ops.Rank(x), convert_to_tensor(summed, tf.int32)
        summed = tf.where(summed < 0, summed + rank, summed)
        free, count = ops.ListDiff(tf.range(rank), summed)[0], ops.Size(summed)
        x = ops.Transpose(x, ops.ConcatV2([summed, free] if leading else [free, summed], 0))
    shape, split = ops.Shape(x), count if leading else ops.Rank(x) - count
    matrix = ops.Reshape(x, [tf.reduce_prod(shape[:split]), tf.reduce_prod(shape[split:])])
    return matrix, shape[split:] if leading else shape[:split], static


def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Sums products over `axes`: a list for each side, or how many to take from the end of `a` and the start of `b`.

    >>> tensordot([[1, 2], [3, 4]], [[1, 0], [0, 1]], 2).numpy().tolist()
    5
    """
    a = convert_to_tensor(a)
    b = convert_to_tensor(b, None, a.dtype)
    a_axes, b_axes = _summed_axes(axes, a)
    left, rows, static_rows = _as_matrix(a, a_axes, leading=False)
    right, columns, static_columns = _as_matrix(b, b_axes, leading=True)
    if isinstance(rows, list) and isinstance(columns, list):
        return ops.Reshape(ops.MatMul(left, right), convert_to_tensor(rows + columns, tf.int64), name=name)
    shape = ops.ConcatV2([convert_to_tensor(sizes, tf.int32) for sizes in (rows, columns)], 0)
    result = ops.Reshape(ops.MatMul(left, right), shape, name=name)
    if static_rows is not None and static_columns is not None:
        result.set_shape(static_rows + static_columns)
    return result


@functools.lru_cache(maxsize=256)
def _subscripts(equation: str) -> tuple[tuple[str, ...], str]:
    """The subscripts of the operands and of the result, which by default has the labels that occur once."""
    operands, arrow, result = "".join(equation.split()).partition("->")
    labels = operands.replace("...", "").replace(",", "")
    if not all(label.isalpha() and label.isascii() for label in labels + result.replace("...", "")):
        raise ValueError(f"The equation '{equation}' must be letters, commas, '...' and at most one '->'.")
    if not arrow:
        result = "..." * ("..." in operands) + "".join(sorted(label for label in labels if labels.count(label) == 1))
    if len(set(named := result.replace("...", ""))) != len(named):
        raise ValueError(f"The equation '{equation}' repeats a label in its output.")
    return tuple(operands.split(",")), result


def _cheapest_pair(terms: list[tuple[str, Tensor]], result: str) -> tuple[int, int, str]:
    """The two terms whose product shrinks the problem most, and that product's subscripts."""
    sizes: dict[str, int] = {}
    for subscript, x in terms:
        if x.ndim is not None:
            before, _, after = subscript.partition("...")
            sizes.update(zip(before, x.shape, strict=False))
            sizes.update(zip(after[::-1], x.shape[::-1], strict=False))

    def volume(subscript: str) -> int:
        return math.prod(sizes.get(label) or 8 for label in subscript.replace(".", ""))

    choices = []
    for i, j in itertools.combinations(range(len(terms)), 2):
        both = terms[i][0] + terms[j][0]
        needed = result + "".join(term[0] for k, term in enumerate(terms) if k not in (i, j))
        kept = "..." * ("." in both) + "".join(
            label for label in dict.fromkeys(both) if label in needed and label != "."
        )
        choices.append((volume(kept) - volume(terms[i][0]) - volume(terms[j][0]), i, j, kept))
    return min(choices)[1:]


def einsum(equation: str, *inputs: TensorLike, **kwargs: Any) -> Tensor:
    """Sums products of the inputs over the labels that the equation leaves out of its result.

    Three or more inputs are multiplied in pairs, in a greedy order whatever the hint `optimize` says.

    >>> einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1]).numpy().tolist()
    [3, 7]
    """
    if unknown := kwargs.keys() - {"name", "optimize"}:
        raise TypeError(f"Invalid keyword arguments for einsum: {', '.join(sorted(unknown))}.")
    subscripts, result = _subscripts(equation)
    if len(subscripts) != len(inputs):
        raise ValueError(f"The equation '{equation}' needs {len(subscripts)} inputs, but got {len(inputs)}.")
    if len(inputs) > 2:
        dtype = next((x.dtype for x in inputs if tf.is_tensor(x)), None)
        terms = [(s, convert_to_tensor(x, None, dtype)) for s, x in zip(subscripts, inputs, strict=True)]
        while len(terms) > 2:
            i, j, kept = _cheapest_pair(terms, result)
            (second, y), (first, x) = terms.pop(j), terms.pop(i)
            terms.append((kept, ops.Einsum([x, y], f"{first},{second}->{kept}")))
        subscripts, inputs = zip(*terms, strict=True)
    return ops.Einsum(list(inputs), f"{','.join(subscripts)}->{result}", name=kwargs.get("name"))
