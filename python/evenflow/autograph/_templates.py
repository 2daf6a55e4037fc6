"""Making syntax from snippets of source. What is made has the place of the user's code that it stands for."""

import ast
from typing import Any

PREFIX = "ag__"
"""Begins each generated name, and is itself the name of the `_runtime` module."""
RESULT = "ag__result"


class _Filler(ast.NodeTransformer):
    def __init__(self, at: Any, parts: dict[str, Any]) -> None:
        self._at, self._parts = at, parts

    def visit(self, node: ast.AST) -> Any:
        hole = node.value if isinstance(node, ast.Expr) else node
        if isinstance(hole, ast.Name) and hole.id in self._parts:
            part = self._parts[hole.id]
            return part or ast.copy_location(ast.Pass(), self._at)
        return self.generic_visit(ast.copy_location(node, self._at))


def statements(source: str, at: ast.AST, **parts: Any) -> list[ast.stmt]:
    """Each name in `parts` is replaced by that expression, or if it is a statement, by that list of statements."""
    return _Filler(_first_line(at), parts).visit(ast.parse(source)).body


def expression(source: str, at: ast.AST, **parts: ast.expr) -> ast.expr:
    return _Filler(_first_line(at), parts).visit(ast.parse(source, mode="eval").body)


def _first_line(node: Any) -> Any:
    """A traceback should not show the whole of a compound statement."""
    if node.lineno == node.end_lineno:
        return node
    return ast.Pass(
        lineno=node.lineno, end_lineno=node.lineno, col_offset=node.col_offset, end_col_offset=node.col_offset
    )
