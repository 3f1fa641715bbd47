"""A matrix among a module's buffers, in its state, and in a stack of such.

Programs average and stack all that a module has, mostly with a copy of it. So a matrix
here is a factor and a core, and an average of equal ones ends as the core that it
began with: in no time, with no rounding, and with all that has been tuned.
"""

import numbers
import operator
import weakref
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor

from . import _state, _torch
from ._matrix import untraced
from ._tensor import CONVERSIONS, Core, TensorMatrix, build, is_question, new_core

if TYPE_CHECKING:
    from typing_extensions import Self

Terms = list[tuple[float, "Stored"]]


class _Contents:
    def __init__(self, base: Core, factor: float = 1) -> None:
        self.set(base, factor)

    def set(self, base: Core, factor: float = 1) -> None:
        # As in decay + (1 - decay).
        self.base, self.factor = base, 1.0 if abs(factor - 1) < 1e-15 else factor
        # Their product, once something has needed it.
        self.core = base if self.factor == 1 else None


class Stored(TensorMatrix):
    """It has no values but its own."""

    _contents: _Contents

    @classmethod
    def _of(cls, core: Core) -> Any:
        return cls._sharing(_Contents(core))

    @classmethod
    def _sharing(cls, contents: _Contents) -> "Self":
        matrix = contents.base.blank.as_subclass(cls)
        matrix._contents, matrix._flips, matrix._home = contents, False, None
        matrix._given, matrix._is_settled = None, False
        return matrix

    @property
    def _core(self) -> Core:  # type: ignore[override]
        own = self._contents
        if own.core is None:
            own.core = _weighted([(own.factor, own.base)])
        return own.core

    def _like(self, core: Core, values: Any) -> Any:
        return self._of(core)

    def detach(self) -> "Stored":
        return self

    def read(self, state: Any) -> "Stored":
        """Any sparse tensor of this shape, as a matrix with this one's options."""
        if (shape := tuple(getattr(state, "shape", ()))) != _shape(self):
            raise ValueError(f"its shape is {shape}, and here it is {_shape(self)}")
        own = self._contents.base
        if isinstance(state, Stored):
            if _are_equal(own, new := state._core):
                return Stored._sharing(_Contents(new_core(*own[:2], new.blank)))
            state = _state.save(new.kernels, new.transposed, new.blank)
        kernels = _state.load(state, own.transposed, own.kernels.options, own.kernels)
        like = state if state.dtype in _torch.TYPES else state.double()
        return Stored._sharing(_Contents(new_core(kernels, own.transposed, like)))

    def copy_(self, other: Any, non_blocking: bool = False) -> "Stored":
        other = self.read(other) if _is_sparse(other) else other
        if not isinstance(other, Stored) or _shape(other) != _shape(self):
            raise TypeError("a Matrix cannot be overwritten; assign or load another")
        own, new = self._contents.base, other._contents
        base = Stored._of(new.base).to(own.blank)._core
        self._contents.set(own if _are_equal(own, base) else base, new.factor)
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        return store, (build(self._core),)

    def module_load(self, other: Tensor, assign: bool = False) -> Tensor:
        return other.clone() if assign else self.clone().copy_(other)

    def __mul__(self, factor: Any) -> Any:
        return _compute("mul", self, factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Any:
        return _compute("div", self, divisor)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = function.__name__, kwargs or {}
        if name == "stack":
            return Stack.of(*args, **kwargs)
        if name.startswith("_foreach_") and name[9:].rstrip("_") in _TERMS:
            return _for_each(function, name[9:], args, kwargs)
        name = _ALIASES.get(name, name)
        is_sum = name.rstrip("_") in _TERMS and "out" not in kwargs
        if is_sum and (own := _compute(name, *args, **kwargs)) is not NotImplemented:
            return own
        if name == "equal" and all(isinstance(own, Stored) for own in args):
            first, second = (own.tocsr() for own in args)
            return first.shape == second.shape and not (first != second).nnz
        if name == "__set__" and function.__self__.__name__ == "data":
            return args[0].copy_(args[1])
        return cls._otherwise(function, types, args, kwargs)

    @classmethod
    def _otherwise(cls, *call: Any) -> Any:
        return TensorMatrix.__torch_function__(*call)


def store(matrix: TensorMatrix) -> Stored:
    """Without its values. Pickles name this function, so it must keep its name and
    its module."""
    core = matrix._core._replace(transposed=matrix._transposed, library="PyTorch")
    return Stored._sharing(_Contents(core))


class Saved(Stored):
    """In a state. It shares its contents with the buffer, as a detached tensor does.
    A sparse tensor is made only for a pickle, or for what no matrix can do."""

    is_sparse, layout = True, torch.sparse_coo

    @property
    def shape(self) -> Any:  # type: ignore[override]
        return torch.Size(_shape(self))

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return int(self.shape.numel())

    def is_coalesced(self) -> bool:
        return False

    def _as_source(self) -> Tensor:
        core = self._core
        return _state.save(core.kernels, core.transposed, core.blank)

    @classmethod
    def _otherwise(cls, *call: Any) -> Any:
        if (answer := super()._otherwise(*call)) is not NotImplemented:
            return answer
        function, _, args, kwargs = call
        name, target = function.__name__, args[0] if args else None
        is_in_place = name.endswith("_") and name[-2] != "_"
        is_sent = str(getattr(function, "__module__", "")).startswith("torch.distrib")
        # A change of the sparse tensor would be lost.
        if is_sent or "out" in kwargs or (is_in_place and type(target) is not Tensor):
            return NotImplemented
        return function(*_plain(args), **{k: _plain(a) for k, a in kwargs.items()})

    def __reduce_ex__(self, protocol: Any) -> Any:
        # This opens with weights_only=True, and without this package.
        return self._as_source().__reduce_ex__(protocol)  # type: ignore[no-untyped-call]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.clone()


class Stack(Tensor):
    """Of `torch.stack`. Its rows are handles, from which `vmap` takes each item's."""

    items: list[Stored]

    @staticmethod
    def of(tensors: Any, dim: int = 0) -> Any:
        if dim != 0 or not all(isinstance(own, Stored) for own in tensors):
            return NotImplemented
        if len({(own._core.shape, own._core.transposed) for own in tensors}) > 1:
            raise ValueError("the matrices differ in their shape, or as CSR from CSC")
        stack = torch.stack([own._core.handle for own in tensors]).as_subclass(Stack)
        stack.items = [own._of(own._core) for own in tensors]
        return stack

    def core(self, item: Tensor) -> Core:
        """`item` is what the transforms have made of the stack."""
        first, *others = cores = [own._core for own in self.items]
        if item is self:
            raise TypeError("a stack of matrices needs vmap")
        if all(_are_equal(first, core) for core in others):
            return first
        handle, unknown = item.clone(), cast(Any, None)
        storage = torch.func.debug_unwrap(handle).untyped_storage()
        weakref.finalize(storage, id, cores).atexit = False
        return first._replace(kernels=unknown, handle=handle)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        (stack, *rest), kwargs, name = args, kwargs or {}, function.__name__
        if not isinstance(stack, Stack):
            return NotImplemented
        items = stack.items
        if function in CONVERSIONS or name in ("clone", "detach"):
            return Stack.of([getattr(own, name)(*rest, **kwargs) for own in items])
        if name in ("mean", "sum") and [*rest, *kwargs.values()] == [0]:
            return _sum([(1 / len(items) ** (name == "mean"), own) for own in items])
        if name in ("__getitem__", "tensor_split"):

            def pick(places: Tensor) -> Any:
                if not places.ndim:
                    return items[places]
                return Stack.of([items[i] for i in places]) if len(places) else places

            found = function(torch.arange(len(items), device="cpu"), *rest, **kwargs)
            return pick(found) if isinstance(found, Tensor) else tuple(map(pick, found))
        if is_question(name) or name in ("__len__", "__repr__"):
            return Tensor.__torch_function__(function, (), args, kwargs)  # type: ignore[no-untyped-call]
        return NotImplemented

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Stack.of, (self.items,)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.clone()


def _plain(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return [_plain(item) for item in argument]
    if isinstance(argument, Saved):
        return argument._as_source().to(argument.device)
    return argument


def _shape(matrix: Stored) -> tuple[int, int]:
    base = matrix._contents.base
    return base.shape[::-1] if base.transposed else base.shape


def _are_equal(first: Core, second: Core) -> bool:
    return first.transposed == second.transposed and _state.are_equal(
        first.kernels, second.kernels
    )


def _weighted(terms: list[tuple[float, Core]]) -> Core:
    first = terms[0][1]
    own = [(factor, core.kernels, core.transposed) for factor, core in terms]
    kernels = untraced(lambda: _state.weighted_sum(own, first.blank))
    return new_core(kernels, first.transposed, first.blank)


def _sum(terms: Terms) -> Any:
    first = terms[0][1]
    base = first._contents.base
    own = [(weight * m._contents.factor, m._contents.base) for weight, m in terms]
    if all(_are_equal(base, core) for _, core in own):
        return first._sharing(_Contents(base, sum(factor for factor, _ in own)))
    return first._of(_weighted(own))


def _add(first: Any, *rest: Any, alpha: Any = 1) -> Any:
    # An older signature has alpha in the middle, and Python's sum starts with 0.
    alpha, second = rest if len(rest) == 2 else (alpha, *rest)
    is_zero = isinstance(second, numbers.Real) and second == 0
    return [(1, first)] if is_zero else [(1, first), (alpha, second)]


# The weights and the matrices whose sum a function is.
_TERMS: dict[str, Any] = {
    "add": _add,
    "sub": lambda first, second, alpha=1: [(1, first), (-alpha, second)],
    "lerp": lambda first, end, weight: [(1 - _number(weight), first), (weight, end)],
    "mul": lambda a, b: [(b, a) if isinstance(a, Stored) else (a, b)],
    "div": lambda first, divisor: [(1 / _number(divisor), first)],
    "zeros_like": lambda first, **_: [(0, first)],
    "zero": lambda first: [(0, first)],
    "copy": lambda first, second, non_blocking=False: [(1, second)],
}
_ALIASES = {"__idiv__": "div_", "__itruediv__": "div_", "true_divide": "div"}


def _number(value: Any) -> float:
    if isinstance(value, TensorMatrix) or getattr(value, "requires_grad", False):
        raise TypeError("a module's Matrix can be scaled only by a constant number")
    return float(value)


def _compute(name: str, *args: Any, **kwargs: Any) -> Any:
    if isinstance(first := args[0], Stored):
        args = tuple(first.read(a) if _is_sparse(a) else a for a in args)
    elif name.endswith("_"):
        return NotImplemented
    terms = _TERMS[name.rstrip("_")](*args, **kwargs)
    if not all(isinstance(matrix, Stored) for _, matrix in terms):
        return NotImplemented
    result = _sum([(_number(weight), matrix) for weight, matrix in terms])
    return first.copy_(result) if name.endswith("_") else result


def _is_sparse(argument: Any) -> bool:
    return type(argument) is Tensor and argument.layout != torch.strided


def _for_each(function: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Lists mix matrices with other tensors, which keep their fused kernel."""

    def pick(places: Any) -> list[Any]:
        return [places(a) if isinstance(a, list | tuple) else a for a in args]

    ours = {i for i, own in enumerate(args[0]) if isinstance(own, Stored)}
    if not ours:
        return NotImplemented
    others = pick(lambda own: [a for i, a in enumerate(own) if i not in ours])
    results = list(function(*others, **kwargs) or ()) if others[0] else []
    for index in sorted(ours):
        result = _compute(name, *pick(operator.itemgetter(index)), **kwargs)
        if result is NotImplemented:
            return result
        results.insert(index, result)
    return results
