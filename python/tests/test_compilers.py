"""torch.compile, torch.export and tracing."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from samples import MX, M, X, integers, small, tune, untidy
from torch._dynamo.testing import CompileCounter
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import sparseditto
from sparseditto import _handles, _torch

x = torch.tensor(X)


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


def run(program, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


class Both(torch.nn.Module):
    def __init__(self, a):
        super().__init__()
        self.a = a

    def forward(self, x):
        return self.a.T @ (self.a @ x).relu()


def test_compiles_whole(device, monkeypatch):
    def step(a, values, x):
        return (a.T @ (a.with_values(values) @ x).relu()).square().sum()

    # The second matrix has the sizes of the first, and the third has others.
    matrices = [tune(source) for source in (untidy(), -untidy(), untidy(11, 7, 30))]
    # The compiler must not be led to sys.modules, which may change under it.
    monkeypatch.setattr("sparseditto._matrix.sys", None)
    compiled = torch.compile(step, fullgraph=True)
    for a in matrices:
        values = torch.tensor(integers(a.nnz), device=device, requires_grad=True)
        x = torch.tensor(integers(a.shape[1], 8), device=device, requires_grad=True)
        results = []
        for function in (compiled, step):
            loss = function(a, values, x)
            results.append([loss, *torch.autograd.grad(loss, (values, x))])
        torch.testing.assert_close(*results)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, x: a @ x,
        lambda a, x: x @ a,
        lambda a, x: a.matmul(x),
        lambda a, x: x.matmul(a),
        lambda a, x: torch.matmul(x, a.T),
        lambda a, x: a.to(x.device) @ x.to(a.dtype) * a.size(0),
    ],
)
def test_compiled_code_never_confuses_the_sides(function):
    operand = torch.tensor(integers(3, 3))
    compiled = torch.compile(function, backend="eager", fullgraph=True)
    want = function(torch.tensor(M).float(), operand)
    assert torch.equal(compiled(small().float(), operand), want)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, x: torch.sparse.mm(a, x + 1).relu(),
        lambda a, x: torch.sparse.mm(a.T, x, "sum"),
        lambda a, x: torch.sparse.addmm(x, a, x, beta=2),
    ],
)
def test_the_functions_of_torch_sparse_end_the_graph(function):
    operand = torch.tensor(integers(3, 2), requires_grad=True)
    results = []
    for own in torch.compile(function, backend="aot_eager"), function:
        result = own(Both(small()).a, operand)
        results.append([result, *torch.autograd.grad(result.sum(), operand)])
    torch.testing.assert_close(*results)


def test_a_compiled_transform_that_loses_the_matrix_says_so():
    a = small()
    for function, inputs in (
        (lambda x, a: a @ x, (x, a)),
        (lambda x: torch.sparse.mm(a, x[:, None]), (x,)),
    ):
        torch.compiler.reset()
        with pytest.raises(RuntimeError, match="in a closure or a module, write @"):
            torch.compile(torch.func.jacrev(function), backend="aot_eager")(*inputs)


def test_lazily_negated_tensors_multiply_as_before():
    negated = (1j * torch.tensor(M).float()).conj().imag
    assert negated.is_neg()
    assert (-(negated @ x)).tolist() == (-(x[None] @ negated.T))[0].tolist() == MX


def test_a_matrix_crosses_the_ends_of_graphs():
    @torch.compile(backend="eager")
    def scaled(a, values):
        b = a.with_values(values).T
        return b, (2 * b).T @ x, a.double() @ x

    b, *results = scaled(small().float(), torch.tensor([1.0, 2, 3, 4]))
    assert [own.tolist() for own in (b.T @ x, *results)] == [MX, [402, 0, 860], MX]


@pytest.mark.parametrize(("grows", "graphs"), [(0, 1), (1, 2)])
@pytest.mark.parametrize("has_values", [False, True])
def test_twelve_modules_share_their_graph(grows, graphs, has_values):
    counter = CompileCounter()
    for index in range(12):
        source = untidy(13 + grows * index, 9 + grows * index, 40 + index)
        a, dense = tune(source), torch.tensor(source.toarray())
        a = a.with_values(torch.tensor(source.data)) if has_values else a
        operand = torch.tensor(integers(a.shape[1], 4))
        model = torch.compile(Both(a), backend=counter, fullgraph=True)
        assert torch.equal(model(operand), Both(dense)(operand))
    # Sizes that differ make the second graph a general one.
    assert counter.frame_count == max(graphs, 2 * has_values)


def test_a_compiled_product_checks_the_number_of_values():
    a = small()
    call = torch.compile(lambda v: a.with_values(v) @ x, backend="eager")
    with pytest.raises(ValueError, match="5 values for 4 entries"):
        call(torch.ones(5))


def test_compiled_code_outlives_the_matrix():
    operand = x.clone().requires_grad_()
    loss = torch.compile(torch.matmul, backend="aot_eager")(small(), operand).sum()
    graph = make_fx(lambda x: small() @ x)(x)
    gc.collect()
    loss.backward()
    assert (operand.grad.tolist(), graph(x).tolist()) == ([1, 3, 6], MX)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_traced_modules_have_gradients_and_keep_their_values():
    model = Both(small().with_values(torch.ones(4)))
    operand = x.clone().requires_grad_()
    for graph in make_fx(model)(x), torch.jit.trace(model, x):
        assert graph(2 * x).tolist() == [202, 220, 422]
        assert torch.autograd.grad(graph(operand).sum(), operand)[0].tolist() == [
            2,
            2,
            4,
        ]
    assert model.double().a.dtype == torch.float64


def test_a_compiled_module_may_assign_matrices():
    class Assigning(Both):
        def forward(self, x, values):
            self.calls = self.calls + 1
            self.a = self.a.with_values(values)
            return self.a @ x

    model = Assigning(small())
    model.register_buffer("calls", torch.zeros(()))
    call = torch.compile(model, backend="eager")
    assert [call(x, torch.full([4], v)).tolist() for v in (1.0, 2.0)] == [
        [101, 0, 110],
        [202, 0, 220],
    ]
    assert model.calls == 2


def test_a_handle_without_its_matrix_is_refused():
    handle = small()._core.handle.clone()
    with pytest.raises(sparseditto.Error, match="does not exist here"):
        _torch.MATMUL(None, x[:, None], handle, False, 3)


def test_the_compilers_cuda_graphs_leave_the_products_out():
    for operator in _torch.MATMUL, _torch.SAMPLED_MATMUL:
        assert torch.Tag.cudagraph_unsafe in operator.tags


_CACHED = """
import sys, numpy, scipy.sparse, sparseditto
early = sparseditto.tune(scipy.sparse.csr_array(numpy.tri(3, k=int(sys.argv[1]))))
assert "torch" not in sys.modules
import torch
late = sparseditto.tune(early.tocsr())
step = lambda v, x: early.with_values(v) @ (late @ x)
values = torch.ones(early.nnz)
torch._dynamo.mark_dynamic(values, 0)
print(torch.compile(step, fullgraph=True)(values, torch.ones(3, 1)).T.tolist())
print(torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])
# These end the graph, since the compiler cannot tell them apart.
sides = lambda x: ((early @ x).tolist(), (x @ early).tolist())
assert torch.compile(sides, backend="eager")(torch.ones(3)) == sides(torch.ones(3))
"""


def test_another_process_hits_the_cache_with_another_matrix(tmp_path):
    own = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    assert run(_CACHED, "0", **own) == ["[[1.0, 3.0, 6.0]]", "0"]
    assert run(_CACHED, "1", **own) == ["[[5.0, 8.0, 8.0]]", "1"]


class Exported(torch.nn.Module):
    def __init__(self, outside):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(untidy().data))
        self.a = tune(untidy().tocsc()).float()
        self.b = tune(untidy()).with_values(self.weight).T
        self.outside = [outside]

    def forward(self, x):
        x = self.b @ (self.a @ x)
        return x if self.outside[0] is None else x.T @ self.outside[0].T


_LOADED = """
import sys, sparseditto, torch
for path in sys.argv[1:]:
    program = torch.export.load(path).module()
    result = program(torch.ones(9, 5))
    result.sum().backward()
    print([result.tolist(), program.weight.grad.tolist()])
