"""Error rates and risks without simulation. Every function broadcasts over arrays and DataArrays."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import xarray as xr

from mcframe.shrinkage.theory import asymptotic, exact, two_groups


def _labelled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function of arrays take DataArrays, which it then matches by the names of their dimensions."""
    signature = inspect.signature(function)

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        given |= given.pop("options", {})
        labelled = {name: value.compute() for name, value in given.items() if isinstance(value, xr.DataArray)}
        if not labelled:
            return function(**given)

        def on_arrays(*arrays: Any) -> Any:
            return function(**given | dict(zip(labelled, arrays, strict=True)))

        return xr.apply_ufunc(on_arrays, *labelled.values(), keep_attrs=False).rename(function.__name__)

    return wrapper


oracle_threshold = _labelled(two_groups.oracle_threshold)
inclusion_probability = _labelled(two_groups.inclusion_probability)
oracle_type1 = _labelled(two_groups.oracle_type1)
oracle_type2 = _labelled(two_groups.oracle_type2)
oracle_risk = _labelled(two_groups.oracle_risk)

asymptotic_constant = _labelled(asymptotic.asymptotic_constant)
asymptotic_type1 = _labelled(asymptotic.asymptotic_type1)
asymptotic_type2 = _labelled(asymptotic.asymptotic_type2)
asymptotic_risk = _labelled(asymptotic.asymptotic_risk)
small_kappa_bound = _labelled(asymptotic.small_kappa_bound)
large_kappa_bound = _labelled(asymptotic.large_kappa_bound)
horseshoe_type1_bound = _labelled(asymptotic.horseshoe_type1_bound)
horseshoe_type2_bound = _labelled(asymptotic.horseshoe_type2_bound)
horseshoe_risk_bound = _labelled(asymptotic.horseshoe_risk_bound)
horseshoe_ratio_bound = _labelled(asymptotic.horseshoe_ratio_bound)

threshold = _labelled(exact.threshold)
exact_type1 = _labelled(exact.exact_type1)
exact_type2 = _labelled(exact.exact_type2)
exact_risk = _labelled(exact.exact_risk)
optimal_tau = _labelled(exact.optimal_tau)
marginal_density = _labelled(exact.marginal_density)
score = _labelled(exact.score)
