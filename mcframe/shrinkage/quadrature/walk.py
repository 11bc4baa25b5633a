"""Integrate or maximise a smooth log density on the real line, on a lattice that follows its mass.

Both start from a coarse scan, which finds separate modes, and then halve the step. Every node is a dyadic
fraction, so that data sets share the rows of a table. `f(state, x, floor)` returns the log density, and may
be rough where that is below `floor`.
"""

import math
from collections.abc import Callable
from typing import Any

from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature.local import ripple
from mcframe.shrinkage.quadrature.simd import exp

NODES = 1024
"""The length of each of the four rows of `work`."""

_FINEST, _OWN_DEPTH = 2.0**-40, 2.5
_POINTS = 8


@jit(inline=True, bare=True)
def _rise(logs: Array, k: int) -> float:
    """Return how far a concave function could rise around the inner node k: 0 unless that is a peak."""
    left, right = logs[k] - logs[k - 1], logs[k] - logs[k + 1]
    return max(left, right) if min(left, right) >= 0 else 0.0


@jit(inline=True, bare=True, fast=True)
def _foreseen(terms: Array, n: int, total: float, at_three: float) -> float:
    """Return the trapezoid rule's error if the spectrum falls on as it does from a period of 3 nodes to 2.5.

    For a bump that is nearly normal this is far below the cube of the ripple, and still above the truth.
    """
    turn, last, before = 2 * math.cos(2 * math.pi / 2.5), 0.0, 0.0
    for k in range(n):  # Goertzel's recurrence
        last, before = terms[k] - before + turn * last, last
    amplitude = math.sqrt(max(last * last + before * before - turn * last * before, 0.0)) / total
    return amplitude * (amplitude / at_three) ** 9


@jit(inline=True, bare=True)
def integrate(
    f: Callable[..., float],
    state: Any,
    work: Array,
    scan: tuple[float, float, float, float],
    digits: float,
    rival: float,
) -> tuple[int, float]:
    """Apply the trapezoid rule, with a relative error of about exp(−digits).

    `scan` is the first lattice (lowest, highest, step), which grows until both ends are negligible, and the
    widest step that resolves whatever is then averaged over the nodes. Less is asked of an integral that
    falls short of the log of another, `rival`, to which it will be added. Its error is then one of many that
    partly cancel, and is estimated rather than bounded.

    Return the number of nodes and the log of the integral. The nodes are left in work[0], and their shares
    in work[1]. The integral is NaN if the nodes run out before it has converged.
    """
    xs, logs, old_xs, old_logs = work[0], work[1], work[2], work[3]
    low, high, step, widest = scan
    depth, best = digits + 1, -math.inf
    first = last = NODES // 2  # the scan fills old_xs[first:last], downward and then upward
    while first > 0 and last < NODES:
        floor = max(best, rival) - depth
        edge = min(floor, best - _OWN_DEPTH)
        if first == last:
            first, k, x = first - 1, first - 1, high
        elif last - first < 3 or old_xs[first] > low or old_logs[first] > min(edge, old_logs[first + 1]):
            first, k, x = first - 1, first - 1, old_xs[first] - step
        elif old_logs[last - 1] > min(edge, old_logs[last - 2]):
            last, k, x = last + 1, last, old_xs[last - 1] + step
        else:
            break
        old_xs[k], old_logs[k] = x, f(state, x, floor)
        if math.isnan(old_logs[k]):
            return 0, math.nan
        best = max(best, old_logs[k])
    if first == 0 or last == NODES:
        return 0, math.nan
    n = last - first
    for k in range(n):
        xs[k], logs[k] = old_xs[first + k], old_logs[first + k]
    while True:
        reference = max(best, rival)
        floor, smooth, matters = reference - depth, step <= widest, 0
        old_xs[0], old_xs[n - 1] = 0.0, 0.0  # marks the nodes around which to refine
        for k in range(1, n - 1):
            # Even a negligible integral finds its own peak, or it would ripple as that moves over the nodes,
            # and a walk over such integrals would chase that.
            rise = _rise(logs, k)
            height = logs[k] + rise - min(floor, best - _OWN_DEPTH)
            old_xs[k] = (height > 0) | (rise > 1)  # beside a sharp peak, however low, a high one may hide
            matters += int(old_xs[k])
            # A bump of curvature c, in steps, is integrated with a relative error of exp(−2π² / c).
            bend = abs(logs[k - 1] - 2 * logs[k] + logs[k + 1])
            if (height - 1) * bend > 2 * math.pi**2:
                smooth = False
        final = matters == 0 or step <= _FINEST or abs(best) > 1e14
        if smooth or final:
            for k in range(n):
                old_logs[k] = exp(logs[k] - best)
            sum0, sum1, sum2 = 0.0, 0.0, 0.0
            for k in range(n):
                sum0, sum1, sum2 = sum1, sum2, sum0 + old_logs[k]
            total, at_three = sum0 + sum1 + sum2, ripple(sum0, sum1, sum2)
            allowed = math.exp(reference - best - digits)
            if (
                final
                or at_three**3 < 3.375 * allowed
                or (rival > -math.inf and _foreseen(old_logs, n, total, at_three) < 2 * allowed)
            ):
                for k in range(n):
                    logs[k] = old_logs[k] * (1 / total)
                return n, best + math.log(total * step)
        # Fill the gaps beside marked nodes, moving the nodes up from the far end. Most take one midpoint.
        step, added = step / 2, 0
        for k in range(n - 1):
            added += int((xs[k + 1] - xs[k]) * (1 / step)) - 1 if old_xs[k] + old_xs[k + 1] > 0 else 0
        if n + added > NODES:
            return 0, math.nan
        top, n = n - 1, n + added
        for k in range(top, 0, -1):
            x = xs[k]
            xs[k + added], logs[k + added] = x, logs[k]
            while old_xs[k] + old_xs[k - 1] > 0 and x - step > xs[k - 1]:
                added, x = added - 1, x - step
                value = f(state, x, floor)
                if math.isnan(value):
                    return 0, math.nan
                xs[k + added], logs[k + added], best = x, value, max(best, value)


