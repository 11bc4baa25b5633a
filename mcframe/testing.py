"""Checks that you can run on your own prior or method. Each raises AssertionError, saying what is wrong."""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import mcframe as mc
from mcframe.shrinkage.family import Array, Atoms
from mcframe.shrinkage.prior import Prior, choose, family_of

_Y = np.array([0.0, 0.2, 0.9, 1.7, 2.6, 3.4, 4.5, 7.0, 12.0])
_TOLERANCE = 1e-6


def check_prior(prior: Any, **options: Any) -> None:
    """Check a prior's posterior against plain quadrature, and for the properties that every one must have.

    Parameters
    ----------
    prior
        A name, or a log density under `@mcframe.prior`.
    **options
        As in `mcframe.fit`.
    """
    family = family_of(prior)
    post = mc.fit(_Y, prior, **options)
    fixed = options | {family.parameter.name: post.tau}
    given = mc.fit(_Y, prior, **fixed)
    weight, mean = _plainly(choose(family, fixed), _Y)
    assert_allclose(given.weight, weight, 0, _TOLERANCE, err_msg="the weights differ from plain quadrature")
    assert_allclose(given.mean, mean, 0, _TOLERANCE, err_msg="the means differ from plain quadrature")

    assert ((post.weight >= 0) & (post.weight <= 1)).all(), "a weight is outside [0, 1]"
    assert (np.diff(post.weight) > -_TOLERANCE).all(), "the weight falls as |y| grows"
    assert_array_equal(post.reject, post.weight > 0.5, "the decisions do not follow the weights")
    assert ((post.lower <= post.median) & (post.median <= post.upper)).all(), (
        "a median is outside its interval"
    )
    mirrored, scaled = mc.fit(-_Y[::-1], prior, **options), mc.fit(1000 * _Y, prior, sigma=1000, **options)
    for field, sign, unit in ("weight", 1, 1), ("mean", -1, 1000), ("sd", 1, 1000), ("median", -1, 1000):
        expected = getattr(post, field)
        found = sign * getattr(mirrored, field)[::-1]
        assert_allclose(found, expected, 0, _TOLERANCE, err_msg=f"the {field} depends on sign or order")
        found = getattr(scaled, field) / unit
        assert_allclose(found, expected, 0, _TOLERANCE, err_msg=f"the {field} depends on the units")
    far = mc.fit([0.5, -40.0, 1e4], prior, **options)
    assert np.isfinite([far.weight, far.mean, far.sd, far.median]).all(), (
        "a result in the tails is not finite"
    )


def _plainly(prior: Prior, y: Array) -> tuple[Array, Array]:
    """Return weights and means from one wide, fine lattice, with none of the engine's tables."""
    step = 1 / 32
    u = np.arange(-600, 600, step)
    density = prior.family.log_density(u, float(prior.choice), dict(prior.shape))
    share, log = (density.share, density.log_density) if isinstance(density, Atoms) else (1.0, density)
    if log is None:
        u, log = np.log([density.variance]), np.zeros(1)
    else:  # each tail goes on as a straight line
        log = np.array(log)
        for end, inner in (0, 32), (-1, -33):
            if log[end] > log.max() - 700:
                log[end] -= math.log(-math.expm1((log[end] - log[inner]) * step))
    variance = np.append(np.exp(u), 0.0)
    with np.errstate(divide="ignore"):
        log = np.append(log - logsumexp(log) + math.log(share), np.log1p(-share))
    joint = log - 0.5 * np.log1p(variance) - 0.5 * y[:, None] ** 2 / (1 + variance)
    mass = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    kept = mass @ (variance / (1 + variance))
    return 1 - mass[:, -1] if isinstance(density, Atoms) else kept, kept * y


def check_method(
    method: Any, data: dict[str, Any], metrics: Any = (), replicates: int = 20, **options: Any
) -> None:
    """Check that a method never fails on `data`, and that a replicate alone gives what a run has stored.

    That is not so if the method keeps state between calls, draws from an unseeded generator, or lets one
    replicate of a batch affect another.

    Parameters
    ----------
    method, options
        As in a study.
    data, metrics
        The study's `data` and `metrics`.
    """
    methods = {"method": {"use": method, **options}}
    study = mc.Study(seed=0, replicates=replicates, data=data, metrics=metrics, methods=methods)
    with tempfile.TemporaryDirectory() as folder:
        ds = study.run(Path(folder, "check.zarr"), workers=1, quiet=True).load()
    assert not ds.attrs["failures"], f"a replicate failed: {ds.attrs['failures'][0]['error']}"
    for cell in np.argwhere(ds["requested"].values):
        place = ds.isel(dict(zip(ds["requested"].dims, cell, strict=True)))
        levels = {name: place[name].item() for name in study.spec.factors}
        for replicate in reversed(range(replicates)):
            for name, value in study.replay(place["method"].item(), replicate, **levels).values.items():
                message = f"{name} in replicate {replicate} differs when it is run alone"
                assert_array_equal(value, place[name].values[replicate], message)
