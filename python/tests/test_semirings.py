"""Means, extremes and semirings of a Matrix, against loops over its entries."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import integers, tune, untidy

SEMIRINGS = "min-plus", "max-plus", "min-times", "max-times"


def terms_of(source, x, semiring):
    """For each row of the result, its entries' numbers and their terms."""
    combine = np.add if semiring.endswith("plus") else np.multiply
    terms = combine(source.data[:, None], x[source.col])
    found = (np.flatnonzero(source.row == row) for row in range(source.shape[0]))
    return [(numbers, terms[numbers]) for numbers in found]


def expected(source, x, semiring):
    extreme, start = (np.min, np.inf) if semiring[1] == "i" else (np.max, -np.inf)
    rows = terms_of(source, x, semiring)
    return np.array([extreme(terms, 0, initial=start) for _, terms in rows])


@pytest.mark.parametrize("semiring", SEMIRINGS)
def test_extremes_and_their_positions(device, semiring):
    source = untidy(30, 25, 50)
    a = tune(source)
    for view, own, width, dtype in (
        (a, source, 1, "f4"),
        (a.T, source.T, 5, "f8"),
        (a, source, 40, "f4"),
    ):
        x = integers(own.shape[1], width).astype(dtype)
        x[3], x[4, 0] = np.inf, np.nan
        found = view.matmul(
            torch.tensor(x, device=device), semiring=semiring, return_positions=True
        )
        result, positions = (tensor.cpu().numpy() for tensor in found)
        with np.errstate(invalid="ignore"):
            assert np.array_equal(result, expected(own, x, semiring), equal_nan=True)
            rows = terms_of(own, x, semiring)
        assert result.dtype == dtype
        for (numbers, terms), best, places in zip(rows, result, positions, strict=True):
            wins = (terms == best) | np.isnan(terms)
            for column, place in zip(wins.T, places, strict=True):
                assert place in (numbers[column] if len(numbers) else [-1])


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_reductions_and_gradients_are_pytorchs(device, reduce):
    source = untidy(30, 25, 50)
    torch.manual_seed(0)
    values, x, weights = (
        torch.randn(shape, dtype=torch.float64, device=device).requires_grad_()
        for shape in ((50,), (25, 3), (30, 3))
    )
    rows, columns = torch.tensor(np.array(source.coords), device=device).long()
    terms, places = values[:, None] * x[columns], rows[:, None].expand(-1, 3)
    stock = torch.zeros_like(weights).scatter_reduce(
        0, places, terms, reduce, include_self=False
    )
    ours = torch.sparse.mm(tune(source).with_values(values), x, reduce)
    torch.testing.assert_close(ours, stock)
    gradients = (torch.autograd.grad(y, (values, x), weights) for y in (ours, stock))
    torch.testing.assert_close(*gradients)


def test_numpy_and_shortest_paths():
    a = tune(sp.csr_array(([4.0, 1, 0, 2], [1, 2, 3, 1], [0, 2, 3, 4, 4]), (4, 4)))
    known = np.array([0, np.inf, np.inf, np.inf])
    for _ in range(3):
        known = np.minimum(known, a.T.matmul(known, semiring="min-plus"))
    assert known.tolist() == [0, 3, 1, 3]
    reached = a.T.matmul(np.array([True, True, False, False]), semiring="or-and")
    assert reached.dtype == bool and reached.tolist() == [False, True, True, False]
    out = np.empty(4)
    assert a.matmul(np.arange(4), reduce="mean", out=out) is out
    assert out.tolist() == [3, 0, 2, 0]
    half = a.matmul(np.arange(4, dtype="f2"), reduce="max")
    assert half.dtype == "f2" and half.tolist() == [4, 0, 2, 0]


def test_or_and_and_empty_matrices(device):
    x = torch.tensor(integers(9, 2) > 2, device=device)
    source = untidy()
    truth = (
        sp.coo_array((source.data != 0, source.coords), source.shape) @ x.cpu().numpy()
    )
    assert np.array_equal(tune(source).matmul(x, semiring="or-and").cpu(), truth)
    empty, x = (
        tune(sp.csr_array((2, 2))),
        torch.ones(2, 1, device=device).requires_grad_(),
    )
    for view in (empty, empty.T):
        result, positions = view.matmul(x, reduce="max", return_positions=True)
        assert (result.tolist(), positions.tolist()) == ([[0], [0]], [[-1], [-1]])
        assert not torch.autograd.grad(result.sum(), x)[0].any()
    values = torch.ones(0, device=device, requires_grad=True)
    assert empty.with_values(values).matmul(x.detach(), reduce="max").requires_grad


def test_a_search_keeps_the_results(emulated):
    x = integers(9, 4)
    for source, step in ((untidy(), 1), (untidy().tocsr().tocoo(), 3)):
        a = tune(source, budget=0)
        result = a.matmul(torch.tensor(x), semiring="min-plus")
        assert np.array_equal(result, expected(source, x, "min-plus"))
        assert emulated.steps(4)[-1] == step


def test_under_the_compiler():
    a, x = tune(untidy()), torch.tensor(integers(9, 2))
    compiled = torch.compile(
        lambda x: a.matmul(x + 1, reduce="max") * 2, backend="eager"
    )
    assert torch.equal(compiled(x), a.matmul(x + 1, reduce="max") * 2)


def test_bad_requests():
    a, x = tune(untidy()), torch.ones(9, 2)
    for cause, operand, options in (
        ("expected one of sum", x, {"reduce": "prod"}),
        ("expected one of plus-times", x, {"semiring": "tropical"}),
        ("not both", x, {"reduce": "max", "semiring": "min-plus"}),
        ("has positions", x, {"return_positions": True}),
        ("anything but a sum", x[None], {"reduce": "max"}),
        ("expected a real one", x.int(), {"reduce": "max"}),
        ("must be dense", a, {"reduce": "max"}),
    ):
        with pytest.raises((TypeError, ValueError), match=cause):
            a.matmul(operand, **options)
    with pytest.raises(TypeError, match="transform of torch.func"):
        torch.vmap(lambda own: a.matmul(own, reduce="max"))(x.T)
    for reduce in ("max", "mean"):
        with pytest.raises(TypeError, match="transform of torch.func"):
            torch.func.grad(
                lambda v, r=reduce: a.with_values(v).matmul(x, reduce=r).sum()
            )(torch.ones(a.nnz))
