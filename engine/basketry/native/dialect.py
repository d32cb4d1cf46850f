"""The part of Python that kernels are written in. The rest is refused by name."""

import ast
import builtins
import graphlib
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeGuard

from basketry.native import language

type Function = Callable[..., Any]

BUILTINS = (abs, bool, float, int, len, max, min, range, ValueError, OverflowError, IndexError)
ALLOWED = (
    *(ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Assert, ast.Raise, ast.Pass),
    *(ast.If, ast.For, ast.While, ast.Break, ast.Continue),
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.Starred),
    *(ast.Call, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp),
    *(ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)
NAMES: dict[type, str] = {
    ast.AnnAssign: "an annotation on a variable",
    ast.ListComp: "a comprehension",
    ast.GeneratorExp: "a generator",
    ast.JoinedStr: "a formatted string",
    ast.NamedExpr: "`:=`",
    ast.FunctionDef: "an inner function",
    ast.keyword: "a keyword argument",
}


class Unsupported(TypeError):
    """A kernel uses Python that would not compile, or would mean something else."""


def tree_of(function: Function) -> ast.FunctionDef:
    """With the line numbers of its file."""
    lines, first = inspect.getsourcelines(function)
    (tree,) = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body
    assert isinstance(tree, ast.FunctionDef)
    return tree


def checked_functions(*entries: Function) -> list[Function]:
    """Some functions, and those that they call at any depth."""
    functions, calls = list(entries), graphlib.TopologicalSorter[Function]()
    for function in functions:
        for node in (n for statement in tree_of(function).body for n in ast.walk(statement)):
            if problem := _unsupported(node, function):
                place = f"{function.__code__.co_filename}, line {getattr(node, 'lineno', '?')}"
                raise Unsupported(f"{place}, in {function.__name__}: kernels cannot use {problem}.")
            callee = _value_of(node.func, function) if isinstance(node, ast.Call) else None
            if _is_step(callee):
                calls.add(function, callee)
                functions += [callee] * (callee not in functions)
    try:
        calls.prepare()
    except graphlib.CycleError as cycle:
        raise Unsupported(
            f"In {cycle.args[1][0].__name__}: kernels cannot use recursion."
        ) from None
    return functions


def _is_step(value: Any) -> TypeGuard[Function]:
    return inspect.isfunction(value) and "kernels" in value.__module__.split(".")


def _value_of(node: ast.expr, function: Function) -> Any:
    """Of a global name, or of a name in a module."""
    if isinstance(node, ast.Name) and node.id not in function.__code__.co_varnames:
        return function.__globals__.get(node.id, getattr(builtins, node.id, None))
    if isinstance(node, ast.Attribute) and inspect.ismodule(
        home := _value_of(node.value, function)
    ):
        return getattr(home, node.attr, None)
    return None


def _unsupported(node: ast.AST, function: Function) -> str | None:
    match node:
        case ast.Call(func=name):
            callee = _value_of(name, function)
            is_given = getattr(callee, "__module__", "") in (language.__name__, "math")
            if not (is_given or _is_step(callee) or any(callee is known for known in BUILTINS)):
                return f"`{ast.unparse(name)}`, which is no plain function of a kernel module"
        case ast.Assert(msg=message) if message and not isinstance(message, ast.Constant):
            return "a message that is not a constant"
        case ast.BinOp(op=ast.Pow(), right=power) if not isinstance(power, ast.Constant):
            return "a power that is not a constant"
        case ast.Slice(step=step) if step:
            return "a slice with a step"
        case ast.Subscript(slice=index):
            ends = [index.lower, index.upper] if isinstance(index, ast.Slice) else [index]
            if any(isinstance(e, ast.UnaryOp) and isinstance(e.op, ast.USub) for e in ends):
                return "a negative index"
        case ast.For(iter=over) if not ast.unparse(over).startswith("range("):
            return "a loop over anything but `range`"
        case ast.Compare(ops=tests):
            if any(isinstance(test, ast.In | ast.NotIn | ast.Is | ast.IsNot) for test in tests):
                return "`in` or `is`"
    if isinstance(node, ALLOWED):
        return None
    return NAMES.get(type(node), f"`{type(node).__name__.lower()}`")
