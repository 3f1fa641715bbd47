"""Stock layers of PyG give the same results with one line more."""

import copy
import gc
import pickle
import subprocess
import sys

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import to_torch_coo_tensor

from sparseditto import accelerate, report

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor")

N, WIDTH = 12, 4
# Whether each takes weights for its edges.
LAYERS = {
    "appnp": (lambda: nn.APPNP(2, 0.1), True),
    "arma": (lambda: nn.ARMAConv(WIDTH, 3, num_stacks=2), True),
    "cheb": (lambda: nn.ChebConv(WIDTH, 3, 3), True),
    "gat": (lambda: nn.GATConv(WIDTH, 3, heads=2), False),
    "gat-mean": (lambda: nn.GATConv(WIDTH, 3, aggr="mean", concat=False), False),
    "gated": (lambda: nn.GatedGraphConv(WIDTH, 2), True),
    "gcn": (lambda: nn.GCNConv(WIDTH, 3), True),
    "gcn-cached": (lambda: nn.GCNConv(WIDTH, 3, cached=True), False),
    "gcn-reverse": (lambda: nn.GCNConv(WIDTH, 3, flow="target_to_source"), True),
    "gcn2": (lambda: nn.GCN2Conv(WIDTH, 0.1), True),
    "gin": (lambda: nn.GINConv(torch.nn.Linear(WIDTH, 3), train_eps=True), False),
    "graph": (lambda: nn.GraphConv(WIDTH, 3, aggr="mean"), True),
    "lg": (lambda: nn.LGConv(), True),
    "mixhop": (lambda: nn.MixHopConv(WIDTH, 3), True),
    "sage": (lambda: nn.SAGEConv(WIDTH, 3), False),
    "sg": (lambda: nn.SGConv(WIDTH, 3, K=2), True),
    "ssg": (lambda: nn.SSGConv(WIDTH, 3, 0.1, K=2), True),
    "tag": (lambda: nn.TAGConv(WIDTH, 3, K=2), True),
}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def edges(senders=N, receivers=N, device="cpu"):
    """In no order, with loops and duplicates. The last receiver has none."""
    ends = torch.randint(senders, (50,)), torch.randint(receivers - 1, (50,))
    return torch.stack(ends).to(device)


def numbers(*shape, device="cpu"):
    return (
        torch.rand(shape, dtype=torch.float64, device=device) + 0.5
    ).requires_grad_()


def twins(layer, device="cpu"):
    stock = layer.to(device, torch.float64)
    return stock, accelerate(copy.deepcopy(stock))


def compare(stock, ours, call, *inputs, outcome="taken in"):
    results = []
    for layer in (stock, ours):
        result = call(layer)
        wanted = [*inputs, *layer.parameters()]
        loss = result.sin().sum()
        results.append([result, *torch.autograd.grad(loss, wanted, allow_unused=True)])
    torch.testing.assert_close(*results, rtol=1e-11, atol=1e-11)
    assert all(outcome in text for text in report(ours).values())
    assert "left" in outcome or "left" not in str(report(ours))


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients_stay(name, device):
    make, is_weighted = LAYERS[name]
    stock, ours = twins(make(), device)
    x, graph = numbers(N, WIDTH, device=device), edges(device=device)
    features = (x, x) if name == "gcn2" else (x,)
    compare(stock, ours, lambda layer: layer(*features, graph), x)
    if is_weighted:
        weights = numbers(50, device=device)
        compare(stock, ours, lambda layer: layer(*features, graph, weights), x, weights)
    torch.testing.assert_close(stock.state_dict(), ours.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["appnp", "gat", "gcn", "gin", "graph", "sage", "tag"])
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_tensors(name, layout):
    adjacency = to_torch_coo_tensor(edges(), numbers(50).detach(), N)
    adjacency, x = adjacency.to_sparse(layout=layout), numbers(N, WIDTH)
    compare(*twins(LAYERS[name][0]()), lambda layer: layer(x, adjacency), x)


def test_a_sparse_tensor_with_duplicates_passes_on_its_gradient():
    graph, weights, x = edges(), numbers(50), numbers(N, WIDTH)

    def call(layer):
        return layer(x, torch.sparse_coo_tensor(graph, weights, (N, N)))

    compare(*twins(nn.GraphConv(WIDTH, 3)), call, x, weights)


