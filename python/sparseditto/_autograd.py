"""Derivatives in both modes for a custom operator that is linear in two tensors.

`register_autograd` serves traced graphs, but knows only the reverse mode. So there
is a Function for torch.func, and one of the older, quicker kind for all other calls.
"""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.overrides import has_torch_function

from ._error import Error

Derive = Callable[..., tuple[Tensor | None, Tensor | None]]

# Under any of torch.func's transforms this key comes first, also in traced graphs.
_TRANSFORMS = "FuncTorchDynamicLayerFrontMode"
_LIBRARY = torch.library.Library("sparseditto", "IMPL")  # type: ignore[no-untyped-call]


class _Sum(torch.autograd.Function):
    """A `jvp` runs with the forward mode off, and only a Function turns it on again
    for the outer transforms. A plain sum would drop their tangents."""

    @staticmethod
    def forward(first: Tensor, second: Tensor) -> Tensor:
        return first + second

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Any:
        return _Sum.apply(*tangents)  # type: ignore[no-untyped-call]

    @staticmethod
    def vmap(info: Any, axes: Any, *terms: Tensor) -> tuple[Tensor, int]:
        first, second = (
            term if axis is None else term.movedim(axis, 0)
            for term, axis in zip(terms, axes, strict=True)
        )
        return first + second, 0


def register(
    overloads: Any, derive: Derive, imitate: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    """Returns the way to call an operator, which takes two tensors, a matrix's handle
    and constants. Derivatives leave out all constants but the first two. Its overload
    `bare` gets no reverse mode of its own, which saves a third of a call's time.

    `derive(ctx, gradient, first, second, handle, *constants)` gives the gradients
    that `ctx.needs_input_grad` asks for. A tensor that neither needs is None, and
    `ctx.shapes` has its shape. `imitate` does the operator's work with PyTorch's own.
    """
    operator, bare = overloads.default, overloads.bare

    def save(ctx: Any, inputs: Any, output: Tensor) -> None:
        first, second, handle, *ctx.constants = inputs
        ctx.shapes = None if first is None else first.shape, second.shape
        of_first, of_second = ctx.needs_input_grad[:2]
        ctx.save_for_backward(
            first if of_second else None, second if of_first else None, handle
        )
        ctx.set_materialize_grads(False)

    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients: tuple[Tensor | None, Tensor | None] = None, None
        if gradient is not None:
            gradients = derive(ctx, gradient, *ctx.saved_tensors, *ctx.constants)
        return *gradients, *(None for _ in ctx.needs_input_grad[2:])

    def forward(*arguments: Any) -> Any:
        return operator(*arguments)

    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        save(ctx, inputs, output)
        ctx.save_for_forward(*inputs[:3])

    def jvp(
        ctx: Any, of_first: Tensor | None, of_second: Tensor | None, *_: Any
    ) -> Any:
        first, second, handle = ctx.saved_tensors
        terms = [
            function.apply(*factors, handle, *ctx.constants[:2])
            for tangent, *factors in (
                (of_first, of_first, second),
                (of_second, first, of_second),
            )
            if tangent is not None
        ]
        return _Sum.apply(*terms) if len(terms) > 1 else terms[0]  # type: ignore[no-untyped-call]

    def vmap(info: Any, axes: Any, *arguments: Any) -> tuple[Tensor, int]:
        def item(index: int) -> Tensor:
            pairs = zip(arguments, axes, strict=True)
            return call(*(a if i is None else a.select(i, index) for a, i in pairs))

        return torch.stack([item(index) for index in range(info.batch_size)]), 0

    def forward_and_save(ctx: Any, *arguments: Any) -> Any:
        output = bare(*arguments)
        setup_context(ctx, arguments, output)
        return output

    shared: dict[str, Any] = {"backward": backward, "jvp": jvp}
    quick = _function(**shared, forward=forward_and_save)
    function = _function(
        **shared, forward=forward, setup_context=setup_context, vmap=vmap
    )

    def transformed(*arguments: Any) -> Any:
        try:
            return function.apply(*arguments)
        except RuntimeError as error:
            if "Functionalize rule" not in str(error):
                raise
        return imitate(*arguments)

    def call(first: Tensor | None, second: Tensor, *rest: Any) -> Tensor:
        # What a tracer records may be differentiated later. make_fx has such a mode.
        if has_torch_function((second,)) or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            return cast(Tensor, operator(first, second, *rest))
        if not (varies(second) or varies(first)):
            return cast(Tensor, bare(first, second, *rest))
        try:
            return cast(Tensor, quick.apply(first, second, *rest))
        except Error:
            raise
        except RuntimeError:
            # Nothing else tells that a transform is running. Other faults come again.
            pass
        return cast(Tensor, operator(first, second, *rest))

    torch.library.register_autograd(operator, backward, setup_context=save)
    reroute(operator, quick.apply, transformed)
    torch.library.impl(bare.name(), "Autograd", torch.library.fallthrough_kernel)
    torch.library.impl(bare.name(), _TRANSFORMS, transformed)
    return call


def reroute(
    operator: Any, dual: Callable[..., Any], transformed: Callable[..., Any]
) -> None:
    """Gives an operator's calls to these, in forward mode and under torch.func. A
    traced graph calls it directly, and its own reverse mode would drop the tangents."""
    reverse = torch.library.get_kernel(operator, "AutogradCPU")

    def in_both_modes(keys: Any, *arguments: Any) -> Any:
        if any(isinstance(own, Tensor) and is_dual(own) for own in arguments):
            return dual(*arguments)
        return reverse.call_boxed(keys, *arguments)

    for key in "AutogradCPU", "AutogradCUDA":
        _LIBRARY.impl(operator, in_both_modes, key, with_keyset=True)  # type: ignore[no-untyped-call]
    torch.library.impl(operator.name(), _TRANSFORMS, transformed)


def _function(**methods: Callable[..., Any]) -> Any:
    own = {name: staticmethod(method) for name, method in methods.items()}
    return type("SparseDitto", (torch.autograd.Function,), own)


def is_transformed(tensor: Tensor) -> bool:
    """Whether it belongs to a transform of torch.func."""
    return torch.func.debug_unwrap(tensor, recurse=False) is not tensor


def varies(tensor: Tensor | None) -> bool:
    if tensor is None:
        return False
    return (tensor.requires_grad and torch.is_grad_enabled()) or is_dual(tensor)


def is_dual(tensor: Tensor | None) -> bool:
    if tensor is None or is_transformed(tensor):
        return False
    return unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]
