"""The product on a GPU, for the arrays of any library."""

from typing import Any, Protocol

from . import _cuda
from ._csr import Array, Csr
from ._kernels import Kernels
from ._tuner import Task

# What the tuned kernels' vector loads need.
_ALIGNMENT = 16
_SECTOR = 32


class Arrays(Protocol):
    """What differs between libraries. New arrays go where `like` is."""

    def place(self, array: Any) -> tuple[int, int]:
        """The array's GPU, and the current stream there."""

    def address(self, array: Any) -> int: ...

    def contiguous(self, array: Any) -> Any: ...

    def empty(self, like: Any, shape: tuple[int, int]) -> Any: ...

    def zeros(self, like: Any, shape: tuple[int, int]) -> Any: ...

    def upload(self, like: Any, array: Array) -> Any:
        """A copy that may be kept, and used on any stream."""


def multiply(
    arrays: Arrays,
    kernels: Kernels,
    values: Any,
    operand: Any,
    transposed: bool,
    deterministic: bool = False,
) -> Any:
    """`operand` is a matrix of f32 or f64, and `values` is None or of that type."""
    csr = kernels.csr
    rows, (cols, width) = csr.shape[transposed], operand.shape
    if not csr.entries or not width:
        return arrays.zeros(operand, (rows, width))

    padded = _padded_width(csr, width, operand.itemsize)
    if padded == width:
        operand = arrays.contiguous(operand)
    if padded != width or arrays.address(operand) % _ALIGNMENT:
        given, operand = operand, arrays.zeros(operand, (cols, padded))
        operand[:, :width] = given
    result = arrays.empty(operand, (rows, padded))

    gpu, stream = arrays.place(operand)
    dtype = "float32" if operand.itemsize == 4 else "float64"
    deterministic = deterministic or kernels.options.deterministic
    task = Task(gpu, transposed, dtype, padded, deterministic)
    with _cuda.context(gpu):
        capture = _cuda.capture_of(stream)
        capturing = capture is not None
        binding = kernels.binding(task, values is None, stream, capturing)
        if values is not None:
            values = _in_row_order(arrays, kernels, values, gpu, capturing)
        binding.multiply(
            None if values is None else arrays.address(values),
            arrays.address(operand),
            arrays.address(result),
            stream,
            capture,
        )
    return result if padded == width else arrays.contiguous(result[:, :width])


def _padded_width(csr: Csr, width: int, itemsize: int) -> int:
    """Kernels read misaligned rows one element at a time. Where each row is read
    dozens of times, copying the operand and the result costs little beside that."""
    row_bytes = width * itemsize
    is_heavy = csr.entries >= max(1 << 20, 32 * sum(csr.shape))
    if not is_heavy or row_bytes < _SECTOR or row_bytes % _ALIGNMENT == 0:
        return width
    return (row_bytes + -row_bytes % _SECTOR) // itemsize


def _in_row_order(
    arrays: Arrays, kernels: Kernels, values: Any, gpu: int, capturing: bool
) -> Any:
    if (order := kernels.csr.order) is None:
        return arrays.contiguous(values)
    name = ("order", type(arrays), gpu)
    return values[
        kernels.prepared(name, capturing, lambda: arrays.upload(values, order))
    ]