"""


def test_an_export_runs_in_another_process(tmp_path):
    paths, wanted = [], []
    for outside in None, tune(untidy()):
        model, shapes = Exported(outside), [{1: torch.export.Dim.DYNAMIC}]
        program = torch.export.export(model, (torch.ones(9, 4),), dynamic_shapes=shapes)
        for own in program, program.run_decompositions():
            paths.append(tmp_path / f"{len(paths)}.pt2")
            torch.export.save(own, paths[-1])
        (result := model(torch.ones(9, 5))).sum().backward()
        wanted += [str([result.tolist(), model.weight.grad.tolist()])] * 2
    assert run(_LOADED, *paths) == wanted


def test_an_exported_module_loads_another_matrix():
    program = torch.export.export(Both(small()), (x,)).module()
    program.load_state_dict({"a": torch.eye(3).to_sparse()})
    assert program(x).tolist() == X
    program.a = tune(sp.csc_array(M))
    assert (
        torch.func.jacfwd(program)(x).tolist() == (M.T @ (M * [[1], [0], [1]])).tolist()
    )


def test_an_export_keeps_tangents():
    model = Both(small().with_values(torch.nn.Parameter(torch.ones(4))))
    program = torch.export.export(model, (x,))
    for own in program, program.run_decompositions():
        with forward_ad.dual_level():
            result = own.module()(forward_ad.make_dual(x, 2 * x))
            assert forward_ad.unpack_dual(result).tangent.tolist() == [202, 220, 422]


class Given(torch.nn.Module):
    def forward(self, a, x):
        return a.T @ (a @ x)


def test_a_matrix_may_be_an_input_of_an_export(tmp_path):
    program = torch.export.export(Given(), (small(), x))
    program.example_inputs = None
    torch.export.save(program, tmp_path / "program.pt2")
    call, other = torch.export.load(tmp_path / "program.pt2").module(), M[::-1] + 1
    assert call(tune(sp.csc_array(other)), x).tolist() == (other.T @ other @ X).tolist()
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        call(tune(sp.csr_array(M[1:])), x)


def test_an_export_takes_other_values_but_only_for_its_pattern():
    ones = torch.ones(4)
    call = torch.export.export(Given(), (small().with_values(ones), x)).module()
    assert call(small().with_values(2 * ones), x).tolist() == [404, 440, 844]
    for other in small().T, tune(sp.csr_array(M[::-1])):
        with pytest.raises(ValueError, match="tree spec"):
            call(other.with_values(ones), x)
    call = torch.export.export(Given(), (Both(small()).a, x)).module()
    with pytest.raises(ValueError, match="tree spec"):
        call(Both(2 * small()).a, x)


def test_an_exported_matrix_has_a_version():
    handle = _handles.portable(small()._kernels).clone()
    handle[:2] = torch.tensor([1, 2])
    with pytest.raises(sparseditto.Error, match="format version 2"):
        _handles.find(handle)


@pytest.mark.parametrize(
    "make", [sp.csr_array, lambda m: torch.tensor(m).to_sparse_csr()]
)
def test_tune_ends_a_graph(device, make):
    source, operand = make(M), x.to(device)

    def product(x):
        return sparseditto.tune(source) @ (x + 0)

    assert torch.compile(product, backend="eager")(operand).tolist() == MX
    torch.compiler.reset()
    with pytest.raises(Exception, match="outside the compiled|support sparse Tensors"):
        torch.compile(product, backend="eager", fullgraph=True)(operand)


def test_tune_within_a_transform(device):
    source, operand = torch.tensor(M, device=device).to_sparse_csr(), x.to(device)
    for transform in torch.func.jacrev, torch.func.jacfwd:
        assert transform(lambda x: tune(source) @ x)(operand).tolist() == M.tolist()
    with pytest.raises(ValueError, match="tune it outside"):
        torch.func.grad(lambda x, s: tune(s) @ x)(operand, source.to_sparse_coo())


def test_a_matrix_may_be_an_argument_of_a_transform():
    def loss(x, a):
        return (a @ x).sum()

    learning = small().with_values(torch.ones(4))
    for a in small(), Both(small()).a:
        assert torch.func.grad(loss)(x, a).tolist() == [1, 3, 6]
    gradient = torch.func.grad(loss, 1)(x, learning)
    assert gradient.toarray().tolist() == ((M != 0) * np.array(X)).tolist()


def test_transforms_compile_and_functionalize():
    def loss(values, x):
        return (a.with_values(values) @ (a.T @ x)).square().sum()

    a, inputs = tune(untidy()), [torch.tensor(integers(n)) for n in (60, 13)]
    gradients = torch.func.grad(loss, (0, 1))
    for other in (
        torch.compile(gradients, backend="aot_eager", fullgraph=True),
        torch.func.functionalize(gradients),
        torch.func.grad(torch.func.functionalize(loss), (0, 1)),
    ):
        torch.testing.assert_close(other(*inputs), gradients(*inputs))
