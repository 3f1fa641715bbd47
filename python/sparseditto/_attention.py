"""Attention for PyTorch: two custom operators for the fused kernels.

The CPU, float64 and all derivatives but the first reverse one get the unfused steps.
"""

from typing import Any, cast

import torch
from torch import Tensor

from . import _autograd, _calls, _cuda, _handles, _torch, _unfused
from ._binding import AttentionBinding, AttentionKind
from ._error import Error
from ._kernels import Kernels
from ._resident import type_name
from ._task import Task
from ._torch import TENSORS
from ._unfused import TAGS, Settings

_PLAIN = {Tensor, torch.nn.Parameter, type(None)}


def attend(
    matrix: Any,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    weights: Tensor | None,
    bias: Tensor | None,
    settings: Settings,
) -> Tensor:
    """The arguments have been checked."""
    operand = matrix._for_operator()
    handle, transposed = _torch.handle_of(operand), operand[2]
    seed = torch.randint(1 << 62, (1,), device=q.device) if settings[3] else None
    tensors = q, k, v, weights, bias
    if not _torch.on_gpu(q) or q.dtype == torch.float64:
        pattern = handle, transposed, matrix.nnz
        return _unfused.attend(tensors, seed, pattern, settings)
    arguments = *tensors, seed, handle, transposed, *settings
    try:
        if _is_eager(tensors):
            return cast(Tensor, _Eager.apply(*arguments)[0])  # type: ignore[no-untyped-call]
    except Error:
        raise
    except RuntimeError:
        # It refuses transforms and the forward mode. Other faults come again.
        pass
    return cast(Tensor, _forward(*arguments)[0])


def _is_eager(tensors: tuple[Tensor | None, ...]) -> bool:
    """Whether they are of PyTorch's own classes, and nothing traces the call."""
    return (
        not torch.compiler.is_compiling()
        and _PLAIN.issuperset(map(type, tensors))
        and not _calls.is_traced()
    )


def _bind(kernels: Kernels, like: Tensor, task: Task) -> AttentionBinding:
    offsets, columns, _ = _unfused.rows_of(kernels, like, task.transposed)
    addresses, stream = [offsets.data_ptr(), columns.data_ptr()], TENSORS.place(like)[1]
    shape = len(offsets) - 1, kernels.csr.shape[not task.transposed]
    return AttentionBinding(shape, [offsets, columns], addresses, task, stream)


def _launch(
    names: tuple[str, ...],
    arrays: tuple[Tensor | None, ...],
    handle: Tensor,
    transposed: bool,
    settings: Settings,
) -> Tensor | None:
    """`names` are the C API's. Returns the order of the kernels' entries, if the call
    has a bias. Small graphs wait for this function, so it does little."""
    own = {
        name: array.contiguous()
        for name, array in zip(names, arrays, strict=True)
        if array is not None
    }
    q, v, bias = own["queries"], own["values"], own.get("bias")
    (rows, heads, key_width), (cols, _, width) = q.shape, v.shape
    kernels = _handles.find(handle)
    _torch.check_fit(kernels, (cols, rows) if transposed else (rows, cols), bias)
    gpu, stream = TENSORS.place(q)
    is_fixed = (
        kernels.options.deterministic or torch.are_deterministic_algorithms_enabled()
    )
    task = Task(gpu, transposed, "float32", is_fixed)
    score, scale, slope, dropout = settings
    kind = AttentionKind(type_name(q), score, heads, key_width, width)
    call, order = kind.call(), None
    call.scale, call.slope, call.dropout = scale, slope, dropout
    with _cuda.context(gpu):
        capture = _cuda.capture_of(stream)
        binding = kernels.prepared(
            ("attention", task), capture is not None, lambda: _bind(kernels, q, task)
        )
        if kernels.options.budget is not None and capture is None:
            kernels.search(binding, kind, stream)
        if bias is not None:
            order = _unfused.rows_of(kernels, q, transposed)[2]
            own["bias"] = (bias if order is None else bias[order]).float()
            call.biasHeads = bias.shape[1] if bias.ndim == 2 else 1
        for name, array in own.items():
            setattr(call, name, array.data_ptr())

        def allocate(size: int) -> int:
            own["workspace"] = q.new_empty(size, dtype=torch.uint8)
            return own["workspace"].data_ptr()

        binding.run(kind, call, "resultGradient" in own, allocate, stream, capture)
    return order


_FORWARD = (
    *("queries", "keys", "values", "weights", "bias", "seed"),
    *("result", "statistics"),
)
_BACKWARD = (
    *_FORWARD,
    *("resultGradient", "queryGradient", "keyGradient", "valueGradient"),
    *("weightGradient", "biasGradient"),
)


