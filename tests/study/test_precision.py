"""Stopping when precise enough."""

import numpy as np
import pytest

import mcframe as mc
from tests.study.stores import assert_same_bits


def coin(rng, chance):
    return {"heads": rng.random() < chance}


def test_cells_stop_by_their_own_results(tmp_path):
    def run(store, mcse, workers):
        methods = {"hit": lambda heads: {"hit": heads}, "other": lambda heads: {"miss": not heads}}
        data, precision = {"model": coin, "chance": [0, 0.01, 0.1, 0.5]}, {"metric": "hit", "mcse": mcse}
        study = mc.Study(seed=2, replicates=20_000, data=data, methods=methods, precision=precision)
        return study.run(tmp_path / store, workers=workers).load()

    loose = run("kept", 0.01, 1)
    summary = mc.summarize(loose, "hit").sel({"method": "hit", "metric": "hit"})
    never, rare, tenth, half = summary["n"].values
    assert (
        never == 20_000 and rare * summary["estimate"][1] >= 25 and 800 < tenth < 1400 and 2400 < half < 3300
    )
    assert (summary["mcse"] <= 0.01).all() and (loose["requested"] == summary["n"]).all()
    assert_same_bits(run("kept", 0.005, 1), run("fresh", 0.005, 2))
    assert_same_bits(run("kept", 0.01, 2), loose)


@pytest.mark.parametrize(
    ("p", "m", "metric", "mcse"), [(0.2, 20, "mp", 0.004), (0.002, 2, "mp", 0.01), (0.05, 10, "type2", 0.02)]
)
def test_intervals_still_cover(tmp_path, p, m, metric, mcse):
    """Each level of `copy` has its own streams, so the cells are independent repeats."""
    data = {"model": "two_groups", "m": m, "p": p, "copy": list(range(600)), "psi": "3 + 0 * copy"}
    precision = {"metric": metric, "mcse": mcse}
    study = mc.Study(
        seed=1, replicates=200_000, metrics=[metric], data=data, methods=["oracle"], precision=precision
    )
    summary = mc.summarize(study.run(tmp_path / "s", workers=2))
    exact = mc.theory.oracle_risk(p, 3) if metric == "mp" else mc.theory.oracle_type2(p, 3)
    assert (summary["mcse"] <= mcse * (1 + 1e-12)).all() and summary["n"].max() < 200_000
    covered = (abs(summary["estimate"] - exact) < 1.96 * summary["mcse"]).mean()
    assert abs(covered - 0.95) < 3 * np.sqrt(0.95 * 0.05 / 600)
