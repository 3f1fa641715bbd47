"""Attention as three steps: scores, a softmax and a product."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from . import _gpu, _handles, _torch
from ._kernels import Kernels
from ._torch import TENSORS

# The score's name, the scale, the slope and the dropout.
Settings = tuple[str, float, float, float]
# A replay would run the captured kernels whatever matrix the handle names.
TAGS = (torch.Tag.cudagraph_unsafe,)


def rows_of(
    kernels: Kernels, like: Tensor, transposed: bool
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The offsets and columns of the matrix or its transpose, where `like` is, and
    the caller's number of each entry unless that is its own."""

    def there(name: str) -> Any:
        array = getattr(kernels.csr, name)
        if array is None or not _torch.on_gpu(like):
            return array if array is None else torch.as_tensor(array).cpu()
        return _gpu.on_gpu(TENSORS, kernels, like, name, "int32")

    def make() -> Any:
        offsets, columns, order = map(there, ("offsets", "columns", "order"))
        if not transposed:
            return offsets, columns, order
        keys, places = columns.sort(stable=True)
        rows = torch.repeat_interleave(offsets.diff(), output_size=len(columns))
        turned = (
            TENSORS.count_below(keys, kernels.csr.shape[1] + 1),
            rows[places],
            places if order is None else order[places],
        )
        # Such a copy belongs to no stream and no graph.
        return tuple(TENSORS.upload(like, own.long(), "int32") for own in turned)

    name = "rows", transposed, like.device
    found: tuple[Tensor, Tensor, Tensor | None] = kernels.prepared(
        name, False, lambda: _torch.lasting(make)
    )
    return found


@torch.library.custom_op("sparseditto::places", mutates_args=(), tags=TAGS)
def places_of(
    values: Tensor | None,
    handle: Tensor,
    transposed: bool,
    entries: int | None,
    device: torch.device,
) -> Tensor:
    """In the caller's order: each entry's row, column and number in the kernels. It
    refuses `values` that may be in another."""
    kernels = _handles.find(handle)
    if values is not None:
        kernels.order.check(values)
    offsets, columns, order = rows_of(
        kernels, torch.empty(0, device=device), transposed
    )
    rows = torch.repeat_interleave(offsets.diff(), output_size=len(columns))
    places = torch.stack([rows, columns, torch.arange(len(columns), device=device)])
    if order is None:
        return places
    return torch.empty_like(places).index_copy_(1, order.long(), places)


@places_of.register_fake
def _(
    values: Tensor | None,
    handle: Tensor,
    transposed: bool,
    entries: int | None,
    device: torch.device,
) -> Tensor:
    count = torch.library.get_ctx().new_dynamic_size() if entries is None else entries
    return torch.empty((3, count), dtype=torch.int64, device=device)


def _kept(seed: Tensor, numbers: Tensor, heads: int, dropout: float) -> Tensor:
    """The kernels' choice; see dropoutHash."""
    word = 0xFFFFFFFF

    def mix(x: Tensor) -> Tensor:
        x = (x ^ (x >> 16)) * 0x7FEB352D & word
        # The same factor modulo 2**32 as 0x846CA68B, which could overflow.
        x = (x ^ (x >> 15)) * -0x7B935975 & word
        return x ^ (x >> 16)

    of_heads = torch.arange(heads, device=seed.device) * 0x9E3779B9 + (seed >> 32)
    drawn = mix(mix(numbers ^ (seed & word))[:, None] + of_heads & word)
    return drawn >> 8 >= int(dropout * 2**24)


def attend(
    tensors: Any,
    seed: Tensor | None,
    pattern: tuple[Tensor, bool, int | None],
    settings: Settings,
) -> Tensor:
    """`pattern` is a handle, whether it is transposed, and any known entries."""
    dtype, (score, scale, slope, dropout) = tensors[0].dtype, settings
    wide = _torch.sum_type(tensors[0])
    q, k, v = (own.to(wide) for own in tensors[:3])
    weights, bias = (own if own is None else own.to(wide) for own in tensors[3:])
    watched = None if bias is None else tensors[4].detach()
    if watched is not None and not torch.compiler.is_dynamo_compiling():
        watched = torch.func.debug_unwrap(watched)
    rows, columns, numbers = places_of(watched, *pattern, q.device)
    matrix: Any = None, *pattern[:2], q.shape[0]
    if score == "dot":
        scores = _torch.sample(matrix, q, k, rows.shape[0])
    else:
        terms = leaky_relu(q[rows] + k[columns], slope)
        scores = (terms if weights is None else terms * weights).sum(-1, dtype=wide)
    scores = scores * scale
    if bias is not None:
        scores = scores + (bias if bias.ndim == 2 else bias[:, None])

    lowest = scores.new_full(q.shape[:2], torch.finfo(wide).min)
    highest = lowest.scatter_reduce(
        0, rows[:, None].expand_as(scores), scores.detach(), "amax"
    )
    shares = (scores - highest[rows]).exp()
    kept = shares
    if seed is not None:
        factor = 1 / (1 - dropout) if dropout < 1 else 0
        kept = shares * _kept(seed, numbers, q.shape[1], dropout) * factor
    # A product sums the weights too, since a scatter would lose more in a long row.
    ones = v.new_ones((v.shape[0], 1))
    parts = []
    for head in range(q.shape[1]):
        total = _torch.multiply(matrix, shares[:, head], ones, False)
        sums = _torch.multiply(matrix, kept[:, head], v[:, head], False)
        parts.append(sums / torch.where(total == 0, 1, total))
    return torch.stack(parts, 1).to(dtype)


def derive(
    inputs: list[Any], handle: Tensor, constants: Any, gradient: Tensor, needs: Any
) -> list[Tensor | None]:
    """The gradients of the fused operator, so that they have derivatives too."""
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        # One may have been computed from another, which must not count here.
        tensors: list[Any] = [
            own if own is None else own.view_as(own) for own in inputs[:5]
        ]
        pattern = handle, constants[0], None
        result = attend(tensors, inputs[5], pattern, constants[1:])
    wanted = [own for own, is_needed in zip(tensors, needs, strict=True) if is_needed]
    found = iter(
        torch.autograd.grad(result, wanted, gradient, create_graph=is_recorded)
    )
    return [next(found) if is_needed else None for is_needed in needs]
