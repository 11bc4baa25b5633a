"""Profiles and job scripts, with a stand-in for the batch system that runs each script on this machine."""

import os
import re
import signal
import sys

import psutil
import pytest

from mcframe.errors import InputError
from mcframe.study.clusters import ClusterError, connect, profile
from tests.study.clusters.rigs import all_ended, drain, until

HEAD = 'kind = "pbs"\n[scheduler]\nhost = "127.0.0.1"\n[job]\ncores = 1\nmemory = "1GB"\n'
COMMANDS = {
    "qsub": 'stat -c %a "$1" > mode; cp "$1" script; cp "$1" script.$$\n'
    "setsid bash script.$$ >> logs/job.OU 2>&1 < /dev/null & echo $!.host",
    "qstat": 'grep -qs "^State:.[^Z]" /proc/$1/status && echo "$1.host R" && exit\n'
    'echo "Job has finished" >&2; exit 35',
    "qdel": 'kill -- -"$1"',
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in uses Linux tools")


@pytest.fixture
def batch(tmp_path, monkeypatch):
    (tmp_path / "logs").mkdir()
    for name, body in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("DASK_CONFIG", str(tmp_path / "dask"))
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "profile.toml").write_text(text)
        return tmp_path / "profile.toml"

    return write


def worker_pid(task):
    return psutil.Process().parent().ppid()


def test_a_job_is_secured_replaced_and_cancelled(batch, tmp_path):
    odd = tmp_path / "it's $(touch hacked); a python"
    odd.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    odd.chmod(0o755)
    extra = f'python = "{odd}"\nlocal-directory = "$PWD/`touch hacked` x"\njob_script_prologue = ["set -x"]'
    handler = signal.getsignal(signal.SIGINT)
    with connect(worker_pid, cluster=batch(HEAD + extra)) as pool:
        first = psutil.Process(drain(pool, [1])[0].value)
        listening = [c.laddr for c in first.net_connections() if c.status == "LISTEN"]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        assert any(word.startswith("tls://") for word in first.cmdline())
        key = re.search(r"INHERIT_CONFIG=(\S+)", (tmp_path / "script").read_text())[1]
        assert key[-200:-20] not in " ".join(first.cmdline()) + (tmp_path / "logs/job.OU").read_text()
        first.kill()
        second = psutil.Process(drain(pool, [2])[0].value)
        assert second.pid != first.pid
    until(lambda: all_ended([second]))
    assert (tmp_path / "mode").read_text() == "600\n"
    assert (tmp_path / "`touch hacked` x").is_dir()
    assert not (tmp_path / "hacked").exists()
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.slow
def test_the_fleet_shrinks_as_work_runs_out(batch):
    with connect(abs, cluster=batch("jobs = 3\n" + HEAD)) as pool:
        until(lambda: pool.slots == 3)
        pool.expect(1.0)
        until(lambda: pool.slots == 1)
        assert drain(pool, [-1])[0].value == 1


@pytest.mark.slow
def test_jobs_that_keep_ending_stop_the_run_with_their_log(batch, tmp_path):
    (tmp_path / "qsub").write_text('#!/bin/bash\nbash "$1" > logs/$$.OU 2>&1; echo $$')
    text = HEAD + 'log_directory = "logs"\npython = "/no/such/python"'
    with (
        connect(abs, cluster=batch(text)) as pool,
        pytest.raises(ClusterError, match="/no/such/python: No such"),
    ):
        drain(pool, [1])


def test_a_rejection_shows_the_batch_system_s_message(batch, tmp_path):
    (tmp_path / "qsub").write_text("#!/bin/sh\necho 'qsub: Unknown queue' >&2; exit 1")
    with (
        pytest.raises(InputError, match="rejected the job:\nqsub: Unknown queue"),
        connect(abs, cluster=batch(HEAD)),
    ):
        pass


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind = ", "Invalid value"),
        ('kind = "slrum"', "'slrum'.*kind"),
        ("jbos = 2\n" + HEAD, "did you mean 'jobs'"),
        ("jobs = 0\n" + HEAD, ">= 1.*jobs"),
        ('hosts = ["a"]\n' + HEAD, "hosts does not go"),
        ('kind = "ssh"', "hosts is empty"),
        ('kind = "pbs"', "needs cores"),
        (HEAD.replace('"1GB"', "16"), "size with a unit"),
        (HEAD + "walltime = 01:00:00", "in quotes"),
        (HEAD + 'qeueu = "a"', "did you mean 'queue'"),
        (HEAD + "security = false", "always uses TLS"),
        (HEAD + 'queue = "a\\ntouch hacked"', "one line"),
        (HEAD + 'job_name = "my job"', "cannot hold spaces"),
        (HEAD + 'job_script_prologue = "module load python"', "list of strings"),
        (HEAD.replace("[job]", 'dashboard_address = ":8787"\n[job]'), "must be on loopback"),
        (HEAD.replace("[job]", "prot = 1\n[job]"), "prot"),
        (HEAD.replace("pbs", "lsf"), "bsub was not found"),
    ],
)
def test_a_bad_profile_is_refused(batch, tmp_path, text, message):
    with pytest.raises(InputError, match=message), connect(abs, cluster=batch(text)):
        pass
    assert not (tmp_path / "script").exists()


@pytest.mark.parametrize("name", ["slurm", "pbs", "ssh"])
def test_every_option_that_a_bundled_profile_suggests_is_valid(batch, name):
    from distributed import Security

    text = re.sub(r"^# (\w+ = )", r"\1", profile.bundled()[name].read_text(), flags=re.MULTILINE)
    read = profile.read(batch("\ufeff" + text.replace("hosts = []", 'hosts = ["a"]').replace("\n", "\r\n")))
    profile.import_extras(read)
    from mcframe.study.clusters import jobs, scripts

    kind = jobs.job_class(read)
    address = "tls://127.0.0.1:1"
    script = kind(address, name="w", **scripts.job_options(kind, read.job, address, Security.temporary()))
    assert "/path/to/python -m distributed.cli.dask_worker tls://127.0.0.1:1 --name w --nthreads 8" in (
        script.job_script()
    )


def test_unknown_profiles():
    with pytest.raises(InputError, match="did you mean 'slurm'"):
        profile.read("slurn")
    with pytest.raises(InputError, match="no profile file"):
        profile.read("missing.toml")
