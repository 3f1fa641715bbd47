"""The Matrix of a program that has imported PyTorch.

It is a tensor, since nothing else can be a module's buffer, or the left side of `@`
in compiled code. That tensor is empty, and takes part in no other arithmetic.
"""

import copy
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling

from . import _places, _state, _torch
from ._blank import BLANK
from ._error import Error
from ._kernels import Kernels
from ._matrix import Matrix, untraced
from ._places import Place
from ._spellings import SPELLINGS

Kind = TypeVar("Kind", bound="TensorMatrix")

PICKLE_VERSION = 1

CONVERSIONS = {torch.empty_like} | {
    getattr(Tensor, name)
    for name in ("to", "type", "type_as", "cpu", "cuda", "double", "float", "half")
    + ("bfloat16",)
}
# What PyTorch asks of any tensor that it traces, sends or stores.
_QUESTIONS = {"data_ptr", "dim", "element_size", "get_device", "has_names", "numel"}
_QUESTIONS |= {"size", "storage_offset", "stride", "untyped_storage"}


def is_question(name: str) -> bool:
    return name in _QUESTIONS or name.startswith(("is_", "_is_", "__get__"))


class Core(NamedTuple):
    """What the views of a matrix share."""

    kernels: Kernels
    transposed: bool
    handle: Tensor
    # An empty tensor of the matrix's type, on its device.
    blank: Tensor
    # One with the shape of `kernels` in front. Unlike numbers, its sizes may vary
    # between the calls of a compiled module.
    sizes: Tensor
    shape: tuple[int, int]
    entries: int
    library: str


def new_core(kernels: Kernels, transposed: bool, like: Tensor | None = None) -> Core:
    """With `like` it has that tensor's type and device, and is PyTorch's."""
    csr = kernels.csr

    def make() -> Core:
        if like is None:
            dtype = torch.float64 if csr.values.itemsize == 8 else torch.float32
            device = csr.values.device if isinstance(csr.values, Tensor) else "cpu"
        else:
            dtype, device = like.dtype, like.device
        return Core(
            kernels,
            transposed,
            torch.from_numpy(kernels.handle()),
            torch.empty(0, 0, dtype=dtype, device=device),
            torch.empty(*csr.shape, 0, dtype=torch.uint8, device="cpu"),
            csr.shape,
            csr.entries,
            kernels.options.library if like is None else "PyTorch",
        )

    return _torch.lasting(make)


def traced_core(handle: Tensor, shape: tuple[int, int], entries: int) -> Core:
    """An export has only a plain tensor, and passes a `Stored` when it runs."""
    unknown: Any = None
    return Core(unknown, False, handle, handle, handle, shape, entries, "PyTorch")


def _asker() -> str:
    """The package of the caller's caller. PyTorch must see the empty tensor, and the
    solvers of SciPy and CuPy the matrix, with a type of NumPy's."""
    if is_dynamo_compiling():
        return ""
    return str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]


def _has_lost_its_base(values: Tensor) -> bool:
    base = values._base
    if type(base) is not torch.nn.Parameter:
        return False
    return base.untyped_storage() is not values.untyped_storage()


