"""A matrix as an argument of a transform or of an exported program.

They would take it for the empty tensor, so to them it is a container. It holds its
values, or if it has only its own, a `Stored` that stands for all of it.
"""

import hashlib
from typing import Any

import numpy as np
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.utils._pytree import SequenceKey, register_pytree_node

from ._csr import Csr
from ._stored import Stored, store
from ._tensor import TensorMatrix, build, traced_core
from ._torch import lasting


class _Whole(Stored):
    def size(self, dim: int | None = None) -> Any:
        """An export's checks of its inputs want that of the empty tensor."""
        return self._model().size(dim)


class _Rest:
    """What is not in the container. An export takes only matrices that agree in it."""

    def __init__(self, matrix: TensorMatrix | None, text: str = "") -> None:
        self.matrix, self._text = matrix, text

    def __repr__(self) -> str:
        if (matrix := self.matrix) is None:
            return self._text
        if _is_whole(matrix):
            return f"any matrix of the shape {matrix.shape}"
        names: tuple[str, ...] = "offsets", "columns", "order"
        names += ("values",) if matrix._current_values() is None else ()
        own = matrix._kernels
        digest = own.prepared(names, False, lambda: _digest(own.csr.host, names))
        return f"only {digest}{'.T' * matrix._transposed} of the shape {matrix.shape}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rest) and repr(self) == repr(other)

    def __deepcopy__(self, memo: object) -> "_Rest":
        return self


def _digest(csr: Csr, names: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for name in names:
        if (array := getattr(csr, name)) is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:24]


def _is_whole(matrix: TensorMatrix) -> bool:
    """An export takes a module's attribute apart too, and must find it unchanged."""
    return type(matrix) is TensorMatrix and matrix._current_values() is None


def _split(matrix: TensorMatrix) -> tuple[list[Any], Any]:
    if isinstance(values := matrix._current_values(), Tensor):
        return [values], _Rest(matrix)
    if is_dynamo_compiling() or not _is_whole(matrix):
        return [], _Rest(matrix)
    if (core := matrix._core).kernels is None:
        return [core.handle], _Rest(matrix)
    if "_whole" not in vars(matrix):
        vars(matrix)["_whole"] = lasting(lambda: _Whole._of(store(matrix)._core))
    return [vars(matrix)["_whole"]], _Rest(matrix)


def _split_with_keys(matrix: TensorMatrix) -> tuple[list[Any], Any]:
    parts, rest = _split(matrix)
    return [(SequenceKey(0), part) for part in parts], rest


def _join(parts: Any, rest: _Rest) -> Any:
    if (matrix := rest.matrix) is None:
        # A loaded program asks only for the layout of its arguments.
        return tuple(parts)
    for part in parts:
        if (values := matrix._current_values()) is not None:
            if part is not values:
                return matrix._view(False, part, matrix._is_settled)
        elif isinstance(part, Stored):
            if part._core.blank is not matrix._core.blank:
                return build(part._core)
        elif isinstance(part, Tensor) and type(part) is not Tensor:
            return build(traced_core(part, matrix.shape, matrix.nnz))
    return matrix


def register(kind: type[TensorMatrix]) -> None:
    register_pytree_node(
        kind,
        _split,
        _join,
        # Exported programs have this name.
        serialized_type_name=f"sparseditto.{kind.__name__}",
        to_dumpable_context=repr,
        from_dumpable_context=lambda text: _Rest(None, text),
        flatten_with_keys_fn=_split_with_keys,
    )


register(TensorMatrix)
