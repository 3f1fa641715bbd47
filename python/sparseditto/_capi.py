"""The part of sparseditto.h that the package calls."""

import ctypes
import struct
from ctypes import c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from . import _native
from ._error import Error

VALUE_TYPES = {"float32": 1, "float64": 2}
DENSE_TYPES = {**VALUE_TYPES, "float16": 5, "bfloat16": 6}
I32, I64 = 3, 4
HOST, DEVICE = 1, 2
TRANSPOSE, CANONICAL, NARROW_RESULT = 1, 2, 16
FIXED_VALUES, DETERMINISTIC = 32, 64
UPPER, UNIT_DIAGONAL = 1, 2
OPERAND_FLAGS = {"float16": 4, "bfloat16": 8}
SEMIRINGS = {
    "min-plus": 128,
    "max-plus": 256,
    "min-times": 512,
    "max-times": 1024,
    "or-and": 2048,
}
SCORES = "dot", "gat", "gatv2"
REDUCTIONS = {"sum": 0, "mean": 1, "max": 2, "min": 3}


class Pattern(ctypes.Structure):
    """SparsedittoCsr."""

    _fields_ = (
        ("structSize", c_size_t),
        ("rows", c_int64),
        ("cols", c_int64),
        ("entries", c_int64),
        ("rowOffsets", c_void_p),
        ("columns", c_void_p),
        ("offsetType", c_int32),
        ("columnType", c_int32),
        ("valueType", c_int32),
        ("memory", c_int32),
        ("flags", c_uint64),
    )


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class AttentionCall(ctypes.Structure):
    """SparsedittoAttentionCall."""

    _fields_ = (
        ("structSize", c_size_t),
        *_fields(c_int32, "type score"),
        *_fields(c_int64, "heads keyWidth width"),
        *_fields(c_void_p, "queries keys values weights bias"),
        ("biasHeads", c_int64),
        *_fields(c_double, "scale slope dropout"),
        *_fields(c_void_p, "seed result statistics workspace resultGradient"),
        *_fields(c_void_p, "queryGradient keyGradient valueGradient"),
        *_fields(c_void_p, "weightGradient biasGradient"),
    )


# SparsedittoCoo. Filling a Structure would take a tenth of a small product's time.
ENTRY_LIST = struct.Struct("NqqqPPPqii")


def describe(
    shape: tuple[int, int],
    entries: int,
    indices: list[tuple[int, int]],
    value_type: str,
    flags: int = 0,
) -> Pattern:
    """`indices` has the address and the item size of the offsets and the columns."""
    addresses = [address for address, _ in indices]
    types = [I32 if size == 4 else I64 for _, size in indices]
    fields = *shape, entries, *addresses, *types, VALUE_TYPES[value_type], DEVICE, flags
    return Pattern(ctypes.sizeof(Pattern), *fields)


_DENSE = [c_double, c_void_p, c_int64]
_LIST = [c_void_p, c_void_p, c_int32, c_int64]
# The result and the parameters. A result of c_int32 is a status.
_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "LastError": (c_char_p, []),
    "MatrixCreate": (c_int32, [c_void_p, c_void_p, c_int64, c_void_p, c_void_p]),
    "MatrixSearch": (c_int32, [c_void_p, c_int64, c_double]),
    "MatrixWait": (c_int32, [c_void_p, c_double, c_void_p, c_void_p]),
    "MatrixDestroy": (None, [c_void_p]),
    "MatrixSetValues": (c_int32, [c_void_p, c_void_p, c_int32, c_void_p]),
    "Spmm": (c_int32, [c_void_p, c_int64, *_DENSE, *_DENSE, c_void_p]),
    "SpgemmCreateWithoutPlan": (c_int32, [c_int32, c_void_p]),
    "SpgemmDestroy": (None, [c_void_p]),
    "SpgemmCount": (c_int32, [c_void_p] * 8),
    "SpgemmFill": (c_int32, [c_void_p] * 4),
    "ReducerCreate": (c_int32, [c_void_p]),
    "Reduce": (c_int32, _LIST + [c_void_p] * 4),
    "ReduceGradient": (c_int32, _LIST + [c_void_p] * 7),
    "ReducePositions": (
        c_int32,
        [c_void_p, c_void_p, c_uint64, c_int64, *[c_void_p] * 4],
    ),
    "SddmmCreate": (c_int32, [c_void_p] * 3),
    "SddmmDestroy": (None, [c_void_p]),
    "SddmmMultiplyHeads": (
        c_int32,
        [c_void_p, c_int64, *[c_int64, c_void_p] * 3, c_void_p],
    ),
    "SolverCreate": (
        c_int32,
        [c_void_p, c_void_p, c_uint64, c_int64, c_void_p, c_void_p],
    ),
    "SolverDestroy": (None, [c_void_p]),
    "SolverSetValues": (c_int32, [c_void_p] * 3),
    "Solve": (c_int32, [c_void_p, c_int64, *[c_void_p, c_int64] * 2, c_void_p]),
    "SolveIn": (
        c_int32,
        [c_void_p, c_int64, *[c_void_p, c_int64] * 2, c_void_p, c_void_p],
    ),
    "SolverWorkspace": (c_int64, [c_void_p, c_int64]),
    "SolveOnHost": (c_int32, [c_void_p, c_void_p, c_uint64, c_int64, c_void_p]),
    "SolverSearch": (c_int32, [c_void_p, c_int64, c_double]),
    "SolverWait": (c_int32, [c_void_p, c_double, c_void_p, c_void_p]),
    "AttentionCreate": (c_int32, [c_void_p, c_int64, c_void_p, c_void_p]),
    "AttentionDestroy": (None, [c_void_p]),
    "AttentionWorkspace": (c_int32, [c_void_p, c_void_p, c_int32, c_void_p, c_void_p]),
    "AttentionForward": (c_int32, [c_void_p] * 3),
    "AttentionBackward": (c_int32, [c_void_p] * 3),
    "AttentionSearch": (c_int32, [c_void_p, c_void_p, c_double]),
    "AttentionWait": (c_int32, [c_void_p, c_double, c_void_p]),
}


def load(path: Path) -> ctypes.CDLL:
    """The library's functions raise Error where they would return a failure."""
    loaded = ctypes.CDLL(str(path))

    def check(status: Any, function: Any, arguments: Any) -> Any:
        if status:
            raise Error(loaded.sparsedittoLastError().decode(errors="replace"))

    for name, (result, parameters) in _FUNCTIONS.items():
        function = getattr(loaded, f"sparseditto{name}")
        function.restype, function.argtypes = result, parameters
        if result is c_int32:
            function.errcheck = check
    return loaded


@cache
def library() -> ctypes.CDLL:
    return load(_native.LIBRARY)
