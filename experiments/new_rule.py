"""A thresholding rule, for new_rule.toml."""

import numpy as np


def counted_threshold(y: np.ndarray, start: float = 2.0) -> dict:
    """Count the values beyond `start`, and threshold as if that many were signals."""
    signals = max(np.count_nonzero(np.abs(y) > start), 1)
    cut = np.sqrt(2 * np.log(len(y) / signals) + 2)
    reject = np.abs(y) > cut
    return {"reject": reject, "estimate": np.where(reject, y, 0.0), "cut": cut}
