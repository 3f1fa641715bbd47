"""An MLIR module whose functions take arrays.

It runs in a process of its own, since this one may hold another copy of LLVM.
lib/Runner/Server.h has the protocol.
"""

import contextlib
import io
import json
import math
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import _native, _sources
from ._csr import Array, scipy_csr
from ._error import Error
from ._matrix import Matrix
from ._resident import type_name
from ._task import checked_budget

# A "shape" with None for dynamic sizes, an "element" type, and whether it is "sparse".
_Type = dict[str, Any]
_ELEMENTS = {
    "i1": "bool",
    "index": "int64",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}


def compile(module: Any, *, budget: float | None = None) -> "Program":
    """Tunes and compiles an MLIR module, given as text or as what prints as that.

    Args:
        budget: The seconds of search for each product that has a sample.
    """
    if isinstance(module, bytes | os.PathLike):
        raise TypeError(f"expected a module's text, not {type(module).__name__}")
    return Program(str(module).removeprefix("\ufeff"), checked_budget(budget))


class Program:
    """`program["name"](*arrays)` calls a public function, and `program(*arrays)` the
    only one or else `main`. `compile` makes one."""

    def __init__(self, text: str, budget: float | None) -> None:
        self._text, self._budget, self._lock = text, budget, threading.Lock()
        self._server = _Server(text, budget)
        #: What was taken over, and why anything else was not.
        self.remarks = self._server.messages()

    def __getitem__(self, name: str) -> Any:
        functions = self._server.functions
        names = [function["name"] for function in functions]
        if name not in names:
            raise KeyError(f"the module has no public @{name}, only {names}")
        number = names.index(name)
        if refusal := functions[number].get("refusal"):
            raise TypeError(f"@{name} cannot be called: {refusal}")
        return lambda *arguments: self._call(number, arguments)

    def __call__(self, *arguments: Any) -> Any:
        functions = self._server.functions
        return self[functions[0]["name"] if len(functions) == 1 else "main"](*arguments)

    def _call(self, number: int, arguments: tuple[Any, ...]) -> Any:
        function = self._server.functions[number]
        name, types = function["name"], function["arguments"]
        if len(arguments) != len(types):
            raise TypeError(
                f"@{name} takes {len(types)} arguments, and got {len(arguments)}"
            )
        arrays = [
            _convert(argument, own, f"argument {place} of @{name}")
            for place, (argument, own) in enumerate(zip(arguments, types, strict=True))
        ]
        with self._lock:
            if not self._server.is_usable():
                self._server = _Server(self._text, self._budget)
            results = self._server.call(number, arrays)
        return results[0] if len(results) == 1 else tuple(results) or None


def _convert(argument: Any, own: _Type, name: str) -> Any:
    if own["sparse"]:
        if isinstance(argument, Matrix):
            copy, transposed = argument._tidy_copy(), False
        else:
            copy, transposed = _sources.read(argument)
        csr = copy.host
        array = scipy_csr(csr.values, csr.columns, csr.offsets, csr.shape)
        array = array.T if transposed else array
    else:
        if hasattr(argument, "requires_grad"):
            from ._autograd import varies

            if varies(argument):
                raise ValueError(f"{name} requires a gradient, which would be lost")
            # NumPy has no bfloat16.
            widens = type_name(argument) == "bfloat16"
            argument = (argument.float() if widens else argument).numpy(force=True)
        if isinstance(argument, np.ma.MaskedArray):
            raise TypeError(f"the mask of {name} would be lost; use filled()")
        array = _as_elements(np.asarray(argument), _ELEMENTS[own["element"]], name)
    if len(array.shape) != len(own["shape"]) or any(
        size not in (None, given)
        for size, given in zip(own["shape"], array.shape, strict=True)
    ):
        expected = ", ".join(str("?" if n is None else n) for n in own["shape"])
        raise ValueError(f"{name} has the shape {array.shape}; expected ({expected})")
    return array


def _as_elements(array: Array, dtype: str, name: str) -> Array:
    """Reals may be rounded, but nothing else may change."""
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a dense array of numbers, not {array.dtype}")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C", copy=False)
    if converted.dtype != array.dtype:
        kept: Any = np.isinf if converted.dtype.kind == "f" else np.asarray
        if not np.array_equal(kept(array), kept(converted)):
            raise ValueError(f"{name} has an element that {dtype} cannot hold")
    return converted


class _Server:
    def __init__(self, text: str, budget: float | None) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="sparseditto-"))
        (source := self._folder / "module.mlir").write_text(text, encoding="utf-8")
        ours, theirs = socket.socketpair()
        flags = [f"--serve={theirs.fileno()}", f"--budget={budget}"]
        with ours, theirs, open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                ["sd-run", source, *flags[: 1 + (budget is not None)]],
                executable=_native.PROGRAM,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
            self._stream = ours.makefile("rwb")
        self._owner = os.getpid()
        self._stop = weakref.finalize(
            self, _stop, self._process, self._stream, self._folder, self._owner
        )
        with self._talking():
            length = int(self._read("uint32", 1)[0])
            self.functions = json.loads(self._read("uint8", length).data.tobytes())[
                "functions"
            ]

    def is_usable(self) -> bool:
        return self._stop.alive and self._owner == os.getpid()

    def messages(self) -> str:
        """Those since the last time."""
        with open(
            self._folder / "log", "r+", encoding="utf-8", errors="replace"
        ) as log:
            text = log.read()
            log.truncate(0)
        return text.replace(f"{self._folder}/", "")

    def call(self, number: int, arrays: list[Any]) -> list[Any]:
        from scipy.sparse import save_npz

        parts: list[Any] = [_words(number)]
        for place, array in enumerate(arrays):
            if not isinstance(array, np.ndarray):
                save_npz(path := self._folder / f"{place}.npz", array, compressed=False)
                parts += [_words(len(bytes(path))), bytes(path)]
            else:
                parts += [_words(*array.shape), array.reshape(-1).view("uint8")]
        with self._talking():
            self._stream.writelines(parts)
            self._stream.flush()
            self._read("int64", 1)
            results = [
                self._read_result(own) for own in self.functions[number]["results"]
            ]
        sys.stderr.write(self.messages())
        return results

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        """After any exception the two sides are out of step, so the server ends."""
        try:
            yield
        except (EOFError, ConnectionError):
            status = self._process.wait()
            cause = self.messages().strip() or f"the program ended with status {status}"
            self._stop()
            raise Error(cause) from None
        except BaseException:
            self._stop()
            raise

    def _read(self, dtype: Any, count: int) -> Array:
        array = np.empty(count, dtype)
        if self._stream.readinto(array.view("uint8").data) != array.nbytes:
            raise EOFError
        return array

    def _read_result(self, own: _Type) -> Any:
        from scipy.sparse import csr_array

        shape = tuple(self._read("int64", len(own["shape"])).tolist())
        element = _ELEMENTS[own["element"]]
        if not own["sparse"]:
            return self._read(element, math.prod(shape)).reshape(shape)[()]
        entry = [("row", "int64"), ("column", "int64"), ("value", element)]
        entries = self._read(entry, int(self._read("int64", 1)[0]))
        values = entries["value"].astype("float32" if element == "float16" else element)
        return csr_array((values, (entries["row"], entries["column"])), shape)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}q", *numbers)


def _stop(
    process: "subprocess.Popen[bytes]", stream: io.IOBase, folder: Path, owner: int
) -> None:
    # A forked child has the object, but the server is its parent's.
    if os.getpid() != owner:
        return
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    with contextlib.suppress(OSError):
        stream.close()
    shutil.rmtree(folder, ignore_errors=True)
