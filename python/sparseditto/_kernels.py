"""What has been prepared for one matrix, shared by all views of it."""

import ctypes
import secrets
import sys
import threading
import time
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from . import _cuda, _order
from ._binding import Searching
from ._csr import Array, Csr
from ._error import Error
from ._resident import Resident
from ._task import Options

T = TypeVar("T")

# Version 1 says nothing of the order of values, and 2 nothing of the library.
_PICKLE_VERSION = 3

_by_key: "weakref.WeakValueDictionary[int, Kernels]" = weakref.WeakValueDictionary()
# Nothing tells us when the last graph that replays their kernels is gone.
_captured: "set[Kernels]" = set()


class _Key(ctypes.c_int64):
    kernels: "Kernels"


class Kernels:
    def __init__(
        self,
        csr: Csr | Resident,
        options: Options,
        order: _order.Order,
        key: int | None = None,
    ) -> None:
        self.csr, self.options, self.order = csr, options, order
        # A number, since torch.compile would take an array for an input.
        self.entries = csr.entries
        # It is random so that it cannot name another matrix in another process.
        self.key = secrets.randbits(62) if key is None else key
        self._lock = threading.RLock()
        self._prepared: dict[Hashable, Any] = {}
        _by_key[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        csr, options = self.csr.host, self.options
        return restore, (
            _PICKLE_VERSION,
            (csr.shape, csr.offsets, csr.columns, csr.values, csr.order),
            (options.budget, options.deterministic, options.progress, options.library),
            *self.order.state(),
        )

    def __deepcopy__(self, memo: object) -> "Kernels":
        # Nothing that a user can see ever changes.
        return self

    @staticmethod
    def find(key: int) -> "Kernels | None":
        return _by_key.get(key)

    def handle(self) -> Array:
        """The key, in an array whose memory keeps this object alive."""
        key = _Key(self.key)
        key.kernels = self
        return np.frombuffer(memoryview(key), np.int64)

    def found(self, name: Hashable) -> Any:
        return self._prepared.get(name)

    def prepared(self, name: Hashable, capturing: bool, make: Callable[[], T]) -> T:
        """The result of `make`, which is called once for each name."""
        found: T | None = self._prepared.get(name)
        if found is None and capturing:
            raise Error(
                "the first product of its kind cannot be captured in a CUDA graph; "
                "run the same step once before the capture"
            )
        if found is None:
            with self._lock:
                if name not in self._prepared:
                    self._prepared[name] = make()
            found = self._prepared[name]
        if capturing:
            _captured.add(self)
        return found

    def wait(self) -> None:
        with self._lock:
            bindings = [b for b in self._prepared.values() if isinstance(b, Searching)]
        for binding in bindings:
            with _cuda.context(binding.task.gpu):
                for kind in list(binding.kinds):
                    self.search(binding, kind, _cuda.STREAM_PER_THREAD)

    def search(self, binding: Searching, kind: Hashable, stream: int) -> None:
        task = binding.task
        if task.deterministic or binding.kinds.get(kind):
            return
        rows, cols = self.csr.shape[::-1] if task.transposed else self.csr.shape
        self._say(
            f"sparseditto: tuning {rows} x {cols}, {self.entries} entries, "
            f"{binding.describe(kind)} ... "
        )
        start, outcome = time.monotonic(), "failed"
        try:
            binding.search(kind, self.options.budget, stream)
            outcome = "done"
        except Error as error:
            raise Error(f"cannot tune: {error}") from None
        finally:
            self._say(f"{outcome} ({time.monotonic() - start:.1f} s)\n")

    def _say(self, text: str) -> None:
        if self.options.progress:
            print(text, end="", file=sys.stderr, flush=True)


def restore(version: int, *state: Any) -> Kernels:
    """Pickles name this function, so it must keep its name and its module."""
    if not 1 <= version <= _PICKLE_VERSION:
        raise Error(
            f"the matrix was pickled in format version {version}, "
            f"and this SparseDitto reads versions up to {_PICKLE_VERSION}"
        )
    csr, options, *order = state
    return Kernels(Csr(*csr), Options(*options), _order.restore(*order))
