"""A function's code without its comments, docstrings and layout."""

import ast
import bisect
import dis
import functools
import linecache
import warnings
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from mcframe.errors import InputError

_PADDING = {"NOP", "PUSH_NULL", "EXTENDED_ARG", "NOT_TAKEN"}
_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "annotation", "returns"}
_UNSEEDED = {"default_rng", "RandomState", "SeedSequence", "Random", "PCG64", "MT19937", "Philox", "SFC64"}


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and all the code that is defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def names(code: CodeType) -> frozenset[str]:
    """Return the globals and attributes that `code` spells."""
    return frozenset(name for part in nested(code) for name in part.co_names)


def globals_read(code: CodeType) -> set[str]:
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has not been assigned yet
        return None


def of_module(source: bytes) -> Any:
    return _syntax(ast.parse(source))


def of_function(function: FunctionType, strict: bool) -> Any:
    """Describe a function by its syntax, which is the same in every Python.

    Bytecode stands in if there is no source, or if the file has been edited since the function was loaded.
    With `strict`, a function that makes a generator with no seed is refused.
    """
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    running = _bytecode(code)
    for node, compiled in _definitions(text).get(code.co_firstlineno, []):
        if _bytecode(compiled) == running:
            if strict:
                _check_seeded(node, function.__name__)
            return _syntax(node)
    return running


def _check_seeded(definition: ast.AST, name: str) -> None:
    """`rng = rng or default_rng()` and the like are let through: only a plain statement surely runs."""
    body = getattr(definition, "body", [])
    for statement in body if isinstance(body, list) else [body]:
        nodes = list(ast.walk(statement))
        if any(isinstance(node, ast.If | ast.IfExp | ast.BoolOp) for node in nodes):
            continue
        for call in (n for n in nodes if isinstance(n, ast.Call) and not n.args and not n.keywords):
            if (maker := ast.unparse(call.func).rpartition(".")[2]) in _UNSEEDED:
                raise InputError(
                    f"{name} calls {maker}() with no seed (line {call.lineno}), so its results could never "
                    "be repeated or resumed. Give the function an argument `rng`, and draw from that"
                )


@functools.lru_cache(32)
def _definitions(text: str) -> dict[int, list[tuple[ast.AST, CodeType]]]:
    """Return the functions in a file by their first line, each with the code that it compiles to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    nodes: dict[tuple[int, str], list[Any]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            nodes.setdefault((line, getattr(node, "name", "<lambda>")), []).append(node)
    found: dict[int, list[tuple[ast.AST, CodeType]]] = {}
    for code in nested(module):
        spans = [((row, col), (end, last)) for row, end, col, last in code.co_positions() if col or last]
        around = [node for node in nodes.get((code.co_firstlineno, code.co_name), []) if _holds(node, spans)]
        if around:  # of several lambdas on a line, the innermost that holds the code
            found.setdefault(code.co_firstlineno, []).append((around[-1], code))
    return found


def _holds(node: Any, spans: list[Any]) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return isinstance(node, ast.FunctionDef) or all(start <= first and last <= end for first, last in spans)


def _syntax(node: Any) -> Any:
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_remark(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {key: value for key, value in ast.iter_fields(node) if key not in _IGNORED_FIELDS}
    return [
        type(node).__name__,
        {k: _syntax(v) for k, v in sorted(fields.items()) if v is not None and v != []},
    ]


def _is_remark(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _bytecode(code: CodeType) -> Any:
    """Return the instructions, less those details that depend on the rest of the file."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PADDING]
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> Any:
        if isinstance(step.argval, CodeType):
            return _bytecode(step.argval)
        if isinstance(step.argval, frozenset):
            return sorted(map(repr, step.argval))
        return bisect.bisect_left(offsets, step.argval) if step.opcode in dis.hasjrel else repr(step.argval)

    return [
        code.co_varnames,
        [(step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(step)) for step in steps],
    ]
