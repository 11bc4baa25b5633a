"""The files of a store: writes that survive a power cut, and the writer's lock."""

import asyncio
import json
import os
import shutil
import socket
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
import psutil
from zarr.storage import LocalStore

from mcframe.errors import InputError

ROOT = "zarr.json"
LOCK, HOLDER = ".lock", ".holder"
PARTIAL = ".partial"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def write(path: Path, content: Any) -> None:
    """Replace a file in one step, and return once it is on the disk."""
    if not path.parent.is_dir():
        path.parent.mkdir(exist_ok=True)
        sync(path.parent.parent)
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
    sync(path.parent)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def update(root: Path, contents: Mapping[str, bytes]) -> None:
    """Write those files that differ, and the group's metadata last: that is the commit."""
    for key in sorted(contents, key=lambda key: key == ROOT):
        path = root / key
        if not path.is_file() or path.read_bytes() != contents[key]:
            write(path, contents[key])


class SyncedStore(LocalStore):
    """Zarr's local store never syncs."""

    def set_sync(self, key: str, value: Any) -> None:
        write(self.root / key, value.as_buffer_like())

    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self.set_sync, key, value)


def is_taken(store: Path) -> bool:
    """Say whether anything but an empty folder is there."""
    return store.exists() and (not store.is_dir() or any(store.iterdir()))


class Claim:
    """The right to write a store. A new one is built in `folder`, which is hidden until `publish`."""

    def __init__(self, store: Path) -> None:
        self.store = store.resolve()
        self._hidden = self.store.with_name(f".{self.store.name}{PARTIAL}")
        self.is_new = not is_taken(self.store)
        self.folder = self._hidden if self.is_new else self.store
        self._made = [folder for folder in self.store.parents if not folder.exists()]
        self._lock = filelock.FileLock(self.folder / LOCK, blocking=False, fallback_to_soft=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            if self.is_new and is_taken(self.store):  # another run has just published it
                self.discard()
                raise filelock.Timeout(str(store))
            if self.is_new:
                for path in self.folder.iterdir():
                    if path.name != LOCK:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
            me = {"host": socket.gethostname(), "pid": os.getpid(), "since": now()}
            (self.folder / HOLDER).write_text(json.dumps(me))
        except filelock.Timeout:
            who = holder(self.folder) or holder(self.store) or "another run"
            raise InputError(f"{store} is in use by {who}; wait for it to end, or stop it") from None
        except OSError as error:
            self._lock.release()
            raise InputError(f"cannot write to {store}: {error.strerror}") from None

    def publish(self) -> None:
        self.folder.rename(self.store)
        self.folder = self.store
        sync(self.store.parent)

    def discard(self) -> None:
        """Remove a store that holds no results, and the folders that were made for it."""
        if self.folder == self.store:
            shutil.rmtree(self._hidden, ignore_errors=True)
            self.folder = self.store.rename(self._hidden)
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()
        for folder in self._made:
            with suppress(OSError):
                folder.rmdir()

    def release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                (self.folder / HOLDER).unlink()
            self._lock.release()


def holder(store: Path) -> str | None:
    """Name the run that is writing a store. One on another host is taken at its word."""
    try:
        run = json.loads((store / HOLDER).read_text())
        if (
            run["host"] == socket.gethostname()
            and psutil.Process(run["pid"]).status() == psutil.STATUS_ZOMBIE
        ):
            return None
        return f"process {run['pid']} on {run['host']}, since {run['since']}"
    except (OSError, ValueError, KeyError, psutil.Error):
        return None
