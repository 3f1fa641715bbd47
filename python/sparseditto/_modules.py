"""Turns a matrix that is assigned to a module into one of its buffers.

The buffer is a `Stored`. The module's attribute is a `Held`, which looks at that
buffer in each use. It hides the buffer because `torch.export` swaps buffers for plain
tensors, and because it may read other values.
"""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling, is_dynamo_compiling
from torch.nn import Module
from torch.nn.modules import module as hooks

from . import _arguments, _places, _state, _tensor
from ._matrix import Matrix, untraced
from ._places import Place
from ._stored import Saved, Stack, Stored, store
from ._tensor import Core, TensorMatrix, new_core

_HAS_HOOKS = "_has_sparseditto_hooks"


class Slot(Place):
    """The place of a `Stored`, with what is needed while another tensor is there."""

    def __init__(self, module: Module, name: str, core: Core) -> None:
        # Its pickle needs no more of the module than the buffers.
        super().__init__(None, name)
        self.buffers, self.options = module._buffers, core.kernels.options
        self.describe(core)

    def describe(self, core: Core) -> None:
        self.shape = core.shape[::-1] if core.transposed else core.shape
        self.entries = core.entries
        # The last sparse tensor that stood in, and its core.
        self.lent: tuple[Tensor, Core] | None = None

    def matrix(self) -> Any:
        found = self.buffers.get(self.name)
        if found is None:
            raise ValueError(f"the matrix '{self.name}' was deleted from its module")
        if isinstance(found, Matrix) or is_dynamo_compiling():
            return found
        # torch.func wraps the buffers that `functional_call` is given.
        return torch.func.debug_unwrap(found)

    def core(self) -> Core:
        if type(found := self.buffers.get(self.name)) is Stored:
            return found._core
        if isinstance(found := self.matrix(), TensorMatrix):
            return found._core._replace(transposed=found._transposed)
        if found.layout != torch.strided:
            if self.lent is None or self.lent[0] is not found:
                kernels = untraced(
                    lambda: _state.load(found, False, self.options, None)
                )
                self.lent = found, new_core(kernels, False, found)
            return self.lent[1]
        if isinstance(found, Stack):
            return found.core(self.buffers[self.name])
        if found.numel():
            raise TypeError(f"a dense tensor has taken the place of '{self.name}'")
        return _tensor.traced_core(found, self.shape, self.entries)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"lent": None}


class Held(TensorMatrix):
    _slot: Slot

    @property
    def _core(self) -> Core:  # type: ignore[override]
        return self._slot.core()

    def _view(self, flips: bool, values: Any, is_settled: bool) -> "Held":
        return _hold(self._slot, self._flips != flips, values, is_settled, None)

    def _current_values(self) -> Any:
        if self._home is not None or self._given is not None:
            return TensorMatrix._current_values(self)
        # `functional_call` may lend any matrix.
        found = self._slot.matrix()
        return found._current_values() if isinstance(found, Matrix) else None

    def __reduce_ex__(self, protocol: Any) -> Any:
        state = self._slot, self._flips, self._given, self._is_settled, self._home
        return restore, (_tensor.PICKLE_VERSION, *state)


def _hold(
    slot: Slot, flips: bool, values: Any, is_settled: bool, home: Place | None
) -> Held:
    held = _tensor.empty(Held)
    held._slot, held._flips, held._home = slot, flips, home
    held._given, held._is_settled = values, is_settled
    return held


def restore(version: int, *state: Any) -> Held:
    """Pickles name this function and the two hooks of a module, so they must keep
    their names and their module."""
    _tensor.check_version(version)
    return _hold(*state)


def _held(module: Module, name: str) -> Held | None:
    # A replica of DataParallel has the attributes of its original.
    held = vars(module).get(name)
    if isinstance(held, Held) and held._slot.buffers is module._buffers:
        return held if held._slot.name == name else None
    return None


def _on_parameter(module: Module, name: str, new: Any) -> None:
    if not is_compiling():
        _places.on_registration(module, name, new)


def _on_buffer(module: Module, name: str, new: Any) -> Any:
    if isinstance(new, Matrix) or isinstance(module._buffers.get(name), Matrix):
        return untraced(lambda: _replace(module, name, new))
    _on_parameter(module, name, new)
    return None


def _replace(module: Module, name: str, new: Any) -> Stored | None:
    """Returns what the module is to have among its buffers, if not `new`."""
    if (old := _held(module, name)) is not None and type(new) is Stored:
        old._slot.describe(new._core)
        return None
    if not isinstance(new, Matrix):
        _release(module, name)
        _places.on_registration(module, name, new)
        return None

    matrix = new if isinstance(new, TensorMatrix) else _tensor.of_plain(new)
    stored, values, home = store(matrix), matrix._current_values(), matrix._home
    _release(module, name)
    if isinstance(values, Tensor):
        if home is not None and home.is_private:
            home = None
        if home is None or matrix._given is not None:
            home = _places.within(module, values) or home
        if home is None and values.is_leaf:
            home = _places.anywhere(values)
        home, values = home or _places.stand_in(module, name, values), None
    slot = Slot(module, name, stored._core)
    vars(module)[name] = _hold(slot, False, values, matrix._is_settled, home)
    if _HAS_HOOKS not in vars(module):
        vars(module)[_HAS_HOOKS] = True
        module.register_state_dict_post_hook(after_saving)  # type: ignore[no-untyped-call]
        module.register_load_state_dict_pre_hook(before_loading)  # type: ignore[no-untyped-call]
    return stored


def _release(module: Module, name: str) -> None:
    """The matrix of that name, and its views, stay what they are."""
    if (held := _held(module, name)) is not None:
        del vars(module)[name]
        held._slot.leave()
        if held._home is not None and held._home.is_private:
            held._home.leave()
            module._buffers.pop(held._home.name, None)


def _stored(module: Module) -> list[tuple[str, Stored]]:
    return [(n, own) for n, own in module._buffers.items() if isinstance(own, Stored)]


def after_saving(module: Module, state: dict[str, Any], prefix: str, _: Any) -> None:
    for name, stored in _stored(module):
        if prefix + name in state:
            state[prefix + name] = Saved._sharing(stored._contents)
        else:
            state.pop(prefix + name + _places.SUFFIX, None)


def before_loading(
    module: Module, state: dict[str, Any], prefix: str, *rest: Any
) -> None:
    for name, stored in _stored(module):
        key = prefix + name
        if key not in state:
            # The checkpoint may be of a time when the matrix was no buffer.
            if name not in module._non_persistent_buffers_set:
                state[key] = stored
            if (values := module._buffers.get(name + _places.SUFFIX)) is not None:
                state.setdefault(key + _places.SUFFIX, values)
            continue
        given, state[key] = state[key], stored
        try:
            state[key] = stored.read(given)
        except (TypeError, ValueError) as error:
            rest[-1].append(f"cannot load the matrix {key}: {error}")
        if (held := _held(module, name)) is not None:
            held._slot.describe(state[key]._core)


_arguments.register(Held)
hooks.register_module_buffer_registration_hook(_on_buffer)
hooks.register_module_parameter_registration_hook(_on_parameter)
