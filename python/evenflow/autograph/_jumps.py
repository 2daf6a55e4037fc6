"""Replaces `return`, `break` and `continue` by flags, so that every block runs to its end and can be a function."""

import ast
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from evenflow.autograph._names import in_scope
from evenflow.autograph._templates import RESULT, statements

_RETURNED = "ag__returned"
_LOOPS = (ast.For, ast.While)


class _Block(NamedTuple):
    body: list[ast.stmt]
    flags: frozenset[str] = frozenset()  # those that it may set
    leaves: bool = False  # whether it always jumps or raises
    onward: list[ast.stmt] | None = None  # the one list of statements whose end is reached if it does not jump


class _Loop(NamedTuple):
    broke: str
    skipped: str


class Lowering:
    """`body` is that of a function, without its jumps."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.stops: dict[ast.stmt, list[str]] = {}  # the flags that end each loop
        self.jumped: dict[ast.stmt, tuple[bool, bool]] = {}  # whether each side of an `if` is sure to have jumped
        self._numbers = itertools.count()
        compound = (node for node in in_scope(body) if isinstance(node, (ast.If, *_LOOPS)))
        self._returns = any(isinstance(node, ast.Return) for node in in_scope(compound))
        if not self._returns:
            self.body = self._block(body, None).body
            return
        lowered = self._block([*body, *statements("return None", body[-1])], None).body
        self.body = [*statements(f"{_RETURNED} = False", body[0]), *lowered, *statements(f"return {RESULT}", body[-1])]

    def _block(self, block: Sequence[ast.stmt], loop: _Loop | None) -> _Block:
        body: list[ast.stmt] = []
        for position, node in enumerate(block):
            lowered = self._statement(node, loop)
            body += lowered.body
            if lowered.leaves:
                return _Block(body, lowered.flags, True)
            if not lowered.flags:
                continue
            rest = self._block(block[position + 1 :], loop)
            if lowered.onward is None:
                body += self._unless(lowered.flags, rest.body)
            else:
                lowered.onward.extend(rest.body)
            return _Block(body, lowered.flags | rest.flags, rest.leaves)
        return _Block(body)

    def _unless(self, flags: frozenset[str], body: list[ast.stmt]) -> list[ast.stmt]:
        if not flags or not body:
            return body
        [guard] = statements(f"if ag__.none_of({', '.join(sorted(flags))}): BODY", body[0], BODY=body)
        self.jumped[guard] = (False, True)
        return [guard]

    def _statement(self, node: ast.stmt, loop: _Loop | None) -> _Block:
        match node:
            case ast.Return() if self._returns:
                value = node.value or ast.Constant(None)
                return _Block(
                    statements(f"{RESULT} = VALUE; {_RETURNED} = True", node, VALUE=value), frozenset([_RETURNED]), True
                )
            case ast.Break() | ast.Continue() if loop:
                flag = loop.broke if isinstance(node, ast.Break) else loop.skipped
                return _Block(statements(f"{flag} = True", node), frozenset([flag]), True)
            case ast.If():
                yes, no = self._block(node.body, loop), self._block(node.orelse, loop)
                node.body, node.orelse, self.jumped[node] = yes.body, no.body, (yes.leaves, no.leaves)
                onward = no.body if yes.leaves and not no.flags else yes.body if no.leaves and not yes.flags else None
                return _Block([node], yes.flags | no.flags, yes.leaves and no.leaves, onward)
            case ast.For() | ast.While():
                return self._loop(node, loop)
            case ast.With():
                inner = self._block(node.body, loop)
                node.body = inner.body
                # A context manager may swallow an exception, and then what follows runs after all.
                raises = any(isinstance(each, ast.Raise) for each in in_scope(inner.body))
                return _Block([node], inner.flags, inner.leaves and not raises)
            case ast.Match():
                return _Block([node], self._lower_bodies(node.cases, loop))
            case ast.Try() | ast.TryStar():
                tried, passed, last = (
                    self._lower_bodies([node], loop),
                    self._block(node.orelse, loop),
                    self._block(node.finalbody, loop),
                )
                node.orelse, node.finalbody = self._unless(tried, passed.body), last.body
                return _Block([node], tried | passed.flags | last.flags | self._lower_bodies(node.handlers, loop))
        return _Block([node], leaves=isinstance(node, ast.Raise))

    def _lower_bodies(self, owners: Sequence[Any], loop: _Loop | None) -> frozenset[str]:
        flags: frozenset[str] = frozenset()
        for owner in owners:
            lowered = self._block(owner.body, loop)
            owner.body, flags = lowered.body, flags | lowered.flags
        return flags

    def _loop(self, node: ast.For | ast.While, outer: _Loop | None) -> _Block:
        number = next(self._numbers)
        loop = _Loop(f"ag__broke_{number}", f"ag__skipped_{number}")
        flags, passed = self._lower_bodies([node], loop), self._block(node.orelse, outer)
        stops, node.orelse = flags - {loop.skipped}, []
        self.stops[node] = sorted(stops)
        if loop.skipped in flags:
            node.body[:0] = statements(f"{loop.skipped} = False", node)
        before = statements(f"{loop.broke} = False", node) if loop.broke in flags else []
        endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and bool(node.test.value)
        leaves = loop.broke not in flags and (endless or passed.leaves)
        return _Block([*before, node, *self._unless(stops, passed.body)], stops - {loop.broke} | passed.flags, leaves)
