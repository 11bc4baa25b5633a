"""Markov chain Monte Carlo for the shrinkage priors."""

from mcframe.shrinkage.samplers.chains import SAMPLED, ChainResult, run_chains

__all__ = ["SAMPLED", "ChainResult", "run_chains"]
