"""The user's code reaches a process that cannot see the user's files."""

import importlib
import pickle
import shutil
import subprocess
import sys
import threading

import pytest

from mcframe.errors import InputError
from mcframe.study.clusters.packing import pack

CASES = {
    "a sibling module": {"own": "import helper\ndef job(x): return helper.double(x)"},
    "an import inside the function": {"own": "def job(x):\n    import helper\n    return helper.double(x)"},
    "a value set after import": {
        "own": "import helper\nhelper.FACTOR = 1\ndef job(x): return 2 * helper.double(x)"
    },
    "data read at import": {
        "own": "import pathlib\nN = len(pathlib.Path(__file__).with_name('two.py').read_text())\n"
        "def job(x): return N * x",
        "two": "##",
    },
    "jitted functions in two files": {
        "own": "import numba, fast\n@numba.njit\ndef job(x): return fast.double(x)",
        "fast": "import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x",
    },
    "a cached ufunc, imported late": {
        "own": "def job(x):\n    import fast\n    return fast.double(x)",
        "fast": "import numba\n@numba.vectorize(['i8(i8)'], cache=True)\ndef double(x): return 2 * x",
    },
    "a recursive cached function": {
        "own": "import functools\n@functools.cache\ndef job(x): return x and 2 + job(x - 1)"
    },
    "a global that cannot be pickled": {
        "own": "import threading, helper\nLOCK = threading.Lock()\n"
        "def job(x):\n    with LOCK: return helper.double(x)"
    },
    "a package with relative imports": {
        "own": "def job(x):\n    from lab import outer\n    return outer.double(x)",
        "lab/__init__": "",
        "lab/outer": "from .inner import double",
        "lab/inner": "from helper import double",
    },
    "a namespace package": {
        "own": "def job(x):\n    import loose.deep.leaf\n    return loose.deep.leaf.double(x)",
        "loose/deep/leaf": "from helper import double",
    },
}


@pytest.mark.parametrize("files", CASES.values(), ids=CASES)
def test_own_code_runs_without_its_files(files, tmp_path, monkeypatch):
    folder = tmp_path / "study"
    files = {"helper": "FACTOR = 2\ndef double(x): return FACTOR * x", "unrelated": "", **files}
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    try:
        parcel = pack(importlib.import_module("own").job)
    finally:
        for name in files:
            sys.modules.pop(name, None)
    shutil.rmtree(folder)
    (tmp_path / "helper.py").write_text("raise SystemExit('a stale copy on the worker was used')")
    worker = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer).open()(21))"]
    done = subprocess.run(worker, input=pickle.dumps(parcel), cwd=tmp_path, capture_output=True)
    assert done.stdout == b"42\n", done.stderr.decode()
    assert "unrelated" not in parcel.sources


def test_what_cannot_travel_is_named():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent.*_thread\.lock"):
        pack(lambda task: lock)
