"""Sparse matrix products with GPU kernels that are tuned for one matrix."""

from ._error import Error
from ._matrix import Matrix, tune

__all__ = ["Error", "Matrix", "tune"]
