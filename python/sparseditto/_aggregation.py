"""The reduction of a layer's messages, over the list of edges or with a matrix.

A graph may turn into a matrix between a forward pass and its repetition under
checkpointing, so both ways are one autograd function that saves the same tensors.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _edges
from ._calls import Left, is_plain
from ._edges import EXTREMES, Edges
from ._graphs import Graph, Graphs, coordinates
from ._matrix import Matrix

# With fewer edges times columns, finding a graph's matrix takes longer than it saves.
LEAST_WORK = 1 << 26


class Aggregation(NamedTuple):
    # The index arrays of a sparse tensor of that layout.
    first: Tensor
    second: Tensor
    layout: torch.layout
    receivers: int
    reduction: str

    def listed(self) -> Edges:
        rows, columns = coordinates(self.first, self.second, self.layout)
        return Edges(
            rows.contiguous(), columns.contiguous(), self.receivers, self.reduction
        )


def aggregate(
    graphs: Graphs, x: Tensor, weights: Tensor | None, how: Aggregation
) -> Tensor:
    """Takes what `_edges.reduce` does, in any memory layout and floating type."""
    if x.itemsize < 4:
        wide = None if weights is None else weights.float()
        return aggregate(graphs, x.float(), wide, how).to(x.dtype)
    graph = _find(graphs, x, weights, how)
    weights = None if weights is None else weights.contiguous()
    if torch.is_grad_enabled() and (
        how.reduction in EXTREMES or (weights is not None and weights.requires_grad)
    ):
        # The backward pass reads it, and the caller may go on with `x += result`.
        x = x.clone(memory_format=torch.contiguous_format)
    result: Tensor = _Aggregate.apply(x.contiguous(), weights, how, graph)  # type: ignore[no-untyped-call]
    return result


def _find(
    graphs: Graphs, x: Tensor, weights: Tensor | None, how: Aggregation
) -> Graph | None:
    width = x.numel() // (senders := x.shape[0])
    is_ordered = torch.are_deterministic_algorithms_enabled()
    if not is_ordered and (
        width * how.second.numel() < LEAST_WORK
        or (weights is not None and weights.ndim == 2)
    ):
        return None
    # A replay would miss a change to the graph.
    is_captured = x.is_cuda and torch.cuda.is_current_stream_capturing()
    if is_captured or how.reduction in EXTREMES:
        if is_ordered:
            raise Left("it must be deterministic, for an extreme or in a CUDA graph")
        return None
    shape = how.receivers, senders
    return graphs.find(*how[:3], shape, None if is_ordered else width)


class _Aggregate(torch.autograd.Function):
    """In forward mode and under torch.func's transforms it raises RuntimeError."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weights: Tensor | None,
        how: Aggregation,
        graph: Graph | None,
    ) -> Tensor:
        ctx.shape, ctx.settings, ctx.graph = x.shape, how[2:], graph
        # Autograd makes the same stream current for the backward pass.
        place = ctx.place = _edges.place_of(x)
        if graph is None:
            result, ctx.counts = _edges.reduce(place, x, weights, how.listed())
        else:
            ctx.matrix = graph.with_weights(weights, ctx.needs_input_grad[1])
            result = _multiply(ctx.matrix, weights, x)
            if how.reduction == "mean":
                result.view(len(result), -1).div_(graph.counts.to(x.dtype))
        is_extreme = how.reduction in EXTREMES
        ctx.save_for_backward(
            x if is_extreme or ctx.needs_input_grad[1] else None,
            weights,
            result if is_extreme else None,
            *how[:2],
        )
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weights, result, first, second = ctx.saved_tensors
        how, needs = Aggregation(first, second, *ctx.settings), ctx.needs_input_grad
        if not is_plain(gradient):
            # A sum is linear in it, so any operand gives the same.
            x = first.new_zeros(ctx.shape, dtype=gradient.dtype) if x is None else x
            return *_derive_as_stock(gradient, [x, weights], how, needs), None, None
        gradient = gradient.contiguous()
        of_x = listed_x = counts = None
        if ctx.graph is not None:
            if how.reduction == "mean":
                divisors = ctx.graph.counts.to(gradient.dtype)
                gradient = (gradient.flatten(1) / divisors).view_as(gradient)
                how = how._replace(reduction="sum")
            of_x = _multiply(ctx.matrix.T, weights, gradient) if needs[0] else None
        else:
            of_x = listed_x = gradient.new_empty(ctx.shape) if needs[0] else None
            # PyTorch takes the zero that its extremes start from for one more tie.
            counts = ctx.counts if result is None else (result == 0).to(result.dtype)
        of_weights = torch.empty_like(weights) if needs[1] else None
        if listed_x is not None or of_weights is not None:
            arrays = x, result, counts, gradient, listed_x, of_weights
            _edges.derive(ctx.place, ctx.shape, weights, how.listed(), arrays)
        return of_x, of_weights, None, None


def _multiply(matrix: Matrix, weights: Tensor | None, x: Tensor) -> Tensor:
    has_heads = weights is not None and weights.ndim == 2
    result = matrix.matmul(x if has_heads else x.flatten(1))
    # Autograd forbids changing a function's result in place if that is a view.
    return result.view(-1, *x.shape[1:]).detach()


def _derive_as_stock(
    gradient: Tensor, inputs: list[Any], how: Aggregation, needs: tuple[bool, ...]
) -> list[Tensor | None]:
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        # One may have been computed from the other, which must not count here.
        inputs = [own if own is None else own.view_as(own) for own in inputs]
        x, weights = inputs
        result = _edges.reduce_as_stock(x.requires_grad_(), weights, how.listed())
    wanted = [x] * needs[0] + [weights] * needs[1]
    found = iter(
        torch.autograd.grad(result, wanted, gradient, create_graph=is_recorded)
    )
    return [next(found) if is_needed else None for is_needed in needs[:2]]
