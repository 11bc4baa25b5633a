"""Formulas of a cell's factors, such as "sqrt(2 * log(m))"."""

import ast
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import simpleeval

from mcframe.errors import InputError, unknown
from mcframe.study import levels

MAX_LENGTH = 1000

CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "true": True, "false": False}
FUNCTIONS = {
    name: getattr(math, name)
    for name in [
        "sqrt",
        "exp",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "floor",
        "ceil",
        "sin",
        "cos",
        "tan",
    ]
} | {function.__name__: function for function in (abs, min, max, round, int)}

_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.UAdd, ast.USub),
    *(ast.And, ast.Or, ast.Not, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
# Powers are taken in floating point, so that 9**9**9 overflows at once.
_EVALUATOR_OPTIONS = {"functions": FUNCTIONS, "operators": simpleeval.DEFAULT_OPERATORS | {ast.Pow: math.pow}}


def looks_like_one(text: str, factors: Collection[str]) -> bool:
    """Tell a formula from a word, where a user's function might want either."""
    words = re.findall(r"[^\W\d]\w*", text)
    return bool(re.search(r"[(*+^<>=%']|^[\s(.-]*\d", text)) or any(w in factors or w == "pi" for w in words)


class Formula:
    """A checked formula.

    Attributes
    ----------
    key
        Where the study has it, for messages.
    text
        The formula as it was typed.
    normal
        The same in a standard layout.
    names
        The factors and formulas that it uses.
    """

    def __init__(self, key: str, text: str, known: Collection[str], words: Collection[str] = ()) -> None:
        self.key, self.text = key, text
        self._tree = self._parse()
        nodes = list(ast.walk(self._tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        names = []
        for node in nodes:
            if isinstance(node, ast.BitXor):
                raise InputError(f"{key}: write ** for a power, not ^, in {text!r}")
            if not isinstance(node, _SYNTAX) or (node in called and not isinstance(node, ast.Name)):
                raise InputError(f"{key}: {text!r} is not an arithmetic formula")
            if isinstance(node, ast.Constant):
                node.value = levels.canonical(node.value)
            elif isinstance(node, ast.Name) and node not in called and node.id in known:
                names.append(node.id)
        for node in nodes:
            if isinstance(node, ast.Name):
                what, choices = ("function", FUNCTIONS) if node in called else ("name", [*known, *CONSTANTS])
                if node.id not in choices:
                    raise InputError(f"{key}: in {text!r}: {unknown(what, node.id, [*choices, *words])}")
        self.names = tuple(dict.fromkeys(names))
        self.normal = ast.unparse(self._tree)
        self._values: dict[tuple[Any, ...], Any] = {}

    def _parse(self) -> ast.expr:
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"{self.key}: a formula may have at most {MAX_LENGTH} characters")
        try:
            tree = ast.parse(self.text.strip(), mode="eval").body
            ast.unparse(tree)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise InputError(f"{self.key}: {self.text!r} is not an arithmetic formula: {cause}") from None
        return tree

    def __call__(self, cell: Mapping[str, Any]) -> Any:
        """Return the value in `cell`."""
        inputs = tuple([cell[name] for name in self.names])
        if inputs not in self._values:
            self._values[inputs] = self._evaluate(dict(zip(self.names, inputs, strict=True)))
        return self._values[inputs]

    def _evaluate(self, inputs: dict[str, Any]) -> Any:
        evaluator = simpleeval.SimpleEval(names=CONSTANTS | inputs, **_EVALUATOR_OPTIONS)
        try:
            value = levels.canonical(evaluator.eval(self.text, self._tree))
            if levels.kind(value) is None:
                raise ValueError(f"it gives {value!r}")
        except (
            ArithmeticError,
            ValueError,
            TypeError,
            RecursionError,
            simpleeval.InvalidExpression,
        ) as error:
            where = f" at {levels.describe(inputs)}" if inputs else ""
            raise InputError(f"{self.key}: {self.text!r} has no value{where}: {error}") from None
        return value

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_values": {}}
