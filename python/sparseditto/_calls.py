"""Which calls of a layer are taken, and which run as before."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from ._autograd import is_transformed
from ._error import Error

T = TypeVar("T")

PICKLE_VERSION = 1
_TAKEN, FUSED = "taken", "fused"


def check_version(version: int) -> None:
    if version != PICKLE_VERSION:
        raise Error(
            f"the model was pickled in format version {version}, "
            f"and this SparseDitto reads version {PICKLE_VERSION}"
        )


class Left(Exception):
    """Says why a call runs as before."""


class Outcomes:
    def __init__(self) -> None:
        self._counts = Counter[str]()

    def attempt(
        self, work: Callable[..., T], *arguments: Any, outcome: str | None = _TAKEN
    ) -> T | None:
        try:
            result = work(*arguments)
        except Left as left:
            reason = str(left)
        except (ValueError, IndexError, RuntimeError) as error:
            # If the input is to blame, the layer has its own words for that.
            reason = str(error).partition("\n")[0]
        else:
            if outcome:
                self.note(outcome)
            return result
        self.note(reason)
        return None

    def note(self, outcome: str) -> None:
        self._counts[outcome] += 1

    def __str__(self) -> str:
        texts = [
            f"{outcome} in {count} of its calls"
            if outcome in (_TAKEN, FUSED)
            else f"left in {count} of its calls: {outcome}"
            for outcome, count in self._counts.items()
        ]
        return "; ".join(texts) or "taken, and has not been called outside a compiler"


def is_traced() -> bool:
    """By torch.jit or make_fx."""
    return bool(torch.jit.is_tracing() or get_proxy_mode())  # type: ignore[attr-defined, no-untyped-call]


def check_tensors(*tensors: Any) -> None:
    """Kernels read their memory, which PyTorch does not see."""
    for tensor in tensors:
        if type(tensor) is not Tensor and type(tensor) is not torch.nn.Parameter:
            raise Left(f"it has an input of the class {type(tensor).__name__}")
        if not (tensor.is_cuda or tensor.is_cpu) or tensor.is_nested:
            raise Left("it has an input that is not a plain tensor on a CPU or a GPU")
        if is_transformed(tensor):
            raise Left("it is called under a transform of torch.func")
    if is_traced():
        raise Left("it is being traced")


def is_plain(gradient: Tensor) -> bool:
    """Whether a backward pass has only numbers to compute, and no derivative."""
    try:
        has_memory = gradient.data_ptr() != 0
    except RuntimeError:
        return False
    is_dual = forward_ad.unpack_dual(gradient).tangent is not None  # type: ignore[no-untyped-call]
    return has_memory and not is_dual and not torch.is_grad_enabled()
