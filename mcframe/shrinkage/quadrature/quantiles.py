"""Posterior quantiles of each theta, which is a mixture of normals with an atom at 0.

The components of one sigma share a lattice of variances, so a coordinate's posterior on it is two small
matrix products. A coordinate that the lattice does not resolve gets nodes of its own.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.arrays import aligned_zeros
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import lattice, local
from mcframe.shrinkage.quadrature.density import STEP
from mcframe.shrinkage.quadrature.likelihood import SCALE, SHARE, X
from mcframe.shrinkage.quadrature.simd import exp, normal_cdf_pdf
from mcframe.shrinkage.quadrature.summaries import slice_end
from mcframe.shrinkage.quadrature.table import Table

if TYPE_CHECKING:
    from mcframe.shrinkage.quadrature.mixture import Mixture

_STRIDES = (3, 1)
_LEAST_SHARE = 1e-9
_VECTOR, _FEW = 32, 64


class Priors(NamedTuple):
    """The priors of a replicate's components. Those of one sigma, a slice, lie together in fours."""

    variance: Array
    step: float  # 0 if there is one variance
    prior: Array  # (component, variance), and zeros up to a whole number of vectors
    atom: Array
    share: Array
    ends: NDArray[np.intp]  # of each slice
    scales: Array
    inclusion: Array  # (slice, coordinate), if the components leave it out


@jit
def _in_fours(components: Array) -> tuple[Array, NDArray[np.intp]]:
    """Drop negligible components, pad each slice with shareless copies of its last, and give their ends."""
    kept, ends = np.empty((4 * len(components), 3)), np.empty(len(components), np.intp)
    start = n = slices = 0
    while start < len(components):
        stop, first = slice_end(components, start, len(components)), n
        for k in range(start, stop):
            if components[k, SHARE] > _LEAST_SHARE:
                kept[n, X], kept[n, SCALE], kept[n, SHARE] = (
                    components[k, X],
                    components[k, SCALE],
                    components[k, SHARE],
                )
                n += 1
        while n % 4:
            kept[n, X], kept[n, SCALE], kept[n, SHARE] = kept[n - 1, X], kept[n - 1, SCALE], 0.0
            n += 1
        ends[slices], slices, start = n, slices + (n > first), stop
    return kept[:n], ends[:slices]


