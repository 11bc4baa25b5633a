"""Draws from the conditional distributions that the samplers meet, stable at extreme parameters."""

import math

from mcframe.jit import jit
from mcframe.shrinkage.variates import Stream, normal, uniform


@jit(inline=True)
def exponential(stream: Stream) -> float:
    """Draw with mean 1."""
    return -math.log(uniform(stream))


@jit
def gamma(stream: Stream, shape: float) -> float:
    """Draw with rate 1 and a shape of 1 or more (Marsaglia and Tsang, 2000)."""
    d = shape - 1 / 3
    while True:
        x = normal(stream)
        cube, u = (1 + x / math.sqrt(9 * d)) ** 3, uniform(stream)
        if cube > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - cube + math.log(cube))):
            return d * cube


@jit(inline=True)
def log_gamma(stream: Stream, shape: float) -> float:
    """Draw the logarithm of a gamma variable with rate 1, which for a small shape would itself underflow."""
    return math.log(gamma(stream, shape + 1)) - exponential(stream) / shape


@jit(inline=True)
def laplace_mixing(stream: Stream, size: float) -> float:
    """Draw ψ given that N(0, ψ) came out at ±`size`, where ψ is exponential with mean 2.

    1/ψ is inverse Gaussian with mean 1/`size`. This is the method of Michael, Schucany and Haas (1976) in
    terms of ψ, where nothing cancels, even at a size of 0.
    """
    half = normal(stream) ** 2 / 2
    root = size + half + math.sqrt(half * (half + 2 * size))
    return root if uniform(stream) * (root + size) <= root else size * size / root


@jit(inline=True)
def _fall(x: float, right: float, left: float) -> tuple[float, float]:
    """Return right · (eˣ − 1 − x) + left · (e⁻ˣ − 1 + x), and its derivative."""
    grown = math.expm1(abs(x))
    shrunk = -grown / (1 + grown)
    up, down = (grown, shrunk) if x > 0 else (shrunk, grown)
    return right * (up - x) + left * (down + x), right * up - left * down


@jit(inline=True)
def _reach(right: float, left: float) -> float:
    """Return roughly the positive x at which `_fall` is 1."""
    return min(math.log1p(1 / right + math.sqrt(2 / right)), 1 / left + math.sqrt(2 / left), 600.0)


@jit
def log_gig(stream: Stream, power: float, log_chi: float) -> float:
    """Draw log x, where x has the density x^(power − 1) · exp(−(χ/x + x) / 2).

    The density of log x is log-concave. As in Devroye (2014), the envelope is flat around the mode and
    follows a tangent on each side. χ may be too small to hold as a number.
    """
    if power < -0.5 and log_chi < -2:  # x is then nearly inverse gamma: try that first, as it is quicker
        log_x = log_chi - math.log(2) - log_gamma(stream, -power)
        if log_x < -40 or math.exp(log_x) < 2 * exponential(stream):
            return log_x

    chi = math.exp(log_chi)
    large = (abs(power) + math.sqrt(power * power + chi)) / 2
    right, left = (large, chi / (4 * large)) if power >= 0 else (chi / (4 * large), large)
    mode = math.log(2 * large) if power >= 0 else log_chi - math.log(2 * large)

    high, low = _reach(right, left), -_reach(left, right)
    (fall_high, slope_high), (fall_low, slope_low) = _fall(high, right, left), _fall(low, right, left)
    high, low = high - fall_high / slope_high, low - fall_low / slope_low
    while True:
        x = low + 1 / slope_low + uniform(stream) * (high - low + 1 / slope_high - 1 / slope_low)
        envelope = 0.0
        if not low <= x <= high:
            envelope = exponential(stream)
            x = high + envelope / slope_high if x > high else low + envelope / slope_low
        if abs(x) > 700:
            continue
        if not _fall(x, right, left)[0] - envelope > exponential(stream):  # written so that NaN ends the loop
            return mode + x
