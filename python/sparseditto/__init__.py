"""Sparse matrix products with GPU kernels that are tuned for one matrix."""

from ._accelerate import Report, accelerate, report
from ._entrywise import attention, sddmm
from ._error import Error
from ._matrix import Matrix, tune
from ._preconditioner import Preconditioner, preconditioner
from ._program import Program
from ._program import compile as compile

# A star import must not hide the built-in `compile`.
__all__ = [
    "Error",
    "Matrix",
    "Preconditioner",
    "Program",
    "Report",
    "accelerate",
    "attention",
    "preconditioner",
    "report",
    "sddmm",
    "tune",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'sparseditto' has no attribute '{name}'")
    # Imported late, since sd-run and sd-opt start through this package.
    from importlib.metadata import version

    return version("sparseditto")