class TensorMatrix(Matrix, Tensor):  # type: ignore[misc, override]
    _core: Core
    # Whether it is the transpose of its core.
    _flips: bool
    # Where a module has the values. If the matrix has values too, it only watches
    # that place, and else it follows it.
    _home: Place | None

    def __init__(
        self, kernels: Kernels, transposed: bool, values: Any, is_settled: bool = False
    ) -> None:
        self._core, self._flips, self._home = new_core(kernels, transposed), False, None
        self._given, self._is_settled = values, is_settled

    @property
    def _kernels(self) -> Kernels:  # type: ignore[override]
        if (kernels := self._core.kernels) is None:
            raise TypeError(
                "an export's input or buffer, or one of several stacked matrices, "
                "has only products, T and with_values"
            )
        return kernels

    @property
    def _transposed(self) -> bool:  # type: ignore[override]
        return self._core.transposed != self._flips

    @property
    def shape(self) -> Any:  # type: ignore[override]
        if _asker() == "torch":
            return torch.Size((0, 0))
        core = self._core
        rows, cols = core.sizes.shape[:2] if is_dynamo_compiling() else core.shape
        return (cols, rows) if core.transposed != self._flips else (rows, cols)

    def size(self, dim: int | None = None) -> Any:
        sizes = torch.Size((0, 0) if _asker() == "torch" else self.shape)
        return sizes if dim is None else sizes[dim]

    @property
    def nnz(self) -> int:
        return self._core.entries

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        dtype = self._about("dtype", asker := _asker())
        if asker in ("numpy", "scipy", "cupy", "cupyx") and isinstance(
            dtype, torch.dtype
        ):
            return np.dtype(np.float64 if dtype == torch.float64 else np.float32)
        return dtype

    @property
    def device(self) -> Any:  # type: ignore[override]
        return self._about("device", _asker())

    def _about(self, name: str, asker: str) -> Any:
        if asker == "torch":
            return getattr(Tensor, name).__get__(self)
        if self._library() != "PyTorch":
            return getattr(Matrix, name).fget(self)
        return getattr(self._model(), name)

    def _model(self) -> Tensor:
        """A plain tensor of the matrix's type, on its device."""
        values = self._current_values()
        return values if isinstance(values, Tensor) else self._core.blank

    @property
    def is_cuda(self) -> bool:  # type: ignore[override]
        if _asker() == "torch":
            return bool(self._about("is_cuda", "torch"))
        return self._model().is_cuda

    def record_stream(self, stream: Any) -> None:
        """DistributedDataParallel calls this on the arguments that it has moved."""
        if (model := self._model()).is_cuda:
            model.record_stream(stream)

    @property
    def persistent(self) -> bool:
        """A module reads this as it makes a buffer of an assigned matrix."""
        if is_dynamo_compiling():
            return True
        frame, is_persistent = sys._getframe(1), True
        if frame.f_code.co_name == "__setattr__" and "name" in frame.f_locals:
            # It would refuse a name that is taken, as by `self.A = None`, before it
            # runs any hook.
            module, name = frame.f_locals["self"], frame.f_locals["name"]
            # A new module would have that None too, and no place for a stored matrix.
            is_late = name in vars(module) and name not in module._buffers
            module._buffers.setdefault(name, None)
            is_persistent = not (is_late or name in module._non_persistent_buffers_set)
        return bool(vars(self).get("persistent", is_persistent))

    @persistent.setter
    def persistent(self, is_persistent: bool) -> None:
        vars(self)["persistent"] = is_persistent

    # torch.nn.Buffer sets this, and an assignment to a module looks for it.
    _is_buffer = True
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]

    def __bool__(self) -> bool:
        return True

    def __format__(self, form: str) -> str:
        return format(repr(self), form)

    def _own_library(self) -> str:
        return self._core.library

    def _is_traced(self) -> bool:
        return is_compiling() or self._core.kernels is None

    def _multiply_tensor(self, values: Any, x: Any, checks_order: bool) -> Any:
        if values is not None and not is_compiling() and _has_lost_its_base(values):
            raise ValueError(
                "the values are a view of a parameter that has been converted or "
                "replaced since; take the view and call with_values in forward"
            )
        return _torch.multiply(self._for_operator(), values, x, checks_order)

    def _for_operator(self) -> Any:
        core = self._core
        transposed = core.transposed != self._flips
        rows = (core.sizes.shape if is_dynamo_compiling() else core.shape)[transposed]
        return core.kernels, core.handle, transposed, rows

    def _view(self, flips: bool, values: Any, is_settled: bool) -> "TensorMatrix":
        return build(self._core, self._flips != flips, values, is_settled)

    def _with_kernels(self, kernels: Kernels) -> "TensorMatrix":
        like = None
        if self._core.library == "PyTorch":
            is_wide = kernels.csr.values.itemsize == 8
            like = self._core.blank.double() if is_wide else self._core.blank
        return build(new_core(kernels, self._transposed, like))

    @property
    def T(self) -> "TensorMatrix":  # type: ignore[override]
        view = self._view(True, self._given, self._is_settled)
        view._home = self._home
        return view

    def with_values(self, values: Any) -> Matrix:
        view: Any = Matrix.with_values(self, values)
        if isinstance(values, Tensor) and not is_compiling() and values.is_leaf:
            view._home = _places.anywhere(values)
        return view  # type: ignore[no-any-return]

    def _current_values(self) -> Any:
        home, given = self._home, self._given
        if home is None:
            return given
        found = home.get()
        if found is None or (given is not None and found is not given):
            raise ValueError(
                f"the values were a module's '{home.name}', which it has replaced or "
                "lost; call with_values in forward, or make the matrix an attribute "
                "of the module, which follows its values"
            )
        return found

    def to_sparse_coo(self) -> Any:
        copy = Matrix.to_sparse_coo(self)
        return copy.to(self.dtype) if self._library() == "PyTorch" else copy

    def detach(self) -> "TensorMatrix":
        # To PyTorch it is a constant, whose values keep their gradient.
        if _asker() == "torch" or not isinstance(self._current_values(), Tensor):
            return self.T.T
        return self._view(False, self._current_values().detach(), self._is_settled)

    def clone(self, **options: Any) -> "TensorMatrix":
        values = self._current_values()
        own = values.clone() if isinstance(values, Tensor) else copy.copy(values)
        return self._like(self._core, own)

    def _like(self, core: Core, values: Any) -> "TensorMatrix":
        """It follows no module."""
        return build(core, self._flips, values, self._is_settled)

    def _converted(self, convert: Callable[[Tensor], Any]) -> Any:
        core, values, old = self._core, self._current_values(), self._model()
        if not isinstance(new := convert(old), Tensor):
            return new
        if new.dtype not in _torch.TYPES:
            raise TypeError(f"a Matrix cannot hold {new.dtype}")
        is_same = (new.dtype, new.device) == (old.dtype, old.device)
        if is_same and self._library() == "PyTorch":
            return self
        if old is values:
            return self._like(core, new)

        def make() -> Any:
            kernels = _state.converted(self._kernels, old, new)
            return self._like(new_core(kernels, core.transposed, new), values)

        return untraced(make)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in SPELLINGS:
            return SPELLINGS[function](*args, **kwargs)
        if function in CONVERSIONS:
            first, *rest = args
            rest = [a._model() if isinstance(a, TensorMatrix) else a for a in rest]
            if not isinstance(first, TensorMatrix):
                return function(first, *rest, **kwargs)
            return first._converted(lambda own: function(own, *rest, **kwargs))
        if getattr(function, "namespace", None) == "sparseditto":
            return _call_with_handle(function, list(args), kwargs)
        name = function.__name__
        if name in ("__get__", "__set__"):
            name = f"{name} {function.__self__.__name__}"
        if name in ("contiguous", "pin_memory", "share_memory_", "__get__ data"):
            return args[0]
        is_switch = name in ("requires_grad_", "__set__ requires_grad")
        if is_switch and not all([*args[1:], *kwargs.values()]):
            return args[0]
        if is_question(name):
            answer = Tensor.__torch_function__(function, (), args, kwargs)  # type: ignore[no-untyped-call]
            if not isinstance(answer, Tensor) or name == "__get__ _base":
                return answer
        return NotImplemented

    def __reduce_ex__(self, protocol: Any) -> Any:
        core = self._core
        if self._home is None and core.library != "PyTorch":
            # This opens without PyTorch.
            return self.__reduce__()
        like = core.blank if core.library == "PyTorch" else None
        own = core.kernels, core.transposed, like
        state = self._flips, self._given, self._is_settled, self._home
        return restore, (PICKLE_VERSION, *own, *state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        make, arguments = self.__reduce_ex__(None)
        return make(*copy.deepcopy(arguments, memo))


def _call_with_handle(operator: Any, args: list[Any], kwargs: Any) -> Any:
    """An exported program has a module's buffer for an operator's handle."""
    place = next(i for i, own in enumerate(args) if isinstance(own, TensorMatrix))
    matrix, args[place] = args[place], args[place]._core.handle
    if operator is not _torch.SAMPLED_MATMUL:
        # All others are told next whether to transpose.
        args[place + 1] ^= matrix._transposed
    elif matrix._transposed:
        args[:2] = args[1::-1]
    return operator(*args, **kwargs)


def empty(kind: type[Kind]) -> Kind:
    return BLANK.as_subclass(kind)


def build(
    core: Core, flips: bool = False, values: Any = None, is_settled: bool = False
) -> TensorMatrix:
    matrix = empty(TensorMatrix)
    matrix._core, matrix._flips, matrix._home = core, flips, None
    matrix._given, matrix._is_settled = values, is_settled
    return matrix


def of_plain(matrix: Matrix) -> TensorMatrix:
    """For one that was made before PyTorch was imported."""
    kernels, transposed = matrix._kernels, matrix._transposed
    if is_dynamo_compiling():
        shape, library = kernels.csr.shape, kernels.options.library
        tensors = torch.from_numpy(matrix._key), BLANK, torch.empty(*shape, 0)
        core = Core(kernels, transposed, *tensors, shape, kernels.entries, library)
    else:
        core = new_core(kernels, transposed)
    return build(core, False, matrix._given, matrix._is_settled)


def check_version(version: int) -> None:
    if version != PICKLE_VERSION:
        raise Error(
            f"the matrix of PyTorch was pickled in format version {version}, "
            f"and this SparseDitto reads version {PICKLE_VERSION}"
        )


def restore(version: int, *state: Any) -> Any:
    """Pickles name this function, so it must keep its name and its module."""
    # It installs the hooks.
    from . import _modules  # noqa: F401

    check_version(version)
    kernels, transposed, like, *rest, home = state
    matrix = build(new_core(kernels, transposed, like), *rest)
    matrix._home = home
    return matrix
