"""What a model, method or metric can tell the study engine about itself.

A plain function needs none of this. Arguments are filled by name: a metric sees the method's output
first, a method its options first, and both then see the data's fields and the factors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Traits:
    """The declarations of one function. The arguments of `group`, `check` and `memory` are filled by name.

    Attributes
    ----------
    batch
        The function takes and returns arrays with a leading axis of replicates; a scalar holds for all of
        them. A model is told how many by `size`. A method may name `rngs`, a sequence with one generator
        per replicate, and `shared`, a dict that lasts as long as the batch of data does.
    group
        For a batch model, the number of replicates that share one random stream.
    sequential
        For a batch model: the first replicates of a group do not depend on `size`, so the engine need not
        draw the whole group.
    check
        Raises `InputError` for bad values, naming the argument. Called before anything runs.
    memory
        Bytes that one replicate needs at its peak.
    version
        Stands for the code in fingerprints. Raise it when the numbers change.
    pooled
        For a metric: it returns (events, trials), and is summarised as a ratio of sums.
    bounds
        For a metric: the range that its values lie in.
    """

    batch: bool = False
    group: Callable[..., int] | None = None
    sequential: bool = False
    check: Callable[..., None] | None = None
    memory: Callable[..., float] | None = None
    version: int | None = None
    pooled: bool = False
    bounds: tuple[float, float] | None = None


class Lazy:
    """A field that is computed only if something names it. It is stored only if `metrics` lists it."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute = compute

    @cached_property
    def value(self) -> Any:
        return self._compute()


@overload
def batch(function: F, /) -> F: ...
@overload
def batch(**declared: Any) -> Callable[[F], F]: ...
def batch(function: Any = None, /, **declared: Any) -> Any:
    """Declare that a model, method or metric takes a whole batch of replicates. See `Traits` for options."""

    def mark(target: Any) -> Any:
        target.mcframe_traits = Traits(batch=True, **declared)
        return target

    return mark if function is None else mark(function)


def traits(function: Callable[..., Any]) -> Traits:
    """Return what `function` declares."""
    return getattr(function, "mcframe_traits", Traits())
