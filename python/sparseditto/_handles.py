"""The tensors by which PyTorch's operators are told their matrix.

A handle is an input of a compiled graph, so one graph serves all matrices. It holds
a matrix's key. One for `torch.export` holds the matrix too, after the key.
"""

import io
import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _order
from ._csr import Array, Csr, from_compressed
from ._error import Error
from ._kernels import Kernels
from ._task import Options

_VERSION = 1


def find(handle: Tensor) -> Kernels:
    if (size := handle.numel()) == 0:
        raise Error("a plain tensor has taken the place of the matrix")
    key = int(handle if size == 1 else handle[0])
    if (found := Kernels.find(key)) is not None:
        return found
    if size == 1:
        raise Error(
            "the matrix of this product does not exist here; "
            "only torch.export stores it with a graph"
        )
    found = _unpack(handle.numpy(force=True), key)
    weakref.finalize(handle.untyped_storage(), id, found).atexit = False
    return found


def portable(kernels: Kernels) -> Tensor:
    return kernels.prepared("portable", False, lambda: torch.from_numpy(_pack(kernels)))


def _pack(kernels: Kernels) -> Array:
    csr, options, file = kernels.csr.host, kernels.options, io.BytesIO()
    budget = np.nan if options.budget is None else options.budget
    flags = options.deterministic, options.progress, kernels.order.is_in_doubt
    arrays: list[Any] = [csr.shape, budget, flags, csr.offsets, csr.columns, csr.values]
    np.savez(file, *arrays, *([] if csr.order is None else [csr.order]))
    head = np.array([kernels.key, _VERSION, file.tell()], np.int64)
    file.write(bytes(-file.tell() % 8))
    return np.concatenate([head, np.frombuffer(file.getbuffer(), np.int64)])


def _unpack(words: Array, key: int) -> Kernels:
    if words[1] != _VERSION:
        raise Error(
            f"the matrix was exported in format version {words[1]}, "
            f"and this SparseDitto reads version {_VERSION}"
        )
    stored = np.load(io.BytesIO(words[3:].view(np.uint8)[: words[2]].data))
    shape, budget, flags, *arrays = stored.values()
    own = from_compressed(tuple(shape.tolist()), arrays[:3], False)
    csr = Csr(own.shape, own.offsets, own.columns, own.values, *arrays[3:])
    deterministic, progress, is_in_doubt = flags.tolist()
    options = Options(
        None if np.isnan(budget) else float(budget), deterministic, progress
    )
    return Kernels(csr, options, _order.restore(*[True] * is_in_doubt), key)
