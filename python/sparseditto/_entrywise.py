"""The functions that compute something for each entry of a matrix."""

import math
from typing import Any

from ._capi import SCORES
from ._matrix import Matrix, library_of

WIDEST = 1 << 15
_TYPES = "torch.float16", "torch.bfloat16", "torch.float32", "torch.float64"


def sddmm(matrix: Matrix, x: Any, y: Any) -> Any:
    """For each entry (i, j), the dot product of row i of `x` and row j of `y`.

    They come in the order that `with_values` takes, and in float32 unless the operands
    are float64. The matrix's own values are not read. Operands of the shape
    [vertices, heads, width] give a column for each head.
    """
    _check_tensors(matrix, x=x, y=y)
    rows, cols = matrix.shape
    if x.ndim not in (2, 3):
        raise ValueError(f"x has the shape {tuple(x.shape)}; expected 2 or 3 axes")
    _check_shape("x", x, (rows, *x.shape[1:]))
    _check_shape("y", y, (cols, *x.shape[1:]))
    from . import _torch

    return _torch.sample(matrix._for_operator(), x, y, matrix.nnz)


def attention(
    matrix: Matrix,
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: float | None = None,
    bias: Any = None,
    dropout: float = 0.0,
    score: str = "dot",
    weights: Any = None,
    negative_slope: float = 0.2,
) -> Any:
    """Row i is the sum of `v[j]` over the entries (i, j), weighted by the softmax of
    their scores. A row without entries, or with only scores of -inf, gives zeros.

    `q`, `k` and `v` are tensors of the shape [vertices, heads, width], and `v` may have
    another width. The matrix's values are not read, and duplicates count twice.

    Args:
        scale: The factor of a score. By default 1 / sqrt(width) for "dot", and else 1.
        bias: What is then added: [entries] or [entries, heads], in the order that
            `with_values` takes.
        dropout: The share of the softmax's weights that are dropped, in this call.
        score: "dot" is `(q[i] * k[j]).sum(-1)`. "gat" is `leaky_relu(q[i] + k[j])`, for
            a width of 1. "gatv2" is `(weights * leaky_relu(q[i] + k[j])).sum(-1)`.
        weights: [heads, width], only for "gatv2".
    """
    if score not in SCORES:
        raise ValueError(f"the score is {score!r}; expected 'dot', 'gat' or 'gatv2'")
    if (weights is not None) != (score == "gatv2"):
        raise ValueError("the score 'gatv2' needs weights, and no other takes them")
    _check_tensors(matrix, q=q, k=k, v=v)
    rows, cols = matrix.shape
    for name, own in ("q", q), ("v", v):
        if own.ndim != 3 or not 0 < own.shape[1] * own.shape[2] <= WIDEST:
            raise ValueError(
                f"{name} has the shape {tuple(own.shape)}; expected [vertices, heads, "
                f"width], with 1 to {WIDEST} columns in all heads together"
            )
    heads, width = q.shape[1], 1 if score == "gat" else q.shape[2]
    _check_shape("q", q, (rows, heads, width))
    _check_shape("k", k, (cols, heads, width))
    _check_shape("v", v, (cols, heads, v.shape[2]))
    # These may have another type, as a parameter has under autocast.
    for name, own in ("weights", weights), ("bias", bias):
        if own is not None:
            _check_tensors(matrix, **{name: own})
            if own.device != q.device:
                raise ValueError(f"{name} is on {own.device}, and q is on {q.device}")
    if weights is not None:
        _check_shape("weights", weights, (heads, width))
        weights = weights.to(q.dtype)
    if bias is not None:
        _check_shape("bias", bias, (matrix.nnz, heads)[: max(bias.ndim, 1)])
    if not 0 <= dropout <= 1:
        raise ValueError(f"the dropout is {dropout}; expected a share from 0 to 1")
    if scale is None:
        scale = width**-0.5 if score == "dot" else 1
    if any(hasattr(own, "requires_grad") for own in (scale, negative_slope, dropout)):
        raise TypeError(
            "the scale, the slope and the dropout must be plain numbers; "
            "to learn a scale, multiply q or the weights by it"
        )
    if not (abs(scale) < math.inf and abs(negative_slope) < math.inf):
        raise ValueError("the scale and the slope must be finite")
    from . import _attention

    settings = score, float(scale), float(negative_slope), float(dropout)
    return _attention.attend(matrix, q, k, v, weights, bias, settings)


def _check_tensors(matrix: Any, **tensors: Any) -> None:
    """They must be of one floating type, on one device."""
    if not isinstance(matrix, Matrix):
        raise TypeError(
            f"the pattern must come from sparseditto.tune; got {type(matrix).__name__}"
        )
    first, like = next(iter(tensors.items()))
    for name, own in tensors.items():
        if (
            library_of(own, f"operand {name}") != "PyTorch"
            or str(own.dtype) not in _TYPES
        ):
            raise TypeError(
                f"{name} must be a tensor of float16, bfloat16, float32 or float64"
            )
        if (own.dtype, own.device) != (like.dtype, like.device):
            raise TypeError(
                f"{name} is {own.dtype} on {own.device}, "
                f"and {first} is {like.dtype} on {like.device}"
            )


def _check_shape(name: str, tensor: Any, expected: tuple[int, ...]) -> None:
    if tuple(tensor.shape) != expected:
        raise ValueError(
            f"{name} has the shape {tuple(tensor.shape)}; expected {expected}"
        )
