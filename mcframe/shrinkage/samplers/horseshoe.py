"""The horseshoe's local variances: √v is half-Cauchy with scale τ, tilted by exp(−tilt · v / (1 + v)).

Both moves run over whole arrays of random numbers, without branches, so that they vectorise.
"""

import math

from mcframe.jit import jit
from mcframe.shrinkage.elementary import exp, log
from mcframe.shrinkage.samplers.state import SIGMA, Chain, standardised_mean
from mcframe.shrinkage.variates import Stream, normal, uniform

ONES, WORK_ROWS = 3, 4
"""Three rows of the chain's work array hold random numbers, and the one at `ONES` stays 1."""


@jit(inline=True, fast=True)
def signal_share(prior_mass: float, evidence: float) -> float:
    """Return how often to propose a signal: roughly its posterior probability, but never near 0 or 1.

    `prior_mass` is of the order of the prior's mass beyond the noise, and `evidence` is (y / its sd)² / 2.
    """
    odds = min(prior_mass, 1.0) * exp(evidence) / (1 + evidence)
    return 0.02 + 0.88 * odds / (1 + odds)


@jit(fast=True)
def gibbs_step(stream: Stream, chain: Chain, tau: float, tilt: float) -> None:
    """Draw θ, the auxiliary variable of Makalic and Schmidt (2016) and v; a Metropolis test adds the tilt."""
    first, second, third = chain.work[0], chain.work[1], chain.work[2]
    variance, sigma = chain.variance, chain.parameters[SIGMA]
    for i in range(variance.size):
        first[i], second[i], third[i] = normal(stream), uniform(stream), uniform(stream)
    for i in range(variance.size):
        v = variance[i]
        unit = standardised_mean(chain.y[i] / sigma, chain.noise[i], v, first[i])
        first[i] = v * (unit * unit / 2 - log(second[i]) * tau**2 / (v + tau**2)) / -log(third[i])
    for i in range(variance.size):
        v, new = variance[i], first[i]
        if tilt == 0 or uniform(stream) < exp(tilt * (v - new) / ((1 + v) * (1 + new))):
            variance[i] = new


@jit(inline=True, fast=True)
def _importance(sd: float, noise: float, tau: float, narrow: float, wide: float, share: float) -> float:
    """Return the target's density of `sd` over the proposal's, without the target's exponential factor."""
    v = sd * sd
    prior = tau / (tau * tau + v)
    proposal = (1 - share) * narrow / (narrow + sd) ** 2 + share * 2 * sd * wide / (wide + v) ** 2
    return prior / (proposal * math.sqrt(noise + v))


@jit(fast=True)
def jump_step(stream: Stream, chain: Chain, tau: float, tilt: float) -> None:
    """Propose each v afresh, with θ integrated out: on the prior's scale, or on that of a signal.

    Where y could be either noise or a signal, the Gibbs step crosses between the two only slowly.
    """
    choice, place, test = chain.work[0], chain.work[1], chain.work[2]
    variance, half_precision = chain.variance, 0.5 / chain.parameters[SIGMA] ** 2
    for i in range(variance.size):
        choice[i], place[i], test[i] = uniform(stream), uniform(stream), uniform(stream)
    for i in range(variance.size):
        old, noise, half_square = variance[i], chain.noise[i], chain.squares[i] * half_precision
        excess = half_square / noise - tilt
        narrow = tau / math.sqrt(1 + 2 * max(-excess, 0.0))
        wide = noise * (1 + 1.4 * max(excess, 0.0))
        share = signal_share(narrow / math.sqrt(noise), max(excess, 0.0))
        odds = place[i] / (1 - place[i])
        new = wide * odds if choice[i] < share else (narrow * odds) ** 2
        gain = (new - old) * (half_square / ((noise + old) * (noise + new)) - tilt / ((1 + old) * (1 + new)))
        after = _importance(math.sqrt(new), noise, tau, narrow, wide, share) * exp(gain)
        before = _importance(math.sqrt(old), noise, tau, narrow, wide, share)
        place[i] = new if test[i] * before < after else old
    for i in range(variance.size):
        variance[i] = place[i]
