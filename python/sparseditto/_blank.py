"""The empty tensor that a matrix is, and what happens where only that is left.

The compiler gives `torch.sparse`'s functions, and the body of `torch.func.grad`, a
plain stand-in for a matrix. It keeps the flag of a lazily negated tensor, which hardly
any other has, so kernels for that flag see its products and slow down no others.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _torch

BLANK = _torch.lasting(
    lambda: torch.empty(0, 0, dtype=torch.cfloat, device="cpu").conj().imag.detach()
)


def _multiply(name: str, *arguments: Any, **options: Any) -> Any:
    for own in arguments:
        is_traced = isinstance(own, Tensor) and type(own) is not Tensor
        if not (is_traced and own.is_neg() and own.shape == (0, 0)):
            continue
        # Ending a graph within jacrev makes PyTorch return zeros.
        if "sparse" in name and not _is_differentiating():
            # The call then runs between two graphs, on the matrix itself.
            raise NotImplementedError("write @ to keep a sparseditto.Matrix in a graph")
        raise ValueError(
            "the compiler has lost a sparseditto.Matrix; give it to a transform in a "
            "closure or a module, write @ there, and export without strict=True"
        )
    plain = (a.resolve_neg() if isinstance(a, Tensor) else a for a in arguments)
    return getattr(torch.ops.aten, name).default(*plain, **options)


def _is_differentiating() -> bool:
    """The transforms of the reverse mode forbid these hooks."""
    try:
        with torch.autograd.graph.save_on_cpu():
            return False
    except RuntimeError:
        return True


for _name in "_sparse_addmm", "_sparse_mm_reduce_impl", "addmm", "mm", "mv":
    torch.library.impl(f"aten::{_name}", "Negative", partial(_multiply, _name))
