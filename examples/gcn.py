"""Trains a full-batch two-layer GCN, and compares sparse products by an epoch's time.

    python gcn.py                   # a generated graph of Reddit's size
    python gcn.py --reddit FOLDER   # Reddit itself, through PyG
    python gcn.py --vertices 2000 --entries 40000 --hidden 16
    python gcn.py --job sparseditto --hidden 64 --epochs 200   # with all set-up

The model, its first weights and the optimiser are the same for every product.
"""

import argparse
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

import sparseditto

Product = Callable[[Tensor], Tensor]

# Reddit's.
FEATURES, CLASSES, TRAINED_SHARE, EDGES_WITHIN_CLASS = 602, 41, 0.66, 0.76
WARM_UP = 3
LOSS_TOLERANCE = 1e-3


@dataclass
class Graph:
    adjacency: Tensor
    features: Tensor
    labels: Tensor
    trained: Tensor


def generate(n: int, entries: int, device: torch.device) -> Graph:
    """Communities of unequal size, skewed degrees, and vertices in random order."""
    torch.manual_seed(0)
    with device:
        sizes = torch.arange(3.0, CLASSES + 3) ** -0.8
        labels = torch.multinomial(sizes, n, replacement=True).sort().values
        # Each vertex owns a stretch of a line, as long as its expected degree.
        weights = (1.1 * torch.randn(n, dtype=torch.float64)).exp()
        ends = weights.cumsum(0)
        starts = ends - weights
        first = starts[torch.searchsorted(labels, labels)]
        last = ends[torch.searchsorted(labels, labels, right=True) - 1]
        names = torch.randperm(n)

        def pick(count: int, low: Tensor, high: Tensor) -> Tensor:
            points = low + (high - low) * torch.rand(count, dtype=torch.float64)
            return torch.searchsorted(ends, points).clamp_(max=n - 1)

        pairs = torch.empty(0, dtype=torch.int64)
        # Repeated edges are dropped, so it takes several rounds.
        while (missing := (entries - n) // 2 - len(pairs)) > entries // 2000:
            one = pick(missing, starts[0], ends[-1])
            within = torch.rand(missing) < EDGES_WITHIN_CLASS
            other = pick(
                missing, first[one].where(within, 0), last[one].where(within, ends[-1])
            )
            one, other = names[one], names[other]
            drawn = (one.minimum(other) * n + one.maximum(other))[one != other]
            pairs = torch.unique(torch.cat([pairs, drawn]))

        labels = labels[names.argsort()]
        features = torch.randn(n, FEATURES) + torch.randn(CLASSES, FEATURES)[labels]
        trained = torch.randperm(n)[: int(TRAINED_SHARE * n)].sort().values
    return Graph(normalise(pairs // n, pairs % n, n), features, labels, trained)


def load_reddit(folder: str, device: torch.device) -> Graph:
    from torch_geometric.datasets import Reddit

    data = Reddit(folder)[0].to(device)
    one, other = data.edge_index
    adjacency = normalise(one[one < other], other[one < other], data.num_nodes)
    return Graph(adjacency, data.x, data.y, data.train_mask.nonzero()[:, 0])


def normalise(one: Tensor, other: Tensor, n: int) -> Tensor:
    """D^-1/2 (A + I) D^-1/2 in CSR, from each undirected edge once."""
    vertices = torch.arange(n + 1, device=one.device)
    places = torch.cat([one * n + other, other * n + one, vertices[:n] * (n + 1)])
    places = places.sort().values
    rows, columns = places // n, places % n
    offsets = torch.searchsorted(rows, vertices)
    scale = offsets.diff().float().rsqrt()
    # cuSPARSE reads half as much with 32-bit indices.
    return torch.sparse_csr_tensor(
        offsets.int(),
        columns.int(),
        scale[rows] * scale[columns],
        (n, n),
    )


class SymmetricProduct(torch.autograd.Function):
    """PyTorch's product, without the transpose that it makes in each backward pass."""

    @staticmethod
    def forward(ctx: Any, adjacency: Tensor, x: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return adjacency @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.adjacency @ gradient


def baselines(adjacency: Tensor) -> dict[str, Product]:
    products: dict[str, Product] = {
        "torch": lambda x: adjacency @ x,
        "torch-symmetric": lambda x: SymmetricProduct.apply(adjacency, x),  # type: ignore[no-untyped-call]
    }
    if find_spec("torch_geometric"):
        # GCNConv's product, for a sparse adjacency. With a list of edges it would
        # store a message for each.
        from torch_geometric.utils import spmm

        products["pyg"] = lambda x: spmm(adjacency, x)
    else:
        print("PyG is not installed, and is left out", file=sys.stderr)
    return products


class Gcn(torch.nn.Module):
    def __init__(self, features: int, hidden: int, propagate: Product) -> None:
        super().__init__()
        self.propagate = propagate
        self.weights, self.biases = torch.nn.ParameterList(), torch.nn.ParameterList()
        for shape in ((features, hidden), (hidden, CLASSES)):
            self.weights.append(torch.nn.init.xavier_uniform_(torch.empty(shape)))
            self.biases.append(torch.zeros(shape[1]))

    def layer(self, number: int, x: Tensor) -> Tensor:
        weight: Tensor = self.weights[number]
        bias: Tensor = self.biases[number]
        # The sparse product goes on the narrower side of the weights.
        if weight.shape[0] < weight.shape[1]:
            return torch.addmm(bias, self.propagate(x), weight)
        return self.propagate(x @ weight) + bias

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(1, self.layer(0, x).relu())


def train(
    graph: Graph, hidden: int, propagate: Product, epochs: int
) -> tuple[float, Tensor]:
    """Returns the later epochs' median time in milliseconds, and every loss."""
    device = graph.features.device
    torch.manual_seed(1)
    model = Gcn(graph.features.shape[1], hidden, propagate).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)
    labels = graph.labels[graph.trained]
    times, losses = [], []
    for _ in range(epochs):
        start = time.perf_counter()
        optimiser.zero_grad()
        scores = model(graph.features).index_select(0, graph.trained)
        # cross_entropy's own mean runs in a single block on a GPU.
        loss = torch.nn.functional.cross_entropy(
            scores, labels, reduction="none"
        ).mean()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        # Reading the loss waits for the whole epoch.
        losses.append(loss.item())
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP:] or times), torch.tensor(losses)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--hidden", type=int, nargs="+", default=[16, 32, 64, 128, 256])
    add("--vertices", type=int, default=232_965)
    add("--entries", type=int, default=114_848_857, help="with the self-loops")
    add("--reddit", metavar="FOLDER", help="where PyG has, or downloads, the data set")
    add("--epochs", type=int, default=10, help=f"timed, after {WARM_UP} that are not")
    add("--budget", type=float, help="wait for a search of so many seconds")
    add(
        "--job",
        choices=["sparseditto", "torch", "torch-symmetric", "pyg"],
        help="only train with this product, and print the seconds that it all took",
    )
    arguments = parser.parse_args()
    n = arguments.vertices
    if n < 1 or not n <= arguments.entries <= n * n / 10:
        parser.error("--entries must be from --vertices to a tenth of its square")
    if min(arguments.epochs, *arguments.hidden) < 1:
        parser.error("--epochs and --hidden must be positive")
    return arguments


def run_job(graph: Graph, arguments: argparse.Namespace) -> float:
    others = {} if arguments.job == "sparseditto" else baselines(graph.adjacency)
    # Whichever is first would import this, for the optimiser too.
    import_module("torch._dynamo")
    # Reading a number waits for the graph.
    graph.adjacency.values()[-1].item()
    start = time.perf_counter()
    product: Product
    if arguments.job == "sparseditto":
        product = sparseditto.tune(graph.adjacency, budget=arguments.budget).matmul
    else:
        product = others[arguments.job]
    for hidden in arguments.hidden:
        train(graph, hidden, product, arguments.epochs)
    return time.perf_counter() - start


def main() -> int:
    arguments = parse_arguments()
    warnings.filterwarnings("ignore", "Sparse .*(beta state|invariant checks)")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if arguments.reddit:
        graph = load_reddit(arguments.reddit, device)
    else:
        graph = generate(arguments.vertices, arguments.entries, device)
    if arguments.job:
        print(f"{run_job(graph, arguments):.3f}")
        return 0
    ours = sparseditto.tune(graph.adjacency, budget=arguments.budget)
    others = baselines(graph.adjacency)

    degrees = graph.adjacency.crow_indices().diff()
    name = torch.cuda.get_device_name() if device.type == "cuda" else "the CPU"
    print(
        f"# {len(degrees)} vertices, {ours.nnz} entries, median degree "
        f"{degrees.median()}, largest {degrees.max()}; milliseconds an epoch on {name}"
    )
    columns = ["hidden", "sparseditto", *others, "speedup", "over_symmetric"]
    print(*columns, "first_loss", "last_loss", "loss_error", sep="\t", flush=True)
    matches, epochs = True, WARM_UP + arguments.epochs
    for hidden in arguments.hidden:
        own, losses = train(graph, hidden, ours.matmul, epochs)
        times, error = {}, torch.zeros(())
        for label, product in others.items():
            times[label], reference = train(graph, hidden, product, epochs)
            error = error.maximum((losses - reference).abs().max() / reference[0])
        stock = min(times["torch"], times.get("pyg", times["torch"]))
        figures = [own, *times.values(), stock / own, times["torch-symmetric"] / own]
        cells = [f"{figure:.2f}" for figure in figures]
        cells += [f"{losses[0]:.4f}", f"{losses[-1]:.4f}", f"{error:.1e}"]
        print(hidden, *cells, sep="\t", flush=True)
        matches &= bool(error <= LOSS_TOLERANCE)
    if not matches:
        print("the losses do not match", file=sys.stderr)
    return 0 if matches else 1


if __name__ == "__main__":
    sys.exit(main())
