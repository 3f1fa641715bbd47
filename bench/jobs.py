#!/usr/bin/env python3
"""Times whole jobs, each run in a new process with empty caches.

The Python package must be installed. CG is examples/cg.cu, compiled.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

GCN = Path(__file__).parents[1] / "examples" / "gcn.py"


def last_words(command: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"SPARSEDITTO_CACHE": cache, "SPARSEDITTO_TUNING_CACHE": cache}
        output = subprocess.check_output(command, env=os.environ | caches, text=True)
    return output.splitlines()[-1].split()


def seconds(job: str, product: str, cg: str) -> float:
    if job == "cg":
        return float(last_words([cg, "128", product])[-2]) / 1000
    flags = [f"--job={product}", f"--hidden={job.removeprefix('gcn-')}", "--epochs=200"]
    return float(last_words([sys.executable, str(GCN), *flags])[-1])


def main() -> None:
    jobs = ["cg", *(f"gcn-{width}" for width in (16, 32, 64, 128, 256))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cg", metavar="CG")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    parser.add_argument(
        "--runs", type=int, default=3, help="of which the median counts"
    )
    options = parser.parse_args()

    def median(job: str, product: str) -> float:
        runs = range(options.runs)
        return statistics.median(seconds(job, product, options.cg) for _ in runs)

    print("job", "peer", "peer_s", "ours_s", "runs", sep="\t")
    for job in options.jobs:
        ours = median(job, "sparseditto")
        for peer in ["cusparse-alg1", "cusparse-alg2"] if job == "cg" else ["torch"]:
            times = (f"{time:.4f}" for time in (median(job, peer), ours))
            print(job, peer, *times, options.runs, sep="\t", flush=True)


if __name__ == "__main__":
    main()