def _empty_results(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    rows, heads = q.shape[:2]
    statistics = q.new_empty((rows, heads, 2), dtype=torch.float32)
    return q.new_empty((rows, heads, v.shape[2])), statistics


def _run_forward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    weights: Tensor | None,
    bias: Tensor | None,
    seed: Tensor | None,
    handle: Tensor,
    transposed: bool,
    score: str,
    scale: float,
    slope: float,
    dropout: float,
) -> tuple[Tensor, Tensor]:
    """Exported programs name the operator, so its signature may only grow."""
    if bias is not None:
        _handles.find(handle).order.check(bias)
    result, statistics = _empty_results(q, k, v)
    arrays = q, k, v, weights, bias, seed, result, statistics
    _launch(_FORWARD, arrays, handle, transposed, (score, scale, slope, dropout))
    return result, statistics


def _empty_gradients(inputs: list[Tensor | None], *rest: Any) -> list[Tensor]:
    """Those of the weights are by row, and those of the bias by head."""
    q, k, v, weights, bias = inputs[:5]
    assert q is not None and k is not None and v is not None
    entries = bias.shape[0] if bias is not None and rest[3] else 0
    return [
        *(own.new_empty(own.shape) for own in (q, k, v)),
        q.new_empty((0, *q.shape[1:]) if weights is None else q.shape),
        q.new_empty((entries, q.shape[1]), dtype=torch.float32),
    ]


def _run_backward(
    inputs: list[Tensor | None],
    result: Tensor,
    statistics: Tensor,
    gradient: Tensor,
    wants_bias: bool,
    handle: Tensor,
    transposed: bool,
    score: str,
    scale: float,
    slope: float,
    dropout: float,
) -> list[Tensor]:
    gradients = _empty_gradients(inputs, result, statistics, gradient, wants_bias)
    wanted = (own if own.numel() else None for own in gradients)
    arrays = *inputs, result, statistics, gradient, *wanted
    settings = score, scale, slope, dropout
    order = _launch(_BACKWARD, arrays, handle, transposed, settings)
    if order is not None and wants_bias:
        gradients[4] = torch.empty_like(gradients[4]).index_put_((order,), gradients[4])
    return gradients


def _save(ctx: Any, inputs: Any, output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:7], *output)
    ctx.constants = inputs[7:]
    ctx.mark_non_differentiable(output[1])


def _imitate(*arguments: Any) -> tuple[Tensor, Tensor]:
    *tensors, seed, handle, transposed = arguments[:8]
    pattern = handle, transposed, None
    return _unfused.attend(tensors, seed, pattern, arguments[8:]), _empty_results(
        *tensors
    )[1]


def _derive(ctx: Any, gradient: Tensor, _: Any) -> tuple[Tensor | None, ...]:
    *inputs, handle, result, statistics = ctx.saved_tensors
    needs, found = ctx.needs_input_grad, list[Any]()
    # Tracers have neither a derivative nor a batch.
    is_eager = not torch.compiler.is_compiling() and type(gradient) is Tensor
    if is_eager and gradient.numel() and not _calls.is_plain(gradient):
        found = _unfused.derive(inputs, handle, ctx.constants, gradient, needs[:5])
    else:
        # A transform wraps any new tensor.
        is_direct = _is_eager((gradient, *inputs)) and not _autograd.is_transformed(
            torch.empty(0, device="cpu")
        )
        call = _run_backward if is_direct else _backward
        found = call(
            inputs, result, statistics, gradient, needs[4], handle, *ctx.constants
        )
        if needs[3]:
            found[3] = found[3].sum(0)
        if needs[4] and inputs[4].ndim == 1:
            found[4] = found[4].sum(1)
    return tuple(found[i] if is_needed else None for i, is_needed in enumerate(needs))


class _Eager(torch.autograd.Function):
    """Spares a call the dispatcher, which takes longer than a small graph's kernels."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        output = _run_forward(*arguments)
        _save(ctx, arguments, output)
        return output

    backward = staticmethod(_derive)


_forward, _backward = (
    torch.library.custom_op(f"sparseditto::{name}", work, mutates_args=(), tags=TAGS)
    for name, work in (
        ("attention", _run_forward),
        ("attention_backward", _run_backward),
    )
)
_forward.register_fake(_empty_results)
_backward.register_fake(_empty_gradients)
_forward.register_autograd(_derive, setup_context=_save)
_autograd.reroute(torch.ops.sparseditto.attention.default, _imitate, _imitate)
