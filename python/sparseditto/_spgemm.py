"""The product of two sparse matrices, whose rows are sorted and repeat no column.

The result has sorted rows, and keeps entries that cancel to zero.
"""

from ctypes import byref, c_int64, c_void_p
from typing import Any

import numpy as np

from . import _capi, _cpu, _cuda
from ._csr import Csr, check_size, scipy_csr
from ._resident import Resident, current


def multiply(a: Csr | Resident, b: Csr | Resident, on_gpu: bool) -> Csr | Resident:
    """It is made on the GPU that has a factor, if `on_gpu`."""
    dtype = f"float{8 * max(a.values.itemsize, b.values.itemsize)}"
    homes = [own for own in (a, b) if isinstance(own, Resident)]
    if on_gpu and homes:
        with current(homes[0].values):
            return _on_gpu(homes[0], a, b, dtype)
    return _on_host(a.host, b.host, dtype)


def _on_host(a: Csr, b: Csr, dtype: str) -> Csr:
    def pattern(csr: Csr) -> Any:
        return scipy_csr(
            np.ones(csr.entries, bool), csr.columns, csr.offsets, csr.shape
        )

    # SciPy drops a sum that is zero, which one of booleans never is.
    result = pattern(a) @ pattern(b)
    check_size(result.shape, result.nnz)
    result.sort_indices()
    pieces, rounds = _cpu.cut_rows(a)
    sums = scipy_csr(a.values.astype(np.float64), *pieces) @ scipy_csr(
        b.values.astype(np.float64), b.columns, b.offsets, b.shape
    )
    for joining in rounds:
        sums = joining @ sums

    def keys(matrix: Any) -> Any:
        rows = np.arange(a.shape[0], dtype=np.int64).repeat(np.diff(matrix.indptr))
        return rows * b.shape[1] + matrix.indices

    values = np.zeros(result.nnz, dtype)
    values[np.searchsorted(keys(result), keys(sums))] = sums.data
    indices = (array.astype(np.int32) for array in (result.indptr, result.indices))
    return Csr((a.shape[0], b.shape[1]), next(indices), next(indices), values)


def _on_gpu(
    home: Resident, a: Csr | Resident, b: Csr | Resident, dtype: str
) -> Resident:
    arrays, library = home.arrays, _capi.library()
    gpu, stream = arrays.place(home.values)
    # The first keeps the arrays that the second has the addresses of.
    copies, operands = [], list[Any]()
    for csr in (a, b):
        given = (csr.offsets, "int32"), (csr.columns, "int32"), (csr.values, dtype)
        copies.append([arrays.upload(home.values, *own) for own in given])
        *indices, values = map(arrays.address, copies[-1])
        sizes = [(address, 4) for address in indices]
        pattern = _capi.describe(csr.shape, csr.entries, sizes, dtype, _capi.CANONICAL)
        operands += [byref(pattern), values]

    def room(count: int, name: str) -> Any:
        like = arrays.convert(home.values[:0], name)
        return arrays.empty(like, (count, 1)).reshape(count)

    shape, handle, entries = (a.shape[0], b.shape[1]), c_void_p(), c_int64()
    offsets = room(shape[0] + 1, "int64")
    with _cuda.context(gpu):
        library.sparsedittoSpgemmCreateWithoutPlan(
            _capi.VALUE_TYPES[dtype], byref(handle)
        )
        try:
            library.sparsedittoSpgemmCount(
                handle, *operands, arrays.address(offsets), byref(entries), stream
            )
            check_size(shape, entries.value)
            result = room(entries.value, "int32"), room(entries.value, dtype)
            library.sparsedittoSpgemmFill(handle, *map(arrays.address, result), stream)
            offsets = arrays.convert(offsets, "int32")
        finally:
            # The handle must outlive its work, and any stream may use the result.
            _cuda.driver().cuStreamSynchronize(stream)
            library.sparsedittoSpgemmDestroy(handle)
    return Resident(arrays, shape, offsets, *result)
