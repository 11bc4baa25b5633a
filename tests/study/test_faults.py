"""Kills, signals, a second driver, and disks that cannot be written."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import xarray as xr

import mcframe as mc
from tests.study.clusters.rigs import Machine, all_ended, require
from tests.study.stores import assert_same_bits

MODEL = """
import os, time
def generate(rng, k):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return {"x": k * rng.random()}
def a(x, rng, by=0): return {"value": x + by + rng.random(), "other": -x}
def b(x): return {"value": 2 * x}
"""
SMALL = """
seed = 1
replicates = 150
data = { model = "model.py:generate", k = [1, 2], twice = "2 * k" }
[methods]
a = { use = "model.py:a", by = "twice" }
"""
GROWN = SMALL.replace("150", "200").replace("[1, 2]", "[0.5, 2, 1]") + 'b = { use = "model.py:b" }\n'
CHANGED = GROWN.replace('by = "twice"', 'by = "-twice"')
STAGES = {"create": (None, SMALL, []), "grow": (SMALL, GROWN, []), "recompute": (GROWN, CHANGED, ["a"])}

# Runs the study with small chunks and frequent flushes, and is killed at a write or after a time.
VICTIM = """
import itertools, os, signal, sys, threading
import mcframe as mc
from mcframe.study import run
from mcframe.study.store import files

how, when, *recompute = sys.argv[1:]
writes, run._FLUSH_SECONDS = itertools.count(), 0.02 if how == "time" else 100

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def guarded(change):
    def wrapper(path, *content):
        count = next(writes)
        if how == "time" and count == 0:
            threading.Timer(float(when), die).start()
        if how != "time" and count == int(when):
            if how == "during" and content and path.parent.is_dir():
                path.with_name(path.name + files.PARTIAL).write_bytes(bytes(content[0])[:20])
            die()
        change(path, *content)
    return wrapper

