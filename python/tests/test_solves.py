"""Triangular solves agree with dense ones, and precondition the solvers."""

from itertools import product
from types import SimpleNamespace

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


def test_a_badly_scaled_triangle(device):
    a = tune(sp.csr_array([[2.0**600, 0], [2.0**-600, 2.0**-600]]))
    b = torch.tensor([2.0**600, 3 * 2.0**-600], dtype=torch.float64, device=device)
    assert a.solve_triangular(b).tolist() == [1, 2]


def test_a_stored_zero_passes_a_nan_on(device):
    a = tune(sp.csr_array(([1.0, 0, 1, 1], [0, 0, 1, 2], [0, 1, 3, 4])))
    x = a.solve_triangular(torch.tensor([np.nan, 1, 1], device=device))
    assert x.isnan().tolist() == [True, True, False]


def test_a_narrow_right_hand_side_keeps_the_gradient_of_the_values(device):
    values = torch.full((1,), 2.0**20, device=device, requires_grad=True)
    b = torch.full((1,), 2.0**10, dtype=torch.float16, device=device)
    x = tune(sp.eye_array(1)).with_values(values).solve_triangular(b)
    x.backward(torch.full_like(x, 2.0**-10))
    assert (x.dtype, x.item(), values.grad.item()) == (b.dtype, 2.0**-10, -(2.0**-40))


def test_a_graph_has_its_own_workspace(emulated):
    a, b = tune(source()), torch.rand(N, 3)
    eager = a.solve_triangular(b)
    emulated.capture = 1
    assert torch.equal(a.solve_triangular(b), eager)
    assert (emulated.count("solve"), emulated.count("solve in")) == (1, 1)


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
    for dtype in float, int, complex:
        with pytest.raises(TypeError, match="the mask of the right-hand side"):
            a.solve_triangular(np.ma.array(np.ones(3, dtype), mask=[0, 1, 0]))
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


def test_a_preconditioner_refuses_other_shapes():
    m = preconditioner(linalg.splu(sp.csc_array(source())))
    for shape in (N + 1,), (N - 1, 2), (N, 1, 1):
        with pytest.raises(ValueError, match="with as many rows"):
            m @ np.ones(shape)


def test_factors_without_permutations():
    low, high = sp.csr_array([[1.0, 0], [2, 1]]), sp.csr_array([[2.0, 1], [0, 4]])
    m = preconditioner(SimpleNamespace(L=low, U=high, perm_r=None, perm_c=None))
    assert (m @ np.array([4, 16])).tolist() == [1, 2]
    assert m.rmatvec(np.array([10, 13])).tolist() == [1, 2]


def test_a_preconditioner_for_tensors():
    factors = linalg.splu(sp.csc_array(source()))
    m, b = preconditioner(factors), torch.rand(N, dtype=torch.float64)
    with torch.inference_mode():
        m @ b
    (m @ b.requires_grad_()).sum().backward()
    np.testing.assert_allclose(b.grad, factors.solve(np.ones(N), "T"))

    m = preconditioner(torch.tensor([[2.0, 0], [1, 1]]).to_sparse())
    assert (m @ np.array([8.0, 6])).tolist() == [1, 2]
    torch.compiler.reset()
    compiled = torch.compile(m.matvec, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor([8.0, 6])).tolist() == [1, 2]


def test_a_preconditioner_of_cupy(cuda):
    cupy = pytest.importorskip("cupy")
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse.linalg import gmres, spilu

    # Its factorisation takes only 32-bit indices.
    own = source().tocsr()
    own.indices, own.indptr = own.indices.astype("i4"), own.indptr.astype("i4")
    a, b = sparse.csr_matrix(own), cupy.arange(N, dtype="float64")
    for factors in spilu(a), spilu(a, fill_factor=1):
        m = preconditioner(factors)
        cupy.testing.assert_allclose(m @ b, factors.solve(b), atol=1e-10)
        x, failure = gmres(a, b, M=m)
        assert not failure
        cupy.testing.assert_allclose(a @ x, b, atol=1e-2)
