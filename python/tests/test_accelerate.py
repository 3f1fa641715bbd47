"""Stock layers of PyG give the same results with one line more."""

import copy
import gc
import pickle
import subprocess
import sys
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import to_torch_coo_tensor

from sparseditto import _aggregation, _graphs, _norms, accelerate, report

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor|The usage of")

N, WIDTH = 12, 4
# Whether each takes weights for its edges.
LAYERS = {
    "appnp": (lambda: nn.APPNP(2, 0.1), True),
    "arma": (lambda: nn.ARMAConv(WIDTH, 3, num_stacks=2), True),
    "cheb": (lambda: nn.ChebConv(WIDTH, 3, 3), True),
    "gat": (lambda: nn.GATConv(WIDTH, 3, heads=2), False),
    "gat-mean": (lambda: nn.GATConv(WIDTH, 3, aggr="mean", concat=False), False),
    "gatv2": (lambda: nn.GATv2Conv(WIDTH, 3, heads=2), False),
    "gated": (lambda: nn.GatedGraphConv(WIDTH, 2), True),
    "gcn": (lambda: nn.GCNConv(WIDTH, 3), True),
    "gcn-cached": (lambda: nn.GCNConv(WIDTH, 3, cached=True), False),
    "gcn-reverse": (lambda: nn.GCNConv(WIDTH, 3, flow="target_to_source"), True),
    "gcn2": (lambda: nn.GCN2Conv(WIDTH, 0.1), True),
    "gin": (lambda: nn.GINConv(torch.nn.Linear(WIDTH, 3), train_eps=True), False),
    "graph": (lambda: nn.GraphConv(WIDTH, 3, aggr="mean"), True),
    "graph-max": (lambda: nn.GraphConv(WIDTH, 3, aggr="max"), True),
    "gat-min": (lambda: nn.GATConv(WIDTH, 3, heads=2, aggr="min"), False),
    "lg": (lambda: nn.LGConv(), True),
    "mixhop": (lambda: nn.MixHopConv(WIDTH, 3), True),
    "sage": (lambda: nn.SAGEConv(WIDTH, 3), False),
    "sage-min": (lambda: nn.SAGEConv(WIDTH, 3, aggr="min"), False),
    "sg": (lambda: nn.SGConv(WIDTH, 3, K=2), True),
    "ssg": (lambda: nn.SSGConv(WIDTH, 3, 0.1, K=2), True),
    "tag": (lambda: nn.TAGConv(WIDTH, 3, K=2), True),
}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def sorting(monkeypatch):
    """Every graph becomes a matrix at once."""
    monkeypatch.setattr(_aggregation, "LEAST_WORK", 0)
    monkeypatch.setattr(_graphs, "SORTING_WORK", (0, 0))


@pytest.fixture(params=["listed", "sorting"])
def _both_ways(request):
    if request.param == "sorting":
        request.getfixturevalue("sorting")


both_ways = pytest.mark.usefixtures("_both_ways")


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
@both_ways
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
@both_ways
def test_sparse_tensors(name, layout):
    adjacency = to_torch_coo_tensor(edges(), numbers(50).detach(), N)
    adjacency, x = adjacency.to_sparse(layout=layout), numbers(N, WIDTH)
    compare(*twins(LAYERS[name][0]()), lambda layer: layer(x, adjacency), x)


@both_ways
def test_a_sparse_tensor_with_duplicates_passes_on_its_gradient():
    graph, weights, x = edges(), numbers(50), numbers(N, WIDTH)

    def call(layer):
        return layer(x, torch.sparse_coo_tensor(graph, weights, (N, N)))

    compare(*twins(nn.GraphConv(WIDTH, 3)), call, x, weights)


@pytest.mark.parametrize("kind", [nn.SAGEConv, nn.GraphConv, nn.GATConv])
@both_ways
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


@both_ways
def test_batches_of_features_and_graphs_without_edges():
    x, graph = numbers(3, N, WIDTH), edges()
    pair = twins(nn.GCNConv(WIDTH, 3, normalize=False))
    compare(*pair, lambda layer: layer(x, graph), x)
    compare(*pair, lambda layer: layer(x, graph.T.contiguous().T), x)
    assert torch.allclose(pair[0](x, graph), pair[1](x, graph.int()))
    compare(*pair, lambda layer: layer(x, graph[:, :0]), x, outcome="left")


@both_ways
def test_a_change_in_place_is_noticed():
    stock, ours = twins(nn.SAGEConv(WIDTH, 3))
    x, graph = numbers(N, WIDTH), edges()
    for change in range(3):
        compare(stock, ours, lambda layer: layer(x, graph), x)
        # PyTorch does not count this.
        graph.numpy()[change % 2, change] = (graph[change % 2, change] + 1) % N