files.write, files.remove = guarded(files.write), guarded(files.remove)
mc.Study.from_toml("study.toml").run(workers=2, recompute=recompute, quiet=True)
"""


class Crashes:
    def __init__(self, project, stage):
        self.project, (before, after, self.recompute) = project, STAGES[stage]
        project.write("model.py", MODEL)
        project.write("victim.py", VICTIM)
        self.old = None
        if before:
            project.write("study.toml", before)
            self.old = self.run("before.zarr")
        project.write("study.toml", after)
        self.new = self.run("after.zarr")

    def run(self, store, **options):
        return mc.Study.from_toml("study.toml").run(store, workers=1, quiet=True, **options).load()

    def kill(self, how, when):
        """Return whether the run was still going."""
        store = self.project.store
        shutil.rmtree(store, ignore_errors=True)
        if self.old:
            shutil.copytree("before.zarr", store)
        environment = os.environ | {"PAUSE": "0.002" if how == "time" else "0"}
        victim = self.project.start(how, when, *self.recompute, program=["victim.py"], env=environment)
        _, errors = victim.communicate()
        assert victim.returncode in (0, -signal.SIGKILL), errors
        if store.exists():
            self.check_readable(xr.open_zarr(store).load())
        try:
            resumed = self.run(store)
        except mc.InputError:  # the recompute had not begun
            resumed = self.run(store, recompute=self.recompute)
        assert_same_bits(resumed, self.new)
        assert not list(store.rglob("*.partial"))
        return victim.returncode != 0

    def check_readable(self, seen):
        is_new = not self.old or seen.attrs["study"]["methods"] == self.new.attrs["study"]["methods"]
        truth = (self.new if is_new else self.old).sel(seen.indexes)
        assert np.array_equal(seen["twice"], 2 * seen["k"])
        for name, values in seen.data_vars.items():
            assert (values.isnull() | (values == truth[name])).all()
        if self.old:
            kept = self.old.sel(
                {"method": [label for label in self.old["method"].values if label not in self.recompute]}
            )
            assert np.array_equal(seen["value"].sel(kept.indexes), kept["value"])


@pytest.mark.parametrize("stage", STAGES)
def test_a_few_kills(project, stage):
    crashes = Crashes(project, stage)
    assert crashes.kill("during", 4) and crashes.kill("before", 7) and crashes.kill("time", 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("stage", STAGES)
def test_seventy_kills_before_each_write_and_at_random(project, stage):
    crashes, moments, kills = Crashes(project, stage), random.Random(stage), 0
    while crashes.kill("during" if kills % 2 else "before", kills):
        kills += 1
    assert kills >= 8
    while kills < 70:
        kills += crashes.kill("time", moments.uniform(0, 1.1))


@pytest.fixture
def running(project):
    """A run that would take minutes, with some results stored."""
    project.write("model.py", MODEL)
    project.write("study.toml", SMALL.replace("150", "3000"))
    process = project.start(
        "run", "study.toml", "--workers", 2, env=os.environ | {"PAUSE": "0.05"}, start_new_session=True
    )
    project.wait_for(lambda: project.store.exists() and done(project) > 10)
    return process


def done(project):
    ds = xr.open_zarr(project.store)
    return int(ds["value"].count()) if "value" in ds else 0


def assert_resumes(project):
    study = mc.Study.from_toml("study.toml")
    assert_same_bits(study.run(workers=1), study.run("fresh.zarr", workers=1))


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_signals(project, running, number, status):
    children, stored = psutil.Process(running.pid).children(recursive=True), done(project)
    (os.killpg if number == signal.SIGINT else os.kill)(running.pid, number)  # a terminal signals the group
    _, errors = running.communicate(timeout=30)
    assert running.returncode == status and "Traceback" not in errors
    assert number == signal.SIGKILL or "mcframe run study.toml --workers 2" in errors
    project.wait_for(lambda: all_ended(children), 10)
    assert len(children) >= 2 and stored <= done(project) < 6000
    assert_resumes(project)


def test_during_a_run(project, running, cli):
    assert f"in use by process {running.pid}" in cli("run", "study.toml", status=2).stderr
    assert f"being run by process {running.pid}" in cli("status", project.store).stdout
    summary = mc.summarize(mc.open(project.store), "value")
    assert 10 < summary["n"].sum() <= done(project) and summary["failed"].sum() == 0
    stored = done(project)
    for child in psutil.Process(running.pid).children(recursive=True):
        if not child.children():
            child.kill()
    project.wait_for(lambda: done(project) > stored + 150)
    running.terminate()
    running.wait()
    assert_resumes(project)


@pytest.mark.slow
def test_a_full_disk_and_a_read_only_one(project):
    require("mount")
    project.write("model.py", MODEL)
    project.write("study.toml", SMALL.replace("150", "3000"))
    command = [sys.executable, "-m", "mcframe", "run", "study.toml", "--store", "disk/study.zarr"]
    with Machine(project.folder, "small") as machine:
        (project.folder / "disk").mkdir()
        machine.run("mount", "-t", "tmpfs", "-o", "size=1m", "none", "disk")
        disk = f"/proc/{machine.holder.pid}/root{project.folder}/disk"
        process = machine.start("full", "env", "PAUSE=0.005", *command)
        project.wait_for(lambda: os.path.exists(f"{disk}/study.zarr/value/c.0.0.0"))  # noqa: PTH110
        machine.run("dd", "if=/dev/zero", "of=disk/filler", "bs=4k", "count=512", check=False)
        assert process.wait(120) == 1
        assert "No space left" in machine.log("full") and "Traceback" not in machine.log("full")
        machine.run("rm", "disk/filler")
        machine.run("mount", "-o", "remount,ro", "disk")
        refused = machine.run(*command, check=False)
        assert refused.returncode == 2 and "Read-only file system" in refused.stderr
        machine.run(sys.executable, "-m", "mcframe", "summary", "disk/study.zarr")
        machine.run("mount", "-o", "remount,rw", "disk")
        machine.run(*command)
        machine.run("cp", "-r", "disk/study.zarr", "copy.zarr")
    assert_same_bits(mc.open("copy.zarr"), mc.Study.from_toml("study.toml").run())


def test_a_study_too_large_for_the_disk_is_refused(project):
    data = {"model": "two_groups", "m": list(range(1, 2001)), "p": 0.1, "psi": 3}
    with pytest.raises(mc.InputError, match=r"need up to 6\.4 TB of disk"):
        mc.Study(seed=1, replicates=1e8, metrics=["mp", "fdp"], data=data, methods=["bh", "oracle"]).run()
    assert not list(project.folder.iterdir())


def test_the_cache_of_compiled_code_is_never_stale_and_survives_damage(project):
    package = shutil.copytree(
        mc.__path__[0], project.folder / "copy" / "mcframe", ignore=shutil.ignore_patterns("*.pyc")
    )
    (package / "inner.py").write_text("from mcframe.jit import jit\n@jit\ndef inner(): return 1\n")
    (package / "outer.py").write_text(
        "from mcframe.jit import jit\nfrom mcframe.inner import inner\n@jit\ndef outer(): return inner()\n"
    )
    script = "from mcframe import jit, outer; jit.on_compile.append(lambda: print('compiled'))"
    script += "; print(outer.outer())"
    cache = project.folder / "cache"

    def start(folder=cache):
        environment = os.environ | {"MCFRAME_CACHE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(
            [sys.executable, "-c", script], cwd=package.parent, env=environment, stdout=-1, text=True
        )

    def output(process):
        words = process.communicate()[0].split()
        return "compiled" in words, words[-1]

    assert [output(process)[1] for process in [start(), start()]] == ["1", "1"]
    assert output(start()) == (False, "1")
    time.sleep(0.01)
    (package / "inner.py").write_text((package / "inner.py").read_text().replace("1", "2"))
    assert output(start()) == (True, "2")
    for path in cache.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:100])
    assert output(start()) == (True, "2")
    assert output(start()) == (False, "2")
    assert output(start(package / "inner.py" / "unwritable")) == (True, "2")
