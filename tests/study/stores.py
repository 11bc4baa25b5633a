"""Comparing stores."""

import numpy as np
import xarray as xr


def assert_same_bits(found, expected):
    """Also the reasons that NaNs carry."""
    found, expected = found.compute(), expected.compute()
    xr.testing.assert_equal(found, expected)
    for name, variable in expected.variables.items():
        if variable.dtype == float:
            assert np.array_equal(found[name].values.view("u8"), variable.values.view("u8")), name


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}
