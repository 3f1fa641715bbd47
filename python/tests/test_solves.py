"""Triangular solves agree with dense ones, and precondition the solvers."""

from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.sparse import linalg

from sparseditto import preconditioner, tune

N = 40


def source():
    """In no order, with duplicates and a dominant diagonal."""
    random = np.random.default_rng(1)
    places = np.hstack([random.integers(N, size=(2, 300)), [np.arange(N)] * 2])
    values = np.append(random.uniform(-0.2, 0.2, 300), random.uniform(1, 2, N))
    return sp.coo_array((values, tuple(places)), (N, N))


def dense_solve(matrix, b, lower, unit):
    own = matrix.tril() if lower else matrix.triu()
    return torch.linalg.solve_triangular(own, b, upper=not lower, unitriangular=unit)


@pytest.mark.parametrize(
    ("lower", "unit", "transposed"), list(product([False, True], repeat=3))
)
def test_results_and_gradients(lower, unit, transposed, device):
    given = source()
    a = tune(given).T if transposed else tune(given)
    values = torch.tensor(given.data, device=device, requires_grad=True)
    places = [torch.tensor(own, device=device) for own in given.coords]
    dense = values.new_zeros(N, N).index_put(places, values, accumulate=True)
    b = torch.linspace(-1, 1, 5 * N, dtype=torch.float64, device=device).view(5, N).T
    right = dense_solve(
        dense.T if transposed else dense, b.requires_grad_(), lower, unit
    )
    ours = a.with_values(values).solve_triangular(b, lower, unit)

    def derivatives(x):
        first = torch.autograd.grad(x.sin().sum(), (values, b), create_graph=True)
        return x, *first, *torch.autograd.grad(first[0].square().sum(), (values, b))

    torch.testing.assert_close(
        derivatives(ours), derivatives(right), rtol=1e-10, atol=1e-12
    )
    for dtype in torch.float64, torch.float32, torch.bfloat16:
        x = a.solve_triangular(b[:, 0].to(dtype), lower=lower, unit_diagonal=unit)
        torch.testing.assert_close(
            x.double(), right[:, 0], rtol=0, atol=8 * torch.finfo(dtype).eps
        )
        assert x.dtype == dtype


def test_arrays_of_numpy():
    a = tune(sp.csr_array([[2.0, np.nan], [1, 4]]))
    assert a.solve_triangular(np.array([2, 9])).tolist() == [1, 2]
    assert a.T.solve_triangular(np.array([4 + 2j, 8]), lower=False).tolist() == [
        1 + 1j,
        2,
    ]
    assert (
        a.solve_triangular(np.ones((2, 1), np.float32), unit_diagonal=True).dtype
        == np.float32
    )
    assert a.solve_triangular(np.ones((2, 0))).shape == (2, 0)
    assert tune(sp.csr_array((0, 0))).solve_triangular(np.ones(0)).shape == (0,)


def test_a_bad_diagonal_is_named(device):
    b = torch.ones(3, device=device)
    a = tune(sp.csr_array(([1.0, 5, 1], [0, 0, 2], [0, 1, 2, 3])))
    with pytest.raises(
        np.linalg.LinAlgError, match="row 1, counted from 0, is missing"
    ):
        a.solve_triangular(b)
    assert a.solve_triangular(b, unit_diagonal=True).tolist() == [1, -4, 1]
    a = tune(sp.eye_array(3))
    for _ in range(2):
        with pytest.raises(
            np.linalg.LinAlgError, match="row 2, counted from 0, is zero"
        ):
            a.with_values(b.new_tensor([1, 1, -0.0])).solve_triangular(b)
        assert a.with_values(2 * b).solve_triangular(b).tolist() == [0.5] * 3


def test_bad_requests():
    a = tune(sp.eye_array(3))
    with pytest.raises(ValueError, match="expected a square matrix"):
        tune(sp.eye_array(3, 2)).solve_triangular(np.ones(3))
    with pytest.raises(ValueError, match="with as many rows"):
        a.solve_triangular(np.ones(2))
    with pytest.raises(TypeError, match="must be a vector of NumPy's"):
        a.with_values(torch.ones(3)).solve_triangular(np.ones(3))
    with pytest.raises(NotImplementedError, match="no forward mode"):
        torch.func.jvp(a.solve_triangular, (torch.ones(3),), (torch.ones(3),))


def test_compiling_and_searching(emulated):
    torch.compiler.reset()
    a, b = tune(source(), progress=False), torch.rand(N, 2, requires_grad=True)
    before = a.solve_triangular(b)
    assert not emulated.is_tuned
    solve = torch.compile(
        lambda m, x: m.solve_triangular(x), fullgraph=True, backend="aot_eager"
    )
    after = solve(a.wait(), b)
    assert emulated.is_tuned
    torch.testing.assert_close(
        *((x, *torch.autograd.grad(x.sum(), b)) for x in (after, before))
    )


def test_preconditioners_of_scipy():
    a = sp.csc_array(source())[np.random.default_rng(2).permutation(N)]
    factors, b = linalg.spilu(sp.csc_array(a), drop_tol=0.05), np.arange(N)
    m = preconditioner(factors)
    np.testing.assert_allclose(m @ b, factors.solve(1.0 * b))
    np.testing.assert_allclose(m.rmatvec(b), factors.solve(1.0 * b, "T"))
    np.testing.assert_allclose(m @ torch.arange(N).double(), m @ b)
    for solver in linalg.gmres, linalg.bicg:
        x, failure = solver(tune(a), b, M=m, rtol=1e-12)
        assert not failure
        np.testing.assert_allclose(a @ x, b, atol=1e-8)

    low, high = sp.tril(source(), -1), sp.triu(source())
    both = source()
    stored = preconditioner(both, both, unit_diagonal=True)
    np.testing.assert_allclose(
        stored @ ((low + sp.eye_array(N)) @ high @ b), b, atol=1e-10
    )
    steps = []
    linalg.cg(high.T @ high, b, M=preconditioner(high.T), callback=steps.append)
    assert len(steps) == 1


def test_a_preconditioner_of_cupy(cuda):
    cupy = pytest.importorskip("cupy")
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse.linalg import gmres, spilu

    a, b = sparse.csr_matrix(source()), cupy.arange(N, dtype="float64")
    for factors in spilu(a), spilu(a, fill_factor=1):
        m = preconditioner(factors)
        cupy.testing.assert_allclose(m @ b, factors.solve(b), atol=1e-10)
        x, failure = gmres(a, b, M=m)
        assert not failure
        cupy.testing.assert_allclose(a @ x, b, atol=1e-2)
