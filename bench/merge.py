#!/usr/bin/env python3
"""Sets the SpMV of a benchmark against the merge-based one of CUB 2, in context.

The benchmark must have run on this GPU, in f32. If the library is missing, this
fetches CUB from PyPI and compiles it with nvcc. With no matrix it does only that.
"""

import argparse
import csv
import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from patterns import read_pattern

# CUB 3 has no SpMV.
CUB = "nvidia-cuda-cccl-cu12==12.9.27"
TOLERANCE = 1e-5
# The benchmark's rows that are compared.
HEADLINE = {
    "op": "spmv",
    "dtype": "f32",
    "choice": "search",
    "seed": "0",
    "cache": "warm",
}


def build(library: Path, chip: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([sys.executable, *install, CUB], check=True)
        source = Path(__file__).with_suffix(".cu")
        flags = ["-O3", f"-arch={chip}", "-shared", "-Xcompiler=-fPIC", "-w"]
        headers = f"-I{folder}/nvidia/cuda_cccl/include"
        command = ["nvcc", *flags, headers, str(source), "-o", str(library)]
        subprocess.run(command, check=True)


def time_merge(library: ctypes.CDLL, pattern: sp.csr_array) -> float | None:
    """Nothing if the result is wrong."""
    rng = np.random.default_rng(1)
    rows, cols = pattern.shape
    values, x = (rng.uniform(-1, 1, n).astype("f4") for n in (pattern.nnz, cols))
    y = np.full(rows, np.nan, "f4")
    arrays = pattern.indptr.astype("i4"), pattern.indices.astype("i4"), values, x, y
    us = float(library.timeMerge(rows, cols, *(own.ctypes for own in arrays)))
    a = sp.csr_array(
        (values.astype("f8"), pattern.indices, pattern.indptr), (rows, cols)
    )
    return us if (abs(y - a @ x) <= TOLERANCE * (abs(a) @ abs(x))).all() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="*", type=Path)
    parser.add_argument("--from", dest="table", type=Path, help="of sd-run bench")
    parser.add_argument("--library", type=Path, default=Path("build/merge.so"))
    parser.add_argument("--chip", default="sm_90")
    options = parser.parse_args()
    if options.matrices and not options.table:
        parser.error("matrices need --from")
    if not options.library.exists():
        build(options.library, options.chip)
    if not options.matrices:
        return
    library = ctypes.CDLL(str(options.library.resolve()))
    library.timeMerge.restype = ctypes.c_double
    with options.table.open() as lines:
        ours = {
            row["matrix"]: row["ours_context_us"]
            for row in csv.DictReader(lines, delimiter="\t")
            if row.items() >= HEADLINE.items()
        }
    print("matrix\top\tpeer\tpeer_us\tours_us")
    for file in options.matrices:
        name, pattern = read_pattern(file)
        if name not in ours:
            sys.exit(f"{options.table} has no SpMV in f32 on {name}")
        if (us := time_merge(library, pattern)) is None:
            print(f"left out {name}: CUB's result is wrong", file=sys.stderr)
        else:
            print(name, "spmv", "cub", f"{us:.2f}", ours[name], sep="\t", flush=True)


if __name__ == "__main__":
    main()
