"""Where tasks run: this machine, a batch system, SSH hosts or a running Dask scheduler.

Dask moves tasks and results, but a study's code never runs in a Dask worker's own process. Each worker
thread hands its task to a *runner*, a single-threaded child process, so that a crash or a hang costs one
runner and can be blamed on the task. From the driver down: `pool`, `gate`, `host`, `template`, `runner`.

Runners import this package, so it loads `distributed` only inside `connect`.
"""

from mcframe.study.clusters.connection import TLS, check, connect
from mcframe.study.clusters.outcome import ClusterError, Death, Outcome

__all__ = ["TLS", "ClusterError", "Death", "Outcome", "check", "connect"]
