"""Matrices of small integers, whose products are exact."""

import numpy as np
import scipy.sparse as sp

import sparseditto

M = np.array([[1.0, 0, 2], [0, 0, 0], [0, 3, 4]])
X = [1.0, 10, 100]
MX = [201, 0, 430]


def tune(matrix, **options):
    return sparseditto.tune(matrix, **{"progress": False, **options})


def small():
    return tune(sp.csr_array(M))


def untidy(rows=13, cols=9, entries=60):
    """COO in no order, with duplicates."""
    rng = np.random.default_rng(0)
    places = rng.integers(rows, size=entries), rng.integers(cols, size=entries)
    return sp.coo_array((integers(entries), places), (rows, cols))


def integers(*shape):
    return np.random.default_rng(1).integers(-4, 5, shape).astype(np.float32)
