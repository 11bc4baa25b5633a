"""The rows of a user's data: those to fit, those that are missing and those with no noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError
from mcframe.shrinkage import checks


class Rows:
    """A row is missing if its value or standard error is NaN, and exact if its standard error is 0.

    Attributes
    ----------
    y, sigma
        Copies of the rows to fit; `sigma` is one number if they share it. With only exact rows, a stand-in
        that fills no row.
    """

    def __init__(self, y: ArrayLike, sigma: ArrayLike) -> None:
        values = checks.observations(y)
        self.size, self.n_missing = values.size, 0
        self.y: Any
        self.sigma: Any
        self._noisy: Any = None
        if type(sigma) is float and 0 < sigma < np.inf and not np.isnan(values.min()):
            self.y, self.sigma = values.copy(), sigma
            return
        errors = checks.standard_errors(sigma, values.size)
        present = ~(np.isnan(values) | np.isnan(errors))
        if not present.any():
            raise InputError("there is nothing to fit: every row is missing")
        self.n_missing = int(values.size - np.count_nonzero(present))
        self._noisy, self._exact = present & (errors > 0), present & (errors == 0)
        self._exact_y = values[self._exact]
        self.y, errors = self.pick(values), self.pick(errors)
        self.sigma = float(errors[0]) if errors.min() == errors.max() else errors

    def pick(self, column: Any) -> Any:
        """Return the fitted rows of another column."""
        return column if self._noisy is None else column[self._noisy] if self._noisy.any() else np.ones(1)

    def spread(self, field: str, values: Any) -> Any:
        """Give the last axis of `values` a place for every row. Where a row is exact, theta is y."""
        if self._noisy is None:
            return values
        column = np.full((*values.shape[:-1], self.size), False if field == "reject" else np.nan)
        y = self._exact_y
        known = {
            "reject": y != 0,
            "weight": y != 0,
            "p_value": y == 0,
            "adjusted": y == 0,
            "sd": 0,
            "threshold": 0,
        }
        column[..., self._noisy], column[..., self._exact] = values, known.get(field, y)
        return column

    def counted(self, reject: Any) -> str:
        missing = f" ({self.n_missing} missing)" if self.n_missing else ""
        return f"rejects {np.count_nonzero(reject)} of {self.size - self.n_missing}{missing}"
