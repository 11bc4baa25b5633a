"""The walk over sigma, against an even lattice of known sigmas that spans every scale of the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import mcframe as mc
from mcframe.shrinkage import inference
from mcframe.shrinkage.prior import choose, family_of
from tests.shrinkage.direct import sparse


def clusters(m, seed):
    """Noise, and two more groups of any size that are spread or shifted up to 1,000 times as far."""
    rng = np.random.default_rng([seed, m])
    scale = rng.choice(
        np.r_[1, 10 ** rng.uniform(0.3, 3 if seed % 3 == 0 else 1.5, 2)], m, p=rng.dirichlet([1] * 3)
    )
    return rng.standard_normal(m) * scale if seed % 2 else rng.standard_normal(m) + scale - 1


def check(y, prior, **options):
    def given(logs):
        return inference.exact(
            choose(family_of(prior), options), np.tile(y, (logs.size, 1)), np.exp(logs), None
        )

    # No mode is narrower than that of pure noise, whose standard deviation is 1 / √(2m).
    step = min(0.6 / np.sqrt(y.size), 0.08)
    reach = 7 if prior == "dirichlet_laplace" else 22  # with a global scale comes a long ridge
    logs = np.arange(np.log(np.median(abs(y))) - reach, np.log(abs(y).max()) + 1 + 18 / y.size, step)
    heights = given(logs).log_marginal
    share = special.softmax(heights)
    assert max(share[0], share[-1]) < 1e-8
    post, known, share = (
        mc.fit(y, prior, sigma="jeffreys", **options),
        given(logs[share > 1e-10]),
        share[share > 1e-10],
    )
    assert post.log_marginal == pytest.approx(special.logsumexp(heights) + np.log(2 * step), abs=1e-5)
    assert_allclose(post.weight, share @ known.weight, rtol=0, atol=1e-5)
    assert_array_equal(post.reject, post.weight > 0.5)
    return post.mean, share @ known.mean


@pytest.mark.parametrize("prior", ["horseshoe", "laplace", "half_normal"])
@pytest.mark.parametrize("m", [8, 60, pytest.param(2000, marks=pytest.mark.slow)])
def test_two_groups(prior, m):
    """Few values make the posterior of sigma wide, and many make a ridge that is narrow in tau."""
    for seed, (p, psi) in enumerate([(0, 1), (0.02, 2), (0.3, 4), (0.3, 10), (0.9, 10)]):
        assert_allclose(*check(sparse(m, p, psi, seed), prior), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("prior", "options", "cases"),
    [
        ("horseshoe", {}, [(30, 426), (200, 1), (200, 212), (1000, 103), (1000, 584)]),
        ("dirichlet_laplace", {"a": "uniform"}, [(200, 328), (200, 408), (1000, 342), (1000, 624)]),
        ("modified_horseshoe", {}, [(200, 263), (1000, 438)]),
        ("point_mass", {}, [(100, seed) for seed in range(12)]),
    ],
)
def test_clusters(prior, options, cases):
    """Each cluster gives sigma a mode, which may be narrow, far from the rest, or beside a deep valley."""
    for m, seed in cases:
        y = clusters(m, seed)
        found, expected = check(y, prior, **options)
        assert (abs(found - expected) < 1e-5 * np.maximum(abs(y), 1)).all()


@pytest.mark.parametrize("tiny", [1e-17, 1e-80, 5e-324])
def test_a_tiny_value_counts_as_zero(tiny):
    y = sparse(50, 0.1)
    post, expected = (mc.fit(np.r_[y, value], sigma="jeffreys") for value in (tiny, 0))
    assert_allclose(post.weight, expected.weight, rtol=0, atol=1e-5)
