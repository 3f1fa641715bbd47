"""Finds the matrix of a graph that a model has seen before.

Indices are compared by their contents. Many layers build theirs anew in each call,
and PyTorch does not count a change through `.data` or NumPy.
"""

import threading
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from . import _sources
from ._kernels import Kernels
from ._matrix import Matrix, Transient
from ._order import Order
from ._task import Options

SPARSE_LAYOUTS = torch.sparse_coo, torch.sparse_csr, torch.sparse_csc
# So many may always stay. A model keeps one more for each of its layers.
_LEAST_KEPT = 2
# A graph is sorted after so many edges times columns, for each edge and once. That is
# about three times what repays it, so little is lost if the graph then never returns.
SORTING_WORK = 600, 2 * 10**9
# The sizes of graphs whose work is remembered.
_MOST_FORMS = 64


@dataclass(eq=False)
class Graph:
    # What it is known by: two arrays, and how they are read.
    indices: tuple[Tensor, Tensor]
    form: tuple[Any, ...]
    # Its own values are ones. Others come in the order of the indices.
    kernels: Kernels
    # A column with each row's entries, or 1 if it has none.
    counts: Tensor
    # Weights without a gradient, and the matrix that has them as its own.
    _fixed: tuple[Tensor, Kernels] | None = field(default=None, init=False)
    # The calls with other weights in a row, and how many replace those.
    _misses: int = field(default=0, init=False)
    _patience: int = field(default=8, init=False)

    def with_weights(self, weights: Tensor | None, are_learnt: bool = False) -> Matrix:
        """Values that stay the same can be packed, which most of the speed needs."""
        if weights is None:
            return Transient(self.kernels, None)
        weights = weights.detach()
        if weights.ndim > 1 or are_learnt:
            return Transient(self.kernels, weights)
        if self._misses >= self._patience:
            self._fixed, self._patience = None, 2 * self._patience
        if (fixed := self._fixed) is None:
            with torch.inference_mode(False):
                fixed = self._fixed = self._fix(weights.clone())
        known, kernels = fixed
        if known.dtype == weights.dtype and torch.equal(known, weights):
            self._misses = 0
            return Transient(kernels, None)
        self._misses += 1
        return Transient(self.kernels, weights)

    def _fix(self, weights: Tensor) -> tuple[Tensor, Kernels]:
        csr = self.kernels.csr
        values: Any = weights
        if csr.order is not None:
            values = values[torch.as_tensor(csr.order, device=values.device)]
        if not isinstance(csr.values, Tensor):
            values = values.numpy(force=True)
        _finish(weights)
        own = replace(csr, values=values)
        return weights, Kernels(own, self.kernels.options, Order())


def _finish(tensor: Tensor) -> None:
    """Any stream may use what has been computed so far."""
    if tensor.is_cuda:
        torch.cuda.current_stream(tensor.device).synchronize()


class Graphs:
    """Those that were used last, for all layers of one model."""

    def __init__(self, room: int = _LEAST_KEPT) -> None:
        self.room = room
        self._known: list[Graph] = []
        # For each form, the work of the calls that found no graph.
        self._unpaid: dict[tuple[Any, ...], int] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy starts empty. Stored pickles make this call.
        return Graphs, (self.room,)

    def find(
        self,
        first: Tensor,
        second: Tensor,
        layout: torch.layout,
        shape: tuple[int, int],
        width: int | None,
        loops: int | None = None,
    ) -> Graph | None:
        """The arrays are those of a sparse tensor of that layout. With the `width`
        of the operand, it finds none until the calls have paid for one. With `loops`,
        one for each of so many first vertices replaces those that the graph has."""
        form = layout, shape, first.shape, second.shape, first.device, loops
        for graph in [own for own in self._known if own.form == form]:
            if all(map(torch.equal, graph.indices, (first, second))):
                break
        else:
            if width is not None and not self._repays(form, second.numel(), width):
                return None
            # Training may go on with what an evaluation has made.
            with torch.inference_mode(False):
                graph = _read(first, second, layout, shape, form, loops)
        if first.is_cuda:
            # It may be dropped while this stream still reads it.
            graph.counts.record_stream(torch.cuda.current_stream(first.device))
        with self._lock:
            others = [own for own in self._known if own is not graph]
            self._known = [graph, *others][: self.room]
        return graph

    def _repays(self, form: tuple[Any, ...], edges: int, width: int) -> bool:
        with self._lock:
            work = self._unpaid.pop(form, 0)
            if work >= SORTING_WORK[0] * edges + SORTING_WORK[1]:
                return True
            self._unpaid[form] = work + edges * width
            if len(self._unpaid) > _MOST_FORMS:
                del self._unpaid[next(iter(self._unpaid))]
        return False


def indices_of(adjacency: Tensor) -> tuple[Tensor, Tensor]:
    if adjacency.layout == torch.sparse_csr:
        return adjacency.crow_indices(), adjacency.col_indices()
    if adjacency.layout == torch.sparse_csc:
        return adjacency.ccol_indices(), adjacency.row_indices()
    rows, columns = adjacency._indices()
    return rows, columns


def coordinates(
    first: Tensor, second: Tensor, layout: torch.layout
) -> tuple[Tensor, Tensor]:
    """The row and the column of each entry."""
    if layout != torch.sparse_coo:
        first = torch.repeat_interleave(first.diff(), output_size=len(second))
    return (second, first) if layout == torch.sparse_csc else (first, second)


def _read(
    first: Tensor,
    second: Tensor,
    layout: torch.layout,
    shape: tuple[int, int],
    form: tuple[Any, ...],
    loops: int | None,
) -> Graph:
    places = torch.stack(coordinates(first, second, layout)).long()
    if places.numel() and not places.data_ptr():
        raise ValueError("the indices have no memory of their own")
    if loops is not None:
        added = torch.arange(loops, device=first.device).expand(2, loops)
        places = torch.cat([places[:, places[0] != places[1]], added], 1)
    ones = torch.ones(places.shape[1], dtype=torch.float32, device=first.device)
    source = torch.sparse_coo_tensor(places, ones, shape, check_invariants=False)
    csr, _ = _sources.read(source)
    counts = (
        torch.as_tensor(csr.offsets, device=first.device).diff().clamp(min=1)[:, None]
    )
    # They have been checked, so 32 bits hold them.
    indices = first.to(torch.int32, copy=True), second.to(torch.int32, copy=True)
    _finish(first)
    options = Options(None, deterministic=False, progress=False, library="PyTorch")
    return Graph(indices, form, Kernels(csr, options, Order()), counts)
