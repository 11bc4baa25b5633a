"""The pool on a real Dask cluster, with real crashes and signals."""

import ctypes
import itertools
import os
import resource
import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import mcframe
from mcframe.errors import InputError
from mcframe.study.clusters import TLS, ClusterError, connect, machine, watch
from tests.study.clusters.rigs import all_ended, drain, until


def call(task):
    function, *arguments = task
    return TASKS[function](*arguments)


def crash(how):
    watch.position[2] = 41
    if how == "segfault":
        ctypes.string_at(0)
    if how == "hang":
        watch.limit(0.05)
        sum(range(10**18))  # one call into C, which holds the GIL
    if how == "exit":
        os._exit(3)
    os.kill(os.getpid(), signal.SIGKILL)


def killed_once(marker, victim):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid() if victim == "runner" else os.getppid(), signal.SIGKILL)
        time.sleep(60)
    return "done"


def meet(folder, count):
    (folder / str(os.getpid())).touch()
    until(lambda: len(list(folder.iterdir())) >= count)
    return os.getpid()


def interval():
    start = time.monotonic()
    time.sleep(0.1)
    return start, time.monotonic()


def threads():
    import numba
    import threadpoolctl

    return {
        numba.config.NUMBA_NUM_THREADS,
        *(pool["num_threads"] for pool in threadpoolctl.threadpool_info()),
    }


def page_faults():
    np.ones(1 << 21)
    np.ones(1 << 21)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        np.ones(1 << 21)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


TASKS = {
    f.__name__: f for f in (crash, killed_once, meet, interval, threads, page_faults, abs, int, watch.say)
}


@pytest.fixture(scope="module")
def said():
    return []


@pytest.fixture(scope="module")
def pool(said):
    with connect(call, workers=2, say=said.append) as pool:
        yield pool


@pytest.fixture
def client():
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "threads_per_worker": 2}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_each_task_gives_one_outcome(pool):
    outcomes = drain(pool, [("abs", -n) for n in range(50)])
    assert sorted((outcome.task[1], outcome.value) for outcome in outcomes) == [
        (n, -n) for n in range(-49, 1)
    ]
    assert (pool.slots, pool.pending, pool.memory) == (2, 0, machine.usable_memory())
    assert pool.environments == [machine.environment()]
    assert pool.environments[0]["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("how", "reason"),
    [("segfault", "SIGSEGV"), ("hang", "time limit"), ("exit", "status 3"), ("kill", "memory")],
)
def test_a_task_that_ends_its_process_is_blamed(pool, how, reason):
    outcomes = {outcome.task[0]: outcome for outcome in drain(pool, [("crash", how), ("abs", -1)])}
    death = outcomes["crash"].death
    assert reason in death.reason
    assert death.timed_out == (how == "hang")
    assert death.position[:4] == (-1, -1, 41, -1)
    assert (__file__ in death.traceback) == (how in ("segfault", "hang"))
    assert outcomes["abs"].value == 1


@pytest.mark.parametrize("victim", ["runner", "template"])
def test_a_kill_from_outside_is_not_blamed_on_the_task(pool, tmp_path, victim):
    (outcome,) = drain(pool, [("killed_once", tmp_path / "marker", victim)])
    assert (outcome.value, outcome.death) == ("done", None)


def test_slots_are_separate_processes(pool, tmp_path):
    assert len({outcome.value for outcome in drain(pool, [("meet", tmp_path, 2)] * 2)} - {os.getpid()}) == 2


def test_large_tasks_take_turns(pool):
    times = sorted(outcome.value for outcome in drain(pool, [("interval",)] * 4, memory=0.6 * pool.memory))
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(times))


def test_libraries_use_one_thread(pool):
    assert drain(pool, [("threads",)])[0].value == {1}


@pytest.mark.skipif(sys.platform != "linux", reason="the thresholds are glibc's")
def test_temporaries_are_reused(pool):
    assert drain(pool, [("page_faults",)])[0].value < 50


def test_a_message_is_shown_once(pool, said):
    drain(pool, [("say", "compiling")] * 4)
    until(lambda: pool.wait(0.01) or "compiling" in said)
    assert said.count("compiling") == 1


def test_an_error_in_the_job_comes_with_its_traceback():
    with connect(call, workers=1) as pool, pytest.raises(ClusterError, match=r"(?s)in call.*invalid literal"):
        drain(pool, [("int", "x")])


