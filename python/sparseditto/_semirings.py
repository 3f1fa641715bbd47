"""Products whose terms are not summed: each row's mean, extreme or disjunction."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _binding, _capi, _cuda, _gpu, _narrowing, _numpy
from ._csr import Array
from ._kernels import Kernels
from ._resident import type_name

_OF_REDUCTIONS = {
    **dict.fromkeys(["sum", "mean"], "plus-times"),
    **dict.fromkeys(["max", "amax"], "max-times"),
    **dict.fromkeys(["min", "amin"], "min-times"),
}
_REALS = "float16", "bfloat16", "float32", "float64"


def choose(reduce: str | None, semiring: str | None, wants_positions: bool) -> str:
    if reduce is not None and semiring is not None:
        raise ValueError("give reduce or semiring, but not both")
    for name, given, known in (
        ("reduce", reduce, [*_OF_REDUCTIONS]),
        ("semiring", semiring, ["plus-times", *_capi.SEMIRINGS]),
    ):
        if given is not None and given not in known:
            raise ValueError(f"{name} is {given!r}; expected one of {', '.join(known)}")
    chosen = semiring or _OF_REDUCTIONS[reduce or "sum"]
    if wants_positions and not chosen.startswith(("min", "max")):
        raise ValueError("only a minimum or a maximum has positions")
    return chosen


class Entries:
    """A matrix's entries by row, in the library and on the device of an operand."""

    def __init__(
        self, kernels: Kernels, transposed: bool, library: str, values: Any, like: Any
    ) -> None:
        self._kernels, self._transposed, self._like = kernels, transposed, like
        self._receivers, self._library = kernels.csr.shape[transposed], library
        self._xp: Any = sys.modules[{"PyTorch": "torch"}.get(library, library.lower())]
        # None on the CPU.
        self._arrays: Any = _numpy.CUPY if library == "CuPy" else None
        if library == "PyTorch":
            from . import _calls, _torch

            try:
                _calls.check_tensors(like, *[values] * (values is not None))
            except _calls.Left as left:
                raise TypeError(f"only a sum can be taken where {left}") from None
            self._arrays = _torch.TENSORS if _torch.on_gpu(like) else None

    def _convert(self, array: Any, dtype: str) -> Any:
        if self._library == "PyTorch":
            return array.to(getattr(self._xp, dtype))
        return array.astype(dtype, copy=False)

    def _own(self, name: str, dtype: str = "int32") -> Any:
        if self._arrays is not None:
            return _gpu.on_gpu(self._arrays, self._kernels, self._like, name, dtype)
        return self._xp.asarray(
            getattr(self._kernels.csr.host, name).astype(dtype, copy=False)
        )

    def _kept(self, name: str, make: Any) -> Any:
        arrays, like = self._arrays, self._like
        if arrays is None:
            return self._kernels.prepared((name, self._library), False, make)
        return self._kernels.prepared(
            (name, self._library, arrays.place(like)[0]),
            _gpu.is_capturing(arrays, like),
            lambda: arrays.upload(like, make(), "int32"),
        )

    def _coordinates(self) -> tuple[Any, Any]:
        """For each entry, its row of the result and its row of the operand."""

        def list_rows() -> Any:
            offsets, count = self._own("offsets"), self._kernels.entries
            if self._arrays is not None:
                return self._arrays.count_below(offsets, count + 1)[1:] - 1
            return self._xp.asarray(
                np.arange(len(offsets) - 1).repeat(np.diff(offsets))
            )

        rows, columns = self._kept("rows", list_rows), self._own("columns")
        return (columns, rows) if self._transposed else (rows, columns)

    def _counts(self) -> Any:
        """Of the entries of each row of the result, as a column."""

        def count() -> Any:
            if not self._transposed:
                return self._xp.diff(self._own("offsets"))
            if not self._kernels.entries:
                return self._own("offsets")[:1][[0] * self._receivers]
            return self._xp.bincount(self._own("columns"), minlength=self._receivers)

        return self._kept(f"counts of side {int(self._transposed)}", count)[:, None]

    def as_reals(self, values: Any, x: Any) -> Any:
        """Integers are promoted as in SciPy."""
        if self._library == "PyTorch" or x.dtype.kind not in "biu":
            return x
        size = (self._kernels.csr.values if values is None else values).itemsize
        return x.astype(np.promote_types(x.dtype, f"f{size}"))

    def mean(self, add: Callable[[Any], Any], x: Any) -> Any:
        """`add` gives the sums, which 16 bits might not hold."""
        is_half = type_name(x) in _REALS[:2]
        sums = add(self._convert(x, "float32") if is_half else x)
        divisors = self._convert(self._counts().clip(1, None), type_name(sums))
        return self._convert(sums / divisors, type_name(x))

    def zero_empty_rows(self, result: Any) -> Any:
        return self._xp.where(self._counts() > 0, result, 0)

    def multiply(
        self, values: Any, x: Any, semiring: str, wants_positions: bool
    ) -> tuple[Any, Any]:
        """The result for a matrix `x`, and perhaps positions among `values`."""
        given, csr = type_name(x), self._kernels.csr
        if semiring == "or-and":
            x, given = self._convert(x != 0, "float32"), "float32"
        for name, array in (("operand", x), ("values", values)):
            if array is not None and type_name(array) not in _REALS:
                raise TypeError(
                    f"the type of the {name} is {array.dtype}; expected a real one"
                )
        is_narrow = csr.fits_float32 if values is None else values.itemsize < 8
        dtype = "float32" if is_narrow and given != "float64" else "float64"
        x = self._convert(x, dtype)
        values = None if values is None else self._convert(values, dtype)
        varies = semiring != "or-and" and self._vary(x, values)
        result, positions = self._reduce(values, x, semiring, wants_positions or varies)
        if semiring == "or-and":
            return result > 0, None
        if varies:
            result = self._redo(values, x, semiring, result, positions)
        narrow = self._convert(result, given)
        if dtype == "float64" and given != dtype:
            _narrowing.check_result(result, self._convert(result, "float32"), False)
        if wants_positions and csr.order is not None:
            positions = self._xp.where(positions < 0, -1, self._own("order")[positions])
        return narrow, self._convert(positions, "int64") if wants_positions else None

    def _vary(self, *tensors: Any) -> bool:
        if self._library != "PyTorch":
            return False
        from . import _autograd

        return any(map(_autograd.varies, tensors))

    def _by_row(self, values: Any, dtype: str) -> Any:
        if values is None:
            return self._own("values", dtype)
        return values if self._kernels.csr.order is None else values[self._own("order")]

    def _redo(
        self, values: Any, x: Any, semiring: str, result: Any, positions: Any
    ) -> Any:
        """From the winning terms alone, so that PyTorch has all derivatives."""
        if not self._kernels.entries:
            return result + x[:0].sum(0) + self._by_row(values, type_name(x)).sum()
        exists, places = positions >= 0, positions.clamp(min=0).long()
        entries = self._by_row(values, type_name(x))[places].where(exists, 0)
        operands = x.gather(0, self._coordinates()[1][places].long()).where(exists, 0)
        terms = entries + operands if semiring.endswith("plus") else entries * operands
        return terms.where(exists, result)

    def _reduce(
        self, values: Any, x: Any, semiring: str, finds: bool
    ) -> tuple[Any, Any]:
        arrays, shape = self._arrays, (self._receivers, x.shape[1])
        if self._library == "PyTorch":
            x, values = x.detach(), None if values is None else values.detach()
        if arrays is None:
            own = *self._coordinates(), self._by_row(values, type_name(x)), x
            host = [a.numpy(force=True) if hasattr(a, "numpy") else a for a in own]
            result, positions = _on_host(shape, semiring, finds, *host)
            return self._xp.asarray(result), self._xp.asarray(positions)
        if not (self._kernels.entries and x.shape[1]):
            zeros = arrays.zeros(x, shape)
            return zeros + _neutral(semiring), arrays.convert(zeros - 1, "int32")
        flag = _capi.SEMIRINGS[semiring]
        result = _gpu.launch(
            arrays, self._kernels, values, x, self._transposed, False, flag
        )
        return result, self._locate(values, x, flag, result) if finds else None

    def _locate(self, values: Any, x: Any, flag: int, result: Any) -> Any:
        arrays, (rows, columns) = self._arrays, self._coordinates()
        x, by_row = (
            arrays.contiguous(x),
            arrays.contiguous(self._by_row(values, type_name(x))),
        )
        positions = arrays.empty(columns, result.shape)
        listed = _capi.ENTRY_LIST.pack(
            _capi.ENTRY_LIST.size,
            len(result),
            len(x),
            len(rows),
            *map(arrays.address, (rows, columns, by_row)),
            1,
            _capi.I32,
            _capi.VALUE_TYPES[type_name(x)],
        )
        gpu, stream = arrays.place(x)
        addresses = map(arrays.address, (x, result, positions))
        with _cuda.context(gpu):
            _capi.library().sparsedittoReducePositions(
                _binding.reducer(gpu), listed, flag, x.shape[1], *addresses, stream
            )
        return positions


def _neutral(semiring: str) -> float:
    return np.inf if semiring.startswith("min") else -np.inf


def _on_host(
    shape: tuple[int, int], semiring: str, finds: bool, *arrays: Array
) -> tuple[Array, Array]:
    rows, columns, values, x = arrays
    extreme = np.minimum if semiring.startswith("min") else np.maximum
    combine = {"plus": np.add, "times": np.multiply, "and": np.logical_and}
    result = np.full(shape[::-1], _neutral(semiring), x.dtype)
    positions = np.full(shape[::-1] if finds else (0, 0), -1)
    with np.errstate(all="ignore"):
        for j, column in enumerate(x.T):
            terms = combine[semiring.partition("-")[2]](values, column[columns]).astype(
                x.dtype
            )
            extreme.at(result[j], rows, terms)
            if finds:
                wins = np.flatnonzero((terms == result[j][rows]) | np.isnan(terms))
                np.maximum.at(positions[j], rows[wins], wins)
    return np.ascontiguousarray(result.T), np.ascontiguousarray(positions.T)
