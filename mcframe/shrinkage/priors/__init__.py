"""The built-in priors. Each module here holds one `Family`, under the module's own name."""

from functools import cache
from importlib import import_module

from mcframe.catalog import PRIORS
from mcframe.shrinkage import checks
from mcframe.shrinkage.family import Family


@cache
def built_in(name: str) -> Family:
    """Return the built-in prior of that name."""
    return getattr(import_module(f"{__name__}.{checks.word('prior', name, PRIORS)}"), name)
