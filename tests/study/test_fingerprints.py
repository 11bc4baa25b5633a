"""What counts as a change to the user's code."""

import pytest

import mcframe as mc
from mcframe.study import fingerprints

CODE = """
import dataclasses, functools, threading
import numba, numpy as np, pandas as pd, scipy.stats

def times(k): return lambda x: k * x
STEPS = {"a": lambda x: x + 1, "b": lambda x: x - 1}
twice, thrice = times(2), times(3)
TABLE, FRAME, LOCK = np.array([1.0, 5.5]), pd.DataFrame({"c": [7.5]}), threading.Lock()
LAW = scipy.stats.t(17)

@dataclasses.dataclass
class Settings:
    level: float = 0.95
    def half(self): return self.level / 2

@functools.cache
def cached(): return 11

@numba.njit
def jitted(): return 12

def unused(): return 13

def method(y, power=4):
    import sibling
    with LOCK:
        return STEPS, twice, thrice, TABLE, FRAME, LAW, Settings(), cached(), jitted(), sibling.VALUE
"""


def fingerprint(project, code, sibling="VALUE = 1"):
    project.write("own.py", code)
    project.write("sibling.py", sibling)
    data = {"model": "spikes", "m": 1, "p": 0, "a": 0}
    return fingerprints.of_method(
        mc.Study(seed=1, replicates=1, data=data, methods=["own.py:method"]).spec.methods[0]
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('x + 1, "b": lambda x: x - 1', 'x - 1, "b": lambda x: x + 1'),
        ("times(2), times(3)", "times(3), times(2)"),
        *((number, f"{number}1") for number in ["5.5", "7.5", "0.95", "/ 2", "11", "12", "power=4", "t(17"]),
    ],
)
def test_a_change_is_seen(project, old, new):
    assert fingerprints.changes(fingerprint(project, CODE), fingerprint(project, CODE.replace(old, new)))


def test_only_what_is_reached_counts(project):
    before = fingerprint(project, CODE)
    assert (
        fingerprint(project, "# A title\n" + CODE.replace("13", "14").replace("power=4", "power: int = 4"))
        == before
    )
    assert fingerprint(project, CODE, "VALUE = 1  # the same") == before
    assert "module sibling" in fingerprints.changes(before, fingerprint(project, CODE, "VALUE = 2"))
