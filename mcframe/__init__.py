"""Distributed Monte Carlo experiments, with fast exact Bayes for sparse normal means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcframe.contract import batch
from mcframe.errors import InputError, RunError

if TYPE_CHECKING:
    from mcframe import theory
    from mcframe.analysis import plots
    from mcframe.analysis.compare import compare
    from mcframe.analysis.performance import performance
    from mcframe.analysis.risk import against_theory
    from mcframe.analysis.summary import summarize
    from mcframe.analysis.tables import table
    from mcframe.normal_means.bayes import prior
    from mcframe.shrinkage.fit import fit
    from mcframe.study.api import Study, open, replay

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "RunError",
    "Study",
    "against_theory",
    "batch",
    "compare",
    "fit",
    "open",
    "performance",
    "plots",
    "prior",
    "replay",
    "summarize",
    "table",
    "theory",
]

# Loaded on first use, so that `mcframe --help` and workers import only what they need.
_MODULES = {"plots": "mcframe.analysis.plots", "testing": "mcframe.testing", "theory": "mcframe.theory"}
_HOMES = {
    "Study": "mcframe.study.api",
    "against_theory": "mcframe.analysis.risk",
    "compare": "mcframe.analysis.compare",
    "fit": "mcframe.shrinkage.fit",
    "open": "mcframe.study.api",
    "performance": "mcframe.analysis.performance",
    "prior": "mcframe.normal_means.bayes",
    "replay": "mcframe.study.api",
    "summarize": "mcframe.analysis.summary",
    "table": "mcframe.analysis.tables",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        globals()[name] = import_module(_MODULES[name])
    elif name in _HOMES:
        globals()[name] = getattr(import_module(_HOMES[name]), name)
    else:
        raise AttributeError(f"module 'mcframe' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
