"""Full Bayes without MCMC, for any prior that is a mixture of normals over a log variance.

Given the global parameter and sigma, each coordinate is one integral (`local`) against the prior's
`density`. `table` holds those integrals as polynomials on the `cells` of |y|, so that a data set is reduced
to a few hundred sums. `likelihood` then integrates over the global parameter, and `jeffreys` over sigma,
with the adaptive rule in `walk`. The result is a finite `mixture`, with its `summaries` and `quantiles`.
docs/methods.md gives the accuracy.
"""
