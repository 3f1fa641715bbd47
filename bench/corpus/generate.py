#!/usr/bin/env python3
"""Writes the matrices that the shipped weights were trained on, as .npz files.

Needs NumPy and SciPy. Any first part of the corpus has all families and sizes.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from families import FAMILIES

# Shares of the corpus, and the entries up to which they reach.
SHARES = [0, 0.7, 0.86, 1]
ENTRIES = [1e4, 1e6, 4e6, 2.4e7]


def write(folder: Path, number: int, seed: int, most: float) -> str:
    family = FAMILIES[number % len(FAMILIES)]
    # Steps of an irrational length spread evenly, within each family too.
    share = number * (math.sqrt(2) - 1) % 1
    entries = min(most, math.exp(np.interp(share, SHARES, np.log(ENTRIES))))
    pattern = family(np.random.default_rng([seed, number]), int(entries))
    pattern.sum_duplicates()
    pattern.eliminate_zeros()
    name = f"{number:03}-{family.__name__}"
    sp.save_npz(folder / f"{name}.npz", pattern.astype(np.int8), compressed=False)
    return f"{name}: {pattern.shape[0]} x {pattern.shape[1]}, {pattern.nnz} entries"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=410)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most-entries", type=float, default=math.inf)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        jobs = [
            pool.submit(
                write, options.folder, number, options.seed, options.most_entries
            )
            for number in range(options.count)
        ]
        for job in jobs:
            print(job.result())


if __name__ == "__main__":
    main()
