"""Which variables a piece of code reads and assigns, and which are still needed afterwards."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and their descendants, other than those inside a function or class."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)


def assigned(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that the code binds or deletes in its own scope."""
    names: set[str | None] = set()
    own = list(in_scope(nodes))
    private = {id(each) for node in own if isinstance(node, ast.comprehension) for each in ast.walk(node.target)}
    for node in own:
        match node:
            case ast.Name(ctx=ast.Store() | ast.Del()) if id(node) not in private:
                names.add(node.id)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.MatchMapping():
                names.add(node.rest)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
                names.add(node.name)
    return {name for name in names if name}


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in in_scope(nodes) if isinstance(node, kind) for name in node.names}  # type: ignore[attr-defined]


def body_of(function: Any) -> list[ast.AST]:
    return function.body if isinstance(function.body, list) else [function.body]


def parameters(arguments: ast.arguments) -> list[str]:
    listed = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [each.arg for each in listed if each]


def read(node: ast.AST) -> set[str]:
    """The names that the code reads from its scope, also inside the functions that it defines."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {node.id}
    names: set[str] = set().union(*map(read, ast.iter_child_nodes(node)))
    if isinstance(node, ast.AugAssign):
        return names | assigned([node.target])
    if isinstance(node, _COMPREHENSIONS):
        return names - assigned(each.target for each in node.generators) | read(node.generators[0].iter)
    if isinstance(node, _FUNCTIONS):
        body = body_of(node)
        own = {*parameters(node.args)} | assigned(body) - declared(body, ast.Nonlocal)
        return names - own | read(node.args)
    return names


def _is_path(node: ast.AST, changing: set[str]) -> bool:
    """Whether it is like `a.b[0]` or `a[i]`, and means the same place throughout."""
    match node:
        case ast.Name():
            return node.id not in changing
        case ast.Attribute():
            return _is_path(node.value, changing)
        case ast.Subscript():
            key = node.slice.operand if isinstance(node.slice, ast.UnaryOp) else node.slice
            return _is_path(node.value, changing) and (isinstance(key, ast.Constant) or _is_path(key, changing))
    return False


def assigned_members(nodes: Sequence[ast.AST]) -> list[ast.Attribute | ast.Subscript]:
    """The attributes and items that the code assigns, each once."""
    changing = assigned(nodes)
    targets = (node for node in in_scope(nodes) if isinstance(node, ast.Attribute | ast.Subscript))
    found = {
        ast.unparse(node): node for node in targets if isinstance(node.ctx, ast.Store) and _is_path(node, changing)
    }
    return [found[text] for text in sorted(found)]


class Liveness:
    """For each `if` and loop of a function that has no jumps, the variables whose values there may yet be read."""

    def __init__(self, body: Sequence[ast.stmt], stops: dict[ast.stmt, list[str]]) -> None:
        self.after: dict[ast.stmt, set[str]] = {}
        self.between_iterations: dict[ast.stmt, set[str]] = {}
        self.read_first: dict[ast.stmt, set[str]] = {}  # in an iteration of a loop, before any assignment
        self._stops = stops
        self._before_block(body, set(), declared(body, ast.Global) | declared(body, ast.Nonlocal))

    def _before_block(self, block: Sequence[ast.stmt], live: set[str], always: set[str]) -> set[str]:
        for statement in reversed(block):
            live = self._before(statement, live | always, always)
        return live

    def _before(self, node: ast.stmt, live: set[str], always: set[str]) -> set[str]:
        self.after[node] = live
        match node:
            case ast.If():
                either = self._before_block(node.body, live, always) | self._before_block(node.orelse, live, always)
                return either - assigned([node.test]) | read(node.test)
            case ast.While():
                return self._before_loop(node, live | read(node.test), set(), always)
            case ast.For():
                return self._before_loop(node, live | read(node.target), assigned([node.target]), always) | read(
                    node.iter
                )
            case ast.With():
                return self._before_block(node.body, live, always) - assigned(node.items) | set().union(
                    *map(read, node.items)
                )
            case ast.Try() | ast.TryStar():
                live = self._before_block(node.finalbody, live, always)
                handling: set[str] = set().union(*map(read, node.finalbody))
                for handler in node.handlers:
                    handling = (
                        handling | self._before_block(handler.body, live, always) | read(handler.type or ast.Pass())
                    )
                return self._before_block(node.body + node.orelse, live, always | handling)
            case ast.Match():
                return read(node).union(live, *(self._before_block(case.body, live, always) for case in node.cases))
        return live - assigned([node]) | read(node)

    def _before_loop(self, loop: ast.While | ast.For, live: set[str], target: set[str], always: set[str]) -> set[str]:
        if loop not in self.read_first:
            self.read_first[loop] = self._before_block(loop.body, set(), set()) - target
        live = self.between_iterations[loop] = live | {*self._stops[loop]} | self.read_first[loop]
        self._before_block(loop.body, live, always)
        return live
