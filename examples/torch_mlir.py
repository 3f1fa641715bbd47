"""Takes a pruned MLP and a GCN from PyTorch through torch-mlir to SparseDitto.

    pip install torch-mlir
    python torch_mlir.py

It prints how far each result is from eager PyTorch's.
"""

import sys
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import linear

import sparseditto

# This file would hide the package of its name.
sys.path = [
    own for own in sys.path if Path(own).resolve() != Path(__file__).resolve().parent
]
fx = import_module("torch_mlir.fx")


class Mlp(torch.nn.Module):
    """torch-mlir takes sparse tensors only as inputs, and in `linear` with no bias."""

    def __init__(self, hidden: int, classes: int) -> None:
        super().__init__()
        self.first_bias = torch.nn.Parameter(torch.randn(hidden))
        self.second_bias = torch.nn.Parameter(torch.randn(classes))

    def forward(self, first: Tensor, second: Tensor, x: Tensor) -> Tensor:
        hidden = torch.relu(linear(x, first) + self.first_bias)
        return linear(hidden, second) + self.second_bias


class Gcn(torch.nn.Module):
    def __init__(self, features: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = torch.nn.Linear(features, hidden)
        self.second = torch.nn.Linear(hidden, classes)

    def forward(self, adjacency: Tensor, x: Tensor) -> Tensor:
        hidden = torch.relu(torch.mm(adjacency, self.first(x)))
        return torch.log_softmax(torch.mm(adjacency, self.second(hidden)), 1)


def pruned(rows: int, columns: int) -> Tensor:
    return torch.randn(rows, columns) * (torch.rand(rows, columns) < 0.1)


def check(model: torch.nn.Module, *inputs: Tensor) -> None:
    module = fx.export_and_import(model, *inputs, output_type="linalg-on-tensors")
    program = sparseditto.compile(module)
    if "left to the sparsifier" in program.remarks:
        sys.exit(program.remarks)
    result, expected = torch.from_numpy(program(*inputs)), model(*inputs).detach()
    torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-4)
    print(f"{type(model).__name__}: {(result - expected).abs().max():.1e}")


torch.manual_seed(0)
weights = pruned(128, 96).to_sparse(), pruned(10, 128).to_sparse()
check(Mlp(128, 10), *weights, torch.randn(32, 96))
check(Gcn(48, 16, 7), pruned(200, 200).to_sparse_csr(), torch.randn(200, 48))
