"""Where the built-in models, methods and metrics live, as "module:function". Nothing is imported here."""


def _in(module: str, names: str) -> dict[str, str]:
    return {name: f"mcframe.normal_means.{module}:{name}" for name in names.split()}


MODELS = _in("models", "two_groups spikes")
METHODS = _in("rules", "oracle bh bonferroni lasso ebayes_thresh") | _in(
    "bayes",
    "horseshoe hib modified_horseshoe laplace half_normal dirichlet_laplace point_mass horseshoe_plus gdp tpbn",
)
METRICS = _in("metrics", "mp regret fdp type1 type2 squared_error coverage width tau")

# Fields that are worked out from others, by name, when a model does not supply them.
DERIVED = _in("metrics", "signal")
