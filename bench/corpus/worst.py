#!/usr/bin/env python3
"""Looks for the patterns on which SparseDitto gains least over the baseline.

The first round draws from all families. Each later one changes the worst
patterns so far. Equal seeds and times give equal patterns.
"""

import argparse
import csv
import math
import subprocess
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from families import FAMILIES, Pattern, between, build
from numpy.random import Generator


def shuffled(rng: Generator, a: Pattern) -> Pattern:
    rows = rng.permutation(a.shape[0])
    cols = rows if a.shape[0] == a.shape[1] else rng.permutation(a.shape[1])
    return a[rows][:, cols]


def transposed(_: Generator, a: Pattern) -> Pattern:
    return Pattern(a.T)


def hub(rng: Generator, a: Pattern) -> Pattern:
    """With one more row that has many of the columns."""
    height, width = a.shape
    cols = np.flatnonzero(rng.random(width) < between(rng, 0.02, 1))
    row = build(np.full_like(cols, rng.integers(height)), cols, height, width)
    return Pattern(a + row)


def thinned(rng: Generator, a: Pattern) -> Pattern:
    """With many empty rows."""
    kept = rng.random(a.shape[0]) < between(rng, 0.1, 0.7)
    return Pattern(a.multiply(kept[:, None]))


CHANGES = shuffled, transposed, hub, thinned


def speed_ups(
    patterns: dict[str, Pattern], table: Path, ops: str
) -> list[tuple[float, str, str]]:
    """Saves the patterns beside `table`. Gives each ratio, name and operator."""
    files = [table.with_name(f"{name}.npz") for name in patterns]
    for file, pattern in zip(files, patterns.values(), strict=True):
        pattern.sum_duplicates()
        pattern.eliminate_zeros()
        sp.save_npz(file, pattern.astype(np.int8), compressed=False)
    options = ["--device=cuda", "--skip-huge", f"--ops={ops}", "-o", str(table)]
    subprocess.run(["sd-run", "bench", *map(str, files), *options], check=True)
    with table.open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    found = []
    for row in rows:
        ratio = float(row["context_speedup"])
        ratio = float(row["speedup"]) if math.isnan(ratio) else ratio
        if not math.isnan(ratio):
            found.append((ratio, row["matrix"], row["op"]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ops", default="spmv")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most-entries", type=float, default=2e6)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(options.seed)
    fresh = {
        family.__name__: family(rng, int(between(rng, 1e4, options.most_entries)))
        for family in FAMILIES
    }
    patterns: dict[str, Pattern] = {}
    found: list[tuple[float, str, str]] = []
    for number in range(options.rounds):
        patterns |= fresh
        found += speed_ups(fresh, options.folder / f"round-{number}.tsv", options.ops)
        found.sort()
        unchanged = (n for _, n, _ in found if f"{n}-hub" not in patterns)
        fresh = {
            f"{name}-{change.__name__}": change(rng, patterns[name])
            for name in list(dict.fromkeys(unchanged))[:3]
            for change in CHANGES
        }
    for ratio, name, op in found[:10]:
        print(f"{ratio:6.2f}  {name} {op}")


if __name__ == "__main__":
    main()
