"""Running one replicate again, in this process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcframe.errors import InputError, unknown
from mcframe.study import fingerprints, levels, loading, seeding
from mcframe.study.calls import Batch, Call
from mcframe.study.fields import Fields, Positions
from mcframe.study.messages import Piece, Result, Stage
from mcframe.study.spec import Spec
from mcframe.study.store.ledger import Definitions, Ledger
from mcframe.study.trial import Trial


@dataclass
class Replay:
    """One replicate of one method.

    Attributes
    ----------
    cell
        The factors' levels and the formulas' values.
    data
        The fields that the model gave.
    output
        The fields that the method returned.
    values
        The variables, as a run stores them.
    error
        What the model, the method or a metric raised, with its traceback; or None.
    """

    cell: dict[str, Any]
    data: dict[str, Any] = field(default_factory=dict)
    output: dict[str, Any] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    error: BaseException | None = None


class _Witness(Trial):
    replay: Replay
    data = output = Fields(1, {})

    def _apply(self, method: Call, metrics: list[Any], batch: Batch) -> None:
        self.data = batch.data
        super()._apply(method, metrics, batch)

    def _score(self, method: Call, metrics: list[Any], batch: Batch, output: Fields) -> None:
        self.output = output
        super()._score(method, metrics, batch, output)

    def _fail(self, stage: Stage, replicates: Positions, error: BaseException) -> None:
        self.replay.error = self.replay.error or error
        super()._fail(stage, replicates, error)


def replay(spec: Spec, label: str, replicate: int, chosen: Mapping[str, Any]) -> Replay:
    """Compute one replicate, and keep all that it makes."""
    if label not in spec.labels:
        raise unknown("method", label, spec.labels)
    replicate, method = levels.whole("replicate", replicate, 0), spec.labels.index(label)
    if replicate >= spec.replicates:
        raise InputError(f"there is no replicate {replicate}: the study's are 0 to {spec.replicates - 1}")
    cell = _cell(spec, chosen)
    trial = _Witness(spec, Piece(0, cell, replicate, replicate + 1, (method,)), frozenset(), Result())
    trial.replay = found = Replay(spec.values(cell))
    trial.seed_globals = True
    with seeding.globals_restored(), loading.importing_from(spec.folder):
        trial.run(replicate, replicate + 1)
        found.values = {name: float(values[0]) for name, values in trial.values[method].items()}
        for fields, kept in (trial.data, found.data), (trial.output, found.output):
            for name in fields.values:
                try:
                    kept[name] = fields.items(name)[0]
                except Exception as error:  # in a lazy field
                    found.error = found.error or error
    return found


def _cell(spec: Spec, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Find each factor's level. It may be given as text, and left out if there is only one."""
    for name in chosen:
        if name in spec.formulas:
            raise InputError(f"{name} is a formula; give only the factors: {', '.join(spec.factors)}")
        if name not in spec.factors:
            raise unknown("factor", name, spec.factors)
    cell = {}
    for name, known in spec.factors.items():
        listed = ", ".join(map(levels.text, known[:20]))
        if name not in chosen and len(known) > 1:
            raise InputError(f"give the level of {name}, one of: {listed}")
        level = levels.like(known[0], chosen.get(name, known[0]))
        if level not in known:
            raise InputError(f"{name} has no level {chosen[name]!r}; its levels are: {listed}")
        cell[name] = known[known.index(level)]
    return cell


def stored_fields(store: Path, study: Mapping[str, Any], label: str) -> tuple[dict[str, Any], Path]:
    """Return the fields of a stored study, cut down to one method, and the folder of its files."""
    if label not in study["methods"]:
        raise unknown("method", label, study["methods"])
    method = study["methods"][label]
    # A list was one value here, and must not be spread over methods again.
    options = {
        name: tuple(value) if isinstance(value, list) else value for name, value in method["options"].items()
    }
    metrics = {name: study["metric_functions"].get(name, name) for name in study["metrics"]}
    for use in (study["model"], method["use"], *options.values(), *metrics.values()):
        if isinstance(use, str) and use.startswith("<") and use.endswith(">"):
            raise InputError(
                f"{use[1:-1]} was defined in a script or a notebook, so the store cannot find it; "
                "call study.replay(...) there"
            )
    fields = {key: study[key] for key in ("name", "seed", "replicates", "exclude")}
    fields |= {"data": {"model": study["model"], **study["data"]}, "metrics": metrics}
    fields["methods"] = {label: {"use": method["use"], **options}}
    return fields, (store / (study["folder"] or ".")).resolve()


def changes(spec: Spec, label: str, ledger: Ledger) -> str:
    """Say how the study now differs from what made a method's stored results."""
    now = Definitions.of(spec)
    pairs = [(ledger.data, now.data)]
    pairs += [(entry.fingerprint, now.methods[label]) for entry in [ledger.methods.get(label)] if entry]
    pairs += [
        (ledger.metrics[name].fingerprint, new) for name, new in now.metrics.items() if name in ledger.metrics
    ]
    return "; ".join(filter(None, (fingerprints.changes(old, new) for old, new in pairs)))
