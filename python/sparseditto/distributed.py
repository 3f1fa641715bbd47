"""A matrix whose rows are spread over the ranks of `torch.distributed`."""

from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from . import _exports, _narrowing
from ._csr import Array, from_coordinates
from ._kernels import Kernels
from ._matrix import Matrix, Transient
from ._order import Order

__all__ = ["RowPartitioned"]


class RowPartitioned:
    """Each rank holds, and tunes, a block of consecutive rows, in the ranks' order.

    A product brings each rank only those rows of the operand that its entries name,
    and multiplies the rank's own rows while the others travel.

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
        self._split(dist.get_rank(group))

    def _split(self, rank: int) -> None:
        """Divides the entries by whether this rank holds the row that they name."""
        csr = self._part._kernels.csr.host
        rows, columns = csr.coordinates()[:: -1 if self._part._transposed else 1]
        values = _exports.given_values(csr)
        bounds = np.cumsum([0, *self._shares])
        is_near = (bounds[rank] <= columns) & (columns < bounds[rank + 1])
        near, far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
        needed, places = np.unique(columns[far], return_inverse=True)
        height = self._part.shape[0]
        self._near = self._matrix(
            (height, self._own), rows[near], columns[near] - bounds[rank], values[near]
        )
        self._far = self._matrix((height, len(needed)), rows[far], places, values[far])
        self._entries = {"cpu": (torch.from_numpy(near), torch.from_numpy(far))}

        wishes = np.split(needed, np.searchsorted(needed, bounds[1:-1]))
        asked: list[Any] = [None] * len(wishes)
        group = self._group
        # Objects travel with any back end, and each rank gets only its own.
        for other, wish in enumerate(wishes):
            own = asked if other == rank else None
            to = other if group is None else dist.get_global_rank(group, other)
            dist.gather_object(wish - bounds[other], own, to, group)
        self._sends, self._receives = list(map(len, asked)), list(map(len, wishes))
        sent = np.concatenate(asked)
        ones = np.ones(len(sent), bool)
        self._picker = self._matrix(
            (len(sent), self._own), np.arange(len(sent)), sent, ones
        )
        # It only copies rows, which no search would make faster.
        self._picker._kernels.options = replace(
            self._part._kernels.options, budget=None
        )

    def _matrix(self, shape: tuple[int, int], *entries: Array) -> Matrix:
        csr = from_coordinates(shape, *entries)
        return Matrix(Kernels(csr, self._part._kernels.options, Order()), False, None)

    @property
    def received_rows(self) -> int:
        """How many rows of the operand each product brings to this rank."""
        return sum(self._receives)

    def wait(self) -> "RowPartitioned":
        """As Matrix.wait. It is not collective."""
        self._near.wait()
        self._far.wait()
        return self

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
        near, far = self._blocks()
        transfer = _Transfer(self._group, self._sends, self._receives)
        token = _Start.apply(self._picker.matmul(operand), transfer)  # type: ignore[no-untyped-call]
        # A result of 16 bits is rounded only once.
        wide = torch.promote_types(operand.dtype, torch.float32)
        # Only the sum of the two may be refused for leaving the range of f32.
        is_checked = wide == torch.float32 and not self._fits_float32()
        wide = torch.float64 if is_checked else wide
        result = near.matmul(operand.to(wide))
        received: Tensor = _Finish.apply(token, transfer)  # type: ignore[no-untyped-call]
        result = result + far.matmul(received.to(wide))
        if is_checked:
            _narrowing.check_result(result, result.float(), is_derivative=False)
        return result.to(operand.dtype)

    def _fits_float32(self) -> bool:
        if (values := self._part._current_values()) is None:
            return self._part._kernels.csr.fits_float32
        return values.itemsize <= 4 or not _narrowing.loses(values, values.float())

    def _blocks(self) -> tuple[Matrix, Matrix]:
        """With the part's values of this moment."""
        if (values := self._part._checked_values()) is None:
            return self._near, self._far
        if not isinstance(values, Tensor):
            raise TypeError("the values must be a tensor, as the operand is")
        if (name := str(values.device)) not in self._entries:
            with torch.inference_mode(False):
                near, far = (own.to(values.device) for own in self._entries["cpu"])
            self._entries[name] = near, far
        near, far = self._entries[name]
        return (
            Transient(self._near._kernels, values[near]),
            Transient(self._far._kernels, values[far]),
        )


class _Transfer:
    """Rows on their way between all ranks, in such numbers for each."""

    def __init__(
        self, group: dist.ProcessGroup | None, sends: list[int], receives: list[int]
    ) -> None:
        self._group, self._sends, self._receives = group, sends, receives
        self._pending: Any = None

    @cached_property
    def back(self) -> "_Transfer":
        """That of the gradients."""
        return _Transfer(self._group, self._receives, self._sends)

    def start(self, rows: Tensor) -> None:
        room = rows.new_empty((sum(self._receives), *rows.shape[1:]))
        work = dist.all_to_all_single(
            room, rows.contiguous(), self._receives, self._sends, self._group, True
        )
        self._pending = work, room

    def finish(self) -> Tensor:
        (work, room), self._pending = self._pending, None
        work.wait()
        return cast(Tensor, room)


# Each is the other's derivative. An empty token ties them together, so the backward
# pass too does what lies between them while the rows travel.


class _Start(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, transfer: _Transfer) -> Tensor:
        ctx.transfer = transfer
        transfer.start(rows)
        return rows.new_empty(0)

    @staticmethod
    def backward(ctx: Any, token: Tensor) -> tuple[Tensor, None]:
        return _Finish.apply(token, ctx.transfer.back), None  # type: ignore[no-untyped-call]


class _Finish(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, transfer: _Transfer) -> Tensor:
        ctx.transfer = transfer
        return transfer.finish()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Start.apply(gradient, ctx.transfer.back), None  # type: ignore[no-untyped-call]
