"""A checked copy of a sparse matrix on the GPU where it was."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from ctypes import byref, c_int32, c_void_p
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from . import _capi, _cuda, _narrowing
from ._csr import MAX_EXTENT, Array, Csr
from ._error import Error


class Arrays(ABC):
    """What differs between PyTorch and CuPy. New arrays go where `like` is."""

    @abstractmethod
    def place(self, array: Any) -> tuple[int, int]:
        """The array's GPU, and the current stream there."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def contiguous(self, array: Any) -> Any: ...

    @abstractmethod
    def convert(self, array: Any, dtype: str, copy: bool = False) -> Any:
        """A copy is contiguous."""

    @abstractmethod
    def empty(self, like: Any, shape: tuple[int, ...]) -> Any: ...

    @abstractmethod
    def zeros(self, like: Any, shape: tuple[int, int]) -> Any: ...

    @abstractmethod
    def upload(self, like: Any, array: Any, dtype: str) -> Any:
        """An array that may be kept, and used on any stream. `array` is of any
        library and never changes, so the two may share their memory."""

    @abstractmethod
    def download(self, array: Any) -> Array: ...

    @abstractmethod
    def stable_order(self, keys: Any) -> Any: ...

    @abstractmethod
    def count_below(self, keys: Any, bounds: int) -> Any:
        """For each number below `bounds`, how many of the sorted keys are less."""

    def first_fall(self, matrix: "Resident") -> int | None:
        keys = matrix.keys()
        falls = keys[1:] < keys[:-1]
        return int((falls * 1).argmax()) if falls.any() else None


def type_name(array: Any) -> str:
    return _name(array.dtype)


# NumPy takes microseconds to spell it.
@cache
def _name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def current(array: Any) -> Any:
    """Within `with`, CuPy computes on the array's GPU. PyTorch does so anyway."""
    device = getattr(array, "device", None)
    return device if hasattr(device, "use") else nullcontext()


@dataclass(frozen=True, eq=False)
class Resident:
    """Like a Csr. It goes to the host only for what cannot be done without."""

    arrays: Arrays
    shape: tuple[int, int]
    offsets: Any
    columns: Any
    values: Any
    order: Any = None

    @property
    def entries(self) -> int:
        return len(self.columns)

    @cached_property
    def host(self) -> Csr:
        own = self.offsets, self.columns, self.values, self.order
        copies: list[Any] = [a if a is None else self.arrays.download(a) for a in own]
        return Csr(self.shape, *copies)

    @cached_property
    def fits_float32(self) -> bool:
        narrow = self.arrays.convert(self.values, "float32")
        return self.values.itemsize == 4 or not _narrowing.loses(self.values, narrow)

    def with_values(self, change: Callable[..., Any]) -> "Resident":
        with current(self.values):
            values = change(self.values, self.arrays.convert)
            return replace(
                self, values=self.arrays.upload(values, values, type_name(values))
            )

    def first_fall(self) -> int | None:
        return self.arrays.first_fall(self)

    def has_duplicates(self) -> bool:
        keys = self.keys()
        keys = keys[self.arrays.stable_order(keys)]
        return bool((keys[1:] == keys[:-1]).any())

    def keys(self) -> Any:
        """They rise with the row and then the column, in the caller's order."""
        rows = self.arrays.count_below(self.offsets, self.entries + 1)[1:] - 1
        keys = self.arrays.convert(rows, "int64") * self.shape[1] + self.columns
        return (
            keys if self.order is None else keys[self.arrays.stable_order(self.order)]
        )


# These give None for all that is unusual or wrong, which the host then sorts out.


def from_compressed(
    arrays: Arrays,
    shape: tuple[int, int],
    offsets: Any,
    columns: Any,
    values: Any,
    order: Any = None,
) -> Resident | None:
    value_type = _value_type(values)
    if (
        value_type is None
        or not _are_indices(offsets, shape[0] + 1)
        or not _are_indices(columns, len(values))
        or max(*shape, len(values)) > MAX_EXTENT
    ):
        return None
    given = [arrays.contiguous(offsets), arrays.contiguous(columns)]
    copies = [arrays.convert(array, "int32", copy=True) for array in given]
    values = arrays.convert(values, value_type, copy=True)
    indices = [(arrays.address(array), array.itemsize) for array in given]
    pattern = _capi.describe(shape, len(values), indices, value_type)
    gpu, stream = arrays.place(values)
    library, handle = _capi.library(), c_void_p()
    with _cuda.context(gpu):
        try:
            # It checks the indices after the copies.
            library.sparsedittoMatrixCreate(
                byref(pattern), arrays.address(values), 0, stream, byref(handle)
            )
            library.sparsedittoMatrixWait(handle, 0, stream, byref(c_int32()))
        except Error:
            return None
        finally:
            if handle:
                library.sparsedittoMatrixDestroy(handle)
    if int(offsets[-1]) != len(values):
        return None
    return Resident(arrays, shape, copies[0], copies[1], values, order)


def from_coordinates(
    arrays: Arrays, shape: tuple[int, int], rows: Any, columns: Any, values: Any
) -> Resident | None:
    if (
        _value_type(values) is None
        or not all(_are_indices(array, len(values)) for array in (rows, columns))
        or max(*shape, len(values)) > MAX_EXTENT
    ):
        return None
    order = None
    if (rows[1:] < rows[:-1]).any():
        order = arrays.convert(arrays.stable_order(rows), "int32")
        rows, columns, values = rows[order], columns[order], values[order]
    # A row that is out of range leaves these without their first or last entries.
    offsets = arrays.count_below(arrays.contiguous(rows), shape[0] + 1)
    return from_compressed(arrays, shape, offsets, columns, values, order)


def _are_indices(array: Any, length: int) -> bool:
    return type_name(array) in ("int32", "int64") and tuple(array.shape) == (length,)


def _value_type(values: Any) -> str | None:
    name = type_name(values)
    if values.ndim != 1 or not len(values):
        return None
    if name in ("float64", "int32", "int64"):
        return "float64"
    return "float32" if name in ("float32", "float16", "bfloat16", "bool") else None
