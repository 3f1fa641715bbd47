"""Triangular solves, for the arrays of any library."""

from typing import Any, NamedTuple

import numpy as np

from . import _capi, _cuda, _exports, _gpu, _resident
from ._binding import SolverBinding
from ._csr import Array
from ._error import Error
from ._kernels import Kernels
from ._numpy import CUPY
from ._resident import Arrays, type_name
from ._task import Task

_BAD_DIAGONAL = "the diagonal entry of row "


class Triangle(NamedTuple):
    """`lower` is of the matrix as it is seen, after any transposition."""

    transposed: bool
    lower: bool
    unit_diagonal: bool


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
    flags = _capi.UPPER * (triangle.lower == triangle.transposed)
    flags |= _capi.UNIT_DIAGONAL * triangle.unit_diagonal

    def bind() -> SolverBinding:
        own, first = _gpu.indices_on_gpu(arrays, kernels, b), values
        if first is None:
            first = _gpu.on_gpu(arrays, kernels, b, "values", dtype)
        addresses = [arrays.address(array) for array in (*own, first)]
        return SolverBinding(kernels.csr.shape, own, addresses, task, flags, stream)

    with _cuda.context(gpu):
        capture = _cuda.capture_of(stream)
        if values is not None:
            values = _gpu.in_row_order(
                arrays, kernels, arrays.convert(values, dtype), capture is not None
            )
        try:
            name = "solver", task, flags, values is None
            binding = kernels.prepared(name, capture is not None, bind)
            given = None if values is None else arrays.address(values)
            if width := b.shape[1]:
                if kernels.options.budget is not None and capture is None:
                    kernels.search(binding, width, stream)
                binding.solve(
                    given, arrays.address(b), arrays.address(x), width, stream, capture
                )
        except Error as error:
            if str(error).startswith(_BAD_DIAGONAL):
                raise np.linalg.LinAlgError(str(error)) from None
            raise
    return x


def _cut_out(kernels: Kernels, values: Array | None, triangle: Triangle) -> Any:
    """The triangle alone, for SciPy, with all of its diagonal."""
    from scipy import sparse

    whole = _exports.to_scipy(kernels.csr, values, triangle.transposed).astype(
        np.float64
    )
    diagonal = np.ones(whole.shape[0]) if triangle.unit_diagonal else whole.diagonal()
    if not diagonal.all():
        stored = whole.tocoo()
        missing = np.setdiff1d(
            np.arange(len(diagonal)), stored.row[stored.row == stored.col]
        )
        row, flaw = (
            (missing[0], "missing")
            if len(missing)
            else ((diagonal == 0).argmax(), "zero")
        )
        raise np.linalg.LinAlgError(f"{_BAD_DIAGONAL}{row}, counted from 0, is {flaw}")
    beside = sparse.tril(whole, -1) if triangle.lower else sparse.triu(whole, 1)
    return sparse.csc_array(beside + sparse.diags_array(diagonal))


def on_cpu(
    kernels: Kernels, values: Array | None, b: Array, triangle: Triangle
) -> Array:
    """SciPy's solve, in f64."""
    from scipy.sparse.linalg import spsolve_triangular

    if values is None:
        own = kernels.prepared(
            triangle, False, lambda: _cut_out(kernels, None, triangle)
        )
    else:
        own = _cut_out(kernels, values, triangle)
    wide = np.asarray(b, np.float64)
    x: Array = spsolve_triangular(own, wide, triangle.lower) if b.size else wide.copy()
    return np.ascontiguousarray(x)


def solve(kernels: Kernels, values: Any, b: Any, triangle: Triangle) -> Any:
    """`b` is a matrix of NumPy or CuPy, and `values` is None or of its library."""
    if isinstance(b, np.ma.MaskedArray) or isinstance(values, np.ma.MaskedArray):
        raise TypeError("a mask would be lost; use filled()")
    if values is not None and (values.dtype.kind != "f" or values.itemsize > 8):
        raise TypeError(
            f"the type of the values is {values.dtype}; expected a real one"
        )
    with _resident.current(b):
        if b.dtype.kind == "c" and b.itemsize <= 16:
            # A real matrix takes the two parts of each number as two columns.
            pairs = b.copy(order="C").view(b.real.dtype)
            return solve(kernels, values, pairs, triangle).view(b.dtype)
        if b.dtype.kind in "biu":
            b = b.astype(np.promote_types(b.dtype, work_type(kernels, values, b)))
        if b.dtype.kind != "f" or b.itemsize > 8:
            raise TypeError(
                f"the type of the right-hand side is {b.dtype}; "
                "expected float16, float32 or float64"
            )
        if isinstance(b, np.ndarray):
            return on_cpu(kernels, values, b, triangle).astype(b.dtype, copy=False)
        return CUPY.convert(on_gpu(CUPY, kernels, values, b, triangle), type_name(b))
