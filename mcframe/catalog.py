"""Where the built-in models, methods and metrics live, as "module:function". None is imported here."""

from pathlib import Path

PRIORS = tuple(sorted(path.stem for path in Path(__file__).parent.glob("shrinkage/priors/[a-z]*.py")))


def _in(module: str, names: str) -> dict[str, str]:
    return {name: f"mcframe.normal_means.{module}:{name}" for name in names.split()}


MODELS = _in("models", "two_groups spikes")
METHODS = _in("rules", "oracle bh bonferroni lasso ebayes_thresh") | _in("bayes", " ".join(PRIORS))
METRICS = _in("metrics", "mp regret fdp type1 type2 squared_error coverage width tau")

# Fields that are worked out from others, by name, when a model does not supply them.
DERIVED = _in("metrics", "signal")

# Numbers that built-in methods return by themselves, which `metrics` may also list.
DIAGNOSTICS = ("ess", "rhat")
