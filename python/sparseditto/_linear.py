"""Multiplies with only those weights of a pruned `nn.Linear` that are not zero."""

from typing import Any

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]
from torch.nn import Linear, functional
from torch.nn.utils.parametrize import is_parametrized

from ._calls import (
    PICKLE_VERSION,
    Left,
    Outcomes,
    check_tensors,
    check_version,
    is_plain,
)
from ._graphs import Graphs
from ._matrix import Matrix

# With more of its weights left, a layer's dense product is the faster at any size.
_MOST_DENSITY = 1 / 8
# From so many zeros on, a user would call it pruned.
_PRUNED = 1 / 4


class _State:
    def __init__(self) -> None:
        self.graphs, self.outcomes = Graphs(1), Outcomes()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (PICKLE_VERSION,)


def restore(version: int) -> _State:
    """Pickles name this function, so it must keep its name and its module."""
    check_version(version)
    return _State()


def _state(layer: Linear) -> _State:
    state: _State = vars(layer)["_sparseditto"]
    return state


def _density(layer: Linear) -> float:
    weight: Any = layer.weight
    if hasattr(layer, "weight_orig") and hasattr(layer, "weight_mask"):
        # After a load, `weight` is stale until the next call.
        weight = layer.get_parameter("weight_orig") * layer.get_buffer("weight_mask")
    if type(weight) not in (Tensor, torch.nn.Parameter) or weight.is_meta:
        return 1
    if weight.layout != torch.strided or not weight.numel():
        return 1
    return int(weight.count_nonzero()) / int(weight.numel())


def is_pruned(layer: Any) -> bool:
    # Reading a parametrized weight may change it.
    if type(layer) is PrunedLinear or is_parametrized(layer, "weight"):
        return True
    return _density(layer) <= 1 - _PRUNED


def take(layer: Any) -> None:
    if type(layer) is Linear and _density(layer) <= _MOST_DENSITY:
        layer.__class__ = PrunedLinear
        vars(layer)["_sparseditto"] = _State()


def describe(layer: Any) -> str:
    if type(layer) is PrunedLinear:
        return f"Linear was {_state(layer).outcomes}"
    if type(layer) is not Linear:
        return f"{type(layer).__name__} was left: it is a subclass of Linear"
    if (density := _density(layer)) <= _MOST_DENSITY:
        return "Linear was left: it was not accelerated since it was pruned"
    return (
        f"Linear was left: {density:.0%} of its weights remain, "
        f"and above {_MOST_DENSITY:.1%} a dense product is faster"
    )


class PrunedLinear(Linear):
    """Pickles name this class, so it must keep its name and its module."""

    def forward(self, input: Tensor) -> Tensor:
        if not is_scripting():  # noqa: SIM102
            if not torch.compiler.is_compiling():
                result = _state(self).outcomes.attempt(_multiply, self, input)
                if result is not None:
                    return result
        return functional.linear(input, self.weight, self.bias)


def _multiply(layer: PrunedLinear, x: Tensor) -> Tensor:
    weight, bias = layer.weight, layer.bias
    check_tensors(x, weight)
    if (x.dtype, x.device, x.shape[-1:]) != (
        weight.dtype,
        weight.device,
        weight.shape[1:],
    ):
        raise Left("its input does not fit its weights")
    if x.dtype not in (torch.float32, torch.float64) or torch.is_autocast_enabled(
        x.device.type
    ):
        raise Left("a dense product is faster in this type")
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        raise Left("a CUDA graph would miss a change to its pattern")
    flat = x.reshape(-1, x.shape[-1])
    # The first look at the weights waits for the GPU, which must be worth it too.
    _check_gain(flat, weight, 0)
    entries = int(weight.count_nonzero())
    if not 0 < entries <= _MOST_DENSITY * weight.numel():
        raise Left("it has no weights left, or too many")
    _check_gain(flat, weight, entries)
    rows, columns = torch.nonzero_static(weight, size=entries).T.contiguous()
    shape = weight.shape[0], weight.shape[1]
    graph = _state(layer).graphs.find(rows, columns, torch.sparse_coo, shape, None)
    assert graph
    matrix = graph.with_weights(
        weight.detach()[rows, columns], weight.requires_grad and torch.is_grad_enabled()
    )
    result: Tensor = _Product.apply(flat, weight, matrix)  # type: ignore[no-untyped-call]
    return (result if bias is None else result + bias).view(*x.shape[:-1], shape[0])


def _check_gain(x: Tensor, weight: Tensor, entries: int) -> None:
    """By rough times on an H100, in microseconds. The CPU is there for testing."""
    if not x.is_cuda:
        return
    is_tf32 = x.itemsize == 4 and torch.backends.cuda.matmul.fp32_precision == "tf32"
    dense = len(x) * weight.numel() / (170e6 if is_tf32 else 25e6)
    moved = 3 * weight.nbytes + 2 * len(x) * sum(weight.shape) * x.itemsize
    if dense < 400 + moved / 0.8e6 + len(x) * entries * x.itemsize / 12e6:
        raise Left("a dense product is faster at this size")


class _Product(torch.autograd.Function):
    """A weight that is zero has a gradient too, so that product stays dense."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, matrix: Matrix) -> Tensor:
        ctx.matrix = matrix
        of_x, of_weight, _ = ctx.needs_input_grad
        ctx.save_for_backward(x if of_weight else None, weight if of_x else None)
        return matrix.matmul(x.T).T.clone(memory_format=torch.contiguous_format)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        of_x = None
        if weight is not None:
            of_x = (
                gradient @ weight
                if not is_plain(gradient)
                else ctx.matrix.T.matmul(gradient.T).T
            )
        return of_x, None if x is None else gradient.T @ x, None
