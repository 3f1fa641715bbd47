"""Streams, graphs and CuPy, for which the emulator cannot stand in."""

import gc

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy

import sparseditto

pytestmark = pytest.mark.usefixtures("cuda")


def delay():
    torch.cuda._sleep(100_000_000)


def test_a_measured_search_on_a_matrix_from_the_gpu(capsys):
    source = untidy(5000, 4000, 100_000).tocsr()
    on_gpu = torch.tensor(source.toarray(), device="cuda").to_sparse_csr()
    x = integers(4000, 32)
    result = tune(on_gpu, budget=0.5, progress=True) @ torch.tensor(x, device="cuda")
    assert np.array_equal(result.cpu(), source @ x)
    assert "done" in capsys.readouterr().err


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_matrix_climbs_without_going_to_the_host(library):
    source = untidy(5000, 4000, 100_000)
    if library == "cupy":
        on_gpu = pytest.importorskip("cupyx.scipy.sparse").coo_matrix(source)
    else:
        indices = np.stack([source.row, source.col])
        on_gpu = torch.sparse_coo_tensor(indices, source.data, source.shape).cuda()
    a, x = tune(on_gpu), integers(5000, 32)
    operand = torch.tensor(x, device="cuda")
    results = [a.T @ operand for _ in range(500)]
    assert all(torch.equal(result, results[0]) for result in results)
    assert np.array_equal(results[0].cpu(), source.T @ x)
    assert torch.equal(a.wait().T @ operand, results[0])
    assert "host" not in vars(a._kernels.csr)


def test_a_graph_keeps_its_kernel_through_a_search():
    a, x = small(), torch.tensor(X, device="cuda")
    for _ in range(1000):
        a @ x
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = a @ x
    a.wait()
    x *= 2
    graph.replay()
    assert result.tolist() == (a @ x).tolist() == [402, 0, 860]


def test_follows_the_current_stream():
    a, x = small(), torch.tensor(X, device="cuda")
    late = torch.zeros_like(x)
    a @ x
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay()
        late.copy_(x)
        assert (a @ late).tolist() == MX


def test_two_streams_share_a_matrix():
    a, x = small(), torch.tensor(X, device="cuda")
    values = [torch.tensor([1.0, 2, 3, 4], device="cuda") * k for k in (1, 2)]
    a.with_values(values[0]) @ x
    torch.cuda.synchronize()
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(first):
        delay()
        once = a.with_values(values[0]) @ x
    with torch.cuda.stream(second):
        twice = a.with_values(values[1]) @ x
    second.synchronize()
    assert first.query()
    assert (once.tolist(), twice.tolist()) == (MX, [402, 0, 860])


def test_a_graph_reads_new_operands_and_values():
    a, x = small(), torch.tensor(X, device="cuda")
    values = torch.tensor([1.0, 2, 3, 4], device="cuda")
    side = torch.cuda.Stream()

    def step(a):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            forked = a @ x
        results = a @ x, a.with_values(values) @ x, forked
        torch.cuda.current_stream().wait_stream(side)
        return torch.stack(results)

    step(a)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step(a)
    graph.replay()
    assert results.tolist() == [MX] * 3
    a.with_values(values * 7) @ x
    del a
    gc.collect()
    x *= 2
    values *= 2
    graph.replay()
    assert results.tolist() == [[402, 0, 860], [804, 0, 1720], [402, 0, 860]]


def test_a_capture_survives_a_refusal_and_a_release():
    a, other, x = small(), small(), torch.tensor(X, device="cuda")
    a @ x + other @ x
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(sparseditto.Error, match="once before the capture"):
            a.T @ x
        del other
        result = a @ x
    graph.replay()
    assert result.tolist() == MX