def test_layers_share_a_graph_that_each_builds_anew(emulated, sorting):
    model = accelerate(nn.GCN(WIDTH, 8, num_layers=3))
    x, graph = torch.rand(N, WIDTH), edges()
    model(x, graph).sum().backward()
    made = emulated.count("create")
    with torch.inference_mode():
        model(x, graph.clone())
    assert (made, emulated.count("create")) == (3, 3)


def test_only_a_large_graph_that_returns_is_sorted(emulated, monkeypatch):
    monkeypatch.setattr(_aggregation, "LEAST_WORK", 50 * WIDTH)
    monkeypatch.setattr(_graphs, "SORTING_WORK", (2 * WIDTH, 1))
    layer, x = accelerate(nn.SAGEConv(WIDTH, 3)), torch.rand(N, WIDTH)
    for count in (*range(50, 60), *[49] * 10):
        layer(x, torch.randint(N, (2, count)))
    assert (emulated.count("reduce"), emulated.count("create")) == (20, 0)
    graph = torch.randint(N, (2, 70))
    for _ in range(5):
        layer(x, graph)
    assert (emulated.count("reduce"), emulated.count("multiply")) == (23, 2)


def test_weights_are_packed_while_they_stay(emulated, sorting):
    pair, x, graph = twins(nn.GraphConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    weights = numbers(50).detach()
    for _ in range(2):
        compare(*pair, lambda layer: layer(x, graph, weights), x)
    assert emulated.count("values") == 0
    weights.numpy()[7] = 9
    compare(*pair, lambda layer: layer(x, graph, weights), x)
    assert emulated.count("values") == 2


@pytest.mark.parametrize("layout", [None, torch.sparse_coo, torch.sparse_csr])
def test_gcn_normalises_a_graph_once_until_it_changes(layout, monkeypatch):
    spy = Mock(wraps=_norms.gcn_norm)
    monkeypatch.setattr(_norms, "gcn_norm", spy)
    stock, ours = twins(nn.GCN(WIDTH, 3, num_layers=3))
    x, graph, weights = numbers(N, WIDTH), edges(), numbers(50).detach()
    given = graph, weights
    if layout:
        given = (to_torch_coo_tensor(graph, weights, N).to_sparse(layout=layout),)
        weights = given[0].values()
    with torch.inference_mode():
        ours(x, *given)
    for count in (1, 2):
        compare(stock, ours, lambda model: model(x, *given), x)
        assert spy.call_count == count
        weights.numpy()[3] = 7
    stock.convs[1].improved = ours.convs[1].improved = True
    compare(stock, ours, lambda model: model(x, *given), x)
    assert spy.call_count == 3


@pytest.mark.parametrize("settings", [{}, {"normalize": True, "bias": False}])
def test_sage_sums_on_the_narrower_side(settings, sorting, emulated):
    x, graph = numbers(N, 8), edges()
    for outputs, aggr, width in ((3, "mean", 3), (9, "sum", 8), (3, "max", 8)):
        pair = twins(nn.SAGEConv(8, outputs, aggr, **settings))
        compare(*pair, lambda layer: layer(x, graph), x)
        assert emulated.width == width
    pair = twins(nn.SAGEConv(8, 3, **settings))
    for layer in pair:
        layer.lin_l.register_forward_hook(lambda module, inputs, result: result.cos())
    compare(*pair, lambda layer: layer(x, graph), x)


def test_new_weights_that_stay_are_packed_too(emulated, sorting):
    layer, x, graph = accelerate(nn.LGConv(False)), torch.rand(N, WIDTH), edges()
    for weights in torch.rand(50), *[torch.rand(50)] * 12:
        result = layer(x, graph, weights)
    torch.testing.assert_close(result, nn.LGConv(False)(x, graph, weights))
    assert emulated.count("values") == 8


def test_a_coo_tensor_may_pass_through_several_layers():
    adjacency, x = to_torch_coo_tensor(edges(), numbers(50).detach(), N), numbers(N, 4)

    def call(layer):
        return torch.manual_seed(1) and layer(x, adjacency)

    compare(*twins(nn.APPNP(2, 0.1, dropout=0.3)), call, x)


@pytest.mark.parametrize("aggr", ["sum", "max"])
def test_a_residual_may_be_added_in_place(aggr):
    x, graph, weights = numbers(N, WIDTH), edges(), numbers(50)

    def call(layer):
        own = x * 1
        return own.add_(layer(own, graph, weights))

    compare(*twins(nn.LGConv(aggr=aggr)), call, x, weights)


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_scripts_exports_and_explanations(name):
    (stock, ours), x, graph = twins(LAYERS[name][0]()), numbers(N, WIDTH), edges()
    torch.func.grad(lambda bias: (ours(x, graph) + bias).sum())(x[0, 0])
    ours.explain = True
    ours.explain = False
    others = [torch.jit.script(ours), pickle.loads(pickle.dumps(ours))]
    others.append(torch.export.export(ours, (x, graph)).module())
    for other in (ours, *others):
        torch.testing.assert_close(other(x, graph), stock(x, graph))
    assert "taken in 1" in report(ours)[""] and "taken in 1" in report(others[1])[""]
    assert repr(ours) == repr(stock)


def test_a_graph_may_be_sorted_within_a_checkpoint(monkeypatch):
    monkeypatch.setattr(_aggregation, "LEAST_WORK", 0)
    monkeypatch.setattr(_graphs, "SORTING_WORK", (0, 1))
    pair, x, graph = twins(nn.GCNConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    compare(*pair, lambda layer: checkpoint(layer, x, graph, use_reentrant=False), x)


@pytest.mark.parametrize("aggr", ["max", "min"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("width", [1, 8, 133])
def test_extremes_with_ties_zeros_and_nan(aggr, dtype, width, device):
    x = torch.randint(-1, 3, (N, width), device=device).to(dtype)
    x[0, 0], x[1, 0], x[2, -1] = torch.nan, torch.inf, -torch.inf
    graph, stock = edges(device=device), nn.LGConv(normalize=False, aggr=aggr)
    ours, results = accelerate(copy.deepcopy(stock)), []
    for layer in (stock, ours):
        result = layer(x.requires_grad_(), graph)
        results.append([result, torch.autograd.grad(result.sum(), x)])
    rounding = {"atol": 0.05, "rtol": 0.05} if dtype == torch.bfloat16 else {}
    torch.testing.assert_close(*results, equal_nan=True, **rounding)
    assert "left" not in report(ours)[""]


@pytest.mark.parametrize("name", ["gcn", "graph", "graph-max", "gat"])
@both_ways
def test_higher_batched_and_forward_derivatives(name):
    pair, x, graph = twins(LAYERS[name][0]()), numbers(N, WIDTH), edges()
    weights, direction = numbers(50), torch.rand(N, WIDTH, dtype=x.dtype)

    def call(layer, x):
        return layer(x, graph) if name == "gat" else layer(x, graph, weights * x[0, 0])

    def slope(layer):
        return torch.autograd.grad(call(layer, x).sin().sum(), x, create_graph=True)[0]

    compare(*pair, slope, x, weights)
    found = []
    for layer in pair:
        function = partial(call, layer)
        found.append([torch.autograd.functional.jacobian(function, x, vectorize=True)])
        with forward_ad.dual_level():
            result = function(forward_ad.make_dual(x, direction))
            found[-1].append(forward_ad.unpack_dual(result).tangent)
    torch.testing.assert_close(*found)


@both_ways
def test_a_result_may_be_changed_in_place():
    pair, x, graph = twins(nn.LGConv()), numbers(N, WIDTH), edges()
    compare(*pair, lambda layer: layer(x, graph).sub_(1).relu_(), x)


def test_deterministic_sums_use_no_atomics(emulated):
    x, graph = numbers(N, WIDTH), edges()
    torch.use_deterministic_algorithms(True)
    try:
        compare(*twins(nn.SAGEConv(WIDTH, 3)), lambda layer: layer(x, graph), x)
        pair = twins(nn.SAGEConv(WIDTH, 3, aggr="max"))
        compare(*pair, lambda layer: layer(x, graph), x, outcome="left")
        assert (emulated.count("reduce"), emulated.count("multiply")) == (0, 2)
        compare(*twins(LAYERS["gat"][0]()), lambda layer: layer(x, graph), x)
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_cuda_graph_reads_the_edges_of_each_replay(cuda, sorting):
    stock, ours = twins(nn.SAGEConv(WIDTH, 3), cuda)
    x, graph = numbers(N, WIDTH, device=cuda), edges(device=cuda)
    recording = torch.cuda.CUDAGraph()
    with torch.no_grad():
        ours(x, graph)
        with torch.cuda.graph(recording):
            result = ours(x, graph)
        graph.copy_(edges())
        recording.replay()
        torch.testing.assert_close(result, stock(x, graph))
    assert "taken in 2" in report(ours)[""]


def test_few_graphs_are_kept(emulated, sorting):
    layer, x = accelerate(nn.SAGEConv(WIDTH, 3)), torch.rand(N, WIDTH)
    for _ in range(8):
        layer(x, edges())
    assert emulated.count("create") - emulated.count("destroy") == 3
    del layer
    assert emulated.count("create") == emulated.count("destroy")


@both_ways
def test_training_may_follow_an_evaluation():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    with torch.inference_mode():
        ours(x, graph.clone())
    compare(stock, ours, lambda layer: layer(x, graph), x)


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "max"])
@both_ways
def test_no_tensor_has_a_row_for_each_edge(name, device):
    class Sizes(TorchDispatchMode):
        most = 0

        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            result = operator(*arguments, **(options or {}))
            if isinstance(result, torch.Tensor):
                self.most = max(self.most, result.numel())
            return result

    kind = {"gcn": nn.GCNConv, "sage": nn.SAGEConv, "gat": nn.GATConv}.get(name)
    stock = kind(16, 16) if kind else nn.SAGEConv(16, 16, aggr="max")
    x, graph = numbers(N, 16, device=device), torch.randint(N, (2, 400), device=device)
    for layer, is_stock in zip(twins(stock, device), (True, False), strict=True):
        with Sizes() as sizes:
            layer(x, graph).sum().backward()
        assert (sizes.most > 300 * 16) == is_stock


@both_ways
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
        (lambda: nn.SAGEConv(WIDTH, 3, aggr="std"), "aggregates with StdAggregation"),
        (lambda: nn.FeaStConv(WIDTH, 3), "not known to be a sparse product"),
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
        "left in 1 of its calls: it has an input of the class EdgeIndex; "
        "left in 1 of its calls: a hook looks at its messages"
    )


@pytest.mark.parametrize("index", [-1, N, 2**32])
@both_ways
def test_a_bad_index_gets_pygs_error(index, device):
    if device == "cuda":
        pytest.skip("PyTorch's check would end the context")
    layer, x, graph = accelerate(nn.SAGEConv(WIDTH, 3)), torch.rand(N, WIDTH), edges()
    graph[0, 5] = 0
    layer(x, graph)
    graph[0, 5] = index
    with pytest.raises(IndexError, match="edge_index"):
        layer(x, graph)


@pytest.mark.parametrize("kind", [nn.GCN, nn.GraphSAGE])
def test_copies_pickles_and_a_second_line(kind):
    stock, ours = twins(kind(WIDTH, 3, num_layers=2))
    x, graph = numbers(N, WIDTH), edges()
    ours(x, graph)
    others = copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))
    assert "not been called" in report(others[0])["convs.0"]
    assert "taken in 1 of its calls" in report(accelerate(ours))["convs.0"]
    del ours
    for other in others:
        compare(stock, other, lambda model: model(x, graph), x)


