"""What releases have stored still opens. Never write these files again."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import MX, X

from sparseditto import report

HERE = Path(__file__).parent


def load(release):
    return pickle.loads((HERE / f"stored-{release}.pickle").read_bytes())


@pytest.fixture(scope="module")
def stored():
    return load("0.2")


def test_a_transpose_with_other_values(stored):
    for matrix in load("0.1"), stored["matrix"]:
        assert (matrix @ np.array(X)).tolist() == [2, 600, 804]


def test_a_matrix_that_follows_a_parameter_of_its_module(stored):
    module = stored["module"].double()
    result = module.a @ torch.tensor(X, dtype=torch.float64)
    result.sum().backward()
    assert result.tolist() == [402, 0, 860]
    assert module.weight.grad.tolist() == [1, 100, 10, 100]


def test_accelerated_layers(stored):
    sage, pruned = stored["sage"], stored["pruned"]
    graph = torch.tensor([[0, 1, 2], [2, 2, 0]])
    assert sage(torch.tensor(X)[:, None], graph).tolist() == [[201], [10], [111]]
    assert pruned(torch.ones(1, 8)).tolist() == [list(range(8))]
    for layer in sage, pruned:
        assert "taken in 1 of its calls" in str(report(layer))


def test_an_export():
    program = torch.export.load(HERE / "stored-0.2.pt2").module()
    assert program(torch.tensor(X)).tolist() == MX
