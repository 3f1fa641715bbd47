"""A checked copy of a sparse matrix in host memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _narrowing

Array = NDArray[Any]

MAX_EXTENT = 2**31 - 2**24


@dataclass(frozen=True, eq=False)
class Csr:
    """Rows may be unsorted and may repeat a column. Indices have 32 bits."""

    shape: tuple[int, int]
    offsets: Array
    columns: Array
    values: Array
    # Entry i is the caller's entry order[i]. None if the two agree.
    order: Array | None = None

    @property
    def entries(self) -> int:
        return len(self.columns)

    @property
    def host(self) -> "Csr":
        return self

    def with_values(self, change: Callable[..., Any]) -> "Csr":
        """`change` gets the values, and a function that converts such an array."""
        return replace(self, values=change(self.values, np.asarray))

    def in_row_order(self, values: Array | None) -> Array:
        """Takes values in the caller's order, or None for the matrix's own."""
        if values is None:
            return self.values
        return values if self.order is None else values[self.order]

    def coordinates(self) -> Array:
        """The entries' rows and their columns, in the caller's order."""
        rows = np.arange(self.shape[0], dtype=np.int32).repeat(np.diff(self.offsets))
        result = np.empty((2, self.entries), np.int32)
        places = slice(None) if self.order is None else self.order
        result[:, places] = rows, self.columns
        return result

    @cached_property
    def fits_float32(self) -> bool:
        return _narrowing.fits(self.values)

    def first_fall(self) -> int | None:
        """The caller's first entry that belongs after the next, by row and column."""
        rows, columns = self.coordinates()
        falls = (rows[1:] == rows[:-1]) & (columns[1:] < columns[:-1])
        falls |= rows[1:] < rows[:-1]
        return int(falls.argmax()) if falls.any() else None

    def has_duplicates(self) -> bool:
        marks = np.ones(self.entries, bool)
        matrix = scipy_csr(marks, self.columns.copy(), self.offsets.copy(), self.shape)
        matrix.sum_duplicates()
        return bool(matrix.nnz < self.entries)


def scipy_csr(
    values: Array, columns: Array, offsets: Array, shape: tuple[int, int]
) -> Any:
    # Imported late, since sd-run and sd-opt start through this package.
    from scipy.sparse import csr_array

    return csr_array((values, columns, offsets), shape)


def from_compressed(
    shape: tuple[int, int], arrays: list[Array], by_column: bool
) -> Csr:
    """Takes offsets, indices and values. With `by_column` it gives the transpose."""
    offsets, indices, values = arrays
    shape, name = (shape[::-1], "row") if by_column else (shape, "column")
    if offsets.shape != (shape[0] + 1,):
        raise ValueError(f"expected {shape[0] + 1} offsets, and got {offsets.size}")
    if offsets[0] != 0:
        raise ValueError(f"offset 0 is {offsets[0]}, not 0")
    if len(falls := np.flatnonzero(offsets[1:] < offsets[:-1])):
        raise ValueError(f"offset {falls[0] + 1} is less than the one before it")
    entries = int(offsets[-1])
    if entries > min(len(indices), len(values)):
        raise ValueError(
            f"the offsets promise {entries} entries, and there are "
            f"{len(indices)} indices and {len(values)} values"
        )
    check_size(shape, entries)
    return Csr(
        shape,
        offsets.astype(np.int32),
        _copy_indices(indices[:entries], shape[1], name),
        _copy_values(values[:entries]),
    )


def from_coordinates(
    shape: tuple[int, int], rows: Array, columns: Array, values: Array
) -> Csr:
    if not len(rows) == len(columns) == len(values):
        raise ValueError(
            f"there are {len(rows)} row indices, {len(columns)} column indices "
            f"and {len(values)} values"
        )
    check_size(shape, len(values))
    rows = _copy_indices(rows, shape[0], "row")
    columns = _copy_indices(columns, shape[1], "column")
    values = _copy_values(values)
    offsets = np.zeros(shape[0] + 1, np.int32)
    offsets[1:] = np.bincount(rows, minlength=shape[0]).cumsum()
    if (rows[1:] >= rows[:-1]).all():
        return Csr(shape, offsets, columns, values)
    order = np.argsort(rows, kind="stable").astype(np.int32)
    return Csr(shape, offsets, columns[order], values[order], order)


def check_size(shape: tuple[int, int], entries: int) -> None:
    if max(*shape, entries) > MAX_EXTENT:
        raise ValueError(
            f"the matrix has {shape[0]} rows, {shape[1]} columns and {entries} "
            f"entries, and each must be at most {MAX_EXTENT}"
        )


def _copy_indices(indices: Array, extent: int, name: str) -> Array:
    if len(indices) and (indices.min() < 0 or indices.max() >= extent):
        entry = np.argmax((indices < 0) | (indices >= extent))
        raise ValueError(
            f"entry {entry} has {name} {indices[entry]}, "
            f"and the matrix has {extent} {name}s"
        )
    return indices.astype(np.int32)


def _copy_values(values: Array) -> Array:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"the matrix holds {values.dtype}; expected real numbers")
    if np.can_cast(values.dtype, "f4"):
        return values.astype(np.float32)
    with np.errstate(all="ignore"):
        copy = values.astype(np.float64)
        if values.itemsize > 8 and (abs(copy - values) > 2.0**-50 * abs(values)).any():
            raise ValueError("the matrix has values outside the range of float64")
    return copy
