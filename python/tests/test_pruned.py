"""Pruned linear layers give the same results with one line more."""

import copy
import pickle

import pytest
import torch
from torch.nn.utils import prune

from sparseditto import _linear, accelerate, report


def twins(device="cpu", amount=0.9, is_permanent=False):
    layers = []
    for _ in range(2):
        torch.manual_seed(0)
        layer = torch.nn.Linear(30, 20).to(device, torch.float64)
        prune.l1_unstructured(layer, "weight", amount)
        layers.append(prune.remove(layer, "weight") if is_permanent else layer)
    return layers[0], accelerate(layers[1])


def inputs(*shape, device="cpu"):
    return torch.rand(*shape, 30, dtype=torch.float64, device=device).requires_grad_()


def compare(stock, ours, call, x):
    results = []
    for layer in (stock, ours):
        result = call(layer)
        wanted = [x, *layer.parameters()]
        results.append([result, *torch.autograd.grad(result.sin().sum(), wanted)])
    torch.testing.assert_close(*results, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("is_permanent", [False, True])
def test_outputs_and_gradients_stay(is_permanent, device, monkeypatch):
    monkeypatch.setattr(_linear, "_check_gain", lambda *arguments: None)
    stock, ours = twins(device, is_permanent=is_permanent)
    for shape in ((), (5,), (2, 3)):
        x = inputs(*shape, device=device)
        compare(stock, ours, lambda layer, x=x: layer(x).relu_(), x)
    with torch.inference_mode():
        torch.testing.assert_close(ours(x), stock(x))
    torch.testing.assert_close(stock.state_dict(), ours.state_dict(), rtol=0, atol=0)
    assert report(ours)[""] == "Linear was taken in 4 of its calls"


@torch.no_grad()
def test_changes_to_the_weights_are_noticed():
    (stock, ours), x = twins(is_permanent=True), inputs(5)
    for change in (lambda w: 2 * w, lambda w: w.roll(1, 0), lambda w: w + 1):
        ours(x)
        for layer in (stock, ours):
            layer.weight.data.copy_(change(layer.weight))
        torch.testing.assert_close(ours(x), stock(x))
    assert report(ours)[""].endswith(
        "1 of its calls: it has no weights left, or too many"
    )


def test_a_pruned_checkpoint_is_taken():
    layer = prune.identity(torch.nn.Linear(30, 20).double(), "weight")
    layer.load_state_dict(twins()[0].state_dict())
    torch.testing.assert_close(accelerate(layer)(x := inputs(5)), twins()[0](x))
    assert "taken in 1" in report(layer)[""]


def test_other_derivatives():
    (stock, ours), x = twins(is_permanent=True), inputs(5)

    def penalised(layer):
        result = layer(x)
        (slope,) = torch.autograd.grad(result.sin().sum(), x, create_graph=True)
        return result + slope.square().sum()

    compare(stock, ours, penalised, x)
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(transform(ours)(x), transform(stock)(x))


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_copies_and_compilers():
    (stock, ours), x = twins(is_permanent=True), inputs(5)
    ours(x)
    for other in (
        copy.deepcopy(ours),
        pickle.loads(pickle.dumps(ours)),
        torch.compile(ours, backend="eager", fullgraph=True),
        torch.jit.trace(ours, x),
        torch.jit.script(ours),
        torch.fx.symbolic_trace(ours),
    ):
        torch.testing.assert_close(other(2 * x), stock(2 * x))


def test_the_report_says_why_a_layer_is_left():
    model = torch.nn.Sequential(twins(amount=0.5)[0], torch.nn.Linear(20, 2))
    assert str(report(accelerate(model))) == (
        "0: Linear was left: 50% of its weights remain, "
        "and above 12.5% a dense product is faster"
    )
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        twins()[1](torch.ones(2, 7, dtype=torch.float64))


def test_a_small_product_stays_dense_on_a_gpu(cuda):
    ours = twins(cuda)[1]
    ours(inputs(5, device=cuda))
    assert report(ours)[""].endswith("a dense product is faster at this size")
