"""A two-groups study beside theory."""

from typing import Any

import numpy as np
import xarray as xr

from mcframe import theory
from mcframe.analysis import labels, stored
from mcframe.analysis.summary import summarize
from mcframe.errors import InputError

BOUNDS = (
    "Theorems 3.3 and 3.4, equation (16) and the risk ratio of Datta and Ghosh (2013) are printed as "
    "equalities, but they are only upper bounds for the horseshoe as tau = p goes to 0. The asymptotic "
    "oracle, their equations (6) to (8), is a limit, and at finite p can be far from the exact oracle."
)

FORMULAS = {
    "oracle_risk": theory.oracle_risk,
    "oracle_type1": theory.oracle_type1,
    "oracle_type2": theory.oracle_type2,
    "asymptotic_constant": theory.asymptotic_constant,
    "asymptotic_risk": theory.asymptotic_risk,
    "asymptotic_type1": theory.asymptotic_type1,
    "asymptotic_type2": theory.asymptotic_type2,
    "horseshoe_risk_bound": theory.horseshoe_risk_bound,
    "horseshoe_type1_bound": lambda p, psi, sigma: theory.horseshoe_type1_bound(p),
    "horseshoe_type2_bound": theory.horseshoe_type2_bound,
    "horseshoe_ratio_bound": theory.horseshoe_ratio_bound,
}

BESIDE = {
    quantity: {
        f"oracle_{name}": "exact oracle",
        f"asymptotic_{name}": "asymptotic oracle",
        f"horseshoe_{name}_bound": "horseshoe bound",
    }
    for quantity, name in {"risk": "risk", "mp": "risk", "type1": "type1", "type2": "type2"}.items()
} | {"ratio": {"horseshoe_ratio_bound": "horseshoe bound", "asymptotic_constant": "C"}}
"""For each quantity that a study estimates, the formulas that go beside it, and their headings."""


def against_theory(ds: xr.Dataset) -> xr.Dataset:
    """Set a study of the `two_groups` model beside theory, cell by cell.

    The risk is the exact oracle's plus the mean `regret` where that is stored, which is far more precise,
    and otherwise the mean `mp`.

    Returns
    -------
    xarray.Dataset
        From the study, over `method` and the factors, each with a partner such as `risk_mcse`: `risk`; its
        `ratio` to the exact oracle's, and `asymptotic_ratio` to the asymptotic oracle's; and `type1` and
        `type2` if they are stored. `n` and `failed` count the replicates behind the risk.

        From theory, over the factors and named as in `mcframe.theory`: `oracle_*`, which are exact;
        `asymptotic_*`, which are limits; and `horseshoe_*_bound`, the formulas of Datta and Ghosh (2013)
        at τ = p, which are only upper bounds.
    """
    ds = stored.as_results(ds)
    names = [name for name in ("regret", "mp", "type1", "type2") if name in ds.data_vars]
    summary = summarize(ds, names)
    if not is_two_groups(summary):
        raise InputError("the comparison with theory needs a study of the two_groups model")
    if not has_risk(summary):
        raise InputError(
            "the comparison with theory needs the metric regret or mp: add it to `metrics` and run"
        )
    return beside_theory(summary)


def is_two_groups(found: xr.Dataset) -> bool:
    """Tell whether the formulas apply to a summary."""
    return found.attrs.get("model") == "two_groups" and {"p", "psi"} <= set(found.coords)


def has_risk(summary: xr.Dataset) -> bool:
    """Tell whether `beside_theory` can take a summary."""
    return is_two_groups(summary) and bool({"regret", "mp"} & set(summary["metric"].values.flat))


def formulas(found: xr.Dataset) -> dict[str, Any]:
    """Evaluate every formula in each cell. They are NaN in an excluded cell with senseless parameters."""
    p, psi, sigma = xr.broadcast(*(_parameter(found, name) for name in ("p", "psi", "sigma")))
    return {name: formula(p.where(p < 1), psi, sigma) for name, formula in FORMULAS.items()}


def _parameter(found: xr.Dataset, name: str) -> xr.DataArray:
    values = found[name].reset_coords(drop=True) if name in found.coords else xr.DataArray(1.0)
    return values.where(values > 0)


def beside_theory(summary: xr.Dataset) -> xr.Dataset:
    """Do the work of `against_theory` on a summary that is already made."""
    summary = labels.stepping_aside(summary, [*FORMULAS, "risk", "ratio", "asymptotic_ratio"])
    known = formulas(summary)
    oracle, available = known["oracle_risk"], summary["metric"].values.tolist()
    source = summary.sel(metric="regret" if "regret" in available else "mp", drop=True)
    risk = source["estimate"] + (oracle if "regret" in available else 0)
    found: dict[str, xr.DataArray] = {}
    for name, unit in {"risk": 1, "ratio": oracle, "asymptotic_ratio": known["asymptotic_risk"]}.items():
        found |= {name: risk / unit, f"{name}_mcse": source["mcse"] / unit}
    for name in np.intersect1d(["type1", "type2"], available).tolist():
        rates = summary.sel(metric=name, drop=True).reset_coords(drop=True)
        found |= {name: rates["estimate"], f"{name}_mcse": rates["mcse"]}
    counts = {name: source[name] for name in ("n", "failed")}
    attrs = summary.attrs | {"risk_from": "regret" if "regret" in available else "mp", "bounds": BOUNDS}
    return xr.Dataset(found | counts | known, attrs=attrs)
