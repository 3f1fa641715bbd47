"""One line that gives a model's stock layers our kernels."""

import sys
from typing import Any, TypeVar

Model = TypeVar("Model")


class Report(dict[str, str]):
    """What became of each layer that passes messages or is pruned, by its name."""

    def __str__(self) -> str:
        lines = (f"{name or 'the model'}: {text}" for name, text in self.items())
        return "\n".join(lines) or "no layer passes messages or is pruned"


def accelerate(model: Model) -> Model:
    """Makes the model's PyG layers and pruned `nn.Linear` use our kernels, in place.

    Its parameters, `state_dict`, outputs and gradients stay as they were, but for
    rounding. What cannot be taken runs as before, and `report` says why.
    """
    if layers := _graph_layers(model):
        from . import _pyg

        _pyg.take(layers.values())
    for layer in _linear_layers(model).values():
        from . import _linear

        _linear.take(layer)
    return model


def report(model: Any) -> Report:
    """What `accelerate` took and what it left, in the calls so far."""
    texts = {}
    for name, layer in _graph_layers(model).items():
        from . import _pyg

        texts[name] = _pyg.describe(layer)
    for name, layer in _linear_layers(model).items():
        from . import _linear

        if _linear.is_pruned(layer):
            texts[name] = _linear.describe(layer)
    return Report(texts)


def _linear_layers(model: Any) -> dict[str, Any]:
    kind = sys.modules["torch"].nn.Linear
    return {name: own for name, own in model.named_modules() if isinstance(own, kind)}


def _graph_layers(model: Any) -> dict[str, Any]:
    # A library that is not imported cannot have made the model.
    if not (torch := sys.modules.get("torch")) or not isinstance(
        model, torch.nn.Module
    ):
        raise TypeError(f"expected a torch.nn.Module, and got {type(model).__name__}")
    if not (pyg := sys.modules.get("torch_geometric.nn")):
        return {}
    modules = model.named_modules()
    return {name: own for name, own in modules if isinstance(own, pyg.MessagePassing)}
