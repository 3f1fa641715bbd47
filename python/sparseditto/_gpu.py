"""The product on a GPU, for the arrays of any library."""

from collections.abc import Hashable
from typing import Any

from . import _cuda, _narrowing
from ._binding import Binding, SampledBinding
from ._csr import Csr
from ._kernels import Kernels
from ._resident import Arrays, Resident, type_name
from ._task import Task

# What the tuned kernels' vector loads need.
_ALIGNMENT = 16
_SECTOR = 32


def multiply(
    arrays: Arrays,
    kernels: Kernels,
    values: Any,
    operand: Any,
    transposed: bool,
    deterministic: bool = False,
    is_derivative: bool = False,
) -> Any:
    """`operand` is a matrix, and `values` is None or of any floating type."""
    csr = kernels.csr
    rows, width = csr.shape[transposed], operand.shape[1]
    if not csr.entries or not width:
        return arrays.zeros(operand, (rows, width))

    def product(values: Any, operand: Any) -> Any:
        return launch(arrays, kernels, values, operand, transposed, deterministic)

    is_wide = operand.itemsize == 8
    if values is None:
        if is_wide or csr.fits_float32:
            return product(None, operand)
    else:
        converted = arrays.convert(values, "float64" if is_wide else "float32")
        if converted.itemsize >= values.itemsize:
            return product(converted, operand)
        if is_capturing(arrays, operand):
            raise TypeError(
                "a CUDA graph cannot check that float32 holds values of float64; "
                "convert the values to float32, or the operand to float64"
            )
        if not _narrowing.loses(values, converted):
            return product(converted, operand)

    result = product(values, arrays.convert(operand, "float64"))
    if not is_capturing(arrays, operand):
        narrow = arrays.convert(result, "float32")
        _narrowing.check_result(result, narrow, is_derivative)
    return arrays.convert(result, type_name(operand))


def multiply_again(
    arrays: Arrays, kernels: Kernels, vector: Any, transposed: bool
) -> Any:
    """A solver's product, which waits for the host: the matrix's own values times a
    contiguous vector on the current GPU. None unless all is ready for it."""
    gpu, stream = arrays.place(vector)
    options, shape = kernels.options, kernels.csr.shape
    task = Task(gpu, transposed, type_name(vector), options.deterministic)
    binding = kernels.found(_binding_name(task, None))
    address = arrays.address(vector)
    if (
        binding is None
        or vector.shape != (shape[not transposed],)
        or address % _ALIGNMENT
        or (options.budget is not None and not binding.kinds.get(1))
    ):
        return None
    with _cuda.context(gpu):
        if _cuda.capture_of(stream) is not None:
            return None
        result = arrays.empty(vector, (shape[transposed],))
        binding.multiply(None, address, arrays.address(result), 1, stream, None)
    return result


def _binding_name(task: Task, values: Any) -> Hashable:
    """Products with the caller's values get a binding of their own. Otherwise they
    would change what a graph of the others computes."""
    return "binding", task, values is None


def is_capturing(arrays: Arrays, array: Any) -> bool:
    gpu, stream = arrays.place(array)
    with _cuda.context(gpu):
        return _cuda.capture_of(stream) is not None


def launch(
    arrays: Arrays,
    kernels: Kernels,
    values: Any,
    operand: Any,
    transposed: bool,
    deterministic: bool,
    semiring: int = 0,
) -> Any:
    """`values` is None or of the type of the operand's sums."""
    csr = kernels.csr
    rows, width = csr.shape[transposed], operand.shape[1]
    padded = _padded_width(csr, width, operand.itemsize)
    operand = _aligned(arrays, operand, padded)
    result = arrays.empty(operand, (rows, padded))

    gpu, stream = arrays.place(operand)
    deterministic = deterministic or kernels.options.deterministic
    task = Task(gpu, transposed, type_name(operand), deterministic, semiring)
    with _cuda.context(gpu):
        capture = _cuda.capture_of(stream)
        capturing = capture is not None
        if values is not None:
            values = in_row_order(arrays, kernels, values, capturing)
        name = _binding_name(task, values)
        binding = kernels.prepared(
            name, capturing, lambda: _bind(arrays, kernels, values, operand, task)
        )
        if kernels.options.budget is not None and not capturing:
            kernels.search(binding, padded, stream)
        binding.multiply(
            None if values is None else arrays.address(values),
            arrays.address(operand),
            arrays.address(result),
            padded,
            stream,
            capture,
        )
    return result if padded == width else arrays.contiguous(result[:, :width])


