"""Reduces messages over a list of edges as it is, with nothing sorted or kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _binding, _capi, _torch

# The most elements that the CPU gathers at once.
_CHUNK = 1 << 20
EXTREMES = "max", "min"


class Edges(NamedTuple):
    """Edge e sends row `columns[e]` of the operand to row `rows[e]` of the result.

    Both are contiguous and of one type.
    """

    rows: Tensor
    columns: Tensor
    receivers: int
    # A key of _capi.REDUCTIONS.
    reduction: str

    @property
    def is_extreme(self) -> bool:
        return self.reduction in EXTREMES


def place_of(x: Tensor) -> tuple[int, int] | None:
    """Its GPU and the current stream there, or None for the CPU."""
    return _torch.TENSORS.place(x) if _torch.on_gpu(x) else None


def reduce(
    place: tuple[int, int] | None, x: Tensor, weights: Tensor | None, edges: Edges
) -> tuple[Tensor, Tensor | None]:
    """`x` is [senders, width] or [senders, heads, width], and `weights` is None,
    [edges] or [edges, heads]. Both are contiguous, not empty, and f32 or f64.

    The second result is what `derive` needs as the `counts` of a mean.
    """
    if place is None:
        return _reduce_on_host(x, weights, edges)
    shape = x.shape
    result = x.new_empty((edges.receivers, *shape[1:]))
    counts = x.new_empty((edges.receivers,)) if edges.reduction == "mean" else None
    function = _capi.library().sparsedittoReduce
    _call(function, place, shape, x.itemsize, weights, edges, (x, result, counts))
    return result, counts


def derive(
    place: tuple[int, int] | None,
    shape: torch.Size,
    weights: Tensor | None,
    edges: Edges,
    arrays: tuple[Any, ...],
) -> None:
    """`shape` is the operand's, and `arrays` are sparsedittoReduceGradient's."""
    if place is None:
        _derive_on_host(shape, weights, edges, *arrays)
    else:
        function = _capi.library().sparsedittoReduceGradient
        _call(function, place, shape, arrays[3].itemsize, weights, edges, arrays)


def _call(
    function: Any,
    place: tuple[int, int],
    shape: torch.Size,
    itemsize: int,
    weights: Tensor | None,
    edges: Edges,
    arrays: tuple[Tensor | None, ...],
) -> None:
    rows, columns, receivers, reduction = edges
    senders, entries = shape[0], rows.numel()
    described = _capi.ENTRY_LIST.pack(
        _capi.ENTRY_LIST.size,
        receivers,
        senders,
        entries,
        rows.data_ptr(),
        columns.data_ptr(),
        0 if weights is None else weights.data_ptr(),
        1 if weights is None else weights.numel() // entries,
        _capi.I32 if rows.itemsize == 4 else _capi.I64,
        _capi.VALUE_TYPES["float32" if itemsize == 4 else "float64"],
    )
    function(
        _binding.reducer(place[0]),
        described,
        _capi.REDUCTIONS[reduction],
        shape.numel() // senders,
        *[None if array is None else array.data_ptr() for array in arrays],
        place[1],
    )


def _parts(shape: torch.Size, edges: Edges) -> Iterator[slice]:
    """A part has no more edges than there are vertices, or a sixteenth of all."""
    most = max(shape[0] + edges.receivers, len(edges.rows) // 16)
    step = min(most, -(-_CHUNK // shape[1:].numel()))
    return (slice(start, start + step) for start in range(0, len(edges.rows), step))


def _scaled(rows: Tensor, factors: Tensor | None, part: slice = slice(None)) -> Tensor:
    if factors is None:
        return rows
    return rows * factors[part].view(
        -1, *factors.shape[1:], *[1] * (rows.ndim - factors.ndim)
    )


def _terms(x: Tensor, weights: Tensor | None, edges: Edges, part: slice) -> Tensor:
    return _scaled(x.index_select(0, edges.columns[part]), weights, part)


def _scatter(
    result: Tensor, rows: Tensor, terms: Tensor, how: str, **options: bool
) -> Tensor:
    places = rows.long().view(-1, *[1] * (terms.ndim - 1)).expand_as(terms)
    return result.scatter_reduce_(0, places, terms, how, **options)


def _reduce_on_host(
    x: Tensor, weights: Tensor | None, edges: Edges
) -> tuple[Tensor, Tensor | None]:
    """The second result is, for a mean, what each of a row's terms counts for."""
    result = x.new_zeros((edges.receivers, *x.shape[1:]))
    if edges.is_extreme:
        start = -torch.inf if edges.reduction == "max" else torch.inf
        result.index_fill_(0, edges.rows.long(), start)
    how = f"a{edges.reduction}" if edges.is_extreme else "sum"
    for part in _parts(x.shape, edges):
        _scatter(result, edges.rows[part], _terms(x, weights, edges, part), how)
    if edges.reduction != "mean":
        return result, None
    counts = torch.bincount(edges.rows, minlength=edges.receivers)
    shares = counts.clamp_(min=1).to(x.dtype).reciprocal_()
    return _scaled(result, shares), shares


def _derive_on_host(
    shape: torch.Size, weights: Tensor | None, edges: Edges, *arrays: Any
) -> None:
    x, result, counts, gradient, of_x, of_weights = arrays

    def wins(part: slice) -> Any:
        return _terms(x, weights, edges, part) == result[edges.rows[part]]

    if edges.is_extreme:
        for part in _parts(shape, edges):
            _scatter(counts, edges.rows[part], wins(part).to(x.dtype), "sum")
    gradient = gradient / counts if edges.is_extreme else _scaled(gradient, counts)
    if of_x is not None:
        of_x.zero_()
    for part in _parts(shape, edges):
        own, columns = gradient.index_select(0, edges.rows[part]), edges.columns[part]
        own = own * wins(part) if edges.is_extreme else own
        if of_x is not None:
            _scatter(of_x, columns, _scaled(own, weights, part), "sum")
        if of_weights is not None:
            target = of_weights[part]
            target.copy_((own * x[columns]).view(*target.shape, -1).sum(-1))


def reduce_as_stock(x: Tensor, weights: Tensor | None, edges: Edges) -> Tensor:
    """Through a message for each edge, with operators that have all derivatives."""
    how = f"a{edges.reduction}" if edges.is_extreme else edges.reduction
    result = x.new_zeros((edges.receivers, *x.shape[1:]))
    terms = _terms(x, weights, edges, slice(None))
    return _scatter(result, edges.rows, terms, how, include_self=False)
