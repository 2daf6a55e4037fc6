"""Rewrites a function so that its control flow and its calls go through `_runtime`.

Each block becomes a function that assigns the enclosing variables with `nonlocal`. The runtime calls it as Python would
have run the block, or traces it, reading and setting the variables that the block leaves for later code.
"""

import ast
import itertools
from typing import Any

from evenflow.autograph import _names
from evenflow.autograph._jumps import Lowering
from evenflow.autograph._source import Definition
from evenflow.autograph._templates import PREFIX, expression, statements

_SUSPENDS = (ast.Yield, ast.YieldFrom, ast.Await)


def can_rewrite(function: Definition) -> bool:
    return not any(isinstance(node, _SUSPENDS) for node in _names.in_scope(_names.body_of(function)))


def rewrite(function: Definition, owner: str) -> None:
    """Changes the function in place. `owner` is the name of the class that it is in, if any."""
    receiver = next(iter(_names.parameters(function.args)), None)
    if isinstance(function, ast.Lambda):
        function.body = _Expressions(owner, receiver).visit(function.body)
    else:
        function.body = _Statements(owner, receiver, function).body()


def _assigns(*nodes: ast.AST) -> bool:
    """An assignment expression would bind in the lambda that deferred it."""
    return any(isinstance(node, ast.NamedExpr) for node in _names.in_scope(nodes))


class _Expressions(ast.NodeTransformer):
    def __init__(self, owner: str, receiver: str | None) -> None:
        self._owner, self._receiver = owner, receiver

    def visit_Lambda(self, node: Definition) -> ast.AST:
        if can_rewrite(node):
            rewrite(node, self._owner)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self._owner:
            return expression(f"super(__class__, {self._receiver})", node)  # it may now be inside a block's function
        if not (isinstance(node.func, ast.Attribute) and getattr(node.func.value, "id", None) == PREFIX):
            node.func = expression("ag__.callee(F)", node.func, F=node.func)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if _assigns(*node.values[1:]):
            return node
        operator, result = "and_" if isinstance(node.op, ast.And) else "or_", node.values[-1]
        for value in reversed(node.values[:-1]):
            result = expression(f"ag__.{operator}(A, lambda: B)", node, A=value, B=result)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return expression("ag__.not_(A)", node, A=node.operand) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if _assigns(node.body, node.orelse):
            return node
        return expression("ag__.either(TEST, lambda: A, lambda: B)", node, TEST=node.test, A=node.body, B=node.orelse)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        return node if _assigns(node) else self._chain(node, node.left, node.ops, node.comparators)

    def _chain(self, at: ast.AST, left: ast.expr, ops: list[ast.cmpop], rest: list[ast.expr]) -> ast.expr:
        """`a < b < c` is `a < b and b < c`, with `b` evaluated once."""
        if len(ops) == 1:
            return ast.copy_location(ast.Compare(left, ops, rest), at)
        a, b = expression("ag__a", at), expression("ag__b", at)
        first, second = self._chain(at, a, ops[:1], [b]), self._chain(at, b, ops[1:], rest[1:])
        source = "(lambda ag__a, ag__b: ag__.and_(FIRST, lambda: SECOND))(A, B)"
        return expression(source, at, FIRST=first, SECOND=second, A=left, B=rest[0])


