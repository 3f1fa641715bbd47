"""Runs CuPy's own solvers on a diffusion problem in f64, with one line more.

    python solver.py cg            # or eigsh
    python solver.py cg --stock    # without that line

It prints the relative residual, and the seconds from the matrix being on the GPU.
Without CuPy it runs SciPy's solvers.
"""

import argparse
import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import scipy.sparse

import sparseditto

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("solver", choices=["cg", "eigsh"])
parser.add_argument("--stock", action="store_true")
parser.add_argument("--side", type=int, default=128, help="of the cube of unknowns")
options = parser.parse_args()
names = ("cupy", "cupyx.scipy") if find_spec("cupy") else ("numpy", "scipy")
xp, sparse = import_module(names[0]), import_module(f"{names[1]}.sparse")
solvers = import_module(f"{names[1]}.sparse.linalg")

# Each face between two cells has a conductivity of its own.
random, side = np.random.default_rng(0), options.side
step = scipy.sparse.eye(side + 1, side) - scipy.sparse.eye(side + 1, side, k=-1)
axes = [
    (scipy.sparse.eye(side**i), scipy.sparse.eye(side ** (2 - i))) for i in range(3)
]
faces = scipy.sparse.vstack(
    [scipy.sparse.kron(scipy.sparse.kron(a, step, "csr"), b, "csr") for a, b in axes]
)
conductivity = scipy.sparse.diags(random.uniform(0.1, 1, faces.shape[0]))
A = matrix = sparse.csr_matrix(
    (faces.T @ conductivity @ faces).tocsr().sorted_indices()
)
b = xp.asarray(random.random(side**3))
float(b[0])

start = time.perf_counter()
if not options.stock:
    A = sparseditto.tune(A)
if options.solver == "cg":
    x = solvers.cg(A, b, rtol=1e-10)[0]
else:
    values, vectors = solvers.eigsh(A, k=4, which="LA", v0=b, tol=1e-10)
    x, b = vectors[:, -1], values[-1] * vectors[:, -1]
float(x[0])
seconds = time.perf_counter() - start
print(f"{float(xp.linalg.norm(matrix @ x - b) / xp.linalg.norm(b)):.3e} {seconds:.3f}")
