"""Triangular solves for PyTorch: a custom operator with a reverse mode."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from . import _autograd, _handles, _solves, _torch
from ._solves import Triangle
from ._unfused import TAGS, places_of


def solve(
    matrix: _torch.Operand,
    values: Tensor | None,
    b: Tensor,
    triangle: Triangle,
    checks_order: bool,
) -> Tensor:
    _torch.check_types(values, b)
    handle = _torch.handle_of(matrix)
    # The values' gradient needs the range of their own type.
    wide = b if values is None else b.to(torch.promote_types(b.dtype, values.dtype))
    x: Tensor = _solve(values, wide, handle, *triangle, checks_order)
    return x.to(b.dtype)


@torch.library.custom_op("sparseditto::solve", mutates_args=(), tags=TAGS)
def _solve(
    values: Tensor | None,
    b: Tensor,
    handle: Tensor,
    transposed: bool,
    lower: bool,
    unit_diagonal: bool,
    checks_order: bool,
) -> Tensor:
    """Exported programs name the operator, so its signature may only grow."""
    kernels, triangle = (
        _handles.find(handle),
        Triangle(transposed, lower, unit_diagonal),
    )
    _torch.check_fit(kernels, (len(b), len(b)), values)
    if checks_order:
        kernels.order.check(values)
    if _torch.on_gpu(b):
        is_fixed = torch.are_deterministic_algorithms_enabled()
        x: Tensor = _solves.on_gpu(
            _torch.TENSORS, kernels, values, b, triangle, is_fixed
        )
    else:
        given = None if values is None else values.double().numpy(force=True)
        x = torch.from_numpy(
            _solves.on_cpu(kernels, given, b.double().numpy(force=True), triangle)
        )
    return x.to(b.dtype)


@_solve.register_fake
def _(values: Tensor | None, b: Tensor, *rest: Any) -> Tensor:
    return b.new_empty(b.shape)


def _save(ctx: Any, inputs: Any, output: Tensor) -> None:
    ctx.save_for_backward(
        inputs[0], inputs[2], output if ctx.needs_input_grad[0] else None
    )
    ctx.triangle = inputs[3:6]


def _derive(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (values, handle, x), (transposed, lower, unit_diagonal) = (
        ctx.saved_tensors,
        ctx.triangle,
    )
    of_b = _solve(
        values, gradient, handle, not transposed, not lower, unit_diagonal, False
    )
    of_values = None
    if ctx.needs_input_grad[0]:
        entries = values.shape[0]
        rows, columns, _ = places_of(None, handle, transposed, entries, x.device)
        is_read = (rows - columns if lower else columns - rows) >= int(unit_diagonal)
        matrix: Any = None, handle, transposed, x.shape[0]
        of_values = -_torch.sample(matrix, of_b, x, entries).where(is_read, 0)
    return of_values, of_b, None, None, None, None, None


def _refuse(*_: Any) -> NoReturn:
    raise NotImplementedError(
        "a triangular solve has no forward mode, and takes no torch.func"
    )


_solve.register_autograd(_derive, setup_context=_save)
_autograd.reroute(torch.ops.sparseditto.solve.default, _refuse, _refuse)