def test_training_under_the_compilers_graphs():
    a = tune(untidy())
    values = torch.tensor(integers(60), device="cuda", requires_grad=True)
    x = torch.tensor(integers(9, 8), device="cuda", requires_grad=True)

    def step(values, x):
        return (a.with_values(values) @ x + a @ x).square().sum()

    compiled = torch.compile(step, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        results = []
        for function in (compiled, step):
            loss = function(values, x)
            gradients = torch.autograd.grad(loss, (values, x))
            results.append([t.detach().clone() for t in (loss, *gradients)])
            del loss, gradients
        torch.testing.assert_close(*results)
        values.data += 1
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


def test_the_compilers_graphs_never_replay_another_matrix():
    def step(a, x):
        return (a @ (x + 1)).relu()

    compiled = torch.compile(step, fullgraph=True, mode="reduce-overhead")
    matrices = [tune(sp.csr_array(k * M)) for k in (1, 2, 3)]
    x = torch.tensor(X, device="cuda")
    for a in matrices * 4:
        assert compiled(a, x).tolist() == step(a, x).tolist()


def test_a_module_takes_its_matrix_off_the_gpu():
    model = torch.nn.Module()
    model.a = tune(torch.tensor(M, device="cuda").to_sparse_csr())
    assert model.a.device.type == "cuda"
    assert (model.float().a @ torch.tensor(X, device="cuda")).tolist() == MX
    held = torch.cuda.memory_allocated()
    assert (model.cpu().a @ torch.tensor(X)).tolist() == MX
    assert torch.cuda.memory_allocated() < held


def test_a_second_gpu():
    if torch.cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")
    a = small()
    for device in ("cuda:1", "cuda:0"):
        result = a @ torch.tensor(X, device=device)
        assert (str(result.device), result.tolist()) == (device, MX)
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_cupy(form):
    cupy = pytest.importorskip("cupy")
    cupyx = pytest.importorskip("cupyx.scipy.sparse")
    source = getattr(cupyx, f"{form}_matrix")(untidy().asformat(form))
    a, reference = tune(source), untidy().toarray()
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(integers(18, 9))
        for operand in (x[::2, 1:], x[:9, 0], x[:9, 0].astype("f2"), x[1].astype("f8")):
            result = a @ operand
            assert result.dtype == operand.dtype
            assert np.array_equal(result.get(), reference @ operand.get())
        doubled = a.with_values(2 * source.data).T @ x[:13, 0]
        assert np.array_equal(doubled.get(), 2 * reference.T @ x[:13, 0].get())


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_cupy_vectors_again_and_again(dtype):
    cupy = pytest.importorskip("cupy")
    source = untidy().tocsr()
    a = tune(source)
    for view, expected in ((a, source), (a.T, source.T)):
        size = expected.shape[1]
        whole = cupy.asarray(integers(2 * size), dtype)
        for x in (whole[:size], whole[:size], whole[1 : size + 1], whole[::2]):
            result = view @ x
            assert result.dtype == dtype
            assert np.array_equal(result.get(), expected @ x.get().astype("f8"))
        with pytest.raises(ValueError, match="the operand has the shape"):
            view @ whole


def test_cupy_in_a_semiring():
    cupy = pytest.importorskip("cupy")
    a, x = tune(untidy()), integers(13, 3)
    for options in ({"reduce": "mean"}, {"reduce": "max"}, {"semiring": "or-and"}):
        result = a.T.matmul(cupy.asarray(x), **options)
        assert np.allclose(result.get(), a.T.matmul(x, **options))
    options = {"semiring": "min-plus", "return_positions": True}
    on_gpu = a.T.matmul(cupy.asarray(x), **options)
    for found, expected in zip(on_gpu, a.T.matmul(x, **options), strict=True):
        assert np.array_equal(found.get(), expected)


def test_a_copy_of_cupy_knows_its_order():
    cupy = pytest.importorskip("cupy")
    cupyx = pytest.importorskip("cupyx.scipy.sparse")
    falls = set()
    for seed in range(60):
        random = np.random.default_rng(seed)
        count = 1 + seed % 6 * 300 ** (seed % 4 == 0)
        rows, columns = random.integers(0, 9, (2, count), np.int32)
        if seed % 2:
            rows.sort()
        indices = cupy.asarray(rows), cupy.asarray(columns)
        source = cupyx.coo_matrix((cupy.ones(count), indices), (9, 9))
        copy = tune(source)._kernels.csr
        assert np.array_equal(copy.host.coordinates(), [rows, columns])
        assert copy.first_fall() == copy.host.first_fall()
        falls.add(copy.first_fall() if copy.order is None else -1)
    assert {None, -1, 0, 2} <= falls


def test_one_matrix_serves_cupy_and_torch():
    cupy = pytest.importorskip("cupy")
    a = tune(sp.csr_array(M))
    assert (a @ cupy.array(X, "f4")).tolist() == MX
    assert (a @ torch.tensor(X, device="cuda")).tolist() == MX
