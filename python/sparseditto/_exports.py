"""Makes the sparse matrices of SciPy, CuPy and PyTorch.

Each is a copy with sorted rows and no duplicates. `values` are None, or
replace the matrix's own and are in the caller's order.
"""

from importlib import import_module
from typing import Any

import numpy as np

from ._csr import Array, Csr, scipy_csr
from ._resident import Resident


def given_values(csr: Csr) -> Array:
    """The matrix's own values, in the caller's order."""
    if csr.order is None:
        return csr.values
    values = np.empty_like(csr.values)
    values[csr.order] = csr.values
    return values


def _in_row_order(csr: Csr | Resident, values: Any, copy: Any) -> list[Any]:
    """The values, the columns and the offsets. `copy` brings an array over."""
    if values is None:
        values = copy(csr.values)
    else:
        values = copy(values) if csr.order is None else copy(values)[copy(csr.order)]
    return [values, copy(csr.columns), copy(csr.offsets)]


def _tidy(matrix: Any, transposed: bool) -> Any:
    matrix.sum_duplicates()
    return matrix.T.tocsr() if transposed else matrix


def to_scipy(csr: Csr | Resident, values: Any, transposed: bool) -> Any:
    def copy(array: Any) -> Any:
        if hasattr(array, "requires_grad"):
            array = (array if array.itemsize > 2 else array.float()).numpy(force=True)
        own = np.array(array.get() if hasattr(array, "get") else array)
        return own.astype(np.float32) if own.dtype == np.float16 else own

    data, columns, offsets = _in_row_order(csr.host, values, copy)
    return _tidy(scipy_csr(data, columns, offsets, csr.shape), transposed)


def to_cupy(csr: Csr | Resident, values: Any, transposed: bool) -> Any:
    arrays = tuple(_in_row_order(csr, values, import_module("cupy").array))
    sparse = import_module("cupyx.scipy.sparse")
    return _tidy(sparse.csr_matrix(arrays, shape=csr.shape), transposed)


def to_torch(csr: Csr | Resident, values: Any, transposed: bool, device: Any) -> Any:
    """It is in COO, in which PyTorch can sum duplicates and give them gradients."""
    import torch

    data, columns, offsets = _in_row_order(
        csr, values, lambda array: torch.as_tensor(array, device=device)
    )
    places = [torch.repeat_interleave(offsets.diff().long()), columns.long()]
    step = -1 if transposed else 1
    return torch.sparse_coo_tensor(
        torch.stack(places[::step]),
        data.clone(),
        csr.shape[::step],
        check_invariants=False,
    ).coalesce()
