"""Shrinkage priors and testing rules: arrays in, arrays out."""
