"""Triangular factors as an operator for the solvers of SciPy and CuPy."""

from typing import Any

import numpy as np

from . import _resident
from ._matrix import Matrix, tune


class Preconditioner:
    """Applies the inverse of a product of two triangles. `preconditioner` makes one."""

    ndim = 2

    def __init__(
        self,
        factors: tuple[Matrix, Matrix],
        units: tuple[bool, bool],
        orders: Any = None,
    ) -> None:
        """The first factor is a lower triangle. `orders` are SuperLU's permutations."""
        self._factors, self._units, self._orders = factors, units, orders
        self._placed: dict[Any, Any] = {}
        self.shape, self.dtype = factors[0].shape, factors[0].dtype

    def matvec(self, b: Any) -> Any:
        """In the wider of the factors' type and that of `b`."""
        with _resident.current(b):
            if not hasattr(b, "requires_grad"):
                b = b.astype(np.promote_types(b.dtype, self.dtype), copy=False)
            before, after = self._orders_for(b)
            x = b if before is None else b[before]
            x = self._factors[0].solve_triangular(x, True, self._units[0])
            x = self._factors[1].solve_triangular(x, False, self._units[1])
            return x if after is None else x[after]

    def rmatvec(self, b: Any) -> Any:
        return self.T.matvec(b)

    __matmul__ = dot = matmat = matvec
    rmatmat = rmatvec

    @property
    def T(self) -> "Preconditioner":
        lower, upper = self._factors
        return Preconditioner(
            (upper.T, lower.T), self._units[::-1], self._orders and self._orders[::-1]
        )

    def _orders_for(self, b: Any) -> Any:
        """The rows that the first solve takes, and those of the last that are taken."""
        if self._orders is None:
            return None, None
        place = type(b), str(getattr(b, "device", ""))
        if place not in self._placed:
            orders = np.argsort(self._orders[0]), self._orders[1]
            self._placed[place] = [_like(b, own) for own in orders]
        return self._placed[place]


def _like(array: Any, indices: Any) -> Any:
    if hasattr(array, "requires_grad"):
        import torch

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
        orders = [
            own.get() if hasattr(own, "get") else np.array(own)
            for own in (lower.perm_r, lower.perm_c)
        ]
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
