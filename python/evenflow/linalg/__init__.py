"""Linear algebra, on the matrices in the last two axes of a tensor."""

# ruff: noqa: F401
# mypy: implicit-reexport

import importlib
from typing import Any

from evenflow._namespace import fallback
from evenflow.linalg._decompositions import (
    cholesky,
    det,
    eig,
    eigh,
    eigh_tridiagonal,
    eigvals,
    eigvalsh,
    expm,
    logdet,
    logm,
    lu,
    lu_reconstruct,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    sqrtm,
    svd,
)
from evenflow.linalg._matrices import (
    band_part,
    diag,
    diag_part,
    eye,
    global_norm,
    norm,
    normalize,
    set_diag,
    tensor_diag,
    tensor_diag_part,
    trace,
)
from evenflow.linalg._products import adjoint, cross, einsum, matmul, matrix_transpose, matvec, tensordot
from evenflow.linalg._solvers import (
    banded_triangular_solve,
    cholesky_solve,
    inv,
    lstsq,
    lu_matrix_inverse,
    lu_solve,
    solve,
    triangular_solve,
    tridiagonal_matmul,
    tridiagonal_solve,
)

# Names that are imported on first use, and their modules.
_LATER = {
    "l2_normalize": "evenflow.math",
    "LinearOperator": "evenflow.linalg._operator",
    **{
        f"LinearOperator{kind}": "evenflow.linalg._structured"
        for kind in (
            "Diag",
            "FullMatrix",
            "Householder",
            "Identity",
            "LowerTriangular",
            "Permutation",
            "ScaledIdentity",
            "Tridiag",
            "Zeros",
        )
    },
    **{
        f"LinearOperator{kind}": "evenflow.linalg._combined"
        for kind in (
            "Adjoint",
            "BlockDiag",
            "BlockLowerTriangular",
            "Composition",
            "Inversion",
            "Kronecker",
            "LowRankUpdate",
        )
    },
    **{
        f"LinearOperator{kind}": "evenflow.linalg._convolutions"
        for kind in ("Circulant", "Circulant2D", "Circulant3D", "Toeplitz")
    },
}
_otherwise = fallback(__name__, ("experimental",))


def __getattr__(name: str) -> Any:
    return getattr(importlib.import_module(_LATER[name]), name) if name in _LATER else _otherwise(name)


def __dir__() -> list[str]:
    return [*globals(), *_LATER, "experimental"]