def on_gpu(
    arrays: Arrays,
    kernels: Kernels,
    like: Any,
    name: str,
    dtype: str,
    capturing: bool = False,
) -> Any:
    """One of the matrix's arrays, which all of its bindings there share."""
    return kernels.prepared(
        (name, dtype, type(arrays), arrays.place(like)[0]),
        capturing,
        lambda: arrays.upload(like, getattr(kernels.csr, name), dtype),
    )


def indices_on_gpu(arrays: Arrays, kernels: Kernels, like: Any) -> list[Any]:
    names = "offsets", "columns"
    return [on_gpu(arrays, kernels, like, name, "int32") for name in names]


def _bind(
    arrays: Arrays, kernels: Kernels, values: Any, like: Any, task: Task
) -> Binding:
    own = indices_on_gpu(arrays, kernels, like)
    if values is None:
        own.append(values := on_gpu(arrays, kernels, like, "values", task.value_type))
    addresses = [arrays.address(array) for array in (*own[:2], values)]
    return Binding(kernels.csr.shape, own, addresses, task, arrays.place(like)[1])


def sample(
    arrays: Arrays,
    kernels: Kernels,
    left: Any,
    right: Any,
    result: Any,
    deterministic: bool,
) -> Any:
    """left @ right.T at the matrix's entries, in the order of the caller's values.

    `result` is room for them, in the type of the sums. No array is empty.
    """
    heads, width = (1, *left.shape[1:])[-2:]
    padded = _padded_width(kernels.csr, width, left.itemsize)
    left, right = (
        _aligned(arrays, own.reshape(-1, width), padded) for own in (left, right)
    )
    gpu, stream = arrays.place(left)
    task = Task(
        gpu, False, type_name(left), deterministic or kernels.options.deterministic
    )

    def bind() -> SampledBinding:
        own = indices_on_gpu(arrays, kernels, left)
        addresses = [arrays.address(array) for array in own]
        return SampledBinding(kernels.csr.shape, own, addresses, task, stream)

    def invert() -> Any:
        order = on_gpu(arrays, kernels, result, "order", "int32")
        return arrays.upload(result, arrays.stable_order(order), "int32")

    with _cuda.context(gpu):
        capture = _cuda.capture_of(stream)
        binding = kernels.prepared(("sampled", task), capture is not None, bind)
        addresses = arrays.address(left), arrays.address(right), arrays.address(result)
        binding.multiply(*addresses, heads, padded, stream, capture)
    if kernels.csr.order is None:
        return result
    name = "places", type(arrays), gpu
    return result[kernels.prepared(name, capture is not None, invert)]


def _aligned(arrays: Arrays, operand: Any, padded: int) -> Any:
    """Contiguous and aligned, and with zeros up to `padded` columns."""
    rows, width = operand.shape
    if padded == width:
        operand = arrays.contiguous(operand)
        if arrays.address(operand) % _ALIGNMENT == 0:
            return operand
    copy = arrays.zeros(operand, (rows, padded))
    copy[:, :width] = operand
    return copy


def _padded_width(csr: Csr | Resident, width: int, itemsize: int) -> int:
    """Kernels read misaligned rows one element at a time. Where each row is read
    dozens of times, copying the operand and the result costs little beside that."""
    row_bytes = width * itemsize
    is_heavy = csr.entries >= max(1 << 20, 32 * sum(csr.shape))
    if not is_heavy or row_bytes < _SECTOR or row_bytes % _ALIGNMENT == 0:
        return width
    return (row_bytes + -row_bytes % _SECTOR) // itemsize


def in_row_order(arrays: Arrays, kernels: Kernels, values: Any, capturing: bool) -> Any:
    if kernels.csr.order is None:
        return arrays.contiguous(values)
    return values[on_gpu(arrays, kernels, values, "order", "int32", capturing)]
