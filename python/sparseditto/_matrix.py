"""The public face of a matrix."""

import contextlib
import sys
import weakref
from typing import Any, TypeVar, cast

import numpy as np

from . import _numpy, _order, _sources
from ._kernels import Kernels
from ._task import Options

Dense = TypeVar("Dense")

# For each `functional_call` that is being compiled, the old tensors and the new.
loans: list[list[tuple[Any, Any]]] = []


class Matrix:
    """A sparse matrix that multiplies dense operands with `@`. `tune` makes one."""

    # NumPy would otherwise take it for a scalar in `X @ A`.
    __array_ufunc__ = None

    def __init__(
        self, kernels: Kernels, transposed: bool, values: Any, is_settled: bool = False
    ) -> None:
        """`is_settled` says that the order of the values needs no more checks."""
        self._kernels, self._transposed, self._values = kernels, transposed, values
        self._is_settled = is_settled
        # The module and the name that had the values, once they are taken from there.
        self._home: tuple[weakref.ref[Any], str] | None = None
        # The modules that were given the values after this matrix was.
        self._later: tuple[weakref.ref[Any], ...] = ()
        is_tensor = values is not None and _library_of(values, "values") == "PyTorch"
        if is_tensor and not _is_compiling():
            from . import _modules

            _modules.watch(self)

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self._kernels.csr.shape
        return (cols, rows) if self._transposed else (rows, cols)

    @property
    def nnz(self) -> int:
        """The number of stored entries, with duplicates and zeros."""
        return self._kernels.entries

    @property
    def T(self) -> "Matrix":
        """The transpose. It shares all that has been tuned."""
        view = Matrix(
            self._kernels, not self._transposed, self._values, self._is_settled
        )
        view._home, view._later = self._home, self._later
        return view

    def with_values(self, values: Any) -> "Matrix":
        """The same pattern with other values. It shares all that has been tuned.

        `values` is a vector in the order in which the tuned matrix stored its own.
        It is not copied: every product reads it, and PyTorch gives it a gradient.
        Operands must be of its library and on its device. If it is a module's
        parameter or buffer, it is converted and loaded with the module.
        """
        library = _library_of(values, "values")
        self._check_values(values)
        is_settled = False
        if library != "PyTorch" or not _is_compiling():
            # The tensors of torch.func have no storage; their products check them.
            with contextlib.suppress(RuntimeError):
                is_settled = self._kernels.order.settles(values)
        return Matrix(self._kernels, self._transposed, values, is_settled)

    def matmul(self, operand: Dense) -> Dense:
        """`self @ operand`. The result has the operand's library, device and type."""
        x: Any = operand
        library, values = _library_of(x, "operand"), self._current_values()
        rows, cols = self.shape
        if x.ndim not in (1, 2) or x.shape[0] != cols:
            raise ValueError(
                f"the operand has the shape {tuple(x.shape)}; "
                f"expected ({cols},) or ({cols}, width)"
            )
        if values is not None:
            self._check_values(values)
            if (own := _library_of(values, "values")) != library:
                raise TypeError(f"the values are {own}'s, and the operand {library}'s")
        matrix = x[:, None] if x.ndim == 1 else x
        checks_order = values is not None and not self._is_settled
        if library == "PyTorch":
            from . import _torch

            result: Any = _torch.multiply(
                self._kernels.key, values, matrix, self._transposed, rows, checks_order
            )
        else:
            if checks_order:
                self._kernels.order.check(values)
            result = _numpy.multiply(self._kernels, values, matrix, self._transposed)
        return cast(Dense, result.reshape(rows) if x.ndim == 1 else result)

    def wait(self) -> "Matrix":
        """Waits for a search for each kind of product that has run on a GPU so far,
        also with other views of the matrix. Later ones then have the top speed."""
        self._kernels.wait()
        return self

    def __matmul__(self, operand: Dense) -> Dense:
        return self.matmul(operand)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """The way by which torch.compile reaches `@`."""
        import torch

        if not torch.compiler.is_compiling():
            return NotImplemented
        if function is torch.Tensor.__rmatmul__:
            operand, matrix = args
            return matrix.matmul(operand)
        if function is torch.Tensor.matmul:
            raise TypeError(
                "X @ A is not supported; if this is A @ X, import torch before "
                "the matrix is made, or write A.matmul(X)"
            )
        return NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        if self._current_values() is not self._values:
            raise ValueError(
                "a module computes the values, and a copy of the matrix would not "
                "follow it; call with_values in forward"
            )
        # Stored pickles make this call, so the constructor must go on taking it.
        state = self._kernels, self._transposed, self._values
        return Matrix, (*state, True) if self._is_settled else state

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<sparseditto.Matrix, {rows} x {cols} with {self.nnz} entries>"

    def _current_values(self) -> Any:
        values = self._values
        for loan in loans:
            values = ([new for old, new in loan if old is values] + [values])[0]
        if self._home is None or (module := self._home[0]()) is None:
            return values
        import torch

        name = self._home[1]
        current = getattr(module, name, values)
        is_registered = name in module._parameters or name in module._buffers
        if current is values or (
            not is_registered and isinstance(current, torch.Tensor)
        ):
            # Pruning and parametrizations leave a computed tensor under the name.
            return current
        raise ValueError(
            f"the values were a module's '{name}', which has been "
            "assigned another tensor; call with_values again"
        )

    def _check_values(self, values: Any) -> None:
        if values.ndim != 1 or values.shape[0] != self.nnz:
            raise ValueError(
                f"the values have the shape {tuple(values.shape)}; "
                f"expected ({self.nnz},)"
            )


def tune(
    matrix: Any,
    *,
    budget: float | None = None,
    deterministic: bool = False,
    progress: bool = True,
) -> Matrix:
    """Copies a sparse matrix of SciPy, CuPy or PyTorch, for products with `@`.

    Products on a GPU start at once, and get faster as the matrix is used.

    Args:
        budget: If it is given, the first product of each width waits for a search
            of so many seconds. With 0 it waits only for the predicted best kernel.
        deterministic: Give the same bits in every product and every run. There is
            then no search.
        progress: Print a line on standard error for each search that is waited for.
    """
    if budget is not None:
        if not 0 <= budget < 1e9:
            raise ValueError(f"the budget is {budget}; expected seconds, from 0")
        budget = float(budget)
    csr, transposed = _sources.read(matrix)
    options = Options(budget, bool(deterministic), bool(progress))
    kernels = Kernels(csr, options, _order.watch(matrix, csr))
    return Matrix(kernels, transposed, None)


def _is_compiling() -> bool:
    import torch

    return torch.compiler.is_compiling()


def _library_of(array: Any, name: str) -> str:
    # torch.compile would walk sys.modules, which fails if that loads a lazy module.
    if hasattr(array, "requires_grad"):
        import torch

        if isinstance(array, torch.Tensor):
            if array.layout != torch.strided:
                raise TypeError(f"the {name} must be dense, not {array.layout}")
            return "PyTorch"
    if isinstance(array, np.ndarray):
        return "NumPy"
    # A library that is not imported cannot have made the array.
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return "CuPy"
    raise TypeError(
        f"the {name} must be a dense array of NumPy, CuPy or PyTorch, "
        f"not {type(array).__name__}"
    )
