"""The public face of a matrix."""

import contextlib
import math
import numbers
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NoReturn, TypeVar, cast, overload

import numpy as np

from . import (
    _exports,
    _narrowing,
    _numpy,
    _order,
    _resident,
    _semirings,
    _solves,
    _sources,
    _spgemm,
)
from ._csr import Csr
from ._kernels import Kernels
from ._resident import Resident
from ._task import Options, checked_budget

Dense = TypeVar("Dense")
Result = TypeVar("Result")


class Matrix:
    """A sparse matrix that multiplies dense operands with `@`. `tune` makes one."""

    # NumPy would otherwise take it for a scalar in `X @ A`.
    __array_ufunc__ = None

    def __new__(cls, *arguments: Any) -> "Matrix":
        if cls is not Matrix or not _has_torch():
            return object.__new__(cls)
        # Importing _modules installs its hooks.
        from . import _modules, _tensor  # noqa: F401

        return _tensor.empty(_tensor.TensorMatrix)

    def __init__(
        self, kernels: Kernels, transposed: bool, values: Any, is_settled: bool = False
    ) -> None:
        """`is_settled` says that the order of the values needs no more checks."""
        self._kernels, self._key = kernels, kernels.handle()
        self._transposed = transposed
        self._given, self._is_settled = values, is_settled

    @property
    def ndim(self) -> int:
        return 2

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self._kernels.csr.shape
        return (cols, rows) if self._transposed else (rows, cols)

    @property
    def nnz(self) -> int:
        """The number of stored entries, with duplicates and zeros."""
        return self._kernels.entries

    @property
    def dtype(self) -> Any:
        """Of the values, in the terms of their library or else of the source's."""
        if (values := self._current_values()) is not None:
            return values.dtype
        name = f"float{8 * self._kernels.csr.values.itemsize}"
        if self._library() == "PyTorch":
            import torch

            return getattr(torch, name)
        return np.dtype(name)

    @property
    def device(self) -> Any:
        """Where the values are, likewise. A product runs where its operand is."""
        values = self._current_values()
        device = getattr(
            self._kernels.csr.values if values is None else values, "device", "cpu"
        )
        if self._library() == "PyTorch":
            import torch

            return torch.device(device)
        return device

    @property
    def T(self) -> "Matrix":
        """The transpose. It shares all that has been tuned."""
        return self._view(True, self._given, self._is_settled)

    def _view(self, flips: bool, values: Any, is_settled: bool) -> "Matrix":
        view = object.__new__(Matrix)
        view._kernels, view._key = self._kernels, self._key
        view._transposed = self._transposed != flips
        view._given, view._is_settled = values, is_settled
        return view

    def _with_kernels(self, kernels: Kernels) -> "Matrix":
        return Matrix(kernels, self._transposed, None)

    def with_values(self, values: Any) -> "Matrix":
        """The same pattern with other values. It shares all that has been tuned.

        `values` is a vector in the order in which the tuned matrix stored its own,
        or has such a column for each head of operands [columns, heads, width].
        It is not copied: every product reads it, and PyTorch gives it a gradient.
        Operands must be of its library and on its device. A matrix that is a
        module's attribute follows values that are a parameter or a buffer.
        """
        if library_of(values, "values") == "PyTorch" and type(self) is Matrix:
            from . import _modules, _tensor  # noqa: F401

            return _tensor.of_plain(self).with_values(values)
        self._check_values(values)
        is_settled = False
        if (
            not self._is_traced()
            and type(order := self._kernels.order) is not _order.Order
        ):
            # The tensors of torch.func have no storage; their products check them.
            with contextlib.suppress(RuntimeError):
                is_settled = order.settles(values)
        return self._view(False, values, is_settled)

    @overload
    def matmul(
        self,
        operand: Dense,
        *,
        out: Dense | None = None,
        reduce: str | None = None,
        semiring: str | None = None,
        return_positions: Literal[False] = False,
    ) -> Dense: ...

    @overload
    def matmul(
        self,
        operand: Dense,
        *,
        out: Dense | None = None,
        reduce: str | None = None,
        semiring: str | None = None,
        return_positions: Literal[True],
    ) -> tuple[Dense, Dense]: ...

    def matmul(
        self,
        operand: Dense,
        *,
        out: Dense | None = None,
        reduce: str | None = None,
        semiring: str | None = None,
        return_positions: bool = False,
    ) -> Any:
        """`self @ operand`. The result has the operand's library, device and type.

        With a Matrix it is a Matrix.

        Args:
            out: The result is copied into it, and it must be like that.
            reduce: "sum", "mean", "max" or "min" of each row's stored entries times
                the operand. An empty row gives 0.
            semiring: Or "min-plus", "max-plus", "min-times" or "max-times", where an
                empty row gives an infinity; or "or-and", whose result is boolean.
            return_positions: Also give the entry that each extreme came from, or -1.
        """
        x: Any = operand
        if reduce is not None or semiring is not None or return_positions:
            chosen = _semirings.choose(reduce, semiring, return_positions)
            if chosen != "plus-times" or reduce == "mean":
                how = chosen, reduce is not None, return_positions
                result, positions = untraced(lambda: self._reduce(x, *how))
                result = result if out is None else _store(result, out)
                return (result, positions) if return_positions else result
        if isinstance(x, Matrix) and out is None:
            return untraced(lambda: self._multiply_sparse(x))
        library, values = library_of(x, "operand"), self._current_values()
        if library == "CuPy" and values is None and out is None:
            result = _numpy.multiply_again(self._kernels, x, self._transposed)
            if result is not None:
                return result
        if values is not None:
            self._check_values(values)
            if (own := library_of(values, "values")) != library:
                raise TypeError(f"the values are {own}'s, and the operand {library}'s")
        has_heads = values is not None and values.ndim == 2
        multiply = self._multiply_heads if has_heads else self._multiply_batch
        if library == "CuPy":
            with x.device:
                result = multiply(library, values, x)
        else:
            result = multiply(library, values, x)
        return result if out is None else _store(result, out)

    def _reduce(
        self, x: Any, semiring: str, has_zeros: bool, wants_positions: bool
    ) -> tuple[Any, Any]:
        """With `has_zeros` an empty row gives 0. For a sum it gives the mean."""
        library, values = library_of(x, "operand"), self._checked_values()
        if x.ndim not in (1, 2) or len(x) != self.shape[1] or hasattr(x, "mask"):
            raise ValueError(
                f"the operand has the shape {tuple(x.shape)}; for anything but a sum "
                f"it must be ({self.shape[1]},) or ({self.shape[1]}, width), unmasked"
            )
        if values is not None and _place(values) != _place(x):
            raise TypeError(
                f"the values are {_place(values)}, and the operand {_place(x)}"
            )
        with _resident.current(x):
            entries = _semirings.Entries(
                self._kernels, self._transposed, library, values, x
            )
            wide = entries.as_reals(values, x if x.ndim == 2 else x[:, None])
            if semiring == "plus-times":
                result, positions = entries.mean(self.matmul, wide), None
            else:
                result, positions = entries.multiply(
                    values, wide, semiring, wants_positions
                )
                if has_zeros:
                    result = entries.zero_empty_rows(result)
        if x.ndim == 2:
            return result, positions
        return result[:, 0], None if positions is None else positions[:, 0]

    def _multiply_sparse(self, other: "Matrix") -> "Matrix":
        if self.shape[1] != other.shape[0]:
            raise ValueError(f"the shapes {self.shape} and {other.shape} do not fit")
        options = replace(self._kernels.options, library=self._library())
        # The kernels' sums have no fixed order.
        is_fixed = options.deterministic or other._kernels.options.deterministic
        if torch := sys.modules.get("torch"):
            is_fixed = is_fixed or torch.are_deterministic_algorithms_enabled()
        csr = _spgemm.multiply(self._tidy_copy(), other._tidy_copy(), not is_fixed)
        if isinstance(csr, Resident):
            options = replace(options, library=library_of(csr.values, "values"))
        return Matrix(Kernels(csr, options, _order.Order()), False, None)

    def _tidy_copy(self) -> Csr | Resident:
        if self._library() != "PyTorch":
            return _sources.read(self.tocsr())[0]
        if (copy := self.to_sparse_coo()).requires_grad:
            raise ValueError(
                "the values require a gradient, which a product of two sparse "
                "matrices would lose; detach them, or use torch.no_grad()"
            )
        return _sources.read(copy)[0]

    def _multiply_batch(self, library: str, values: Any, x: Any) -> Any:
        rows, cols = self.shape
        if x.ndim == 0 or x.shape[max(x.ndim - 2, 0)] != cols:
            raise ValueError(
                f"the operand has the shape {tuple(x.shape)}; "
                f"expected ({cols},), ({cols}, width) or (..., {cols}, width)"
            )
        if x.ndim == 1:
            return self._multiply(library, values, x[:, None]).reshape(rows)
        if x.ndim == 2:
            return self._multiply(library, values, x)
        # The items lie side by side, and so share one reading of the matrix.
        items = x.swapaxes(0, -2)
        result = self._multiply(library, values, _flatten(items, 1))
        return _contiguous(result.reshape(rows, *items.shape[1:]).swapaxes(0, -2))

    def _multiply_heads(self, library: str, values: Any, x: Any) -> Any:
        cols, heads = self.shape[1], values.shape[1]
        if x.ndim != 3 or x.shape[0] != cols or x.shape[1] != heads:
            raise ValueError(
                f"the operand has the shape {tuple(x.shape)}; with values for "
                f"{heads} heads it must be ({cols}, {heads}, width)"
            )
        parts = [self._multiply(library, values[:, h], x[:, h]) for h in range(heads)]
        if library == "PyTorch":
            import torch

            return torch.stack(parts, 1)
        # This passes the arrays of CuPy on to it.
        return np.stack(parts, 1)

    def _multiply(self, library: str, values: Any, x: Any) -> Any:
        checks_order = values is not None and not self._is_settled
        if library == "PyTorch":
            return self._multiply_tensor(values, x, checks_order)
        if checks_order:
            self._kernels.order.check(values)
        return _numpy.multiply(self._kernels, values, x, self._transposed)

    def _multiply_tensor(self, values: Any, x: Any, checks_order: bool) -> Any:
        from . import _torch

        return _torch.multiply(self._for_operator(), values, x, checks_order)

    def _for_operator(self) -> Any:
        """What PyTorch's operators know it by: a `_torch.Operand`."""
        import torch

        handle = torch.from_numpy(self._key)
        return self._kernels, handle, self._transposed, self.shape[0]

    def solve_triangular(
        self, b: Dense, lower: bool = True, unit_diagonal: bool = False
    ) -> Dense:
        """The x with T @ x = b, for the lower or the upper triangle T of this matrix.

        The other entries are not read, and with `unit_diagonal` the diagonal counts as
        ones. `b` is a vector or a matrix, and x is like it. A missing or zero diagonal
        entry raises NumPy's LinAlgError.
        """
        x: Any = b
        library, values = library_of(x, "right-hand side"), self._current_values()
        rows, cols = self.shape
        if rows != cols or x.ndim not in (1, 2) or x.shape[0] != rows:
            raise ValueError(
                f"the shapes are {(rows, cols)} and {tuple(x.shape)}; expected a "
                "square matrix, and a vector or a matrix with as many rows"
            )
        if values is not None:
            self._check_values(values)
            if values.ndim == 2 or _place(values) != _place(x):
                raise TypeError(f"the values must be a vector of {_place(x)}, as b is")
        triangle = _solves.Triangle(self._transposed, bool(lower), bool(unit_diagonal))
        wide, checks_order = (
            x if x.ndim == 2 else x[:, None],
            values is not None and not self._is_settled,
        )
        if library == "PyTorch":
            from . import _torch_solves

            wide = _torch_solves.solve(
                self._for_operator(), values, wide, triangle, checks_order
            )
        else:
            if checks_order:
                self._kernels.order.check(values)
            wide = _solves.solve(self._kernels, values, wide, triangle)
        return cast(Dense, wide.reshape(x.shape))

    def dot(self, operand: Dense) -> Dense:
        return self.matmul(operand)

    def matvec(self, operand: Dense) -> Dense:
        """The product as the solvers of SciPy and CuPy expect it: in the wider of
        the matrix's type and the operand's."""
        x: Any = operand
        values = self._current_values()
        size = (self._kernels.csr.values if values is None else values).itemsize
        is_array = library_of(x, "operand") != "PyTorch"
        if is_array and (x.dtype.kind != "f" or x.itemsize < size):
            x = x.astype(np.promote_types(x.dtype, f"f{size}"), copy=False)
        return cast(Dense, self.matmul(x))

    def rmatvec(self, operand: Dense) -> Dense:
        """The same with the transpose."""
        return self.T.matvec(operand)

    matmat, rmatmat = matvec, rmatvec

    def tocsr(self) -> Any:
        """A copy with sorted rows and no duplicates: for CuPy if its values are on
        a GPU of CuPy's, and else for SciPy."""
        arguments = self._kernels.csr, self._checked_values(), self._transposed
        if self._library() != "CuPy" or isinstance(self.device, str):
            return _exports.to_scipy(*arguments)
        with self.device:
            return _exports.to_cupy(*arguments)

    def toarray(self) -> Any:
        with _resident.current(self):
            return self.tocsr().toarray()

    def to_sparse_coo(self) -> Any:
        """Such a copy for PyTorch, through which the values get their gradient."""
        device = self.device if self._library() == "PyTorch" else None
        values = self._checked_values()
        return _exports.to_torch(self._kernels.csr, values, self._transposed, device)

    def to_sparse_csr(self) -> Any:
        return self.to_sparse_coo().to_sparse_csr()

    def to_dense(self) -> Any:
        return self.to_sparse_coo().to_dense()

    def diagonal(self, k: int = 0) -> Any:
        """The elements (i, i + k), in a dense array of the library of `dtype`."""
        if self._library() != "PyTorch":
            with _resident.current(self):
                return self.tocsr().diagonal(k)
        matrix = self.to_sparse_coo()
        (rows, columns), values = matrix.indices(), matrix.values()
        count = min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0))
        is_on = columns - rows == k
        places = (rows if k >= 0 else columns)[is_on]
        return values.new_zeros(max(count, 0)).index_put((places,), values[is_on])

    def wait(self) -> "Matrix":
        """Waits for a search for each kind of product that has run on a GPU so far,
        also with other views of the matrix. Later ones then have the top speed."""
        self._kernels.wait()
        return self

    def __matmul__(self, operand: Dense) -> Dense:
        return self.matmul(operand)

    def __rmatmul__(self, operand: Dense) -> Dense:
        x: Any = operand
        library_of(x, "operand")
        rows, cols = self.shape
        if x.ndim == 0 or x.shape[-1] != rows:
            raise ValueError(
                f"the operand has the shape {tuple(x.shape)}; expected (..., {rows})"
            )
        result = self.T.matmul(_flatten(x, x.ndim - 1).T).T
        return cast(Dense, _contiguous(result).reshape(*x.shape[:-1], cols))

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        # NumPy would otherwise take it for a scalar, as in `np.dot(X, A)`.
        raise TypeError("a Matrix is no array; multiply with @, or call toarray()")

    def __mul__(self, factor: float) -> "Matrix":
        if not isinstance(factor, numbers.Real):
            return NotImplemented
        return self._map_values(lambda values: values * float(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Matrix":
        if not isinstance(divisor, numbers.Real):
            return NotImplemented
        return self._map_values(lambda values: values / float(divisor))

    def __neg__(self) -> "Matrix":
        return self * -1

    def _map_values(self, change: Callable[[Any], Any]) -> "Matrix":
        """The result has the values of this moment."""
        if (values := self._checked_values(heads=True)) is not None:
            with _resident.current(values):
                return self._view(False, change(values), is_settled=True)
        # SciPy promotes integers, which f32 may stand for here. PyTorch only rounds.
        old, rounds = self._kernels, self._library() == "PyTorch"

        def make() -> Matrix:
            csr = old.csr.with_values(
                lambda own, convert: _narrowing.changed(own, convert, change, rounds)
            )
            return self._with_kernels(Kernels(csr, old.options, old.order))

        return untraced(make)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """For a matrix that was made before PyTorch was imported."""
        import torch

        from ._spellings import SPELLINGS

        if function is torch.Tensor.matmul and torch.compiler.is_compiling():
            raise TypeError(
                "the compiler may have swapped the sides of this @; "
                "import torch before the matrix is made, or write torch.matmul"
            )
        if function not in SPELLINGS:
            return NotImplemented
        return SPELLINGS[function](*args, **(kwargs or {}))

    def __reduce__(self) -> tuple[Any, ...]:
        # Stored pickles make this call, so the constructor must go on taking it.
        state = self._kernels, self._transposed, self._given
        return Matrix, (*state, True) if self._is_settled else state

    def __repr__(self) -> str:
        rows, cols = self.shape
        values = self._current_values()
        has_heads = values is not None and values.ndim == 2
        heads = f" and {values.shape[1]} heads" if has_heads else ""
        dtype = str(self.dtype).removeprefix("torch.")
        return (
            f"<sparseditto.Matrix, {rows} x {cols} with {self.nnz} entries{heads}, "
            f"{dtype} on {self.device}>"
        )

    def _as_source(self) -> Any:
        raise TypeError("the matrix has been tuned already")

    def _library(self) -> str:
        if (values := self._current_values()) is None:
            return self._own_library()
        return library_of(values, "values")

    def _own_library(self) -> str:
        return self._kernels.options.library

    def _is_traced(self) -> bool:
        return False

    def _checked_values(self, heads: bool = False) -> Any:
        """For a use outside a product, which takes those of several `heads` or not."""
        if (values := self._current_values()) is None:
            return None
        self._check_values(values)
        if values.ndim == 2 and not heads:
            raise ValueError("values for several heads make no single matrix")
        if not self._is_settled:
            self._kernels.order.check(values)
        return values

    def _current_values(self) -> Any:
        return self._given

    def _check_values(self, values: Any) -> None:
        shape = values.shape
        has_columns = len(shape) == 1 or (len(shape) == 2 and shape[1] != 0)
        # A graph that knew the number would serve no other, so its operator checks.
        if not has_columns or (not self._is_traced() and shape[0] != self.nnz):
            raise ValueError(
                f"the values have the shape {tuple(values.shape)}; "
                f"expected ({self.nnz},) or ({self.nnz}, heads)"
            )


class Transient(Matrix):
    """For one product, with values whose order is known."""

    def __init__(self, kernels: Kernels, values: Any) -> None:
        super().__init__(kernels, False, values, is_settled=True)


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
    budget = checked_budget(budget)

    def make() -> Matrix:
        source = matrix._as_source() if isinstance(matrix, Matrix) else matrix
        library = _sources.library_of(source)
        csr, transposed = _sources.read(source)
        options = Options(budget, bool(deterministic), bool(progress), library)
        kernels = Kernels(csr, options, _order.watch(source, csr))
        return Matrix(kernels, transposed, None)

    return untraced(make)


def untraced(work: Callable[[], Result]) -> Result:
    """Runs `work`, which reads a matrix's contents, unseen by PyTorch's tracers."""
    if not _has_torch():
        return work()
    if "torch._dynamo" in sys.modules:
        from . import _untraced

        return cast(Result, _untraced.lasting(work))
    from . import _torch

    return _torch.lasting(work)


def _has_torch() -> bool:
    """One that is too old for the operators must not hinder SciPy's products."""
    return hasattr(getattr(sys.modules.get("torch"), "library", None), "get_kernel")


def _flatten(array: Any, split: int) -> Any:
    """A matrix whose rows are the axes before `split`. Some may be empty."""
    return array.reshape(math.prod(array.shape[:split]), math.prod(array.shape[split:]))


def _contiguous(array: Any) -> Any:
    """Users of PyTorch take views of a product, which need that."""
    return array.contiguous() if hasattr(array, "contiguous") else array


def _store(result: Any, out: Any) -> Any:
    if library_of(out, "result") != library_of(result, "result") or _kind(out) != _kind(
        result
    ):
        raise ValueError(f"out is {_kind(out)}; expected {_kind(result)}")
    out[...] = result
    return out


def _place(array: Any) -> str:
    return f"{library_of(array, 'operand')}'s on {getattr(array, 'device', 'cpu')}"


def _kind(array: Any) -> str:
    return f"{array.dtype} {tuple(array.shape)} on {getattr(array, 'device', 'cpu')}"


def library_of(array: Any, name: str) -> str:
    if isinstance(array, Matrix):
        raise TypeError(f"the {name} must be dense, not a Matrix")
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


if _has_torch():
    # An exported program needs these, and the operators, before it has any matrix.
    from . import _arguments, _attention, _torch_solves  # noqa: F401
