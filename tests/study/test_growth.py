"""Resuming, growing and changing a study."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mcframe as mc
from tests.study.stores import assert_same_bits, files

KEPT = Path(__file__).parent / "format_1"

CODE = '''
import os
from helpers import centre

def note(what):
    with open(os.environ["CALLS"], "a") as file:
        file.write(what + "\\n")

def generate(rng, n):
    """Noise."""
    return {"y": rng.standard_normal(n), "theta": 0.0}

def shifted(y, rng, by=0.0):
    note("shifted")
    return {"estimate": centre(y) + by + rng.random()}

def first(y):
    note("first")
    return {"estimate": y[0]}

def absolute(estimate):
    return abs(estimate)
'''
STUDY = """
seed = 3
replicates = 20
metrics = ["code.py:absolute"]
[data]
model = "code.py:generate"
k = [2, 5]
n = "2 * k"
[methods]
shifted = { use = "code.py:shifted", by = 1 }
first = { use = "code.py:first" }
"""


@pytest.fixture
def run(project, monkeypatch):
    """Run the study, and return how often each method was called."""
    project.write("code.py", CODE)
    project.write("helpers.py", "SCALE = 1.0\ndef centre(y):\n    return SCALE * y.mean()\n")
    project.write("study.toml", STUDY)
    calls = project.folder / "calls"
    monkeypatch.setenv("CALLS", str(calls))

    def run(store=None, **options):
        calls.write_text("")
        mc.Study.from_toml("study.toml").run(store, workers=1, quiet=True, **options)
        return tuple(calls.read_text().split().count(name) for name in ("shifted", "first"))

    assert run() == (40, 40)
    return run


def test_only_what_is_missing_runs_and_nothing_is_deleted(project, run):
    project.edit("study.toml", "k = [2, 5]", "k = [5.0, 2e0]  # the same")
    project.edit("code.py", '"""Noise."""', "# other words\n")
    project.edit("helpers.py", "SCALE * y.mean()", "(SCALE*y.mean(\n))")
    assert run() == (0, 0)
    project.edit("study.toml", "[5.0, 2e0]", "[1.5, 2]")
    project.edit("study.toml", "replicates = 20", "replicates = 30")
    project.edit("study.toml", "first =", "# first =")
    assert run() == (40, 0)
    assert dict(mc.open(project.store).sizes) == {"method": 1, "k": 2, "replicate": 30}
    assert xr.open_zarr(project.store)["k"].values.tolist() == [2, 5, 1.5]
    project.edit("study.toml", "[1.5, 2]", "[5, 1.5, 2]")
    project.edit("study.toml", "replicates = 30", "replicates = 10")
    project.edit("study.toml", "# first =", "first =")
    assert run() == (0, 10)
    project.edit("study.toml", 'absolute"]', 'absolute", "squared_error"]')
    assert run() == (30, 30)
    run("fresh.zarr")
    assert_same_bits(mc.open(project.store), mc.open("fresh.zarr"))
    assert int(xr.open_zarr(project.store)["estimate"].count()) == 80 + 50


def test_changes_are_refused_by_name(project, run):
    before = files(project.store)
    for file, old, new, words in [
        ("study.toml", "seed = 3", "seed = 4", "seed was 3 and is now 4"),
        ("study.toml", "2 * k", "3 * k", r"formula for n was 2 \* k"),
        ("study.toml", "by = 1", "by = 2", "(?s)option by was 1 and is now 2.*--recompute shifted"),
        ("study.toml", "code.py:first", "code.py:shifted", "function was first"),
        ("code.py", "standard_normal", "random", "code of generate"),
        ("code.py", "y[0]", "y[1]", "(?s)code of first.*--recompute first"),
        ("code.py", "abs(estimate)", "-estimate", "(?s)code of absolute.*--recompute absolute"),
        ("helpers.py", "y.mean()", "y.sum()", "code of centre"),
        ("helpers.py", "= 1.0", "= 2.0", "value of SCALE"),
    ]:
        project.edit(file, old, new)
        with pytest.raises(mc.InputError, match=words):
            run()
        assert files(project.store) == before
        project.write("code.py", CODE)
        project.write("study.toml", STUDY)
        project.write("helpers.py", "SCALE = 1.0\ndef centre(y):\n    return SCALE * y.mean()\n")


def test_recompute_replaces_one_method_or_metric(project, run):
    project.edit("code.py", '{"estimate": y[0]}', '{"estimate": y[1], "other": 1}')
    with pytest.raises(mc.InputError, match="did you mean 'first'"):
        run(recompute="frist")
    assert run(recompute="first") == (0, 40)
    project.edit("code.py", "abs(estimate)", "-estimate")
    run(recompute="absolute")
    run("fresh.zarr")
    assert_same_bits(mc.open(project.store), mc.open("fresh.zarr"))


def test_the_study_and_its_store_can_move(project, run, tmp_path_factory):
    moved = shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "project")
    ds = mc.Study.from_toml(moved / "study.toml").run(moved / "storage/study.zarr", quiet=True)
    assert len(ds.attrs["provenance"]) == 1
    stored = ds["estimate"].sel({"method": "first", "k": 5, "replicate": 7})
    assert mc.replay(moved / "storage/study.zarr", "first", 7, k=5).values["estimate"] == stored


def test_damaged_and_missing_files_are_never_summarised_and_are_repaired(project, run, cli):
    whole = mc.open(project.store).load()
    chunk = project.store / "estimate" / "c.0.0.0"
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 1
    for harm in (content, content[:40], b"", None):
        chunk.unlink() if harm is None else chunk.write_bytes(harm)
        if harm is None:
            assert "INCOMPLETE" in cli("summary", project.store).stdout
        else:
            assert "damaged" in cli("summary", project.store, status=1).stderr
        assert "not finished" in cli("status", project.store).stdout
        assert run() == (40, 0)
        assert_same_bits(mc.open(project.store), whole)
    for name in ("requested/c.0.0", "k/c.0", "method/c.0", "estimate/zarr.json"):
        (project.store / name).unlink()
    with pytest.raises(mc.RunError, match="damaged or missing"):
        mc.open(project.store)
    assert run() == (0, 0)
    assert_same_bits(mc.open(project.store), whole)
    assert xr.open_zarr(project.store)["k"].values.tolist() == [2, 5]


def test_other_folders_and_newer_formats_are_left_alone(project, run):
    xr.Dataset({"a": 1}).to_zarr("other.zarr", consolidated=False)
    root = json.loads((project.store / "zarr.json").read_text())
    root["attributes"]["mcframe_format"] = 2
    (project.store / "zarr.json").write_text(json.dumps(root))
    for store, words in (
        (".", "something else"),
        ("code.py", "something else"),
        ("other.zarr", "something else"),
        (project.store, "newer"),
    ):
        (project.folder / "calls").write_text("")
        before = set(project.folder.rglob("*")), files(project.folder)
        with pytest.raises(mc.InputError, match=words):
            run(store)
        assert (set(project.folder.rglob("*")), files(project.folder)) == before


def test_the_same_bits_whatever_the_workers_labels_and_order(tmp_path):
    methods = {
        "oracle": {},
        "bh": {},
        "horseshoe": {},
        "chain": {"use": "horseshoe", "engine": "gibbs", "draws": 8, "warmup": 2},
    }
    metrics = ["mp", "regret", "fdp", "type1", "type2", "squared_error", "tau"]
    data = {"model": "two_groups", "m": [10, 300], "p": [0.02, 0.3], "psi": "sqrt(2 * log(m))"}
    one = mc.Study(seed=5, replicates=500, metrics=metrics, data=data, methods=methods).run(
        tmp_path / "1", workers=1
    )
    renamed = {f"{label}_": {"use": label} | entry for label, entry in reversed(methods.items())}
    data = dict(reversed((data | {"p": [0.3, 0.02]}).items()))
    for replicates in (230, 500):
        two = mc.Study(seed=5, replicates=replicates, metrics=metrics, data=data, methods=renamed).run(
            tmp_path / "2", workers=2
        )
    assert_same_bits(two.assign_coords(method=one["method"]).transpose(*one["mp"].dims), one)
    with warnings.catch_warnings(action="error"):
        plain = xr.open_zarr(tmp_path / "1")
    assert set(plain.data_vars) == {*metrics, "ess", "rhat"}
    assert plain["mp"].dims == ("method", "m", "p", "replicate") and plain["psi"].dims == ("m",)
    assert plain["squared_error"].sel({"method": "bh"}).isnull().all()
    assert plain.attrs["provenance"][0]["workers"][0]["numba"]
    assert "have not converged" in mc.table(mc.summarize(one))


def test_a_store_of_format_1_opens_and_extends(project):
    store = shutil.copytree(KEPT / "study.zarr", project.store)
    for name in ("study.toml", "own.py"):
        shutil.copy(KEPT / name, name)
    old = mc.open(store).load()
    assert mc.summarize(old)["n"].sel(metric="mp").values.ravel().tolist() == [30] * 6
    project.edit("study.toml", "replicates = 30", "replicates = 40")
    project.edit("study.toml", "p = [", "p = [0.4, ")
    study = mc.Study.from_toml("study.toml")
    grown, fresh = study.run(workers=1), study.run("fresh.zarr", workers=1)
    assert grown.attrs["provenance"][-1]["replicates"] == 3 * (3 * 40 - 2 * 30)
    for name in old.data_vars:
        assert np.array_equal(grown[name].sel(old.indexes), old[name], equal_nan=True)
    xr.testing.assert_allclose(grown, fresh, rtol=1e-6)  # the last bits vary with the CPU
