"""Results in the store's format, built in memory from given numbers."""

import numpy as np
import xarray as xr

from mcframe import theory
from mcframe.study import marks

FAILED, RETURNED_NAN, NO_TRIALS = map(marks.mark, (marks.FAILED, marks.RETURNED_NAN, marks.NO_TRIALS))
AWKWARD = ["<script>alert(1)</script>", r"a_b & 50% $\nosuch$ #1 {x}", "=1+1", "_x|y\n*z*", '日本 "q", ψ']


def results(methods, factors, model="model.py:generate", **variables):
    """Each variable has the shape (method, *factors, replicate); a pair holds events and trials."""
    dims = ["method", *factors, "replicate"]
    ds = xr.Dataset(coords={"method": np.array(methods, dtype=object)} | factors)
    for name, values in variables.items():
        attrs = {"methods": list(methods)}
        if isinstance(values, tuple):
            events, trials = np.broadcast_arrays(*values)
            values = np.where(trials == 0, NO_TRIALS, events / np.maximum(trials, 1))
            attrs["trials"] = f"{name}_trials"
            ds.coords[f"{name}_trials"] = dims, trials.astype(float)
        ds[name] = dims, np.asarray(values, dtype=float), attrs
    replicates = ds.sizes["replicate"]
    ds.coords["replicate"] = np.arange(replicates)
    ds.coords["requested"] = dims[:-1], np.full([ds.sizes[dim] for dim in dims[:-1]], replicates)
    ds.attrs["study"] = {
        "name": "trial",
        "seed": 1,
        "replicates": replicates,
        "model": model,
        "data": {name: np.asarray(levels).tolist() for name, levels in factors.items()},
        "methods": {label: {"use": label, "options": {}} for label in methods},
        "metrics": list(variables),
    }
    return ds


def noise(methods=("a", "b"), replicates=20, metrics=("loss",), **factors):
    """Normal results whose mean is the method's position plus a tenth of each factor's."""
    shape = [len(methods), *map(len, factors.values())]
    means = np.tensordot([1] + [0.1] * len(factors), np.indices(shape), 1)[..., None]
    rng = np.random.default_rng(0)
    return results(methods, factors, **{name: rng.normal(means, 1, [*shape, replicates]) for name in metrics})


def thresholded(cuts, p, psi=3.0, m=50, replicates=200, seeds=1):
    """The oracle and fixed thresholds on two-groups data, simulated here with plain NumPy."""
    rng = np.random.default_rng(0)
    p = np.reshape(p, (-1, 1, 1, 1))
    signal = rng.random((len(p), seeds, replicates, m)) < p
    y = rng.normal(0, np.where(signal, np.hypot(1, psi), 1))
    omega = theory.inclusion_probability(y, p, psi)
    reject = np.stack([omega > 0.5, *(np.abs(y) > cut for cut in cuts.values())])
    ds = results(
        ["oracle", *cuts],
        {"p": p.ravel(), "seed": np.arange(seeds)},
        "two_groups",
        mp=(reject != signal).mean(-1),
        regret=(np.abs(2 * omega - 1) * (reject != reject[0])).mean(-1),
        type1=((reject & ~signal).sum(-1), (~signal).sum(-1)),
        type2=((~reject & signal).sum(-1), signal.sum(-1)),
    )
    return ds.assign_coords(psi=psi)
