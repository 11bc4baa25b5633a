"""Slice sampling of a step from the current point, by shrinking a fixed bracket (Neal, 2003).

It needs no tuning. A cached kernel cannot take a function, so the caller evaluates the density::

    move = start_slice(stream)
    while not move.done:
        move = next_slice(stream, move, log_density(current + move.step))
    current += move.step
"""

import math
from typing import NamedTuple

from mcframe.jit import jit
from mcframe.shrinkage.samplers.distributions import exponential
from mcframe.shrinkage.variates import Stream, uniform

_WIDTH = 8.0  # steps are in the logarithm of a scale, so this spans a factor of 3,000


class Slice(NamedTuple):
    """The step to try next, or to take if `done`; the slice's level; and the bracket."""

    step: float
    done: bool
    level: float
    low: float
    high: float


@jit(inline=True)
def start_slice(stream: Stream) -> Slice:
    """Place the bracket, and ask for the density at the current point."""
    low = -_WIDTH * uniform(stream)
    return Slice(0.0, False, -math.inf, low, low + _WIDTH)


@jit
def next_slice(stream: Stream, move: Slice, log_density: float) -> Slice:
    """Accept `move.step`, given the log density there, or propose another."""
    step, _, level, low, high = move
    if step == 0:
        level = log_density - exponential(stream)
    elif log_density >= level:
        return Slice(step, True, level, low, high)
    elif step < 0:
        low = step
    else:
        high = step
    if high - low < 1e-12:  # the slice is a point, as where the prior allows one value
        return Slice(0.0, True, level, low, high)
    return Slice(low + (high - low) * uniform(stream), False, level, low, high)
