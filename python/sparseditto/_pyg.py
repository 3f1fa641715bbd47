"""Turns single layers of PyG into instances of subclasses that use our kernels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn

from . import _aggregation, _fusing
from ._calls import FUSED, PICKLE_VERSION, Left, Outcomes, check_version
from ._graphs import SPARSE_LAYOUTS, Graphs, indices_of
from ._messages import is_watched, obstacle, propagate
from ._norms import Norms


@dataclass
class State:
    """Pickles name this class, so it must keep its name and its module."""

    # The layers of a model share these two.
    graphs: Graphs
    norms: Norms
    outcomes: Outcomes = field(default_factory=Outcomes)

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.graphs, self.norms)


def take(layers: Iterable[Any]) -> None:
    """They are those of one model."""
    graphs, norms = Graphs(), Norms()
    for layer in layers:
        # PyG itself may have bound its own function to the layer.
        is_own = getattr(layer.propagate, "__func__", None) is type(layer).propagate
        if is_own and not isinstance(layer, _Taken) and not obstacle(layer):
            graphs.room += 1
            vars(layer).pop("propagate", None)
            vars(layer)["_sparseditto"] = State(graphs, norms)
            stock: type = type(layer)
            layer.__class__ = _subclass(stock)


def describe(layer: Any) -> str:
    name = type(layer).__name__
    if isinstance(layer, _Taken):
        return f"{name} was {layer._sparseditto.outcomes}"
    reason = obstacle(layer) or "it has another propagate, or was not accelerated"
    return f"{name} was left: {reason}"


@cache
def _subclass(stock: type) -> Any:
    own = {
        nn.GCNConv: _Gcn,
        nn.SAGEConv: _Sage,
        nn.GATConv: _Gat,
        nn.GATv2Conv: _Gatv2,
        nn.TransformerConv: _Transformer,
    }.get(stock, _Taken)
    return type(stock.__name__, (own, stock), {"_stock": stock})


def restore(version: int, stock: type) -> Any:
    """Pickles name this function, so it must keep its name and its module."""
    check_version(version)
    return object.__new__(_subclass(stock))


class _Taken:
    _stock: Any
    _sparseditto: State

    def propagate(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        if not torch.compiler.is_compiling():
            state = self._sparseditto
            arguments = self, state.graphs, edge_index, size, given
            if (result := state.outcomes.attempt(propagate, *arguments)) is not None:
                return result
        return self._stock.propagate(self, edge_index, size=size, **given)

    # PyG binds this to the layer once it has stopped explaining.
    _jinja_propagate = propagate

    def _as_stock(self) -> Any:
        layer = object.__new__(self._stock)
        vars(layer).update(vars(self))
        if getattr(self.propagate, "__func__", None) is type(self).propagate:
            vars(layer).pop("propagate", None)
        return layer

    def __prepare_scriptable__(self) -> Any:
        layer = self._as_stock()
        del layer._sparseditto
        return layer

    def __reduce_ex__(self, protocol: Any) -> Any:
        return restore, (PICKLE_VERSION, self._stock), self._as_stock().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # PyG generates a `propagate` for the class that it finds here.
        layer = object.__new__(self._stock)
        layer.__setstate__(state)
        vars(self).update(vars(layer))


class _Gcn(_Taken):
    def forward(self: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Any:
        """Normalises a graph only once."""
        found = None
        if (
            not torch.compiler.is_compiling()
            and self.normalize
            and not self.cached
            and self._cached_edge_index is None
            and not obstacle(self)
        ):
            arguments = self, x, edge_index, edge_weight
            found = Outcomes().attempt(self._sparseditto.norms.find, *arguments)
        if found is None:
            return nn.GCNConv.forward(self, x, edge_index, edge_weight)
        result = self.propagate(found[0], x=self.lin(x), edge_weight=found[1])
        return result if self.bias is None else result + self.bias


class _Sage(_Taken):
    def forward(self: Any, x: Any, edge_index: Any, size: Any = None) -> Any:
        """Applies the weights before a sum or a mean, if that moves fewer columns."""
        pair = (x, x) if isinstance(x, Tensor) else x
        if torch.compiler.is_compiling() or not _narrows(self, pair, edge_index):
            return nn.SAGEConv.forward(self, x, edge_index, size)
        narrow = functional.linear(pair[0], self.lin_l.weight)
        result = self.propagate(edge_index, x=(narrow, pair[1]), size=size)
        if self.lin_l.bias is not None:
            result = result + self.lin_l.bias
        if self.root_weight and pair[1] is not None:
            result = result + self.lin_r(pair[1])
        return functional.normalize(result, dim=-1) if self.normalize else result


class _Attending(_Taken):
    def _fused(
        self, outcomes: Outcomes, x: Any, edges: Any, size: Any, *extras: Any
    ) -> Any:
        """None unless the call can be fused. `extras` are the edges' features, and
        whether to return the weights."""
        if torch.compiler.is_compiling():
            return None

        def find() -> Any:
            if any(own is not None for own in extras):
                raise Left("its edges have features, or its weights are asked for")
            return _fusing.find_pattern(self, self._sparseditto.graphs, x, edges, size)

        if (pattern := outcomes.attempt(find, outcome=None)) is None:
            return None
        self._sparseditto.outcomes.note(FUSED)
        return _fusing.forward(self._as_stock(), pattern, x, edges)


class _Gat(_Attending):
    """A call that is not fused still gets our `propagate`, which reports on it."""

    def forward(
        self: Any,
        x: Any,
        edge_index: Any,
        edge_attr: Any = None,
        size: Any = None,
        return_attention_weights: Any = None,
    ) -> Any:
        wanted = return_attention_weights or None
        result = self._fused(Outcomes(), x, edge_index, size, edge_attr, wanted)
        if result is not None:
            return result
        return nn.GATConv.forward(
            self, x, edge_index, edge_attr, size, return_attention_weights
        )


class _Gatv2(_Attending):
    def forward(
        self: Any,
        x: Any,
        edge_index: Any,
        edge_attr: Any = None,
        return_attention_weights: Any = None,
    ) -> Any:
        wanted = return_attention_weights or None
        result = self._fused(Outcomes(), x, edge_index, None, edge_attr, wanted)
        if result is not None:
            return result
        return nn.GATv2Conv.forward(
            self, x, edge_index, edge_attr, return_attention_weights
        )


class _Transformer(_Attending):
    def forward(
        self: Any,
        x: Any,
        edge_index: Any,
        edge_attr: Any = None,
        return_attention_weights: Any = None,
    ) -> Any:
        extras = edge_attr, return_attention_weights
        result = self._fused(self._sparseditto.outcomes, x, edge_index, None, *extras)
        if result is not None:
            return result
        return nn.TransformerConv.forward(self, x, edge_index, *extras)

    def propagate(self, edge_index: Any, size: Any = None, **given: Any) -> Any:
        return self._stock.propagate(self, edge_index, size=size, **given)

    _jinja_propagate = propagate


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
        obstacle(layer)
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
