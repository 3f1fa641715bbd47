#!/usr/bin/env python3
"""Times tuned products in other semirings against the tuned sum of products."""

import argparse
import json
import subprocess
from pathlib import Path

ALGEBRAS = {"min-plus": ["--semiring=min-plus"], "or-and": ["--dtype=i1"]}


def tuned_us(matrix: Path, width: int, flags: list[str]) -> tuple[str, str]:
    """The winner's time back to back, and in context."""
    task = ["--op=spmv"] if width == 1 else ["--op=spmm", f"--width={width}"]
    options = ["--device=cuda", "--no-cache", "--no-baseline", "--json"]
    command = ["sd-run", "tune", str(matrix), *task, *flags, *options]
    best = json.loads(subprocess.check_output(command))["best"]
    return f"{best['back_to_back_us']:.2f}", f"{best['us']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="+", type=Path)
    parser.add_argument("--widths", nargs="+", type=int, default=[1, 32])
    options = parser.parse_args()
    print("matrix\top\tsemiring\tplus_times_us\tours_us", end="\t")
    print("plus_times_context_us\tours_context_us")
    for matrix in options.matrices:
        for width in options.widths:
            names = matrix.name.split(".")[0], "spmv" if width == 1 else f"spmm{width}"
            plain = tuned_us(matrix, width, [])
            for algebra, flags in ALGEBRAS.items():
                ours = tuned_us(matrix, width, flags)
                times = plain[0], ours[0], plain[1], ours[1]
                print(*names, algebra, *times, sep="\t", flush=True)


if __name__ == "__main__":
    main()
