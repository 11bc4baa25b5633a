"""The user's own models, methods and metrics, well behaved or not."""

import os
import shlex
import signal
import time
import warnings

import numpy as np
import pytest
import xarray as xr

import mcframe as mc
from mcframe import testing
from mcframe.study import marks
from tests.study.stores import assert_same_bits


def noise(rng, n):
    return {"y": rng.standard_normal(n), "theta": 0.0}


def mean(y):
    return {"estimate": y.mean(), "first": y[0]}


@pytest.fixture
def run(tmp_path):
    def run(methods, store="s", workers=1, **fields):
        fields = {"seed": 1, "replicates": 300, "data": {"model": noise, "n": [3, 8]}} | fields
        return mc.Study(methods=methods, **fields).run(tmp_path / store, workers=workers).load()

    return run


def test_levels_of_every_kind_and_exclusions(run):
    def model(rng, family, paired, n, scale=1.0):
        assert type(n) is int and type(scale) is float and type(paired) is bool
        return {"y": scale * getattr(rng, family)(size=n), "name": family}

    def length(y, name, cut, how="plain"):
        return {"size": len(y) * cut + (name == "normal") + len(how), "vector": y}

    data = {"model": model, "family": ["normal", "laplace"], "paired": [True, False], "n": 4.0, "scale": 2}
    methods = {"a": {"use": length, "cut": [10, "n * 5"], "how": "two-sided"}}
    ds = run(methods, data=data, exclude="paired and family == 'laplace'", replicates=5)
    assert list(ds.data_vars) == ["size"]
    assert (
        ds["size"].sel({"method": "a:cut=n * 5", "family": "normal", "paired": True}).values.ravel().tolist()
        == [90] * 5
    )
    assert ds["size"].sel(family="laplace", paired=True).isnull().all()
    assert len(mc.table(mc.summarize(ds), "csv").splitlines()) == 1 + 2 * 3


def test_own_and_built_in_functions_mix(run):
    import numba

    @mc.prior
    def cauchy(u):
        return -np.logaddexp(u / 2, -u / 2)

    @numba.njit
    def threshold(y, cut):
        return {"reject": np.abs(y) > cut}

    def ragged(rng):
        theta = np.r_[6.0, np.zeros(rng.integers(3, 6))]
        return {"y": theta + rng.standard_normal(theta.size), "theta": theta}

    def wrong(reject, signal):
        return np.mean(reject != signal)

    methods = {"horseshoe": {}, "own": cauchy, "cut": {"use": threshold, "cut": 2.5}, "bh": {}}
    for store, data in ("a", {"model": ragged}), ("b", {"model": "two_groups", "m": 9, "p": 0.2, "psi": 4}):
        ds = run(methods, store, data=data, metrics=["mp", wrong, "squared_error"], replicates=40)
        assert ds["mp"].notnull().all() and ds["mp"].any()
        assert np.array_equal(ds["mp"], ds["wrong"])
        np.testing.assert_allclose(*ds["squared_error"].sel({"method": ["own", "horseshoe"]}), rtol=1e-9)


def test_methods_cannot_harm_the_data_or_their_own_results(run):
    buffer = np.zeros(3)

    def vandal(y):
        buffer[:] = y[:3]
        y[:] = 0
        return {"kept": buffer}

    def start(kept):
        return kept[0]

    ds = run({"vandal": vandal, "mean": mean}, metrics=[start])
    assert np.array_equal(ds["start"].sel({"method": "vandal"}), ds["first"].sel({"method": "mean"}))
    assert np.unique(ds["first"].sel({"method": "mean"})).size == 600


def test_global_generators_give_distinct_repeatable_replicates(project):
    project.write(
        "model.py",
        """
        import random, numba, numpy as np
        np.random.seed(1)
        jitted = numba.njit(lambda: np.random.random())
        def generate(): return {"x": np.random.normal()}
        def method(x): return {"x": x, "python": random.random(), "numba": jitted()}
        """,
    )
    study = mc.Study(
        seed=1, replicates=1500, data={"model": "model.py:generate"}, methods=["model.py:method"]
    )
    one = study.run("1", workers=1).load()
    assert np.unique(one.to_dataarray()).size == 3 * 1500
    assert_same_bits(study.run("2", workers=2), one)
    assert study.replay("method", 777).values["python"] == one["python"][0, 777]


def test_generators_that_cannot_be_repeated_are_refused(run):
    shared = np.random.default_rng(1)

    def outside(y):
        return {"x": shared.random()}

    def unseeded(y):
        return {"x": np.random.default_rng().random()}

    for method, words in (outside, "`shared` holds a random generator"), (unseeded, "no seed"):
        with pytest.raises(mc.InputError, match=words):
            run([method])


