"""Finding a function's syntax tree."""

import ast
import functools
import linecache
import os
from collections.abc import Iterator
from types import CodeType
from typing import Any

from evenflow._namespace import IMPORTED_AT

Definition = ast.FunctionDef | ast.Lambda


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """This code, and all that is defined within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


@functools.lru_cache(maxsize=16)
def _definitions(source: str) -> dict[tuple[str, int], list[tuple[Definition, str]]]:
    """By name and first line, each definition and the name of the class that it is in, if any."""
    found: dict[tuple[str, int], list[tuple[Definition, str]]] = {}
    pending: list[tuple[ast.AST, str]] = [(ast.parse(source), "")]
    while pending:
        node, owner = pending.pop()
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append((node, owner))
        elif isinstance(node, ast.FunctionDef):
            found[node.name, (node.decorator_list[0] if node.decorator_list else node).lineno] = [(node, owner)]
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        pending += ((child, owner) for child in ast.iter_child_nodes(node))
    return found


def _is_body_of(node: Definition, code: CodeType) -> bool:
    if not isinstance(body := node.body, ast.expr):
        return True
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if (a, c) != (b, d)]
    begin, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return all(begin <= first and last <= end for first, last in spans)


def _was_edited(code: CodeType, source: str) -> bool:
    """Whether the file has been changed while the program runs, so that it no longer holds this code."""
    if not os.path.exists(code.co_filename) or os.path.getmtime(code.co_filename) < IMPORTED_AT:
        return False
    return code not in nested_code(compile(source, code.co_filename, "exec", dont_inherit=True))


def definition_of(code: CodeType, namespace: dict[str, Any]) -> tuple[Definition, str] | None:
    """The code's definition, which is shared, and the name of its class. None if its source cannot be had."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, namespace))
    try:
        candidates = _definitions(source).get((code.co_name, code.co_firstlineno), [])
    except SyntaxError:
        return None
    # Of lambdas within each other, the innermost that covers the code is its own.
    covering = [pair for pair in candidates if _is_body_of(pair[0], code)]
    return covering[-1] if covering and not _was_edited(code, source) else None
