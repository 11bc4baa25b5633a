"""The separate quantities in a summary, a comparison or a study beside theory: what tables and plots show."""

from dataclasses import dataclass, field

import xarray as xr
from numpy.typing import NDArray

from mcframe.analysis import formats, labels, risk
from mcframe.errors import InputError


@dataclass(frozen=True)
class Quantity:
    """One estimated quantity over the methods and factors.

    Attributes
    ----------
    name
        The metric, or else "risk" or "ratio".
    qualifier
        What follows the name in a title, such as ", ratio to bh".
    found
        A dataset with a `method` dimension and no `metric` dimension.
    value
        The variable of `found` that holds the estimates.
    beside
        The variables of `found` that hold formulas to show with them, and their headings.
    """

    name: str
    qualifier: str
    found: xr.Dataset
    value: str
    beside: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return formats.printable(self.name) + self.qualifier

    @property
    def estimate(self) -> xr.DataArray:
        return self.found[self.value]

    @property
    def mcse(self) -> xr.DataArray:
        return self.found["mcse" if self.value == "estimate" else f"{self.value}_mcse"]

    @property
    def sizes(self) -> dict[str, int]:
        return {dim: self.found.sizes[dim] for dim in ["method", *labels.factors(self.found)]}

    @property
    def varying(self) -> list[str]:
        """The factors that have more than one level."""
        return [dim for dim in labels.factors(self.found) if self.found.sizes[dim] > 1]

    def grid(self, values: xr.DataArray) -> NDArray:
        """Spread `values` over a row for each method and a column for each cell."""
        spread = values.variable.to_base_variable().set_dims(self.sizes)
        return spread.values.reshape(self.sizes["method"], -1)


def quantities(found: xr.Dataset) -> list[Quantity]:
    """Split what `summarize`, `compare`, `against_theory` or `performance` found."""
    labels.check(found)
    found = labels.by_method(found)
    if "risk_from" in found.attrs:
        source = "exact oracle plus mean regret" if found.attrs["risk_from"] == "regret" else "mean of mp"
        qualifiers = {"risk": f", as {source}", "ratio": " of risk to the exact oracle"}
        qualifiers |= {name: "" for name in ("type1", "type2") if name in found}
        return [Quantity(name, text, found, name, risk.BESIDE[name]) for name, text in qualifiers.items()]
    qualifiers = {"estimate": ""}
    if "baseline" in found.attrs:
        baseline = formats.printable(str(found.attrs["baseline"]))
        qualifiers = {"difference": f", difference from {baseline}", "ratio": f", ratio to {baseline}"}
    if "metric" not in found.coords or not set(qualifiers) <= set(found.data_vars):
        raise InputError("the summary has lost its `metric` coordinate or its attributes: select with `sel`")
    found = found if "metric" in found.dims else found.expand_dims("metric")
    return [
        Quantity(str(metric), text, found.isel(metric=index, drop=True), value)
        for index, metric in enumerate(found["metric"].values)
        for value, text in qualifiers.items()
    ]
