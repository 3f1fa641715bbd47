"""What a call of `propagate` in a stock layer of PyG computes, as an aggregation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.modules import module as modules
from torch_geometric import nn, typing

from ._aggregation import Aggregation, aggregate
from ._calls import Left, check_tensors
from ._edges import EXTREMES
from ._graphs import SPARSE_LAYOUTS, Graphs, indices_of

# Their message is the sender's row of `x`, times this argument if it is given.
_WEIGHTS: dict[type, str | None] = {
    nn.APPNP: "edge_weight",
    nn.ARMAConv: "edge_weight",
    nn.ChebConv: "norm",
    nn.GATConv: "alpha",
    nn.GATv2Conv: "alpha",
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
_WITH_HEADS = nn.GATConv, nn.GATv2Conv
_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate")
_HOOKS = [
    f"_{step}_forward_{kind}" for step in _STEPS for kind in ("pre_hooks", "hooks")
]
_MODULE_HOOKS = [
    f"_{way}_{kind}"
    for way in ("forward", "backward")
    for kind in ("pre_hooks", "hooks")
]
_GLOBAL_HOOKS = [f"_global{name}" for name in _MODULE_HOOKS]
_REPLACEABLE = frozenset((*_STEPS[1:], "update"))
_REDUCTIONS = {
    nn.SumAggregation: "sum",
    nn.MeanAggregation: "mean",
    nn.MaxAggregation: "max",
    nn.MinAggregation: "min",
}


def kind_of(layer: Any) -> Any:
    """The class that it had before it was accelerated."""
    return getattr(type(layer), "_stock", type(layer))


def is_watched(module: Any) -> bool:
    """Whether it would be noticed if the module were not called."""
    own = vars(module)
    return (
        "forward" in own
        or any(map(own.get, _MODULE_HOOKS))
        or any(map(vars(modules).get, _GLOBAL_HOOKS))
    )


def obstacle(layer: Any) -> str | None:
    """Why the layer, as it is now, cannot be taken."""
    if kind_of(layer) not in _WEIGHTS and kind_of(layer) is not nn.TransformerConv:
        return "its messages are not known to be a sparse product"
    own, aggregation = vars(layer), layer.aggr_module
    if type(aggregation) not in _REDUCTIONS:
        return f"it aggregates with {type(aggregation).__name__}"
    if layer.explain or layer.decomposed_layers > 1:
        return "it explains or decomposes its messages"
    if not own.keys().isdisjoint(_REPLACEABLE):
        return "one of its steps has been replaced"
    if any(map(own.get, _HOOKS)) or is_watched(aggregation):
        return "a hook looks at its messages"
    return None


def propagate(
    layer: Any, graphs: Graphs, edges: Any, size: Any, given: dict[str, Any]
) -> Tensor:
    if reason := obstacle(layer):
        raise Left(reason)
    name = _WEIGHTS[kind_of(layer)]
    weights = given.get(name) if name else None
    sender = 0 if layer.flow == "source_to_target" else 1
    x, (receivers, senders) = _operand(layer, given.get("x"), size, sender)
    check_tensors(edges, x, *() if weights is None else (weights,))
    reduction, layout = _REDUCTIONS[type(layer.aggr_module)], edges.layout
    if reduction in EXTREMES and typing.WITH_TORCH_SCATTER and x.is_cuda:
        raise Left("torch_scatter has its own gradient for equal extremes")
    if layout != torch.strided:
        edges, weights = _of_sparse(layer, edges, weights, (receivers, senders))
        receivers, (first, second) = edges.shape[0], indices_of(edges)
    elif edges.shape[:-1] == (2,) and edges.dtype in (torch.int32, torch.int64):
        layout, (first, second) = torch.sparse_coo, edges.unbind()[:: 2 * sender - 1]
    else:
        raise Left("its edge_index is not two rows of indices")
    x, weights = _promote(layer, x, weights, edges.device, second.numel())
    shape = senders if receivers is None else receivers, senders
    if not (second.numel() and x.numel() and shape[0]):
        raise Left("it has no edges or no features")

    # The items of a batch lie side by side, and so share one reading of the graph.
    is_batch = x.ndim > 2 and kind_of(layer) not in _WITH_HEADS
    x = x.swapaxes(0, -2) if is_batch else x
    how = Aggregation(first, second, layout, shape[0], reduction)
    result = aggregate(graphs, x, weights, how)
    # Callers take views of it.
    return result.swapaxes(0, -2).contiguous() if is_batch else result


def _operand(
    layer: Any, x: Any, size: Any, sender: int
) -> tuple[Tensor, tuple[int | None, int]]:
    """The senders' rows, and the numbers of receivers, if known, and of senders."""
    pair = x if isinstance(x, (tuple, list)) else (x, None)[:: 1 - 2 * sender]
    if len(pair) != 2 or not isinstance(own := pair[sender], Tensor):
        raise Left("its features are not a tensor or a pair of them")
    # PyG's own two ways to propagate disagree on which of them sends.
    if sender and pair is x and pair[0] is not pair[1]:
        raise Left("it has a pair of features and flows from target to source")
    has_heads = kind_of(layer) in _WITH_HEADS
    if own.layout != torch.strided or not own.is_floating_point():
        raise Left("its features are not dense floating-point numbers")
    if own.ndim < 2 or layer.node_dim % own.ndim != (0 if has_heads else own.ndim - 2):
        raise Left("its vertices are on another axis")
    counts = (
        [None, None] if size is None else [n if n is None else int(n) for n in size]
    )
    for side, features in enumerate(pair):
        if isinstance(features, Tensor):
            if counts[side] not in (None, count := features.size(layer.node_dim)):
                raise Left("its features disagree with its size")
            counts[side] = count
    return own, (counts[1 - sender], own.size(layer.node_dim))


