"""The order of a caller's values, where the source offers two.

Nothing in a vector of values tells the order in which an unsorted source stored its
entries from the sorted one, so the source is watched.
"""

import weakref
from contextlib import nullcontext
from typing import Any

import numpy as np

from ._csr import Csr
from ._resident import Resident


class Order:
    """Of a source that has only one."""

    # Whether values may be in another order even if the source never changes.
    is_in_doubt = False

    def check(self, values: Any) -> None:
        """Refuses `values` unless they are in the tuned order now."""

    def settles(self, values: Any) -> bool:
        """Whether `values` are in that order and stay so, and need no `check`."""
        return False

    def state(self) -> tuple[Any, ...]:
        """What a pickle keeps, for `restore`."""
        return ()


class _OfTensor(Order):
    """values() needs coalesce(), and the constructor took the other order. Only the
    tensor that the constructor took is known to have that."""

    is_in_doubt = True

    def __init__(self, own: Any) -> None:
        self._storage = None if own is None else weakref.ref(own.untyped_storage())
        self._layout = None if own is None else (own.storage_offset(), own.stride())

    def check(self, values: Any) -> None:
        if not self.settles(values):
            raise ValueError(
                "the matrix was tuned from an unsorted COO tensor c, and the values "
                "may be in the order of its indices or of c.coalesce(); for the first "
                "use tune(scipy.sparse.coo_array((c._values().cpu(), "
                "c._indices().cpu()), c.shape)), and for the second tune(c.coalesce())"
            )

    def settles(self, values: Any) -> bool:
        return (
            self._storage is not None
            and hasattr(values, "untyped_storage")
            and values.untyped_storage() is self._storage()
            and (values.storage_offset(), values.stride()) == self._layout
        )

    def state(self) -> tuple[Any, ...]:
        return (True,)


class _OfScipyLike(Order):
    """SciPy and CuPy sort a matrix in place, also as a side effect of abs() and the
    like, and through any matrix that shares its arrays."""

    def __init__(self, source: Any, fall: int, mark: list[int]) -> None:
        """`mark` is what `_mark` gave when the source was tuned."""
        self._source, self._fall, self._mark = source, fall, mark

    def _was_sorted(self) -> bool:
        mark = _mark(self._source, self._fall)
        # COO gets new arrays, and if they are shorter nothing can be mistaken.
        is_shorter = self._source.format == "coo" and mark[0] < self._mark[0]
        return mark != self._mark and not is_shorter

    def check(self, values: Any) -> None:
        if self._was_sorted():
            raise ValueError(
                "the matrix was tuned with unsorted entries that have moved since, so "
                "the values may be in either order; call the source's "
                "sum_duplicates() before tune, and pass values in the order it gives"
            )

    def settles(self, values: Any) -> bool:
        data = self._source.data
        is_shared = 0 <= _address(values) - _address(data) < data.nbytes
        would_move = is_shared and self._source.format != "coo"
        return not would_move and not self._was_sorted()

    def state(self) -> tuple[Any, ...]:
        # A source that is in the same pickle is still the one that is watched.
        return self._source, self._fall, self._mark


def watch(matrix: Any, csr: Csr | Resident) -> Order:
    """`csr` is a copy of `matrix`."""
    if hasattr(matrix, "is_coalesced"):
        is_open = matrix.is_sparse and not matrix.is_coalesced()
        if is_open and csr.first_fall() is not None and not csr.has_duplicates():
            return _OfTensor(matrix._values())
    elif matrix.format in ("coo", "csr", "csc"):
        # CuPy computes on the current GPU.
        with matrix.data.device if isinstance(csr, Resident) else nullcontext():
            if (fall := csr.first_fall()) is not None:
                return _OfScipyLike(matrix, fall, _mark(matrix, fall))
    return Order()


def restore(*state: Any) -> Order:
    if len(state) > 1:
        return _OfScipyLike(*state)
    return _OfTensor(None) if state else Order()


def _mark(source: Any, fall: int) -> list[int]:
    """The number of entries, and the indices of two that no sort leaves in place."""
    arrays = (source.row, source.col) if source.format == "coo" else (source.indices,)
    return [int(source.nnz), *(int(i) for a in arrays for i in a[fall : fall + 2])]


def _address(array: Any) -> int:
    if isinstance(array, np.ndarray):
        return array.ctypes.data
    return int(array.data_ptr() if hasattr(array, "data_ptr") else array.data.ptr)
