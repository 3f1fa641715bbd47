"""Replaces `propagate` in one layer of PyG by a sparse product."""

import sys
from collections import Counter
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.nn.modules import module as modules
from torch_geometric import nn

from ._error import Error
from ._graphs import Graphs
from ._matrix import Transient

# Their message is the sender's row of `x`, times this argument if it is given.
_WEIGHTS: dict[type, str | None] = {
    nn.APPNP: "edge_weight",
    nn.ARMAConv: "edge_weight",
    nn.ChebConv: "norm",
    nn.GATConv: "alpha",
    nn.GatedGraphConv: "edge_weight",
    nn.GCN2Conv: "edge_weight",
    nn.GCNConv: "edge_weight",
    nn.GINConv: None,
    nn.GraphConv: "edge_weight",
    nn.LGConv: "edge_weight",
    nn.MixHopConv: "edge_weight",
    nn.SAGEConv: None,
    nn.SGConv: "edge_weight",
    nn.SSGConv: "edge_weight",
    nn.TAGConv: "edge_weight",
}
_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate")
_HOOKS = [
    f"_{step}_forward_{kind}" for step in _STEPS for kind in ("pre_hooks", "hooks")
]
_MODULE_HOOKS = [
    f"_{way}_{kind}"
    for way in ("forward", "backward")
    for kind in ("pre_hooks", "hooks")
]
_AGGREGATIONS = {nn.SumAggregation: ("add", "sum"), nn.MeanAggregation: ("mean",)}
_TAKEN = "taken"
_PICKLE_VERSION = 1


class _Left(Exception):
    """Says why a call runs as before."""


def _obstacle(layer: Any) -> str | None:
    """Why the layer, as it is now, cannot be taken."""
    own = vars(layer)
    if type(layer) not in _WEIGHTS:
        return "its messages are not known to be a sparse product"
    if type(layer.aggr_module) not in _AGGREGATIONS:
        return f"it aggregates with {type(layer.aggr_module).__name__}"
    if layer.explain or layer.decomposed_layers > 1:
        return "it explains or decomposes its messages"
    adder = vars(layer.aggr_module)
    if "forward" in adder or any(name in own for name in (*_STEPS[1:], "update")):
        return "one of its steps has been replaced"
    if any(own.get(name) for name in _HOOKS) or any(
        adder.get(name) or vars(modules).get(f"_global{name}") for name in _MODULE_HOOKS
    ):
        return "a hook looks at its messages"
    return None


def take(layer: Any, graphs: Graphs) -> None:
    if _obstacle(layer):
        return
    # PyG itself may have bound its own function to the layer.
    current = getattr(layer.propagate, "__func__", None)
    if current is type(layer).propagate:
        graphs.room += 1
        layer.propagate = Propagate(layer, graphs)


def describe(layer: Any) -> str:
    name = type(layer).__name__
    if not isinstance(own := layer.propagate, Propagate):
        reason = _obstacle(layer) or "it has another propagate, or was not accelerated"
        return f"{name} was left: {reason}"
    texts = [
        f"taken in {count} of its calls"
        if outcome == _TAKEN
        else f"left in {count} of its calls: {outcome}"
        for outcome, count in own.outcomes.items()
    ]
    return f"{name} was {'; '.join(texts) or 'taken, and has not been called'}"


