"""Finds a module's tensor by its name, since the module may replace it.

It does so when it is converted, loaded with `assign=True`, pruned or given to
`functional_call`, and PyTorch has no hook for most of that.
"""

import gc
import weakref
from typing import Any

from torch import Tensor
from torch.fx import GraphModule
from torch.nn import Module, Parameter

# By the `id` of a tensor, the module that had it last. It may have another by now.
_owners: "weakref.WeakValueDictionary[int, Module]" = weakref.WeakValueDictionary()
# Those that stand in until a module gets their tensor.
_waiting: "weakref.WeakSet[Place]" = weakref.WeakSet()
_NOBODY = Module()
# What the names of a matrix's own buffers end with.
SUFFIX = "_matrix_values"


class Place:
    """A name in a module. It outlives the module, but does not keep it alive."""

    def __init__(self, module: Module | None, name: str) -> None:
        self.move(module, name)

    def move(self, module: Module | None, name: str) -> None:
        self.name = name
        self.module = None if module is None else weakref.ref(module)
        self.parameters: dict[str, Any] = {} if module is None else module._parameters
        self.buffers: dict[str, Any] = {} if module is None else module._buffers

    def leave(self) -> None:
        """Keeps the buffer of this moment, whatever the module does later."""
        tensor = self.buffers.get(self.name)
        self.move(None, self.name)
        self.buffers[self.name] = tensor

    @property
    def is_private(self) -> bool:
        """Whether it was made for the values of one matrix."""
        return self.name.endswith(SUFFIX)

    def get(self) -> Any:
        if self.name in self.parameters:
            return self.parameters[self.name]
        if self.name in self.buffers:
            return self.buffers[self.name]
        # Pruning and parametrizations leave a computed tensor under the name.
        return None if self.module is None else getattr(self.module(), self.name, None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        module = state["module"]
        vars(self).update(state, module=None if module is None else weakref.ref(module))


def _name_in(module: Module, tensor: Tensor) -> str | None:
    for table in module._parameters, module._buffers:
        for name, own in table.items():
            if own is tensor and not name.endswith(SUFFIX):
                return name
    return None


def within(module: Module, tensor: Tensor) -> Place | None:
    """Where the module or one of its parts has the tensor."""
    for part in module.modules():
        # Pruning leaves the computed tensor as a plain attribute.
        plain = (name for name, own in vars(part).items() if own is tensor)
        if name := _name_in(part, tensor) or next(plain, None):
            return Place(part, name)
    return None


def anywhere(tensor: Tensor) -> Place | None:
    """Where any module has the tensor. This is quick, but for the first time and for
    a parameter that the hooks have not seen. It can miss a converted buffer."""
    owner = _owners.get(id(tensor))
    if owner is not None and (name := _name_in(owner, tensor)):
        return Place(owner, name)
    is_lost = type(tensor) is Parameter and owner is not _NOBODY
    if not is_lost and id(_NOBODY) in _owners:
        return None
    _owners[id(_NOBODY)] = _owners[id(tensor)] = _NOBODY
    # The hooks miss modules that were made before them, and copies.
    _note([item for item in gc.get_objects() if issubclass(type(item), Module)])
    owner = _owners[id(tensor)]
    return Place(owner, name) if (name := _name_in(owner, tensor)) else None


def anywhere_now(tensor: Tensor) -> Place | None:
    """Likewise, after a look at what all known modules have by now."""
    _note(list({id(module): module for module in _owners.copy().values()}.values()))
    return anywhere(tensor)


def _note(modules: list[Module]) -> None:
    for module in modules:
        for kind in "_parameters", "_buffers":
            table = vars(module).get(kind)
            for name, tensor in list(table.items()) if isinstance(table, dict) else ():
                _claim(module, name, tensor)


def _claim(module: Module, name: str, tensor: Tensor | None) -> bool:
    """Whether the module is now the tensor's owner. The first one stays so."""
    # Tracers give the tensors that they meet to modules of their own.
    is_borrowed = isinstance(module, GraphModule) or name.startswith("_param_constant")
    if tensor is None or is_borrowed or name.endswith(SUFFIX):
        return False
    if (owner := _owners.get(id(tensor))) is None or not _name_in(owner, tensor):
        _owners[id(tensor)] = module
    return _owners[id(tensor)] is module


def stand_in(module: Module, name: str, tensor: Tensor) -> Place:
    """For values that are no module's yet. They become a buffer, unless a converted
    copy would miss what they learn."""
    place = Place(None if tensor.requires_grad else module, name + SUFFIX)
    place.buffers[place.name] = tensor
    _waiting.add(place)
    return place


def on_registration(module: Module, name: str, tensor: Tensor | None) -> None:
    if not _claim(module, name, tensor):
        return
    for place in [place for place in _waiting if place.get() is tensor]:
        _waiting.discard(place)
        del place.buffers[place.name]
        place.move(module, name)