class _Statements(_Expressions):
    def __init__(self, owner: str, receiver: str | None, function: ast.FunctionDef) -> None:
        super().__init__(owner, receiver)
        self._function, self._numbers = function, itertools.count()
        self._globals = _names.declared(function.body, ast.Global)
        self._nonlocals = _names.declared(function.body, ast.Nonlocal)
        self._lowering = Lowering(function.body)
        self._liveness = _names.Liveness(self._lowering.body, self._lowering.stops)
        self._closed_over: set[str] = set()  # what the functions defined so far may read at any time

    def body(self) -> list[ast.stmt]:
        outer = self._globals | self._nonlocals
        own = _names.assigned(self._lowering.body) - outer - {*_names.parameters(self._function.args)}
        # A bare annotation makes a name local, for `nonlocal` to find, and leaves it unbound.
        header = "\n".join([*self._declarations(outer), *(f"{name}: object" for name in sorted(own))])
        return statements(header, self._function) + self._block(self._lowering.body)

    def _declarations(self, names: set[str]) -> list[str]:
        return [f"{'global' if name in self._globals else 'nonlocal'} {name}" for name in sorted(names)]

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        module: Any = self.generic_visit(ast.Module(body, []))
        return module.body

    def _define(self, at: ast.stmt, body: list[ast.stmt], parameters: str = "") -> ast.FunctionDef:
        lines = [*self._declarations(_names.assigned(body)), "BODY"]
        source = f"def {PREFIX}block_{next(self._numbers)}({parameters}):\n " + "\n ".join(lines)
        definition: Any = statements(source, at, BODY=self._block(body))[0]
        return definition

    def _places(self, code: list[ast.AST], names: set[str], *uses: set[str]) -> str:
        """The source of a function that lists these variables, and the attributes and items that `code` assigns."""
        places = [
            f"ag__.Global({self._mangled(name)!r}, lambda: {name})"
            if name in self._globals
            else f"ag__.Local({name!r}, lambda: {name}, {', '.join(str(name in each) for each in uses)})"
            for name in sorted(names)
        ]
        for member in _names.assigned_members(code):
            attribute = isinstance(member, ast.Attribute)
            key = repr(self._mangled(member.attr)) if isinstance(member, ast.Attribute) else ast.unparse(member.slice)
            kind = "Attribute" if attribute else "Item"
            places.append(f"ag__.{kind}({ast.unparse(member)!r}, lambda: ({ast.unparse(member.value)}, {key}))")
        return f"lambda: [{', '.join(places)}]"

    def _mangled(self, name: str) -> str:
        private = name.startswith("__") and not name.endswith("__") and self._owner.strip("_")
        return f"_{self._owner.lstrip('_')}{name}" if private else name

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        code: list[ast.AST] = [*node.body, *node.orelse]
        places = self._places(code, _names.assigned(code), self._liveness.after[node] | self._closed_over)
        test = self.visit(node.test)
        yes, no = self._define(node, node.body), self._define(node, node.orelse)
        call = f"ag__.if_(TEST, {yes.name}, {no.name}, {places}, {self._lowering.jumped[node]})"
        return [yes, no, *statements(call, node, TEST=test)]

    def _loop_arguments(self, node: ast.While | ast.For, head: ast.AST) -> tuple[str, ast.expr]:
        """The source of the arguments that all loops have, and the options that go in it."""
        code = [head, *node.body]
        carried = _names.assigned(code) & (self._liveness.between_iterations[node] | self._closed_over)
        places = self._places(code, carried, self._liveness.after[node], self._liveness.read_first[node])
        flags = "".join(f"{flag}, " for flag in self._lowering.stops[node])
        options = next(filter(_sets_loop_options, node.body[:2]), None)
        if options:
            node.body.remove(options)
        return f"{places}, lambda: ({flags}), lambda: OPTIONS", getattr(options, "value", expression("None", node))

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        arguments, options = self._loop_arguments(node, node.test)
        test, body = self._define(node, statements("return TEST", node, TEST=node.test)), self._define(node, node.body)
        return [test, body, *statements(f"ag__.while_({test.name}, {body.name}, {arguments})", node, OPTIONS=options)]

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        arguments, options = self._loop_arguments(node, node.target)
        body = self._define(node, statements("TARGET = ag__item", node, TARGET=node.target) + node.body, "ag__item")
        call = f"ag__.for_(ITEMS, {body.name}, {arguments})"
        return [body, *statements(call, node, ITEMS=self.visit(node.iter), OPTIONS=options)]

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        self.generic_visit(node)
        if _assigns(node):
            return [node]
        message = node.msg or expression("None", node)
        return statements("if __debug__: ag__.assert_(TEST, lambda: TEXT)", node, TEST=node.test, TEXT=message)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._closed_over |= _names.read(node)
        # A function with `autograph=False` or `do_not_convert` must stay as it is, so a decorator gets the original.
        return node if node.decorator_list else self.visit_Lambda(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.value, ast.Lambda):
            self._closed_over |= _names.read(node.value)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        """An annotated name cannot be declared nonlocal."""
        if node.value is None:
            return statements("pass", node)
        return statements("TARGET = VALUE", node, TARGET=self.visit(node.target), VALUE=self.visit(node.value))

    def visit_Global(self, node: ast.stmt) -> list[ast.stmt]:
        return statements("pass", node)

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_Nonlocal = visit_Global
    visit_AsyncFunctionDef = visit_ClassDef


def _sets_loop_options(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith("set_loop_options")
