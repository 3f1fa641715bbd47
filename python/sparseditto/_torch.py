"""Operands of PyTorch: two custom operators, each the other's derivative.

An operator finds its matrix by a handle. It is also told the size of its result, so
that tracing needs no matrix.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor

from . import _autograd, _cpu, _exports, _gpu, _handles
from ._csr import Array
from ._kernels import Kernels
from ._resident import Arrays

T = TypeVar("T")

# A matrix's kernels and its handle, whether it is their transpose, and its rows.
Operand = tuple[Kernels, Tensor, bool, int]

TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# The elements that the gradient of the values gathers at once on the CPU.
_CHUNK = 1 << 22


class _Tensors(Arrays):
    def place(self, array: Tensor) -> tuple[int, int]:
        gpu = array.get_device()
        return gpu, torch.cuda.current_stream(gpu).cuda_stream

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def convert(self, array: Tensor, dtype: str, copy: bool = False) -> Tensor:
        converted = array.to(getattr(torch, dtype), copy=copy)
        return converted.contiguous() if copy else converted

    def empty(self, like: Tensor, shape: tuple[int, ...]) -> Tensor:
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


def lasting(work: Callable[[], T]) -> T:
    """Runs `work` so that its tensors belong to no transform, export or inference."""
    is_learning, probe = torch.is_grad_enabled(), torch.empty(0, device="cpu")
    if type(probe) is Tensor and not _autograd.is_transformed(probe):
        with torch.inference_mode(False), torch.set_grad_enabled(is_learning):
            return work()
    stream = torch.cuda.current_stream() if torch.cuda.is_initialized() else None  # type: ignore[no-untyped-call]

    def on_stream() -> T:
        place = nullcontext() if stream is None else torch.cuda.stream(stream)
        with place, torch.set_grad_enabled(is_learning):
            return work()

    # Those hold for one thread.
    with ThreadPoolExecutor(1) as other:
        return other.submit(on_stream).result()


def check_types(values: Tensor | None, operand: Tensor) -> None:
    for name, tensor in (("operand", operand), ("values", values)):
        if tensor is None:
            continue
        if tensor.dtype not in TYPES:
            raise TypeError(
                f"the type of the {name} is {tensor.dtype}; "
                "expected float16, bfloat16, float32 or float64"
            )
        if tensor is values and tensor.device != operand.device:
            raise ValueError(
                f"the values are on {tensor.device}, "
                f"and the operand is on {operand.device}"
            )


def multiply(
    matrix: Operand, values: Tensor | None, operand: Tensor, checks_order: bool
) -> Tensor:
    """`operand` is a matrix."""
    check_types(values, operand)
    call = MATMUL if torch.compiler.is_compiling() else _matmul
    result: Tensor = call(
        values, operand, handle_of(matrix), *matrix[2:], False, checks_order
    )
    return result


def sample(matrix: Operand, left: Tensor, right: Tensor, entries: int) -> Tensor:
    call = SAMPLED_MATMUL if torch.compiler.is_compiling() else _sampled_matmul
    sides = (right, left) if matrix[2] else (left, right)
    result: Tensor = call(*sides, handle_of(matrix), entries)
    return result


def handle_of(matrix: Operand) -> Tensor:
    kernels, handle = matrix[:2]
    # The compiler takes all that it traces for an export. A module's buffer, which is
    # not of integers, is stored anyway.
    if (
        torch.compiler.is_compiling()
        and not torch.compiler.is_dynamo_compiling()
        and torch.compiler.is_exporting()
        and handle.dtype == torch.int64
    ):
        return lasting(lambda: _handles.portable(kernels))
    return handle


def sum_type(operand: Tensor) -> torch.dtype:
    """Also the type of the values' gradient."""
    return torch.float64 if operand.dtype == torch.float64 else torch.float32


def on_gpu(tensor: Tensor) -> bool:
    return tensor.is_cuda


def _product(
    values: Tensor | None,
    operand: Tensor,
    handle: Tensor,
    transposed: bool,
    rows: int,
    is_derivative: bool = True,
    checks_order: bool = False,
) -> Tensor:
    """Derivatives leave the last two arguments out."""
    kernels = _handles.find(handle)
    # A traced graph may have been given another matrix.
    check_fit(kernels, (rows, operand.shape[0])[:: -1 if transposed else 1], values)
    if checks_order:
        kernels.order.check(values)
    # Values of f64 are narrowed later, once it is seen that nothing is lost.
    if values is not None and values.dtype not in (torch.float64, sum_type(operand)):
        values = values.to(sum_type(operand))
    if on_gpu(operand):
        deterministic = torch.are_deterministic_algorithms_enabled()
        result: Tensor = _gpu.multiply(
            TENSORS, kernels, values, operand, transposed, deterministic, is_derivative
        )
        return result
    on_host = None if values is None else values.numpy(force=True)
    wide = operand.to(sum_type(operand)).numpy(force=True)
    product = _cpu.multiply(kernels, on_host, wide, transposed, is_derivative)
    return torch.from_numpy(product).to(operand.dtype)


def check_fit(kernels: Kernels, shape: tuple[int, ...], values: Tensor | None) -> None:
    if shape != kernels.csr.shape:
        raise ValueError(f"the matrix has the shape {kernels.csr.shape}, not {shape}")
    if values is not None and values.shape[0] != kernels.entries:
        raise ValueError(
            f"there are {len(values)} values for {kernels.entries} entries"
        )


