"""A matrix's handles of the C API, each on one GPU."""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from ctypes import CDLL, byref, c_int32, c_void_p
from functools import cache
from typing import Any

from . import _capi, _cuda
from ._error import Error
from ._task import Task

# A deterministic matrix never changes its kernel, so it packs before it starts.
_DETERMINISTIC_CALLS = 10**6


class _Handle:
    """A handle of the C API, whose products take turns on the host and the GPU.

    The GPU's context must be current when it is made and when it is used.
    """

    def __init__(self, kind: str, handle: c_void_p, gpu: int, arrays: Any) -> None:
        """`kind` is what the names of its functions start with. It reads `arrays`."""
        self._handle, self._lock, self._turns = handle, threading.Lock(), _cuda.Turns()
        release = weakref.finalize(
            self, _release, kind, handle, self._turns, gpu, os.getpid(), arrays
        )
        # At exit the driver frees it all, and may be gone already.
        release.atexit = False

    def _in_turn(
        self, stream: int, capture: int | None, work: Callable[[CDLL], None]
    ) -> None:
        library = _capi.library()
        with self._lock:
            self._turns.begin(stream, capture)
            work(library)
            self._turns.end(stream, capture)


def _describe(
    shape: tuple[int, int],
    arrays: Sequence[Any],
    addresses: Sequence[int],
    task: Task,
    flags: int = 0,
) -> _capi.Pattern:
    """The first two arrays and addresses are of the offsets and the columns."""
    indices = [(address, 4) for address in addresses[:2]]
    flags |= _capi.OPERAND_FLAGS.get(task.dtype, 0)
    return _capi.describe(shape, len(arrays[1]), indices, task.value_type, flags)


class Binding(_Handle):
    """For products with dense operands of any width."""

    def __init__(
        self,
        shape: tuple[int, int],
        arrays: Sequence[Any],
        addresses: Sequence[int],
        task: Task,
        stream: int,
    ) -> None:
        """The arrays are the offsets, the columns and any values of its own. The
        last address is that of the first values."""
        flags = task.semiring
        for flag, is_set in (
            (_capi.NARROW_RESULT, task.dtype in _capi.OPERAND_FLAGS),
            (_capi.TRANSPOSE, task.transposed),
            (_capi.FIXED_VALUES, len(arrays) == 3),
            (_capi.DETERMINISTIC, task.deterministic),
        ):
            flags |= flag * is_set
        pattern = _describe(shape, arrays, addresses, task, flags)
        handle, calls = c_void_p(), _DETERMINISTIC_CALLS * task.deterministic
        _capi.library().sparsedittoMatrixCreate(
            byref(pattern), addresses[2], calls, stream, byref(handle)
        )
        super().__init__("sparsedittoMatrix", handle, task.gpu, arrays)
        self.task = task
        # For each that it has had, whether somebody has waited for its search.
        self.widths: dict[int, bool] = {}

    def multiply(
        self,
        values: int | None,
        operand: int,
        result: int,
        width: int,
        stream: int,
        capture: int | None,
    ) -> None:
        """Takes the addresses of contiguous arrays."""
        handle = self._handle
        self.widths.setdefault(width, False)

        def work(library: CDLL) -> None:
            if values is not None:
                library.sparsedittoMatrixSetValues(handle, values, _capi.DEVICE, stream)
            library.sparsedittoSpmm(
                handle, width, 1.0, operand, width, 0.0, result, width, stream
            )

        self._in_turn(stream, capture, work)

    def search(self, width: int, budget: float | None, stream: int) -> None:
        """Returns when its winner serves. Other threads may multiply meanwhile."""
        handle, is_over = self._handle, c_int32()
        with self._lock:
            seconds = -1 if budget is None else budget
            _capi.library().sparsedittoMatrixSearch(handle, width, seconds)

        def look(library: CDLL) -> None:
            library.sparsedittoMatrixWait(handle, 0, stream, byref(is_over))

        while not is_over:
            time.sleep(0.01)
            self._in_turn(stream, None, look)
        self.widths[width] = True


class SampledBinding(_Handle):
    """For dot products at the matrix's entries."""

    def __init__(
        self,
        shape: tuple[int, int],
        arrays: Sequence[Any],
        addresses: Sequence[int],
        task: Task,
        stream: int,
    ) -> None:
        """The arrays are the offsets and the columns."""
        pattern, handle = _describe(shape, arrays, addresses, task), c_void_p()
        _capi.library().sparsedittoSddmmCreate(byref(pattern), stream, byref(handle))
        super().__init__("sparsedittoSddmm", handle, task.gpu, arrays)

    def multiply(
        self,
        left: int,
        right: int,
        result: int,
        width: int,
        stream: int,
        capture: int | None,
    ) -> None:
        """Takes the addresses of contiguous arrays."""

        def work(library: CDLL) -> None:
            library.sparsedittoSddmmMultiply(
                self._handle, width, left, width, right, width, result, stream
            )

        self._in_turn(stream, capture, work)


@cache
def reducer(gpu: int) -> c_void_p:
    handle = c_void_p()
    with _cuda.context(gpu):
        _capi.library().sparsedittoReducerCreate(byref(handle))
    return handle


def _release(
    kind: str, handle: c_void_p, turns: _cuda.Turns, gpu: int, owner: int, _: Any
) -> None:
    # A forked child has the object, but no context.
    if os.getpid() != owner:
        return
    # After a fault on the GPU every call fails, and the products have said so.
    with contextlib.suppress(Error), _cuda.context(gpu), _cuda.RelaxedCapture():
        turns.finish()
        getattr(_capi.library(), f"{kind}Destroy")(handle)
