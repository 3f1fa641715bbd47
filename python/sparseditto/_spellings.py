"""PyTorch's ways to write a product, where one factor is a Matrix."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._matrix import Matrix


def _product(left: Any, right: Any) -> Any:
    return left.matmul(right) if isinstance(left, Matrix) else right.__rmatmul__(left)


def _store(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    # This has PyTorch's own rules for the shape, the type and gradients of `out`.
    return torch.mul(result, 1, out=out)


def _matmul(input: Any, other: Any, *, out: Tensor | None = None) -> Tensor:
    return _store(_product(input, other), out)


def _mm(input: Any, mat2: Any, *, out: Tensor | None = None) -> Tensor:
    if input.ndim != 2 or mat2.ndim != 2:
        raise ValueError("both factors must be matrices")
    return _matmul(input, mat2, out=out)


def _mv(input: Any, vec: Any, *, out: Tensor | None = None) -> Tensor:
    if vec.ndim != 1:
        raise ValueError("the operand must be a vector")
    return _matmul(input, vec, out=out)


def _sparse_mm(sparse: Any, dense: Any, reduce: str = "sum") -> Tensor:
    if reduce == "sum":
        return _mm(sparse, dense)
    if not isinstance(sparse, Matrix) or dense.ndim != 2:
        raise ValueError(f"for '{reduce}' a sparse matrix must multiply a dense one")
    result: Tensor = sparse.matmul(dense, reduce=reduce)
    return result


def _addmm(
    input: Tensor,
    mat1: Any,
    mat2: Any,
    *,
    beta: float = 1,
    alpha: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    result = _mm(mat1, mat2)
    addend = input.expand_as(result)
    if alpha != 1:
        result = result * alpha
    # With a beta of 0, a NaN in `input` must not count.
    return _store(result.add(addend, alpha=beta) if beta != 0 else result, out)


def _linear(input: Any, weight: Any, bias: Tensor | None = None) -> Tensor:
    result: Tensor = _product(input, weight.T)
    return result if bias is None else result + bias.to(result.dtype)


SPELLINGS: dict[Any, Callable[..., Tensor]] = {
    torch.matmul: _matmul,
    Tensor.matmul: _matmul,
    Tensor.__matmul__: _matmul,
    operator.matmul: _matmul,
    torch.mm: _mm,
    Tensor.mm: _mm,
    torch.mv: _mv,
    torch.sparse.mm: _sparse_mm,
    torch.addmm: _addmm,
    Tensor.addmm: _addmm,
    torch.sparse.addmm: _addmm,
    torch.nn.functional.linear: _linear,
}
