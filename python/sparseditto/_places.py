"""Finds a module's tensor by its name, since the module may replace it.

It does so when it is converted, loaded with `assign=True`, pruned or given to
`functional_call`, and PyTorch has no hook for most of that.
"""

import gc
import sys
import weakref
from collections import Counter
from collections.abc import Iterable
from typing import Any

from torch import Tensor
from torch.fx import GraphModule
from torch.nn import Module, Parameter

# By the `id` of a tensor, the module that had it last. It may have another by now.
_owners: "weakref.WeakValueDictionary[int, Module]" = weakref.WeakValueDictionary()
# Those that stand in until a module gets their tensor.
_waiting: "weakref.WeakValueDictionary[int, Place]" = weakref.WeakValueDictionary()
# Parameters that were searched for in vain, and how often that was so for each line.
_free: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_failures = Counter[tuple[str, int]]()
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
    """Where any module has the tensor.

    No hook tells of a module's conversion or copy, so only a search finds what those
    make. Loops that compute their values must not pay for one in each step. So a line
    of the program for which searches keep failing gets no more, but for a new
    parameter.
    """
    if place := _known(tensor):
        return place
    line = _calling_line()
    is_parameter = type(tensor) is Parameter and id(tensor) not in _free
    if _failures[line] < 20 or is_parameter:
        _note({id(module): module for module in _values(_owners)}.values())
    if not _known(tensor) and (is_parameter or not _failures[line]):
        _note(_search(tensor))
    if not (place := _known(tensor)):
        _failures[line] += 1
        if is_parameter:
            _free[id(tensor)] = tensor.untyped_storage()
    return place


def _search(tensor: Tensor) -> list[Module]:
    """The modules that may have the tensor, and others of their classes. Each step
    takes some hundredths of a second. `gc.get_objects` would need only one, but makes
    other threads fail on the tuples that they are building."""
    found, kinds = gc.get_referrers(tensor), set[type]()
    # From a module's table to its attributes, and on to itself.
    for _ in range(2):
        tables = [own for own in found if issubclass(type(own), dict)]
        found = gc.get_referrers(*tables) if tables else []
        kinds |= {type(own) for own in found if issubclass(type(own), Module)}
    found = gc.get_referrers(*kinds) if kinds else []
    return [own for own in found if type(own) in kinds]


def _values(table: "weakref.WeakValueDictionary[int, Any]") -> list[Any]:
    """Other threads may change the table meanwhile."""
    return [own for link in table.valuerefs() if (own := link()) is not None]


def _known(tensor: Tensor) -> Place | None:
    owner = _owners.get(id(tensor))
    name = None if owner is None else _name_in(owner, tensor)
    return Place(owner, name) if name else None


def _calling_line() -> tuple[str, int]:
    frame, skipped = sys._getframe(), (__package__, "torch.nn.modules")
    while frame.f_back and frame.f_globals.get("__package__") in skipped:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def _note(modules: Iterable[Module]) -> None:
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
    _waiting[id(place)] = place
    return place


def on_registration(module: Module, name: str, tensor: Tensor | None) -> None:
    if not _claim(module, name, tensor):
        return
    for place in [place for place in _values(_waiting) if place.get() is tensor]:
        del _waiting[id(place)]
        del place.buffers[place.name]
        place.move(module, name)
