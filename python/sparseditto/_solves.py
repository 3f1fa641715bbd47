"""Triangular solves, for the arrays of any library."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref
from typing import Any, NamedTuple

import numpy as np

from . import _capi, _cuda, _gpu, _resident
from ._binding import SolverBinding
from ._csr import Array
from ._error import Error
from ._kernels import Kernels
from ._numpy import CUPY, check_type
from ._resident import Arrays, type_name
from ._task import Task

_BAD_DIAGONAL = "the diagonal entry of row "


class Triangle(NamedTuple):
    """`lower` is of the matrix as it is seen, after any transposition."""

    transposed: bool
    lower: bool
    unit_diagonal: bool

    @property
    def flags(self) -> int:
        """Those of the C API, which name the triangle that is stored."""
        is_upper = self.lower == self.transposed
        return _capi.UPPER * is_upper | _capi.UNIT_DIAGONAL * self.unit_diagonal


@contextmanager
def _as_numpy_raises() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if str(error).startswith(_BAD_DIAGONAL):
            raise np.linalg.LinAlgError(str(error)) from None
        raise


def work_type(kernels: Kernels, values: Any, b: Any) -> str:
    own = kernels.csr.values if values is None else values
    return "float64" if 8 in (own.itemsize, b.itemsize) else "float32"


def on_gpu(
    arrays: Arrays,
    kernels: Kernels,
    values: Any,
    b: Any,
    triangle: Triangle,
    deterministic: bool = False,
) -> Any:
    """`b` is a matrix. The result has the `work_type`."""
    dtype = work_type(kernels, values, b)
    b = arrays.contiguous(arrays.convert(b, dtype))
    x = arrays.empty(b, b.shape)
    gpu, stream = arrays.place(b)
    task = Task(
        gpu, triangle.transposed, dtype, deterministic or kernels.options.deterministic
    )
    flags = triangle.flags

    def bind() -> SolverBinding:
        own, first = _gpu.indices_on_gpu(arrays, kernels, b), values
        if first is None:
            first = _gpu.on_gpu(arrays, kernels, b, "values", dtype)
        addresses = [arrays.address(array) for array in (*own, first)]
        return SolverBinding(kernels.csr.shape, own, addresses, task, flags, stream)

    with _cuda.context(gpu), _as_numpy_raises():
        capture = _cuda.capture_of(stream)
        if values is not None:
            values = _gpu.in_row_order(
                arrays, kernels, arrays.convert(values, dtype), capture is not None
            )
        name = "solver", task, flags, values is None
        binding = kernels.prepared(name, capture is not None, bind)
        if not (width := b.shape[1]):
            return x
        workspace = None
        if capture is not None:
            # Graphs may be replayed side by side, so each gets its own.
            size = binding.workspace_bytes(width) // b.itemsize
            workspace = arrays.empty(b, (size,))
            if arrays is CUPY:
                workspace = binding.kept.setdefault((capture, size), workspace)
        elif kernels.options.budget is not None:
            kernels.search(binding, width, stream)
        given, room = (
            own if own is None else arrays.address(own) for own in (values, workspace)
        )
        binding.solve(
            given, arrays.address(b), arrays.address(x), width, room, stream, capture
        )
    return x


def on_cpu(
    kernels: Kernels, values: Array | None, b: Array, triangle: Triangle
) -> Array:
    """The result is of f64."""
    csr = kernels.csr.host
    values = np.require(csr.in_row_order(values), np.float64, ["C", "A"])
    x = np.array(b, np.float64, order="C")
    indices = [np.ascontiguousarray(own) for own in (csr.offsets, csr.columns)]
    pattern = _capi.describe(
        csr.shape,
        csr.entries,
        [(own.ctypes.data, own.itemsize) for own in indices],
        "float64",
        _capi.TRANSPOSE * triangle.transposed,
    )
    pattern.memory = _capi.HOST
    with _as_numpy_raises():
        _capi.library().sparsedittoSolveOnHost(
            byref(pattern),
            values.ctypes.data,
            triangle.flags,
            x.shape[1],
            x.ctypes.data,
        )
    return x


def solve(kernels: Kernels, values: Any, b: Any, triangle: Triangle) -> Any:
    """`b` is a matrix of NumPy or CuPy, and `values` is None or of its library."""
    check_type("values", values)
    with _resident.current(b):
        if b.dtype.kind == "c" and b.itemsize <= 16 and not np.ma.isMaskedArray(b):
            # A real matrix takes the two parts of each number as two columns.
            pairs = b.copy(order="C").view(b.real.dtype)
            return solve(kernels, values, pairs, triangle).view(b.dtype)
        if b.dtype.kind in "biu":
            b = b.astype(np.promote_types(b.dtype, work_type(kernels, values, b)))
        check_type("right-hand side", b)
        if isinstance(b, np.ndarray):
            return on_cpu(kernels, values, b, triangle).astype(b.dtype, copy=False)
        return CUPY.convert(on_gpu(CUPY, kernels, values, b, triangle), type_name(b))
