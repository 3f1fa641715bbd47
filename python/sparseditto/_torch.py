"""Operands of PyTorch: two custom operators, each the other's derivative.

An operator finds its matrix by `key`. It is also told the size of its result, so
that tracing needs no matrix.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from . import _autograd, _cpu, _gpu
from ._csr import Array
from ._kernels import Kernels
from ._resident import Arrays

_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# The elements that the gradient of the values gathers at once on the CPU.
_CHUNK = 1 << 22


class _Tensors(Arrays):
    def place(self, array: Tensor) -> tuple[int, int]:
        return array.get_device(), torch.cuda.current_stream(array.device).cuda_stream

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def convert(self, array: Tensor, dtype: str, copy: bool = False) -> Tensor:
        converted = array.to(getattr(torch, dtype), copy=copy)
        return converted.contiguous() if copy else converted

    def empty(self, like: Tensor, shape: tuple[int, int]) -> Tensor:
        return like.new_empty(shape)

    def zeros(self, like: Tensor, shape: tuple[int, int]) -> Tensor:
        return like.new_zeros(shape)

    def upload(self, like: Tensor, array: Any, dtype: str) -> Tensor:
        def work() -> Tensor:
            own = torch.as_tensor(array, device=like.device).to(getattr(torch, dtype))
            if own is not array and own.is_cuda:
                torch.cuda.current_stream(own.device).synchronize()
            return own

        # The caller's stream may still be writing it.
        if isinstance(array, Tensor) and array.is_cuda:
            torch.cuda.current_stream(array.device).synchronize()

        # While torch.compile warms a CUDA graph up, this thread allocates in the
        # graph's pool, where nothing may outlive the call.
        with ThreadPoolExecutor(1) as other:
            return other.submit(work).result()

    def download(self, array: Tensor) -> Array:
        return array.numpy(force=True)

    def stable_order(self, keys: Tensor) -> Tensor:
        return keys.argsort(stable=True)

    def count_below(self, keys: Tensor, bounds: int) -> Tensor:
        numbers = torch.arange(bounds, dtype=keys.dtype, device=keys.device)
        return torch.searchsorted(keys, numbers)


TENSORS = _Tensors()


def multiply(
    key: int,
    values: Tensor | None,
    operand: Tensor,
    transposed: bool,
    rows: int,
    checks_order: bool,
) -> Tensor:
    """`operand` is a matrix."""
    for name, tensor in (("operand", operand), ("values", values)):
        if tensor is None:
            continue
        if tensor.dtype not in _TYPES:
            raise TypeError(
                f"the type of the {name} is {tensor.dtype}; "
                "expected float16, bfloat16, float32 or float64"
            )
        if tensor.device != operand.device:
            raise ValueError(
                f"the values are on {tensor.device}, "
                f"and the operand is on {operand.device}"
            )
    result: Tensor = _matmul(
        values, operand, key, transposed, rows, False, checks_order
    )
    return result


def _sum_type(operand: Tensor) -> torch.dtype:
    """Also the type of the values' gradient."""
    return torch.float64 if operand.dtype == torch.float64 else torch.float32


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


@torch.library.custom_op(
    "sparseditto::matmul", mutates_args=(), device_types=("cpu", "cuda")
)
def _matmul(
    values: Tensor | None,
    operand: Tensor,
    key: int,
    transposed: bool,
    rows: int,
    is_derivative: bool = True,
    checks_order: bool = False,
) -> Tensor:
    """Derivatives leave the last two arguments out."""
    kernels = Kernels.find(key)
    if checks_order:
        kernels.order.check(values)
    # Values of f64 are narrowed later, once it is seen that nothing is lost.
    if values is not None and values.dtype != torch.float64:
        values = values.to(_sum_type(operand))
    if on_gpu(operand):
        deterministic = torch.are_deterministic_algorithms_enabled()
        result: Tensor = _gpu.multiply(
            TENSORS, kernels, values, operand, transposed, deterministic, is_derivative
        )
        return result
    on_host = None if values is None else values.numpy(force=True)
    wide = operand.to(_sum_type(operand)).numpy(force=True)
    product = _cpu.multiply(kernels, on_host, wide, transposed, is_derivative)
    return torch.from_numpy(product).to(operand.dtype)


@torch.library.custom_op(
    "sparseditto::sampled_matmul", mutates_args=(), device_types=("cpu", "cuda")
)
def _sampled_matmul(left: Tensor, right: Tensor, key: int, entries: int) -> Tensor:
    """left @ right.T at the entries of the matrix, in the order of its values."""
    kernels = Kernels.find(key)
    result = left.new_empty(entries, dtype=_sum_type(left))
    if not entries or not left.shape[1]:
        return result.zero_()
    if on_gpu(left):
        ordered: Tensor = _gpu.sample(TENSORS, kernels, left, right, result)
        return ordered
    rows, columns = kernels.prepared(
        "coordinates", False, lambda: torch.from_numpy(kernels.csr.host.coordinates())
    )
    step = max(1, _CHUNK // left.shape[1])
    for start in range(0, entries, step):
        chunk = slice(start, start + step)
        terms = left.index_select(0, rows[chunk]).to(result.dtype)
        terms *= right.index_select(0, columns[chunk])
        torch.sum(terms, 1, out=result[chunk])
    return result


@_matmul.register_fake
def _(
    values: Tensor | None,
    operand: Tensor,
    key: int,
    transposed: bool,
    rows: int,
    *_: bool,
) -> Tensor:
    return operand.new_empty((rows, operand.shape[1]))


@_sampled_matmul.register_fake
def _(left: Tensor, right: Tensor, key: int, entries: int) -> Tensor:
    return left.new_empty(entries, dtype=_sum_type(left))


def _derive_matmul(
    ctx: Any,
    gradient: Tensor,
    values: Tensor | None,
    operand: Tensor,
    key: int,
    transposed: bool,
    rows: int,
) -> tuple[Tensor | None, Tensor | None]:
    of_values = of_operand = None
    if ctx.needs_input_grad[0]:
        left, right = (operand, gradient) if transposed else (gradient, operand)
        of_values = _sampled_matmul(left, right, key, ctx.shapes[0][0])
    if ctx.needs_input_grad[1]:
        of_operand = _matmul(values, gradient, key, not transposed, ctx.shapes[1][0])
    return of_values, of_operand


def _derive_sampled_matmul(
    ctx: Any, gradient: Tensor, left: Tensor, right: Tensor, key: int, entries: int
) -> tuple[Tensor | None, Tensor | None]:
    of_left = of_right = None
    if ctx.needs_input_grad[0]:
        of_left = _matmul(gradient, right, key, False, ctx.shapes[0][0])
    if ctx.needs_input_grad[1]:
        of_right = _matmul(gradient, left, key, True, ctx.shapes[1][0])
    return of_left, of_right


_autograd.register("matmul", _derive_matmul)
_autograd.register("sampled_matmul", _derive_sampled_matmul)
