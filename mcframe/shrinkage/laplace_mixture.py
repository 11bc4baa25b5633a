"""The density of the log variance of a Laplace variable whose scale, or rate, is gamma."""

import math

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.family import Array


def gamma_mixture(u: Array, shape: float, power: float) -> Array:
    """Return the log density of u = log(b² E), up to a constant.

    E is exponential with mean 2, and b is a standard Gamma(shape) variable raised to `power`, 1 or −1.
    """
    out = np.empty(u.size)
    _integrate(np.ravel(u), float(shape), power, out)
    return out.reshape(u.shape)


@jit(bare=True)
def _integrate(us: Array, shape: float, power: float, out: Array) -> None:
    """With x the log of the gamma variable, integrate exp(u + c x − e^x − e^(u + k x) / 2), a concave log."""
    k = -2 * power
    c = shape + k
    for i in range(us.size):
        u = us[i]
        low, high = -2000.0, 700.0
        x = min(max(-u / k, low), 0.0)
        for _ in range(200):  # Newton's method on the log of the two sides of the mode's equation
            a, b = math.exp(x), math.exp(u + k * x) / 2
            up, down = max(c, 0.0) + max(-k, 0.0) * b, max(-c, 0.0) + max(k, 0.0) * b + a
            if up > down:
                low = x
            else:
                high = x
            step = math.log(up / down) / ((a + max(k, 0.0) ** 2 * b) / down + max(-k, 0.0) ** 2 * b / up)
            if abs(step) < 1e-13 * (1 + abs(x)):
                break
            x = x + step if low < x + step < high else (low + high) / 2
        curvature = a + 4 * b
        h = min(0.125, 0.5 / math.sqrt(curvature))
        total = 1.0
        if curvature > 1e8:
            total = math.sqrt(2 * math.pi / curvature) / h  # Laplace's approximation is exact to rounding
        else:
            for step in (-h, h):
                grow_a, grow_b = math.expm1(step), math.expm1(k * step)
                shift, more_a, more_b, term = 0.0, 0.0, 0.0, 1.0
                while term > 1e-17 * total:
                    shift += step
                    more_a += (a + more_a) * grow_a
                    more_b += (b + more_b) * grow_b
                    term = math.exp(c * shift - more_a - more_b)
                    total += term
        out[i] = u + c * x - a - b + math.log(total * h)
