"""A matrix's contents, as a module stores, loads and converts those of a buffer."""

import warnings
import weakref
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _exports, _sources
from ._csr import Csr, from_coordinates
from ._kernels import Kernels
from ._order import Order
from ._task import Options


def save(kernels: Kernels, transposed: bool, like: Tensor) -> Tensor:
    """In COO, which alone keeps duplicates and the order of the values."""
    csr, step = kernels.csr.host, -1 if transposed else 1
    places = torch.from_numpy(csr.coordinates()[::step].astype(np.int64))
    values = torch.tensor(_exports.given_values(csr), dtype=like.dtype, device="cpu")
    with warnings.catch_warnings():
        # PyTorch warns even though it is told what to do.
        warnings.filterwarnings("ignore", "Sparse invariant checks")
        return torch.sparse_coo_tensor(
            places, values, csr.shape[::step], device="cpu", check_invariants=False
        )


def load(
    state: Tensor, transposed: bool, options: Options, old: Kernels | None
) -> Kernels:
    """Of any sparse tensor. What has been tuned stays if nothing changes."""
    read, by_column = _sources.read(state)
    csr = read.host
    places, values = csr.coordinates(), _exports.given_values(csr)
    if by_column != transposed:
        places = places[::-1]
        csr = from_coordinates(csr.shape[::-1], places[0], places[1], values)
    if old is None or not np.array_equal(places, old.csr.host.coordinates()):
        return Kernels(csr, options, Order())
    own = _exports.given_values(old.csr.host)
    if own.dtype == values.dtype and np.array_equal(own, values):
        return old
    return Kernels(csr, options, old.order)


def are_equal(first: Kernels, second: Kernels) -> bool:
    """Entry by entry. Two that are in use together are compared only once."""
    if first is second or first.entries != second.entries:
        return first is second

    def compare() -> bool:
        own, other = first.csr.host, second.csr.host
        return _have_one_pattern(own, other) and np.array_equal(
            own.values, other.values, equal_nan=True
        )

    known = first.prepared("equal", False, weakref.WeakKeyDictionary[Kernels, bool])
    if second not in known:
        known[second] = compare()
    return known[second]


def _have_one_pattern(first: Csr, second: Csr) -> bool:
    names = "shape", "offsets", "columns", "order"
    return all(np.array_equal(getattr(first, n), getattr(second, n)) for n in names)


def weighted_sum(terms: list[tuple[float, Kernels, bool]], like: Tensor) -> Kernels:
    """Each term has a weight, a matrix, and whether that is transposed."""
    _, first, side = terms[0]
    csr = first.csr.host
    total = torch.zeros(csr.entries, dtype=torch.float64, device="cpu")
    for weight, kernels, transposed in terms:
        if transposed != side or not _have_one_pattern(csr, kernels.csr.host):
            raise ValueError("the matrices have their entries in different places")
        total.add_(torch.tensor(kernels.csr.host.values, device="cpu"), alpha=weight)
    total = total.to(like.dtype).to(torch.promote_types(like.dtype, torch.float32))
    return Kernels(replace(csr, values=total.numpy()), first.options, first.order)


def converted(kernels: Kernels, old: Tensor, new: Tensor) -> Kernels:
    """For a matrix that was like the one tensor, and is to be like the other. Modules
    that shared `kernels` share the result. Any GPU is reached by the first product."""
    leaves_gpu = old.is_cuda and new.is_cpu
    wide = "float64" if new.dtype == torch.float64 else "float32"
    is_held = old.dtype == new.dtype or (
        new.dtype == torch.float32 and kernels.csr.values.itemsize == 4
    )
    if is_held and not leaves_gpu:
        return kernels

    def change(values: Any, convert: Any) -> Any:
        if new.dtype.itemsize > 2:
            with np.errstate(all="ignore"):
                return convert(values, wide)
        return torch.tensor(values, device="cpu").to(new.dtype).float().numpy()

    def make() -> Kernels:
        stays = not leaves_gpu and new.dtype.itemsize > 2
        csr = kernels.csr if stays else kernels.csr.host
        return Kernels(csr.with_values(change), kernels.options, kernels.order)

    return kernels.prepared(("converted", new.dtype, leaves_gpu), False, make)
