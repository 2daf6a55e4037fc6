"""Which callables are converted, and turning rewritten syntax back into a function."""

import __future__

import ast
import copy
import functools
import inspect
import os
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from evenflow.autograph import _rewrite, _source
from evenflow.autograph._builtins import OVERLOADS
from evenflow.autograph._templates import PREFIX, statements

# These never branch on tensors, or see to it themselves.
_LIBRARIES = {"PIL", "absl", "evenflow", "google", "keras", "matplotlib", "numpy", "pandas", "scipy", "tensorflow"}
_STANDARD = os.path.dirname(os.__file__) + os.sep

# By id, since code objects from different files can be equal. None is for code that runs as it is.
_converted: dict[int, types.CodeType | None] = {}


def _remember(code: types.CodeType, converted: types.CodeType | None) -> None:
    _converted[id(code)] = converted
    weakref.finalize(code, _converted.pop, id(code), None)


def _is_library(function: types.FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    standard = package in sys.stdlib_module_names and function.__code__.co_filename.startswith((_STANDARD, "<frozen"))
    return standard or package in _LIBRARIES


def rewritten(code: types.CodeType, namespace: dict[str, Any]) -> tuple[_source.Definition, str] | None:
    """The code's definition, rewritten, and the name of its class. None if it cannot be."""
    found = _source.definition_of(code, namespace)
    if found is None or not _rewrite.can_rewrite(found[0]):
        return None
    definition = copy.deepcopy(found[0])
    _rewrite.rewrite(definition, found[1])
    return definition, found[1]


def _named(code: types.CodeType, like: types.CodeType) -> types.CodeType:
    """Tracebacks show a block as the function that it is in."""
    if code.co_name.startswith(PREFIX):
        code = code.replace(co_name=like.co_name, co_qualname=like.co_qualname)
    constants = [_named(each, code) if isinstance(each, types.CodeType) else each for each in code.co_consts]
    return code.replace(co_consts=tuple(constants))


def _compile(original: types.CodeType, definition: _source.Definition, owner: str) -> types.CodeType:
    """Compiles it inside a function with the original's free variables, and a class that mangles names alike."""
    body = (
        definition.body if isinstance(definition.body, list) else statements("return X", definition, X=definition.body)
    )
    function: Any = statements("def ag__function(): BODY", definition, BODY=body)[0]
    function.args = definition.args
    function.args.defaults, function.args.kw_defaults = [], [None] * len(function.args.kwonlyargs)
    free = " = ".join([PREFIX, *original.co_freevars])
    scope = statements(f"def scope():\n {free} = None\n class ____{owner}: F", definition, F=[function])
    flags = __future__.annotations.compiler_flag & original.co_flags
    module = compile(ast.fix_missing_locations(ast.Module(scope, [])), original.co_filename, "exec", flags, True)
    return _named(next(each for each in _source.nested_code(module) if each.co_name == "ag__function"), original)


def _converted_code(function: types.FunctionType) -> types.CodeType | None:
    code = function.__code__
    if id(code) not in _converted:
        done = PREFIX in code.co_freevars or _is_library(function) or code.co_flags & inspect.CO_COROUTINE
        found = None if done else rewritten(code, function.__globals__)
        _remember(code, found and _compile(code, *found))
    return _converted[id(code)]


def _function(original: types.FunctionType) -> types.FunctionType:
    """It shares the original's globals and cells, so each sees what the other assigns."""
    from evenflow.autograph import _runtime

    code = _converted_code(original)
    if code is None:
        return original
    cells = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
    closure = tuple(cells[name] if name in cells else types.CellType(_runtime) for name in code.co_freevars)
    function = types.FunctionType(code, original.__globals__, original.__name__, original.__defaults__, closure)
    function.__kwdefaults__ = original.__kwdefaults__
    return function


def callee(function: Any) -> Callable[..., Any]:
    """What converted code calls in place of `function`."""
    kind = type(function)
    if kind is types.FunctionType:
        return _function(function)
    if kind is types.MethodType:
        return types.MethodType(callee(function.__func__), function.__self__)
    if kind is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if kind is types.BuiltinFunctionType or kind is type:
        return OVERLOADS.get(id(function), function)
    method = inspect.getattr_static(kind, "__call__", None)
    is_object = type(method) is types.FunctionType and not isinstance(function, type)
    return types.MethodType(_function(method), function) if is_object else function
