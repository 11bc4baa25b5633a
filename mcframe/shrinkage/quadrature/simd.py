"""Arithmetic in forms that vectorise: exp, the normal distribution, and adding a row of powers."""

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


@intrinsic
def add_powers(typing_context: Any, sums: Any, at: Any, t: Any) -> Any:
    """Add 1, t, ..., t⁷ to sums[at : at + 8] as two vectors, which numba does not find by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, offset, value = arguments
        data = context.make_array(signature.args[0])(context, builder, array).data
        vector, index = ir.VectorType(ir.DoubleType(), 4), ir.IntType(32)
        ones = vector([1.0] * 4)

        def pick(left: Any, right: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(left, right, ir.VectorType(index, 4)(lanes))

        first = pick(builder.insert_element(ones, value, index(0)), ones, [0, 0, 0, 0])
        second = builder.fmul(first, first)
        lower = builder.fmul(pick(ones, first, [0, 5, 2, 7]), pick(ones, second, [0, 1, 6, 7]))
        for start, powers in (0, lower), (4, builder.fmul(lower, builder.fmul(second, second))):
            place = builder.gep(data, [builder.add(offset, offset.type(start))])
            place = builder.bitcast(place, vector.as_pointer())
            builder.store(builder.fadd(builder.load(place, align=8), powers), place, align=8)

    return types.void(sums, types.uint64, types.float64), generate
