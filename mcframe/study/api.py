"""Studies in Python."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcframe.study import grid, parsing

if TYPE_CHECKING:
    import xarray as xr

    from mcframe.study.replay import Replay


class Study:
    """A grid of cells, and the methods to compare in each. It is checked when it is made.

    The fields are those of a study file. Wherever that names a function, the function itself may stand.

    Parameters
    ----------
    seed
        Keys every random stream.
    replicates
        For each cell; with `precision`, the most.
    data
        The `model`, and each factor's levels or formula.
    methods
        For each label, a function or its name, or a dict of `use` and options.
    metrics
        Names or functions; or a dict of them by label.
    exclude
        A formula, or several: cells where one is true are not run.
    precision
        `metric` and `mcse`: each cell stops once it is that precise.
    time_limit
        Seconds after which one call of a function counts as failed.
    name
        Names the default store.
    folder
        What file names are relative to; by default the working directory.

    Raises
    ------
    InputError
        With the key at fault and the cause.
    """

    def __init__(self, *, folder: str | Path = ".", **fields: Any) -> None:
        self._define(fields, Path(folder))

    def _define(self, fields: Mapping[str, Any], folder: Path) -> None:
        self.spec = parsing.parse(fields, folder.resolve())
        self.grid = grid.survey(self.spec)
        self.failed = 0  # replicates, as of the last run

    @classmethod
    def from_toml(cls, path: str | Path) -> "Study":
        """Read a study file."""
        study = cls.__new__(cls)
        study._define(parsing.read_file(Path(path)), Path(path).parent)
        return study

    @property
    def default_store(self) -> Path:
        return Path("storage", f"{self.spec.name}.zarr")

    def run(
        self,
        store: str | Path | None = None,
        *,
        workers: int | None = None,
        client: Any = None,
        cluster: str | Path | None = None,
        scheduler: str | None = None,
        tls: tuple[Any, ...] | None = None,
        recompute: str | Iterable[str] = (),
        quiet: bool = False,
    ) -> "xr.Dataset":
        """Start, resume or extend the study, and return its results as `open` does.

        Parameters
        ----------
        store
            By default storage/<name>.zarr.
        workers
            Processes on this machine, by default one a core; with `cluster`, the most cores to ask for.
        client, cluster, scheduler
            At most one of: a `distributed.Client`, a cluster profile, and a running scheduler's address.
        tls
            For `scheduler`: the files of the authority's certificate, your certificate and your key.
        recompute
            Labels of methods or metrics whose stored results are to be replaced.
        quiet
            Print nothing. Progress, failures and warnings otherwise go to standard error.

        Raises
        ------
        InputError
            If the study is refused. Nothing has been changed.
        RunError
            If it cannot go on. What was stored is sound. Replicates that fail now and then raise nothing:
            they are recorded, and `summarize` counts them.
        """
        from mcframe.study import clusters, run

        path = self.default_store if store is None else Path(store).expanduser()
        where = {"workers": workers, "client": client, "cluster": cluster, "scheduler": scheduler}
        where["tls"] = tls and clusters.TLS(*tls)
        labels = [recompute] if isinstance(recompute, str) else list(recompute)
        self.failed = run.run(self.spec, self.grid, path, where, labels, quiet)
        return open(path)

    def replay(self, method: str, replicate: int, /, **levels: Any) -> "Replay":
        """Compute one replicate of one method in this process, at the given level of each factor."""
        from mcframe.study import replay

        return replay.replay(self.spec, method, replicate, levels)

    def __repr__(self) -> str:
        spec = self.spec
        grid = " × ".join(f"{name} ({len(levels)})" for name, levels in spec.factors.items()) or "one cell"
        return f"<Study {spec.name!r}: {', '.join(spec.labels)} on {grid}, {spec.replicates:,} replicates>"


def open(store: str | Path) -> "xr.Dataset":
    """Open a store, also while a run is writing it.

    Returns
    -------
    xarray.Dataset
        Lazy, with a variable for each metric over `method`, the factors and `replicate`, all sorted. It holds
        what the study last asked for; `xarray.open_zarr` also shows what the study has dropped.
    """
    from mcframe.study.store import reader

    return reader.dataset(Path(store).expanduser())


def replay(store: str | Path, method: str, replicate: int, **levels: Any) -> "Replay":
    """Compute one replicate of a stored study again, in this process, at the given level of each factor.

    Warns if the study's code has changed since. A failure is not raised, but returned as `error`.
    """
    return replay_at(Path(store).expanduser(), method, replicate, levels, None)


def replay_at(
    store: Path, method: str, replicate: int, levels: Mapping[str, Any], study: Study | None
) -> "Replay":
    """As `replay`, with the functions taken from `study` if it is given."""
    from mcframe.study import replay
    from mcframe.study.store import ledger

    attributes, record = ledger.read(store)
    if study is None:
        fields, folder = replay.stored_fields(store.resolve(), attributes["study"], method)
        spec = parsing.parse(fields, folder, whole=False)
    else:
        spec = study.spec
    if method in spec.labels and (changed := replay.changes(spec, method, record)):
        warnings.warn(
            f"this is not the stored replicate, because the study has changed: {changed}", stacklevel=3
        )
    return replay.replay(spec, method, replicate, levels)