def _of_sparse(
    layer: Any, adjacency: Tensor, weights: Any, shape: tuple[int | None, int]
) -> tuple[Tensor, Any]:
    """The tensor whose entries PyG would use, and their weights."""
    if (
        adjacency.layout not in SPARSE_LAYOUTS
        or (adjacency.ndim, adjacency.dense_dim()) != (2, 0)
        or layer.flow != "source_to_target"
        or adjacency.shape[1] != shape[1]
        or shape[0] not in (None, adjacency.shape[0])
    ):
        raise Left("its sparse tensor is not a plain matrix that fits its features")
    # PyG marks a COO tensor as coalesced, which autograd takes for a change to it.
    adjacency = adjacency.clone() if adjacency.is_sparse else adjacency
    if kind_of(layer) in _WITH_HEADS:
        return adjacency, weights
    # For the extremes of a sparse tensor, PyG gives one of equal terms the gradient.
    named = "sum" if layer.aggr == "add" else layer.aggr
    if (
        not layer.fuse
        or named not in ("sum", "mean")
        or named != _REDUCTIONS[type(layer.aggr_module)]
    ):
        raise Left("it has another way to add up a sparse tensor")
    adjacency = adjacency.coalesce() if adjacency.is_sparse else adjacency
    return adjacency, adjacency.values()


def _promote(
    layer: Any, x: Tensor, weights: Any, device: torch.device, edges: int
) -> tuple[Tensor, Tensor | None]:
    """Gives `x` the type of the messages, and the weights a Matrix's shape."""
    if x.device != device:
        raise Left("its graph and its features are on different devices")
    if weights is None:
        return x, None
    shape = (edges, x.shape[1]) if kind_of(layer) in _WITH_HEADS else (edges,)
    if (
        weights.shape not in (shape, (*shape, 1))
        or weights.layout != torch.strided
        or weights.device != device
        or weights.is_complex()
    ):
        raise Left("its weights are not one real number for each edge")
    if weights.dtype != x.dtype:
        x = x.to(torch.promote_types(x.dtype, weights.dtype))
        weights = weights.to(x.dtype)
    # One head is no different from none.
    shape = shape[:1] if shape[-1] == 1 else shape
    return x, weights if weights.shape == shape else weights.reshape(shape)
