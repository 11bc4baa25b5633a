import os
import subprocess
import sys
import textwrap
import time

import pytest


class Project:
    """A user's folder, and the command as they would run it there."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "storage" / "study.zarr"
        self.started = []

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def start(self, *arguments, program=("-m", "mcframe"), **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-P", *program, *map(str, arguments)]
        self.started.append(subprocess.Popen(command, cwd=self.folder, text=True, **pipes | options))
        return self.started[-1]

    def __call__(self, *arguments, status=0, typed="", **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(typed, timeout=600)
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def wait_for(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited too long"
            time.sleep(0.05)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield (made := Project(tmp_path))
    for process in made.started:
        process.kill()
        process.communicate()


@pytest.fixture
def cli(project):
    """The command in this process, which saves starting Python."""
    from click.testing import CliRunner

    from mcframe.cli import main

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


os.environ.setdefault("MPLBACKEND", "Agg")