@jit(inline=True, bare=True)
def only_peak(work: Array, n: int) -> tuple[float, float]:
    """Return the peak of the n nodes that `integrate` left, and their step there; NaN if they have two."""
    xs, shares, peaks, top = work[0], work[1], 0, 0
    for k in range(1, n - 1):
        rises = (shares[k] > shares[k - 1]) & (shares[k] >= shares[k + 1])
        peaks, top = peaks + rises, k if rises else top
    return (xs[top], xs[top + 1] - xs[top]) if peaks == 1 else (math.nan, math.nan)


@jit(inline=True, bare=True)
def maximise(
    f: Callable[..., float], state: Any, work: Array, low: float, high: float, finest: float
) -> tuple[int, float, float]:
    """Find the maximum on [low, high] of the interpolant on a lattice with a step of at most `finest`.

    Return the number of nodes, the place and the value. The nodes are left in work[0], and the weights that
    interpolate there in work[1].
    """
    xs, weights, logs = work[0], work[1], work[2]
    step, best, at = 1.0, -math.inf, 0.0
    first, last = math.floor(low), math.ceil(high)
    while True:
        centre = at
        for k in range(last, first - 1, -1):
            x = centre + k * step
            # One node beyond each end is allowed; it is dropped once a finer one takes its place.
            if (k != 0 or best == -math.inf) and low - step < x < high + step:
                value = f(state, x, best - 1)
                if not value <= best:
                    best, at = value, x
        if math.isnan(best) or step <= finest:
            break
        step, first, last = step / 2, -1, 1
        if not low - step < at < high + step:
            at, best = at + (step if at < low else -step), -math.inf
    start = at - _POINTS // 2 * step
    for j in range(_POINTS):
        xs[j] = start + j * step
        logs[j] = f(state, xs[j], -math.inf) - best
    left, right = max((low - start) / step, _POINTS // 2 - 1), min((high - start) / step, _POINTS // 2 + 1)
    for order in range(1, _POINTS):  # Newton's divided differences
        for j in range(_POINTS - 1, order - 1, -1):
            logs[j] = (logs[j] - logs[j - 1]) / order
    for _ in range(40):
        t, value, slope = (left + right) / 2, 0.0, 0.0
        for j in range(_POINTS - 1, -1, -1):
            value, slope = value * (t - j) + logs[j], slope * (t - j) + value
        if slope > 0:
            left = t
        else:
            right = t
    for j in range(_POINTS):
        above, below = 1.0, 1.0
        for i in range(_POINTS):
            if i != j:
                above, below = above * (t - i), below * (j - i)
        weights[j] = above / below
    return _POINTS, min(max(start + t * step, low), high), best + value
