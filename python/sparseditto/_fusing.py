"""Runs a stock attention layer of PyG with one fused kernel for each direction."""

from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

from ._calls import Left, check_tensors
from ._entrywise import WIDEST, attention
from ._graphs import Graphs
from ._matrix import Matrix
from ._messages import kind_of, obstacle

# From so many edges times columns on, one call is expected to repay sorting its graph.
# The calls before must not count: dropout draws other numbers when it is fused, and a
# checkpoint repeats a call.
LEAST_WORK = 1 << 25
_STEPS = "edge_update", "edge_updater"
_HOOKS = "_edge_update_forward_pre_hooks", "_edge_update_forward_hooks"


def find_pattern(layer: Any, graphs: Graphs, x: Any, edges: Any, size: Any) -> Matrix:
    """The pattern of a call that can be fused, with the layer's loops."""
    if reason := obstacle(layer):
        raise Left(reason)
    own = vars(layer)
    if not own.keys().isdisjoint(_STEPS) or any(map(own.get, _HOOKS)):
        raise Left("its attention is replaced or has a hook")
    if (
        type(layer.aggr_module) is not nn.SumAggregation
        or layer.flow != "source_to_target"
    ):
        raise Left("it does not sum from source to target")
    if kind_of(layer) is nn.TransformerConv and layer.lin_edge is not None:
        raise Left("its edges have features")
    pair = x if isinstance(x, (tuple, list)) and len(x) == 2 else (x, x)
    check_tensors(edges, *pair)
    if (
        edges.layout != torch.strided
        or edges.shape[:-1] != (2,)
        or edges.dtype not in (torch.int32, torch.int64)
        or any(side.ndim != 2 or side.device != edges.device for side in pair)
    ):
        raise Left("it has no plain edge_index and features on one device")
    senders, receivers = map(len, pair)
    if size is not None and tuple(size) != (senders, receivers):
        raise Left("its features disagree with its size")
    columns = layer.heads * layer.out_channels
    if edges.shape[1] * columns < LEAST_WORK or columns > WIDEST:
        raise Left("its graph is too small to repay sorting, or its heads too wide")
    loops = min(senders, receivers) if own.get("add_self_loops") else None
    graph = graphs.find(
        edges[1], edges[0], torch.sparse_coo, (receivers, senders), None, loops
    )
    assert graph is not None
    return graph.with_weights(None)


def forward(layer: Any, pattern: Matrix, x: Any, edges: Tensor) -> Any:
    """`layer` is a shallow copy of the stock class, whose steps are replaced."""

    def attend(*tensors: Tensor, **options: Any) -> Any:
        # The stock softmax is wide under autocast, and so is its result.
        is_cast = torch.is_autocast_enabled(edges.device.type) and edges.is_cuda
        types = [own.dtype for own in tensors] + [torch.float32] * is_cast
        q, k, v, *weights = (
            own.to(reduce(torch.promote_types, types)) for own in tensors
        )
        options["weights"] = weights[0] if weights else None
        return attention(
            pattern, q, k, v, dropout=layer.dropout * layer.training, **options
        )

    def propagate(_: Tensor, **given: Any) -> Any:
        if isinstance(layer, nn.TransformerConv):
            return attend(given["query"], given["key"], given["value"])
        values, slope = given["x"][0], layer.negative_slope
        if isinstance(layer, nn.GATv2Conv):
            tensors = given["x"][1], values, values, layer.att[0]
            return attend(*tensors, score="gatv2", negative_slope=slope)
        k, q = (own[..., None] for own in given["alpha"])
        return attend(q, k, values, score="gat", negative_slope=slope)

    vars(layer).update(
        add_self_loops=False,
        edge_updater=lambda _, **given: given.get("alpha"),
        propagate=propagate,
    )
    result = type(layer).forward(layer, x, edges)
    # The backward pass needs the sums, and an activation may change a view of them.
    return (
        result.clone() if result.requires_grad and result._base is not None else result
    )
