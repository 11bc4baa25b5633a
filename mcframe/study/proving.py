"""Until every method and metric has worked once, a run keeps to the first few replicates of each cell."""

import math
from pathlib import Path

from mcframe.catalog import METRICS
from mcframe.errors import InputError, RunError, unknown
from mcframe.study import failures
from mcframe.study.spec import Spec
from mcframe.study.store.ledger import Ledger
from mcframe.study.store.writer import Writer

_CHANCES = 50


def ceiling(spec: Spec, writer: Writer) -> float:
    """Return the replicate at which to hold back, or infinity once all is proven."""
    methods = [writer.ledger.methods[label] for label in spec.labels]
    if all(entry.worked and entry.feeds for entry in methods) and not _idle_metrics(spec, writer.ledger):
        return math.inf
    return math.ceil(_CHANCES / writer.included.sum())


def _idle_metrics(spec: Spec, ledger: Ledger) -> list[str]:
    idle = [name for name in spec.metrics if not ledger.metrics[name].worked]
    if spec.precision and not any(
        spec.precision.metric in ledger.methods[label].feeds for label in spec.labels
    ):
        idle.append(spec.precision.metric)
    return idle


def verdict(spec: Spec, writer: Writer, store: Path | None) -> Exception:
    """Say why the run stops, now that the first replicates of every cell have been tried."""
    ledger, examples = writer.ledger, writer.incidents.failures
    broken = [label for label in spec.labels if not ledger.methods[label].worked]
    idle = _idle_metrics(spec, ledger)
    for example in examples:
        label, stage = example["method"], example["stage"]
        if (
            stage in idle
            or (stage == "method" and label in broken)
            or (stage == "model" and broken == spec.labels)
        ):
            what = {"model": "the model", "method": f"the method {label!r}"}.get(
                stage, f"the metric {stage!r}"
            )
            if mistake := writer.incidents.mistakes.get((label, stage)):
                return InputError(f"{what}: {mistake.error.partition(': ')[2]}")
            return RunError(
                f"the run has stopped early, because {what} failed every time that it was tried.\n"
                + failures.describe(example, store)
            )
    if broken:
        return RunError(
            f"the run has stopped early, because the method {broken[0]!r} has never given a result"
        )
    returned = {name for label in spec.labels for name in ledger.methods[label].fields}
    for name in idle:
        if metric := spec.metrics.get(name):
            lacking = [n for n in metric.required if n not in {*returned, *ledger.data_fields, *spec.factors}]
            return InputError(
                f"metrics: {name!r} applies to no method. It needs {', '.join(lacking or metric.required)}, "
                f"and the methods return: {', '.join(sorted(returned)) or 'nothing'}"
            )
        key, others = ("metrics", METRICS) if name in spec.metrics else ("precision.metric", spec.metrics)
        return InputError(f"{key}: {unknown('metric', name, {*returned, *others} - {name})}")
    label = next(label for label in spec.labels if not ledger.methods[label].feeds)
    return InputError(
        f"methods.{label}: nothing would be stored for it. It returns no single number, and no listed metric "
        f"scores its fields ({', '.join(ledger.methods[label].fields) or 'none'})"
    )
