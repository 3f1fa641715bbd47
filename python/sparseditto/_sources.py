"""Reads the sparse matrices of SciPy, CuPy and PyTorch."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _numpy, _resident
from ._csr import Array, Csr, from_compressed, from_coordinates
from ._resident import Resident


def read(matrix: Any) -> tuple[Csr | Resident, bool]:
    """Returns a copy, and whether that is the transpose of `matrix`."""
    library = library_of(matrix)
    if library == "NumPy":
        return _read_scipy_like(matrix, np.asarray)
    if library == "CuPy":
        return _read_cupy(matrix)
    return _read_torch(matrix, sys.modules["torch"])


def library_of(matrix: Any) -> str:
    """That of the dense arrays which go with it."""
    # A library that is not imported cannot have made the matrix.
    if (scipy := sys.modules.get("scipy.sparse")) and scipy.issparse(matrix):
        return "NumPy"
    if (cupyx := sys.modules.get("cupyx.scipy.sparse")) and cupyx.issparse(matrix):
        return "CuPy"
    if (torch := sys.modules.get("torch")) and isinstance(matrix, torch.Tensor):
        return "PyTorch"
    raise TypeError(
        "expected a sparse matrix of SciPy, CuPy or PyTorch, "
        f"and got {type(matrix).__name__}"
    )


def _shape(matrix: Any) -> tuple[int, int]:
    if len(matrix.shape) != 2:
        raise ValueError(f"expected a matrix, and got the shape {tuple(matrix.shape)}")
    return int(matrix.shape[0]), int(matrix.shape[1])


def _read_scipy_like(matrix: Any, host: Callable[[Any], Array]) -> tuple[Csr, bool]:
    shape = _shape(matrix)
    if matrix.format == "coo":
        arrays = map(host, (matrix.row, matrix.col, matrix.data))
        return from_coordinates(shape, *arrays), False
    by_column = matrix.format == "csc"
    if not by_column:
        matrix = matrix.tocsr()
    compressed = [host(a) for a in (matrix.indptr, matrix.indices, matrix.data)]
    return from_compressed(shape, compressed, by_column), by_column


def _read_cupy(matrix: Any) -> tuple[Csr | Resident, bool]:
    shape, by_column = _shape(matrix), matrix.format == "csc"
    with matrix.data.device:
        if matrix.format == "coo":
            arrays = matrix.row, matrix.col, matrix.data
            copy = _resident.from_coordinates(_numpy.CUPY, shape, *arrays)
        else:
            own = matrix if by_column else matrix.tocsr()
            arrays = own.indptr, own.indices, own.data
            shape = shape[::-1] if by_column else shape
            copy = _resident.from_compressed(_numpy.CUPY, shape, *arrays)
    if copy is None:
        return _read_scipy_like(matrix, sys.modules["cupy"].asnumpy)
    return copy, by_column


def _read_torch(matrix: Any, torch: Any) -> tuple[Csr | Resident, bool]:
    from ._autograd import is_transformed
    from ._torch import TENSORS, on_gpu

    def host(*tensors: Any) -> list[Array]:
        # NumPy has no bfloat16.
        return [
            (t.float() if t.dtype == torch.bfloat16 else t).numpy(force=True)
            for t in tensors
        ]

    if is_transformed(matrix):
        raise ValueError(
            "the tensor belongs to a transform of torch.func, whose derivatives or "
            "batch a copy would lose; tune it outside, and use with_values inside"
        )
    if matrix.layout not in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
        raise TypeError(
            f"the tensor's layout is {matrix.layout}; expected sparse CSR, CSC or COO"
        )
    shape = _shape(matrix)
    if matrix.dense_dim():
        raise ValueError("the tensor has a dense dimension; expected two sparse ones")
    if matrix.requires_grad:
        raise ValueError(
            "the matrix requires a gradient, which a copy would lose; "
            "use tune(matrix.detach()).with_values(values)"
        )
    held = matrix._values() if matrix.is_sparse else matrix.values()
    if held.numel() and not held.data_ptr():
        raise ValueError("the tensor has no memory of its own, as in functionalize")
    copy = None
    if matrix.layout == torch.sparse_coo:
        # indices() and values() refuse a tensor that is not coalesced.
        (rows, columns), values = matrix._indices(), matrix._values()
        if on_gpu(matrix):
            copy = _resident.from_coordinates(TENSORS, shape, rows, columns, values)
        return copy or from_coordinates(shape, *host(rows, columns, values)), False
    if by_column := matrix.layout == torch.sparse_csc:
        arrays = matrix.ccol_indices(), matrix.row_indices(), matrix.values()
    else:
        arrays = matrix.crow_indices(), matrix.col_indices(), matrix.values()
    if on_gpu(matrix):
        stored = shape[::-1] if by_column else shape
        copy = _resident.from_compressed(TENSORS, stored, *arrays)
    return copy or from_compressed(shape, host(*arrays), by_column), by_column
