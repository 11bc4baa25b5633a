"""Skewed data and two intervals for its mean, for intervals.toml."""

import numpy as np
from scipy.special import stdtrit


def skewed(rng: np.random.Generator, family: str, n: int) -> dict:
    if family == "exponential":
        return {"y": rng.exponential(size=n), "theta": 1.0}
    return {"y": rng.lognormal(size=n), "theta": np.exp(0.5)}


def student(y: np.ndarray, level: float = 0.95) -> dict:
    mean, se = y.mean(), y.std(ddof=1) / np.sqrt(len(y))
    margin = stdtrit(len(y) - 1, (1 + level) / 2) * se
    return {"estimate": mean, "se": se, "lower": mean - margin, "upper": mean + margin}


def percentile(y: np.ndarray, rng: np.random.Generator, resamples: int = 999, level: float = 0.95) -> dict:
    means = rng.choice(y, (resamples, len(y))).mean(axis=1)
    lower, upper = np.quantile(means, [(1 - level) / 2, (1 + level) / 2])
    return {"estimate": y.mean(), "se": means.std(ddof=1), "lower": lower, "upper": upper}