def _coordinates(kernels: Kernels) -> Array:
    return kernels.prepared("coordinates", False, kernels.csr.host.coordinates)


def _sampled_product(
    left: Tensor, right: Tensor, handle: Tensor, entries: int
) -> Tensor:
    """left @ right.T at the entries of the matrix, in the order of its values."""
    kernels = _handles.find(handle)
    result = _fake_sampled_product(left, right, handle, entries)
    check_fit(kernels, (left.shape[0], right.shape[0]), result)
    if not entries or not left.numel():
        return result.zero_()
    if on_gpu(left):
        ordered: Tensor = _gpu.sample(
            TENSORS,
            kernels,
            left,
            right,
            result,
            torch.are_deterministic_algorithms_enabled(),
        )
        return ordered
    rows, columns = torch.from_numpy(_coordinates(kernels))
    step = max(1, _CHUNK // left[0].numel())
    for start in range(0, entries, step):
        chunk = slice(start, start + step)
        terms = left.index_select(0, rows[chunk]).to(result.dtype)
        terms *= right.index_select(0, columns[chunk])
        torch.sum(terms, -1, out=result[chunk])
    return result


def _fake_product(
    values: Tensor | None,
    operand: Tensor,
    handle: Tensor,
    transposed: bool,
    rows: int,
    *_: bool,
) -> Tensor:
    return operand.new_empty((rows, operand.shape[1]))


def _fake_sampled_product(
    left: Tensor, right: Tensor, handle: Tensor, entries: int
) -> Tensor:
    return left.new_empty((entries, *left.shape[1:-1]), dtype=sum_type(left))


def _imitate_product(
    values: Tensor | None,
    operand: Tensor,
    handle: Tensor,
    transposed: bool,
    rows: int,
    is_derivative: bool = True,
    checks_order: bool = False,
) -> Tensor:
    kernels = _handles.find(handle)
    if values is None:
        values = operand.new_tensor(
            _exports.given_values(kernels.csr.host), dtype=torch.double
        )
    elif checks_order:
        kernels.order.check(torch.func.debug_unwrap(values))
    places = operand.new_tensor(_coordinates(kernels), dtype=torch.int64)
    terms = values.double()[:, None] * operand[places[int(not transposed)]]
    sums = terms.new_zeros(rows, operand.shape[1])
    return sums.index_add(0, places[int(transposed)], terms).to(operand.dtype)


def _imitate_sampled_product(
    left: Tensor, right: Tensor, handle: Tensor, entries: int
) -> Tensor:
    places = left.new_tensor(_coordinates(_handles.find(handle)), dtype=torch.int64)
    return (left[places[0]].double() * right[places[1]]).sum(-1).to(sum_type(left))


def _derive_matmul(
    ctx: Any,
    gradient: Tensor,
    values: Tensor | None,
    operand: Tensor,
    handle: Tensor,
    transposed: bool,
    rows: int,
    *_: bool,
) -> tuple[Tensor | None, Tensor | None]:
    of_values = of_operand = None
    if ctx.needs_input_grad[0]:
        left, right = (operand, gradient) if transposed else (gradient, operand)
        of_values = _sampled_matmul(left, right, handle, ctx.shapes[0][0])
    if ctx.needs_input_grad[1]:
        of_operand = _matmul(values, gradient, handle, not transposed, ctx.shapes[1][0])
    return of_values, of_operand


def _derive_sampled_matmul(
    ctx: Any,
    gradient: Tensor,
    left: Tensor,
    right: Tensor,
    handle: Tensor,
    entries: int,
) -> tuple[Tensor | None, Tensor | None]:
    def derive(side: int, other: Tensor) -> Tensor | None:
        if not ctx.needs_input_grad[side]:
            return None
        constants = handle, bool(side), ctx.shapes[side][0]
        if gradient.ndim == 1:
            return _matmul(gradient, other, *constants)
        heads = zip(gradient.unbind(1), other.unbind(1), strict=True)
        parts = [_matmul(*head, *constants) for head in heads]
        return torch.stack(parts, 1) if parts else other.new_zeros(ctx.shapes[side])

    return derive(0, right), derive(1, left)


def _define(name: str, work: Callable[..., Tensor], fake: Callable[..., Tensor]) -> Any:
    """Exported programs name the operator, so its signature may only grow."""
    schema = torch.library.infer_schema(work, mutates_args=())
    # A replay would run the captured kernels whatever matrix the handle names.
    tags = torch.Tag.cudagraph_unsafe, torch.Tag.pt2_compliant_tag
    for own in f"sparseditto::{name}", f"sparseditto::{name}.bare":
        torch.library.define(own, schema, tags=tags)
        torch.library.register_kernel(own, ("cpu", "cuda"), work)
        torch.library.register_fake(own, fake)
    return getattr(torch.ops.sparseditto, name)


_products = _define("matmul", _product, _fake_product)
_samples = _define("sampled_matmul", _sampled_product, _fake_sampled_product)
MATMUL, SAMPLED_MATMUL = _products.default, _samples.default
_matmul = _autograd.register(_products, _derive_matmul, _imitate_product)
_sampled_matmul = _autograd.register(
    _samples, _derive_sampled_matmul, _imitate_sampled_product
)
