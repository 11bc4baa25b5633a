"""Random streams that are keyed by meaning: the seed, the functions' names, the levels and the replicate."""

import hashlib
import json
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, Philox, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray


class _Seed(ISpawnableSeedSequence):
    """256 bits that are already well mixed, which saves the cost of a `SeedSequence` for each replicate."""

    def __init__(self, words: NDArray[np.uint64]) -> None:
        self._words = words
        self._parent: SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:
            return self._words
        return SeedSequence(self._words).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        self._parent = self._parent or SeedSequence(self._words)
        return self._parent.spawn(n_children)


class Streams(Sequence[Generator]):
    """A new generator for each of the numbered replicates, or groups, each time that it is asked for.

    Replicate i is seeded by block i of a Philox counter stream, whose key is a hash of `meaning`.
    """

    def __init__(self, meaning: Any, numbers: Sequence[int]) -> None:
        self._meaning, self._numbers = meaning, numbers
        self._blocks: NDArray[np.uint64] | None = None

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return Generator(PCG64(_Seed(self._words(index))))  # type: ignore[arg-type]

    def _words(self, index: int) -> NDArray[np.uint64]:
        first = self._numbers[0]
        if self._blocks is None:
            digest = hashlib.sha256(json.dumps(self._meaning, sort_keys=True).encode()).digest()
            counter = Philox(key=int.from_bytes(digest[:16], "little"), counter=int(first))
            self._blocks = counter.random_raw((self._numbers[-1] - first + 1, 4))
        return self._blocks[self._numbers[index] - first]

    def seed_globals(self, index: int) -> None:
        """Seed the generators that `np.random.normal`, `random.random` and their jitted forms draw from."""
        words = SeedSequence(self._words(index), spawn_key=[2**32 - 1]).generate_state(16).reshape(4, 4)
        np.random.seed(words[0])  # noqa: NPY002
        random.seed(words[1].tobytes())
        for (helper, state), seed in zip(_numba_states(), words[2:], strict=False):
            helper.rnd_seed(state, seed.tobytes())


def _numba_states() -> list[tuple[Any, int]]:
    helper = sys.modules.get("numba._helperlib")
    return (
        [(helper, helper.rnd_get_np_state_ptr()), (helper, helper.rnd_get_py_state_ptr())] if helper else []
    )


def global_state() -> Any:
    """Return something that changes whenever a global generator is drawn from."""
    numpy: Any = np.random.get_state()  # noqa: NPY002
    jitted = [helper.rnd_get_state(state) for helper, state in _numba_states()]
    return numpy[1].tobytes(), numpy[2:], random.getstate(), jitted


@contextmanager
def globals_restored() -> Iterator[None]:
    """Leave the global generators as they were."""
    numpy, python = np.random.get_state(), random.getstate()  # noqa: NPY002
    jitted = [(helper, state, helper.rnd_get_state(state)) for helper, state in _numba_states()]
    try:
        yield
    finally:
        np.random.set_state(numpy)  # noqa: NPY002
        random.setstate(python)
        for helper, state, saved in jitted:
            helper.rnd_set_state(state, saved)