def test_failures_of_every_kind_are_recorded_where_they_happen(run):
    def fragile(y):
        if y[0] > 2.2:
            os.kill(os.getpid(), signal.SIGSEGV)
        if y[0] < -2.7:
            time.sleep(60)
        if 0 < y[0] < 0.1:
            raise ValueError("too small")
        if 0.1 < y[0] < 0.2:
            raise SystemExit
        warnings.warn(f"saw {y[0]}", stacklevel=1)
        return {"value": np.nan if 1 < y[0] < 1.2 else y[0]} | ({"rare": 1} if 1.9 < y[0] < 2.2 else {})

    def picky(first):
        return 1 / int(first < 1.5)

    ds = run([fragile, mean], metrics=[picky], time_limit=1, workers=2)
    first = ds["first"].sel({"method": "mean"}).values
    assert not np.isnan(first).any() and (first < -2.7).any()
    failed = (first > 2.2) | (first < -2.7) | ((first > 0) & (first < 0.2))
    for name, gaps in ("value", (first > 1) & (first < 1.2)), ("rare", first < 1.9):
        expected = np.select([failed, gaps], [marks.FAILED, marks.RETURNED_NAN], marks.VALUE)
        assert np.array_equal(marks.state(ds[name].sel({"method": "fragile"})), expected)
    assert np.array_equal(marks.state(ds["picky"].sel({"method": "mean"})) == marks.FAILED, first > 1.5)
    counted = mc.summarize(ds)["failed"].sel({"method": "fragile", "metric": "value"})
    assert np.array_equal(counted, (failed | ((first > 1) & (first < 1.2))).sum(axis=1))
    errors = " ".join(failure["error"] for failure in ds.attrs["failures"])
    assert all(kind in errors for kind in ["Segmentation", "time", "too small", "SystemExit", "ZeroDivision"])
    assert len(ds.attrs["warnings"]) == 1 and ds.attrs["warnings"][0]["count"] >= (~failed).sum()


def test_a_batch_function_fails_only_in_the_replicates_at_fault(run):
    @mc.batch
    def many(y):
        if (y[:, 0] > 2.5).any():
            os.abort()
        assert (y[:, 0] > -1.5).all()
        return {"value": y[:, 0]}

    ds = run([many, mean], data={"model": "spikes", "m": 5, "p": 0, "a": 0}, replicates=700)
    first = ds["first"].sel({"method": "mean"})
    assert (first > 2.5).any()
    assert np.array_equal(
        ds["value"].sel({"method": "many"}), first.where((first > -1.5) & (first < 2.5)), equal_nan=True
    )


@pytest.mark.parametrize(
    ("method", "metrics", "words"),
    [
        (lambda yy: {}, [], "needs 'yy'.*did you mean 'y'"),
        (lambda y: y.mean(), [], "must return a dict"),
        (lambda y: {"n": 1}, [], "'n' is taken"),
        (lambda y: {"a/b": 1}, [], "cannot name a variable"),
        (lambda y: {"theta": 1, "estimate": 1}, [], "would hide"),
        (lambda y: {"sorted": np.sort(y)}, [], "nothing would be stored"),
        (mean, ["frist"], "did you mean 'first'"),
        (mean, ["coverage"], "applies to no method. It needs lower, upper"),
    ],
)
def test_mistakes_that_only_a_run_shows(run, tmp_path, method, metrics, words):
    with pytest.raises(mc.InputError, match=words):
        run({"own": method}, metrics=metrics)
    assert not list(tmp_path.iterdir())


FRAGILE = """
def generate(rng, kind):
    return {"x": rng.random()}

def method(x):
    secret = 42
    if x < 1.1:
        raise ValueError("no good")
    return {"value": x}
"""


def test_a_method_that_always_fails_stops_the_run_and_a_failure_replays(project, cli):
    project.write("model.py", FRAGILE)
    project.write(
        "study.toml",
        """
        seed = 1
        replicates = 1e7
        data = { model = "model.py:generate", kind = ["a b", "c"] }
        methods = { "my method" = { use = "model.py:method" } }
        """,
    )
    message = cli("run", "study.toml", status=1).stderr
    assert "stopped early" in message and "failed every time" in message and "line 8" in message
    project.edit("model.py", "1.1", "0.1")
    project.edit("study.toml", "1e7", "100")
    result = cli("run", "study.toml", status=1)
    assert "failed" in result.stdout
    command = shlex.split(result.stderr.partition("To see it again: mcframe ")[2].splitlines()[0])
    assert "ValueError: no good" in cli(*command, status=1).stderr
    assert "(Pdb) 42" in project(*command, "--pdb", typed="p secret\nq\n", status=1).stdout
    cli("run", "study.toml", status=1)
    values = xr.open_zarr(project.store)["value"].sel({"method": "my method", "kind": "c"}).load()
    good = int(values.argmax("replicate"))
    shown = cli("replay", project.store, "--method", "my method", "--replicate", good, "kind=c").stdout
    assert f"value = {float(values[good])}" in shown
    project.edit("model.py", "42", "43")
    with pytest.warns(UserWarning, match="code of method has changed"):
        mc.replay(project.store, "my method", good, kind="c")


def test_a_script_with_no_main_guard(project):
    project.write(
        "script.py",
        """
        import mcframe as mc
        print("top")
        def generate(rng): return {"x": rng.random()}
        methods = {"twice": lambda x: {"y": 2 * x}}
        study = mc.Study(seed=1, replicates=50, data={"model": generate}, methods=methods)
        print(int(study.run(workers=2)["y"].count()))
        """,
    )
    assert project(program=["script.py"]).stdout.split() == ["top", "50"]
    with pytest.raises(mc.InputError, match="script or a notebook"):
        mc.replay(project.store, "twice", 0)


def test_check_method_finds_hidden_state():
    calls = []

    def stateful(y):
        calls.append(1)
        return {"count": len(calls)}

    testing.check_method(mean, {"model": noise, "n": [2, 3]})
    with pytest.raises(AssertionError, match="differs when it is run alone"):
        testing.check_method(stateful, {"model": noise, "n": 2})


def test_a_mistake_that_shows_late_deletes_nothing(run, tmp_path, monkeypatch):
    def late(y, n):
        time.sleep(0.01)
        return {"value": y[0]} | ({"n": 1} if n == 8 else {})

    monkeypatch.setattr("mcframe.study.run._FLUSH_SECONDS", 0)
    with pytest.raises(mc.RunError, match="'n' is taken"):
        run([late], replicates=500)
    assert mc.open(tmp_path / "s")["value"].count() > 100
