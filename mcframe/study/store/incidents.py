"""The failures and warnings that a store keeps examples of."""

from collections.abc import Mapping
from typing import Any

from mcframe.study.messages import MOST_EXAMPLES, NONE, Failure, Result
from mcframe.study.spec import Spec
from mcframe.study.trial import kind_of


class Incidents:
    """One example of each kind of failure, and a count of each kind of warning.

    Attributes
    ----------
    mistakes
        This run's failures that are faults in the study itself, by method and stage.
    """

    def __init__(self, spec: Spec, attributes: Mapping[str, Any], stale: Mapping[str, list[str]]) -> None:
        self._spec = spec
        self._failures = {
            (failure["method"], failure["stage"], kind_of(failure["error"])): failure
            for failure in attributes.get("failures", [])
            if failure["stage"] == "model"
            or (failure["method"] not in stale["methods"] and failure["stage"] not in stale["metrics"])
        }
        self._warnings = {
            (warning["method"], warning["message"]): warning["count"]
            for warning in attributes.get("warnings", [])
            if warning["method"] not in stale["methods"]
        }
        self.mistakes: dict[tuple[str, str], Failure] = {}

    @property
    def failures(self) -> list[dict[str, Any]]:
        return list(self._failures.values())

    @property
    def warnings(self) -> list[dict[str, Any]]:
        return [{"method": label, "message": text, "count": n} for (label, text), n in self._warnings.items()]

    def add(self, result: Result) -> None:
        labels, metrics = self._spec.labels, list(self._spec.metrics)
        for ((method, metric), kind), (failure, cell, replicate) in result.failures.items():
            label = labels[max(method, 0)]
            stage = "model" if method == NONE else "method" if metric == NONE else metrics[metric]
            if failure.mistake:
                self.mistakes.setdefault((label, stage), failure)
            if len(self._failures) < MOST_EXAMPLES:
                example = {"method": label, "stage": stage, "cell": cell, "replicate": replicate}
                example |= {"error": failure.error, "traceback": failure.traceback}
                self._failures.setdefault((label, stage, kind), example)
        for (method, message), count in result.warnings.items():
            key = ("" if method == NONE else labels[method], message)
            if key in self._warnings or len(self._warnings) < MOST_EXAMPLES:
                self._warnings[key] = self._warnings.get(key, 0) + count
