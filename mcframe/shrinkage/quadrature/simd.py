"""Arithmetic in forms that vectorise: exp, the normal distribution, and short sums."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from mcframe.jit import jit
from mcframe.shrinkage import elementary

_REACH = 8.5  # the normal tail beyond this is below 1e-17
_FOUR, _LANE = ir.VectorType(ir.DoubleType(), 4), ir.IntType(32)
_ONES = _FOUR([1.0] * 4)


def _mills_polynomial() -> tuple[float, ...]:
    def ratio(t: float) -> float:
        x = 4 / t - 4
        return math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2) * math.sqrt(math.pi / 2)

    fitted = Chebyshev.interpolate(np.vectorize(ratio), 13, domain=(4 / (4 + _REACH), 1))
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].tolist())


_MILLS = _mills_polynomial()


@jit(inline=True, bare=True, fast=True)
def exp(x: float) -> float:
    """Return e^x for x up to 700, and 0 below −700."""
    value = elementary.exp(x)
    return value if x > -700.0 else 0.0


@jit(inline=True, bare=True, fast=True)
def normal_cdf_pdf(x: float) -> tuple[float, float]:
    """Return the standard normal's distribution function and density."""
    pdf = exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
    t = 4 / (4 + (abs(x) if abs(x) < _REACH else _REACH))
    ratio = 0.0
    for i in range(len(_MILLS)):
        ratio = ratio * t + _MILLS[i]
    return (1 - pdf * ratio if x > 0 else pdf * ratio), pdf


def _four(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    """Point to four doubles from `offset` on."""
    place = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(place, _FOUR.as_pointer())


def _pick(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_LANE, 4)(lanes))


def _repeat(builder: Any, value: Any) -> Any:
    return _pick(builder, builder.insert_element(_ONES, value, _LANE(0)), _ONES, [0, 0, 0, 0])


@intrinsic
def add_four(typing_context: Any, sums: Any, at: Any, terms: Any, start: Any, factor: Any) -> Any:
    """Add `factor` times terms[start : start + 4] to sums[at : at + 4] as one vector; numba would not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (_four(context, builder, signature.args[k], *arguments[k : k + 2]) for k in (0, 2))
        term = builder.fmul(builder.load(source, align=8), _repeat(builder, arguments[4]), flags=["contract"])
        builder.store(builder.fadd(builder.load(target, align=8), term, flags=["contract"]), target, align=8)

    return types.void(sums, types.int64, terms, types.int64, types.float64), generate


@intrinsic
def add_powers(typing_context: Any, sums: Any, at: Any, t: Any) -> Any:
    """Add 1, t, ..., t⁷ to sums[at : at + 8] as two vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, offset, value = arguments
        first = _repeat(builder, value)
        second = builder.fmul(first, first)
        lower = builder.fmul(
            _pick(builder, _ONES, first, [0, 5, 2, 7]), _pick(builder, _ONES, second, [0, 1, 6, 7])
        )
        for start, powers in (0, lower), (4, builder.fmul(lower, builder.fmul(second, second))):
            place = _four(context, builder, signature.args[0], array, builder.add(offset, offset.type(start)))
            builder.store(builder.fadd(builder.load(place, align=8), powers), place, align=8)

    return types.void(sums, types.uint64, types.float64), generate
