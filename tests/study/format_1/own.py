import numpy as np

FACTOR = 2.0


def cut(m):
    return np.sqrt(FACTOR * np.log(m))


def universal(y, rng):
    return {"reject": np.abs(y) > cut(len(y)), "uniform": rng.random()}
