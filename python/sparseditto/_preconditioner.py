"""Triangular factors as an operator for the solvers of SciPy and CuPy."""

from typing import Any

import numpy as np

from . import _resident
from ._matrix import Matrix, library_of, tune


class Preconditioner:
    """Applies the inverse of a product of two triangles. `preconditioner` makes one."""

    ndim = 2

    def __init__(
        self,
        factors: tuple[Matrix, Matrix],
        units: tuple[bool, bool],
        orders: Any = None,
    ) -> None:
        """The first factor is a lower triangle. `orders` are the rows that its solve
        takes, and those that are taken from the second's."""
        self._factors, self._units, self._orders = factors, units, orders
        self._placed: dict[Any, Any] = {}
        self._transpose: Preconditioner | None = None
        self.shape = factors[0].shape
        self.dtype = np.dtype(f"f{max(own.dtype.itemsize for own in factors)}")

    def matvec(self, b: Any) -> Any:
        """A tensor keeps its type. Others get the wider of theirs and the factors'."""
        library = library_of(b, "right-hand side")
        if b.ndim not in (1, 2) or b.shape[0] != self.shape[0]:
            raise ValueError(
                f"the shapes are {self.shape} and {tuple(b.shape)}; "
                "expected a vector or a matrix with as many rows"
            )
        if library == "PyTorch":
            return self._solve(b, library)
        with _resident.current(b):
            dtype = np.promote_types(b.dtype, self.dtype)
            return self._solve(b.astype(dtype, copy=False), library)

    def rmatvec(self, b: Any) -> Any:
        return self.T.matvec(b)

    __matmul__ = dot = matmat = matvec
    rmatmat = rmatvec

    @property
    def T(self) -> "Preconditioner":
        if self._transpose is None:
            lower, upper = self._factors
            orders = self._orders and [np.argsort(own) for own in self._orders[::-1]]
            self._transpose = Preconditioner(
                (upper.T, lower.T), self._units[::-1], orders
            )
        return self._transpose

    def _solve(self, b: Any, library: str) -> Any:
        orders = self._orders
        if orders and library != "NumPy":
            place = library, str(b.device)
            if place not in self._placed:
                self._placed[place] = [_like(b, own) for own in orders]
            orders = self._placed[place]
        x = b[orders[0]] if orders else b
        x = self._factors[0].solve_triangular(x, True, self._units[0])
        x = self._factors[1].solve_triangular(x, False, self._units[1])
        return x[orders[1]] if orders else x


def _like(array: Any, indices: Any) -> Any:
    if hasattr(array, "requires_grad"):
        import torch

        # It is kept, so a later call may need it for a gradient.
        with torch.inference_mode(False):
            return torch.tensor(indices, device=array.device)
    return np.asarray(indices, like=array)


def preconditioner(
    lower: Any, upper: Any = None, *, unit_diagonal: bool = False
) -> Preconditioner:
    """The inverse of a product of triangular factors, for a solver's argument `M`.

    Args:
        lower: The result of `spilu` or `splu`, of SciPy or CuPy. Or a sparse matrix or
            a Matrix, of which the lower triangle is used.
        upper: Another, of which the upper triangle is used. It may be the same one. By
            default it is the transpose of the first, as for a Cholesky factor.
        unit_diagonal: Whether the diagonal of `lower` counts as ones.
    """
    if hasattr(lower, "perm_r"):
        if upper is not None:
            raise TypeError("the result of spilu or splu has both factors")
        orders = None
        # CuPy's factors without fill have none.
        if lower.perm_r is not None:
            rows, columns = (
                own.get() if hasattr(own, "get") else np.array(own)
                for own in (lower.perm_r, lower.perm_c)
            )
            orders = np.argsort(rows), columns
        return Preconditioner((tune(lower.L), tune(lower.U)), (True, False), orders)
    first = lower if isinstance(lower, Matrix) else tune(lower)
    if upper is None or upper is lower:
        second = first.T if upper is None else first
    else:
        second = upper if isinstance(upper, Matrix) else tune(upper)
    if not first.shape == second.shape == first.shape[::-1]:
        raise ValueError(
            f"the factors have the shapes {first.shape} and {second.shape}; "
            "expected the same square one"
        )
    return Preconditioner(
        (first, second), (unit_diagonal, unit_diagonal and upper is None)
    )
