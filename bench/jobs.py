#!/usr/bin/env python3
"""Times whole jobs, each run in a new process with empty caches.

The Python package must be installed. CG is examples/cg.cu, compiled.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
OURS = "sparseditto"
# Each has `--stock`, and prints its loss or residual before its seconds.
DROP_INS = {
    "pyg-gcn-arxiv": "pyg.py gcn arxiv",
    "pyg-sage-arxiv": "pyg.py sage arxiv",
    "pyg-gcn-reddit": "pyg.py gcn reddit --sparse",
    "pyg-sage-reddit": "pyg.py sage reddit --sparse",
    "pyg-sage-batches": "pyg.py sage arxiv --batch=1024",
    "pyg-gcn-cora": "pyg.py gcn cora",
    "cupy-cg": "solver.py cg",
    "cupy-eigsh": "solver.py eigsh",
}
JOBS = ["cg", *(f"gcn-{width}" for width in (16, 32, 64, 128, 256)), *DROP_INS]


def last_words(command: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"SPARSEDITTO_CACHE": cache, "SPARSEDITTO_TUNING_CACHE": cache}
        output = subprocess.check_output(command, env=os.environ | caches, text=True)
    return output.splitlines()[-1].split()


def peers(job: str) -> list[str]:
    if job == "cg":
        return ["cusparse-alg1", "cusparse-alg2"]
    return ["stock" if job in DROP_INS else "torch"]


def run(job: str, product: str, cg: str) -> tuple[float, float]:
    """The seconds, and the loss or residual if the job prints one."""
    if job == "cg":
        return float(last_words([cg, "128", product])[-2]) / 1000, math.nan
    if job in DROP_INS:
        script, *flags = DROP_INS[job].split() + ["--stock"] * (product != OURS)
    else:
        script, width = "gcn.py", job.removeprefix("gcn-")
        flags = [f"--job={product}", f"--hidden={width}", "--epochs=200"]
    *outcome, seconds = last_words([sys.executable, str(EXAMPLES / script), *flags])
    return float(seconds), float(outcome[0]) if outcome else math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cg", metavar="CG")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument(
        "--runs", type=int, default=3, help="of which the median counts"
    )
    options = parser.parse_args()

    def median(job: str, product: str) -> tuple[str, str]:
        runs = [run(job, product, options.cg) for _ in range(options.runs)]
        seconds, outcome = map(statistics.median, zip(*runs, strict=True))
        return f"{seconds:.4f}", "-" if math.isnan(outcome) else f"{outcome:.4g}"

    print("job\tpeer\tpeer_s\tours_s\truns\tpeer_outcome\tours_outcome")
    for job in options.jobs:
        ours = median(job, OURS)
        for peer in peers(job):
            times, outcomes = zip(median(job, peer), ours, strict=True)
            print(job, peer, *times, options.runs, *outcomes, sep="\t", flush=True)


if __name__ == "__main__":
    main()
