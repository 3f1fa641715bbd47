"""The order in which a product reads the caller's values."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, X, tune

NEW_MX = [402, 0, 860]
PLACES, VALUES = [[2, 2, 0, 0], [2, 1, 2, 0]], [4.0, 3, 2, 1]


def test_an_unsorted_tensor_has_two_orders(device):
    c, x = torch.sparse_coo_tensor(PLACES, VALUES), torch.tensor(X, device=device)
    values = c.coalesce().values().to(device)
    for a in tune(c), pickle.loads(pickle.dumps(tune(c))):
        assert (a @ x).tolist() == MX
        for sorted_values in values, 2 * values:
            with pytest.raises(ValueError, match=r"tune\(c.coalesce\(\)\)"):
                a.with_values(sorted_values) @ x
    assert (tune(c.coalesce()).with_values(values) @ x).tolist() == MX


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_an_unsorted_tensor_takes_its_own_values(device, compiles, dtype):
    w = torch.tensor(VALUES, device=device, requires_grad=True)
    c = torch.sparse_coo_tensor(PLACES, w.detach(), device=device)
    a, x = tune(c), torch.tensor(X, dtype=dtype, device=device, requires_grad=True)

    def product(values):
        return a.with_values(values) @ x

    if compiles:
        torch.compiler.reset()
        product = torch.compile(product, fullgraph=True, backend="aot_eager")
    result = product(w)
    result.sum().backward()
    assert result.tolist() == MX
    assert (w.grad.tolist(), x.grad.tolist()) == ([100, 10, 100, 1], [1, 3, 6])
    with pytest.raises(ValueError, match="unsorted COO tensor"):
        product(c.coalesce().values().requires_grad_())


def test_its_own_values_keep_their_order():
    w, x = torch.tensor(VALUES), torch.tensor(X)
    a, layer = tune(torch.sparse_coo_tensor(PLACES, w)), torch.nn.Module()
    layer.values = torch.nn.Parameter(w)
    gradient = torch.func.grad(lambda v: (a.with_values(v) @ x).sum())(w)
    assert gradient.tolist() == [100, 10, 100, 1]
    layer.a = a.with_values(layer.values).T.T
    assert (pickle.loads(pickle.dumps(layer.double())).a @ x).tolist() == MX


def test_scipy_keeps_the_order_of_an_unsorted_tensor():
    c = torch.sparse_coo_tensor(PLACES, VALUES)
    a = tune(sp.coo_array((c._values().cpu(), c._indices().cpu()), c.shape))
    for b in a, pickle.loads(pickle.dumps(a)):
        assert (b.with_values(2 * c._values()) @ torch.tensor(X)).tolist() == NEW_MX


def test_a_tensor_with_one_order_takes_values():
    in_order = torch.sparse_coo_tensor([row[::-1] for row in PLACES], VALUES[::-1])
    repeating = torch.sparse_coo_tensor([[2, *row] for row in PLACES], [0, *VALUES])
    for c in in_order, repeating:
        assert (tune(c).with_values(c._values()) @ torch.tensor(X)).tolist() == MX


def unsorted(form):
    return {
        "coo": sp.coo_array((VALUES, PLACES)),
        "csr": sp.csr_array(([2.0, 1, 4, 3], [2, 0, 2, 1], [0, 2, 2, 4])),
        "csc": sp.csc_array(([1.0, 3, 4, 2], [0, 2, 2, 0], [0, 1, 2, 4])),
    }[form]


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
@pytest.mark.parametrize("pickles", [False, True])
def test_a_source_that_was_sorted_since_has_two_orders(form, pickles):
    source, x = unsorted(form), np.array(X)
    a = tune(source)
    if pickles:
        a, source = pickle.loads(pickle.dumps((a, source)))
    copied = a.with_values(source.data.copy())
    assert (a.with_values(source.data) @ x).tolist() == MX
    source.sum_duplicates()
    values = source.data
    assert (tune(source).with_values(values) @ x).tolist() == MX
    del source
    for sorted_values in values, 2 * values:
        with pytest.raises(ValueError, match=r"sum_duplicates\(\) before tune"):
            a.with_values(sorted_values) @ x
    assert (copied @ x).tolist() == (copy.deepcopy(copied) @ x).tolist() == MX


@pytest.mark.parametrize("wrap", [np.asarray, torch.as_tensor])
@pytest.mark.parametrize("alias", [lambda s: s, lambda s: s.T, sp.csr_matrix])
def test_values_that_were_sorted_with_the_source_are_refused(wrap, alias):
    source = unsorted("csr")
    a = tune(source).with_values(wrap(source.data))
    alias(source).sort_indices()
    with pytest.raises(ValueError, match="tuned with unsorted entries"):
        a @ wrap(X)


def test_values_stay_in_order_when_a_source_gets_new_arrays():
    plain = unsorted("coo")
    repeating = sp.coo_array(([0, *VALUES], [[2, *row] for row in PLACES]))
    a, b, values = tune(plain).with_values(plain.data), tune(repeating), repeating.data
    plain.sum_duplicates()
    repeating.sum_duplicates()
    for c in a, b.with_values(values):
        assert (c @ np.array(X)).tolist() == MX
