"""Attention and SDDMM agree with dense formulas in float64."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import leaky_relu
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn

import sparseditto
from sparseditto import _fusing, accelerate, attention, report, sddmm

ROWS, COLS = 9, 7


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def pattern(entries=400):
    """In no order, with duplicates. Row 1 and column 2 are long, the last empty."""
    rows, columns = (
        torch.randint(ROWS - 1, (entries,)),
        torch.randint(COLS - 1, (entries,)),
    )
    rows[::2], columns[1::2] = 1, 2
    places = rows.numpy(), columns.numpy()
    source = sp.coo_array((np.ones(entries, np.float32), places), (ROWS, COLS))
    return sparseditto.tune(source, progress=False), rows, columns


def numbers(*shape, device="cpu", dtype=torch.float32):
    return torch.randn(shape).to(device, dtype).requires_grad_()


def expected(rows, columns, q, k, v, score="dot", weights=None, bias=None, scale=None):
    q, k, v = (own.double().cpu() for own in (q, k, v))
    if score == "dot":
        scores = (q[rows] * k[columns]).sum(-1) * (scale or q.shape[2] ** -0.5)
    else:
        terms = leaky_relu(q[rows] + k[columns], 0.2)
        scores = (terms if weights is None else terms * weights.cpu()).sum(-1)
    if bias is not None:
        scores = scores + bias.cpu().reshape(len(rows), -1)
    return torch.stack(
        [
            (scores[rows == i].softmax(0)[..., None] * v[columns[rows == i]]).sum(0)
            for i in range(len(q))
        ]
    )


def with_gradients(result, inputs):
    cotangent = torch.linspace(-1, 2, result.numel()).view(result.shape).half()
    found = torch.autograd.grad(result, inputs, cotangent.to(result))
    return [own.double().cpu() for own in (result, *found)]


def assert_same(ours, right, inputs, tolerance=1e-4):
    pair = with_gradients(ours, inputs), with_gradients(right, inputs)
    torch.testing.assert_close(*pair, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("score", "heads", "key_width", "width"),
    [
        ("dot", 1, 1, 1),
        ("dot", 3, 8, 4),
        ("dot", 2, 132, 256),
        ("dot", 2, 259, 7),
        ("gat", 8, 1, 8),
        ("gat", 5, 1, 131),
        ("gatv2", 33, 4, 4),
        ("gatv2", 2, 5, 5),
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_results_and_gradients(score, heads, key_width, width, transposed, device):
    a, rows, columns = pattern()
    if transposed:
        a, rows, columns = a.T, columns, rows
    q, k = (numbers(n, heads, key_width, device=device) for n in a.shape)
    v = numbers(a.shape[1], heads, width, device=device)
    options = {"bias": numbers(*(400, heads)[: 1 + transposed], device=device)}
    if score == "gatv2":
        options["weights"] = numbers(heads, key_width, device=device)
    ours = attention(a, q, k, v, score=score, **options)
    right = expected(rows, columns, q, k, v, score, **options)
    assert_same(ours, right, [q, k, v, *options.values()])


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float16, 4e-3), (torch.bfloat16, 3e-2), (torch.float64, 1e-12)],
)
@pytest.mark.parametrize("width", [3, 16])
def test_other_types(dtype, tolerance, width, device):
    a, rows, columns = pattern()
    inputs = [
        numbers(n, 2, width, device=device, dtype=dtype) for n in (ROWS, COLS, COLS)
    ]
    ours = attention(a, *inputs)
    assert ours.dtype == dtype
    assert_same(ours, expected(rows, columns, *inputs), inputs, tolerance)


def test_extreme_scores(device):
    a = sparseditto.tune(sp.csr_array(np.ones((5, 3), np.float32)))
    least = torch.finfo().min
    bias = [
        [1e4, 1e4, -1e4],
        [-1e4, -np.inf, -1e4],
        [-np.inf] * 3,
        [least] * 3,
        [np.nan, 0, 0],
    ]
    q, v = torch.zeros(5, 1, 1, device=device), torch.tensor([1.0, 2, 9], device=device)
    bias = torch.tensor(bias, device=device).flatten().requires_grad_()
    result = attention(a, q, q[:3], v.view(3, 1, 1), bias=bias).flatten()
    assert result[:4].tolist() == pytest.approx([1.5, 5, 0, 4])
    assert result[4].isnan()
    (gradient,) = torch.autograd.grad(result[:4].sum(), bias)
    assert gradient[:9].tolist() == [-0.25, 0.25, 0, -2, 0, 2, 0, 0, 0]


def test_nothing_to_attend_to(device):
    for shape in (0, 3), (3, 0), (2, 2):
        a = sparseditto.tune(sp.csr_array(shape, dtype=np.float32))
        inputs = [numbers(n, 2, 4, device=device) for n in (*shape, shape[1])]
        found = with_gradients(attention(a, *inputs), inputs)
        assert found[0].shape == (shape[0], 2, 4)
        assert not any(own.any() for own in found)


def test_dropout_is_the_same_in_both_passes(device):
    a = sparseditto.tune(sp.csr_array(np.ones((40, 32), np.float32)))
    q = torch.zeros(40, 2, 1, device=device)
    v = torch.eye(32, device=device)[:, None].repeat(1, 2, 1).requires_grad_()
    first, second = (attention(a, q, q[:32], v, dropout=0.25) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / 24])
    for other in second, first.flip(1), first.flip(0):
        assert (first * other == 0).float().mean().item() == pytest.approx(
            7 / 16, abs=0.05
        )
    (gradient,) = torch.autograd.grad(first.sum(), v)
    torch.testing.assert_close(gradient[..., 0], first.sum(0).T)
    assert not attention(a, q, q[:32], v, dropout=1).any()


@pytest.mark.parametrize("transposed", [False, True])
def test_fused_and_unfused_drop_alike(transposed, device):
    a = pattern()[0].T if transposed else pattern()[0]
    inputs = [numbers(n, 3, 4, device=device) for n in (*a.shape, a.shape[1])]
    results = []
    for dtype in torch.float32, torch.float64:
        torch.manual_seed(1)
        results.append(attention(a, *(own.to(dtype) for own in inputs), dropout=0.5))
    assert_same(*results, inputs)


def test_higher_derivatives(device):
    a, rows, columns = pattern(30)
    q, k, v = (numbers(n, 2, 4, device=device) for n in (ROWS, COLS, COLS))

    def derivatives(f):
        (first,) = torch.autograd.grad(f(q).square().sum(), q, create_graph=True)
        (second,) = torch.autograd.grad(first.square().sum(), k)
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(f(forward_ad.make_dual(q, q))).tangent
        batch = torch.vmap(f)(torch.stack([q, -q]))
        found = second, tangent, batch, torch.func.grad(lambda x: f(x).sum())(q)
        return [own.float().cpu() for own in found]

    torch.testing.assert_close(
        derivatives(lambda x: attention(a, x, k, v)),
        derivatives(lambda x: expected(rows, columns, x, k, v)),
        rtol=1e-3,
        atol=1e-3,
    )


@pytest.mark.parametrize("shape", [(5,), (3, 4), (1, 0), (0, 2)])
def test_sddmm(shape, device):
    a, rows, columns = pattern()
    x, y = numbers(ROWS, *shape, device=device), numbers(COLS, *shape, device=device)
    for ours in sddmm(a, x, y), sddmm(a.T, y, x):
        assert_same(ours, (x.double()[rows] * y[columns]).sum(-1), [x, y])


def test_one_compiled_graph_serves_all_patterns(device):
    torch.compiler.reset()

    def step(a, q, k, bias):
        return attention(a, q, k, k, bias=bias + sddmm(a, q, k))

    compiled = torch.compile(step, fullgraph=True, backend="aot_eager", dynamic=False)
    inputs = [
        numbers(*s, device=device) for s in ((ROWS, 2, 4), (COLS, 2, 4), (400, 2))
    ]
    for stance in "default", "fail_on_recompile":
        a = pattern()[0]
        with torch.compiler.set_stance(stance):
            assert_same(compiled(a, *inputs), step(a, *inputs), inputs)


def test_derivatives_under_a_compiler_and_in_batches(device):
    torch.compiler.reset()
    a = pattern(30)[0]
    q, k = (numbers(n, 2, 4, device=device).detach() for n in (ROWS, COLS))

    def f(x):
        return attention(a, x, k, k)

    def tangent(x):
        return torch.func.jvp(f, (x,), (x,))[1]

    right = torch.func.jacrev(f)(q)
    torch.testing.assert_close(
        torch.autograd.functional.jacobian(f, q, vectorize=True), right
    )
    torch.testing.assert_close(
        torch.compile(tangent, backend="aot_eager")(q), torch.tensordot(right, q, 3)
    )
    scaled = torch.vmap(lambda factor: factor * f(q))(q.new_tensor([1, 2]))
    torch.testing.assert_close(scaled, torch.stack([f(q), 2 * f(q)]))
    traced = make_fx(f)(q)
    torch.testing.assert_close(traced(2 * q), f(2 * q))


def test_the_order_of_a_bias_is_checked_when_compiled(device):
    torch.compiler.reset()
    source = torch.sparse_coo_tensor([[1, 0], [0, 1]], [1.0, 2.0], device=device)
    a, x = sparseditto.tune(source), torch.ones(2, 1, 1, device=device)
    for call in attention, torch.compile(attention, backend="aot_eager"):
        with pytest.raises(ValueError, match="unsorted COO tensor"):
            call(a, x, x, x, bias=source.coalesce().values().clone())


def test_a_module_with_its_pattern_is_exported(device):
    class Layer(torch.nn.Module):
        def forward(self, q, k):
            return attention(self.a, q, k, k, bias=sddmm(self.a, q, k))

    layer = Layer()
    layer.a = pattern()[0].T
    inputs = tuple(numbers(n, 2, 4, device=device) for n in (COLS, ROWS))
    exported = torch.export.export(layer, inputs).module()
    torch.testing.assert_close(exported(*inputs), layer(*inputs))


def test_a_search_keeps_the_results(emulated):
    a, rows, columns = pattern()
    inputs = [numbers(n, 2, 8) for n in (ROWS, COLS, COLS)]
    attention(a, *inputs)
    assert not emulated.is_tuned
    assert_same(attention(a.wait(), *inputs), expected(rows, columns, *inputs), inputs)
    assert emulated.is_tuned
    narrow = [own[..., :4] for own in inputs]
    assert_same(attention(a, *narrow), expected(rows, columns, *narrow), inputs)
    assert not emulated.is_tuned


def test_bad_requests():
    a, q, k = pattern()[0], torch.ones(ROWS, 2, 4), torch.ones(COLS, 2, 4)
    for arguments, options, message in [
        ((q[:, 0], k, k), {}, "expected .vertices, heads, width"),
        ((q[1:], k, k), {}, r"q has the shape \(8, 2, 4\); expected \(9, 2, 4"),
        ((q, k[..., :3], k), {}, "k has the shape"),
        ((q, k, k[:, :1]), {}, "v has the shape"),
        ((q, k, k.double()), {}, "v is torch.float64"),
        ((q, k, k.numpy()), {}, "v must be a tensor"),
        ((q, k, k), {"score": "gat"}, r"expected \(9, 2, 1"),
        ((q, k, k), {"score": "gatv2"}, "needs weights"),
        ((q, k, k), {"score": "cosine"}, "the score is 'cosine'"),
        ((q, k, k), {"bias": torch.ones(400, 1)}, "bias has the shape"),
        ((q, k, k), {"dropout": 1.5}, "a share from 0 to 1"),
        ((q.to(torch.float8_e4m3fn), k, k), {}, "q must be a tensor of float16"),
        ((q, k, k), {"scale": numbers()}, "must be plain numbers"),
        ((q, k, k), {"scale": np.nan}, "must be finite"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            attention(a, *arguments, **options)
    with pytest.raises(TypeError, match=r"come from sparseditto\.tune"):
        sddmm(torch.eye(2), q, q)


LAYERS = {
    "gat": lambda **options: nn.GATConv((4, 4), 3, heads=2, residual=True, **options),
    "gat-plain": lambda **options: nn.GATConv(
        4, 4, heads=3, concat=False, add_self_loops=False, negative_slope=2.0, **options
    ),
    "gatv2": lambda **options: nn.GATv2Conv(4, 3, heads=2, **options),
    "gatv2-shared": lambda **options: nn.GATv2Conv(4, 8, share_weights=True, **options),
    "transformer": lambda **options: nn.TransformerConv(
        4, 4, heads=2, beta=True, **options
    ),
}


@pytest.fixture
def fusing(monkeypatch):
    monkeypatch.setattr(_fusing, "LEAST_WORK", 0)


@pytest.mark.usefixtures("fusing")
@pytest.mark.parametrize("name", LAYERS)
def test_stock_layers_are_fused(name, device):
    stock = LAYERS[name]().to(device)
    ours = pickle.loads(pickle.dumps(accelerate(copy.deepcopy(stock))))
    edges = torch.stack(pattern(40)[:0:-1]).to(device)
    x, y = numbers(COLS, 4, device=device), numbers(ROWS, 4, device=device)
    for features in y, (x, y):
        torch.testing.assert_close(
            *(
                with_gradients(layer(features, edges), [y, *layer.parameters()])
                for layer in (ours, stock)
            ),
            rtol=1e-4,
            atol=1e-4,
        )
        edges[0, 0] = 5
    assert str(report(ours)).endswith("was fused in 2 of its calls")
    torch.testing.assert_close(
        *(own(y, edges, return_attention_weights=True) for own in (ours, stock))
    )
    assert "fused in 2 of" in str(report(ours))


@pytest.mark.usefixtures("fusing")
@pytest.mark.parametrize("name", ["gat", "gatv2", "transformer"])
def test_layers_that_are_not_fused(name):
    edges, x = torch.stack(pattern(40)[1:]), numbers(ROWS, 4)
    hooked = LAYERS[name]()
    hooked.register_edge_update_forward_hook(lambda layer, inputs, output: output * 2)
    for stock, extras in (
        (LAYERS[name](edge_dim=2), [numbers(40, 2)]),
        (LAYERS[name](aggr="mean"), []),
        (LAYERS[name](flow="target_to_source"), []),
        (hooked, []),
    ):
        ours = accelerate(copy.deepcopy(stock))
        torch.testing.assert_close(ours(x, edges, *extras), stock(x, edges, *extras))
        assert "fused" not in str(report(ours))


@pytest.mark.usefixtures("fusing")
@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_checkpoint_repeats_the_dropout(is_reentrant, device):
    layer = accelerate(LAYERS["gat"](dropout=0.5).to(device))
    edges, x = torch.stack(pattern(40)[1:]).to(device), numbers(ROWS, 4, device=device)
    gradients = []
    for call in (lambda *a: checkpoint(layer, *a, use_reentrant=is_reentrant), layer):
        torch.manual_seed(1)
        call(x, edges).square().sum().backward()
        gradients.append(x.grad)
        x.grad = None
    torch.testing.assert_close(*gradients)
    assert not torch.equal(layer(x, edges), layer(x, edges))
    assert torch.equal(layer.eval()(x, edges), layer(x, edges))


@pytest.mark.usefixtures("fusing")
def test_a_layers_result_may_be_changed_in_place(device):
    stock = LAYERS["gatv2"](bias=False).to(device)
    edges, x = torch.stack(pattern(40)[1:]).to(device), numbers(ROWS, 4, device=device)
    ours = accelerate(copy.deepcopy(stock))
    assert_same(ours(x, edges).relu_(), stock(x, edges).relu_(), [x])
