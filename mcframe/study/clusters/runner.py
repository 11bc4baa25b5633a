"""A runner: the process that calls the job, one task at a time."""

import faulthandler
import pickle
import resource
import signal
import traceback
from multiprocessing.connection import Connection

from mcframe.study.clusters import watch
from mcframe.study.clusters.parcel import Parcel


def serve(parcel: Parcel, tasks: Connection, position: memoryview, stack: int) -> None:
    """Answer each pickled task with ("value", pickle) or ("error", traceback), until `tasks` is closed.

    The first answer, ("ready", None), comes unasked, and ("say", text) may come at any time. Python's stack
    is written to the descriptor `stack` if the process crashes or outruns its time limit.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a study may crash thousands of times
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    faulthandler.enable(stack, all_threads=False)
    faulthandler.register(signal.SIGALRM, stack, all_threads=False, chain=True)
    watch.attach(position, lambda text: tasks.send(("say", text)))
    try:
        job = parcel.open()
        tasks.send(("ready", None))
        while True:
            task = tasks.recv_bytes()
            position[:] = b"\xff" * len(position)
            value = job(pickle.loads(task))
            watch.limit(0)
            tasks.send(("value", pickle.dumps(value, pickle.HIGHEST_PROTOCOL)))
    except BaseException:
        watch.limit(0)
        tasks.send(("error", traceback.format_exc()))
