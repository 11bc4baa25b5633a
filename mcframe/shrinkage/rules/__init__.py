"""Rules that need no integration over a prior: the oracle, tests on p-values and thresholding."""

from mcframe.shrinkage.rules.result import RuleFit, fit_rule
from mcframe.shrinkage.rules.table import RULES

__all__ = ["RULES", "RuleFit", "fit_rule"]
