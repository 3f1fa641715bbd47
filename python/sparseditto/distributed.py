"""A matrix whose rows are spread over the ranks of `torch.distributed`."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ._matrix import Matrix

__all__ = ["RowPartitioned"]


class RowPartitioned:
    """Each rank holds, and tunes, a block of consecutive rows, in the ranks' order.

    Making one, its product and the product's backward pass are collective calls.

    Args:
        part: This rank's rows, with all the columns.
        operand_rows: How many of an operand's rows this rank holds. By default as
            many as `part` has, which suits a square matrix.
        group: The process group, by default that of all ranks.
    """

    def __init__(
        self,
        part: Matrix,
        *,
        operand_rows: int | None = None,
        group: dist.ProcessGroup | None = None,
    ) -> None:
        if not isinstance(part, Matrix):
            raise TypeError(
                f"expected a result of sparseditto.tune, and got {type(part).__name__}"
            )
        self._part, self._group = part, group
        self._own = part.shape[0] if operand_rows is None else operand_rows
        sizes: list[Any] = [None] * dist.get_world_size(group)
        dist.all_gather_object(sizes, (*part.shape, self._own), group)
        rows, cols, self._shares = map(list, zip(*sizes, strict=True))
        if len(set(cols)) != 1:
            raise ValueError(f"the parts differ in their number of columns: {cols}")
        if min(self._shares) < 0 or sum(self._shares) != cols[0]:
            raise ValueError(
                f"the ranks hold {self._shares} rows of the operand, and the matrix "
                f"has {cols[0]} columns; set operand_rows"
            )
        self._shape = sum(rows), cols[0]

    @property
    def shape(self) -> tuple[int, int]:
        """Of the whole matrix."""
        return self._shape

    def __matmul__(self, operand: Tensor) -> Tensor:
        """Takes this rank's rows of the operand, and returns its rows of the result."""
        if not isinstance(operand, Tensor):
            raise TypeError(f"expected a tensor, and got {type(operand).__name__}")
        if operand.ndim not in (1, 2) or len(operand) != self._own:
            raise ValueError(
                f"the operand has the shape {tuple(operand.shape)}; "
                f"expected ({self._own},) or ({self._own}, width) on this rank"
            )
        # Collectives take equal shares.
        most = max(self._shares)
        if self._own < most:
            filler = operand.new_zeros((most - self._own, *operand.shape[1:]))
            operand = torch.cat([operand, filler])
        whole: Tensor = _Exchange.apply(operand, self._group, True)  # type: ignore[no-untyped-call]
        if min(self._shares) < most:
            blocks = zip(whole.split(most), self._shares, strict=True)  # type: ignore[no-untyped-call]
            whole = torch.cat([block[:share] for block, share in blocks])
        return self._part.matmul(whole)


class _Exchange(torch.autograd.Function):
    """All-gather or reduce-scatter. Each is the other's derivative."""

    @staticmethod
    def forward(
        ctx: Any, given: Tensor, group: dist.ProcessGroup | None, gathers: bool
    ) -> Tensor:
        ctx.inverse = group, not gathers
        ranks = dist.get_world_size(group)
        rows = len(given) * ranks if gathers else len(given) // ranks
        result = given.new_empty((rows, *given.shape[1:]))
        call = dist.all_gather_into_tensor if gathers else dist.reduce_scatter_tensor
        call(result, given.contiguous(), group=group)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Exchange.apply(gradient, *ctx.inverse), None, None  # type: ignore[no-untyped-call]
