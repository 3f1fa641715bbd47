"""A Matrix does what the sparse matrices of SciPy and PyTorch do."""

import pickle
import re

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as solvers
import torch
import torch.nn.functional as F
from samples import M, integers, small, tune, untidy

import sparseditto

DENSE = untidy().toarray()


def tensor_source(device):
    source = untidy()
    places = np.array([source.row, source.col])
    return torch.sparse_coo_tensor(places, source.data, source.shape, device=device)


@pytest.fixture(params=["numpy", "cpu", "emulated", "cuda"])
def array(request):
    """Brings a NumPy array to each way of multiplying."""
    if request.param == "numpy":
        return np.array
    if request.param != "cpu":
        request.getfixturevalue(request.param)
    device = "cuda" if request.param == "cuda" else "cpu"
    return lambda given: torch.tensor(given, device=device)


@pytest.mark.parametrize("batch", [(), (1,), (13,), (0,), (2, 3)])
def test_a_matrix_on_the_right(array, batch):
    x = integers(*batch, 13)
    result = array(x) @ tune(untidy())
    assert (result.shape, result.tolist()) == ((*batch, 9), (x @ DENSE).tolist())


@pytest.mark.parametrize("batch", [(1,), (9,), (0,), (2, 3)])
def test_batched_operands(array, batch):
    x = integers(*batch, 9, 4)
    result = tune(untidy()) @ array(x)
    assert (result.shape, result.tolist()) == ((*batch, 13, 4), (DENSE @ x).tolist())


def test_values_for_each_head(array):
    source, values, x = untidy(), integers(60, 3), integers(13, 3, 2)
    result = tune(source).with_values(array(values)).T @ array(x)
    for head in range(3):
        source.data = values[:, head]
        assert result[:, head].tolist() == (source.T @ x[:, head]).tolist()


def test_heads_and_batches_have_gradients():
    a = tune(untidy(4, 3, 7))
    values, x = (
        torch.tensor(integers(*shape), dtype=torch.float64, requires_grad=True)
        for shape in ([7, 2], [3, 2, 4])
    )
    assert torch.autograd.gradcheck(lambda v, x: a.with_values(v) @ x, (values, x))
    assert torch.autograd.gradcheck(
        lambda v, x: x @ a.with_values(v[:, 0]), (values, x)
    )


def test_out_may_be_the_operand(array):
    x = array(integers(3, 2))
    assert small().matmul(x, out=x) is x
    assert x.tolist() == (M @ integers(3, 2)).tolist()


def test_the_spellings_of_pytorch(device):
    dense = torch.tensor(DENSE, device=device)
    x, y, c = (
        torch.tensor(integers(*shape), device=device)
        for shape in ([9, 5], [5, 13], [13, 5])
    )
    for spelling in (
        lambda a: torch.matmul(a, x),
        lambda a: torch.matmul(input=y, other=a),
        lambda a: torch.matmul(a, x, out=torch.empty_like(c)),
        lambda a: torch.mm(a, x),
        lambda a: y.mm(a),
        lambda a: torch.mv(a, x[:, 0]),
        lambda a: torch.sparse.mm(a, x),
        lambda a: torch.addmm(c, a, x),
        lambda a: torch.addmm(c[0], a, x, beta=2, alpha=-3),
        lambda a: torch.addmm(c * torch.nan, a, x, beta=0),
        lambda a: c.T.addmm(x.T, a.T),
        lambda a: F.linear(x.T, a),
        lambda a: F.linear(x.T.expand(2, 5, 9), weight=a, bias=c[:, 0]),
    ):
        assert torch.equal(spelling(tune(untidy())), spelling(dense))
    result = torch.sparse.addmm(c, tune(untidy()), x, alpha=2)
    assert torch.equal(result, c + 2 * dense @ x)
    with pytest.raises(TypeError):
        torch.add(small(), x)


