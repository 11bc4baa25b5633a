"""Studies on a real SLURM, on separate networks, and over SSH. Each rig lives in its own namespaces."""

import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest
import xarray as xr

import mcframe as mc
from tests.study.clusters.rigs import Machine, require, until
from tests.study.stores import assert_same_bits

pytestmark = pytest.mark.slow

MCFRAME = [sys.executable, "-m", "mcframe"]
RUN = [*MCFRAME, "run", "own/study.toml", "--store", "own/study.zarr"]
SLURM = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
SchedulerParameters=sched_interval=2
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 State=UNKNOWN
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


@pytest.fixture
def study(project):
    """A study of some 40 seconds with the user's own code. Calling the fixture checks its store."""
    (project.folder / "own").mkdir()
    project.write("own/helper.py", "def double(x):\n    return 2 * x\n")
    project.write(
        "own/method.py",
        """
        import os, time
        from helper import double
        def slow(y, rng):
            time.sleep(0 if "QUICK" in os.environ else 0.02)
            return {"value": double(y[0]) + rng.random()}
        """,
    )
    project.write(
        "own/study.toml",
        """
        seed = 1
        replicates = 1000
        metrics = ["mp"]
        data = { model = "two_groups", m = 50, p = [0.1, 0.3], psi = 4 }
        methods = { bh = {}, slow = { use = "method.py:slow" } }
        """,
    )
    project("run", "own/study.toml", "--store", "local.zarr", env=os.environ | {"QUICK": ""})
    return lambda: assert_same_bits(mc.open("own/study.zarr"), mc.open("local.zarr"))


def done():
    ds = xr.open_zarr("own/study.zarr") if Path("own/study.zarr").exists() else {}
    return int(ds["value"].count()) if "value" in ds else 0


