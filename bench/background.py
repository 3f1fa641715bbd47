#!/usr/bin/env python3
"""Compares the background search with the blocking one, in f32 with empty caches.

It needs a GPU, PyTorch and the Python package. A task is MATRIX.npz:WIDTH.
"""

import argparse
import os
import time
from ctypes import byref, c_double, c_int32, c_int64, c_void_p
from pathlib import Path

import scipy.sparse
import torch

from sparseditto import _capi

LIBRARY = _capi.library()
LONGEST_SEARCH_S = 40


class Loop:
    """Products of one matrix through the C API, which takes a hint."""

    def __init__(self, path: str, width: int, expected_calls: int) -> None:
        a = scipy.sparse.csr_array(scipy.sparse.load_npz(path))
        self.arrays = [torch.tensor(v).int().cuda() for v in (a.indptr, a.indices)]
        self.values = torch.rand(a.nnz, device="cuda")
        self.x, self.y = (torch.rand(n, width, device="cuda") for n in a.shape[::-1])
        indices = [(array.data_ptr(), 4) for array in self.arrays]
        pattern = _capi.describe(a.shape, a.nnz, indices, "float32", _capi.FIXED_VALUES)
        self.matrix, self.width = c_void_p(), width
        values = self.values.data_ptr()
        LIBRARY.sparsedittoMatrixCreate(
            byref(pattern), values, expected_calls, None, byref(self.matrix)
        )

    def us(self, calls: int = 200) -> float:
        """For each of so many products."""
        x, y, width = self.x.data_ptr(), self.y.data_ptr(), self.width
        start = time.perf_counter()
        for _ in range(calls):
            LIBRARY.sparsedittoSpmm(self.matrix, width, 1, x, width, 0, y, width, None)
        torch.cuda.synchronize()
        return 1e6 * (time.perf_counter() - start) / calls

    def step(self) -> int:
        return int(LIBRARY.sparsedittoMatrixStep(self.matrix, c_int64(self.width)))

    def close(self) -> float:
        """Returns the time of a product, once any race is over."""
        least = min(self.us() for _ in range(8))
        LIBRARY.sparsedittoMatrixDestroy(self.matrix)
        return least


def compare(path: str, width: int) -> list[float]:
    loop, times = Loop(path, width, expected_calls=10**9), list[float]()
    while loop.step() < 3 and 200e-6 * sum(times) < LONGEST_SEARCH_S:
        times.append(loop.us())
    # The last batch may have had the winner.
    packed = min(times[:-1])
    lost = sum(us - packed for us in times[:-1])
    background = loop.close()

    loop = Loop(path, width, expected_calls=0)
    LIBRARY.sparsedittoMatrixSearch(loop.matrix, width, -1)
    LIBRARY.sparsedittoMatrixWait(loop.matrix, c_double(1e9), None, byref(c_int32()))
    return [packed, background, loop.close(), 200e-6 * sum(times), 200e-6 * lost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+")
    tasks = [task.rsplit(":", 1) for task in parser.parse_args().tasks]
    os.environ.update(SPARSEDITTO_CACHE="", SPARSEDITTO_TUNING_CACHE="")
    times = ["packed_us", "background_us", "blocking_us", "search_s", "lost_s"]
    print("matrix", "width", *times, sep="\t")
    for path, width in tasks:
        figures = (f"{figure:.2f}" for figure in compare(path, int(width)))
        print(Path(path).stem, width, *figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()
