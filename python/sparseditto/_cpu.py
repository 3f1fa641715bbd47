"""The product on the CPU: SciPy's in f64, with long sums cut into pieces.

SciPy adds a row's terms in turn, so its error grows with their number. In f64 that
stays far below f32's bound for any row, but passes f64's own after some 900 terms.
"""

from typing import Any

import numpy as np

from . import _narrowing
from ._csr import Array, Csr, scipy_csr
from ._kernels import Kernels

# The longest row takes four rounds, whose 893 roundings lose under 1e-13 of its terms.
_PIECE = 256


def multiply(
    kernels: Kernels,
    values: Array | None,
    operand: Array,
    transposed: bool,
    is_derivative: bool = False,
) -> Array:
    """The result is in f64. `values` are in the caller's order."""
    csr = kernels.csr.host
    values = csr.in_row_order(values)
    is_narrow = operand.itemsize < 8
    pattern, rounds = (csr.columns, csr.offsets, csr.shape), list[Any]()
    if not is_narrow:
        cut = _cut_columns if transposed else cut_rows
        pattern, rounds = kernels.prepared(
            ("pieces", transposed), False, lambda: cut(csr)
        )
    matrix = scipy_csr(values.astype(np.float64, copy=False), *pattern)
    result = (matrix.T if transposed else matrix) @ np.asarray(operand, np.float64)
    for sums in rounds:
        result = sums @ result
    if is_narrow and not _narrowing.fits(result) and not _narrowing.fits(values):
        with np.errstate(all="ignore"):
            _narrowing.check_result(result, result.astype(np.float32), is_derivative)
    return np.ascontiguousarray(result)


def _cut(offsets: Array) -> tuple[Array, Array]:
    """Cuts ranges into pieces. Returns their offsets, and each range's first piece."""
    counts = -(-np.diff(offsets) // _PIECE)
    firsts = np.concatenate([[0], counts.cumsum()])
    starts = (offsets[:-1] - _PIECE * firsts[:-1]).repeat(counts)
    starts += _PIECE * np.arange(firsts[-1])
    return np.append(starts, offsets[-1]).astype(np.int32), firsts.astype(np.int32)


def _is_short(offsets: Array) -> bool:
    return bool(np.diff(offsets).max(initial=0) <= _PIECE)


def _rounds(offsets: Array) -> list[Any]:
    """Matrices of ones that, applied in turn, sum each range of an operand's rows."""
    pieces, firsts = (offsets, None) if _is_short(offsets) else _cut(offsets)
    count = int(offsets[-1])
    columns = np.arange(count, dtype=np.int32)
    sums = scipy_csr(np.ones(count), columns, pieces, (len(pieces) - 1, count))
    return [sums] if firsts is None else [sums, *_rounds(firsts)]


def cut_rows(csr: Csr) -> tuple[Any, list[Any]]:
    """A pattern with a row for each piece, and the rounds that join the pieces."""
    if _is_short(csr.offsets):
        return (csr.columns, csr.offsets, csr.shape), []
    pieces, firsts = _cut(csr.offsets)
    return (csr.columns, pieces, (len(pieces) - 1, csr.shape[1])), _rounds(firsts)


def _cut_columns(csr: Csr) -> tuple[Any, list[Any]]:
    """Likewise with a column for each piece. The entries keep their order."""
    entries = np.arange(csr.entries, dtype=np.int32)
    mirror = scipy_csr(entries, csr.columns, csr.offsets, csr.shape).tocsc()
    if _is_short(mirror.indptr):
        return (csr.columns, csr.offsets, csr.shape), []
    pieces, firsts = _cut(mirror.indptr)
    count, columns = len(pieces) - 1, np.empty_like(entries)
    columns[mirror.data] = np.arange(count, dtype=np.int32).repeat(np.diff(pieces))
    return (columns, csr.offsets, (csr.shape[0], count)), _rounds(firsts)