def _stack(
    table: Table, xs: tuple[float, ...], first: int, last: int, stride: int
) -> tuple[Array, Array, Array]:
    """Return the `variance`, `prior` and `atom` of `Priors`, up to where a light tail ends."""
    variances, rows, atoms = zip(*(lattice.prior_row(table, x, first, last, stride) for x in xs), strict=True)
    masses = np.array(rows)
    width = (int(np.flatnonzero(masses.any(axis=0)).max(initial=0)) // _VECTOR + 1) * _VECTOR
    prior, variance = aligned_zeros(len(xs), width), variances[0][:width]
    prior[:, : variance.size] = masses[:, :width]
    return variance, prior, np.array(atoms)


_kept_stack = lru_cache(256)(_stack)  # replicates often share their nodes


def of_replicate(mixture: "Mixture", r: int, probabilities: Sequence[float]) -> Array:
    """Return one replicate's quantiles, as (probability, coordinate)."""
    y, wanted, table = mixture.y[r], np.array(probabilities, dtype=float), mixture.table
    se = np.ones(y.size) if mixture.se is None else np.array(mixture.se[r])
    components, ends = _in_fours(mixture.of(r))
    share, scales = components[:, SHARE] / components[:, SHARE].sum(), components[ends - 1, SCALE]
    inside = [found for scale in scales if (found := mixture.inclusion(r, scale)) is not None]
    inclusion = np.array(inside).reshape(-1, y.size)
    mode = float(table.hyperprior.value(components[share.argmax(), X]))
    low = min(-32, 2 * math.log(mode) - 23) if mixture.prior.family.parameter.name == "tau" and mode else -32
    out, sizes = np.full((wanted.size, y.size), np.nan), np.abs(y)
    reach = np.maximum(sizes * scales.max(), se)
    todo, xs = np.argsort(sizes / se), tuple(components[:, X].tolist())
    todo = todo[lattice.covers(se[todo], reach[todo])]
    for stride in _STRIDES:
        if todo.size:
            stack = _kept_stack if len(xs) <= _FEW else _stack
            variance, prior, atoms = stack(
                table, xs, *lattice.span(low, se[todo], reach[todo], stride), stride
            )
            step = stride * STEP * (variance.size > 1)
            priors = Priors(variance, step, prior, atoms, share, ends, scales, inclusion)
            _on_lattice(priors, y, se, todo, wanted, aligned_zeros(5, scales.size * prior.shape[1]), out)
            todo = todo[np.isnan(out[0, todo])]
    for i in np.flatnonzero(np.isnan(out[0])):
        parts, atom = [], 0.0
        for k in np.flatnonzero(share):
            x, scale, _ = components[k]
            density = table.density(x, max(sizes[i] * scale, se[i]), se[i])
            variance, mass = local.nodes(density, sizes[i] * scale, se[i])
            present = inclusion[np.searchsorted(ends, k, "right"), i] if inside else 1.0
            kept = np.maximum(variance[:-1] / (variance[:-1] + se[i] ** 2), 1e-200)
            parts.append([share[k] * present * mass[:-1], kept * sizes[i], scale / (se[i] * np.sqrt(kept))])
            atom += share[k] * (1 - present * (1 - mass[-1]))
        work = np.concatenate(parts, axis=1)
        for j, probability in enumerate(wanted):
            out[j, i] = _solve(work, work.shape[1], atom, y[i], probability, 0.0, se[i] / scales.max())
    return out


@jit(inline=True, bare=True, fast=True)
def _cdf(work: Array, n: int, t: float) -> tuple[float, float, float]:
    """Return the distribution function and two derivatives. `work` holds masses, means and 1 / sds."""
    mass, mean, sharpness = work[0], work[1], work[2]
    value, slope, bend = 0.0, 0.0, 0.0
    for j in range(n):
        z = (t - mean[j]) * sharpness[j]
        cdf, pdf = normal_cdf_pdf(z)
        height = mass[j] * pdf * sharpness[j]
        value, slope, bend = value + mass[j] * cdf, slope + height, bend - height * z * sharpness[j]
    return value, slope, bend


@jit(bare=True, fast=True)
def _solve(work: Array, n: int, atom: float, y: float, probability: float, guess: float, sd: float) -> float:
    """Return a quantile, from the mixture for |y|, by Halley's method on log |theta| within a bracket."""
    if y == 0 and probability == 0.5:
        return 0.0
    target = probability if y >= 0 else 1 - probability
    sign = 1.0
    if atom > 0 or target < 0.5:  # with no atom, less than half of the mass is below 0
        below = _cdf(work, n, 0.0)[0]
        if below <= target <= below + atom:
            return 0.0
        sign = 1.0 if target > below else -1.0
    target -= atom if sign > 0 else 0.0
    low, high, t = 1e-120 * sd, math.inf, abs(guess) if guess != 0 else max(abs(y), sd)
    for attempt in range(300):
        value, slope, bend = _cdf(work, n, sign * t)
        gap, slope = sign * (value - target), slope * t
        low, high = (t, high) if gap < 0 else (low, t)
        move = -gap / slope if slope > 0 else math.nan
        correction = 1 + 0.5 * move * (1 + sign * bend * t * t / slope) if slope > 0 else 1.0
        following = t * math.exp(min(max(move / min(max(correction, 0.5), 2.0), -3.0), 3.0))
        if abs(following - t) < 2e-3 * min(t, sd) and abs(correction - 1) < 2e-3:
            t = following
            break
        if not (slope > 0 and low < following < high) or (attempt > 20 and attempt % 2):
            following = 2 * t + sd if high == math.inf else max(math.sqrt(low) * math.sqrt(high), high / 1e3)
            if not low < following < high:
                break
        t = following
    return sign * t if y >= 0 else -sign * t


@jit(inline=True, bare=True, fast=True)
def _add_posteriors(priors: Priors, k: int, likelihood: Array, at_zero: float, total: Array) -> float:
    """Add the priors of four components from k on, each times its share over its marginal likelihood.

    Return the same sum of their atoms, or NaN if a likelihood underflows. Four at once keep the sums apart,
    so that none waits for another.
    """
    a, b, c, d = priors.prior[k], priors.prior[k + 1], priors.prior[k + 2], priors.prior[k + 3]
    atom, share = priors.atom[k:], priors.share[k:]
    p, q, r, s = atom[0] * at_zero, atom[1] * at_zero, atom[2] * at_zero, atom[3] * at_zero
    for j in range(a.size):
        value = likelihood[j]
        p, q, r, s = p + a[j] * value, q + b[j] * value, r + c[j] * value, s + d[j] * value
    if min(p, q, r, s) < 1e-250:
        return math.nan
    p, q, r, s = share[0] / p, share[1] / q, share[2] / r, share[3] / s
    for j in range(a.size):
        total[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    return p * atom[0] + q * atom[1] + r * atom[2] + s * atom[3]


@jit(inline=True, bare=True, fast=True)
def _slice(
    priors: Priors, s: int, z: float, noise: float, likelihood: Array, total: Array, mass: Array
) -> float:
    """Fill in one slice's masses. Return that of its atom, or NaN if the lattice does not resolve them."""
    variance, size = priors.variance, priors.variance.size
    shift = 0.5 * z * z / (noise + variance[size - 1])
    for j in range(size):
        precision = 1 / (noise + variance[j])
        likelihood[j], total[j] = exp(shift - 0.5 * z * z * precision) * math.sqrt(noise * precision), 0.0
    at_zero, atom = exp(shift - 0.5 * z * z / noise), 0.0
    for k in range(priors.ends[s - 1] if s else 0, priors.ends[s], 4):
        atom += at_zero * _add_posteriors(priors, k, likelihood, at_zero, total)
    if math.isnan(atom):
        return atom
    rough, sum0, sum1, sum2 = 0.0, 0.0, 0.0, 0.0
    for j in range(size):
        mass[j] = total[j] * likelihood[j]
        rough += mass[j] * local.comb(z / math.sqrt(noise), priors.step, variance[j] / noise)
    for j in range(size):
        sum0, sum1, sum2 = sum1, sum2, sum0 + mass[j]
    whole = sum0 + sum1 + sum2
    if (
        priors.step
        and whole > 0
        and (rough + whole * local.ripple(sum0, sum1, sum2) ** 3 > 3e-8 * (whole + 0.01))
    ):
        return math.nan
    return atom


@jit(bare=True, fast=True)
def _on_lattice(
    priors: Priors, y: Array, se: Array, order: NDArray[np.intp], wanted: Array, work: Array, out: Array
) -> None:
    """Solve for the coordinates in `order`, each from the last one's answer."""
    size, before, least = priors.variance.size, -1, math.inf
    for s in range(priors.scales.size):
        least = min(least, 1 / priors.scales[s])
    for i in order:
        n, atom, noise, distance = 0, 0.0, se[i] ** 2, abs(y[i])
        for s in range(priors.scales.size):
            mass, mean, sharpness = work[0, n : n + size], work[1, n : n + size], work[2, n : n + size]
            atom += _slice(priors, s, distance * priors.scales[s], noise, work[3], work[4], mass)
            present, slab = priors.inclusion[s, i] if len(priors.inclusion) else 1.0, 0.0
            for j in range(size):
                kept = priors.variance[j] / (priors.variance[j] + noise)
                slab += mass[j]
                mass[j], mean[j], sharpness[j] = (
                    present * mass[j],
                    kept * distance,
                    priors.scales[s] / math.sqrt(kept * noise),
                )
            n, atom = n + size, atom + (1 - present) * slab
        if math.isnan(atom):
            continue
        for j in range(wanted.size):
            guess = 0.0
            if before >= 0 and (
                (y[i] >= 0) == (y[before] >= 0) or wanted[j] + wanted[wanted.size - 1 - j] == 1
            ):
                guess = abs(out[j if (y[i] >= 0) == (y[before] >= 0) else wanted.size - 1 - j, before])
                guess *= (
                    distance / abs(y[before])
                    if y[before] != 0 and (wanted[j] == 0.5 or guess > 5 * least)
                    else 1.0
                )
            out[j, i] = _solve(work, n, atom, y[i], wanted[j], guess, least * se[i])
        before = i
