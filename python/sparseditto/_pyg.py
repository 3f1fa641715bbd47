"""Replaces methods in single layers of PyG."""

import sys
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn

from . import _aggregation
from ._calls import PICKLE_VERSION, Outcomes, check_version
from ._graphs import SPARSE_LAYOUTS, Graphs, indices_of
from ._messages import is_watched, obstacle, propagate
from ._norms import Norms


def take(layers: Iterable[Any]) -> None:
    """They are those of one model."""
    graphs, norms = Graphs(), Norms()
    for layer in layers:
        # PyG itself may have bound its own function to the layer.
        current = getattr(layer.propagate, "__func__", None)
        if obstacle(layer) or current is not type(layer).propagate:
            continue
        graphs.room += 1
        layer.propagate = Propagate(layer, graphs)
        if type(layer) is nn.GCNConv and "forward" not in vars(layer):
            layer.forward = GcnForward(layer, norms)
        if type(layer) is nn.SAGEConv and "forward" not in vars(layer):
            layer.forward = SageForward(layer, None)


def describe(layer: Any) -> str:
    name = type(layer).__name__
    if not isinstance(own := layer.propagate, Propagate):
        reason = obstacle(layer) or "it has another propagate, or was not accelerated"
        return f"{name} was left: {reason}"
    return f"{name} was {own.outcomes}"


class _Method:
    """Stands in for a method of one layer."""

    def __init__(self, layer: Any, shared: Any) -> None:
        self._layer, self._shared = layer, shared
        self.outcomes = Outcomes()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (PICKLE_VERSION, type(self), self._layer, self._shared)

    def _caller(self, name: str) -> Any:
        """A shallow copy of the layer shares this object, but not its settings."""
        caller = sys._getframe(2).f_locals.get("self")
        is_copy = type(caller) is type(self._layer) and vars(caller).get(name) is self
        return caller if is_copy else self._layer


def restore(version: int, kind: type[_Method], *state: Any) -> _Method:
    """Pickles name this function and the class, which must keep names and module."""
    check_version(version)
    return kind(*state)


class Propagate(_Method):
    def __call__(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        if torch.compiler.is_compiling():
            layer = self._layer
            return type(layer).propagate(layer, edge_index, size=size, **given)
        return self.run(self._caller("propagate"), edge_index, size, given)

    def run(self, layer: Any, edges: Any, size: Any, given: dict[str, Any]) -> Any:
        arguments = layer, self._shared, edges, size, given
        if (result := self.outcomes.attempt(propagate, *arguments)) is not None:
            return result
        return type(layer).propagate(layer, edges, size=size, **given)


class GcnForward(_Method):
    """Normalises a graph only once."""

    def __call__(self, x: Any, edge_index: Any, edge_weight: Any = None) -> Any:
        layer, found = self._layer, None
        if not torch.compiler.is_compiling():
            layer = self._caller("forward")
            if (
                layer.normalize
                and not layer.cached
                and layer._cached_edge_index is None
                and type(layer.propagate) is Propagate
                and not obstacle(layer)
            ):
                arguments = layer, x, edge_index, edge_weight
                found = self.outcomes.attempt(self._shared.find, *arguments)
        if found is None:
            return nn.GCNConv.forward(layer, x, edge_index, edge_weight)
        given = {"x": layer.lin(x), "edge_weight": found[1]}
        result = layer.propagate.run(layer, found[0], None, given)
        return result if layer.bias is None else result + layer.bias


class SageForward(_Method):
    """Applies the weights before a sum or a mean, where that moves fewer columns."""

    def __call__(self, x: Any, edge_index: Any, size: Any = None) -> Any:
        if torch.compiler.is_compiling():
            return nn.SAGEConv.forward(self._layer, x, edge_index, size)
        layer = self._caller("forward")
        pair = (x, x) if isinstance(x, Tensor) else x
        if not _narrows(layer, pair, edge_index):
            return nn.SAGEConv.forward(layer, x, edge_index, size)
        given = {"x": (functional.linear(pair[0], layer.lin_l.weight), pair[1])}
        result = layer.propagate.run(layer, edge_index, size, given)
        if layer.lin_l.bias is not None:
            result = result + layer.lin_l.bias
        if layer.root_weight and pair[1] is not None:
            result = result + layer.lin_r(pair[1])
        return functional.normalize(result, dim=-1) if layer.normalize else result


def _narrows(layer: Any, pair: Any, edges: Any) -> bool:
    if type(edges) is not Tensor or not isinstance(x := pair[0], Tensor):
        return False
    if edges.layout in SPARSE_LAYOUTS:
        count = indices_of(edges)[1].numel()
    else:
        count = edges.numel() // 2
    if x.ndim != 2 or count * x.shape[1] < _aggregation.LEAST_WORK:
        return False
    linear = layer.lin_l
    if (
        type(layer.propagate) is not Propagate
        or obstacle(layer)
        or type(layer.aggr_module) not in (nn.SumAggregation, nn.MeanAggregation)
        or (layer.project, layer.flow, layer.node_dim)
        != (False, "source_to_target", -2)
        or type(linear) is not nn.Linear
        or is_watched(linear)
        # Sums of 16 bits would lose more, and more senders would need more work.
        or x.itemsize < 4
        or torch.is_autocast_enabled(x.device.type)
        or (pair[1] is not None and len(pair[1]) < len(x))
    ):
        return False
    # A backward pass moves the same columns again.
    is_learning = torch.is_grad_enabled()
    after, before = linear.weight.shape
    before *= 1 + (is_learning and x.requires_grad)
    after *= 1 + (is_learning and (x.requires_grad or linear.weight.requires_grad))
    return bool(after < before)
