"""Trains PyG's own GCN, GraphSAGE or GAT on a generated graph, with one line more.

    python pyg.py gcn arxiv            # or sage, gat; or cora, reddit
    python pyg.py gcn arxiv --stock    # without that line
    python pyg.py sage arxiv --batch 1024    # on sampled neighbourhoods

It prints the last loss, and the seconds from the graph being on the device.
"""

import argparse
import time

import torch
from torch_geometric.nn import GAT, GCN, GraphSAGE

import sparseditto

# The vertices, edges, features and classes of the data sets of these names.
SIZES = {
    "cora": (2708, 10_556, 1433, 7),
    "arxiv": (169_343, 2_315_598, 128, 40),
    "reddit": (232_965, 114_615_892, 602, 41),
}
parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("model", choices=["gcn", "sage", "gat"])
parser.add_argument("size", choices=SIZES)
parser.add_argument("--stock", action="store_true")
parser.add_argument(
    "--sparse", action="store_true", help="a CSR tensor, normalised once"
)
parser.add_argument("--batch", type=int, help="sample from so many vertices a step")
parser.add_argument("--steps", type=int, default=200)
options = parser.parse_args()
if options.sparse and options.batch:
    parser.error("--batch samples from a list of edges, and not with --sparse")
vertices, edges, features, classes = SIZES[options.size]

torch.manual_seed(0)
with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
    # Degrees are skewed, and two thirds of the edges stay within a class.
    ends = (torch.rand(2, edges // 2) ** 2 * (vertices - classes)).long()
    within = torch.rand(edges // 2) < 2 / 3
    ends[1] += within * (ends[0] % classes - ends[1] % classes)
    names = torch.randperm(vertices)
    graph = names[torch.cat([ends, ends.flip(0)], 1)]
    labels = names.argsort() % classes
    x = torch.randn(vertices, features) + 0.1 * torch.randn(classes, features)[labels]
    if options.sparse:
        ones, shape = torch.ones(graph.shape[1]), (vertices, vertices)
        graph = torch.sparse_coo_tensor(graph, ones, shape).to_sparse_csr()
        # cuSPARSE reads half as much with 32-bit indices.
        indices = graph.crow_indices().int(), graph.col_indices().int()
        graph = torch.sparse_csr_tensor(*indices, graph.values(), shape)
    if options.batch:
        senders, receivers = graph[:, graph[1].argsort(stable=True)]
        offsets = torch.searchsorted(receivers, torch.arange(vertices + 1))
    if options.model == "gcn":
        model = GCN(features, 256, 3, classes, cached=options.sparse)
    elif options.model == "gat":
        model = GAT(features, 64, 2, classes, heads=8)
    else:
        model = GraphSAGE(features, 256, 3, classes)
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)


def sample() -> tuple[torch.Tensor, ...]:
    """Random vertices, and up to 15, 10 and 5 neighbours in three hops from them."""
    seeds = frontier = torch.randperm(vertices, device=x.device)[: options.batch]
    hops = []
    for count in (15, 10, 5):
        first, degree = offsets[frontier], offsets[frontier + 1] - offsets[frontier]
        draws = torch.rand(count, len(first), device=x.device) * degree
        picked = torch.unique((first + draws.long())[:, degree > 0])
        hops.append(picked)
        frontier = torch.unique(senders[picked])
    picked = torch.unique(torch.cat(hops))
    ends = torch.cat([senders[picked], receivers[picked], seeds])
    kept, local = torch.unique(ends, return_inverse=True)
    subgraph = local[: 2 * len(picked)].view(2, -1)
    return x[kept], subgraph, local[2 * len(picked) :], labels[seeds]


x.sum().item()
start = time.perf_counter()
if not options.stock:
    model = sparseditto.accelerate(model)
for _ in range(options.steps):
    optimiser.zero_grad()
    if options.batch:
        inputs, subgraph, seeds, targets = sample()
        scores = model(inputs, subgraph)[seeds]
    else:
        scores, targets = model(x, graph), labels
    loss = torch.nn.functional.cross_entropy(scores, targets)
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
print(f"{loss.item():.6g} {time.perf_counter() - start:.3f}")