def test_the_spellings_compile():
    def layer(a, x):
        return F.linear(torch.mm(a, x).T, a.T, x[:, 0])

    x = torch.tensor(integers(9, 5))
    torch.compiler.reset()
    compiled = torch.compile(layer, backend="eager", fullgraph=True)
    assert torch.equal(compiled(tune(untidy()), x), layer(torch.tensor(DENSE), x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_two_sparse_factors(device, dtype):
    a, b = tune(tensor_source(device)), tune(tensor_source(device).to(dtype))
    values = torch.tensor(untidy().data, device=device)
    for product, want in (
        (a @ b.T, DENSE @ DENSE.T),
        (torch.sparse.mm(b.T, tune(untidy()).with_values(values)), DENSE.T @ DENSE),
        (b.T @ tune(untidy(13, 2, 0)), np.zeros((9, 2))),
    ):
        assert (product.dtype, product.device.type) == (dtype, device)
        assert (
            product @ torch.eye(want.shape[1], device=device)
        ).tolist() == want.tolist()
    with pytest.raises(ValueError, match=r"shapes \(13, 9\) and \(13, 9\)"):
        a @ b
    with pytest.raises(ValueError, match="would lose"):
        tune(untidy()).with_values(values.requires_grad_()) @ b.T


def test_two_factors_on_the_device_stay_there(emulated):
    a = tune(tensor_source("cpu"))
    product = a @ a.T
    assert emulated.count("spgemm") == 1
    assert not any("host" in vars(own._kernels.csr) for own in (a, product))


def test_two_factors_of_scipy_keep_entries_that_cancel():
    a = tune(sp.csr_array([[1.0, -1], [0, 2]], dtype="f4"))
    product = a @ tune(sp.csr_array([[1.0], [1]], dtype="f4"))
    assert (product.nnz, product.dtype) == (2, np.float32)
    assert product.toarray().tolist() == [[0], [2]]


def test_two_factors_on_the_cpu_keep_long_sums_accurate():
    row = tune(sp.csr_array(np.full((1, 200_000), 0.1)))
    ones = tune(sp.csr_array(np.ones((200_000, 1))))
    assert (row @ ones).toarray().item() == pytest.approx(20_000, rel=1e-13)


def test_scaling(device):
    x, values = torch.tensor(integers(13, 2), device=device), untidy().data
    want = DENSE.T @ integers(13, 2)
    for a in (
        tune(untidy()),
        tune(tensor_source(device)),
        tune(untidy()).with_values(torch.tensor(values, device=device)),
    ):
        a = a.T
        for scaled, factor in (
            (2 * a, 2),
            (a * np.float32(3), 3),
            (a / 4, 0.25),
            (-a, -1),
        ):
            assert (scaled @ x).tolist() == (factor * want).tolist()
        assert (a @ x).tolist() == want.tolist()


@pytest.mark.parametrize("factor", [1 / 3, 1e-50, 1e40])
def test_scaling_loses_nothing(factor, device):
    a = factor * tune(sp.eye_array(2, dtype=bool))
    assert (a @ np.ones(2)).tolist() == [factor] * 2
    b = factor * tune(torch.eye(2, device=device).to_sparse())
    assert b.dtype == (torch.float32 if factor == 1 / 3 else torch.float64)
    assert b.diagonal().tolist() == pytest.approx([factor] * 2, rel=1e-7, abs=0)
    assert (2 * tune(sp.eye_array(2, dtype="f4"))).dtype == np.float32


def test_results_can_be_viewed():
    a, x = small(), torch.ones(2, 3, 3)
    assert all(own.is_contiguous() for own in (a @ x, x @ a, F.linear(x[0], a)))


def test_numpy_does_not_take_it_for_a_scalar():
    for call in (lambda: np.dot(M, small()), lambda: np.dot(small(), M)):
        with pytest.raises(TypeError, match="multiply with @"):
            call()


def test_values_of_doubtful_order_are_refused_outside_products_too():
    source = torch.sparse_coo_tensor([[1, 0], [0, 1]], [1.0, 2])
    a = tune(source).with_values(source.coalesce().values())
    for use in (lambda: 2 * a, a.tocsr, a.to_dense, a.diagonal):
        with pytest.raises(ValueError, match="unsorted COO"):
            use()


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
@pytest.mark.parametrize("transposed", [False, True])
def test_conversions_and_diagonals(device, form, transposed):
    source = untidy().asformat(form)
    doubled = tune(source).with_values(torch.tensor(2 * source.data, device=device))
    for a, want in (
        (tune(source), DENSE),
        (tune(tensor_source(device)), DENSE),
        (doubled, 2 * DENSE),
    ):
        a, want = (a.T, want.T) if transposed else (a, want)
        assert a.tocsr().format == "csr" and a.tocsr().has_canonical_format
        assert a.toarray().tolist() == a.to_dense().tolist() == want.tolist()
        assert a.to_sparse_csr().to_dense().tolist() == want.tolist()
        for k in (0, 2, -3, 20):
            assert a.diagonal(k).tolist() == want.diagonal(k).tolist()


def test_a_conversion_is_a_copy():
    a = small()
    a.tocsr().data[:] = 0
    a.to_sparse_coo().values().zero_()
    assert a.toarray().tolist() == M.tolist()


def test_the_diagonal_has_a_gradient():
    values = torch.ones(4, requires_grad=True)
    small().with_values(values).diagonal().sum().backward()
    assert values.grad.tolist() == [1, 0, 0, 1]


def test_attributes():
    a, b = small(), tune(tensor_source("cpu"))
    assert (a.dtype, a.device, a.ndim) == (np.float64, "cpu", 2)
    for own in (b, b.T, 2 * b, pickle.loads(pickle.dumps(b))):
        assert (own.dtype, own.device) == (torch.float32, torch.device("cpu"))
    assert a.with_values(torch.ones(4).half()).dtype == torch.float16
    assert repr(a) == "<sparseditto.Matrix, 3 x 3 with 4 entries, float64 on cpu>"
    assert "4 entries and 2 heads" in repr(a.with_values(np.ones((4, 2))))
    assert re.fullmatch(r"\d+\.\d+\.\d+", sparseditto.__version__)


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("own", ["f4", "f8"])
def test_operands_are_promoted_as_in_scipy(dtype, own):
    source = untidy().astype(own).tocsr()
    x = integers(2, 9).T * (1 + 2j if dtype[0] == "c" else 1)
    x = x.astype(dtype)
    result = tune(source).matvec(x)
    assert (result.dtype, result.tolist()) == (
        (source @ x).dtype,
        (source @ x).tolist(),
    )
    assert tune(source).dot(x[:, 0]).tolist() == result[:, 0].tolist()


def laplacian(skew=0.0):
    return sp.diags_array(
        [-1 - skew, 3.0, skew - 1], offsets=[-1, 0, 1], shape=(40, 40)
    )


@pytest.mark.parametrize(
    "name",
    ["cg", "minres", "bicg", "bicgstab", "gmres", "lgmres", "qmr", "lsqr", "lsmr"],
)
def test_the_solvers_of_scipy(name):
    source = laplacian(0 if name in ("cg", "minres") else 0.3)
    want = integers(40).astype(np.float64)
    found = getattr(solvers, name)(tune(source), source @ want)[0]
    assert found == pytest.approx(want, abs=1e-2)


def test_the_eigensolvers_of_scipy():
    a, want = tune(laplacian()), np.linalg.eigvalsh(laplacian().toarray())[-2:]
    start = np.random.default_rng(0).random((40, 2))
    for found in (
        solvers.eigsh(a, 2, v0=start[:, 0])[0],
        solvers.eigs(a, 2, v0=start[:, 0])[0].real,
        solvers.svds(a, 2, v0=start[:, 0])[1],
        solvers.lobpcg(a, start, tol=1e-6, maxiter=400)[0],
    ):
        assert np.sort(found) == pytest.approx(want)


def test_an_operator_that_probes_for_its_type():
    a = small()
    assert solvers.LinearOperator(a.shape, a.matmul).dtype == np.float64


def test_the_solvers_take_a_matrix_of_pytorch():
    source = sp.csr_array(np.diag([1.0, 2, 4, 8]))
    a = tune(source).double()
    assert a.dtype == torch.float64
    np.testing.assert_allclose(solvers.cg(a, np.ones(4))[0], 1 / source.data)
    np.testing.assert_allclose(solvers.eigsh(a.half(), 1, v0=np.ones(4))[0], 8, 1e-5)