class Propagate:
    def __init__(self, layer: Any, graphs: Graphs) -> None:
        self._layer, self._graphs = layer, graphs
        self.outcomes = Counter[str]()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (_PICKLE_VERSION, self._layer, self._graphs)

    def __call__(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        layer = self._layer
        if not torch.compiler.is_compiling():
            # A shallow copy of the layer shares this object, but not its settings.
            caller = sys._getframe(1).f_locals.get("self")
            if type(caller) is type(layer) and vars(caller).get("propagate") is self:
                layer = caller
            try:
                result = _propagate(layer, self._graphs, edge_index, size, given)
            except _Left as left:
                self.outcomes[str(left)] += 1
            else:
                self.outcomes[_TAKEN] += 1
                return result
        return type(layer).propagate(layer, edge_index, size=size, **given)


def restore(version: int, *state: Any) -> Propagate:
    """Pickles name this function, so it must keep its name and its module."""
    if version != _PICKLE_VERSION:
        raise Error(
            f"the model was pickled in format version {version}, "
            f"and this SparseDitto reads version {_PICKLE_VERSION}"
        )
    return Propagate(*state)


def _propagate(
    layer: Any, graphs: Graphs, edges: Any, size: Any, given: dict[str, Any]
) -> Tensor:
    if reason := _obstacle(layer):
        raise _Left(reason)
    if type(edges) is not Tensor:
        raise _Left(f"its graph is of the class {type(edges).__name__}")
    if _is_recording(edges):
        raise _Left("a recording would miss a change to its graph")
    name = _WEIGHTS[type(layer)]
    weights = given.get(name) if name else None
    sender = 0 if layer.flow == "source_to_target" else 1
    x, (receivers, senders) = _operand(layer, given.get("x"), size, sender)
    if edges.layout != torch.strided:
        edges, weights = _of_sparse(layer, edges, weights, (receivers, senders))
        receivers, (first, second) = edges.shape[0], _indices(edges)
    elif (
        edges.ndim == 2
        and len(edges) == 2
        and edges.dtype in (torch.int32, torch.int64)
    ):
        first, second = edges[1 - sender], edges[sender]
    else:
        raise _Left("its edge_index is not two rows of indices")
    x, weights = _promote(layer, x, weights, edges.device, len(second))

    layout = torch.sparse_coo if edges.layout == torch.strided else edges.layout
    shape = senders if receivers is None else receivers, senders
    try:
        graph = graphs.find(first, second, layout, shape)
    except (ValueError, RuntimeError) as error:
        # If the graph is to blame, PyG has its own words for that.
        raise _Left(f"its graph cannot be read ({type(error).__name__})") from None
    result = Transient(graph.kernels, weights).matmul(x)
    if type(layer.aggr_module) is nn.MeanAggregation:
        counts = graph.counts.view(-1, *[1] * (2 if type(layer) is nn.GATConv else 1))
        # A count need not fit in 16 bits.
        wide = torch.promote_types(result.dtype, torch.float32)
        result = (result / counts.to(wide)).to(result.dtype)
    # Callers take views of it.
    return result.contiguous()


def _is_recording(edges: Tensor) -> bool:
    if torch.jit.is_tracing() or get_proxy_mode():  # type: ignore[attr-defined, no-untyped-call]
        return True
    return edges.is_cuda and torch.cuda.is_current_stream_capturing()


def _operand(
    layer: Any, x: Any, size: Any, sender: int
) -> tuple[Tensor, tuple[int | None, int]]:
    """The senders' rows, and the numbers of receivers, if known, and of senders."""
    pair = x if isinstance(x, (tuple, list)) else (x, None)[:: 1 - 2 * sender]
    if len(pair) != 2 or not isinstance(own := pair[sender], Tensor):
        raise _Left("its features are not a tensor or a pair of them")
    # PyG's own two ways to propagate disagree on which of them sends.
    if sender and pair is x and pair[0] is not pair[1]:
        raise _Left("it has a pair of features and flows from target to source")
    has_heads = type(layer) is nn.GATConv
    if own.layout != torch.strided or not own.is_floating_point():
        raise _Left("its features are not dense floating-point numbers")
    if own.ndim < 2 or layer.node_dim % own.ndim != (0 if has_heads else own.ndim - 2):
        raise _Left("its vertices are on another axis")
    counts = (
        [None, None] if size is None else [n if n is None else int(n) for n in size]
    )
    for side, features in enumerate(pair):
        if isinstance(features, Tensor):
            if counts[side] not in (None, count := features.size(layer.node_dim)):
                raise _Left("its features disagree with its size")
            counts[side] = count
    return own, (counts[1 - sender], own.size(layer.node_dim))


def _of_sparse(
    layer: Any, adjacency: Tensor, weights: Any, shape: tuple[int | None, int]
) -> tuple[Tensor, Any]:
    """The tensor whose entries PyG would use, and their weights."""
    layouts = torch.sparse_coo, torch.sparse_csr, torch.sparse_csc
    if (
        adjacency.layout not in layouts
        or (adjacency.ndim, adjacency.dense_dim()) != (2, 0)
        or layer.flow != "source_to_target"
        or adjacency.shape[1] != shape[1]
        or shape[0] not in (None, adjacency.shape[0])
    ):
        raise _Left("its sparse tensor is not a plain matrix that fits its features")
    if type(layer) is nn.GATConv:
        return adjacency, weights
    if not layer.fuse or layer.aggr not in _AGGREGATIONS[type(layer.aggr_module)]:
        raise _Left("it has another way to add up a sparse tensor")
    adjacency = adjacency.coalesce() if adjacency.is_sparse else adjacency
    return adjacency, adjacency.values()


def _indices(adjacency: Tensor) -> tuple[Tensor, Tensor]:
    if adjacency.layout == torch.sparse_csr:
        return adjacency.crow_indices(), adjacency.col_indices()
    if adjacency.layout == torch.sparse_csc:
        return adjacency.ccol_indices(), adjacency.row_indices()
    rows, columns = adjacency._indices()
    return rows, columns


def _promote(
    layer: Any, x: Tensor, weights: Any, device: torch.device, edges: int
) -> tuple[Tensor, Tensor | None]:
    """Gives `x` the type of the messages, and the weights a Matrix's shape."""
    if x.device != device or device.type not in ("cpu", "cuda"):
        raise _Left("its graph and its features are not on one CPU or GPU")
    if weights is None:
        return x, None
    shape = (edges, x.shape[1]) if type(layer) is nn.GATConv else (edges,)
    if (
        not isinstance(weights, Tensor)
        or weights.shape not in (shape, (*shape, 1))
        or weights.device != device
        or weights.is_complex()
    ):
        raise _Left("its weights are not one real number for each edge")
    x = x.to(torch.promote_types(x.dtype, weights.dtype))
    return x, weights.reshape(shape).to(x.dtype)
