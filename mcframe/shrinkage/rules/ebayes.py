"""Empirical Bayes thresholding with a Laplace slab (Johnstone and Silverman, 2004 and 2005)."""

import math
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from mcframe.jit import jit

Array = NDArray[np.float64]


class LaplaceMixture:
    """The posterior of means that are Laplace with probability w and 0 otherwise, given z ~ N(theta, 1).

    Parameters
    ----------
    z
        Finite z-scores, one data set a row.
    rate
        The slab's rate: one number, or one for each z.

    Attributes
    ----------
    w
        Each row's estimate by marginal maximum likelihood, as a column. It is at least the w whose
        threshold is the universal one, √(2 log m).
    """

    def __init__(self, z: Array, rate: Array | float) -> None:
        self._z, self._rate = z, rate
        self._near, self._far = _sides(np.abs(z), rate)
        least = np.broadcast_to(_w_at_threshold(math.sqrt(2 * math.log(z.shape[1])), rate), z.shape).max(
            axis=1
        )
        self.w = np.empty((len(z), 1))
        _maximise(np.ascontiguousarray(self._near + self._far - 1), least, self.w)

    @cached_property
    def weight(self) -> Array:
        """The probability that each mean is not 0."""
        slab = self.w * (self._near + self._far)
        return slab / (slab + (1 - self.w))

    @cached_property
    def mean(self) -> Array:
        """The posterior means."""
        pull = self._rate * (self._near - self._far) / (self._near + self._far)
        return self.weight * (self._z - np.sign(self._z) * pull)

    @cached_property
    def median(self) -> Array:
        """The posterior medians, which are exactly 0 up to the threshold."""
        same_sign = self.weight * self._near / (self._near + self._far)
        kept = same_sign > 0.5
        centre = (np.abs(self._z) - self._rate)[kept]
        size = centre - scipy.special.ndtri_exp(scipy.special.log_ndtr(centre) - np.log(2 * same_sign[kept]))
        median = np.zeros(self._z.shape)
        median[kept] = np.sign(self._z[kept]) * np.maximum(size, 0.0)
        return median

    @cached_property
    def threshold(self) -> Array:
        """The |z| above which the median is not 0."""
        low = np.zeros(np.broadcast_shapes(self.w.shape, np.shape(self._rate)))
        step = math.sqrt(2 * math.log(self._z.shape[1]))
        for _ in range(52):  # bisection, down to the last bit
            step /= 2
            low += step * (_w_at_threshold(low + step, self._rate) > self.w)
        return low


def _sides(size: Array | float, rate: Array | float) -> tuple[Array, Array]:
    """Return the Bayes factors, against 0, of the slab's half with the sign of z and of its other half."""
    scale = rate * math.sqrt(math.pi / 8)
    near = scipy.special.erfcx(np.maximum(rate - size, -30.0) / math.sqrt(2))  # e^450 is certainty enough
    return scale * near, scale * scipy.special.erfcx((rate + size) / math.sqrt(2))


def _w_at_threshold(threshold: Array | float, rate: Array | float) -> Array:
    near, far = _sides(threshold, rate)
    return 1 / (1 + near - far)


@jit(fast=True)
def _maximise(beta: Array, least: Array, w: Array) -> None:
    """Maximise the concave sum of log(1 + w β) on [least, 1], by Newton steps kept within a bracket."""
    for row in range(beta.shape[0]):
        low, high, at = least[row], 1.0, least[row]
        for _ in range(200):
            score = curvature = 0.0
            for i in range(beta.shape[1]):
                term = beta[row, i] / (1 + at * beta[row, i])
                score += term
                curvature += term * term
            if score > 0:
                low = at
            else:
                high = at
            step = score / curvature if curvature > 0 else 0.0
            if low == high or abs(step) <= 1e-13 * at:
                break
            if low < at + step < high:
                at += step
            else:
                at = 1.0 if high == 1 and step > 0 and at > 0.5 else (low + high) / 2
        w[row, 0] = at