@pytest.mark.parametrize("kind", [nn.SAGEConv, nn.GraphConv, nn.GATConv])
def test_bipartite_graphs(kind, device):
    x, y = numbers(N, WIDTH, device=device), numbers(7, 2, device=device)
    graph, pair = edges(N, 7, device), twins(kind((WIDTH, 2), 3), device)
    compare(*pair, lambda layer: layer((x, y), graph), x, y)
    compare(*pair, lambda layer: layer((x, None), graph, size=(N, 7)), x)
    compare(*pair, lambda layer: layer((x, None), graph), x)
    if kind is not nn.GATConv:
        size = torch.tensor([N, 7])
        compare(*pair, lambda layer: layer((x, None), graph, size=size), x)


def test_a_bipartite_graph_in_reverse():
    x, y, graph = numbers(N, WIDTH), numbers(7, WIDTH), edges(N, 7)
    pair = twins(nn.SAGEConv(WIDTH, 3, root_weight=False, flow="target_to_source"))
    compare(*pair, lambda layer: layer(x, graph), x)
    compare(*pair, lambda layer: layer((x, y), graph), x, y, outcome="left")


def test_batches_of_features_and_graphs_without_edges():
    x, graph = numbers(3, N, WIDTH), edges()
    for own in (graph, graph[:, :0], graph.int()):
        pair = twins(nn.GCNConv(WIDTH, 3, normalize=False))
        if own.dtype == torch.int32:
            assert torch.allclose(pair[0](x, graph), pair[1](x, own))
        else:
            compare(*pair, lambda layer, own=own: layer(x, own), x)


def test_a_change_in_place_is_noticed():
    stock, ours = twins(nn.SAGEConv(WIDTH, 3))
    x, graph = numbers(N, WIDTH), edges()
    for change in range(3):
        compare(stock, ours, lambda layer: layer(x, graph), x)
        # PyTorch does not count this.
        graph.numpy()[change % 2, change] = (graph[change % 2, change] + 1) % N


def test_layers_share_a_graph_that_each_builds_anew(emulated):
    model = accelerate(nn.GCN(WIDTH, 8, num_layers=3))
    x, graph = torch.rand(N, WIDTH), edges()
    model(x, graph).sum().backward()
    made = emulated.count("create")
    with torch.inference_mode():
        model(x, graph.clone())
    assert (made, emulated.count("create")) == (3, 3)


def test_few_graphs_are_kept(emulated):
    layer, x = accelerate(nn.SAGEConv(WIDTH, 3)), torch.rand(N, WIDTH)
    for _ in range(8):
        layer(x, edges())
    assert emulated.count("create") - emulated.count("destroy") == 3
    del layer
    gc.collect()
    assert emulated.count("create") == emulated.count("destroy")


def test_training_may_follow_an_evaluation():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    with torch.inference_mode():
        ours(x, graph.clone())
    compare(stock, ours, lambda layer: layer(x, graph), x)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_no_tensor_has_a_row_for_each_edge(name, emulated):
    class Sizes(TorchDispatchMode):
        most = 0

        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            result = operator(*arguments, **(options or {}))
            if isinstance(result, torch.Tensor):
                self.most = max(self.most, result.numel())
            return result

    kind = {"gcn": nn.GCNConv, "sage": nn.SAGEConv, "gat": nn.GATConv}[name]
    x, graph = torch.rand(N, 16, requires_grad=True), torch.randint(N, (2, 400))
    for layer, is_stock in ((kind(16, 16), True), (accelerate(kind(16, 16)), False)):
        with Sizes() as sizes:
            layer(x, graph).sum().backward()
        assert (sizes.most > 300 * 16) == is_stock


def test_autocast_gives_the_same_types():
    x, graph = torch.rand(N, WIDTH), edges()
    for name in ("gcn", "gat", "sage"):
        stock = LAYERS[name][0]()
        with torch.autocast("cpu", torch.bfloat16):
            want, found = stock(x, graph), accelerate(copy.deepcopy(stock))(x, graph)
        torch.testing.assert_close(found, want, atol=0.03, rtol=0.03)


class Squares(nn.SAGEConv):
    def message(self, x_j):
        return x_j.square()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: nn.SAGEConv(WIDTH, 3, aggr="max"), "aggregates with MaxAggregation"),
        (lambda: nn.GATv2Conv(WIDTH, 3), "not known to be a sparse product"),
        (lambda: Squares(WIDTH, 3), "not known to be a sparse product"),
    ],
)
def test_other_layers_run_as_before(make, reason):
    (stock, ours), x, graph = twins(make()), numbers(N, WIDTH), edges()
    compare(stock, ours, lambda layer: layer(x, graph), x, outcome="left")
    assert reason in report(ours)[""]


