"""What kernels are made for."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Options:
    budget: float | None
    deterministic: bool
    progress: bool
    # That of the dense arrays which go with the source.
    library: str = "NumPy"


class Task(NamedTuple):
    gpu: int
    transposed: bool
    dtype: str
    deterministic: bool
    # A flag of _capi.SEMIRINGS, or 0.
    semiring: int = 0

    @property
    def value_type(self) -> str:
        """That of the matrix's values and of sums. `dtype` is the operand's."""
        return "float64" if self.dtype == "float64" else "float32"


def checked_budget(budget: float | None) -> float | None:
    if budget is not None and not 0 <= budget < 1e9:
        raise ValueError(f"the budget is {budget}; expected seconds, from 0")
    return None if budget is None else float(budget)
