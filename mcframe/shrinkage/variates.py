"""Random numbers inside kernels, at a fraction of the cost of calling a NumPy generator for each one.

A stream is the state of NumPy's SFC64 generator, stepped in line so that it stays in the processor.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit

Stream = Any
"""A mutable record, which kernels receive by reference."""

_STATE = np.dtype([(name, np.uint64) for name in ("a", "b", "c", "counter")])
_LAYERS = 1024
_TAIL = 4.038849846109504  # where the tail starts, if 1,024 layers of equal area are to reach the mode


def new_stream(rng: np.random.Generator) -> Stream:
    """Start a stream from a random state."""
    return rng.integers(1 << 64, size=4, dtype=np.uint64).view(_STATE)[0]


def _ziggurat() -> NDArray[np.float64]:
    """Return the half-width of each layer, from the bottom one, which includes the tail, up to the mode."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _LAYERS:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat()


@jit(inline=True)
def bits(stream: Stream) -> np.uint64:
    """Draw 64 random bits (Doty-Humphrey's SFC64)."""
    a, b, c, counter = stream.a, stream.b, stream.c, stream.counter
    word = a + b + counter
    stream.a = b ^ (b >> np.uint64(11))
    stream.b = c + (c << np.uint64(3))
    stream.c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    stream.counter = counter + np.uint64(1)
    return word


@jit(inline=True)
def uniform(stream: Stream) -> float:
    """Draw from the open interval (0, 1)."""
    return ((np.int64(bits(stream) >> np.uint64(11))) | 1) * 2.0**-53


@jit(inline=True)
def _point(word: np.uint64) -> tuple[int, float]:
    """Read a layer from the lowest 10 bits, and a signed place in it from the highest 46."""
    layer = np.int64(word) & (_LAYERS - 1)
    return layer, ((np.int64(word) >> 17) | 1) * 2.0**-46 * _EDGES[layer]


@jit
def _normal_at_edge(stream: Stream, layer: int, x: float) -> float:
    while layer > 0:
        below, above = math.exp(-0.5 * _EDGES[layer] ** 2), math.exp(-0.5 * _EDGES[layer + 1] ** 2)
        if below + uniform(stream) * (above - below) < math.exp(-0.5 * x * x):
            return x
        layer, x = _point(bits(stream))
        if abs(x) < _EDGES[layer + 1]:
            return x
    while True:
        excess = -math.log(uniform(stream)) / _TAIL
        if -2 * math.log(uniform(stream)) > excess * excess:
            return math.copysign(_TAIL + excess, x)


@jit(inline=True)
def normal_from(stream: Stream, word: np.uint64) -> float:
    """Turn random bits into a standard normal, leaving `spare_byte` unused (Marsaglia and Tsang, 2000)."""
    layer, x = _point(word)
    return x if abs(x) < _EDGES[layer + 1] else _normal_at_edge(stream, layer, x)


@jit(inline=True)
def spare_byte(word: np.uint64) -> int:
    """Return the 8 bits of `word` that `normal_from` does not read."""
    return (np.int64(word) >> 10) & 255


@jit(inline=True)
def normal(stream: Stream) -> float:
    """Draw a standard normal."""
    return normal_from(stream, bits(stream))
