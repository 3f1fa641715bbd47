"""Remembers GCN's normalisation of a graph, which its layers redo in every call."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from ._calls import Left, check_tensors
from ._graphs import SPARSE_LAYOUTS, indices_of

# One to train on, and one to evaluate.
_KEPT = 2


class _Norm(NamedTuple):
    form: tuple[Any, ...]
    given: list[Tensor]
    result: tuple[Tensor, Tensor | None]


class Norms:
    """Those that were used last, for all layers of one model."""

    def __init__(self) -> None:
        self._known: list[_Norm] = []

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy starts empty. Stored pickles make this call.
        return Norms, ()

    def find(
        self, layer: Any, x: Any, edges: Any, weights: Any
    ) -> tuple[Tensor, Tensor | None]:
        inputs = [edges] if weights is None else [edges, weights]
        check_tensors(x, *inputs)
        if any(own.requires_grad for own in inputs):
            raise Left("its weights are learnt")
        given = _arrays(inputs)
        if forward_ad.unpack_dual(given[-1]).tangent is not None:  # type: ignore[no-untyped-call]
            raise Left("its weights have a tangent")
        stream = None
        if edges.is_cuda:
            if torch.cuda.is_current_stream_capturing():
                raise Left("a replay would miss a change to its graph")
            stream = torch.cuda.current_stream(edges.get_device()).cuda_stream
        vertices = x.size(layer.node_dim)
        settings = vertices, layer.improved, layer.add_self_loops, layer.flow, x.dtype
        form = (
            settings,
            (edges.layout, edges.shape, stream),
            torch.are_deterministic_algorithms_enabled(),
            [(own.shape, own.dtype, own.device) for own in given],
        )
        for norm in (known := self._known):
            if norm.form == form and all(map(torch.equal, norm.given, given)):
                break
        else:
            # Training may go on with what an evaluation has made.
            with torch.inference_mode(False):
                copies = [own.clone() for own in inputs]
                check_tensors(*copies)
                result = gcn_norm(*[*copies, None][:2], *settings)
                norm = _Norm(form, _arrays(copies), result)
        self._known = [norm, *(own for own in known if own is not norm)][:_KEPT]
        return norm.result


def _arrays(inputs: list[Tensor]) -> list[Tensor]:
    if (edges := inputs[0]).layout == torch.strided:
        return inputs
    if edges.layout not in SPARSE_LAYOUTS:
        raise Left("its sparse tensor has blocks")
    values = edges._values() if edges.is_sparse else edges.values()
    return [*indices_of(edges), values, *inputs[1:]]