@pytest.fixture
def slurm(project):
    require("munged", "slurmctld", "slurmd", "sbatch")
    with tempfile.TemporaryDirectory() as folder, Machine(project.folder, "slurm") as machine:
        Path(folder).chmod(0o755)
        Path(folder, "slurm.conf").write_text(
            SLURM.format(host=socket.gethostname().partition(".")[0], folder=folder)
        )
        Path(folder, "key").write_bytes(os.urandom(128))
        Path(folder, "key").chmod(0o600)
        machine.environment |= {"SLURM_CONF": f"{folder}/slurm.conf"}
        machine.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        machine.run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")
        places = {"key-file": "key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "seed"}
        machine.start(
            "munge", "munged", "-F", "--force", *(f"--{key}={folder}/{name}" for key, name in places.items())
        )
        until(Path(folder, "munge.sock").exists)
        machine.start("slurmctld", "slurmctld", "-D")
        machine.start("slurmd", "slurmd", "-D")
        until(lambda: "idle" in machine.run("sinfo", check=False).stdout)
        yield machine


def queue(machine, *options):
    return machine.run("squeue", "--noheader", "--format=%i", *options).stdout.split()


def test_slurm_replaces_a_cancelled_job_and_leaves_the_queue_empty(project, study, slurm):
    profile = 'kind = "slurm"\njobs = 2\n[scheduler]\nhost = "127.0.0.1"\n[job]\ncores = 1\nmemory = "2GB"\n'
    project.write("slurm.toml", profile + 'queue = "nowhere"')
    refused = slurm.run(*RUN, "--cluster", "slurm.toml", check=False)
    assert refused.returncode == 2 and "invalid partition" in refused.stderr.lower()
    project.write("slurm.toml", profile)
    driver = slurm.start("driver", *RUN, "--cluster", "slurm.toml")
    until(lambda: done() and len(queue(slurm, "--states=RUNNING")) == 2)
    first = queue(slurm)
    slurm.run("scancel", first[0])
    until(lambda: set(queue(slurm)) - set(first))
    assert driver.wait(240) == 0, slurm.log("driver")
    until(lambda: not queue(slurm), 30)
    study()


def test_the_driver_s_job_goes_back_into_the_queue_and_resumes(project, study, slurm):
    slurm.run(*MCFRAME, "init", "driver")
    job = slurm.run("sbatch", "--parsable", "driver.sh", *RUN[4:]).stdout.strip()
    until(done)
    slurm.run("scancel", "--batch", "--signal=USR1", job)  # as SLURM does before the walltime
    until(lambda: queue(slurm, "--states=PENDING"))
    assert done() < 2000
    until(lambda: not queue(slurm), 300)
    assert len(mc.open("own/study.zarr").attrs["provenance"]) == 2
    study()


def test_separate_networks_a_lost_worker_and_a_lost_scheduler(project, study):
    require("mount")
    from distributed import Security

    security = Security.temporary()
    project.write("cert.pem", security.tls_ca_file)
    project.write("key.pem", security.tls_client_key)
    tls = ["--tls-ca-file", "cert.pem", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    address, dask = "tls://10.0.0.1:8786", [sys.executable, "-m"]
    with (
        Machine(project.folder, "head") as head,
        Machine(project.folder, "1") as one,
        Machine(project.folder, "2") as two,
    ):
        head.environment["DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL"] = "5s"
        head.environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "5s"
        head.run("ip", "link", "add", "hub", "type", "bridge")
        head.run("ip", "addr", "add", "10.0.0.1/24", "dev", "hub")
        head.run("ip", "link", "set", "hub", "up")
        for node in one, two:
            head.run(
                "ip",
                "link",
                "add",
                f"to{node.name}",
                "type",
                "veth",
                "peer",
                "wire",
                "netns",
                str(node.holder.pid),
            )
            head.run("ip", "link", "set", f"to{node.name}", "master", "hub", "up")
            node.run("ip", "addr", "add", f"10.0.0.1{node.name}/24", "dev", "wire")
            node.run("ip", "link", "set", "wire", "up")
            node.run("mount", "-t", "tmpfs", "none", "own")
            assert node.run("ls", "own").stdout == ""

        def start(*nodes):
            options = ["--host", address, "--dashboard-address", "127.0.0.1:0"]
            scheduler = head.start("scheduler", *dask, "distributed.cli.dask_scheduler", *options, *tls)
            until(lambda: "10.0.0.1:8786" in head.run("ss", "-Hltn").stdout)
            for node in nodes:
                options = ["--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0"]
                node.start(
                    f"worker{node.name}", *dask, "distributed.cli.dask_worker", address, *options, *tls
                )
            return scheduler

        scheduler = start(one, two)
        for stranger in (address, address.replace("tls", "tcp")):
            assert head.run(*RUN, "--scheduler", stranger, check=False).returncode == 2
        assert not Path("own/study.zarr").exists()
        driver = head.start("driver", *RUN, "--scheduler", address, *tls)
        until(lambda: done() > 100)
        head.run("ip", "link", "set", "to2", "down")
        before = done()
        until(lambda: done() > before + 500)
        scheduler.kill()
        before = done()
        assert driver.wait(90) == 1
        assert "lost the connection" in head.log("driver") and "Traceback" not in head.log("driver")
        assert before <= done() < 2000
        start(one)
        head.run(*RUN, "--scheduler", address, *tls)
    study()


def test_ssh(project, study):
    require("sshd", "ssh-keygen")
    with Machine(project.folder, "ssh") as machine:
        for key in ("host", "user"):
            machine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        project.write("known", f"[127.0.0.1]:2222 {Path('host.pub').read_text()}")
        machine.run("sh", "-c", "mount -t tmpfs none /run && mkdir -m 755 /run/sshd")
        settings = [f"HostKey={project.folder}/host", f"AuthorizedKeysFile={project.folder}/user.pub"]
        settings += ["ListenAddress=127.0.0.1:2222", "StrictModes=no", "UsePAM=yes", "PidFile=none"]
        sshd = machine.start(
            "sshd", shutil.which("sshd"), "-De", "-f", os.devnull, *(f"-o{line}" for line in settings)
        )
        until(lambda: "listening" in machine.log("sshd"))
        project.write(
            "ssh.toml",
            """
            kind = "ssh"
            hosts = ["127.0.0.1"]
            job = { cores = 4 }
            connect = { port = 2222, client_keys = ["user"], known_hosts = "known" }
            scheduler = { host = "127.0.0.1" }
            """,
        )
        machine.run(*RUN, "--cluster", "ssh.toml")
        until(lambda: machine.processes() == [sshd], 30)
    study()
