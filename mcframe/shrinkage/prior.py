"""A family of priors with its options chosen and checked."""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcframe.errors import InputError, unknown
from mcframe.shrinkage import checks
from mcframe.shrinkage.family import Family, Treatment, scale
from mcframe.shrinkage.priors import built_in

Options = tuple[tuple[str, Any], ...]


class Prior(NamedTuple):
    """A family, its density's options, the global parameter's word or value, and the options of that word."""

    family: Family
    shape: Options
    choice: str | float
    extras: Options

    def treatment(self, m: int) -> Treatment:
        """Return what becomes of the global parameter, given m observations."""
        if isinstance(self.choice, str):
            return self.family.parameter.words[self.choice](m, **dict(self.extras))
        return self.choice

    def options(self) -> dict[str, Any]:
        """Return every option by name."""
        return dict(self.shape) | {self.family.parameter.name: self.choice} | dict(self.extras)

    def __str__(self) -> str:
        defaults = self.family.parameter.extras
        shown = (f"{key}={value!r}" for key, value in self.options().items() if defaults.get(key) != value)
        return f"{self.family.name}({', '.join(shown)})"


def family_of(prior: Any) -> Family:
    """Return the family that a name, or a function under `@mcframe.prior`, stands for."""
    found = built_in(prior) if isinstance(prior, str) else getattr(prior, "family", prior)
    if not isinstance(found, Family):
        raise InputError(f"prior must be a name, or a log density under @mcframe.prior, not {prior!r}")
    return found


def choose(family: Family, options: Mapping[str, Any], others: tuple[str, ...] = ()) -> Prior:
    """Check `options` and fill in the defaults. `others` may be suggested for a misspelling."""
    for key in options.keys() - family.defaults.keys():
        raise unknown(f"{family.name} option", key, [*family.defaults, *others])
    given, parameter = family.defaults | dict(options), family.parameter
    choice = checks.word_or(parameter.check, parameter.name, given[parameter.name], parameter.words)
    extras = tuple((key, scale(key, given[key])) for key in parameter.extras)
    return Prior(
        family, tuple((key, _shape(family, key, given[key])) for key in family.shape), choice, extras
    )


def _shape(family: Family, key: str, value: Any) -> Any:
    if value is inspect.Parameter.empty:
        raise InputError(f"{family.name} needs a value for {key}")
    if key in family.checks:
        return family.checks[key](key, value)
    is_word = isinstance(value, str | bool) and type(value) is type(family.defaults[key])
    return value if is_word else checks.finite(key, value)
