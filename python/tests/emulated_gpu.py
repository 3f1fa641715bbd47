"""Sends CPU tensors down the package's GPU path, and to the emulator.

The tuner, the C API and the kernels are the real ones. Only the driver is not.
"""

import ctypes
from collections import Counter
from ctypes import c_bool, c_int64, c_void_p
from functools import cache
from pathlib import Path
from threading import get_ident

from sparseditto import _binding, _capi, _cuda, _torch

LIBRARY = Path(__file__).parents[2] / "build/unittests/libSparseDittoEmulated.so"
# By the type codes of sparseditto.h.
_BYTES = {1: 4, 2: 8, 3: 4, 4: 8}


@cache
def _load():
    library = _capi.load(LIBRARY)
    library.sparsedittoTestAllocate.argtypes = [c_int64]
    library.sparsedittoTestAllocate.restype = c_void_p
    for copy in (library.sparsedittoTestUpload, library.sparsedittoTestDownload):
        copy.argtypes, copy.restype = [c_void_p, c_void_p, c_int64], c_bool
    library.sparsedittoTestFree.argtypes = [c_void_p]
    library.sparsedittoTestStart()
    return library


class EmulatedGpu:
    """Stands in for both libraries. `log` has what was done, and on which stream."""

    def __init__(self, monkeypatch):
        self.stream, self.capture, self.log = 0, None, []
        self._real, self._sizes, self._contexts = _load(), {}, Counter()
        # For each matrix, its arrays on the emulator.
        self._copies = {}
        self._library = lambda: self
        monkeypatch.setattr(_capi, "library", self._library)
        monkeypatch.setattr(_cuda, "driver", lambda: self)
        monkeypatch.setattr(_cuda, "context", _cuda.Context)
        monkeypatch.setattr(_torch, "on_gpu", lambda tensor: True)
        monkeypatch.setattr(_torch.TENSORS, "place", lambda array: (0, self.stream))
        monkeypatch.setattr(_binding, "reducer", cache(_binding.reducer.__wrapped__))
        self._release = _binding._release
        monkeypatch.setattr(_binding, "_release", self._release_while_patched)

    def _release_while_patched(self, *arguments):
        if _capi.library is self._library:
            self._release(*arguments)

    def count(self, what):
        return sum(name == what for name, _ in self.log)

    def __getattr__(self, name):
        if name in _cuda._FUNCTIONS:
            return lambda *arguments: None
        return getattr(self._real, name)

    def cuCtxPushCurrent_v2(self, context):
        self._contexts[get_ident()] += 1

    def cuCtxPopCurrent_v2(self, context):
        self._contexts[get_ident()] -= 1

    def cuStreamGetCaptureInfo_v2(self, stream, status, number, *rest):
        status._obj.value = self.capture is not None
        number._obj.value = self.capture or 0

    def cuStreamWaitEvent(self, stream, event, flags):
        self._note("wait", stream)

    def _upload_indices(self, pattern):
        p = _capi.Pattern.from_buffer_copy(pattern._obj)
        p.rowOffsets = self._upload(p.rowOffsets, (p.rows + 1) * _BYTES[p.offsetType])
        p.columns = self._upload(p.columns, p.entries * _BYTES[p.columnType])
        return p

    def sparsedittoSddmmCreate(self, pattern, stream, handle):
        self._note("bind", stream)
        p = self._upload_indices(pattern)
        self._real.sparsedittoSddmmCreate(ctypes.byref(p), None, handle)
        self._measure(p, handle)

    def sparsedittoMatrixCreate(self, pattern, values, calls, stream, handle):
        self._note("create", stream)
        p = self._upload_indices(pattern)
        copy = self._upload(values, p.entries * _BYTES[p.valueType])
        self._real.sparsedittoMatrixCreate(ctypes.byref(p), copy, calls, None, handle)
        self._measure(p, handle)
        self._copies[handle._obj.value] = p.rowOffsets, p.columns, copy

    def _measure(self, p, handle):
        is_half = any(p.flags & flag for flag in _capi.OPERAND_FLAGS.values())
        size = 2 if is_half else _BYTES[p.valueType]
        rows, cols = (p.cols, p.rows) if p.flags & _capi.TRANSPOSE else (p.rows, p.cols)
        of_values = p.entries * _BYTES[p.valueType]
        self._sizes[handle._obj.value] = rows * size, cols * size, of_values

    def sparsedittoMatrixDestroy(self, handle):
        self._note("destroy", None)
        self._real.sparsedittoMatrixDestroy(handle)
        for copy in self._copies.pop(handle.value):
            self._real.sparsedittoTestFree(copy)

    def sparsedittoMatrixSearch(self, handle, width, budget):
        self._note("search", width)
        self._real.sparsedittoMatrixSearch(handle, width, budget)

    def sparsedittoMatrixWait(self, handle, seconds, stream, is_over):
        self._real.sparsedittoMatrixWait(handle, seconds, None, is_over)

    def sparsedittoMatrixSetValues(self, handle, values, memory, stream):
        self._note("values", stream)
        copy, size = self._copies[handle.value][2], self._sizes[handle.value][2]
        assert self._real.sparsedittoTestUpload(copy, values, size)
        self._real.sparsedittoMatrixSetValues(handle, copy, memory, None)

    def steps(self, width):
        """Of each matrix, in the order in which they were made."""
        step = self._real.sparsedittoMatrixStep
        return [step(c_void_p(handle), c_int64(width)) for handle in self._copies]

    def sparsedittoSpmm(self, handle, width, alpha, b, ldb, beta, c, ldc, stream):
        self._note("multiply", stream)
        self.width = width
        assert b % 16 == 0 and c % 16 == 0
        of_c, of_b, _ = self._sizes[handle.value]
        ctypes.memset(c, 0xFF, of_c * ldc)
        x = self._upload(b, of_b * ldb)
        y = self._upload(c, of_c * ldc)
        self._real.sparsedittoSpmm(handle, width, alpha, x, ldb, beta, y, ldc, None)
        assert self._real.sparsedittoTestDownload(c, y, of_c * ldc)
        self._real.sparsedittoTestFree(x)
        self._real.sparsedittoTestFree(y)

    def sparsedittoSddmmMultiplyHeads(
        self, handle, heads, width, a, lda, b, ldb, out, stream
    ):
        self._note("sample", stream)
        of_a, of_b, of_out = self._sizes[handle.value]
        ctypes.memset(out, 0xFF, of_out * heads)
        left, right = self._upload(a, of_a * lda), self._upload(b, of_b * ldb)
        values = self._upload(out, of_out * heads)
        self._real.sparsedittoSddmmMultiplyHeads(
            handle, heads, width, left, lda, right, ldb, values, None
        )
        assert self._real.sparsedittoTestDownload(out, values, of_out * heads)
        for copy in (left, right, values):
            self._real.sparsedittoTestFree(copy)

    def sparsedittoAttentionCreate(self, pattern, calls, stream, handle):
        self._note("bind", stream)
        p = self._upload_indices(pattern)
        self._real.sparsedittoAttentionCreate(ctypes.byref(p), calls, None, handle)
        self._sizes[handle._obj.value] = p.rows, p.cols, p.entries

    def _attend(self, function, is_backward, handle, given, stream):
        self._note("attend", stream)
        call, room = _capi.AttentionCall.from_buffer_copy(given._obj), c_int64()
        self._real.sparsedittoAttentionWorkspace(
            handle, given, is_backward, None, ctypes.byref(room)
        )
        rows, cols, entries = self._sizes[handle.value]
        size = call.heads * _BYTES.get(call.type, 2)
        key, value = size * call.keyWidth, size * call.width
        sizes = [
            (rows * key, "queries queryGradient weightGradient"),
            (cols * key, "keys keyGradient"),
            (cols * value, "values valueGradient"),
            (rows * value, "result resultGradient"),
            (key, "weights"),
            (4 * entries * call.biasHeads, "bias"),
            (4 * entries * call.heads, "biasGradient"),
            (8, "seed"),
            (8 * rows * call.heads, "statistics"),
            (room.value, "workspace"),
        ]
        places = [
            (name, address, count)
            for count, names in sizes
            for name in names.split()
            if (address := getattr(call, name))
        ]
        for name, address, count in places:
            setattr(call, name, self._upload(address, count))
        function(handle, ctypes.byref(call), None)
        for name, address, count in places:
            assert self._real.sparsedittoTestDownload(
                address, getattr(call, name), count
            )
            self._real.sparsedittoTestFree(getattr(call, name))
        self.is_tuned = bool(self._real.sparsedittoAttentionIsTuned(handle))

    def sparsedittoAttentionForward(self, *arguments):
        self._attend(self._real.sparsedittoAttentionForward, False, *arguments)

    def sparsedittoAttentionBackward(self, *arguments):
        self._attend(self._real.sparsedittoAttentionBackward, True, *arguments)

    def sparsedittoSolverCreate(self, pattern, values, flags, calls, stream, handle):
        self._note("bind", stream)
        p = self._upload_indices(pattern)
        copy = self._upload(values, p.entries * _BYTES[p.valueType])
        self._real.sparsedittoSolverCreate(
            ctypes.byref(p), copy, flags, calls, None, handle
        )
        self._measure(p, handle)

    def sparsedittoSolverSetValues(self, handle, values, stream):
        copy = self._upload(values, self._sizes[handle.value][2])
        self._real.sparsedittoSolverSetValues(handle, copy, None)

    def sparsedittoSolverWait(self, handle, seconds, stream, is_over):
        self._real.sparsedittoSolverWait(handle, seconds, None, is_over)

    def sparsedittoSolve(self, *arguments):
        self.sparsedittoSolveIn(*arguments[:-1], None, arguments[-1])

    def sparsedittoSolveIn(self, handle, width, b, ldb, x, ldx, workspace, stream):
        self._note("solve in" if workspace else "solve", stream)
        size = self._sizes[handle.value][0] * ldb
        both = self._upload(b, size)
        arguments = handle, width, both, ldb, both, ldx
        if workspace:
            needed = self._real.sparsedittoSolverWorkspace(handle, width)
            room = self._upload(workspace, needed)
            self._real.sparsedittoSolveIn(*arguments, room, None)
            self._real.sparsedittoTestFree(room)
        else:
            self._real.sparsedittoSolve(*arguments, None)
        assert self._real.sparsedittoTestDownload(x, both, size)
        self._real.sparsedittoTestFree(both)
        self.is_tuned = bool(
            self._real.sparsedittoSolverIsTuned(handle, c_int64(width))
        )

    def _reduce(self, function, reducer, entries, reduction, width, *arrays):
        """`arrays` are B, C, the counts, and any of the three gradients."""
        self.log.append(("reduce", arrays[-1]))
        self.width = width
        fields = list(_capi.ENTRY_LIST.unpack(entries))
        _, rows, cols, count, *_, heads, index_type, value_type = fields
        size, index = _BYTES[value_type], count * _BYTES[index_type]
        of_b, of_c = cols * width * size, rows * width * size
        of_counts = of_c if reduction > 1 else 4 * rows
        of_values = count * heads * size
        if function is self._real.sparsedittoReducePositions:
            of_counts = 4 * rows * width
        sizes = index, index, of_values, of_b, of_c, of_counts, of_c, of_b, of_values
        given = *fields[4:7], *arrays[:-1]
        places = list(zip(given, sizes, strict=False))
        copies = [address and self._upload(address, n) for address, n in places]
        fields[4:7] = copies[:3]
        function(
            reducer, _capi.ENTRY_LIST.pack(*fields), reduction, width, *copies[3:], None
        )
        for (address, count), copy in zip(places, copies, strict=True):
            if address:
                assert self._real.sparsedittoTestDownload(address, copy, count)
                self._real.sparsedittoTestFree(copy)

    def sparsedittoReduce(self, *arguments):
        self._reduce(self._real.sparsedittoReduce, *arguments)

    def sparsedittoReducePositions(self, *arguments):
        self._reduce(self._real.sparsedittoReducePositions, *arguments)

    def sparsedittoReduceGradient(self, *arguments):
        self._reduce(self._real.sparsedittoReduceGradient, *arguments)

    def sparsedittoSpgemmCount(self, handle, a, av, b, bv, offsets, entries, stream):
        self._note("spgemm", stream)
        operands = []
        for pattern, values in ((a, av), (b, bv)):
            p = self._upload_indices(pattern)
            size = _BYTES[p.valueType]
            operands += [ctypes.byref(p), self._upload(values, p.entries * size)]
        count = 8 * (a._obj.rows + 1)
        copy = self._upload(offsets, count)
        self._real.sparsedittoSpgemmCount(handle, *operands, copy, entries, None)
        assert self._real.sparsedittoTestDownload(offsets, copy, count)
        self._sizes[handle.value] = [own * entries._obj.value for own in (4, size)]

    def sparsedittoSpgemmFill(self, handle, columns, values, stream):
        places = list(zip((columns, values), self._sizes[handle.value], strict=True))
        copies = [self._upload(*place) for place in places]
        self._real.sparsedittoSpgemmFill(handle, *copies, None)
        for (address, size), copy in zip(places, copies, strict=True):
            assert self._real.sparsedittoTestDownload(address, copy, size)

    def _upload(self, address, size):
        copy = self._real.sparsedittoTestAllocate(size)
        assert self._real.sparsedittoTestUpload(copy, address, size)
        return copy

    def _note(self, what, stream):
        assert self._contexts[get_ident()] > 0
        self.log.append((what, stream))