def test_later_hooks_and_other_graphs_run_as_before():
    pair, x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    other = EdgeIndex(graph, sparse_size=(N, N))
    compare(*pair, lambda layer: layer(x, other), x, outcome="left")
    for layer in pair:
        layer.register_message_forward_hook(lambda layer, inputs, message: 2 * message)
    compare(*pair, lambda layer: layer(x, graph), x, outcome="left")
    assert str(report(pair[1])) == (
        "the model: SAGEConv was "
        "left in 1 of its calls: its graph is of the class EdgeIndex; "
        "left in 1 of its calls: a hook looks at its messages"
    )


@pytest.mark.parametrize("index", [-1, N, 2**32])
def test_a_bad_index_gets_pygs_error(index, device):
    if device == "cuda":
        pytest.skip("PyTorch's check would end the context")
    layer, x, graph = accelerate(nn.SAGEConv(WIDTH, 3)), torch.rand(N, WIDTH), edges()
    graph[0, 5] = 0
    layer(x, graph)
    graph[0, 5] = index
    with pytest.raises(IndexError, match="edge_index"):
        layer(x, graph)


def test_copies_pickles_and_a_second_line():
    stock, ours = twins(nn.GraphSAGE(WIDTH, 3, num_layers=2))
    x, graph = numbers(N, WIDTH), edges()
    ours(x, graph)
    others = copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))
    assert "not been called" in report(others[0])["convs.0"]
    assert "taken in 1 of its calls" in report(accelerate(ours))["convs.0"]
    del ours
    for other in others:
        compare(stock, other, lambda model: model(x, graph), x)


def test_the_compiler_and_transforms_still_work():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    torch.compiler.reset()
    compiled = torch.compile(ours, backend="eager", fullgraph=True)
    assert torch.allclose(compiled(x, graph), stock(x, graph))
    for pair in ((stock, ours), twins(nn.GCNConv(WIDTH, 3))):
        for transform in (torch.func.jacrev, torch.func.jacfwd):
            slopes = [transform(lambda x, own=own: own(x, graph))(x) for own in pair]
            assert torch.allclose(*slopes)
        assert torch.allclose(*(layer(x, graph) for layer in pair))


def test_hooks_on_the_aggregation_are_called():
    pair, x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()

    def double(module, inputs, result):
        return 2 * result

    with torch.nn.modules.module.register_module_forward_hook(double):
        compare(*pair, lambda layer: layer(x, graph), x, outcome="left")
    for layer in pair:
        layer.aggr_module.register_forward_hook(double)
    compare(*pair, lambda layer: layer(x, graph), x, outcome="left")


def test_a_shallow_copy_has_settings_of_its_own():
    pair = [copy.copy(layer) for layer in twins(nn.SAGEConv(WIDTH, 3))]
    gc.collect()
    x, graph = numbers(N, WIDTH), edges()
    for layer in pair:
        layer.flow = "target_to_source"
    compare(*pair, lambda layer: layer(x, graph), x)
    compare(*copy.deepcopy(pair), lambda layer: layer(x, graph), x)


def test_a_trace_takes_other_graphs():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    traced = make_fx(lambda x, graph: ours(x, graph))(x, edges())
    assert torch.allclose(traced(x, graph), stock(x, graph))


def test_tensors_without_memory_are_not_read(device):
    stock, ours = twins(nn.GINConv(torch.nn.Identity()), device)
    x = torch.ones(100, 1, dtype=torch.float64, device=device)
    graph = torch.randint(100, (2, 100_000), device=device)
    found = torch.func.functionalize(lambda x: ours(x, graph))(x)
    assert torch.equal(found, stock(x, graph))


def test_what_is_no_model_is_refused():
    with pytest.raises(TypeError, match="expected a torch.nn.Module, and got str"):
        accelerate("gcn")
    assert str(report(accelerate(torch.nn.ReLU()))) == "no layer passes messages"


_UNPATCHED = """
import torch, sparseditto
from torch_geometric import nn
model = nn.GCN(2, 2, 2)
classes = torch.nn.Module, nn.MessagePassing, nn.GCNConv, torch.Tensor
before = [dict(vars(own)) for own in classes]
sparseditto.accelerate(model)(torch.rand(2, 2), torch.tensor([[0], [1]]))
assert "taken in 1" in str(sparseditto.report(model))
assert before == [dict(vars(own)) for own in classes]
"""


def test_nothing_is_patched_for_the_process():
    subprocess.run([sys.executable, "-c", _UNPATCHED], check=True)
