"""Operands of NumPy and of CuPy, which has the same interface."""

import sys
from typing import Any

import numpy as np

from . import _cpu, _gpu
from ._csr import Array
from ._kernels import Kernels
from ._resident import Arrays, Resident

# Leaves the number of pairs of neighbours from the first that falls within a row.
_FIND_FALL = """
if (columns[i + 1] < columns[i] && pairs - i > after[0]) {
  int low = 0, high = rows;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (offsets[middle] <= i) low = middle + 1; else high = middle;
  }
  if (offsets[low] != i + 1) atomicMax(&after[0], int(pairs - i));
}
"""


class _CupyArrays(Arrays):
    """The operand's device is current."""

    def place(self, array: Any) -> tuple[int, int]:
        return array.data.device_id, sys.modules["cupy"].cuda.get_current_stream().ptr

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def contiguous(self, array: Any) -> Any:
        return sys.modules["cupy"].ascontiguousarray(array)

    def convert(self, array: Any, dtype: str, copy: bool = False) -> Any:
        with array.device:
            if not copy:
                return array.astype(dtype, copy=False)
            # Unlike astype, this loads no kernel where a plain copy will do.
            result = sys.modules["cupy"].empty(array.shape, dtype)
            sys.modules["cupy"].copyto(result, array, "unsafe")
            return result

    def empty(self, like: Any, shape: tuple[int, ...]) -> Any:
        return sys.modules["cupy"].empty(shape, like.dtype)

    def zeros(self, like: Any, shape: tuple[int, int]) -> Any:
        return sys.modules["cupy"].zeros(shape, like.dtype)

    def upload(self, like: Any, array: Any, dtype: str) -> Any:
        copy = sys.modules["cupy"].asarray(array).astype(dtype, copy=False)
        sys.modules["cupy"].cuda.get_current_stream().synchronize()
        return copy

    def download(self, array: Any) -> Array:
        copy: Array = array.get()
        return copy

    def stable_order(self, keys: Any) -> Any:
        return keys.argsort()

    def count_below(self, keys: Any, bounds: int) -> Any:
        return keys.searchsorted(sys.modules["cupy"].arange(bounds, dtype=keys.dtype))

    def first_fall(self, matrix: Resident) -> int | None:
        """Every `tune` asks this. CuPy loads or compiles a kernel for each operation
        on arrays, and ten of those take longer than hundreds of products."""
        if matrix.order is not None:
            return super().first_fall(matrix)
        cupy, pairs = sys.modules["cupy"], matrix.entries - 1
        after = cupy.zeros(1, "int32")
        inputs = "raw int32 offsets, raw int32 columns, int32 rows, int32 pairs"
        find = cupy.ElementwiseKernel(inputs, "raw int32 after", _FIND_FALL, "fall")
        find(matrix.offsets, matrix.columns, matrix.shape[0], pairs, after, size=pairs)
        count = int(after.get()[0])
        return pairs - count if count else None


CUPY = _CupyArrays()


def multiply_again(kernels: Kernels, operand: Any, transposed: bool) -> Any:
    """`operand` is CuPy's. Gives None where `multiply` is needed."""
    current = sys.modules["cupy"].cuda.runtime.getDevice()
    if operand.data.device_id != current or not operand.flags.c_contiguous:
        return None
    return _gpu.multiply_again(CUPY, kernels, operand, transposed)


def check_type(name: str, array: Any) -> None:
    """Passes over None."""
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"the mask of the {name} would be lost; use filled()")
    if array is not None and (array.dtype.kind != "f" or array.itemsize > 8):
        raise TypeError(
            f"the type of the {name} is {array.dtype}; "
            "expected float16, float32 or float64"
        )


def multiply(kernels: Kernels, values: Any, operand: Any, transposed: bool) -> Any:
    """`operand` is a matrix, and `values` is None or of its library."""
    if not isinstance(operand, np.ma.MaskedArray):
        own = kernels.csr.values if values is None else values
        if operand.dtype.kind in "biu":
            operand = operand.astype(
                np.promote_types(operand.dtype, f"f{own.itemsize}")
            )
        if operand.dtype.kind == "c" and operand.itemsize <= 16:
            # A real matrix takes the two parts of each number as two columns.
            pairs = operand.copy(order="C").view(operand.real.dtype)
            return multiply(kernels, values, pairs, transposed).view(operand.dtype)
    check_type("operand", operand)
    check_type("values", values)
    if isinstance(operand, np.ndarray):
        result = _cpu.multiply(kernels, values, operand, transposed)
        return result.astype(operand.dtype, copy=False)
    if values is not None and values.device != operand.device:
        raise ValueError(
            f"the values are on GPU {values.device.id}, "
            f"and the operand is on GPU {operand.device.id}"
        )
    with operand.device:
        return _gpu.multiply(CUPY, kernels, values, operand, transposed)
