"""Two metrics for asymptotics.toml."""

import math
from typing import Any

import mcframe as mc
from mcframe.normal_means.metrics import regret


@mc.batch(bounds=(0, 1))
def collapsed(tau: Any) -> Any:
    """Whether the estimate of tau is 0, so that nothing can be rejected."""
    return tau == 0


@mc.batch
def paced_regret(
    reject: Any, y: Any, two_groups_cut: float, two_groups_slope: float, m: int, p: float
) -> Any:
    """The regret for each signal, scaled so that one target MCSE asks less of the costly cells."""
    return regret(reject, y, two_groups_cut, two_groups_slope) / p / math.log10(m) ** 2
