"""Any history of edits, interruptions and resumes ends where a fresh run does."""

import itertools
import os
import shutil
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import mcframe as mc
from mcframe.study.store import files, ledger
from tests.study.stores import assert_same_bits


def generate(rng, k, kind):
    return {"x": k * rng.random() + len(kind), "theta": 1.0}


def noisy(x, rng, by):
    if (u := rng.random()) < 0.1:
        raise ValueError
    return {"estimate": x + u + by, "reject": u > 0.5}


def square(x):
    return x * x


def some(*items):
    return st.lists(st.sampled_from(items), min_size=1, unique=True)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.fresh = Path(tempfile.mkdtemp()), itertools.count()
        self.edits = {
            "k": [1],
            "kind": ["a"],
            "labels": ["one"],
            "metrics": [],
            "replicates": 12,
            "exclude": [],
            "mcse": None,
        }
        self.by, self.changed = {"one": 0, "two": 1, "three": 2}, set()

    @rule(
        edits=st.fixed_dictionaries(
            {},
            optional={
                "k": some(1, 2, 0.5, 7.0),
                "kind": some("a", "bb", "é"),
                "labels": some("one", "two", "three"),
                "metrics": st.lists(st.sampled_from(["mp", "type2", "squared_error", square]), unique=True),
                "replicates": st.integers(12, 300),
                "exclude": st.sampled_from([[], ["k == 2 and kind == 'bb'"]]),
                "mcse": st.sampled_from([None, 0.03, 0.1]),
            },
        ),
        change=st.sampled_from([None, None, "one", "two"]),
        interrupt_at=st.none() | st.integers(0, 25),
        how=st.sampled_from(["signal", "disk"]),
    )
    def edit_and_run(self, edits, change, interrupt_at, how):
        self.edits |= edits
        if self.edits["k"] == [2] and self.edits["kind"] == ["bb"]:
            self.edits["exclude"] = []
        if change:
            self.by[change] += 10
            self.changed.add(change)
        writes, write = itertools.count(), files.write

        def unlucky(path, content):
            if next(writes) == interrupt_at:
                if how == "disk":
                    raise OSError(28, "No space left on device")
                os.kill(os.getpid(), signal.SIGINT)
            write(path, content)

        with mock.patch.object(files, "write", unlucky), suppress(KeyboardInterrupt, mc.RunError):
            self.run("kept")

    def run(self, store):
        edits = self.edits
        study = mc.Study(
            seed=1,
            replicates=edits["replicates"],
            data={"model": generate, "k": edits["k"], "kind": edits["kind"]},
            methods={label: {"use": noisy, "by": self.by[label]} for label in edits["labels"]},
            metrics=edits["metrics"],
            exclude=edits["exclude"],
            precision=edits["mcse"] and {"metric": "estimate", "mcse": edits["mcse"]},
        )
        recompute = self.changed & {*edits["labels"]}
        with mock.patch.object(ledger, "_CHUNK_VALUES", 128):
            found = study.run(self.folder / store, workers=1, recompute=recompute, quiet=True)
        self.changed -= recompute
        return found

    def teardown(self):
        assert_same_bits(self.run("kept"), self.run("fresh"))
        shutil.rmtree(self.folder)


@pytest.mark.parametrize("examples", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_histories(examples):
    limits = settings(
        max_examples=examples, stateful_step_count=5, deadline=None, derandomize=True, database=None
    )
    run_state_machine_as_test(History, settings=limits)