@both_ways
def test_the_compiler_and_transforms_still_work():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    torch.compiler.reset()
    for pair in ((stock, ours), twins(nn.GCNConv(WIDTH, 3, add_self_loops=False))):
        compiled = torch.compile(pair[1], backend="eager", fullgraph=True)
        assert torch.allclose(compiled(x, graph), pair[0](x, graph))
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


@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_a_shallow_copy_has_settings_of_its_own(name):
    pair = [copy.copy(layer) for layer in twins(LAYERS[name][0]())]
    gc.collect()
    x, graph = numbers(N, WIDTH), edges()
    for layer in pair:
        layer.flow = "target_to_source"
    compare(*pair, lambda layer: layer.forward(x, graph), x)
    compare(*copy.deepcopy(pair), lambda layer: layer(x, graph), x)


def test_a_trace_takes_other_graphs():
    (stock, ours), x, graph = twins(nn.SAGEConv(WIDTH, 3)), numbers(N, WIDTH), edges()
    traced = make_fx(lambda x, graph: ours(x, graph))(x, edges())
    assert torch.allclose(traced(x, graph), stock(x, graph))


@both_ways
def test_tensors_without_memory_are_not_read(device):
    stock, ours = twins(nn.GINConv(torch.nn.Identity()), device)
    x = torch.ones(100, 1, dtype=torch.float64, device=device)
    graph = torch.randint(100, (2, 100_000), device=device)
    found = torch.func.functionalize(lambda x: ours(x, graph))(x)
    assert torch.equal(found, stock(x, graph))


def test_what_is_no_model_is_refused():
    with pytest.raises(TypeError, match="expected a torch.nn.Module, and got str"):
        accelerate("gcn")
    assert (
        str(report(accelerate(torch.nn.ReLU())))
        == "no layer passes messages or is pruned"
    )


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