DRIVER = """
import os, sys, time
from mcframe.study.clusters import connect, watch

def job(task):
    watch.say(f"busy {task}")
    sum(range(10**18))

with connect(job, workers=2, say=lambda text: print(text, flush=True)) as pool:
    for task in range(4):
        pool.submit(task)
    while True:
        pool.wait(0.1)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_script_with_no_main_guard_listens_on_loopback_and_leaves_nothing(tmp_path, stop):
    (tmp_path / "driver.py").write_text(textwrap.dedent(DRIVER))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, tmp_path / "driver.py"], start_new_session=True, **pipes) as driver:
        try:
            assert [driver.stdout.readline()[:4] for _ in range(2)] == ["busy", "busy"]
            children = driver.children(recursive=True)
            assert len(children) == 3
            assert {c.laddr.ip for p in (driver, *children) for c in p.net_connections()} == {"127.0.0.1"}
        finally:
            os.killpg(driver.pid, stop)
        assert driver.stderr.read().count("Traceback") == (stop == signal.SIGINT)
    until(lambda: all_ended(children))


def test_a_client_is_left_as_it_was_and_late_workers_get_the_job(client, tmp_path):
    plugins = set(client.cluster.scheduler.worker_plugins)
    with connect(call, client=client) as pool:
        client.cluster.scale(0)
        until(lambda: pool.slots == 0)
        pool.submit(("abs", -5))
        client.cluster.scale(1)
        assert drain(pool, [])[0].value == 5
    assert set(client.cluster.scheduler.worker_plugins) == plugins
    assert client.submit(abs, -1).result() == 1


def test_a_study_on_a_client_gives_the_same_numbers(client, tmp_path):
    data = {"model": "two_groups", "m": 50, "p": [0.05, 0.3], "psi": 3}
    study = mcframe.Study(seed=2, replicates=40, metrics=["mp"], data=data, methods={"bh": {}})
    theirs = study.run(tmp_path / "client.zarr", client=client, quiet=True)
    assert theirs.mp.notnull().all()
    assert theirs.mp.equals(study.run(tmp_path / "own.zarr", workers=1, quiet=True).mp)
    assert client.submit(abs, -1).result() == 1


def test_a_run_without_workers_says_what_it_waits_for(client):
    client.cluster.scale(0)
    said = []
    with connect(call, scheduler=client.scheduler.address, say=said.append) as pool:
        until(lambda: pool.wait(0.05) or said)
    assert said == [f"Waiting for a worker to join the scheduler at {client.scheduler.address}"]


def test_a_worker_with_another_mcframe_is_refused_by_name(client, tmp_path):
    (tmp_path / "mcframe").mkdir()
    (tmp_path / "mcframe" / "__init__.py").write_text("__version__ = '0.0.1'")
    client.cluster.scale(0)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address, "--no-nanny"]
    options = ["--name=stale", "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    refusal = rf"worker stale .* has mcframe 0\.0\.1.*, and this run has mcframe {mcframe.__version__}"
    with subprocess.Popen([*command, *options], cwd=tmp_path, stderr=subprocess.DEVNULL) as worker:
        try:
            with connect(call, client=client) as pool, pytest.raises(InputError, match=refusal):
                drain(pool, [("killed_once", tmp_path / "ran", "runner")])  # it joins late
            with pytest.raises(InputError, match=refusal), connect(call, client=client):
                pass
        finally:
            worker.kill()
    assert not (tmp_path / "ran").exists()


def test_the_loss_of_the_scheduler_is_an_error(client):
    with connect(call, scheduler=client.scheduler.address) as pool:
        cluster = client.cluster
        client.close()
        cluster.close()
        with pytest.raises(ClusterError, match="lost the connection"):
            drain(pool, [("abs", 1)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "at least 1"),
        ({"workers": 1.5}, "whole number"),
        ({"workers": 10**6}, "limit"),
        ({"cluster": "slurm", "scheduler": "127.0.0.1:1"}, "only one of cluster and scheduler"),
        ({"workers": 2, "scheduler": "127.0.0.1:1"}, "its own workers"),
        ({"tls": TLS("a", "b")}, "scheduler's address"),
        ({"scheduler": "tls://127.0.0.1:1"}, "needs credentials"),
        ({"scheduler": "127.0.0.1:1", "tls": TLS("missing.pem", "b")}, "no TLS file missing.pem"),
        ({"scheduler": "127.0.0.1:1", "tls": TLS(None, "b")}, "both"),
        ({"scheduler": "nonsense://127.0.0.1:1"}, "cannot connect"),
        ({"client": "127.0.0.1:1"}, "distributed.Client"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message), connect(abs, **options):
        pass
