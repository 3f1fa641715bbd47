"""Finds the matrix of a graph that a model has seen before.

Indices are compared by their contents. Many layers build theirs anew in each call,
and PyTorch does not count a change through `.data` or NumPy.
"""

import threading
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from . import _sources
from ._kernels import Kernels
from ._order import Order
from ._task import Options

# So many may always stay. A model keeps one more for each of its layers.
_LEAST_KEPT = 2


@dataclass(eq=False)
class Graph:
    # What it is known by: two arrays, and how they are read.
    indices: tuple[Tensor, Tensor]
    form: tuple[Any, ...]
    # Its own values are ones. Others come in the order of the indices.
    kernels: Kernels
    # For each row its entries, or 1 if it has none.
    counts: Tensor


class Graphs:
    """Those that were used last, for all layers of one model."""

    def __init__(self, room: int = _LEAST_KEPT) -> None:
        self.room = room
        self._known: list[Graph] = []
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
    ) -> Graph:
        """The arrays are those of a sparse tensor of that layout."""
        form = layout, shape, first.shape, second.shape, first.device
        for graph in [own for own in self._known if own.form == form]:
            if all(map(torch.equal, graph.indices, (first, second))):
                break
        else:
            # Training may go on with what an evaluation has made.
            with torch.inference_mode(False):
                graph = _read(first, second, layout, shape, form)
        if first.is_cuda:
            # It may be dropped while this stream still reads it.
            graph.counts.record_stream(torch.cuda.current_stream(first.device))
        with self._lock:
            others = [own for own in self._known if own is not graph]
            self._known = [graph, *others][: self.room]
        return graph


def _read(
    first: Tensor,
    second: Tensor,
    layout: torch.layout,
    shape: tuple[int, int],
    form: tuple[Any, ...],
) -> Graph:
    rows, columns = first.long(), second.long()
    if layout != torch.sparse_coo:
        rows = torch.repeat_interleave(rows.diff())
    if layout == torch.sparse_csc:
        rows, columns = columns, rows
    places = torch.stack([rows, columns])
    ones = torch.ones(len(rows), dtype=torch.float32, device=rows.device)
    if places.numel() and not places.data_ptr():
        raise ValueError("the indices have no memory of their own")
    source = torch.sparse_coo_tensor(places, ones, shape, check_invariants=False)
    csr, _ = _sources.read(source)
    counts = torch.as_tensor(csr.offsets, device=rows.device).diff().clamp(min=1)
    # They have been checked, so 32 bits hold them.
    indices = first.to(torch.int32, copy=True), second.to(torch.int32, copy=True)
    if rows.is_cuda:
        # Any stream may use them from now on.
        torch.cuda.current_stream(rows.device).synchronize()
    options = Options(None, deterministic=False, progress=False, library="PyTorch")
    return Graph(indices, form, Kernels(csr, options, Order()), counts)
