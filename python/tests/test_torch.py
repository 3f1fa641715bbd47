"""Products of tensors and their gradients."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy
from torch.utils._python_dispatch import TorchDispatchMode

from sparseditto import _torch


def tensor(*shape, device, **options):
    return torch.tensor(integers(*shape), device=device, **options)


def dense(source, values):
    places = tuple(torch.tensor(np.array([source.row, source.col])).to(values.device))
    return values.new_zeros(source.shape).index_put(places, values, accumulate=True)


@pytest.mark.parametrize("width", [1, 7, 8])
def test_operands_in_any_layout(device, width):
    a, reference = tune(untidy()), torch.tensor(untidy().toarray(), device=device)
    for x in (
        tensor(9, width, device=device),
        tensor(width, 9, device=device).T,
        tensor(18, width + 3, device=device)[::2, 1 : width + 1],
        tensor(9 * width + 1, device=device)[1:].view(9, width),
        tensor(1, width, device=device).expand(9, width),
    ):
        assert torch.equal(a @ x, reference @ x)


def test_no_state_goes_stale(device):
    a, x = small(), torch.tensor(X, device=device)
    values = torch.tensor([1.0, 0, 2, 0, 3, 0, 4, 0], device=device)[::2]
    b = a.with_values(values)
    assert (a @ x).tolist() == (b @ x).tolist() == MX
    assert (a.T @ x).tolist() == [1, 300, 402]
    # Through .data, which PyTorch's version counter does not see.
    values.data *= 2
    assert (b @ x).tolist() == [402, 0, 860]
    assert (a @ x).tolist() == MX
    x[0] = torch.inf
    assert (a @ x).tolist() == [torch.inf, 0, 430]


@pytest.mark.parametrize("shape", [(3, 3, 2), (0, 3, 2), (2, 0, 2), (3, 3, 0)])
def test_empty_products(device, shape):
    rows, cols, width = shape
    a = tune(sp.csr_array((rows, cols)) if width else sp.csr_array(M))
    values = torch.ones(a.nnz, device=device, requires_grad=True)
    x = torch.ones(cols, width, device=device, requires_grad=True)
    result = a.with_values(values) @ x
    result.sum().backward()
    assert torch.equal(result, torch.zeros(rows, width, device=device))
    assert torch.equal(x.grad, torch.zeros_like(x))
    assert torch.equal(values.grad, torch.zeros_like(values))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_operands_have_wide_sums(device, dtype):
    x = torch.ones(4096, dtype=dtype, device=device)
    result = tune(sp.csr_array(np.ones((1, 4096)))) @ x
    assert (result.dtype, result.tolist()) == (dtype, [4096])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_operands_have_wide_values_and_gradients(device, dtype):
    # Neither type holds 4097, or the first value.
    values = torch.tensor([1 + 2**-12, -1], device=device, requires_grad=True)
    x = torch.ones(2, 4097, dtype=dtype, device=device, requires_grad=True)
    result = tune(sp.csr_array(np.ones((1, 2)))).with_values(values) @ x
    result.backward(torch.ones_like(result))
    assert torch.equal(result, torch.full_like(x[:1], 2**-12))
    assert values.grad.tolist() == [4097, 4097]
    assert (x.grad.dtype, x.grad[:, 0].tolist()) == (dtype, [1, -1])


@pytest.mark.parametrize("transposed", [False, True])
def test_gradients_match_those_of_a_dense_matrix(device, transposed, monkeypatch):
    monkeypatch.setattr(_torch, "_CHUNK", 56)
    values = tensor(60, device=device, requires_grad=True)
    x = tensor(13 if transposed else 9, 8, device=device, requires_grad=True)
    results = []
    for a in (tune(untidy()).with_values(values), dense(untidy(), values)):
        y = (a.T if transposed else a) @ x
        results.append([y, *torch.autograd.grad(y.square().sum(), (values, x))])
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_first_and_second_derivatives(device):
    a = tune(untidy(4, 3, 7).tocsc(), deterministic=True)
    inputs = [
        tensor(*shape, device=device, dtype=torch.float64, requires_grad=True)
        for shape in ([a.nnz], [3, 2])
    ]
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda v, x: a.with_values(v) @ x, inputs, fast_mode=True)


def test_backward_outlives_the_matrix(device):
    x = torch.tensor(X, device=device, requires_grad=True)
    loss = (small() @ x).sum()
    gc.collect()
    loss.backward()
    assert x.grad.tolist() == [1, 3, 6]


def test_values_that_change_before_backward_are_refused():
    values, x = torch.ones(4), torch.tensor(X, requires_grad=True)
    loss = (small().with_values(values) @ x).sum()
    values *= 2
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_value_gradients_need_no_dense_temporary(device):
    class Sizes(TorchDispatchMode):
        total = 0

        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            if operator.namespace == "sparseditto" and "sampled" in str(operator):
                with self:
                    return _torch._sampled_product(*arguments)
            result = operator(*arguments, **(options or {}))
            if isinstance(result, torch.Tensor) and not operator.is_view:
                self.total += result.nbytes
            return result

    n = 200_000
    values = torch.ones(n, device=device, requires_grad=True)
    result = tune(sp.eye(n)).with_values(values) @ torch.ones(n, 4, device=device)
    with Sizes() as sizes:
        result.sum().backward()
    assert torch.equal(values.grad, torch.full_like(values, 4))
    assert values.nbytes <= sizes.total < 100e6


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast(device, dtype):
    values = torch.tensor([1.0, 2, 3, 4], device=device, requires_grad=True)
    a, weights = small().with_values(values), torch.eye(3, device=device)
    x = torch.tensor([[1.0], [2], [4]], device=device, requires_grad=True)
    with torch.autocast(device, dtype):
        narrow, wide = a @ (weights @ x), a @ x
    assert (narrow.dtype, wide.dtype) == (dtype, torch.float32)
    assert narrow.tolist() == wide.tolist() == [[9], [0], [22]]
    narrow.sum().backward()
    assert (values.grad.tolist(), x.grad.tolist()) == ([1, 4, 2, 4], [[1], [3], [6]])


def test_deterministic_algorithms(device):
    row = np.tile([1e8, 1, -1e8], (1, 65536))
    a, x = tune(sp.csr_array(row)), torch.ones(row.size, device=device)
    torch.use_deterministic_algorithms(True)
    try:
        results = {(a @ x).item() for _ in range(20 if device == "cuda" else 2)}
    finally:
        torch.use_deterministic_algorithms(False)
    assert len(results) == 1 and np.isfinite(results.pop())


def test_the_operators_pass_opcheck(device):
    a = tune(untidy())
    handle = a._core.handle
    values, x, y = (
        tensor(*shape, device=device, requires_grad=True)
        for shape in ([60], [9, 8], [13, 8])
    )
    for operator, arguments in (
        (_torch.MATMUL, (values, x, handle, False, 13)),
        (_torch.MATMUL, (None, y, handle, True, 9)),
        (_torch.SAMPLED_MATMUL, (y, x, handle, 60)),
        (_torch.SAMPLED_MATMUL, (y.detach().half(), x.detach().half(), handle, 60)),
    ):
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}
