#!/usr/bin/env python3
"""Times whole jobs, each run in a new process with empty caches.

The Python package must be installed. CG is examples/cg.cu, compiled. The job pcg
runs the program of that name beside it.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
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
COMPILED = ["cg", "pcg"]
JOBS = [*COMPILED, *(f"gcn-{width}" for width in (16, 32, 64, 128, 256)), *DROP_INS]
# Imports take longer than many jobs and come before the clock starts, so the
# processes of a job make them side by side, and then wait for their turn.
LAUNCHER = """
import runpy, sys, {}
print(flush=True)
input()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
IMPORTS = {
    "gcn.py": "torch._dynamo",
    "pyg.py": "torch._dynamo, torch_geometric.nn",
    "solver.py": "scipy.sparse",
}


def peers(job: str) -> list[str]:
    if job in COMPILED:
        return ["cusparse-alg1", "cusparse-alg2"]
    return ["stock" if job in DROP_INS else "torch"]


def arguments(job: str, product: str) -> list[str]:
    if job in DROP_INS:
        return DROP_INS[job].split() + ["--stock"] * (product != OURS)
    width = job.removeprefix("gcn-")
    return ["gcn.py", f"--job={product}", f"--hidden={width}", "--epochs=200"]


def empty_caches(stack: ExitStack) -> dict[str, str]:
    cache = stack.enter_context(tempfile.TemporaryDirectory())
    return os.environ | {"SPARSEDITTO_CACHE": cache, "SPARSEDITTO_TUNING_CACHE": cache}


def run_cg(cg: Path, product: str) -> tuple[float, float]:
    """The seconds and the steps."""
    with ExitStack() as stack:
        output = subprocess.check_output([cg, "128", product], env=empty_caches(stack))
    *_, steps, _, milliseconds, _ = output.split()
    return float(milliseconds) / 1000, float(steps)


def run_scripts(job: str, products: list[str]) -> list[tuple[float, float]]:
    """The seconds of each, and the loss or residual if the job prints one."""
    with ExitStack() as stack:
        processes = []
        for product in products:
            script, *flags = arguments(job, product)
            launcher = [sys.executable, "-c", LAUNCHER.format(IMPORTS[script])]
            process = subprocess.Popen(
                [*launcher, str(EXAMPLES / script), *flags],
                env=empty_caches(stack),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            processes.append(stack.enter_context(process))
        for process in processes:
            assert process.stdout
            process.stdout.readline()
        results = []
        for process in processes:
            output = process.communicate(b"\n")[0]
            if process.returncode:
                sys.exit(f"{job} failed")
            *outcome, seconds = map(float, output.splitlines()[-1].split())
            results.append((seconds, outcome[0] if outcome else math.nan))
        return results


def medians(runs: list[tuple[float, float]]) -> tuple[str, str]:
    seconds, outcome = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds:.4f}", "-" if math.isnan(outcome) else f"{outcome:.4g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cg", metavar="CG", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument(
        "--runs", type=int, default=3, help="of which the median counts"
    )
    options = parser.parse_args()

    print("job\tpeer\tpeer_s\tours_s\truns\tpeer_outcome\tours_outcome")
    for job in options.jobs:
        sides = [OURS, *peers(job)]
        # The sides take turns, so that a drift of the machine meets them all.
        products = sides * options.runs
        if job in COMPILED:
            program = options.cg.absolute()
            program = program if job == "cg" else program.with_name(job)
            runs = [run_cg(program, product) for product in products]
        else:
            runs = run_scripts(job, products)
        ours, *others = (medians(runs[i :: len(sides)]) for i in range(len(sides)))
        for peer, other in zip(peers(job), others, strict=True):
            times, outcomes = zip(other, ours, strict=True)
            print(job, peer, *times, options.runs, *outcomes, sep="\t", flush=True)


if __name__ == "__main__":
    main()
