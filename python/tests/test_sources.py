"""What `tune` takes and refuses, and products with NumPy."""

import copy
import io
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy

from sparseditto import Error, _kernels

x = np.array(X)


@pytest.mark.parametrize("kind", [sp.coo_array, sp.coo_matrix])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_scipy_format(kind, form):
    source, right, left = kind(untidy()).asformat(form), integers(9, 3), integers(13)
    a = tune(source)
    assert (a.shape, a.T.shape) == ((13, 9), (9, 13))
    assert np.array_equal(a @ right, source.toarray() @ right)
    assert np.array_equal(a.T @ left, source.toarray().T @ left)
    assert np.array_equal(a.T.T @ right, a @ right)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_every_torch_layout(layout, dtype):
    source = torch.tensor(M, dtype=dtype).to_sparse(
        layout=getattr(torch, f"sparse_{layout}")
    )
    assert (tune(source) @ x).tolist() == MX


def test_unsorted_entries_and_duplicates():
    places, values = [[2, 0, 2, 0, 2], [2, 0, 1, 2, 2]], [1.0, 1, 3, 2, 3]
    for source in (
        sp.coo_array((values, places), (3, 3)),
        torch.sparse_coo_tensor(places, values, (3, 3)),
        sp.csr_array(([2.0, 1, 1, 3, 3], [2, 0, 2, 1, 2], [0, 2, 2, 5]), (3, 3)),
    ):
        a = tune(source)
        assert (a.nnz, (a @ x).tolist()) == (5, MX)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_new_values_come_in_the_order_of_the_source(form):
    source, operand = untidy().asformat(form), integers(9, 2)
    a = tune(source)
    source.data[:] = np.arange(len(source.data))
    assert np.array_equal(a.with_values(source.data) @ operand, source @ operand)


def test_the_source_is_copied_and_new_values_are_not():
    source, values = sp.csr_array(M), np.ones(4)
    a = tune(source)
    b = a.with_values(values)
    source.data[:] = source.indices[:] = source.indptr[:] = 0
    values *= 2
    assert (a @ x).tolist() == MX
    assert (b @ x).tolist() == [202, 0, 220]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8"])
def test_the_result_has_the_operands_type(dtype):
    result = tune(sp.csr_array(np.ones((1, 4096)))) @ np.ones(4096, dtype)
    assert (result.dtype, result.tolist()) == (dtype, [4096])


def test_large_integers_are_not_rounded_to_f32():
    assert tune(sp.csr_array([[2**24 + 1]])) @ np.ones(1) == 2**24 + 1


def test_pickles_and_copies():
    a = small().with_values(np.array([2.0, 4, 6, 8])).T
    for twin in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a)):
        assert (twin @ x).tolist() == [2, 600, 804]


def test_pickles_have_a_version_and_name_no_internals(monkeypatch):
    a, names = small(), set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("sparseditto"):
                names.add(f"{module}.{name}")
            return super().find_class(module, name)

    twin, transpose = Watching(io.BytesIO(pickle.dumps((a, a.T)))).load()
    assert names == {"sparseditto._matrix.Matrix", "sparseditto._kernels.restore"}
    assert twin._kernels is transpose._kernels

    with monkeypatch.context() as later:
        later.setattr(_kernels, "_PICKLE_VERSION", 4)
        newer = pickle.dumps(a)
    with pytest.raises(Error, match="format version 4, .* reads versions up to 3"):
        pickle.loads(newer)


def test_spare_slots_are_ignored():
    source = sp.csr_array(M)
    source.indices = np.append(source.indices, [-7, 99])
    source.data = np.append(source.data, [np.nan, np.nan])
    assert (tune(source) @ x).tolist() == MX


@pytest.mark.parametrize(
    ("form", "name", "array", "message"),
    [
        ("csr", "indices", [0, 2, 1, 3], "entry 3 has column 3, and the matrix has 3"),
        ("csr", "indices", [0, 2**32, 1, 2], "entry 1 has column 4294967296"),
        ("csc", "indices", [-1, 2, 0, 2], "entry 0 has row -1"),
        ("csr", "indptr", [0, 2, 4], "expected 4 offsets, and got 3"),
        ("csr", "indptr", [1, 2, 2, 4], "offset 0 is 1"),
        ("csr", "indptr", [0, 2, 1, 4], "offset 2 is less"),
        ("csr", "indptr", [0, 2, 2, 5], "promise 5 entries"),
        ("coo", "row", [0, 0, 2, 3], "entry 3 has row 3"),
        ("coo", "data", [1.0], "4 column indices and 1 values"),
    ],
)
def test_damage_is_named(form, name, array, message):
    source = sp.coo_array(M).asformat(form)
    setattr(source, name, np.array(array))
    with pytest.raises(ValueError, match=message):
        tune(source)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tune(M), "expected a sparse matrix .* got ndarray"),
        (lambda: tune(torch.ones(2, 2)), "layout is torch.strided"),
        (lambda: tune(torch.ones(2, 2, 2).to_sparse()), r"the shape \(2, 2, 2\)"),
        (lambda: tune(torch.ones(2, 2).to_sparse(1)), "a dense dimension"),
        (lambda: tune(torch.eye(2).to_sparse().requires_grad_()), "with_values"),
        (lambda: tune(sp.csr_array(M * 1j)), "holds complex128"),
        (lambda: tune(sp.coo_array((2**31, 1))), "must be at most"),
        (lambda: tune(sp.csr_array(M), budget=-1), "the budget is -1"),
        (lambda: tune(sp.csr_array(M), budget=np.nan), "the budget is nan"),
        (lambda: small() @ X, "dense array .* not list"),
        (lambda: small() @ torch.eye(3).to_sparse(), "must be dense"),
        (lambda: small() @ np.ones(4), r"shape \(4,\); expected \(3,\)"),
        (lambda: small() @ np.ones((3, 1, 1)), r"shape \(3, 1, 1\)"),
        (lambda: small() @ torch.arange(3), "operand is torch.int64"),
        (lambda: small() @ np.array(list("abc")), "operand is <U1"),
        (lambda: small() @ np.ma.array(X), "the mask of the operand"),
        (lambda: np.ones(4) @ small(), r"shape \(4,\); expected \(..., 3\)"),
        (lambda: small() * x, "unsupported operand|ufunc"),
        (lambda: small().with_values(np.ones((4, 2))) @ x, r"\(3, 2, width\)"),
        (lambda: small().with_values(np.ones((4, 2))).tocsr(), "several heads"),
        (lambda: small().matmul(x, out=np.ones(3, "f4")), "out is float32"),
        (lambda: torch.sparse.mm(small(), torch.eye(3), "prod"), "reduce is 'prod'"),
        (lambda: small().with_values(x), r"expected \(4,\)"),
        (lambda: small().with_values(np.ones(4) * 1j) @ x, "values is complex128"),
        (lambda: small().with_values(torch.ones(4)) @ x, "values are PyTorch's"),
        (
            lambda: small().with_values(torch.ones(4, device="meta")) @ torch.ones(3),
            "values are on meta",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
