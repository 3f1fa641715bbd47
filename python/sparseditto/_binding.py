"""A matrix's handles of the C API, each on one GPU."""

import contextlib
import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from ctypes import CDLL, byref, c_int32, c_int64, c_void_p, sizeof
from functools import cache
from typing import Any, NamedTuple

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
        self._prefix = kind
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


class Searching(_Handle, ABC):
    """One that can search for each kind of call."""

    task: Task
    # For each kind that it has had, whether somebody has waited for its search.
    kinds: dict[Any, bool]

    def search(self, kind: Any, budget: float | None, stream: int) -> None:
        """Returns when its winner serves. Other threads may multiply meanwhile."""
        is_over = c_int32()
        with self._lock:
            self._start_search(kind, -1 if budget is None else budget)
        while not is_over:
            time.sleep(0.01)
            self._in_turn(
                stream, None, lambda library: self._look(library, stream, is_over)
            )
        self.kinds[kind] = True

    @abstractmethod
    def describe(self, kind: Any) -> str: ...

    def _start_search(self, kind: Any, seconds: float) -> None:
        getattr(_capi.library(), f"{self._prefix}Search")(self._handle, kind, seconds)

    def _look(self, library: CDLL, stream: int, is_over: c_int32) -> None:
        getattr(library, f"{self._prefix}Wait")(self._handle, 0, stream, byref(is_over))


class Binding(Searching):
    """For products with dense operands of any width, which is their kind."""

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
        self.task, self.kinds = task, {}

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
        self.kinds.setdefault(width, False)

        def work(library: CDLL) -> None:
            if values is not None:
                library.sparsedittoMatrixSetValues(handle, values, _capi.DEVICE, stream)
            library.sparsedittoSpmm(
                handle, width, 1.0, operand, width, 0.0, result, width, stream
            )

        self._in_turn(stream, capture, work)

    def describe(self, kind: int) -> str:
        return f"{self.task.dtype}, width {kind}"


class SolverBinding(Searching):
    """For solves with one triangle. Their width is their kind."""

    def __init__(
        self,
        shape: tuple[int, int],
        arrays: Sequence[Any],
        addresses: Sequence[int],
        task: Task,
        triangle: int,
        stream: int,
    ) -> None:
        """The arrays are the offsets and the columns. The third address is that of
        the first values. `triangle` has the flags of the C API."""
        flags = (
            _capi.TRANSPOSE * task.transposed | _capi.DETERMINISTIC * task.deterministic
        )
        pattern, handle = _describe(shape, arrays, addresses, task, flags), c_void_p()
        _capi.library().sparsedittoSolverCreate(
            byref(pattern), addresses[2], triangle, 0, stream, byref(handle)
        )
        super().__init__("sparsedittoSolver", handle, task.gpu, arrays)
        self.task, self.kinds = task, {}
        # The workspaces of graphs that do not keep their own memory.
        self.kept: dict[tuple[int, int], Any] = {}

    def workspace_bytes(self, width: int) -> int:
        return int(_capi.library().sparsedittoSolverWorkspace(self._handle, width))

    def solve(
        self,
        values: int | None,
        b: int,
        x: int,
        width: int,
        workspace: int | None,
        stream: int,
        capture: int | None,
    ) -> None:
        """Takes the addresses of contiguous arrays."""
        self.kinds.setdefault(width, False)

        def work(library: CDLL) -> None:
            if values is not None:
                library.sparsedittoSolverSetValues(self._handle, values, stream)
            arguments = self._handle, width, b, width, x, width
            if workspace is None:
                library.sparsedittoSolve(*arguments, stream)
            else:
                library.sparsedittoSolveIn(*arguments, workspace, stream)

        self._in_turn(stream, capture, work)

    def describe(self, kind: int) -> str:
        return f"{self.task.dtype}, a solve of width {kind}"


class AttentionKind(NamedTuple):
    dtype: str
    score: str
    heads: int
    key_width: int
    width: int

    def call(self) -> Any:
        codes = _capi.DENSE_TYPES[self.dtype], _capi.SCORES.index(self.score)
        return _capi.AttentionCall(sizeof(_capi.AttentionCall), *codes, *self[2:])


class AttentionBinding(Searching):
    def __init__(
        self,
        shape: tuple[int, int],
        arrays: Sequence[Any],
        addresses: Sequence[int],
        task: Task,
        stream: int,
    ) -> None:
        """The arrays are the offsets and the columns."""
        flags = _capi.DETERMINISTIC * task.deterministic
        pattern, handle = _describe(shape, arrays, addresses, task, flags), c_void_p()
        _capi.library().sparsedittoAttentionCreate(
            byref(pattern), 0, stream, byref(handle)
        )
        super().__init__("sparsedittoAttention", handle, task.gpu, arrays)
        self.task, self.kinds = task, {}

    def run(
        self,
        kind: AttentionKind,
        call: Any,
        is_backward: bool,
        allocate: Callable[[int], int],
        stream: int,
        capture: int | None,
    ) -> None:
        """`call` is a SparsedittoAttentionCall that lacks its workspace."""
        size = c_int64()
        self.kinds.setdefault(kind, False)

        def work(library: CDLL) -> None:
            both = self._handle, byref(call)
            library.sparsedittoAttentionWorkspace(
                *both, is_backward, stream, byref(size)
            )
            if size.value:
                call.workspace = allocate(size.value)
            if is_backward:
                library.sparsedittoAttentionBackward(*both, stream)
            else:
                library.sparsedittoAttentionForward(*both, stream)

        self._in_turn(stream, capture, work)

    def describe(self, kind: AttentionKind) -> str:
        return f"{kind.dtype}, attention with {kind.heads} x {kind.width} columns"

    def _start_search(self, kind: AttentionKind, seconds: float) -> None:
        super()._start_search(byref(kind.call()), seconds)

    def _look(self, library: CDLL, stream: int, is_over: c_int32) -> None:
        library.sparsedittoAttentionWait(self._handle, 0, byref(is_over))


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
        flags = _capi.DETERMINISTIC * task.deterministic
        pattern, handle = _describe(shape, arrays, addresses, task, flags), c_void_p()
        _capi.library().sparsedittoSddmmCreate(byref(pattern), stream, byref(handle))
        super().__init__("sparsedittoSddmm", handle, task.gpu, arrays)

    def multiply(
        self,
        left: int,
        right: int,
        result: int,
        heads: int,
        width: int,
        stream: int,
        capture: int | None,
    ) -> None:
        """Takes the addresses of contiguous arrays."""
        operands = left, heads * width, right, heads * width

        def work(library: CDLL) -> None:
            library.sparsedittoSddmmMultiplyHeads(
                self._handle, heads, width, *operands, result, stream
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
